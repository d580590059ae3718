//! Folds a log's events into one group for each cause, and drops what a retry made good.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use tflatch_logs::{Action, Diagnostic, Event, Location, Origin};

use crate::matcher::{self, Match};

/// Bounds on what is kept of a log, however long it is.
const MOST_FAILURES: usize = 10_000;
const MOST_CHANGES: usize = 10_000;
const MOST_ATTRIBUTES: usize = 8;

/// Everything that a log shows.
#[derive(Default)]
pub(crate) struct Evidence {
    /// In order of first appearance.
    groups: Vec<Group>,
    /// Failures that something has announced it will try again.
    retried: Vec<Group>,
    pub(crate) changes: BTreeMap<String, Change>,
    last_planned: Option<String>,
    /// The longest that any one object was waited for, in seconds.
    pub(crate) longest_wait: u64,
    pub(crate) is_opentofu: bool,
    /// Whether it was a plan that failed, and not an apply.
    pub(crate) plan_failed: bool,
    /// Access failures that a later success made good.
    pub(crate) recovered: u64,
}

/// What the plan in a log does to one object.
#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) action: Action,
    pub(crate) attributes: Vec<String>,
}

/// The messages of one origin that show one cause, or that show none.
pub(crate) struct Group {
    pub(crate) found: Option<Match>,
    pub(crate) first: Diagnostic,
    pub(crate) count: u64,
    /// The messages that name an object, by its address.
    pub(crate) failures: Vec<Failure>,
}

pub(crate) struct Failure {
    pub(crate) address: String,
    pub(crate) location: Option<Location>,
    digest: u64,
}

impl Evidence {
    pub(crate) fn add(&mut self, event: Event) {
        match event {
            Event::Diagnostic(diagnostic) => self.add_diagnostic(diagnostic),
            Event::Planned { address, action } if self.changes.len() < MOST_CHANGES => {
                self.changes.insert(
                    address.clone(),
                    Change {
                        action,
                        attributes: Vec::new(),
                    },
                );
                self.last_planned = Some(address);
            }
            Event::Planned { .. } => self.last_planned = None,
            Event::Changed(name) => self.add_attribute(name),
            Event::Finished(address) => self.finish(&address),
            Event::Waited(seconds) => self.longest_wait = self.longest_wait.max(seconds),
            Event::Accepted => {
                self.recover(|group| group.first.origin == Origin::Trace);
                self.recover_retried(|group| group.first.origin == Origin::Text);
            }
            Event::Retrying => {
                for group in std::mem::take(&mut self.groups) {
                    // Each attempt repeats the errors of the last.
                    self.retried
                        .retain(|earlier| !earlier.is_like(group.found, group.first.origin));
                    self.retried.push(group);
                }
            }
            // A plan that fails part of the way still prints its summary.
            Event::Succeeded if self.plan_failed && self.retried.is_empty() => {}
            Event::Succeeded => {
                self.recover(|group| {
                    matches!(
                        group.first.origin,
                        Origin::Trace | Origin::Text | Origin::Warning
                    )
                });
                self.recover_retried(|_| true);
            }
            Event::PlanFailed => self.plan_failed = true,
            Event::OpenTofu => self.is_opentofu = true,
            _ => {}
        }
    }

    fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        if diagnostic.origin == Origin::Warning {
            return;
        }
        let found = matcher::find(&diagnostic.text, diagnostic.address.as_deref());
        let is_error = matches!(diagnostic.origin, Origin::Error | Origin::LoggedError);
        if found.is_none() && !is_error {
            return;
        }
        let failure = Failure::of(&diagnostic);
        match self
            .groups
            .iter_mut()
            .find(|group| group.is_like(found, diagnostic.origin))
        {
            Some(group) => group.add(failure),
            None => self.groups.push(Group {
                found,
                first: diagnostic,
                count: 1,
                failures: failure.into_iter().collect(),
            }),
        }
    }

    fn add_attribute(&mut self, name: String) {
        let change = self
            .last_planned
            .as_ref()
            .and_then(|address| self.changes.get_mut(address));
        if let Some(Change { attributes, .. }) = change
            && attributes.len() < MOST_ATTRIBUTES
            && !attributes.contains(&name)
        {
            attributes.push(name);
        }
    }

    /// An object that failed has now been dealt with, in a later attempt.
    fn finish(&mut self, address: &str) {
        for group in self.groups.iter_mut().chain(&mut self.retried) {
            let before = group.failures.len();
            group.failures.retain(|failure| failure.address != address);
            let made_good = (before - group.failures.len()) as u64;
            group.count -= made_good;
            self.recovered += made_good * u64::from(group.found.is_some());
        }
        self.groups.retain(|group| group.count > 0);
        self.retried.retain(|group| group.count > 0);
    }

    fn recover(&mut self, test: impl Fn(&Group) -> bool) {
        self.recovered += access_failures(self.groups.extract_if(.., |group| test(group)));
    }

    fn recover_retried(&mut self, test: impl Fn(&Group) -> bool) {
        self.recovered += access_failures(self.retried.extract_if(.., |group| test(group)));
    }

    /// The groups that still stand. After a retry, the last attempt's errors are the run's.
    fn standing(&self) -> impl Iterator<Item = &Group> {
        let failed_again = self
            .groups
            .iter()
            .any(|group| group.first.origin == Origin::Error && group.is_terraforms());
        self.retried
            .iter()
            .filter(move |_| !failed_again)
            .chain(&self.groups)
    }

    /// The groups to report, each cause before its consequences.
    pub(crate) fn causes(&self) -> Vec<(Match, &Group)> {
        let has_verdict = self.standing().any(Group::is_terraforms);
        let of = |origin| {
            let groups = self.standing().filter(|group| group.first.origin == origin);
            groups
                .filter_map(|group| Some((group.found?, group)))
                .collect::<Vec<_>>()
        };
        // Once Terraform has said why it stopped, what else was refused on the way is noise.
        let origins: &[Origin] = if has_verdict {
            &[Origin::Error, Origin::LoggedError, Origin::Text]
        } else {
            &[Origin::Error, Origin::Text, Origin::Trace]
        };
        let mut waiting = origins
            .iter()
            .map(|origin| of(*origin))
            .find(|groups| !groups.is_empty())
            .unwrap_or_default();
        let mut ordered: Vec<(Match, &Group)> = Vec::new();
        while !waiting.is_empty() {
            let follows = |effect: &Match| {
                waiting.iter().any(|(cause, _)| {
                    effect
                        .cause
                        .follows
                        .iter()
                        .any(|id| cause.cause.id.starts_with(id))
                })
            };
            let next = waiting.remove(
                waiting
                    .iter()
                    .position(|(effect, _)| !follows(effect))
                    .unwrap_or(0),
            );
            if ordered
                .iter()
                .all(|(known, _)| known.cause.id != next.0.cause.id)
            {
                ordered.push(next);
            }
        }
        ordered
    }

    /// The errors that are not about access.
    pub(crate) fn others(&self) -> Option<&Group> {
        let of = |origin| {
            self.standing()
                .find(|group| group.found.is_none() && group.first.origin == origin)
        };
        if self.causes().is_empty() {
            return of(Origin::Error).or_else(|| of(Origin::LoggedError));
        }
        of(Origin::Error).filter(|group| group.is_terraforms())
    }
}

fn access_failures(groups: impl Iterator<Item = Group>) -> u64 {
    groups
        .filter(|group| group.found.is_some())
        .map(|group| group.count)
        .sum()
}

impl Group {
    fn is_like(&self, found: Option<Match>, origin: Origin) -> bool {
        self.first.origin == origin
            && self.found.map(|own| own.cause.id) == found.map(|other| other.cause.id)
    }

    /// Unlike a CI system's `Error: Process completed with exit code 1`.
    fn is_terraforms(&self) -> bool {
        self.first.origin == Origin::LoggedError
            || self.first.origin == Origin::Error
                && (self.found.is_some()
                    || self.first.location.is_some()
                    || !self.failures.is_empty())
    }

    /// Wrappers print an error a second time in their own summary, which is not a second failure.
    fn add(&mut self, failure: Option<Failure>) {
        let is_known = |new: &Failure| self.failures.iter().any(|known| known.digest == new.digest);
        if !failure.as_ref().is_some_and(is_known) {
            self.count += 1;
            self.failures
                .extend(failure.filter(|_| self.failures.len() < MOST_FAILURES));
        }
        // The provider records an error, and Terraform then does so again for each enclosing step.
        if self.first.origin == Origin::LoggedError {
            self.count = self.failures.len().max(1) as u64;
        }
    }
}

impl Failure {
    fn of(diagnostic: &Diagnostic) -> Option<Self> {
        let address = diagnostic.address.clone()?;
        let mut hasher = DefaultHasher::new();
        address.hash(&mut hasher);
        // A record starts with its time, and what follows an unboxed error differs between copies.
        let words = if diagnostic.origin == Origin::LoggedError {
            0
        } else {
            12
        };
        diagnostic
            .text
            .split_whitespace()
            .take(words)
            .for_each(|word| word.hash(&mut hasher));
        Some(Self {
            address,
            location: diagnostic.location.clone(),
            digest: hasher.finish(),
        })
    }
}
