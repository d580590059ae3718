//! Which managed resource a value means, however it is spelled.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use tflatch_config::{Evaluator, Instance, Mode, Origin, Resource, Value};

use crate::catalogue::GateKind;

/// A blob names a container, which names a data source, which names an account.
const MAX_STEPS: usize = 4;

type Attached = HashMap<String, Vec<Instance>>;

/// Follows references and names between the resources of one root.
pub struct Links<'a> {
    /// The root's evaluator.
    pub evaluator: &'a Evaluator<'a>,
    by_kind: HashMap<&'a str, Vec<&'a Resource>>,
    attached: RefCell<HashMap<(&'static str, &'static str), Rc<Attached>>>,
    names: RefCell<HashMap<&'static str, Rc<Attached>>>,
}

impl<'a> Links<'a> {
    pub(crate) fn new(evaluator: &'a Evaluator<'a>) -> Self {
        let mut by_kind: HashMap<&str, Vec<&Resource>> = HashMap::new();
        for resource in evaluator
            .root()
            .resources()
            .iter()
            .filter(|r| r.mode == Mode::Managed)
        {
            by_kind.entry(resource.kind()).or_default().push(resource);
        }
        Self {
            evaluator,
            by_kind,
            attached: RefCell::default(),
            names: RefCell::default(),
        }
    }

    /// The resource that an instance is one of.
    pub fn resource(&self, instance: &Instance) -> &'a Resource {
        &self.evaluator.root()[instance.resource()]
    }

    /// The managed resources of a type, whether or not they have instances.
    pub fn declared(&self, kind: &str) -> &[&'a Resource] {
        self.by_kind.get(kind).map_or(&[], Vec::as_slice)
    }

    /// The managed instances of a type.
    pub fn managed(&self, kind: &str) -> Vec<Instance> {
        self.declared(kind)
            .iter()
            .flat_map(|resource| self.evaluator.instances(resource))
            .collect()
    }

    /// The guarded resources that `value` is an attribute or the name of.
    pub fn targets(&self, value: &Value, gate: &'static GateKind) -> Vec<Instance> {
        let mut found = Vec::new();
        self.follow(value, gate, MAX_STEPS, &mut found);
        found
    }

    /// The managed instances of a type that name `guarded`.
    pub fn attached(
        &self,
        kind: &'static str,
        gate: &'static GateKind,
        guarded: &Instance,
    ) -> Vec<Instance> {
        let cached = self.attached.borrow().get(&(kind, gate.id)).cloned();
        let all = cached.unwrap_or_else(|| {
            let mut all = Attached::new();
            for instance in self.managed(kind) {
                let mut targets = Vec::new();
                self.follow_arguments(&instance, gate.named_by, gate, MAX_STEPS, &mut targets);
                for target in targets {
                    all.entry(target.address().into())
                        .or_default()
                        .push(instance.clone());
                }
            }
            Rc::new(all)
        });
        self.attached
            .borrow_mut()
            .insert((kind, gate.id), Rc::clone(&all));
        all.get(guarded.address()).cloned().unwrap_or_default()
    }

    /// Whether a value is made from any attribute of `instance`.
    pub fn mentions(value: &Value, instance: &Instance) -> bool {
        value
            .origins()
            .iter()
            .any(|origin| origin.instance() == Some(instance))
    }

    fn follow(
        &self,
        value: &Value,
        gate: &'static GateKind,
        steps: usize,
        found: &mut Vec<Instance>,
    ) {
        let before = found.len();
        let origins = value.origins();
        for instance in origins
            .iter()
            .filter(|origin| !origin.conditional)
            .filter_map(Origin::instance)
        {
            let resource = self.resource(instance);
            match (gate.guards.contains(&resource.kind()), resource.mode) {
                (true, Mode::Managed) if !found.contains(instance) => found.push(instance.clone()),
                (true, Mode::Managed) => return,
                (true, _) => self.follow_arguments(instance, &[gate.name], gate, steps, found),
                (false, _) => self.follow_arguments(instance, gate.named_by, gate, steps, found),
            }
        }
        if found.len() == before {
            let namesakes = self.namesakes(value, gate).into_iter();
            let fresh: Vec<Instance> = namesakes
                .filter(|instance| !found.contains(instance))
                .collect();
            found.extend(fresh);
        }
    }

    fn follow_arguments(
        &self,
        of: &Instance,
        names: &[&str],
        gate: &'static GateKind,
        steps: usize,
        found: &mut Vec<Instance>,
    ) {
        let view = self.evaluator.view(of);
        for argument in names
            .iter()
            .filter(|_| steps > 0)
            .filter_map(|name| view.get(name))
        {
            self.follow(&argument.value, gate, steps - 1, found);
        }
    }

    /// The guarded resources whose name is sure to be `value`.
    fn namesakes(&self, value: &Value, gate: &'static GateKind) -> Vec<Instance> {
        let name = |instance: &Instance| {
            self.evaluator
                .view(instance)
                .get(gate.name)
                .map(|name| name.value)
        };
        let cached = self.names.borrow().get(gate.id).cloned();
        let by_pattern = cached.unwrap_or_else(|| {
            let mut by_pattern = Attached::new();
            for instance in gate.guards.iter().flat_map(|kind| self.managed(kind)) {
                let pattern = name(&instance).map(|name| name.pattern().into_owned());
                by_pattern
                    .entry(pattern.unwrap_or_default())
                    .or_default()
                    .push(instance);
            }
            Rc::new(by_pattern)
        });
        self.names
            .borrow_mut()
            .insert(gate.id, Rc::clone(&by_pattern));
        let candidates = by_pattern.get(&*value.pattern()).into_iter().flatten();
        candidates
            .filter(|instance| name(instance).is_some_and(|name| name.same_as(value)))
            .cloned()
            .collect()
    }
}
