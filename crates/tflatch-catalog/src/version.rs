//! Versions, and the newest one that a set of constraints admits.

use std::fmt;
use std::str::FromStr;

/// Stands for "the newest there is" in one place of a version.
const ANY: u32 = u32::MAX;

/// A release, or the newest release of a line such as `4.x`, which sorts after all of that line.
/// No list of releases is needed, so a choice never goes stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version([u32; 3]);

impl Version {
    /// Before every release.
    pub const OLDEST: Self = Self([0; 3]);
    /// The newest release of all.
    pub const NEWEST: Self = Self([ANY; 3]);

    /// One exact release.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self([major, minor, patch])
    }

    /// All three numbers. In the newest release of a line, the open ones are `u32::MAX`.
    pub fn parts(self) -> [u32; 3] {
        self.0
    }

    /// The newest version before this one.
    fn previous(self) -> Option<Self> {
        let place = self.0.iter().rposition(|&number| number > 0)?;
        let mut numbers = self.0;
        numbers[place] -= 1;
        numbers[place + 1..].fill(ANY);
        Some(Self(numbers))
    }

    /// Reads `v1.2.3-beta` as 1.2.3, and also returns how many numbers were written.
    fn parse(text: &str) -> Option<(Self, usize)> {
        let release = text
            .trim()
            .trim_start_matches('v')
            .split(['-', '+'])
            .next()?;
        let mut numbers = [0; 3];
        let mut written = 0;
        for number in release.split('.') {
            *numbers.get_mut(written)? = number.parse().ok()?;
            written += 1;
        }
        Some((Self(numbers), written))
    }
}

impl FromStr for Version {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        Self::parse(text).map(|(version, _)| version).ok_or(())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [ANY, ..] => f.write_str("newest"),
            [major, ANY, _] => write!(f, "{major}.x"),
            [major, minor, ANY] => write!(f, "{major}.{minor}.x"),
            [major, minor, patch] => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

/// The versions that some constraints admit together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraints {
    floor: Version,
    ceiling: Version,
    excluded: Vec<Version>,
}

impl Default for Constraints {
    fn default() -> Self {
        Self {
            floor: Version::OLDEST,
            ceiling: Version::NEWEST,
            excluded: Vec::new(),
        }
    }
}

impl Constraints {
    /// Narrows the range by text such as `>= 2.10, < 3.0`. Parts that do not parse are passed
    /// over, since `init` refuses them with a better message.
    pub fn and(mut self, text: &str) -> Self {
        for part in text.split(',').map(str::trim) {
            let number = part.trim_start_matches(['<', '>', '=', '!', '~']);
            let Some((version, written)) = Version::parse(number) else {
                continue;
            };
            let Version([major, minor, patch]) = version;
            let (floor, ceiling) = match &part[..part.len() - number.len()] {
                "" | "=" => (version, version),
                ">=" => (version, Version::NEWEST),
                ">" => (
                    Version::new(major, minor, patch.saturating_add(1)),
                    Version::NEWEST,
                ),
                "<=" => (Version::OLDEST, version),
                "<" => (Version::OLDEST, version.previous().unwrap_or(version)),
                "~>" if written == 3 => (version, Version::new(major, minor, ANY)),
                "~>" => (version, Version::new(major, ANY, ANY)),
                "!=" => {
                    self.excluded.push(version);
                    continue;
                }
                _ => continue,
            };
            self.floor = self.floor.max(floor);
            self.ceiling = self.ceiling.min(ceiling);
        }
        self
    }

    /// The oldest version admitted.
    pub fn oldest(&self) -> Version {
        self.floor
    }

    /// The version that a fresh `init` would select.
    pub fn newest(&self) -> Version {
        std::iter::successors(Some(self.ceiling), |version| version.previous())
            .find(|version| !self.excluded.contains(version))
            .unwrap_or(self.ceiling)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_admitted_version_is_selected() {
        for (constraints, newest) in [
            ("", "newest"),
            (">= 2.10", "newest"),
            ("~> 4.3", "4.x"),
            ("~> 1.10.0", "1.10.x"),
            ("~>1.10, < 1.11", "1.10.x"),
            ("< 2.0.0", "1.x"),
            ("v2.87", "2.87.0"),
            ("<= 1.11.0, != 1.11.0", "1.10.x"),
            ("banana", "newest"),
        ] {
            let selected = Constraints::default().and(constraints).newest();
            assert_eq!(selected.to_string(), newest, "{constraints}");
        }
    }
}
