//! The bearer tokens that the stand-ins have issued, and whether each still holds.

use std::collections::HashMap;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::support::lock;

/// kube-apiserver remembers a good token for ten seconds, and has no flag to change that.
const API_SERVER_MEMORY: Duration = Duration::from_millis(10_500);

/// Who accepts a token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    /// The cluster of that name, where the user may do anything.
    Cluster(&'static str),
    /// The cluster of that name, where the user may do nothing.
    ClusterGuest(&'static str),
    /// Google's APIs and the target cluster.
    Google,
    /// Azure's APIs.
    Azure,
}

#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) user: String,
    pub(crate) audience: Audience,
}

#[derive(Default)]
pub(crate) struct Tokens {
    grants: Mutex<HashMap<String, Grant>>,
    /// EKS tokens are signed offline, so they expire by their date and not by a list.
    expired_up_to: Mutex<Timestamp>,
    last_admission: Mutex<Option<Instant>>,
}

impl Tokens {
    pub(crate) fn grant(&self, token: String, user: &str, audience: Audience) -> String {
        lock(&self.grants).insert(
            token.clone(),
            Grant {
                user: user.to_owned(),
                audience,
            },
        );
        token
    }

    pub(crate) fn find(&self, token: &str) -> Option<Grant> {
        lock(&self.grants).get(token).cloned()
    }

    pub(crate) fn user(&self, token: &str, audience: Audience) -> Option<String> {
        self.find(token)
            .filter(|grant| grant.audience == audience)
            .map(|grant| grant.user)
    }

    pub(crate) fn has_expired(&self, signed: Timestamp) -> bool {
        signed <= *lock(&self.expired_up_to)
    }

    /// Notes that an API server was told of a good token.
    pub(crate) fn admitted(&self) {
        *lock(&self.last_admission) = Some(Instant::now());
    }

    /// Ends every token so far, and returns once the API servers have forgotten them.
    pub(crate) fn expire_all(&self) {
        lock(&self.grants).clear();
        *lock(&self.expired_up_to) = Timestamp::now();
        let admitted = lock(&self.last_admission).take();
        let remembered = admitted.map(|then| API_SERVER_MEMORY.saturating_sub(then.elapsed()));
        // A signature's date counts whole seconds, so the next token must wait for the next one.
        sleep(remembered.unwrap_or_default().max(Duration::from_secs(1)));
    }
}
