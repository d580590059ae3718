use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tflatch_project::LoadOptions;

use super::VERSION_1;
use super::memory::Memory;
use crate::overrides::Marker;
use crate::retry::RetryPolicy;
use crate::*;

pub(super) type Outcome<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(super) const IP: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 7);
pub(super) const LEASED: &str = "203.0.113.7/32";
pub(super) const OFFICE: &str = "192.0.2.0/24";
/// Its rules have no labels.
pub(super) const EKS: &str = "eks:main";
/// Its rules have labels.
const GKE: &str = "gke:p/l/main";

pub(super) const EKS_CLUSTER: &str = r#"
resource "aws_eks_cluster" "main" {
  name = "main"
  vpc_config {
    public_access_cidrs = ["192.0.2.0/24"]
  }
}
"#;

pub(super) const COMPLETE: Applied = Applied {
    printed: b"",
    is_complete: true,
    is_targeted: false,
    unsaved: None,
};

static NEVER: AtomicBool = AtomicBool::new(false);

/// A runner with its own journal, and a root module.
pub(super) struct Machine {
    folder: TempDir,
    pub(super) firewall: Memory,
    events: Mutex<Vec<Event>>,
}

impl Machine {
    /// With a new firewall that allows only the office.
    pub(super) fn new() -> Outcome<Self> {
        let firewall = Memory::default();
        firewall.add(OFFICE, "");
        Self::using(&firewall)
    }

    pub(super) fn using(firewall: &Memory) -> Outcome<Self> {
        Ok(Self {
            folder: TempDir::new()?,
            firewall: firewall.clone(),
            events: Mutex::default(),
        })
    }

    pub(super) fn write(&self, name: &str, text: &str) -> std::io::Result<()> {
        fs::write(self.folder.path().join(name), text)
    }

    /// Lends the leases, and the root module as it is now, to one tflatch command.
    pub(super) fn command(
        &self,
        action: Action,
        work: impl FnOnce(&Leases, &RootContext) -> Outcome,
    ) -> Outcome {
        let record = |event| {
            self.events
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(event);
        };
        let leases = Leases {
            journal: Journal::in_state_folder(self.folder.path()),
            options: &LoadOptions::default(),
            plan: None,
            connector: &|target, _| Ok(self.firewall.connect(target)),
            policy: RetryPolicy {
                limit: Some(Duration::from_secs(20)),
                stop: None,
                events: &record,
            },
        };
        let call = TerraformCall {
            action,
            applies_all: true,
            ..TerraformCall::in_folder(self.folder.path(), None)
        };
        RootContext::with(&LoadOptions::default(), &call, None, |root| {
            work(&leases, root)
        })?
    }

    pub(super) fn reported(&self, end: &str) -> bool {
        let events = self.events.lock().unwrap_or_else(PoisonError::into_inner);
        events
            .iter()
            .any(|event| matches!(event, Event::Outcome(text) | Event::Note(text) | Event::Warning(text) if text.ends_with(end)))
    }

    pub(super) fn override_files(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let paths = files.map(|file| file.path());
        paths
            .filter(|path| path.to_string_lossy().ends_with("_override.tf"))
            .collect()
    }

    #[track_caller]
    pub(super) fn assert_nothing_is_left(&self) {
        assert_eq!(self.firewall.ranges(), [OFFICE]);
        assert_eq!(self.firewall.contents().records, [""; 0]);
        assert_eq!(self.override_files(), [""; 0].map(PathBuf::from));
        let (leases, errors) = Journal::in_state_folder(self.folder.path()).open_leases();
        assert!(
            leases.is_empty() && errors.is_empty(),
            "{leases:?} {errors:?}"
        );
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is a callback")]
fn unexpected(error: Error) {
    assert_eq!(error.to_string(), "", "no error was expected");
}

pub(super) fn options() -> Options<'static> {
    Options {
        ip: Some(IP),
        ip_lookup: "",
        ttl: Duration::from_hours(1),
        dry_run: false,
        force: false,
        has_tunnel: false,
        excluded: &[],
        runner: tflatch_access::Runner::default(),
        outer: None,
        stop: &NEVER,
    }
}

/// Its watchdog is only a file, so nothing closes a lease that the test drops.
pub(super) fn session<'a>(leases: &'a Leases, options: Options<'a>) -> Session<'a> {
    Session::new(leases, options, &|_| {
        let file = tempfile::tempfile().map_err(|error| Error::Failed(error.to_string()));
        file.map(Watchdog)
    })
}

pub(super) fn open<'a>(
    leases: &'a Leases,
    root: &RootContext,
    firewall: &str,
) -> Result<Session<'a>> {
    let mut session = session(leases, options());
    session.prepare(root, &[firewall.parse()?])?;
    Ok(session)
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_lease_adds_one_rule_and_removes_it() -> Outcome {
    for firewall in [EKS, GKE] {
        let machine = Machine::new()?;
        machine.command(Action::Plan, |leases, root| {
            let session = open(leases, root, firewall)?;
            assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
            assert_eq!(
                machine.firewall.rules()[1].label().is_some(),
                firewall == GKE
            );
            Ok(session.close()?)
        })?;
        assert!(machine.reported(": added 203.0.113.7, and this machine can connect"));
        assert!(machine.reported(": removed 203.0.113.7"));
        assert_eq!(machine.firewall.contents().writes, 2);
        machine.assert_nothing_is_left();
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_dry_run_writes_nothing() -> Outcome {
    let machine = Machine::new()?;
    machine.write("main.tf", EKS_CLUSTER)?;
    machine.command(Action::Apply, |leases, root| {
        let mut session = session(
            leases,
            Options {
                dry_run: true,
                ..options()
            },
        );
        session.prepare(root, &[EKS.parse()?])?;
        assert_eq!(session.lease_id(), None);
        Ok(())
    })?;
    assert!(machine.reported(": would add 203.0.113.7, and remove it afterwards"));
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_rule_that_was_added_by_hand_is_used_and_kept() -> Outcome {
    for firewall in [EKS, GKE] {
        let machine = Machine::new()?;
        machine.firewall.add(LEASED, "laptop");
        machine.command(Action::Plan, |leases, root| {
            Ok(open(leases, root, firewall)?.close()?)
        })?;
        assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
        assert_eq!(machine.firewall.contents().writes, 0);
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn two_runs_on_one_machine_share_a_rule_until_the_last_closes() -> Outcome {
    for firewall in [EKS, GKE] {
        let machine = Machine::new()?;
        machine.command(Action::Plan, |leases, root| {
            let (first, second) = (open(leases, root, firewall)?, open(leases, root, firewall)?);
            first.close()?;
            assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
            assert_eq!(machine.firewall.contents().writes, 1);
            Ok(second.close()?)
        })?;
        assert!(machine.reported("stays for another lease, which will remove it"));
        machine.assert_nothing_is_left();
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn two_machines_share_a_rule_through_its_label() -> Outcome {
    let one = Machine::new()?;
    let other = Machine::using(&one.firewall)?;
    let holders = || Some(one.firewall.rules().get(1)?.label()?.holders().count());
    one.command(Action::Plan, |leases, root| {
        let first = open(leases, root, GKE)?;
        other.command(Action::Plan, |leases, root| {
            let second = open(leases, root, GKE)?;
            assert_eq!(holders(), Some(2));
            first.close()?;
            assert_eq!(holders(), Some(1));
            Ok(second.close()?)
        })
    })?;
    one.assert_nothing_is_left();
    other.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn an_override_file_keeps_the_rule_in_the_plan_until_the_lease_closes() -> Outcome {
    let gke = r#"
resource "google_container_cluster" "main" {
  name     = "main"
  project  = "p"
  location = "l"
  master_authorized_networks_config {
    cidr_blocks { cidr_block = "192.0.2.0/24" }
  }
}
"#;
    for (firewall, configuration, added) in [
        (EKS, EKS_CLUSTER, r#"? ["203.0.113.7/32"] : []"#),
        (
            GKE,
            gke,
            "cidr_block = \"203.0.113.7/32\"\ndisplay_name = \"tflatch ",
        ),
    ] {
        let machine = Machine::new()?;
        machine.write("main.tf", configuration)?;
        machine.command(Action::Apply, |leases, root| {
            let session = open(leases, root, firewall)?;
            let text = fs::read_to_string(&machine.override_files()[0])?;
            assert!(text.contains(OFFICE) && text.contains(added), "{text}");
            let source = tflatch_report::Source::internal("override.tf", &text);
            assert!(tflatch_config::syntax::parse(&source).is_ok(), "{text}");
            Ok(session.close()?)
        })?;
        machine.assert_nothing_is_left();
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn auto_finds_the_cluster_that_a_provider_connects_to() -> Outcome {
    let machine = Machine::new()?;
    let provider = r#"
provider "kubernetes" { host = aws_eks_cluster.main.endpoint }
resource "kubernetes_namespace" "n" {}
"#;
    machine.write("main.tf", &format!("{EKS_CLUSTER}{provider}"))?;
    machine.write(
        "terraform.tfstate",
        r#"{"version": 4, "serial": 1, "lineage": "l", "resources": [{"mode": "managed", "type": "aws_eks_cluster", "name": "main", "instances": [{"attributes": {"name": "main"}}]}]}"#,
    )?;
    machine.command(Action::Plan, |leases, root| {
        let session = open(leases, root, "auto")?;
        let record = leases.journal.open_leases().0.remove(0).record;
        assert_eq!(record.firewalls[0].target.firewall.to_string(), EKS);
        assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
        Ok(session.close()?)
    })?;
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn an_apply_that_would_remove_its_own_rule_is_refused_before_any_write() -> Outcome {
    let machine = Machine::new()?;
    machine.write(
        "main.tf.json",
        r#"{"resource": {"aws_eks_cluster": {"main": {"name": "main", "vpc_config": {"public_access_cidrs": ["192.0.2.0/24"]}}}}}"#,
    )?;
    machine.command(Action::Apply, |leases, root| {
        let error = open(leases, root, EKS).err().ok_or("it was not refused")?;
        assert!(error.to_string().contains("written in JSON"), "{error}");
        Ok(())
    })?;
    assert_eq!(machine.firewall.contents().writes, 0);
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_rule_that_the_applied_configuration_declares_stays() -> Outcome {
    let machine = Machine::new()?;
    machine.write("main.tf", &EKS_CLUSTER.replace(OFFICE, LEASED))?;
    machine.command(Action::Apply, |leases, root| {
        let mut session = open(leases, root, EKS)?;
        session.sweep(&root.afresh(Vec::new()), COMPLETE)?;
        Ok(session.close()?)
    })?;
    assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_rule_that_is_removed_during_the_run_is_added_again() -> Outcome {
    let machine = Machine::new()?;
    machine.command(Action::Plan, |leases, root| {
        let ttl = Duration::from_millis(400);
        let mut session = session(leases, Options { ttl, ..options() });
        session.prepare(root, &[EKS.parse()?])?;
        session.renew_during(|| {
            machine.firewall.contents().rules.truncate(1);
            let started = Instant::now();
            while !machine.reported("has been added again") {
                assert!(
                    started.elapsed().as_secs() < 30,
                    "the rule did not come back"
                );
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
        Ok(session.close()?)
    })?;
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn reap_removes_the_rule_and_the_override_file_of_a_crashed_run() -> Outcome {
    let machine = Machine::new()?;
    machine.write("main.tf", EKS_CLUSTER)?;
    machine.command(Action::Apply, |leases, root| {
        let session = open(leases, root, EKS)?;
        assert_eq!(leases.reap(unexpected, unexpected), (0, 1));
        // As in a crash, the journal's lock is released and nothing is closed.
        drop(session);
        Ok(())
    })?;
    assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
    machine.command(Action::Apply, |leases, root| {
        let error = open(leases, root, EKS)
            .err()
            .ok_or("the stale file was accepted")?;
        assert!(
            error.to_string().contains("_override.tf is left"),
            "{error}"
        );
        assert_eq!(leases.reap(unexpected, unexpected), (1, 0));
        Ok(())
    })?;
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_failed_removal_names_the_rule_and_can_be_finished() -> Outcome {
    let machine = Machine::new()?;
    machine.command(Action::Plan, |leases, root| {
        let session = open(leases, root, EKS)?;
        let id = session.lease_id().ok_or("no lease")?;
        machine.firewall.contents().fails_writes = true;
        let error = session.close().err().ok_or("it closed")?.to_string();
        assert!(
            error.contains("203.0.113.7 MAY STILL BE ALLOWED on eks:main"),
            "{error}"
        );
        assert!(
            error.ends_with(&format!("tflatch lease close {id}")),
            "{error}"
        );
        machine.firewall.contents().fails_writes = false;
        assert_eq!((leases.close(&id)?, leases.close(&id)?), (true, false));
        Ok(())
    })?;
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_run_joins_a_timed_lease_and_leaves_it_open() -> Outcome {
    let machine = Machine::new()?;
    machine.write("main.tf", EKS_CLUSTER)?;
    machine.command(Action::Read, |leases, root| {
        let record = session(leases, options()).open_timed(root, &[EKS.parse()?])?;
        machine.command(Action::Plan, |leases, root| {
            let mut run = session(
                leases,
                Options {
                    ip: None,
                    ..options()
                },
            );
            run.prepare(root, &[])?;
            assert_eq!(machine.override_files().len(), 1);
            Ok(run.close()?)
        })?;
        assert_eq!(leases.reap(unexpected, unexpected), (0, 1));
        assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
        assert!(leases.close(&record.ok_or("no lease")?.id)?);
        Ok(())
    })?;
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn audit_and_reap_remove_only_what_no_lease_is_using() -> Outcome {
    let machine = Machine::new()?;
    machine
        .firewall
        .add("203.0.113.8/32", "tflatch 1@2999-01-01T00:00:00Z");
    machine
        .firewall
        .add("203.0.113.9/32", "tflatch 2@2001-01-01T00:00:00Z");
    machine.command(Action::Read, |leases, root| {
        let selectors = [GKE.parse()?];
        let mut audit = Audit::of(leases, root, &selectors, unexpected)?;
        let rules = audit.firewalls[0].undeclared.iter();
        assert_eq!(
            rules.map(|rule| rule.origin).collect::<Vec<_>>(),
            [
                RuleOwner::Unknown,
                RuleOwner::ActiveLease,
                RuleOwner::ExpiredLease
            ]
        );
        let both = [OFFICE.parse()?, "203.0.113.8/32".parse()?];
        assert!(matches!(
            audit.remove(leases, &both, false),
            Err(Error::Refused(_))
        ));
        assert_eq!(machine.firewall.contents().writes, 0);
        audit.remove(leases, &both[..1], false)?;
        Ok(leases.reap_labels(root, &selectors)?)
    })?;
    assert_eq!(machine.firewall.ranges(), ["203.0.113.8/32"]);
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_journal_from_the_first_release_is_closed() -> Outcome {
    let machine = Machine::new()?;
    machine.firewall.add(LEASED, "");
    machine.write("zz_tflatch_5f1c09ab_override.tf", "")?;
    fs::create_dir(machine.folder.path().join("leases"))?;
    let journal = VERSION_1.replace("/infra", &machine.folder.path().to_string_lossy());
    machine.write("leases/5f1c09ab.jsonl", &journal)?;
    machine.command(Action::Read, |leases, _| {
        assert!(leases.close("5f1c09ab")?);
        Ok(())
    })?;
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn reap_reports_a_failure_before_it_tries_the_next_lease() -> Outcome {
    let machine = Machine::new()?;
    machine.command(Action::Plan, |leases, root| {
        for ip in [IP, Ipv4Addr::new(203, 0, 113, 8)] {
            let ip = Some(ip);
            session(leases, Options { ip, ..options() }).prepare(root, &[EKS.parse()?])?;
        }
        machine.firewall.contents().fails_writes = true;
        let mut failures = Vec::new();
        leases.reap(unexpected, |error| {
            failures.push(error.to_string());
            machine.firewall.contents().fails_writes = false;
        });
        assert!(
            matches!(&failures[..], [only] if only.contains("MAY STILL BE ALLOWED")),
            "{failures:?}"
        );
        assert_eq!(machine.firewall.ranges().len(), 2);
        Ok(())
    })
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn closing_loads_the_root_module_once_for_all_its_firewalls() -> Outcome {
    let machine = Machine::new()?;
    machine.write("main.tf", "")?;
    machine.command(Action::Read, |leases, root| {
        let firewalls = [EKS.parse()?, "eks:other".parse()?];
        let opener = Leases {
            journal: Journal::in_state_folder(machine.folder.path()),
            connector: &|target, _| Ok(Memory::default().connect(target)),
            ..*leases
        };
        let record = session(&opener, options()).open_timed(root, &firewalls)?;
        let had_root = Mutex::new(Vec::new());
        let closer = Leases {
            journal: Journal::in_state_folder(machine.folder.path()),
            connector: &|target, root| {
                // A second load would find no configuration.
                let _ = fs::remove_file(machine.folder.path().join("main.tf"));
                had_root
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(root.is_some());
                Ok(Memory::default().connect(target))
            },
            ..*leases
        };
        assert!(closer.close(&record.ok_or("no lease")?.id)?);
        assert_eq!(had_root.into_inner()?, [true, true]);
        Ok(())
    })
}

#[test]
fn auto_finds_a_vault_or_an_account_from_a_stored_id_on_any_cloud() -> Outcome {
    let vault = ("azurerm_key_vault", "Microsoft.KeyVault/vaults");
    let account = (
        "azurerm_storage_account",
        "Microsoft.Storage/storageAccounts",
    );
    for ((kind, path), host) in [
        (vault, "abc.vault.azure.net:443"),
        (vault, "abc.vault.microsoftazure.de"),
        (account, "abc.file.core.windows.net:443"),
        (account, "abc.blob.core.cloudapi.de"),
        (account, "abc.z1.blob.storage.azure.net"),
    ] {
        let machine = Machine::new()?;
        let id = format!("/subscriptions/s/resourceGroups/g/providers/{path}/abc");
        let stored = |kind, id: &str| serde_json::json!({"mode": "managed", "type": kind, "name": "a", "instances": [{"attributes": {"name": "abc", "id": id}}]});
        let resources = [
            stored(kind, &id),
            stored("azurerm_removed", &format!("https://{host}/x")),
        ];
        let state =
            serde_json::json!({"version": 4, "serial": 1, "lineage": "l", "resources": resources});
        machine.write("main.tf", &format!("resource \"{kind}\" \"a\" {{}}"))?;
        machine.write("terraform.tfstate", &state.to_string())?;
        machine.command(Action::Plan, |_, root| {
            let needed = inventory::Inventory::of(root).needed(&[], &|_| ());
            let ids: Vec<_> = needed.iter().map(|one| one.target.firewall.id()).collect();
            assert_eq!(ids, [&id], "{host}");
            Ok(())
        })?;
    }
    Ok(())
}

/// Saved plans hold these, so the format is stored data too.
#[test]
fn a_marker_from_the_first_release_is_read_whole() -> Outcome {
    let text = r#"{"version":1,"site":{"gate":"eks:main","sign_in":{"root":null,"client":"provider.aws","region":"eu-west-1","account":null}},"address":"203.0.113.7","holders":["5f1c09ab"],"owner":"aws_eks_cluster.main","part":"vpc_config"}"#;
    let marker: Marker = serde_json::from_str(text)?;
    assert_eq!(serde_json::to_string(&marker)?, text);
    Ok(())
}
