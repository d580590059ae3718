//! Who was refused, by what, doing what, from which address.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tflatch_report::shell_word;

/// Each fact's name, and the patterns that find it, best first. The first group that took part is
/// the value. The first five are shown; the rest serve commands and root causes.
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
        &[r#"([a-z0-9]+)\.[a-z]+\.core\.windows\.net|Account(?: Name:)? "([a-z0-9]+)""#],
    ),
    ("url", &[r#"(https?://[^/ "@]+/[^ "]*/upload(?:-files)?)"#]),
    (
        "vault",
        &[r"([A-Za-z0-9-]+)\.vault\.azure\.net|Vault: ([A-Za-z0-9-]+);"],
    ),
];
const SHOWN: usize = 5;
const LONGEST: usize = 300;
const HTTPS: u16 = 443;

/// What one message says, by name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Facts(BTreeMap<&'static str, String>);

impl Facts {
    /// Reads a message that is redacted and on one line.
    pub(crate) fn of(message: &str) -> Self {
        static COMPILED: LazyLock<Vec<Vec<Regex>>> = LazyLock::new(|| {
            let compile =
                |pattern: &&str| Regex::new(pattern).expect("the patterns are fixed, and tested");
            PATTERNS
                .iter()
                .map(|(_, patterns)| patterns.iter().map(compile).collect())
                .collect()
        });
        let value = |pattern: &Regex| pattern.captures(message)?.iter().skip(1).flatten().next();
        let found = PATTERNS
            .iter()
            .zip(&*COMPILED)
            .filter_map(|((name, _), patterns)| {
                let value = patterns
                    .iter()
                    .filter_map(value)
                    .find(|value| value.len() <= LONGEST)?;
                Some((*name, value.as_str().to_owned()))
            });
        let mut facts = Self(found.collect());
        facts.derive(message);
        facts
    }

    /// Adds what commands need in another form than the message gives it.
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

    /// The facts that a report lists, in the order they are read in.
    pub(crate) fn shown(&self) -> Vec<(&'static str, String)> {
        let names = PATTERNS[..SHOWN].iter().map(|(name, _)| *name);
        names
            .chain(["port"])
            .filter_map(|name| Some((name, self.get(name)?.to_owned())))
            .collect()
    }

    /// Puts each `{fact}` into a command as one shell word, or its name in capitals if unknown.
    pub(crate) fn fill(&self, template: &str) -> String {
        let mut pieces = template.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            filled += &match self.get(name) {
                Some(value) if !value.starts_with('-') && !value.contains('`') => shell_word(value),
                _ if name == "terraform" => name.to_owned(),
                _ if name == "module" => "HOST/NAMESPACE/NAME/SYSTEM".into(),
                _ => name.to_uppercase(),
            };
            filled += rest;
        }
        filled
    }
}

/// The port that follows the host in a URL, a header or a failure to connect, or where a registry is named.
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
    let after = message.split_once(&format!("ost: {host}:"));
    let port = after.and_then(|(_, after)| after.split(' ').next()?.parse::<u16>().ok());
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    // Once it shows the connection being made, curl shows any handshake too.
    let is_plain = message.contains("Connected to ")
        && !["TLS", "SSL", "ALPN"]
            .iter()
            .any(|word| message.contains(word));
    format!("{}://{host}{port}", if is_plain { "http" } else { "https" })
}

/// CI systems echo a command before the shell has filled it in. Quoted, `$TAG` would be sent as it
/// is, and unquoted it would let a log read the user's environment. So it becomes the blank `TAG`.
fn without_variables(text: &str) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$[{(]?([A-Za-z0-9_]+)(?:[^/})]*[})])?").expect("a fixed pattern")
    });
    VARIABLE
        .replace_all(text, |found: &Captures| found[1].to_uppercase())
        .into_owned()
}
