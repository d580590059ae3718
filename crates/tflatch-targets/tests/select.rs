//! Lists for small configurations. The lab checks generated ones against the real programs.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tflatch_access::AccessMap;
use tflatch_config::{Evaluator, Inputs, Loader, Memory, Plan};
use tflatch_targets::{Connectivity, Error, Flag, Selection, select};

/// A module in which `b` needs `a`, and `c` alone takes the input.
const MODULE: &str = r#"
variable "input" { default = "" }
resource "x" "a" {}
resource "x" "b" { v = x.a.id }
resource "x" "c" { v = var.input }
output "a" { value = x.a.id }
"#;

#[derive(Default)]
struct Case {
    main: String,
    module: &'static str,
    state: Vec<Value>,
    connectivity: Connectivity,
    flag: Flag,
}

fn case(main: &str) -> Case {
    Case {
        main: main.into(),
        module: MODULE,
        connectivity: Connectivity {
            assumes_blocked: true,
            ..Connectivity::default()
        },
        ..Case::default()
    }
}

impl Case {
    fn stored(self, module: &str, resource: &str) -> Self {
        self.stored_as(module, resource, &json!({}))
    }

    fn stored_as(mut self, module: &str, resource: &str, instance: &Value) -> Self {
        let (kind, name) = resource.split_once('.').expect("a type and a name");
        let provider = format!(
            "provider[\"host/acme/{}\"]",
            kind.split('_').next().unwrap_or(kind)
        );
        self.state.push(json!({
            "module": module, "mode": "managed", "type": kind, "name": name,
            "provider": provider, "instances": [instance],
        }));
        self
    }

    fn select(&self, exclusions: &str) -> Result<Selection, Error> {
        let files =
            Memory::from_iter([("main.tf", self.main.as_str()), ("m/main.tf", self.module)]);
        let here = Path::new(Memory::ROOT);
        let root = Loader::new(Arc::new(files), here, tflatch_access::module_stub)
            .root(here, &Inputs::default());
        assert_eq!(root.skipped, []);
        let state = json!({ "version": 4, "resources": self.state });
        let state = Plan::from_state(state.to_string().as_bytes());
        let exclusions: Vec<String> = exclusions.split(' ').map(String::from).collect();
        let evaluator = Evaluator::new(&root);
        select(
            &AccessMap::new(&evaluator),
            Ok(state.as_ref()),
            &self.connectivity,
            &exclusions,
            self.flag,
        )
    }

    fn targets(&self, exclusions: &str) -> String {
        self.select(exclusions).expect("a list").addresses.join(" ")
    }

    fn notes(&self, exclusions: &str) -> String {
        let selection = self.select(exclusions).expect("a list");
        let left_out = selection.left_out.iter().map(ToString::to_string);
        left_out
            .chain(selection.warnings)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn error(&self, exclusions: &str) -> String {
        self.select(exclusions).expect_err("a refusal").to_string()
    }
}

const ONE_CALL: &str = "resource \"x\" \"out\" {}\nmodule \"m\" { source = \"./m\" }\n";

#[test]
fn only_what_nothing_else_needs_is_named_and_as_widely_as_can_be() {
    assert_eq!(case(ONE_CALL).targets("x.out"), "module.m");
    assert_eq!(case(ONE_CALL).targets("module.m.x.c"), "module.m.x.b x.out");
    let fed =
        case("resource \"x\" \"out\" {}\nmodule \"m\" {\nsource = \"./m\"\ninput = x.out.id\n}");
    assert_eq!(fed.targets("x.out"), "module.m.x.b");
    assert_eq!(fed.targets("module.m.x.a"), "module.m.x.c");
}

#[test]
fn a_key_that_is_worked_out_depends_on_the_whole_module() {
    let using = |key| {
        case(&format!(
            "module \"m\" {{\nsource = \"./m\"\ncount = 1\n}}\nresource \"x\" \"user\" {{ v = module.m[{key}].a }}"
        ))
    };
    assert_eq!(
        using("0").targets("module.m[0].x.c"),
        "module.m[0].x.b x.user"
    );
    assert_eq!(using("1 - 1").targets("module.m[0].x.c"), "module.m[0].x.b");
}

#[test]
fn a_block_whose_keys_are_not_known_is_never_listed_in_part() {
    for repeat in [
        "for_each = var.names",
        "for_each = data.x.names.all",
        r#"for_each = toset(["a", "b", "c${timestamp()}"])"#,
        "for_each = lookup({ eu = { a = x.out.id, b = 1 } }, var.names, {})",
        "count = length(flatten([1, data.x.names.all]))",
        "count = length(compact([1, var.names]))",
    ] {
        let mut sites = case(&format!(
            "variable \"names\" {{}}\ndata \"x\" \"names\" {{}}\nresource \"x\" \"out\" {{}}\n\
             resource \"x\" \"other\" {{}}\nresource \"x\" \"site\" {{ {repeat} }}"
        ))
        .stored_as("", "x.site", &json!({ "index_key": "a" }));
        let one = if repeat.starts_with("count") {
            "x.site[0]"
        } else {
            r#"x.site["b"]"#
        };
        assert!(sites.error(one).ends_with("--exclude x.site"), "{repeat}");
        assert!(sites.targets("x.other").contains("x.site"), "{repeat}");
        assert!(!sites.targets("x.site").contains("x.site"), "{repeat}");
        sites.flag = Flag::Exclude;
        assert_eq!(sites.targets(one), one);
    }
}

#[test]
fn a_module_whose_keys_are_not_known_is_never_listed_in_part() {
    let mut zones =
        case("variable \"v\" {}\nmodule \"m\" {\nsource = \"./m\"\nfor_each = var.v\n}")
            .stored(r#"module.m["a"]"#, "x.c");
    let refusal = "the instance keys of module.m are not known";
    assert!(zones.error("module.m.x.c").starts_with(refusal));
    assert!(zones.error(r#"module.m["a"]"#).starts_with(refusal));
    zones.flag = Flag::Exclude;
    assert_eq!(zones.targets("module.m.x.c"), "module.m.x.c");
    assert!(zones.error(r#"module.m["a"]"#).starts_with(refusal));
}

#[test]
fn a_key_is_spelled_as_terraform_reads_it() {
    let keys = case(r#"resource "x" "k" { for_each = toset(["e\u0301", "\u0024\u0024\u007b"]) }"#)
        .stored_as("", "x.k", &json!({ "index_key": "\u{e9}" }))
        .stored_as("", "x.k", &json!({ "index_key": "%%{" }));
    assert_eq!(
        keys.targets("x.k[\"\u{e9}\"]"),
        r#"x.k["$$${"] x.k["%%%{"]"#
    );
}

#[test]
fn a_large_block_is_listed_in_full() {
    let many = case("resource \"x\" \"n\" { count = 1500 }");
    assert_eq!(many.targets("x.n[7]").split(' ').count(), 1499);
}

#[test]
fn an_object_in_a_module_instance_that_is_gone_is_protected_by_both_flags() {
    let mut shrunk =
        case("module \"m\" {\nsource = \"./m\"\ncount = 1\n}").stored("module.m[1]", "x.c");
    assert_eq!(shrunk.targets("module.m[1]"), "module.m[0].x.a");
    shrunk.flag = Flag::Exclude;
    assert_eq!(shrunk.targets("module.m[1]"), "module.m[1] module.m.x.c");
}

#[test]
fn exclude_is_given_the_module_keys_that_an_exclusion_leaves_out() {
    let mut zones =
        case("module \"m\" {\nsource = \"./m\"\ncount = 1\n}").stored("module.m[0]", "x.old");
    (zones.module, zones.flag) = ("resource \"x\" \"n\" { count = 2 }", Flag::Exclude);
    assert_eq!(
        zones.targets("module.m.x.old module.m.x.n[1]"),
        "module.m.x.old module.m.x.n[1] module.m[0].x.n[1] module.m[0].x.old"
    );
}

#[test]
fn an_unknown_address_is_refused_with_the_closest() {
    let counted = case(&format!("{ONE_CALL}resource \"x\" \"n\" {{ count = 2 }}"));
    assert!(
        counted
            .error("x.b")
            .contains("did you mean `module.m.x.b`?")
    );
    assert!(
        counted
            .error("module.n")
            .contains("did you mean `module.m`?")
    );
    assert!(counted.error("x.n[2]").contains("did you mean `x.n[0]`?"));
    assert!(counted.error("aws_vpc.main").contains("state list"));
}

#[test]
fn an_orphan_is_listed_unless_its_provider_depends_on_an_exclusion() {
    let orphans = case("resource \"x\" \"cluster\" {}\nprovider \"k\" { host = x.cluster.host }")
        .stored("", "k_role.old")
        .stored("module.gone", "x.old");
    assert_eq!(orphans.targets("x.cluster"), "module.gone");
    assert!(orphans.notes("x.cluster").contains(
        "k_role.old is only in the state, and uses provider.k, which depends on x.cluster"
    ));
    assert_eq!(orphans.targets("module.gone"), "k_role.old x.cluster");
}

#[test]
fn a_deposed_object_is_named_though_its_block_is_a_dependency() {
    let deposed = case(ONE_CALL).stored_as("module.m", "x.a", &json!({ "deposed": "0a" }));
    assert_eq!(
        deposed.targets("module.m.x.c"),
        "module.m.x.a module.m.x.b x.out"
    );
}

#[test]
fn both_ends_of_a_chain_of_moves_are_named_and_a_move_cannot_be_left_out() {
    let mut moving = case(&format!(
        "{ONE_CALL}moved {{\nfrom = module.old\nto = module.m\n}}"
    ))
    .stored("module.old", "x.first");
    moving.module =
        "resource \"x\" \"a\" {}\nresource \"x\" \"b\" {}\nmoved {\nfrom = x.first\nto = x.a\n}";
    assert_eq!(
        moving.targets("module.m.x.b"),
        "module.m.x.a module.old x.out"
    );
    assert!(
        moving
            .error("module.m")
            .contains("terraform state mv module.old.x.first module.m.x.a")
    );
}

#[test]
fn imports_validations_and_checks_are_edges_too() {
    let main = "resource \"x\" \"out\" {}\nresource \"x\" \"kept\" {}\n";
    let importing = case(&format!(
        "{main}resource \"x\" \"i\" {{}}\nimport {{\nto = x.i\nid = x.out.id\n}}"
    ));
    assert_eq!(importing.targets("x.out"), "x.kept");
    let validating = case(&format!(
        "{main}variable \"v\" {{\nvalidation {{ condition = var.v != x.out.id }}\n}}\nresource \"x\" \"i\" {{ v = var.v }}"
    ));
    assert_eq!(validating.targets("x.out"), "x.kept");
    let mut checking = case(&format!(
        "{main}module \"m\" {{\nsource = \"./m\"\ninput = x.out.id\n}}"
    ));
    checking.module = "variable \"input\" {}\nresource \"x\" \"a\" {}\ncheck \"c\" {\ndata \"x\" \"d\" { v = var.input }\n}";
    assert_eq!(checking.targets("x.out"), "module.m.x.a x.kept");
}

#[test]
fn a_module_that_is_not_fetched_is_kept_whole_or_excluded_by_name() {
    let remote = case(
        r#"resource "x" "out" {}
        resource "x" "in" {}
        resource "x" "host" {}
        provider "k" { host = x.host.name }
        module "far" {
          source = "acme/far/x"
          v      = x.in.id
        }
        resource "x" "user" { v = module.far.id }"#,
    );
    assert_eq!(remote.targets("x.out"), "module.far x.host x.in x.user");
    assert_eq!(remote.targets("x.in module.far"), "x.host x.out");
    for exclusion in ["x.in", "x.host", "module.far.x.inner"] {
        let error = remote.error(exclusion);
        assert!(error.starts_with("module.far is not fetched"), "{error}");
    }
}

#[test]
fn unreachable_goes_by_the_runner_and_by_the_firewall_as_last_applied() {
    let storage = |action: &str| {
        case(&format!(
            r#"resource "azurerm_storage_account" "a" {{
              name         = "a"
              account_kind = "FileStorage"
              network_rules {{
                default_action = "{action}"
                ip_rules       = ["203.0.113.7"]
              }}
            }}
            resource "azurerm_storage_share" "s" {{
              count                = 2
              storage_account_name = azurerm_storage_account.a.name
            }}"#
        ))
    };
    let (account, share) = ("azurerm_storage_account.a", "azurerm_storage_share.s");
    let old = json!({ "dependencies": [account] });
    let mut closed = storage("Deny").stored_as("", "azurerm_storage_share.old", &old);
    assert_eq!(closed.targets("unreachable"), account);
    closed.flag = Flag::Exclude;
    assert_eq!(
        closed.targets("unreachable"),
        format!("{share} azurerm_storage_share.old")
    );
    assert!(closed.notes("unreachable").contains("and assumes so"));

    closed.connectivity.assumes_blocked = false;
    assert_eq!(closed.targets("unreachable"), "");
    assert!(closed.notes("unreachable").contains("could not be tested"));
    closed.connectivity.tested.insert(account.into(), false);
    assert!(closed.notes("unreachable").contains("blocks this machine"));
    closed.connectivity.tested.clear();
    (closed.connectivity.runner)
        .add_address("203.0.113.7")
        .expect("an address");
    assert!(
        closed
            .notes("unreachable")
            .contains("no firewall in this root module")
    );

    assert_eq!(storage("Allow").targets("unreachable"), share);
    let applied = json!({ "attributes": { "network_rules": [{ "default_action": "Deny" }] } });
    let reopened = storage("Allow").stored_as("", account, &applied);
    assert_eq!(reopened.targets("unreachable"), account);
    assert!(reopened.notes("unreachable").contains("as last applied"));
}

#[test]
fn unknown_keys_are_refused_with_their_own_cause() {
    for (keys, cause) in [
        (
            "{ for n in [1] : strrev(n) => var.unset }",
            ": tflatch cannot evaluate strrev() here; write",
        ),
        ("var.unset", ": var.unset has no value; set it with --var"),
        (
            "{ for n in x.a.names : n => timestamp() }",
            ": x.a.names is known only during a plan; write",
        ),
    ] {
        for (block, excluded) in [
            ("resource \"x\" \"k\" {", "x.k[\"a\"]"),
            ("module \"m\" {\nsource = \"./m\"", "module.m[\"a\"]"),
        ] {
            let main = format!(
                "variable \"unset\" {{}}\nresource \"x\" \"a\" {{}}\n{block}\nfor_each = {keys}\n}}"
            );
            let error = case(&main)
                .select(excluded)
                .expect_err("no list")
                .to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
