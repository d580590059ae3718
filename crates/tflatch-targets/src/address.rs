//! The addresses that `-target` takes.

use std::fmt::{self, Write};

use hcl_edit::expr::Expression;
use tflatch_logs::pattern;
use unicode_normalization::UnicodeNormalization;

/// An instance key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Key {
    Index(u64),
    Name(String),
}

/// `module.NAME`, `TYPE.NAME` or `data.TYPE.NAME`, with its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Step {
    pub(crate) name: String,
    pub(crate) key: Option<Key>,
}

impl Step {
    /// The name of the call, if this step is one.
    pub(crate) fn call(&self) -> Option<&str> {
        self.name.strip_prefix("module.")
    }
}

/// Module calls and then, unless it names a module, a resource. The root module's is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address(pub(crate) Vec<Step>);

impl Address {
    pub(crate) fn parse(mut text: &str) -> Option<Self> {
        let step = pattern!(
            r#"(?x)^ (?:resource\.)?
            (?<name> (?:data\.|ephemeral\.)? (?<first>[\w-]+) \. [\w-]+ )
            (?: \[ \s* (?<key> [0-9]+ | "(?:[^"\\]|\\.)*" ) \s* \] )?"#
        );
        let mut steps: Vec<Step> = Vec::new();
        loop {
            let found = step
                .captures(text)
                .filter(|found| !["data", "ephemeral"].contains(&&found["first"]))?;
            let key = match found.name("key") {
                Some(written) => Some(key(written.as_str())?),
                None => None,
            };
            let name = found["name"].to_owned();
            steps.push(Step { name, key });
            text = &text[found[0].len()..];
            if text.is_empty() {
                return Some(Self(steps));
            }
            text = text
                .strip_prefix('.')
                .filter(|_| found["name"].starts_with("module."))?;
        }
    }

    /// The same with no keys, as a configuration names things.
    pub(crate) fn without_keys(&self) -> Self {
        let steps = self.0.iter().map(|step| Step {
            name: step.name.clone(),
            key: None,
        });
        Self(steps.collect())
    }

    /// The same without its last key: all instances of one block in one module instance.
    pub(crate) fn all_instances(mut self) -> Self {
        if let Some(last) = self.0.last_mut() {
            last.key = None;
        }
        self
    }

    pub(crate) fn join(&self, rest: &[Step]) -> Self {
        Self([&self.0, rest].concat())
    }

    pub(crate) fn has_keys(&self) -> bool {
        self.0.iter().any(|step| step.key.is_some())
    }

    /// Whether it names `other` or something that contains it. A step with no key stands for every key.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        let fits = |(ours, theirs): (&Step, &Step)| {
            ours.name == theirs.name && (ours.key.is_none() || ours.key == theirs.key)
        };
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(fits)
    }

    /// Whether `-target` or `-exclude` matches an instance. Only the last step may leave a key out.
    pub(crate) fn matches_instance(&self, instance: &Self) -> bool {
        let inner = self.0.len().saturating_sub(1);
        self.contains(instance) && self.0[..inner] == instance.0[..inner]
    }

    /// Whether any object could be within both.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(ours, theirs)| {
            ours.name == theirs.name
                && (ours.key.is_none() || theirs.key.is_none() || ours.key == theirs.key)
        })
    }

    /// Each address that contains this one, the widest first, and itself last.
    pub(crate) fn enclosing(&self) -> impl Iterator<Item = Self> {
        (1..=self.0.len()).flat_map(|length| {
            let exact = Self(self.0[..length].to_vec());
            let is_keyed = self.0[length - 1].key.is_some();
            let all = is_keyed.then(|| exact.clone().all_instances());
            all.into_iter().chain([exact])
        })
    }
}

fn key(written: &str) -> Option<Key> {
    let name = match written.parse() {
        Ok(Expression::Number(index)) => return index.as_u64().map(Key::Index),
        Ok(Expression::String(name)) => name.to_string(),
        // As JSON quotes it, with `\b` or a bare `${`.
        _ => serde_json::from_str(written).ok()?,
    };
    // Terraform normalizes every string, so two spellings of `é` are one key.
    Some(Key::Name(name.nfc().collect()))
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Index(index) => return write!(f, "[{index}]"),
            Self::Name(name) => name.replace("${", "$${").replace("%{", "%%{"),
        };
        f.write_str("[\"")?;
        for letter in name.chars() {
            match letter {
                '"' | '\\' => write!(f, "\\{letter}")?,
                // `$(tflatch targets …)` splits at white space, and Terraform reads the escape.
                _ if letter.is_whitespace() || letter.is_control() => {
                    write!(f, "\\u{:04x}", u32::from(letter))?;
                }
                _ => f.write_char(letter)?,
            }
        }
        f.write_str("\"]")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            write!(f, "{}{}", if position == 0 { "" } else { "." }, step.name)?;
            step.key.iter().try_for_each(|key| key.fmt(f))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_prints_as_one_shell_word_and_reads_back() {
        let address = Address::parse(r#"module.a["x y.\"]$${z}"].data.b.c[10]"#).expect("valid");
        assert_eq!(address.0[0].key, Some(Key::Name("x y.\"]${z}".into())));
        let printed = address.to_string();
        assert_eq!(printed, r#"module.a["x\u0020y.\"]$${z}"].data.b.c[10]"#);
        assert_eq!(Address::parse(&printed), Some(address));
    }

    #[test]
    fn a_key_may_be_quoted_as_json_quotes_it() {
        for (json, hcl) in [(r#""\b""#, r#""\u0008""#), (r#""${x}""#, r#""$${x}""#)] {
            let [json, hcl] = [json, hcl].map(|key| Address::parse(&format!("a.b[{key}]")));
            assert!(json.is_some() && json == hcl, "{hcl:?}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in [
            "",
            "a",
            "a.b.c",
            "a.b[",
            "a.b[x]",
            "a.b[\"x]",
            "module.a.",
            "data.a",
            "a.b ",
        ] {
            assert_eq!(Address::parse(text), None, "{text}");
        }
    }
}
