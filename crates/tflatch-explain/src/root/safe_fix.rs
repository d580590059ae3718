//! Whether `tflatch check --fix` ends a deferral with no `--unsafe-fixes`. These are the plain cases
//! of its fixes; in doubt the answer is no.

use tflatch_access::{AccessMap, Route};
use tflatch_config::{Origin, Resource, Tool, WaitsBecause};
use tflatch_report::{Owner, shell_word, slashed};

use super::Case;
use crate::quote::code;

/// The command, if it frees every read that the provider's connection waits for.
pub(super) fn command(case: &Case) -> Option<String> {
    let (map, route) = (case.map?, case.cluster_route()?);
    let mut settings = (route.endpoint.iter())
        .chain(&route.trust)
        .chain(&route.credentials);
    let frees_all = settings.all(|setting| {
        let origins = setting.value.origins();
        let is_free = |origin| is_freed(map, route, origin, case.tool);
        origins.iter().all(is_free)
    });
    // With no path, it would edit every root module below the working directory.
    let folder = match &*slashed(&map.root.path) {
        "" | "." => String::new(),
        path => format!(" {}", shell_word(path)),
    };
    (frees_all && !map.root.is_unit).then(|| code(format_args!("tflatch check --fix{folder}")))
}

fn is_freed<'a>(map: &AccessMap<'a>, route: &Route<'a>, origin: &Origin, tool: Tool) -> bool {
    let triggers = map.evaluator.triggers(origin, tool);
    let Some(instance) = origin.instance().filter(|_| !triggers.is_empty()) else {
        return true;
    };
    let read = &map.root[instance.resource()];
    let has_fix = if read.kind() == "aws_eks_cluster_auth" {
        triggers.iter().all(|trigger| {
            trigger.read == read.id && trigger.wait.because == WaitsBecause::Reference
        })
    } else {
        map.managed_cluster(route).is_some_and(|cluster| {
            let cluster = &map.root[cluster.resource()];
            cluster.kind() == read.kind()
                && cluster.call == read.call
                && !cluster.block.is_repeated()
                && !read.block.is_repeated()
        })
    };
    has_fix && is_editable(read)
}

fn is_editable(read: &Resource) -> bool {
    let header = &read.block.header;
    let is_json = header
        .source()
        .path
        .extension()
        .is_some_and(|end| end == "json");
    matches!(header.owner(), Owner::User) && !is_json
}
