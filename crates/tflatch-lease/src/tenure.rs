//! Whether a rule on a gate is some lease's.

use crate::{Found, Rule, Site, Status};

/// What this machine's journal and a rule's own label say of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// A lease that is in use holds it, here or elsewhere.
    Held,
    /// It is a lease's, and none that is in use holds it.
    Lapsed,
    /// Nothing says that it is a lease's.
    Unknown,
}

impl Tenure {
    /// `leases` are the journal's open ones. For those the journal decides, and for any other
    /// holder the label does.
    pub fn of(rule: &Rule, site: &Site, leases: &[Found]) -> Self {
        let mut overdue = Vec::new();
        for found in leases {
            let entries = found.record.gates.iter();
            let claims = entries
                .filter(|entry| entry.site.is(site))
                .flat_map(|entry| &entry.claims);
            for claim in claims.filter(|claim| rule.is_for(claim.address)) {
                if found.status != Status::Overdue {
                    return Self::Held;
                }
                overdue.push(claim.holder.as_str());
            }
        }
        let label = rule.label();
        match label.map(|label| label.keeping(|holder| !overdue.contains(&holder)).end()) {
            Some(Some(_)) => Self::Held,
            None if overdue.is_empty() => Self::Unknown,
            _ => Self::Lapsed,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Record;

    #[test]
    fn a_dead_run_here_does_not_speak_for_another_machine() -> Result<(), serde_json::Error> {
        let record: Record = serde_json::from_value(json!({
            "version": 1, "id": "ours", "address": "203.0.113.7", "files": [],
            "opened": "2001-01-01T00:00:00Z", "until": "2999-01-01T00:00:00Z",
            "is_timed": false, "is_closing": false, "is_closed": false,
            "gates": [{
                "gate": "gke:p/l/c", "sign_in": {"client": "provider.google"},
                "claims": [{"address": "203.0.113.7", "holder": "ours", "is_settled": true}],
            }],
        }))?;
        let ours = "tflatch ours@2999-01-01T00:00:00Z";
        let shared = format!("{ours} theirs@2999-01-01T00:00:00Z");
        for (status, name, expected) in [
            (None, "office", Tenure::Unknown),
            (None, ours, Tenure::Held),
            (None, "tflatch theirs@2001-01-01T00:00:00Z", Tenure::Lapsed),
            (Some(Status::Running), "", Tenure::Held),
            (Some(Status::Overdue), "", Tenure::Lapsed),
            (Some(Status::Overdue), ours, Tenure::Lapsed),
            (Some(Status::Overdue), &shared, Tenure::Held),
        ] {
            let mut rule = Rule::intended(record.address);
            rule.name = Some(name.to_owned());
            let leases = Vec::from_iter(status.map(|status| Found {
                record: record.clone(),
                status,
            }));
            let found = Tenure::of(&rule, &record.gates[0].site, &leases);
            assert_eq!(found, expected, "{status:?} {name}");
        }
        Ok(())
    }
}
