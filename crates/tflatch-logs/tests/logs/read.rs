//! Events from plain logs. Wrappers are tested end to end, with the causes.

use tflatch_logs::{Action, Diagnostic, Event, Origin};

fn events(log: &str) -> Vec<Event> {
    let mut events = Vec::new();
    tflatch_logs::read(log.as_bytes(), |event| events.push(event)).expect("memory does not fail");
    events
}

fn errors(log: &str) -> Vec<Diagnostic> {
    let errors = events(log).into_iter().filter_map(|event| match event {
        Event::Diagnostic(diagnostic) if diagnostic.origin == Origin::Error => Some(diagnostic),
        _ => None,
    });
    errors.collect()
}

fn words(diagnostic: &Diagnostic) -> String {
    diagnostic
        .text
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn an_error_has_its_address_and_place_and_not_its_source() {
    let log = "init\n╷\n│ Error: Refused\n│ \n│   with module.a[\"x y\"].aws_vpc.b[0],\n│   on mod\\new\\my main.tf line 7, in resource \"aws_vpc\" \"b\":\n│    7:   name = \"AccessDenied\"\n│ \n│ Error: inner\n╵\n";
    let [error] = &errors(log)[..] else {
        panic!("{:?}", errors(log))
    };
    assert_eq!(
        (error.line, words(error).as_str()),
        (3, "Refused Error: inner")
    );
    assert_eq!(
        error.address.as_deref(),
        Some("module.a[\"x y\"].aws_vpc.b[0]")
    );
    let location = error.location.as_ref().expect("a location");
    assert_eq!(
        (location.file.as_str(), location.line),
        ("mod/new/my main.tf", 7)
    );
}

#[test]
fn old_versions_give_an_address_too() {
    let v11 = "Error: Error applying plan:\n\n2 error(s) occurred:\n\n* aws_vpc.a: 1 error(s) occurred:\n\n* aws_vpc.a: first\n* module.m.aws_vpc.b: second\n";
    let v12 = "Error: first\n\n  on main.tf line 1, in resource \"aws_vpc\" \"a\":\n   1: resource \"aws_vpc\" \"a\" {\n";
    let found = |log| {
        errors(log)
            .iter()
            .map(|error| {
                format!(
                    "{}: {}",
                    error.address.as_deref().unwrap_or("?"),
                    words(error)
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        found(v11),
        ["aws_vpc.a: first", "module.m.aws_vpc.b: second"]
    );
    assert_eq!(found(v12), ["aws_vpc.a: first"]);
}

#[test]
fn a_plan_gives_its_changes_and_none_of_its_values() {
    let log = "  # aws_eks_cluster.main will be updated in-place
  ~ resource \"aws_eks_cluster\" \"main\" {
        id   = \"AccessDenied\"
      ~ tags = {
          + team = \"a\"
        }
    }

Plan: 0 to add, 1 to change, 0 to destroy.
aws_eks_cluster.main: Still modifying... [id=prod, 16m10s elapsed]
aws_eks_cluster.main: Modifications complete after 16m12s [id=prod]
";
    let address = || "aws_eks_cluster.main".to_owned();
    let planned = Event::Planned {
        address: address(),
        action: Action::Update,
    };
    assert_eq!(
        events(log),
        [
            planned,
            Event::Changed("tags".into()),
            Event::Succeeded,
            Event::Waited(970),
            Event::Finished(address())
        ]
    );
}

#[test]
fn a_debug_log_reports_only_records_that_tell_of_failure() {
    let log = "2026-01-01T10:00:00.000Z [TRACE] walking\n  more\n2026-01-01T10:00:01.000Z [DEBUG] reply:\nHTTP/1.1 403 Forbidden\n";
    let [Event::Diagnostic(record)] = &events(log)[..] else {
        panic!("{:?}", events(log))
    };
    assert_eq!(
        (
            record.origin,
            record.line,
            record.line_at(record.text.find("403").expect("the status"))
        ),
        (Origin::Trace, 3, 4)
    );
}

#[test]
fn an_error_is_found_at_the_end_of_a_very_long_line() {
    let log = format!("first\n{} Error: Refused", "word ".repeat(300_000));
    let found: Vec<_> = errors(&log)
        .iter()
        .map(|error| (error.line, words(error)))
        .collect();
    assert_eq!(found, [(2, "Refused".into())]);
}
