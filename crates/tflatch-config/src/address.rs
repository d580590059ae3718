//! Resource addresses.

use tflatch_logs::pattern;

/// What Terraform does with a resource block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    /// `resource`: it is created, changed and destroyed.
    Managed,
    /// `data`: it is read, and what was read is kept in the plan.
    Data,
    /// `ephemeral`: it is opened anew in each plan and apply.
    Ephemeral,
}

impl Mode {
    /// What an address of this mode starts with.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Managed => "",
            Self::Data => "data.",
            Self::Ephemeral => "ephemeral.",
        }
    }
}

/// `module.a["x"].aws_vpc.main[0]` becomes `module.a.aws_vpc.main`.
pub fn without_keys(address: &str) -> String {
    // A log may cut an address off inside a key.
    let key = pattern!(r#"\[(?:"(?:[^"\\]|\\.)*"?|[^\]"])*\]?"#);
    key.replace_all(address, "").into()
}

/// A string literal that stands for exactly `text`, with the escapes that Terraform adds to JSON's.
pub fn hcl_string(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace("${", "$${").replace("%{", "%%{")
}

/// An address within a module, whose own address is empty for the root.
pub(crate) fn within(module: &str, address: &str) -> String {
    if module.is_empty() {
        address.into()
    } else {
        format!("{module}.{address}")
    }
}
