//! Keeps secrets that were written into a configuration out of the lines that reports quote.

use std::sync::LazyLock;

use regex::Regex;

/// Each alternative captures the secret itself.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[a-z0-9_-]*(?:token|password|passwd|secret|credentials?|[_-]key)";
    let quoted = r#""((?:[^"\\]|\\.)+)""#;
    let alternatives = [
        // token = "…", "client_secret": "…", "--password", "…"
        format!(r#"{name}"?[ \t]*[=:][ \t]*(?:[a-z0-9]+\([ \t]*)*{quoted}"#),
        format!(r#""--{name}",[ \t]*{quoted}"#),
        // token = var.ci ? "…" : null, token = coalesce(var.token, "…")
        format!(r#"{name}[ \t]*=[^"=]*[?:,][ \t]*{quoted}"#),
        // --client-secret=…, ?sig=…
        format!(r#"(?:--{name}|[?&](?:{name}|sig|signature|sshkey))=([^ \t"&]+)"#),
        // https://user:password@host
        r#"://([^/ \t"@]+)@"#.to_owned(),
    ];
    Regex::new(&format!("(?i){}", alternatives.join("|"))).expect("the pattern is constant")
});

/// Overwrites literal secrets in one line with `*`, byte for byte, so that spans still fit.
pub(crate) fn mask(line: &str) -> String {
    let mut masked = line.to_owned();
    for captures in SECRET.captures_iter(line) {
        let secret = captures.iter().skip(1).flatten().next();
        if let Some(secret) = secret.filter(|secret| !is_reference(secret.as_str())) {
            masked.replace_range(secret.range(), &"*".repeat(secret.len()));
        }
    }
    masked
}

fn is_reference(text: &str) -> bool {
    text.starts_with("${") && text.ends_with('}') && !text.contains('"')
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn literal_secrets_are_masked() {
        for line in [
            r#"  token = "hunter2""#,
            r#"kubernetes = { host = "h", client_key = base64decode("hunter2") }"#,
            r#"{"token":"hunter2","exec":{}}"#,
            r#"args = ["get-token", "--client-secret", "hunter2"]"#,
            r#"args = ["--client-secret=hunter2"]"#,
            r#"token = coalesce(var.token, "hunter2")"#,
            r#"host = "https://admin:hunter2@10.0.0.1""#,
            r#"env = { AWS_SECRET_ACCESS_KEY = "hunter2" }"#,
        ] {
            let masked = mask(line);
            assert!(!masked.contains("hunter2"), "{masked}");
            assert_eq!(masked.len(), line.len());
        }
    }

    #[test]
    fn references_stay_readable() {
        for line in [
            "token = data.aws_eks_cluster_auth.main.token",
            r#"token = "${data.aws_eks_cluster_auth.main.token}""#,
            r#"args = ["eks", "get-token", "--cluster-name", "main"]"#,
        ] {
            assert_eq!(mask(line), line);
        }
    }
}
