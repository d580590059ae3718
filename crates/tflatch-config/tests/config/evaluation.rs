//! Values, known and not.

use crate::{evaluate, out_of, root};

#[test]
fn known_expressions_give_what_terraform_gives() {
    for (expression, expected) in [
        ("1 + 2 * 3 == 7 && !false", "true"),
        (
            r#""a${1 + 1}b%{ if true }c%{ else }d%{ endif }""#,
            r#""a2bc""#,
        ),
        (
            r#"[for i, x in ["a", "b", ""] : "${i}${x}" if x != ""]"#,
            r#"["0a","1b"]"#,
        ),
        (
            r#"{ for x in ["ab", "ac"] : substr(x, 0, 1) => x... }"#,
            r#"{"a":["ab","ac"]}"#,
        ),
        (
            r#"[for key, _ in toset(["b", "a", "b"]) : key]"#,
            r#"["a","b"]"#,
        ),
        ("[{ a = [1] }, { a = [2] }][*].a[0]", "[1,2]"),
        ("[{ a = [1] }, { a = [2] }].*.a[0]", "[1]"),
        ("null[*]", "[]"),
        (r#"yamldecode("a: [1, true, x]").a"#, r#"[1,true,"x"]"#),
        (r#"try({}.a, [][0], "last")"#, r#""last""#),
        ("[can({}.a), can([1][0])]", "[false,true]"),
        (
            r#"[coalesce("", null, "c"), one([]), element([1, 2], 3)]"#,
            r#"["c",null,2]"#,
        ),
        (
            "merge({ a = 1 }, null, [{ a = 2, b = 3 }]...)",
            r#"{"a":2,"b":3}"#,
        ),
        (
            r#"[lookup({ a = 1 }, "b", 2), length("né"), max(1, 3)]"#,
            "[2,2,3]",
        ),
        (
            r#"distinct(compact(flatten([["a", ""], [["a"], "b"]])))"#,
            r#"["a","b"]"#,
        ),
        (
            "jsondecode(base64decode(base64encode(jsonencode({ a = [1] }))))",
            r#"{"a":[1]}"#,
        ),
        (
            r#"formatlist("%s/%d", split(",", "a,b"), 32)"#,
            r#"["a/32","b/32"]"#,
        ),
        (
            r#"replace(replace("a-b", "-", "_"), "/^(.)/", "$1$1")"#,
            r#""aa_b""#,
        ),
        (
            "zipmap(keys({ a = 0, b = 0 }), range(2))",
            r#"{"a":0,"b":1}"#,
        ),
    ] {
        assert_eq!(evaluate("", expression), expected, "{expression}");
    }
}

#[test]
fn unknown_values_say_what_they_are_made_from() {
    let declarations = r#"
        variable "unset" {}
        resource "a_b" "one" {}
        resource "a_b" "none" { count = 0 }
        resource "a_b" "each" { for_each = toset(["x", "y"]) }
        data "a_b" "some" { for_each = var.unset }
        module "remote" { source = "acme/thing/aws" }
    "#;
    for (expression, expected) in [
        (
            r#""https://${a_b.one.config[0].host}""#,
            "a_b.one.config.host",
        ),
        (
            "base64decode(one(a_b.one.config[*].ca))",
            "a_b.one.config.ca",
        ),
        ("try(a_b.none[0].id, a_b.one.id)", "a_b.one.id"),
        (r#"join("", a_b.none.*.id)"#, r#""""#),
        (r#"a_b.each["y"].id"#, r#"a_b.each["y"].id"#),
        ("values(data.a_b.some)[0].id", "data.a_b.some.id"),
        ("{ a = a_b.one.id, b = 1 }.b", "1"),
        ("length([a_b.one.id])", "1"),
        ("false && var.unset", "false"),
        ("var.unset ? 1 : 1", "1"),
        (
            "var.unset.name",
            "var.unset has no value (give one with --var or --var-file)",
        ),
        (
            "module.remote.host",
            "module.remote is not fetched (run `terraform get`)",
        ),
        ("timestamp()", "timestamp() is known only during a run"),
    ] {
        assert_eq!(evaluate(declarations, expression), expected, "{expression}");
    }
}

#[test]
fn a_type_converts_and_fills_in() {
    let declarations = r#"
        variable "rules" {
          type    = map(object({ on = optional(bool, true), port = number }))
          default = { web = { port = "443", extra = 1 } }
        }
    "#;
    assert_eq!(
        evaluate(declarations, "var.rules"),
        r#"{"web":{"on":true,"port":443}}"#
    );
}

#[test]
fn a_module_may_be_handed_its_own_output() {
    let main = r#"
        module "m" {
          source   = "./m"
          for_each = { k = "v" }
          first    = each.value
          second   = module.other.first
        }
        module "other" {
          source = "./m"
          first  = module.m["k"].first
          second = null
        }
        output "out" { value = [module.m["k"].second, module.other.second] }
    "#;
    let module = r#"
        variable "first" {}
        variable "second" {
          default  = "fallback"
          nullable = false
        }
        output "first" { value = var.first }
        output "second" { value = var.second }
    "#;
    assert_eq!(
        out_of(&root(&[("main.tf", main), ("m/main.tf", module)])),
        r#"["v","fallback"]"#
    );
}

#[test]
fn files_and_templates_are_read_from_the_root() {
    let main =
        r#"output "out" { value = templatefile("${path.module}/t.tpl", { who = file("who") }) }"#;
    let root = root(&[("main.tf", main), ("t.tpl", "hi ${who}"), ("who", "you")]);
    assert_eq!(out_of(&root), r#""hi you""#);
}
