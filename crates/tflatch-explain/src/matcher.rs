//! Which cause a message shows.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use crate::address::subject_of;
use crate::causes::{Cause, LOOK_ALIKES, Sign};

/// A sign that was found in a message.
#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub(crate) cause: &'static Cause,
    pub(crate) sign: &'static Sign,
}

/// Every sign, best first, and all their patterns.
struct Table {
    signs: Vec<Match>,
    patterns: Vec<&'static str>,
    /// The patterns that are lists of phrases, to be searched for in one pass. With gaps among
    /// them, the automaton would have too many states to be of use.
    phrases: Vec<&'static str>,
    set: RegexSet,
    /// Each pattern alone, compiled when it is first needed.
    singles: Vec<OnceLock<Regex>>,
}

const TESTED: &str = "the patterns are fixed, and tested";

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let signs =
        Cause::all().flat_map(|cause| cause.signs.iter().map(move |sign| Match { cause, sign }));
    let mut signs: Vec<_> = signs.collect();
    signs.sort_by_key(|found| found.sign.rank);
    let parts = signs
        .iter()
        .flat_map(|Match { sign, .. }| sign.with.iter().chain(sign.unless).chain([&sign.pattern]));
    let mut patterns: Vec<_> = parts.copied().chain([LOOK_ALIKES]).collect();
    patterns.sort_unstable();
    patterns.dedup();
    let mut phrases: Vec<_> = signs.iter().map(|found| found.sign.pattern).collect();
    phrases.retain(|pattern| !pattern.contains(['{', '*']));
    let set = RegexSetBuilder::new(&phrases)
        .ignore_whitespace(true)
        .unicode(false)
        .build()
        .expect(TESTED);
    Table {
        singles: vec![OnceLock::new(); patterns.len()],
        signs,
        patterns,
        phrases,
        set,
    }
});

impl Table {
    fn single(&self, pattern: &str) -> &Regex {
        let compile = || {
            RegexBuilder::new(pattern)
                .ignore_whitespace(true)
                .unicode(false)
                .build()
                .expect(TESTED)
        };
        self.singles[self.patterns.partition_point(|known| *known < pattern)].get_or_init(compile)
    }
}

/// The best sign in a message about `address`.
pub(crate) fn find(message: &str, address: Option<&str>) -> Option<Match> {
    let text = squash(message, address);
    let in_set = TABLE.set.matches(&text);
    let has = |pattern: &&str| match TABLE.phrases.iter().position(|phrases| phrases == pattern) {
        Some(index) => in_set.matched(index),
        None => TABLE.single(pattern).is_match(&text),
    };
    let holds = |Match { sign, .. }: &Match| {
        has(&sign.pattern) && sign.with.iter().all(has) && !sign.unless.iter().any(has)
    };
    TABLE
        .signs
        .iter()
        .copied()
        .find(holds)
        .filter(|_| !has(&LOOK_ALIKES))
}

/// Where in a message the words of a sign are.
pub(crate) fn locate(sign: &Sign, message: &str) -> Option<Range<usize>> {
    let pattern = TABLE.single(sign.pattern);
    let found = pattern.find(&squash(message, None))?.range();
    let mut kept = (0..message.len()).filter(|&at| !message.as_bytes()[at].is_ascii_whitespace());
    let start = kept.nth(found.start)?;
    Some(
        start
            ..kept
                .nth(found.len().saturating_sub(2))
                .map_or(message.len(), |last| last + 1),
    )
}

fn squash(message: &str, address: Option<&str>) -> Vec<u8> {
    let kept = message.bytes().filter(|byte| !byte.is_ascii_whitespace());
    let subject = address.and_then(subject_of).unwrap_or_default();
    kept.chain([b'\n'])
        .chain(subject.bytes())
        .map(|byte| byte.to_ascii_lowercase())
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles_and_needs_some_words() {
        for pattern in &super::TABLE.patterns {
            assert!(!super::TABLE.single(pattern).is_match(b"x\nx"), "{pattern}");
        }
    }
}
