//! Cloud SQL, the one firewall whose rules expire by themselves.

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use tflatch_auth::management::ProbeResult;
use tflatch_http::Request;

use super::remote::{Remote, escaped};
use super::{FirewallApi, busy_in, entries, text, with, without};
use crate::snapshot::{Edit, Exposure, Rule, Snapshot};
use crate::{Error, Result};

const USE_A_PROXY: &str =
    "use the Cloud SQL Auth proxy, or go through a pod with `tflatch run --tunnel`";

const READ_ONLY: [&str; 4] = [
    "pscConfig.pscAutoConnections.*.instanceAutoDnsStatus",
    "pscConfig.pscAutoConnections.*.serviceConnectionPolicy",
    "pscConfig.pscAutoConnections.*.serviceConnectionPolicyCreationResult",
    "pscConfig.pscAutoConnections.*.writeEndpointAutoDnsStatus",
];

pub(super) struct CloudSql(pub(super) Remote);

impl CloudSql {
    fn path(&self, rest: &str) -> String {
        let project = self.0.firewall.id().split('/').next().unwrap_or_default();
        escaped(&format!("/projects/{project}/{rest}"))
    }

    fn instance(&self) -> String {
        self.path(&format!("instances/{}", self.0.firewall.name()))
    }

    /// An instance stays `RUNNABLE` through an update, so only its operations tell of one.
    fn update_under_way(&self) -> Result<Option<String>> {
        let path = self.path(&format!(
            "operations?instance={}&maxResults=5",
            self.0.firewall.name()
        ));
        let operations = match self.0.get(&path) {
            Err(Error::Cloud(_) | Error::Gone(_)) => return Ok(None),
            reply => reply?.json_or_null(),
        };
        let mut updates =
            entries(&operations["items"]).filter(|item| item["operationType"] == "UPDATE");
        Ok(updates.find_map(|update| busy_in(&update["status"], &["PENDING", "RUNNING"])))
    }
}

impl FirewallApi for CloudSql {
    fn read(&self) -> Result<Snapshot> {
        let busy = self.update_under_way()?;
        let resource = self.0.read(&self.instance(), "settings")?;
        let network = &resource["settings"]["ipConfiguration"];
        let private = |why| Exposure::Private(why, USE_A_PROXY);
        let exposure = if network["ipv4Enabled"] == false {
            private("the instance has no public IP address")
        } else if resource["settings"]["connectorEnforcement"] == "REQUIRED" {
            private("the instance accepts only connectors")
        } else {
            Exposure::AllowList
        };
        let rule = |entry: &Json| Rule {
            has_expired: text(&entry["expirationTime"])
                .parse()
                .is_ok_and(|end: Timestamp| end < Timestamp::now()),
            ..Rule::new(&entry["value"], &entry["name"], entry)
        };
        let rules = entries(&network["authorizedNetworks"]).map(rule).collect();
        Ok(Snapshot {
            exposure,
            rules,
            busy,
            resource,
        })
    }

    fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let list = edit.applied_to(snapshot, |ip, label| {
            json!({ "value": format!("{ip}/32"), "name": label.to_string(), "expirationTime": label.end() })
        });
        let settings = &snapshot.resource["settings"];
        let body = json!({ "settings": {
            "settingsVersion": settings["settingsVersion"],
            "ipConfiguration": with(&without(&settings["ipConfiguration"], &READ_ONLY), "authorizedNetworks", list),
        }});
        let call = Request::new("PATCH", self.instance()).json(&body);
        let started = self.0.send(&call)?.json_or_null();
        Ok(Some(
            self.path(&format!("operations/{}", text(&started["name"]))),
        ))
    }

    fn probe(&self, snapshot: &Snapshot) -> ProbeResult {
        let instance = &snapshot.resource;
        let port = match text(&instance["databaseVersion"]).split('_').next() {
            Some("POSTGRES") => 5432,
            Some("SQLSERVER") => 1433,
            _ => 3306,
        };
        match entries(&instance["ipAddresses"]).find(|address| address["type"] == "PRIMARY") {
            Some(address) => ProbeResult::of_port(text(&address["ipAddress"]), port),
            None => ProbeResult::Inconclusive("the instance names no public IP address".into()),
        }
    }
}
