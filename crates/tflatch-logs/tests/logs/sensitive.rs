//! Plans and state files, whose marks say what is secret.

use serde_json::{Value, json};

use crate::redacted;

const FIRST: &str = "REDACTED-sensitive-value-1";
const UNMARKED: &str = "REDACTED-unmarked-value-1";

/// `serde_json` sorts keys, so this also covers documents that went through `jq -S`.
fn safe(document: &Value) -> Value {
    let [compact, pretty] = [format!("{document}"), format!("{document:#}")]
        .map(|text| serde_json::from_str::<Value>(&redacted(&text)).expect("still JSON"));
    assert_eq!(compact, pretty);
    compact
}

#[test]
fn a_plan_loses_its_marked_values_and_every_copy_of_them() {
    let plan = |secret: &str, number: Value| {
        json!({
            "format_version": "1.2",
            "configuration": { "root_module": { "variables": { "phrase": { "sensitive": true, "default": secret } } } },
            "resource_changes": [{ "address": "a.b", "change": {
                "after": { "copy": secret, "list": ["plain", secret], "port": number, "url": format!("x/{secret}/y") },
                "after_sensitive": { "list": [false, true], "port": true },
            } }],
            "variables": { "phrase": { "value": secret }, "region": { "value": "eu-west-1" } },
        })
    };
    assert_eq!(
        safe(&plan("open sesame", json!(5432))),
        plan(FIRST, json!("REDACTED-sensitive-value-2"))
    );
}

#[test]
fn a_state_file_loses_what_its_paths_lead_to() {
    let step = |name| json!({ "type": "get_attr", "value": name });
    let index = |key: Value| json!({ "type": "index", "value": { "value": key, "type": "any" } });
    let state = |secret: &str| {
        json!({
            "version": 4,
            "lineage": "a",
            "outputs": { "hidden": { "value": { "a": secret }, "sensitive": true }, "shown": { "value": "abc" } },
            "resources": [{ "name": "main", "instances": [{
                "attributes": { "block": [{ "map": { "k": secret, "other": "abc" } }] },
                "sensitive_attributes": [[step("block"), index(json!(0)), step("map"), index(json!("k"))]],
            }] }],
        })
    };
    assert_eq!(safe(&state("xyz")), state(FIRST));
}

#[test]
fn terraforms_own_names_are_not_taken_for_copies() {
    let plan = |secret: &str| json!({ "format_version": "1.2", "output_changes": { "x": { "actions": ["create"], "after": secret, "after_sensitive": true } } });
    assert_eq!(safe(&plan("create")), plan(FIRST));
}

#[test]
fn a_plan_may_be_cut_short_or_stand_inside_a_ci_log() {
    let plan = r#"{"format_version":"1.2","a":{"values":{"x":"abc"},"sensitive_values":{"x":true}},"b":{"val"#;
    let log = format!("[command]terraform show -json\n{plan}\nError: killed\n");
    assert_eq!(redacted(&log), log.replace("abc", FIRST));
}

#[test]
fn a_copy_may_be_escaped_again_or_in_base64() {
    let plan = |secret: &str, nested: &str, encoded: &str| {
        let after = json!({ "a": secret, "b": nested, "c": encoded });
        json!({ "format_version": "1.2", "x": { "after": after, "after_sensitive": { "a": true } } })
    };
    let safe = safe(&plan(
        "open \"sesame",
        r#"["open \"sesame"]"#,
        "eD1vcGVuICJzZXNhbWU=",
    ));
    assert_eq!(
        safe,
        plan(
            FIRST,
            "REDACTED-sensitive-value-2",
            "REDACTED-sensitive-value-3"
        )
    );
}

#[test]
fn old_state_has_no_marks_for_what_a_schema_calls_sensitive() {
    let state = |secret: &str| {
        let instance =
            json!({ "attributes": { "length": 3, "result": secret }, "sensitive_attributes": [] });
        json!({ "lineage": "a", "resources": [{ "type": "random_password", "instances": [instance] }] })
    };
    assert_eq!(safe(&state("xyz")), state(FIRST));
}

#[test]
fn a_slice_of_a_plan_or_state_keeps_its_marks() {
    let change = r#"{"actions":["create"],"after":{"x":"abcd"},"after_sensitive":{"x":true}}"#;
    let instance = r#"{"schema_version":0,"attributes":{"x":"abcd"},"sensitive_attributes":[[{"type":"get_attr","value":"x"}]]}"#;
    let resource =
        r#"{"address":"a.b","mode":"managed","values":{"x":"abcd"},"sensitive_values":{"x":true}}"#;
    let copy = r#"{"address":"a.c","mode":"managed","values":{"y":"abcd"}}"#;
    for slice in [
        change.to_owned(),
        format!(r#"[{{"address":"a.b","mode":"managed","change":{change}}}]"#),
        format!(r#"{{"mode":"managed","instances":[{instance}]}}"#),
        format!("[{copy},{resource}]"),
    ] {
        let expected = slice.replace("abcd", FIRST);
        assert_eq!(redacted(&slice), expected);
        let parsed = |text: &str| serde_json::from_str::<Value>(text).expect("JSON");
        assert_eq!(safe(&parsed(&slice)), parsed(&expected));
    }
    assert_eq!(redacted(instance), instance.replace("abcd", FIRST));
}

#[test]
fn the_summary_says_when_a_document_does_not_close() {
    let is_cut = |text: &str| {
        let summary = tflatch_logs::redact(
            text.as_bytes(),
            std::io::sink(),
            tflatch_logs::Options::default(),
        );
        summary.expect("memory does not fail").has_cut_document
    };
    let state = r#"{"lineage":"a","resources":[{"mode":"managed"}]}"#;
    assert!(!is_cut(state) && !is_cut(r#"[{"mode":"managed"}]"#));
    assert!(is_cut(&state[..state.len() - 2]));
}

#[test]
fn a_document_that_is_cut_anywhere_keeps_no_value_that_was_marked() {
    let plan = r#"{"format_version":"1.2","variables":{"a":{"value":"QQQ"}},"planned_values":{"root_module":{"resources":[
        {"address":"a.b","mode":"managed","values":{"x":["QQQQ"],"n":7777},"sensitive_values":{}}]}},"resource_changes":[
        {"address":"a.b","change":{"after":{"x":["QQQQ"],"n":7777},"after_sensitive":{"x":true,"n":true}}}],
        "configuration":{"root_module":{"variables":{"a":{"default":"QQ","sensitive":true}}}}}"#;
    let state = r#"{"version":4,"lineage":"a","outputs":{"a":{"value":["QQQ"],"sensitive":true}},"resources":[{"instances":[
        {"attributes":{"x":"QQQQ"},"sensitive_attributes":[[{"type":"get_attr","value":"x"}]]}]}]}"#;
    for document in [plan, state] {
        for end in 0..=document.len() {
            let safe = redacted(&format!("{}\nError: killed\n", &document[..end]));
            assert!(!safe.contains('Q') && !safe.contains("77"), "{safe}");
            assert!(safe.ends_with("\nError: killed\n"), "{safe}");
        }
    }
}

#[test]
fn an_unmarked_value_stays_in_the_rest_of_the_log() {
    let cut = r#"{"format_version":"1.2","variables":{"a":{"value":"checkout-blue-7"}}"#;
    assert_eq!(
        redacted(&format!("{cut}\nError: no checkout-blue-7\n")),
        format!(
            "{}\nError: no checkout-blue-7\n",
            cut.replace("checkout-blue-7", UNMARKED)
        )
    );
}

#[test]
fn variables_alone_lose_every_value_and_outputs_those_that_are_marked() {
    let variables = |value: &str| json!({ "a": { "value": [value] }, "b": { "value": value } });
    assert_eq!(safe(&variables("abc")), variables(UNMARKED));
    for outputs in [
        r#"{"a":{"value":"plain","type":"string"},"b":{"value":["abc"],"type":"any","sensitive":true}}"#,
        "{\n  \"b\": {\n    \"value\": {\"k\": \"abc\"},\n    \"sensitive\": true\n  }\n}",
        r#"{"value":"abc","type":"string","sensitive":true}"#,
    ] {
        assert_eq!(redacted(outputs), outputs.replace("abc", FIRST));
    }
}

#[test]
fn other_json_is_not_taken_for_a_part_of_a_plan() {
    for text in [
        r#"{"limit":{"value":5,"unit":"Count"}}"#,
        r#"{"data":{"value":"abc"},"status":"ok","items":[1,2]}"#,
        r#"{"tags":{"team":{"value":"shop"}}}"#,
        r#"{"Mode":"fast","Actions":[{"value":"abc"},"#,
        r#"{"configurations":[{"value":"abc"},"#,
    ] {
        assert_eq!(redacted(text), text);
    }
}
