//! When Terraform defers a read from plan to apply.
//!
//! A read waits for the managed resources that it names directly, for what its `depends_on` and
//! that of any enclosing module reach, and, if it has a condition, for all that it depends on. A
//! known value that arrives through a local, a variable or an output makes it wait for nothing.

use std::collections::HashSet;

use tflatch_report::Span;

use crate::graph::{Dependency, Node};
use crate::{Evaluator, Graph, Instance, Mode, Origin, Resource, ResourceId, Tool, Version};

/// Which of the rules makes a read wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitsBecause {
    /// It names the resource directly.
    Reference,
    /// Its own `depends_on` reaches the resource.
    DependsOn,
    /// The `depends_on` of a module that encloses it does.
    ModuleDependsOn,
    /// It has a `precondition` or `postcondition`.
    Condition,
}

/// A read is deferred whenever `on` has a pending change.
#[derive(Clone, Debug)]
pub struct Wait {
    /// What it waits for.
    pub on: Dependency,
    /// Why.
    pub because: WaitsBecause,
    /// The reference, `depends_on` entry or condition that says so.
    pub span: Span,
}

/// A way in which an update in place defers a read.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// The read that waits: the one that was asked about, or one that it takes an argument from.
    pub read: ResourceId,
    /// What that read waits for.
    pub wait: Wait,
    /// The unknown values that lead from the read that was asked about back to `read`.
    pub through: Vec<Origin>,
}

impl Graph<'_> {
    /// What a data source or an ephemeral resource waits for under one tool.
    pub fn waits(&self, read: &Resource, tool: Tool) -> Vec<Wait> {
        if read.mode == Mode::Managed || (read.mode == Mode::Ephemeral && tool == Tool::Terraform) {
            return Vec::new();
        }
        let mut waits = Vec::new();
        let mut add = |dependencies: Vec<Dependency>, because, span: &Span| {
            waits.extend(dependencies.into_iter().map(|on| Wait {
                on,
                because,
                span: span.clone(),
            }));
        };
        let itself = |node| self.dependency(node).into_iter().collect();

        // Before 0.14 a separate refresh walk read data sources, whatever they named.
        if self.root.tool_version >= Version::new(0, 14, 0) {
            for reference in read.block.references() {
                if let Some(node @ Node::Resource(_)) = self.node(read.call, &reference) {
                    add(itself(node), WaitsBecause::Reference, &reference.expr.span);
                }
            }
        }
        for reference in read.block.depends_on() {
            let dependencies = self.node(read.call, &reference).map(|node| match node {
                Node::Resource(_) => itself(node),
                _ => self.dependencies(vec![node]),
            });
            add(
                dependencies.unwrap_or_default(),
                WaitsBecause::DependsOn,
                &reference.expr.span,
            );
        }
        for (parent, block) in self
            .root
            .call_chain(read.call)
            .filter_map(|call| call.parent.zip(call.block.as_ref()))
        {
            for reference in block.depends_on() {
                let nodes = self.node(parent, &reference).into_iter().collect();
                add(
                    self.dependencies(nodes),
                    WaitsBecause::ModuleDependsOn,
                    &reference.expr.span,
                );
            }
        }
        let mut conditions = read
            .block
            .body
            .blocks_of("lifecycle")
            .flat_map(|lifecycle| &lifecycle.body.blocks);
        if let Some(condition) = conditions.find(|block| block.kind.ends_with("condition")) {
            add(
                self.resource_dependencies(read.id),
                WaitsBecause::Condition,
                &condition.header,
            );
        }
        waits
    }
}

impl<'a> Evaluator<'a> {
    /// Every way in which an ordinary update leaves `origin` unknown during the plan.
    pub fn triggers(&'a self, origin: &Origin, tool: Tool) -> Vec<Trigger> {
        let (root, graph) = (self.root(), Graph::new(self.root()));
        let mut triggers = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![(origin.clone(), Vec::new())];
        while let Some((origin, through)) = pending.pop() {
            let Some(instance) = self.read_of(&origin) else {
                continue;
            };
            let view = self.view(instance);
            // An argument that is read back is as known as what was passed in.
            let argument = view.get(origin.attribute());
            let is_computed = argument.is_none();
            let name = argument.as_ref().map(|argument| argument.name.clone());
            if !seen.insert((instance.address().to_owned(), name)) {
                continue;
            }
            let upstream = argument.map_or_else(|| view.settings(), |argument| vec![argument]);
            if is_computed {
                let waits = graph.waits(&root[instance.resource()], tool).into_iter();
                let waits = waits.filter(|wait| self.can_change(wait.on, instance));
                triggers.extend(waits.map(|wait| Trigger {
                    read: instance.resource(),
                    wait,
                    through: through.clone(),
                }));
            }
            for earlier in upstream.iter().flat_map(|setting| setting.value.origins()) {
                pending.push((earlier.clone(), [through.clone(), vec![earlier]].concat()));
            }
        }
        triggers
    }

    fn read_of<'o>(&self, origin: &'o Origin) -> Option<&'o Instance> {
        let is_read = |instance: &&Instance| self.root()[instance.resource()].mode != Mode::Managed;
        origin
            .instance()
            .filter(is_read)
            .filter(|_| !origin.conditional)
    }

    fn can_change(&self, dependency: Dependency, read: &Instance) -> bool {
        match dependency {
            Dependency::Resource(id) => !self.waited_for(id, read).is_empty(),
            Dependency::Module(call) => self.is_called(call),
        }
    }

    /// Within its own module, a read waits only for the same instance of that module.
    pub(crate) fn waited_for(&self, resource: ResourceId, read: &Instance) -> Vec<Instance> {
        let root = self.root();
        let is_sibling = root[resource].call == root[read.resource()].call;
        let mut instances = self.instances(&root[resource]);
        instances.retain(|instance| !is_sibling || instance.env().scope == read.env().scope);
        instances
    }
}
