//! Which models read which, and the order to build them in.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::{Parser, TableId, TableName};

use crate::inputs::{self, Inputs, ModelInputs};
use crate::{Body, Declared, Macros, Node};

/// Models are known by their index in the project. An edge leads from a model to one that reads it.
pub struct Graph {
    edges: DiGraph<(), ()>,
    by_table: HashMap<TableId, usize>,
    inputs: Vec<ModelInputs>,
    /// Every model after those that it reads, and otherwise in order of path.
    pub order: Vec<usize>,
}

impl Graph {
    pub fn new(
        models: &[Node],
        macros: &Macros,
        parser: &dyn Parser,
        problems: &mut Problems,
    ) -> Self {
        let mut graph = Self {
            edges: DiGraph::new(),
            by_table: HashMap::new(),
            inputs: Vec::new(),
            order: Vec::new(),
        };
        for (index, model) in models.iter().enumerate() {
            graph.edges.add_node(());
            graph.inputs.push(ModelInputs::default());
            if let Some(first) = graph.by_table.insert(model.id(parser.search_path()), index) {
                let problem = Problem::new(format!(
                    "{} builds {} too",
                    models[first].body.file.path, model.table
                ));
                problems.push(
                    problem
                        .help("rename one of the two")
                        .at(model.body.place(None)),
                );
            }
        }
        let queries: Vec<&str> = models
            .iter()
            .flat_map(Node::bodies)
            .map(Body::query)
            .collect();
        let mut parsed = parser.tables_read(&queries).into_iter();
        for (index, model) in models.iter().enumerate() {
            let mut names = Vec::new();
            for (body, read) in model.bodies().zip(&mut parsed) {
                let read =
                    read.map_err(|error| Problem::new(error.message).at(body.place(error.offset)));
                names.extend(problems.note(read).unwrap_or_default());
                names.extend(body.named.iter().cloned());
                let checked = inputs::read_by_checks(&body.checks, macros, parser, problems);
                for (check, names) in body.checks.iter().zip(checked) {
                    graph.add_check_inputs(index, check, names, parser);
                }
            }
            let mut parents = BTreeSet::from_iter(
                names
                    .iter()
                    .filter_map(|name| graph.find_from(model, name, parser)),
            );
            graph.add_parents(index, &parents, model.write.kind.is_incremental());
            // A macro may read the model's table on a path that this model does not take.
            let through_macros = inputs::read_through_macros(model, macros, parser, problems);
            parents.extend(
                through_macros
                    .iter()
                    .filter_map(|name| graph.find(name, parser)),
            );
            graph.add_parents(index, &parents, true);
            names.extend(through_macros);
            graph.inputs[index].query = Inputs {
                names,
                nodes: parents,
                argument: None,
            };
        }
        graph.add_macro_arguments(models, parser);
        graph.sort();
        graph.report_cycles(models, problems);
        graph
    }

    /// A custom constraint gets a table's name as text, just as it gets a column's. An argument that names a model counts
    /// as read, unless that model is built from this one, in which case it is taken for something else.
    fn add_macro_arguments(&mut self, models: &[Node], parser: &dyn Parser) {
        for (index, model) in models.iter().enumerate() {
            for check in model
                .published_checks()
                .iter()
                .filter(|check| check.rule.definition.is_custom())
            {
                let is_readable = |name: &TableName| {
                    let is_downstream = |other| {
                        self.reach(&BTreeSet::from([index]), Outgoing)
                            .contains(&other)
                    };
                    self.find(name, parser)
                        .is_some_and(|other| !is_downstream(other))
                };
                let names = check
                    .rule
                    .args
                    .values
                    .iter()
                    .filter_map(|value| TableName::parse(&value.text).ok());
                let names = names.filter(is_readable).collect();
                self.add_check_inputs(index, check, names, parser);
            }
        }
    }

    /// The model that builds the table.
    pub fn find(&self, table: &TableName, parser: &dyn Parser) -> Option<usize> {
        self.builder_of(&parser.search_path().resolve(table))
    }

    pub fn builder_of(&self, table: &TableId) -> Option<usize> {
        self.by_table.get(table).copied()
    }

    pub fn query_inputs(&self, model: usize) -> &Inputs {
        &self.inputs[model].query
    }

    /// What a check's arguments and SQL name, which may be its own model.
    pub fn check_inputs(&self, model: usize, check: &Declared) -> &Inputs {
        static NONE: Inputs = Inputs {
            names: Vec::new(),
            nodes: BTreeSet::new(),
            argument: None,
        };
        self.inputs[model]
            .checks
            .get(&check.rule.text)
            .unwrap_or(&NONE)
    }

    /// Whether a check of `model` reads no table but that of `other`, which it names as its argument.
    pub fn reads_only(&self, model: usize, check: &Declared, other: usize) -> bool {
        !check.may_query_tables() && self.check_inputs(model, check).argument == Some(other)
    }

    /// Every table that a query or a check names.
    pub fn names_read(&self) -> impl Iterator<Item = &TableName> {
        let all = self
            .inputs
            .iter()
            .flat_map(|inputs| inputs.checks.values().chain([&inputs.query]));
        all.flat_map(|inputs| &inputs.names)
    }

    /// Notes what a check reads, and makes its model wait for that.
    pub fn add_check_inputs(
        &mut self,
        model: usize,
        check: &Declared,
        names: Vec<TableName>,
        parser: &dyn Parser,
    ) {
        if names.is_empty() && !check.may_query_tables() {
            return;
        }
        let models: BTreeSet<usize> = names
            .iter()
            .filter_map(|name| self.find(name, parser))
            .collect();
        self.add_parents(model, &models, true);
        let argument = check
            .table_argument()
            .and_then(|name| self.find(name, parser));
        let inputs = self.inputs[model]
            .checks
            .entry(check.rule.text.clone())
            .or_default();
        inputs.argument = argument;
        inputs.names.extend(names);
        inputs.nodes.extend(models);
    }

    /// Adds the models that `find` gives for each list of names that the model reads, and for [`first_schema`].
    pub fn extend_inputs(
        &mut self,
        index: usize,
        model: &Node,
        mut find: impl FnMut(&Self, &[TableName], Option<&str>) -> BTreeSet<usize>,
    ) {
        let mut inputs = std::mem::take(&mut self.inputs[index]);
        let found = &find(self, &inputs.query.names, first_schema(model)) - &inputs.query.nodes;
        self.add_parents(index, &found, model.write.kind.is_incremental());
        inputs.query.nodes.extend(found);
        for check in inputs.checks.values_mut() {
            let found = find(self, &check.names, None);
            self.add_parents(index, &found, true);
            check.nodes.extend(found);
        }
        self.inputs[index] = inputs;
    }

    /// A model that reads itself where it may not gets a loop, which is then reported as a cycle.
    fn add_parents(&mut self, model: usize, parents: &BTreeSet<usize>, may_read_itself: bool) {
        for parent in parents
            .iter()
            .filter(|parent| **parent != model || !may_read_itself)
        {
            self.add_parent(model, *parent);
        }
    }

    fn find_from(&self, model: &Node, name: &TableName, parser: &dyn Parser) -> Option<usize> {
        let beside = match (first_schema(model), name.parts.as_slice()) {
            (Some(schema), [table]) => self.find(
                &TableName {
                    parts: vec![schema.to_owned(), table.clone()],
                },
                parser,
            ),
            _ => None,
        };
        beside.or_else(|| self.find(name, parser))
    }

    fn neighbours(&self, model: usize, direction: Direction) -> impl Iterator<Item = usize> {
        self.edges
            .neighbors_directed(NodeIndex::new(model), direction)
            .map(NodeIndex::index)
    }

    pub fn parents(&self, model: usize) -> impl Iterator<Item = usize> {
        self.neighbours(model, Incoming)
    }

    pub fn children(&self, model: usize) -> impl Iterator<Item = usize> {
        self.neighbours(model, Outgoing)
    }

    /// The given models, and all that they read (`Incoming`) or that read them (`Outgoing`), however far away.
    pub fn reach(&self, models: &BTreeSet<usize>, direction: Direction) -> BTreeSet<usize> {
        let (mut reached, mut waiting) = (models.clone(), Vec::from_iter(models.iter().copied()));
        while let Some(model) = waiting.pop() {
            waiting.extend(
                self.neighbours(model, direction)
                    .filter(|next| reached.insert(*next)),
            );
        }
        reached
    }

    /// Makes a model wait for another, which must not be downstream of it. [`Self::sort`] then mends the order.
    pub fn add_parent(&mut self, model: usize, parent: usize) {
        self.edges
            .update_edge(NodeIndex::new(parent), NodeIndex::new(model), ());
    }

    pub fn sort(&mut self) {
        self.order.clear();
        let mut unbuilt_parents: Vec<usize> = (0..self.edges.node_count())
            .map(|model| self.parents(model).count())
            .collect();
        let mut ready: BinaryHeap<_> = (0..unbuilt_parents.len())
            .filter(|model| unbuilt_parents[*model] == 0)
            .map(Reverse)
            .collect();
        while let Some(Reverse(model)) = ready.pop() {
            for child in self.children(model) {
                unbuilt_parents[child] -= 1;
                if unbuilt_parents[child] == 0 {
                    ready.push(Reverse(child));
                }
            }
            self.order.push(model);
        }
    }

    pub fn report_cycles(&self, models: &[Node], problems: &mut Problems) {
        if self.order.len() == models.len() {
            return;
        }
        for cycle in cycles(&self.edges) {
            let names: Vec<&str> = cycle
                .iter()
                .map(|model| models[*model].name.as_str())
                .collect();
            problems.push(cycle_problem(&names).at(models[cycle[0]].body.place(None)));
        }
    }
}

/// A view looks for a bare name in its own schema first.
fn first_schema(model: &Node) -> Option<&str> {
    match model.table.parts.as_slice() {
        [schema, _] if model.is_view() => Some(schema),
        _ => None,
    }
}

/// One cycle of each group of nodes that read each other, with its first node again at its end.
pub fn cycles(edges: &DiGraph<(), ()>) -> Vec<Vec<usize>> {
    let cycle_in = |group: Vec<NodeIndex>| {
        let group = BTreeSet::from_iter(group);
        // Every member reads another, so following them comes back to one that was passed.
        let mut passed = BTreeSet::new();
        let next = |node: &NodeIndex| {
            edges
                .neighbors_directed(*node, Incoming)
                .filter(|parent| group.contains(parent))
                .min()
        };
        let walk = |start| std::iter::successors(Some(start), next);
        let start = walk(*group.first()?).find(|node| !passed.insert(*node))?;
        let cycle = std::iter::once(start)
            .chain(walk(start).skip(1).take_while(|node| *node != start))
            .chain([start]);
        Some(cycle.map(NodeIndex::index).collect())
    };
    petgraph::algo::kosaraju_scc(edges)
        .into_iter()
        .filter_map(cycle_in)
        .collect()
}

pub fn cycle_problem(names: &[&str]) -> Problem {
    match names {
        [name, _] => Problem::new(format!("{name} reads its own table, which it replaces"))
            .help("rename the model, or give it an incremental `@kind` if it is meant to add to its table"),
        _ => Problem::new(format!("these models read each other in a cycle: {}", names.join(" → ")))
            .help("a table that a constraint or a hand-made view names counts as read"),
    }
}
