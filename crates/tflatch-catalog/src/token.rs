//! Reads that return short-lived credentials.

use std::time::Duration;

use crate::rows;

/// How long a credential lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    /// The longest that it lives with default settings.
    pub at_most: Duration,
    /// The same for a sentence: "the token lives …".
    pub words: &'static str,
}

impl Lifetime {
    pub(crate) const fn minutes(minutes: u64, words: &'static str) -> Self {
        Self {
            at_most: Duration::from_mins(minutes),
            words,
        }
    }
}

/// How to tell the lifetime of what a read returns.
#[derive(Debug)]
pub enum TokenLifetime {
    /// It is always the same.
    Fixed(Lifetime),
    /// It depends on this argument. The function gets the argument's text, with a list's items
    /// joined by spaces, and returns `None` for something that does not expire.
    ByArgument(&'static str, fn(&str) -> Option<Lifetime>),
}

/// A data source or ephemeral resource that returns a short-lived credential.
#[derive(Debug)]
pub struct TokenSource {
    /// Its type.
    pub kind: &'static str,
    /// Dotted paths to the attributes that hold the credential.
    pub attributes: &'static [&'static str],
    /// How long the credential lives.
    pub lifetime: TokenLifetime,
    /// Whether the managed resource of that type holds such a credential too.
    pub is_also_managed: bool,
    /// The argument of its provider that it hands back unchanged, unless the second one is set.
    pub repeats: Option<(&'static str, &'static str)>,
}

impl TokenSource {
    pub(crate) const fn new(
        kind: &'static str,
        attributes: &'static [&'static str],
        lifetime: TokenLifetime,
    ) -> Self {
        Self {
            kind,
            attributes,
            lifetime,
            is_also_managed: false,
            repeats: None,
        }
    }

    /// Every source that tflatch knows.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        rows(|service| service.tokens)
    }

    /// The rows for a type.
    pub fn of(kind: &str) -> impl Iterator<Item = &'static Self> {
        Self::all().filter(move |row| row.kind == kind)
    }

    /// Whether `path` leads to its credential or into it. List indexes are left out.
    pub fn holds<'a>(&self, path: &(impl Iterator<Item = &'a str> + Clone)) -> bool {
        self.attributes.iter().any(|attribute| {
            let mut steps = path.clone();
            attribute.split('.').all(|name| steps.next() == Some(name))
        })
    }
}
