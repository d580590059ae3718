//! Compares predictions with observations, and reports every difference at once.

use serde_json::Value;
use tflatch_lab::Runner;

pub(super) type Variables = Vec<(&'static str, String)>;

/// What the server saw when the real program made no request.
pub(super) const NOBODY: &str = "nobody";

#[derive(Default)]
pub(super) struct Tally {
    compared: usize,
    differences: Vec<String>,
}

impl Tally {
    /// `named` is the offline answer, and `probed` the one of `--live` where it has one.
    pub(super) fn compare(&mut self, case: &str, seen: &str, named: &str, probed: Option<&str>) {
        self.compared += 1;
        if seen != named || probed.is_some_and(|probed| probed != seen) {
            self.differences.push(format!(
                "{case}: the server saw {seen}; whoami names {named}, and with --live {probed:?}"
            ));
        }
    }

    pub(super) fn at_least(self, wanted: usize) {
        let Self {
            compared,
            differences,
        } = self;
        assert!(
            differences.is_empty(),
            "{} of {compared} differ:\n{}",
            differences.len(),
            differences.join("\n")
        );
        assert!(
            compared >= wanted,
            "only {compared} combinations were compared"
        );
        println!("{compared} combinations agree");
    }
}

/// The routes of `whoami --live`, which also holds the offline answer. No secret may be in it.
pub(super) struct Routes(Value);

impl Routes {
    pub(super) fn of(runner: &Runner<'_>) -> Self {
        let outcome = runner.tflatch(&["whoami", "--live", "--timeout=300", "--format=json"]);
        let leak = runner
            .lab()
            .secrets()
            .into_iter()
            .find(|secret| outcome.output().contains(secret));
        assert!(leak.is_none(), "a secret is in the output of\n{outcome}");
        Self(outcome.json())
    }

    pub(super) fn find(&self, client: &str) -> Option<&Value> {
        self.0["routes"]
            .as_array()?
            .iter()
            .find(|route| route["client"] == client)
    }

    pub(super) fn get(&self, client: &str) -> &Value {
        self.find(client)
            .unwrap_or_else(|| panic!("no route for {client} in {}", self.0))
    }
}

/// The last role that a route takes on, or else the origin of its credential.
pub(super) fn named(route: &Value) -> &str {
    let role = route["roles"].as_array().and_then(|roles| roles.last());
    let name = role.unwrap_or(&route["credential"]["origin"]).as_str();
    name.filter(|_| route["error"].is_null()).unwrap_or(NOBODY)
}

pub(super) fn probed(route: &Value) -> &str {
    route["live"]["identity"].as_str().unwrap_or(NOBODY)
}

/// All the items under `--full`. Otherwise the first `always`, and the `turn`th share of the rest.
pub(super) fn share<T>(
    items: &[T],
    always: usize,
    (turn, turns): (usize, usize),
    full: bool,
) -> Vec<&T> {
    let is_chosen = |at: usize| full || at < always || at % turns == turn;
    items
        .iter()
        .enumerate()
        .filter(|(at, _)| is_chosen(*at))
        .map(|(_, item)| item)
        .collect()
}

/// Runs Terraform with no trace log. Many of these runs are meant to fail.
pub(super) fn terraform(runner: &Runner<'_>, arguments: &[&str]) {
    let _ = runner.run("terraform", arguments);
}
