//! Credentials that have a place but no name: in a URL, after `Bearer`, after curl's `-u`.

use super::Kind;
use super::named::credential;
use super::secret::Secret;
use super::text::{Text, contains};
use super::value::{bare_end, is_stand_in, looks_random};

const LONGEST_USER_INFO: usize = 8192;

/// The password, or the token in place of a user, in the URL whose `://` ends at `start`.
pub(super) fn url_password(text: &Text, start: usize) -> Option<Secret> {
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
pub(super) fn bearer(text: &Text, at: usize) -> Option<Secret> {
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
pub(super) fn curl_user(text: &Text, at: usize) -> Option<Secret> {
    let start = text.skip_blanks(at);
    let pair = text
        .quoted(start)
        .map_or_else(|| start..bare_end(text, start), |quoted| quoted.content);
    let password = pair.start + memchr::memchr(b':', &text[pair.clone()])? + 1..pair.end;
    let is_secret = contains(text.before(at), "curl") && !is_stand_in(&text[password.clone()]);
    is_secret.then(|| Secret::new(Kind::Password, password))
}
