//! Keeps secrets that were written into a configuration out of the text that reports quote.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const NAME: &str = r"[a-z0-9_-]*(?:token|password|passwd|secret|credentials?|[_-]key|connection_string)(?:_(?:id|pem|data|string|wo))?";

/// Ends where a value that is named as a secret starts.
static SECRET_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"{NAME}"?[ \t]*[=:]|variable[ \t]+"{NAME}"|"--{NAME}",\s*"#
    ))
});

/// Captures a secret within a string: in a flag, in a query, or before a URL's host.
static SECRET_PART: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?:--{NAME}|[?&](?:{NAME}|sig|signature|sshkey))=([^\s"&]+)|://([^/\s"@]+)@"#
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("the pattern is constant")
}

/// Overwrites literal secrets with `*`, byte for byte, so that spans still fit.
pub(crate) fn mask(text: &str) -> String {
    let mut secrets = Vec::new();
    let mut done = 0;
    while let Some(name) = SECRET_VALUE.find_at(text, done) {
        done = literals(text, name.end(), &mut secrets);
    }
    let parts = SECRET_PART
        .captures_iter(text)
        .filter_map(|found| found.iter().skip(1).flatten().next());
    secrets.extend(
        parts
            .filter(|part| !part.as_str().starts_with("${"))
            .map(|part| part.range()),
    );

    let mut masked = text.as_bytes().to_vec();
    for secret in secrets {
        masked[secret]
            .iter_mut()
            .filter(|byte| !matches!(byte, b'\r' | b'\n'))
            .for_each(|byte| *byte = b'*');
    }
    String::from_utf8_lossy(&masked).into_owned()
}

/// Gathers the content of each string in the expression at `start`, and returns where it ends.
fn literals(text: &str, start: usize, found: &mut Vec<Range<usize>>) -> usize {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (start, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' | b',' | b')' | b']' | b'}' if depth == 0 => break,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b'"' => {
                let content = at + 1..string_end(bytes, at + 1);
                let is_key =
                    at > 1 && bytes[at - 1] == b'[' && bytes[at - 2].is_ascii_alphanumeric();
                at = content.end;
                found.extend((!is_key && !is_reference(&text[content.clone()])).then_some(content));
            }
            b'<' if bytes.get(at + 1) == Some(&b'<') => {
                let content = heredoc(text, at);
                at = content.end;
                found.push(content);
            }
            _ => {}
        }
        at += 1;
    }
    text.ceil_char_boundary(at.min(text.len()))
}

/// The closing quote or, where there is none, the end of the line.
fn string_end(bytes: &[u8], mut at: usize) -> usize {
    let mut interpolations = 0_usize;
    while let Some(rest) = bytes.get(at..) {
        match rest {
            [] | [b'\n', ..] => break,
            [b'"', ..] if interpolations == 0 => break,
            [b'\\', b'"' | b'\\', ..] => at += 1,
            [b'$', b'{', ..] => interpolations += 1,
            [b'}', ..] => interpolations = interpolations.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    at
}

/// The lines of the heredoc that opens at `start`.
fn heredoc(text: &str, start: usize) -> Range<usize> {
    let mut lines = text[start..].split_inclusive('\n');
    let opening = lines.next().unwrap_or_default();
    let marker = opening.trim_start_matches(['<', '-']).trim_end();
    let length: usize = lines
        .take_while(|line| line.trim() != marker)
        .map(str::len)
        .sum();
    start + opening.len()..start + opening.len() + length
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
            r#"token = var.stage == "prod" ? "hunter2" : "hunter2""#,
            "client_key = <<-PEM\n  hunter2\n  PEM\n",
            "variable \"api_token\" {\n  default = \"hunter2\"\n}",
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
            r#"access_token = data.vault_generic_secret.gcp.data["token"]"#,
            "token = var.token\nhost = \"h\"",
            r#"args = ["eks", "get-token", "--cluster-name", "main"]"#,
        ] {
            assert_eq!(mask(line), line);
        }
    }
}
