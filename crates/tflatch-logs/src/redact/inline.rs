//! Credentials that have a place but no name: in a URL or a DSN, or after `Bearer`.

use std::ops::Range;

use super::authorization::credential;
use super::secret::Secret;
use super::text::{Scan, Text, contains, is_any, is_name_byte, is_uuid};
use super::value::{bare_end, is_stand_in, is_unusual, looks_random, may_be_a_password};
use super::{Kind, columns, names, prose};

const LONGEST_USER_INFO: usize = 8192;

/// Reads a credential from the end of its mark.
pub(super) type Reader = fn(&Text, usize) -> Option<Secret>;

/// The words beside each kind of place.
pub(super) const PLACES: &[(&[&str], Reader)] = &[
    (&["://", ":\\/\\/"], url_password),
    (&["bearer"], bearer),
    (&["auth(", "auth=(", "login("], last_argument),
    (&["r a value: ", "r a value:\x1B[0m "], prose::typed),
    (&["&quot;:"], in_html),
    (&[" -a "], httpie_password),
    (&["@tcp(", "@unix(", "@cloudsql("], mysql_password),
    (&["jdbc:oracle:thin:", "jdbc:oracle:oci:"], oracle_password),
    (
        &[":5432:", ":5433:", ":5439:", ":6432:", ":*:"],
        columns::pgpass_entry,
    ),
    (&["issecret=true]", "issecret=true;]"], after_phrase),
    (
        &[
            "hc-ping.com/",
            "/webhook/",
            "/webhooks/",
            "/hooks/",
            "/hook/",
            "/IncomingWebhook/",
            "/webhookb2/",
        ],
        uuid_in_path,
    ),
    (
        &[
            "Unseal Key ",
            "Recovery Key ",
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
        let is_token = (user.len() >= 20 && looks_random(user)
            || is_unusual(user) && text.eat(start + user.len(), "@dev.azure.com").is_none())
            && text.before(start).ends_with(b"https://");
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
        let host = text[**sign + 1..end].first_part(|byte| b"/?,".contains(byte));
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
    secret.filter(|_| {
        (word.len() >= 12 && looks_random(word) || is_unusual(word) && !word.contains(&b'='))
            && !is_challenge
    })
}

/// The password in `http -a user:password`, whose flag ends at `at`.
fn httpie_password(text: &Text, at: usize) -> Option<Secret> {
    let mut words = text.line_before(at).split(|&byte| byte == b' ');
    words.find(|word| is_any(word, &["http", "https", "xh"]))?;
    let mut pair = argument(text, at, Kind::Password)?;
    pair.range.start += memchr::memchr(b':', &text[pair.range.clone()])? + 1;
    Some(pair).filter(|password| !is_stand_in(&text[password.range.clone()]))
}

/// The value of a member of JSON that a page has escaped, whose colon ends at `at`.
fn in_html(text: &Text, at: usize) -> Option<Secret> {
    const QUOTE: &str = "&quot;";
    let name_end = at - QUOTE.len() - 1;
    let name = &text[text.run_back(name_end, is_name_byte)..name_end];
    let is_marked =
        || name == b"value" && contains(text.before(at).last_part(|&byte| byte == b'{'), "true");
    let kind = names::kind_of(name).or(is_marked().then_some(Kind::Sensitive))?;
    let start = text.eat(text.skip_blanks(at), QUOTE)?;
    let end = (start..start + LONGEST_USER_INFO)
        .find(|&at| text.is_line_end(at) || text.eat_any(at, &[QUOTE, "\""]).is_some())?;
    Some(Secret::new(kind, start..end))
}

/// The password in `login("user", "password")`, whose arguments start at `at`.
fn last_argument(text: &Text, at: usize) -> Option<Secret> {
    let comma = text.eat(text.quoted(at)?.after?, ",")?;
    let password = text.quoted(text.skip_blanks(comma))?;
    text.eat(password.after?, ")")?;
    Secret::unless_stand_in(Kind::Password, text, password.content)
}

/// The password in `user:password@host:port` with no scheme before it, in this part of a line.
pub(super) fn bare_address(text: &Text, line: Range<usize>) -> Option<Secret> {
    memchr::memchr_iter(b'@', &text[line.clone()]).find_map(|sign| {
        let end = line.start + sign;
        text.before(end)
            .last()
            .filter(|byte| !b" \"".contains(byte))?;
        let port = text.eat(text.run(end + 1, is_name_byte), ":")?;
        let digits = text.run(port, |byte| byte.is_ascii_alphanumeric());
        let is_port =
            (2..=5).contains(&(digits - port)) && text[port..digits].iter().all(u8::is_ascii_digit);
        let start = text.run_back(end, |byte| byte > b' ' && !b"\"'\\/=".contains(&byte));
        let password = start + memchr::memchr(b':', &text[start..end])? + 1..end;
        let value = &text[password.clone()];
        (is_port && may_be_a_password(value) && !is_stand_in(value))
            .then(|| Secret::new(Kind::Password, password))
    })
}

/// A UUID in the path of a hook, which is all that a caller needs.
fn uuid_in_path(text: &Text, at: usize) -> Option<Secret> {
    const LENGTH: usize = 36;
    let end = text.run(at, |byte| {
        byte.is_ascii_alphanumeric() || b"-_/@".contains(&byte)
    });
    let start = text[at..end].windows(LENGTH).position(is_uuid)?;
    Some(Secret::new(Kind::Token, at + start..at + start + LENGTH))
}

/// The password in `user/password@host`, which starts at `at`.
fn oracle_password(text: &Text, at: usize) -> Option<Secret> {
    let rest = &text[at..text.run(at, |byte| byte > b' ' && !b"\"'\\".contains(&byte))];
    let password = at + memchr::memchr(b'/', rest)? + 1..at + memchr::memrchr(b'@', rest)?;
    (!password.is_empty() && !is_stand_in(&text[password.clone()]))
        .then(|| Secret::new(Kind::Password, password))
}

/// The credential that follows a phrase which ends at `at`.
fn after_phrase(text: &Text, at: usize) -> Option<Secret> {
    // Vault numbers its unseal keys.
    let number = text.run(at, |byte| byte.is_ascii_digit());
    argument(text, text.eat(number, ": ").unwrap_or(at), Kind::Token).filter(|secret| {
        let value = &text[secret.range.clone()];
        (looks_random(value) || is_unusual(value)) && !value.starts_with(b"-")
    })
}

/// The password in Go's `user:password@tcp(host)`, whose `@tcp(` ends at `at`.
fn mysql_password(text: &Text, at: usize) -> Option<Secret> {
    let end = text.run_back(at, |byte| byte != b'@') - 1;
    let start = text.run_back(end, |byte| byte > b' ' && !b"\"'\\".contains(&byte));
    let password = start + memchr::memchr(b':', &text[start..end])? + 1..end;
    Secret::unless_stand_in(Kind::Password, text, password)
}

fn argument(text: &Text, at: usize, kind: Kind) -> Option<Secret> {
    let closed = text.quoted(at).filter(|quoted| {
        quoted.after.is_some()
            && text
                .get(quoted.content.start)
                .is_some_and(|byte| byte.is_ascii_alphanumeric())
    });
    let value = closed.map_or_else(|| at..bare_end(text, at), |quoted| quoted.content);
    Secret::unless_stand_in(kind, text, value)
}
