//! Checks every root, in parallel.

use std::sync::Arc;

use anyhow::bail;
use jiff::Timestamp;
use rayon::prelude::*;
use tflatch_access::{AccessMap, Runner};
use tflatch_config::{Disk, Evaluator, Files, Plan, Root, is_in_terragrunt_cache, lexical};
use tflatch_report::{Edit, Report, Safety, Span, list, slashed};
use tflatch_rules::{Context, examine};

use super::Args;
use crate::input::{Project, read_plan};

/// What stays the same over the passes of one `check`.
pub(super) struct Survey<'a> {
    args: &'a Args,
    pub(super) project: Project,
    runner: Runner,
    plan: Option<Plan>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(args: &'a Args) -> anyhow::Result<Self> {
        let project = Project::open(&args.paths, args.config.as_deref())?;
        let runner = project.runner(&args.ip)?;
        let tool = args.configuration.tool.or(project.settings.tool);
        let plan = args
            .plan
            .as_ref()
            .map(|path| read_plan(path, &args.paths[0], tool))
            .transpose()?;
        Ok(Self {
            args,
            project,
            runner,
            plan,
        })
    }

    pub(super) fn allowed_fixes(&self) -> Safety {
        if self.args.unsafe_fixes {
            Safety::Unsafe
        } else {
            Safety::Safe
        }
    }

    /// Checks the files on disk, by the plan if there is one.
    pub(super) fn run(&self) -> anyhow::Result<Report> {
        self.check(Arc::new(Disk), self.plan.as_ref())
    }

    /// Checks files that a fix has changed, of which the plan says nothing.
    pub(super) fn run_edited(&self, files: Arc<dyn Files>) -> anyhow::Result<Report> {
        self.check(files, None)
    }

    pub(super) fn has_plan(&self) -> bool {
        self.plan.is_some()
    }

    fn check(&self, files: Arc<dyn Files>, plan: Option<&Plan>) -> anyhow::Result<Report> {
        let project = &self.project;
        let configuration =
            self.args
                .configuration
                .open_in(files, project.settings.tool, self.plan.as_ref())?;
        let discovery = project.discover(&configuration.loader)?;
        let context = Context {
            runner: self.runner.clone(),
            plan,
            now: Some(Timestamp::now()),
            plugin: self.args.exec_with,
            prefers_unsafe: self.args.unsafe_fixes,
        };

        let check = |root: Root| examine(&AccessMap::new(&Evaluator::new(&root)), &context);
        let roots = (discovery.roots.par_iter())
            .map(|folder| configuration.loader.root(folder, &configuration.inputs));
        let reports = match &self.plan {
            Some(plan) => vec![check(root_of(plan, roots)?)],
            None => roots.map(check).collect(),
        };
        let mut report = Report {
            skipped: discovery.skipped,
            undetermined: discovery.unread,
            ..Report::default()
        };
        for of_a_root in reports {
            report.absorb(of_a_root);
        }

        report.files = configuration.loader.files_read();
        project.settings.relevel(&mut report);
        leave_out_excluded(project, &mut report);
        spare_cached_copies(project, &mut report);
        report.sort();
        Ok(report)
    }
}

/// The root that declares most of what the plan mentions.
fn root_of(plan: &Plan, roots: impl ParallelIterator<Item = Root>) -> anyhow::Result<Root> {
    let score = |root: Root| {
        let calls = |address: &str| {
            address
                .strip_prefix("module.")
                .and_then(|rest| rest.split('.').next())
                .is_some_and(|name| root.module().calls.contains_key(name))
        };
        let shared = plan
            .addresses()
            .filter(|address| root.resource_at(address).is_some() || calls(address))
            .count();
        (shared, root)
    };
    let mut scored: Vec<_> = roots.map(score).collect();
    let best = scored
        .iter()
        .map(|(shared, ..)| *shared)
        .max()
        .unwrap_or_default();
    scored.retain(|(shared, ..)| *shared == best);

    let names = list(scored.iter().map(|(_, root)| slashed(&root.path)));
    if best == 0 && plan.addresses().next().is_some() {
        bail!("the plan names no resource of {names}; give the folder that it was made in");
    }
    match <[_; 1]>::try_from(scored) {
        Ok([(_, root)]) => Ok(root),
        Err(_) => bail!("the plan fits {names} alike; give only the folder that it was made in"),
    }
}

/// A checked root can still call a module that is excluded. Its findings there count as ignored.
fn leave_out_excluded(project: &Project, report: &mut Report) {
    let is_excluded = |span: &Span| project.excludes(&span.source().path);
    report
        .skipped
        .retain(|skipped| !project.excludes(&skipped.file));
    report.ignored += report
        .findings
        .extract_if(.., |finding| is_excluded(&finding.primary.span))
        .count();
    for finding in &mut report.findings {
        finding
            .fix
            .take_if(|fix| fix.edits.iter().any(|edit| is_excluded(&edit.span)));
    }
}

/// An edit to Terragrunt's copy of a module would pass for a fix until the next download.
fn spare_cached_copies(project: &Project, report: &mut Report) {
    let is_in_copy = |edit: &Edit| {
        is_in_terragrunt_cache(
            &Disk,
            &lexical(&project.here.join(&edit.span.source().path)),
        )
    };
    for finding in &mut report.findings {
        if finding
            .fix
            .iter()
            .flat_map(|fix| &fix.edits)
            .any(is_in_copy)
        {
            finding.refuse_fix("this is Terragrunt's copy; make the change in the source module");
        }
    }
}
