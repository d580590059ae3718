//! One pass over the text that hands each promising word to the rule that knows it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use super::dumps::DUMPS;
use super::field::Field;
use super::inline::PLACES;
use super::placeholder::MARK;
use super::secret::Secret;
use super::shapes::SHAPES;
use super::spellings::spellings;
use super::text::Text;
use super::{Kind, bodies, encoded, named, names, pem, sensitive, shapes};
use crate::needles::{Hit, Needles};

/// How much of one value or body is held in memory before it is judged by its start.
pub(super) const LONGEST_BODY: usize = 2 << 20;
/// A plan or state cannot be judged by its start, so a longer one is refused.
pub(super) const LONGEST_DOCUMENT: usize = 512 << 20;
const MOST_LEARNED: usize = 1024;
const MOST_ENCODINGS: usize = 3;
/// Real logs take less than two.
const WORK_FOR_A_BYTE: usize = 64;
const MOST_DEBT: usize = 1 << 28;

#[derive(Clone, Copy)]
enum Rule {
    Shape(usize),
    Dump(usize),
    Named,
    Body,
    Request,
    Document,
    Pem,
    Place(usize),
    Learned(Kind),
}

/// How far a stream has been searched. Positions are in the text that is in memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub(super) at: usize,
    /// The end of the last run of base64, and of the last plan or state, which are read once.
    run_end: usize,
    document_end: usize,
    /// Whether a plan or state did not close.
    pub(super) has_cut_document: bool,
}

impl Progress {
    pub(super) fn forget(&mut self, count: usize) {
        for position in [&mut self.at, &mut self.run_end, &mut self.document_end] {
            *position = position.saturating_sub(count);
        }
    }
}

/// Why a search stopped short.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unfinished {
    /// A value or a body goes on past the end.
    Body,
    /// A plan or state does.
    Document,
    /// Rule after rule has run over the same bytes, and going on would take hours.
    Tangled,
}

#[derive(Clone)]
pub(super) struct Finder {
    /// The rules' own words, and a copy of them once a secret has been learned.
    needles: Cow<'static, Needles<Rule>>,
    learned: HashSet<Vec<u8>>,
    /// The work done beyond [`WORK_FOR_A_BYTE`] for each byte passed.
    debt: usize,
}

static NEEDLES: LazyLock<Needles<Rule>> = LazyLock::new(|| {
    let shapes = SHAPES
        .iter()
        .enumerate()
        .map(|(index, shape)| (shape.marks, Rule::Shape(index)));
    let dumps = DUMPS
        .iter()
        .enumerate()
        .map(|(index, (marks, _))| (*marks, Rule::Dump(index)));
    let places = PLACES
        .iter()
        .enumerate()
        .map(|(index, (marks, _))| (*marks, Rule::Place(index)));
    let rules = shapes.chain(dumps).chain(places).chain([
        (names::STEMS, Rule::Named),
        (bodies::FIELDS, Rule::Body),
        (bodies::WRITES, Rule::Request),
        (sensitive::FIELDS, Rule::Document),
        (&[pem::BEGIN], Rule::Pem),
    ]);
    let needles = rules.flat_map(|(words, rule)| words.iter().map(move |word| (*word, rule)));
    Needles::new(needles)
});

impl Finder {
    pub(super) fn new() -> Self {
        Self {
            needles: Cow::Borrowed(&NEEDLES),
            learned: HashSet::new(),
            debt: 0,
        }
    }

    /// The same for another pass, with all that it has learned.
    pub(super) fn restarted(self) -> Self {
        Self { debt: 0, ..self }
    }

    /// Adds the secrets whose first sign is before `until`. Unless the text `is_complete`, it
    /// stops at one that may go on past the end.
    pub(super) fn search(
        &mut self,
        text: &Text,
        progress: &mut Progress,
        until: usize,
        is_complete: bool,
        secrets: &mut Vec<Secret>,
    ) -> Result<(), Unfinished> {
        let bytes = text.bytes();
        let mut run = encoded::next_run(bytes, progress.at.max(progress.run_end), until);
        loop {
            let mut next = *progress;
            let hit = self.needles.find(bytes, progress.at, run.unwrap_or(until));
            let (start, found) = match (hit, run) {
                (Some(hit), _) => (hit.start, apply(text, hit, &mut next)),
                (None, Some(start)) => (start, self.decode(text, start, &mut next, MOST_ENCODINGS)),
                (None, None) => break,
            };
            let rule = hit.map(|hit| hit.tag);
            let (unfinished, longest, work) = match (rule, text.work()) {
                (Some(Rule::Document), _) => (Unfinished::Document, usize::MAX, 0),
                (_, work) => (Unfinished::Body, LONGEST_BODY, work),
            };
            if text.ran_out() && !is_complete && bytes.len() - start < longest {
                progress.at = start;
                return Err(unfinished);
            }
            self.debt =
                (self.debt + work).saturating_sub((next.at - progress.at) * WORK_FOR_A_BYTE);
            *progress = next;
            if hit.is_none() {
                run = encoded::next_run(bytes, progress.run_end, until);
            }
            self.keep(text, rule, found, secrets);
            if self.debt > MOST_DEBT {
                return Err(Unfinished::Tangled);
            }
        }
        progress.at = progress.at.max(until);
        Ok(())
    }

    fn keep(
        &mut self,
        text: &Text,
        rule: Option<Rule>,
        found: Vec<Secret>,
        secrets: &mut Vec<Secret>,
    ) {
        for secret in found
            .into_iter()
            .filter(|secret| is_worth_replacing(text, secret))
        {
            if !matches!(rule, Some(Rule::Learned(_) | Rule::Shape(_))) {
                self.learn(secret.kind, &text[secret.range.clone()]);
            }
            secrets.push(secret);
        }
    }

    fn decode(
        &self,
        text: &Text,
        start: usize,
        progress: &mut Progress,
        encodings: usize,
    ) -> Vec<Secret> {
        let (found, end) = encoded::find(text, start, |plain| {
            self.holds_a_secret(plain, encodings - 1)
        });
        (progress.at, progress.run_end) = (progress.at.max(start), end);
        found
    }

    fn holds_a_secret(&self, plain: &[u8], encodings: usize) -> bool {
        let text = Text::new(plain);
        let any = |found: Vec<Secret>| found.iter().any(|secret| is_worth_replacing(&text, secret));
        let mut progress = Progress::default();
        let mut work = 0;
        while let Some(hit) = self.needles.find(plain, progress.at, plain.len()) {
            work += text.work();
            // What is too tangled to search cannot be called safe.
            if any(apply(&text, hit, &mut progress)) || work > plain.len() * WORK_FOR_A_BYTE {
                return true;
            }
        }
        while encodings > 0
            && let Some(start) = encoded::next_run(plain, progress.run_end, plain.len())
        {
            if any(self.decode(&text, start, &mut progress, encodings)) {
                return true;
            }
        }
        false
    }

    /// Remembers a secret that only its place gave away, to find it where nothing does.
    fn learn(&mut self, kind: Kind, value: &[u8]) {
        let is_single_use = matches!(kind, Kind::Signature | Kind::Cookie);
        // Most unmarked values are harmless, and are not to be taken out of the rest of a log.
        if is_single_use
            || kind == Kind::Unmarked
            || value.len() > 4096
            || self.learned.len() >= MOST_LEARNED
            || self.learned.contains(value)
            || shapes::kind_of(value).is_some()
        {
            return;
        }
        self.learned.insert(value.to_vec());
        for spelling in spellings(kind, value) {
            self.needles.to_mut().add(&spelling, Rule::Learned(kind));
        }
    }
}

fn apply(text: &Text, hit: Hit<Rule>, progress: &mut Progress) -> Vec<Secret> {
    progress.at = hit.start + 1;
    let field = || {
        Field::around(
            text,
            hit.start + usize::from(text.bytes()[hit.start] == b'"'),
        )
    };
    match hit.tag {
        Rule::Shape(index) => {
            let token = SHAPES[index].find(text, hit.start..hit.end);
            let key_id = token
                .as_ref()
                .filter(|token| token.kind == Kind::AwsAccessKeyId);
            let secret_key = key_id.and_then(|id| shapes::aws_secret_after(text, id.range.end));
            if let Some(token) = &token {
                (progress.at, progress.run_end) =
                    (token.range.end, progress.run_end.max(token.range.end));
            }
            token.into_iter().chain(secret_key).collect()
        }
        Rule::Dump(index) => DUMPS[index].1(text, hit.end),
        Rule::Named => field()
            .map(|field| named::find(text, &field))
            .unwrap_or_default(),
        Rule::Body => field()
            .map(|field| bodies::find(text, &field))
            .unwrap_or_default(),
        Rule::Request => bodies::request(text, hit.end - 1),
        Rule::Document if hit.start < progress.document_end => Vec::new(),
        Rule::Document => {
            let document = field()
                .and_then(|field| sensitive::find(text, &field))
                .unwrap_or_default();
            progress.document_end = document.end;
            progress.has_cut_document |= document.is_cut_off;
            document.secrets
        }
        Rule::Pem => pem::find(text, hit.end),
        Rule::Place(index) => PLACES[index].1(text, hit.end).into_iter().collect(),
        Rule::Learned(kind) => vec![Secret::new(kind, hit.start..hit.end).on_whole_escapes(text)],
    }
}

fn is_worth_replacing(text: &Text, secret: &Secret) -> bool {
    !secret.range.is_empty() && !text[secret.range.clone()].starts_with(MARK.as_bytes())
}
