//! Terraform's addresses, as logs print them.

/// The steps of an address, split at the dots that are outside instance keys.
fn steps(address: &str) -> impl Iterator<Item = &str> {
    let (mut in_key, mut in_quotes) = (false, false);
    address.split(move |letter| {
        match letter {
            '"' => in_quotes = !in_quotes,
            '[' | ']' if !in_quotes => in_key = letter == '[',
            _ => {}
        }
        letter == '.' && !in_key
    })
}

/// What follows the module calls: `data.a.b[0]` in `module.m["x"].data.a.b[0]`.
pub(crate) fn local_part(mut address: &str) -> &str {
    while let Some(rest) = address.strip_prefix("module.") {
        let call = steps(rest).next().unwrap_or_default();
        address = rest.get(call.len() + 1..).unwrap_or_default();
    }
    address
}
