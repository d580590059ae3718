//! Machines that share a firewall whose rules have no labels, and no journal.

use std::net::Ipv4Addr;

use super::sessions::*;
use crate::*;

const OTHER: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 8);

/// Opens a lease on a machine that is then destroyed, and moves its record's end into the past.
fn leave_an_expired_lease(machine: &Machine, ip: Ipv4Addr) -> Outcome {
    Machine::using(&machine.firewall)?.command(Action::Plan, |leases, root| {
        let mut session = session(
            leases,
            Options {
                ip: Some(ip),
                ..options()
            },
        );
        Ok(session.prepare(root, &[EKS.parse()?])?)
    })?;
    for record in &mut machine.firewall.contents().records {
        let mut parts: Vec<_> = record.split('-').collect();
        parts[3] = "20010101T000000Z";
        *record = parts.join("-");
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn two_machines_behind_one_address_share_a_rule_whichever_closes_first() -> Outcome {
    for first_closes_first in [true, false] {
        let first = Machine::new()?;
        let second = Machine::using(&first.firewall)?;
        first.command(Action::Plan, |leases, root| {
            let one = open(leases, root, EKS)?;
            second.command(Action::Plan, |leases, root| {
                let two = open(leases, root, EKS)?;
                let (early, late) = if first_closes_first {
                    (one, two)
                } else {
                    (two, one)
                };
                early.close()?;
                assert_eq!(first.firewall.ranges(), [OFFICE, LEASED]);
                Ok(late.close()?)
            })
        })?;
        assert_eq!(first.firewall.contents().writes, 2);
        first.assert_nothing_is_left();
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn the_next_run_removes_a_destroyed_runners_rule() -> Outcome {
    for ip in [OTHER, IP] {
        let machine = Machine::new()?;
        leave_an_expired_lease(&machine, ip)?;
        machine.command(Action::Plan, |leases, root| {
            let session = open(leases, root, EKS)?;
            assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
            Ok(session.close()?)
        })?;
        assert_eq!(machine.firewall.ranges(), [OFFICE]);
        machine.command(Action::Read, |leases, root| {
            Ok(leases.reap_labels(root, &[EKS.parse()?])?)
        })?;
        machine.assert_nothing_is_left();
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn an_expired_lease_whose_address_is_declared_loses_only_its_record() -> Outcome {
    let machine = Machine::new()?;
    leave_an_expired_lease(&machine, OTHER)?;
    machine.write("main.tf", &EKS_CLUSTER.replace(OFFICE, "203.0.113.8/32"))?;
    machine.command(Action::Plan, |leases, root| {
        Ok(open(leases, root, EKS)?.close()?)
    })?;
    assert_eq!(machine.firewall.ranges(), [OFFICE, "203.0.113.8/32"]);
    assert_eq!(machine.firewall.contents().records, [""; 0]);
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_lease_works_without_records_and_says_so() -> Outcome {
    let machine = Machine::new()?;
    machine.firewall.contents().refuses_records = true;
    machine.command(Action::Plan, |leases, root| {
        Ok(open(leases, root, EKS)?.close()?)
    })?;
    assert!(machine.reported("because its record was refused: the test refuses records"));
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_plan_keeps_another_runners_rule() -> Outcome {
    let other = Machine::new()?;
    let machine = Machine::using(&other.firewall)?;
    machine.write("main.tf", EKS_CLUSTER)?;
    other.command(Action::Plan, |leases, root| {
        let mut theirs = session(
            leases,
            Options {
                ip: Some(OTHER),
                ..options()
            },
        );
        theirs.prepare(root, &[EKS.parse()?])?;
        machine.command(Action::Plan, |leases, root| {
            let ours = open(leases, root, EKS)?;
            let text = std::fs::read_to_string(&machine.override_files()[0])?;
            assert!(text.contains(r#"["203.0.113.8/32"]"#), "{text}");
            Ok(ours.close()?)
        })?;
        assert_eq!(other.firewall.ranges(), [OFFICE, "203.0.113.8/32"]);
        Ok(theirs.close()?)
    })
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_record_that_cannot_be_deleted_does_not_claim_a_later_rule() -> Outcome {
    let machine = Machine::new()?;
    machine.firewall.contents().keeps_records = true;
    let run = || {
        machine.command(Action::Plan, |leases, root| {
            Ok(open(leases, root, EKS)?.close()?)
        })
    };
    run()?;
    machine.firewall.add(LEASED, "");
    run()?;
    assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
    Ok(())
}
