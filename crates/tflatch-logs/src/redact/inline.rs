//! Credentials that have a place but no name: in a URL, after `Bearer`, after curl's `-u`.

use super::Kind;
use super::authorization::credential;
use super::secret::Secret;
use super::text::{Text, contains};
use super::value::{bare_end, is_stand_in, looks_random};

const LONGEST_USER_INFO: usize = 8192;
const MYSQL: &[&str] = &["mysql -", "mysqldump -", "mysqladmin -", "mariadb -"];

/// Reads a credential from the end of its mark.
type Reader = fn(&Text, usize) -> Option<Secret>;

/// The words beside each kind of place.
pub(super) const PLACES: &[(&[&str], Reader)] = &[
    (&["://", ":\\/\\/"], url_password),
    (&["bearer"], bearer),
    (&[" -u", "--user ", "--proxy-user "], curl_user),
    (&[" -p"], login_flag),
    (&["@tcp("], mysql_password),
    (
        &[
            "Unseal Key ",
            "Recovery Key ",
            "operator unseal ",
            "vault login ",
            "/v1/object/",
            "&code=",
            "?code=",
        ],
        after_phrase,
    ),
];

/// The password, or the token in place of a user, in the URL whose `://` ends at `start`.
fn url_password(text: &Text, start: usize) -> Option<Secret> {
    let ends = |byte: u8| byte <= b' ' || matches!(byte, b'"' | b'<' | b'>');
    let user_end = text.run(start, |byte| {
        !ends(byte) && !matches!(byte, b':' | b'/' | b'?' | b'\\' | b',')
    });
    if text.get(user_end) != Some(b':') {
        let user = &text[start..user_end];
        let user = &user[..memchr::memchr(b'@', user)?];
        // Azure's `abfss://container@account` names a container.
        let is_token =
            user.len() >= 20 && looks_random(user) && text.before(start).ends_with(b"https://");
        return is_token.then(|| Secret::new(Kind::Token, start..start + user.len()));
    }
    let password = user_end + 1;
    let port = text.run(password, |byte| byte.is_ascii_digit());
    if text.get(start) == Some(b'[')
        || port > password
            && text
                .get(port)
                .is_none_or(|byte| ends(byte) || b"/?,\\".contains(&byte))
    {
        return None;
    }
    // People paste passwords with `/` and `@` unescaped, so look for the `@` before a host.
    let end = (password..password + LONGEST_USER_INFO).find(|&at| text.get(at).is_none_or(ends))?;
    let signs: Vec<usize> = memchr::memchr_iter(b'@', &text[password..end])
        .map(|at| password + at)
        .collect();
    let is_before_a_host = |sign: &&usize| {
        let host = text[**sign + 1..end]
            .split(|byte| b"/?,".contains(byte))
            .next()
            .unwrap_or_default();
        !host.contains(&b'@') && host.iter().any(|byte| b".:".contains(byte))
    };
    let last = *signs.iter().find(is_before_a_host).or(signs.last())?;
    let value = &text[password..last];
    (!is_stand_in(value) && value != b"xxxxx" && value != b"redacted")
        .then(|| Secret::new(Kind::Password, password..last))
}

/// The token after the word `Bearer`, which ends at `at`, outside any header.
fn bearer(text: &Text, at: usize) -> Option<Secret> {
    let start = text.eat_any(at, &[" ", "%20", "+"])?;
    let end = bare_end(text, start);
    let word = &text[start..end];
    let is_challenge = contains(word, "=") && !word.ends_with(b"=")
        || text.quote(end).is_some() && word.ends_with(b"_uri=");
    let secret = credential(text, at - "bearer".len()..at, end)
        .map(|_| Secret::new(Kind::Token, start..end));
    secret.filter(|_| word.len() >= 12 && looks_random(word) && !is_challenge)
}

/// The password in `curl -u user:password`, where the flag ends at `at`.
fn curl_user(text: &Text, at: usize) -> Option<Secret> {
    let start = text.skip_blanks(at);
    let pair = text
        .quoted(start)
        .map_or_else(|| start..bare_end(text, start), |quoted| quoted.content);
    let password = pair.start + memchr::memchr(b':', &text[pair.clone()])? + 1..pair.end;
    let is_secret = contains(text.before(at), "curl") && !is_stand_in(&text[password.clone()]);
    is_secret.then(|| Secret::new(Kind::Password, password))
}

/// The password in `docker login -p PASSWORD` and its like, where the flag ends at `at`.
fn login_flag(text: &Text, at: usize) -> Option<Secret> {
    let line = text.line_before(at);
    let start = match text.eat(at, " ") {
        Some(start) if contains(line, " login ") || line.ends_with(b"sshpass -p") => start,
        // Only the MySQL clients join it to the flag, and their `-P` is the port.
        None if line.ends_with(b"p") && MYSQL.iter().any(|client| contains(line, client)) => at,
        _ => return None,
    };
    argument(text, start, Kind::Password)
}

/// The credential that follows a phrase which ends at `at`.
fn after_phrase(text: &Text, at: usize) -> Option<Secret> {
    // Vault numbers its unseal keys.
    let number = text.run(at, |byte| byte.is_ascii_digit());
    argument(text, text.eat(number, ": ").unwrap_or(at), Kind::Token).filter(|secret| {
        let value = &text[secret.range.clone()];
        looks_random(value) && !value.starts_with(b"-")
    })
}

/// The password in Go's `user:password@tcp(host)`, whose `@tcp(` ends at `at`.
fn mysql_password(text: &Text, at: usize) -> Option<Secret> {
    let end = at - "@tcp(".len();
    let start = text.run_back(end, |byte| byte > b' ' && !b"\"'\\".contains(&byte));
    let password = start + memchr::memchr(b':', &text[start..end])? + 1..end;
    (!is_stand_in(&text[password.clone()])).then(|| Secret::new(Kind::Password, password))
}

fn argument(text: &Text, at: usize, kind: Kind) -> Option<Secret> {
    let closed = text.quoted(at).filter(|quoted| {
        quoted.after.is_some()
            && text
                .get(quoted.content.start)
                .is_some_and(|byte| byte.is_ascii_alphanumeric())
    });
    let value = closed.map_or_else(|| at..bare_end(text, at), |quoted| quoted.content);
    (!is_stand_in(&text[value.clone()])).then(|| Secret::new(kind, value))
}
