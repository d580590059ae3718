//! Which cause a message shows.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use crate::causes::{Cause, LOOK_ALIKES, Sign};

/// A sign that was found in a message.
#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub(crate) cause: &'static Cause,
    pub(crate) sign: &'static Sign,
}

/// Every sign, best first, and all their patterns in one set.
struct Table {
    signs: Vec<Match>,
    patterns: Vec<&'static str>,
    set: RegexSet,
    /// Each pattern alone, once it has been asked where it matches.
    singles: Vec<OnceLock<Option<Regex>>>,
}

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
    let set = RegexSetBuilder::new(&patterns)
        .ignore_whitespace(true)
        .unicode(false)
        .build();
    Table {
        singles: vec![OnceLock::new(); patterns.len()],
        signs,
        patterns,
        set: set.expect("the patterns are fixed, and tested"),
    }
});

/// The best sign in a message about `address`.
pub(crate) fn find(message: &str, address: Option<&str>) -> Option<Match> {
    let found = TABLE.set.matches(&squash(message, address));
    let found: Vec<_> = found.iter().map(|index| TABLE.patterns[index]).collect();
    let has = |pattern: &&str| found.contains(pattern);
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
    let compile = || {
        RegexBuilder::new(sign.pattern)
            .ignore_whitespace(true)
            .unicode(false)
            .build()
            .ok()
    };
    let single = &TABLE.singles[TABLE.patterns.binary_search(&sign.pattern).ok()?];
    let pattern = single.get_or_init(compile).as_ref()?;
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

/// The type in the address of a resource, or the name in that of a provider block.
pub(crate) fn subject_of(address: &str) -> Option<&str> {
    let local = crate::address::local_part(address);
    if let Some(source) = local.strip_prefix("provider[") {
        return source.split('"').nth(1)?.rsplit('/').next();
    }
    local
        .split('.')
        .find(|part| !matches!(*part, "data" | "ephemeral" | "provider"))
}
