//! What a leased rule says about itself, on the firewalls whose rules have names.
//!
//! The label lists every holder with its own end, so that machines which share an IP address and no
//! journal can still share a rule: `tflatch 5f1c09ab@2026-03-01T12:00:00Z`.

use std::fmt;

use jiff::Timestamp;

/// A security group's description has room for this many.
const MOST_HOLDERS: usize = 8;

/// The leases that hold a rule, and when each ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Label(Vec<(String, Timestamp)>);

impl Label {
    /// The label, if tflatch wrote this name.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let holder = |word: &str| {
            let (lease, end) = word.split_once('@')?;
            Some((lease.to_owned(), end.parse().ok()?))
        };
        name.strip_prefix("tflatch ")?
            .split(' ')
            .map(holder)
            .collect::<Option<_>>()
            .map(Self)
    }

    /// When the last holder's time is up. None once nobody holds the rule.
    pub(crate) fn end(&self) -> Option<Timestamp> {
        self.0.iter().map(|&(_, end)| end).max()
    }

    /// The leases that hold the rule.
    pub(crate) fn holders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(lease, _)| lease.as_str())
    }

    pub(crate) fn end_of(&self, lease: &str) -> Option<Timestamp> {
        self.0
            .iter()
            .find(|(id, _)| id == lease)
            .map(|&(_, end)| end)
    }

    /// Keeps only the holders that have time left and that `stays` accepts.
    pub(crate) fn keeping(mut self, stays: impl Fn(&str) -> bool) -> Self {
        let now = Timestamp::now();
        self.0.retain(|(id, end)| *end > now && stays(id));
        self
    }

    pub(crate) fn with(self, lease: &str, end: Timestamp) -> Self {
        let Self(mut holders) = self.keeping(|id| id != lease);
        holders.insert(0, (lease.to_owned(), end));
        holders.truncate(MOST_HOLDERS);
        Self(holders)
    }
}

impl FromIterator<(String, Timestamp)> for Label {
    fn from_iter<T: IntoIterator<Item = (String, Timestamp)>>(holders: T) -> Self {
        Self(holders.into_iter().collect())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("tflatch")?;
        self.0
            .iter()
            .try_for_each(|(lease, end)| write!(f, " {lease}@{end:.0}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_given_by_hand_is_not_a_label() {
        for name in ["", "office", "tflatch", "tflatch runner", "tflatch a@b"] {
            assert_eq!(Label::parse(name), None, "{name}");
        }
    }

    #[test]
    fn joining_drops_expired_holders_and_fits_a_description() -> Result<(), jiff::Error> {
        let end = "2999-01-01T00:00:00Z".parse()?;
        let expired = Label::parse("tflatch 00000000@2001-01-01T00:00:00Z").unwrap_or_default();
        assert!(expired.end_of("00000000").is_some());
        assert_eq!(
            expired.with("a", end).to_string(),
            "tflatch a@2999-01-01T00:00:00Z"
        );
        let full = (0..20).fold(Label::default(), |label, n| {
            label.with(&format!("{n:08}"), end)
        });
        assert!(full.to_string().len() <= 255);
        assert_eq!(Label::parse(&full.to_string()), Some(full));
        Ok(())
    }
}
