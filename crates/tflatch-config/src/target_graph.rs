//! The graph as `-target` and `-exclude` walk it, in both directions.

use std::collections::{HashMap, HashSet};

use crate::graph::Node;
use crate::syntax::Reference;
use crate::{CallId, Graph, ModuleStatus, ProviderId, ResourceId, Root};

/// A vertex of the graph that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Vertex {
    /// A resource, data source or ephemeral resource.
    Resource(ResourceId),
    /// A provider configuration.
    Provider(ProviderId),
    /// A module call's `count`, `for_each` and `depends_on`, which all within it waits for.
    Expand(CallId),
    /// A module as a whole. It alone stands for what is in one that is not fetched.
    Module(CallId),
}

impl Vertex {
    /// Its address.
    pub fn address(self, root: &Root) -> String {
        match self {
            Self::Resource(id) => root[id].to_string(),
            Self::Provider(id) => root[id].to_string(),
            Self::Expand(call) | Self::Module(call) => root[call].address.to_string(),
        }
    }

    fn node<'a>(self) -> Node<'a> {
        match self {
            Self::Resource(id) => Node::Resource(id),
            Self::Provider(id) => Node::Provider(id),
            Self::Expand(call) => Node::Expand(call),
            Self::Module(call) => Node::Close(call),
        }
    }

    fn of(node: Node) -> Option<Self> {
        match node {
            Node::Resource(id) => Some(Self::Resource(id)),
            Node::Provider(id) => Some(Self::Provider(id)),
            Node::Expand(call) => Some(Self::Expand(call)),
            Node::Close(call) => Some(Self::Module(call)),
            Node::Variable(..) | Node::Local(..) | Node::Output(..) => None,
        }
    }
}

/// Every edge of one root's graph.
pub struct TargetGraph<'a> {
    root: &'a Root,
    needs: HashMap<Node<'a>, Vec<Node<'a>>>,
    needed_by: HashMap<Node<'a>, Vec<Node<'a>>>,
}

impl<'a> TargetGraph<'a> {
    /// Walks the whole root.
    pub fn new(root: &'a Root) -> Self {
        let graph = Graph::new(root);
        let imports = imports(&graph);
        let mut target_graph = Self {
            root,
            needs: HashMap::new(),
            needed_by: HashMap::new(),
        };
        let providers = root.providers().iter();
        let mut pending: Vec<Node> = providers.map(|one| Node::Provider(one.id)).collect();
        pending.push(Node::Close(CallId::ROOT));
        let mut seen: HashSet<Node> = pending.iter().copied().collect();
        while let Some(node) = pending.pop() {
            let mut edges = graph.edges(node);
            edges.extend(ordering_edges(&graph, node));
            edges.extend(imports.get(&node).into_iter().flatten());
            pending.extend(edges.iter().filter(|&&edge| seen.insert(edge)));
            let from = target_graph.visible(node);
            for edge in edges {
                let to = target_graph.visible(edge);
                target_graph.needs.entry(from).or_default().push(to);
                target_graph.needed_by.entry(to).or_default().push(from);
            }
        }
        target_graph
    }

    /// The outermost module at or around `call` whose files were not read.
    pub fn unfetched(&self, call: CallId) -> Option<CallId> {
        let lineage = self.root.call_chain(call);
        let unread = lineage.filter(|call| call.status != ModuleStatus::Read);
        unread.last().map(|call| call.id)
    }

    /// All that depends on some parts, each with the nearest part through which it does, nearest
    /// first. Everything in a module that is not fetched is taken to depend on all that it is given.
    /// Only the paths on which every part `passes` count.
    pub fn dependents(
        &self,
        parts: impl IntoIterator<Item = Vertex>,
        passes: impl Fn(Vertex) -> bool,
    ) -> Vec<(Vertex, Vertex)> {
        let mut reached: Vec<(Node, Vertex)> = (parts.into_iter())
            .map(|part| (self.visible(part.node()), part))
            .collect();
        let mut seen = HashSet::new();
        let mut dependents = Vec::new();
        let mut next = 0;
        while let Some(&(node, nearest)) = reached.get(next) {
            let users = self.needed_by.get(&node).into_iter().flatten();
            for &user in users.filter(|&&user| user != node && seen.insert(user)) {
                let part = Vertex::of(user);
                if !part.is_none_or(&passes) {
                    continue;
                }
                dependents.extend(part.map(|part| (part, nearest)));
                // Report what a module's `depends_on` names, and not the module itself.
                let named = part.filter(|part| !matches!(part, Vertex::Expand(_)));
                reached.push((user, named.unwrap_or(nearest)));
            }
            next += 1;
        }
        dependents
    }

    /// The resources that `-target` on some others is certain to include. Dependencies that lead
    /// through a module that is not fetched are not certain, and are left out.
    pub fn included_by(&self, by: impl IntoIterator<Item = ResourceId>) -> HashSet<ResourceId> {
        let mut pending: Vec<Node> = by.into_iter().map(Node::Resource).collect();
        let mut seen = HashSet::new();
        while let Some(node) = pending.pop() {
            if !matches!(node, Node::Close(call) if self.root[call].status != ModuleStatus::Read) {
                let needs = self.needs.get(&node).into_iter().flatten();
                pending.extend(needs.filter(|&&need| seen.insert(need)));
            }
        }
        let resources = seen.into_iter().filter_map(|node| match node {
            Node::Resource(id) => Some(id),
            _ => None,
        });
        resources.collect()
    }

    /// A node, or the module around it if that is not fetched.
    fn visible(&self, node: Node<'a>) -> Node<'a> {
        let call = match node {
            Node::Resource(id) => self.root[id].call,
            Node::Provider(id) => self.root[id].call,
            Node::Variable(call, _)
            | Node::Local(call, _)
            | Node::Output(call, _)
            | Node::Expand(call)
            | Node::Close(call) => call,
        };
        self.unfetched(call).map_or(node, Node::Close)
    }
}

/// Edges that order a run and carry no value: a variable's validations, and a module's `enabled`.
fn ordering_edges<'a>(graph: &Graph<'a>, node: Node<'a>) -> Vec<Node<'a>> {
    let root = graph.root;
    let (call, references) = match node {
        Node::Variable(call, name) => {
            let variable = root[call].module.variables.get(name);
            (call, variable.map(|variable| variable.references()))
        }
        Node::Expand(call) => {
            let blocks = root[call].block.iter();
            let mut lifecycles = blocks.flat_map(|block| block.body.blocks_of("lifecycle"));
            let references = lifecycles.next().map(|lifecycle| lifecycle.references());
            (root[call].parent.unwrap_or(call), references)
        }
        _ => return Vec::new(),
    };
    graph.nodes(call, references.unwrap_or_default())
}

/// A resource waits for what the `import` blocks that fill it refer to.
fn imports<'a>(graph: &Graph<'a>) -> HashMap<Node<'a>, Vec<Node<'a>>> {
    let root = graph.root;
    let mut edges: HashMap<Node, Vec<Node>> = HashMap::new();
    for block in &root.module().imports {
        let Some(to) = block.body.expr("to") else {
            continue;
        };
        // JSON writes the address as a string.
        let Some(resource) = root.resource_at(to.literal().unwrap_or(to.span.text())) else {
            continue;
        };
        let is_input = |reference: &Reference| !std::ptr::eq(reference.expr, to);
        let references = block.references().into_iter().filter(is_input);
        edges
            .entry(Node::Resource(resource.id))
            .or_default()
            .extend(graph.nodes(CallId::ROOT, references));
    }
    edges
}
