//! What an apply does with a leased IP address. A state file stands for the apply.

use serde_json::{Value as Json, json};

use super::sessions::*;
use crate::*;

fn state(resources: &[(&str, &str, Json)]) -> String {
    let resource = |(kind, name, attributes): &(&str, &str, Json)| {
        let dependencies = (*name != "main").then_some("aws_eks_cluster.main");
        let instance =
            json!({ "attributes": attributes, "dependencies": Vec::from_iter(dependencies) });
        json!({ "mode": "managed", "type": kind, "name": name, "instances": [instance] })
    };
    json!({ "version": 4, "resources": resources.iter().map(resource).collect::<Json>() })
        .to_string()
}

fn cluster(name: &'static str, ranges: &[&str]) -> (&'static str, &'static str, Json) {
    (
        "aws_eks_cluster",
        name,
        json!({ "name": name, "vpc_config": [{ "public_access_cidrs": ranges }] }),
    )
}

/// Applies under a lease, and returns the sweep's verdict with the firewalls that it claimed.
fn apply(more: &str, after: &[(&str, &str, Json)]) -> Outcome<(Result<()>, Vec<String>)> {
    let (machine, mut outcome) = (Machine::new()?, None);
    machine.write("main.tf", &format!("{EKS_CLUSTER}{more}"))?;
    machine.write("terraform.tfstate", &state(&[cluster("main", &[OFFICE])]))?;
    machine.command(Action::Apply, |leases, root| {
        let mut session = open(leases, root, EKS)?;
        machine.write(
            "terraform.tfstate",
            &state(&[&[cluster("main", &[OFFICE, LEASED])], after].concat()),
        )?;
        let verdict = session.sweep(&root.afresh(Vec::new()), COMPLETE);
        let entries = leases.journal.open_leases().0.remove(0).record.firewalls;
        outcome = Some((
            verdict,
            entries
                .iter()
                .map(|entry| entry.target.firewall.to_string())
                .collect(),
        ));
        Ok(session.close()?)
    })?;
    Ok(outcome.ok_or("it did not run")?)
}

fn cluster_with(name: &str, list: &str) -> String {
    format!(
        "resource \"aws_eks_cluster\" \"{name}\" {{\n name = \"{name}\"\n vpc_config {{\n public_access_cidrs = {list}\n }}\n}}\n"
    )
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_copy_of_a_copy_is_claimed_and_a_list_that_declares_the_address_is_not() -> Outcome {
    let more = [
        cluster_with(
            "third",
            "aws_eks_cluster.second.vpc_config[0].public_access_cidrs",
        ),
        cluster_with(
            "second",
            "aws_eks_cluster.main.vpc_config[0].public_access_cidrs",
        ),
        cluster_with(
            "own",
            &format!(
                "concat(aws_eks_cluster.main.vpc_config[0].public_access_cidrs, [\"{LEASED}\"])"
            ),
        ),
        cluster_with("drifted", &format!("[\"{OFFICE}\"]")),
    ];
    let after = ["third", "second", "own", "drifted"].map(|name| cluster(name, &[OFFICE, LEASED]));
    let (verdict, claimed) = apply(&more.concat(), &after)?;
    verdict?;
    assert_eq!(claimed, ["eks:main", "eks:second", "eks:third"]);
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_copy_that_no_lease_can_remove_is_named() -> Outcome {
    let list = "aws_eks_cluster.main.vpc_config[0].public_access_cidrs";
    let more = format!(
        "resource \"aws_wafv2_ip_set\" \"ci\" {{ addresses = {list} }}\nresource \"terraform_data\" \"note\" {{ input = {list} }}\n"
    );
    let after = [
        ("aws_wafv2_ip_set", "ci", json!({ "addresses": [LEASED] })),
        ("terraform_data", "note", json!({ "input": [LEASED] })),
    ];
    let error = apply(&more, &after)?
        .0
        .err()
        .ok_or("it passed")?
        .to_string();
    assert!(
        error.contains("203.0.113.7 IS STILL IN aws_wafv2_ip_set.ci")
            && !error.contains("terraform_data"),
        "{error}"
    );
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn an_apply_that_closes_an_open_firewall_gets_this_machine_on_its_list() -> Outcome {
    let machine = Machine::new()?;
    machine.firewall.contents().is_open = true;
    machine.write("main.tf", EKS_CLUSTER)?;
    machine.command(Action::Apply, |leases, root| {
        let session = open(leases, root, EKS)?;
        assert_eq!(machine.firewall.contents().writes, 0);
        assert!(std::fs::read_to_string(&machine.override_files()[0])?.contains(LEASED));
        machine.firewall.contents().is_open = false;
        machine.firewall.add(LEASED, "");
        Ok(session.close()?)
    })?;
    machine.assert_nothing_is_left();
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn a_rule_by_hand_goes_only_where_terraform_would_have_removed_it() -> Outcome {
    let ignoring = EKS_CLUSTER.replace(
        "  vpc_config",
        "  lifecycle { ignore_changes = [vpc_config[0].public_access_cidrs] }\n  vpc_config",
    );
    for (configuration, is_complete, is_targeted, is_removed) in [
        (EKS_CLUSTER, true, false, true),
        (EKS_CLUSTER, true, true, false),
        (EKS_CLUSTER, false, false, false),
        (&ignoring, true, false, false),
    ] {
        let machine = Machine::new()?;
        machine.firewall.add(LEASED, "");
        machine.write("main.tf", configuration)?;
        machine.write(
            "terraform.tfstate",
            &state(&[cluster("main", &[OFFICE, LEASED])]),
        )?;
        machine.command(Action::Apply, |leases, root| {
            let mut session = open(leases, root, EKS)?;
            // An apply that fails early, or has other targets, prints nothing about the cluster.
            let printed = b"";
            session.sweep(
                &root.afresh(Vec::new()),
                Applied {
                    printed,
                    is_complete,
                    is_targeted,
                    unsaved: None,
                },
            )?;
            Ok(session.close()?)
        })?;
        assert_eq!(
            machine.firewall.ranges() == [OFFICE],
            is_removed,
            "{configuration} {is_complete}"
        );
    }
    Ok(())
}

#[test]
#[cfg_attr(windows, ignore = "a lease needs a watchdog")]
fn auto_opens_a_firewall_whose_resource_has_moved() -> Outcome {
    let machine = Machine::new()?;
    let more = r#"
        provider "aws" { region = "eu-west-1" }
        provider "kubernetes" { host = aws_eks_cluster.main.endpoint }
        resource "kubernetes_namespace" "apps" {}
        moved {
          from = aws_eks_cluster.old
          to   = aws_eks_cluster.main
        }
    "#;
    machine.write("main.tf", &format!("{EKS_CLUSTER}{more}"))?;
    let (kind, _, attributes) = cluster("main", &[OFFICE]);
    machine.write("terraform.tfstate", &state(&[(kind, "old", attributes)]))?;
    machine.command(Action::Plan, |leases, root| {
        let session = open(leases, root, "auto")?;
        assert_eq!(machine.firewall.ranges(), [OFFICE, LEASED]);
        Ok(session.close()?)
    })
}
