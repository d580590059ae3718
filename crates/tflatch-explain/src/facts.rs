//! Extracts named values from an error: who was refused, by which host, and doing what.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tflatch_logs::pattern;
use tflatch_report::shell_word;

/// Each fact's name, and the patterns that find it, best first.
const PATTERNS: &[(&str, &[&str])] = &[
    (
        "who",
        &[
            r#"[Uu]ser "([^"]+)""#,
            r"User: (arn:[^ ]+)",
            r"with object id '([^']+)'|[ ;']oid=([^; ]+)",
            r"assertion subject '([^']+)'",
            r"([^ :]+@[^ ]+) does not have",
        ],
    ),
    (
        "host",
        &[
            r"lookup ([^ :]+)(?: on |:)",
            r#"(?:Get|Head|Post|Put|Patch|Delete|GET|POST|PUT|Key Vault|Response for) "?https?://(?:[^/ "]*@)?(\[[^\]]+\]|[^/ ":?]+)"#,
            r#"https?://([A-Za-z0-9.-]+)(?::[0-9]+)?/v1/api/[^ "]+/upload"#,
            r"(?:^| )[Hh]ost: ([^ :]+\.[^ :]+)",
            r"(?:could not connect to|credentials block for|at host|\) from|terraform login|tofu login) ([a-z0-9-]+(?:\.[a-z0-9-]+)+)",
            r#"(?:from|downloading) ["']?(?:git::)?(?:[a-z]+://)?(?:[^/ "]*@)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)[/:]"#,
            r"dial tcp (\[[^\]]+\]|[^ :]+):[0-9]",
        ],
    ),
    (
        "action",
        &[
            r#"cannot ([a-z]+ (?:resource|path) "[^"]*")"#,
            r"not authorized to perform:? ([A-Za-z0-9-]+:[A-Za-z]+)",
            r"(?:perform action|Action:) '([^']+)'",
            r#"(?:Permission|Required) ["']([a-z]+\.[A-Za-z.]+)["']|does not have ([a-z]+\.[A-Za-z.]+) access"#,
            r"does not have ((?:secrets|keys|certificates) [a-z]+) permission",
            r"URL: ([A-Z]+) ",
        ],
    ),
    (
        "target",
        &[
            r#"in the (namespace "[^"]*")|at the (cluster scope)"#,
            r#"on resource: "?(arn:[^ "]+)|[Rr]ole [("](arn:[^ )"]+)"#,
            r#"over scope '([^']+)'|permission(?:\(s\))? for ["']([^"']+)"#,
            r"URL: [A-Z]+ https?://[^/ ]+/v1/([^ ?]+)",
            r#"(/v1/[^ "]+/upload(?:-files)?)"#,
        ],
    ),
    (
        "from",
        &[
            r"Client address: ?([0-9a-fA-F.:]*[0-9a-fA-F])",
            r"Client (?:with )?I[Pp] address[ :']+([0-9a-fA-F.:]*[0-9a-fA-F])",
            r#""client_ip": ?"([^"]+)""#,
        ],
    ),
    (
        "account",
        &[r"([a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com)"],
    ),
    ("bucket", &[r#"S3 bucket "([^"]+)""#]),
    (
        "command",
        &[r#"exec: executable (.+?) (?:not found|failed with)|exec: "([^"]+)": executable"#],
    ),
    (
        "download_url",
        &[r#"download_url\\?"?: ?\\?"([^"\\ ]{1,250})"#],
    ),
    ("exit", &[r"failed with exit code ([0-9]+)"]),
    (
        "loose_version",
        &[r"/(v[0-9][0-9A-Za-z.+-]*|[0-9]+(?:\.[0-9]+)?)/upload"],
    ),
    ("path", &[r"URL: [A-Z]+ https?://[^/ ]+/v1/([^ ?]+)"]),
    ("principal", &[r"User: (arn:[a-z-]+:iam:[^ ]+)"]),
    (
        "project",
        &[r"in project ([a-z0-9-]+) before|projects/([a-z0-9][a-z0-9-]+)"],
    ),
    (
        "reply",
        &[
            r#"\{ ?"errors": ?\[ ?"(.+?)" ?\]"#,
            r#"\{ ?"errors": ?\[ ?"([^"]+)"#,
        ],
    ),
    ("repository", &[r"error downloading '([^'?]+)"]),
    (
        "role",
        &[r":role/(?:[^ /]+/)*([A-Za-z0-9+=,.@_-]*[A-Za-z0-9])"],
    ),
    ("service", &[r"[a-z0-9]\.([a-z]+)\.core\.windows\.net"]),
    (
        "storage",
        &[
            r#"([a-z0-9]+)\.[a-z]+\.core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)|Account(?: Name:)? \\?"([a-z0-9]+)\\?""#,
            r"/storageAccounts/([a-z0-9]+)",
        ],
    ),
    ("url", &[r#"(https?://[^/ "@]+/[^ "]*/upload(?:-files)?)"#]),
    (
        "vault",
        &[
            r"([A-Za-z0-9-]+)\.vault\.(?:azure\.net|usgovcloudapi\.net|azure\.cn)|Vault: ([A-Za-z0-9-]+);",
            r#"(?:Key Vault(?: Name:)?|key vault) \\?["']([A-Za-z0-9-]+)[\\"';]|KeyVault/vaults/([A-Za-z0-9-]+)"#,
        ],
    ),
];

/// The facts that a report lists. The others are used in commands and to find root causes.
const REPORTED: [&str; 6] = ["who", "host", "action", "target", "from", "port"];
const MAX_LENGTH: usize = 300;
const HTTPS: u16 = 443;

/// The facts of one error.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts(BTreeMap<&'static str, String>);

impl Facts {
    /// Reads a message that is redacted and on one line.
    pub(crate) fn of(message: &str) -> Self {
        static COMPILED: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
            let compile =
                |pattern| Regex::new(pattern).expect("the patterns are fixed, and tested");
            let rows = PATTERNS.iter();
            rows.flat_map(|(name, all)| all.iter().map(move |one| (*name, compile(one))))
                .collect()
        });
        let mut facts = Self::default();
        for (name, pattern) in &*COMPILED {
            if facts.get(name).is_none()
                && let Some(value) = first_group(pattern, message)
                && value.len() <= MAX_LENGTH
            {
                facts.set(name, value);
            }
        }
        facts.derive(message);
        facts
    }

    /// Adds the facts that are computed from others.
    fn derive(&mut self, message: &str) {
        if let Some(host) = self.get("host") {
            let port = port_of(host, message);
            let server = format!("{host}:{}", port.unwrap_or(HTTPS));
            // A registry's credentials are kept under its name as written, with any port.
            let registry = match port {
                None | Some(HTTPS) => host.to_owned(),
                Some(_) => server.clone(),
            };
            if let Some(port) = port.filter(|port| *port != HTTPS) {
                self.set("port", port.to_string());
            }
            self.set("server", server);
            self.set("registry", registry);
        }
        let path = self.get("target").filter(|path| path.starts_with("/v1/"));
        if let (Some(path), None) = (path, self.get("url")) {
            self.set(
                "url",
                format!("{}{path}", origin(message, self.get("host"))),
            );
        }
        if let Some(url) = self.get("url") {
            self.set("url", without_variables(url));
        }
        // A session's policies are those of its role.
        if let Some((session, _)) = self
            .get("who")
            .filter(|who| who.contains(":assumed-role/"))
            .and_then(|who| who.rsplit_once('/'))
        {
            self.set(
                "principal",
                session
                    .replace(":sts:", ":iam:")
                    .replace(":assumed-role/", ":role/"),
            );
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(crate) fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.0.insert(name, value.into());
    }

    pub(crate) fn reported(&self) -> Vec<(&'static str, String)> {
        REPORTED
            .into_iter()
            .filter_map(|name| Some((name, self.get(name)?.to_owned())))
            .collect()
    }

    /// Replaces each `{fact}` with its value as one shell word, or with its name in capitals if unknown.
    pub(crate) fn fill(&self, template: &str) -> String {
        let value = |name: &str| match self.get(name) {
            Some(value) if !value.starts_with('-') && !value.contains('`') => shell_word(value),
            _ if name == "terraform" => name.to_owned(),
            _ if name == "module" => "HOST/NAMESPACE/NAME/SYSTEM".into(),
            _ => name.to_uppercase(),
        };
        let filled =
            pattern!(r"\{([^{}]*)\}?").replace_all(template, |found: &Captures| value(&found[1]));
        filled.into_owned()
    }
}

/// The first capture group that took part in the first match.
pub(crate) fn first_group<'a>(pattern: &Regex, text: &'a str) -> Option<&'a str> {
    let groups = pattern.captures(text)?;
    Some(groups.iter().skip(1).flatten().next()?.as_str())
}

/// The port that follows the host in a URL, a header, a connection error or a registry's name.
fn port_of(host: &str, message: &str) -> Option<u16> {
    ["//", "from ", "login ", "block for ", "ost: ", "dial tcp "]
        .iter()
        .find_map(|before| {
            let (_, after) = message.split_once(&format!("{before}{host}:"))?;
            after
                .split(|letter: char| !letter.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        })
}

/// The scheme, host and port of a request that `curl -v` or an access log shows in pieces.
fn origin(message: &str, host: Option<&str>) -> String {
    let Some(host) = host else {
        return "https://HOST".into();
    };
    let port = port_of(host, message).map(|port| format!(":{port}"));
    let port = port.unwrap_or_default();
    // If curl shows the connection, it would also show a TLS handshake.
    let is_plain = message.contains("Connected to ")
        && !["TLS", "SSL", "ALPN"]
            .iter()
            .any(|word| message.contains(word));
    format!("{}://{host}{port}", if is_plain { "http" } else { "https" })
}

/// Turns `$TAG` into the placeholder `TAG`. CI systems echo a command before the shell expands it.
/// In a command that we suggest, a quoted `$TAG` would be sent literally, and an unquoted one would
/// let a log read the user's environment.
fn without_variables(text: &str) -> String {
    let variable = pattern!(r"\$[{(]?([A-Za-z0-9_]+)(?:[^/})]*[})])?");
    variable
        .replace_all(text, |found: &Captures| found[1].to_uppercase())
        .into_owned()
}
