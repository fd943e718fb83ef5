//! Which models read which, and the order to build them in.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap};

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use rowgate_constraints::TableName;
use rowgate_constraints::source::Source;

use super::settings::Kind;
use super::{Body, Macros, Model, TableKey};
use crate::engine::{Parser, tables_in_tokens};
use crate::problem::{Problem, Problems};

/// Models are known by their index in the project. An edge leads from a model to one that reads it.
pub struct Graph {
    edges: DiGraph<(), ()>,
    by_table: HashMap<TableKey, usize>,
    /// Every model after those that it reads, and otherwise in order of path.
    pub order: Vec<usize>,
}

impl Graph {
    pub(crate) fn new(models: &[Model], macros: &Macros, parser: &dyn Parser, problems: &mut Problems) -> Self {
        let mut graph = Self { edges: DiGraph::new(), by_table: HashMap::new(), order: Vec::new() };
        for (index, model) in models.iter().enumerate() {
            graph.edges.add_node(());
            if let Some(first) = parser.home().key_of_model(model).and_then(|key| graph.by_table.insert(key, index)) {
                let problem = Problem::new(format!("{} builds {} too", models[first].body.file.path, model.table));
                problems.push(problem.help("rename one of the two").at(model.body.place(None)));
            }
        }
        let queries: Vec<&str> = models.iter().flat_map(Model::bodies).map(Body::query).collect();
        let mut parsed = parser.tables_read(&queries).into_iter();
        for (index, model) in models.iter().enumerate() {
            let mut parents = BTreeSet::new();
            for (body, read) in model.bodies().zip(&mut parsed) {
                let read = read.map_err(|error| Problem::new(error.message).at(body.place(error.offset)));
                let read = problems.note(read).unwrap_or_default();
                let found = read.iter().chain(&body.named).filter_map(|name| graph.find_from(model, name, parser));
                parents.extend(found.filter(|parent| *parent != index || !model.write.kind.is_incremental()));
                // A check may look at its own model's table.
                let checked = read_by_checks(body, parser, problems)
                    .into_iter()
                    .chain(read_by_macros(model, body, macros, parser, problems));
                parents.extend(checked.filter_map(|name| graph.find(&name, parser)).filter(|parent| *parent != index));
            }
            graph
                .edges
                .extend_with_edges(parents.into_iter().map(|parent| (NodeIndex::new(parent), NodeIndex::new(index))));
        }
        graph.sort();
        graph.report_cycles(models, problems);
        graph
    }

    /// The model that builds the table.
    pub(crate) fn find(&self, table: &TableName, parser: &dyn Parser) -> Option<usize> {
        self.by_table.get(&parser.home().key(table)?).copied()
    }

    /// A view looks for a bare name in its own schema first.
    fn find_from(&self, model: &Model, name: &TableName, parser: &dyn Parser) -> Option<usize> {
        let beside = match (model.table.parts.as_slice(), name.parts.as_slice()) {
            ([schema, _], [table]) if model.write.kind == Kind::View => {
                self.find(&TableName { parts: vec![schema.clone(), table.clone()] }, parser)
            }
            _ => None,
        };
        beside.or_else(|| self.find(name, parser))
    }

    fn neighbours(&self, model: usize, direction: Direction) -> impl Iterator<Item = usize> {
        self.edges.neighbors_directed(NodeIndex::new(model), direction).map(NodeIndex::index)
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
            waiting.extend(self.neighbours(model, direction).filter(|next| reached.insert(*next)));
        }
        reached
    }

    /// Makes a model wait for another, which must not be downstream of it. [`Self::sort`] then mends the order.
    pub(super) fn add_parent(&mut self, model: usize, parent: usize) {
        self.edges.update_edge(NodeIndex::new(parent), NodeIndex::new(model), ());
    }

    pub(super) fn sort(&mut self) {
        self.order.clear();
        let mut unbuilt_parents: Vec<usize> =
            (0..self.edges.node_count()).map(|model| self.parents(model).count()).collect();
        let mut ready: BinaryHeap<_> =
            (0..unbuilt_parents.len()).filter(|model| unbuilt_parents[*model] == 0).map(Reverse).collect();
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

    fn report_cycles(&self, models: &[Model], problems: &mut Problems) {
        if self.order.len() == models.len() {
            return;
        }
        for cycle in cycles(&self.edges) {
            let names: Vec<&str> = cycle.iter().map(|model| models[*model].name.as_str()).collect();
            problems.push(cycle_problem(&names).at(models[cycle[0]].body.place(None)));
        }
    }
}

/// One cycle of each group of nodes that read each other, with its first node again at its end.
pub fn cycles(edges: &DiGraph<(), ()>) -> Vec<Vec<usize>> {
    let cycle_in = |group: Vec<NodeIndex>| {
        let group = BTreeSet::from_iter(group);
        // Every member reads another, so following them comes back to one that was passed.
        let mut passed = BTreeSet::new();
        let next =
            |node: &NodeIndex| edges.neighbors_directed(*node, Incoming).filter(|parent| group.contains(parent)).min();
        let walk = |start| std::iter::successors(Some(start), next);
        let start = walk(*group.first()?).find(|node| !passed.insert(*node))?;
        let cycle = std::iter::once(start).chain(walk(start).skip(1).take_while(|node| *node != start)).chain([start]);
        Some(cycle.map(NodeIndex::index).collect())
    };
    petgraph::algo::kosaraju_scc(edges).into_iter().filter_map(cycle_in).collect()
}

pub fn cycle_problem(names: &[&str]) -> Problem {
    match names {
        [name, _] => Problem::new(format!("{name} reads its own table, which it replaces"))
            .help("rename the model, or give it an incremental `@kind` if it is meant to add to its table"),
        _ => Problem::new(format!("these models read each other in a cycle: {}", names.join(" → ")))
            .help("a table that a constraint names counts as read"),
    }
}

/// The tables that checks name, as an argument or in a subquery.
fn read_by_checks(body: &Body, parser: &dyn Parser, problems: &mut Problems) -> Vec<TableName> {
    let mut tables = Vec::new();
    let (mut queries, mut places) = (Vec::new(), Vec::new());
    for check in &body.checks {
        tables.extend(if let Some(Source::Table(name)) = &check.rule.args.table { Some(name.clone()) } else { None });
        for expression in check.rule.expressions() {
            queries.push(format!("SELECT ({expression})"));
            places.push(check.place.as_ref().map(|place| place.narrowed(expression)));
        }
    }
    for (read, place) in
        parser.tables_read(&queries.iter().map(String::as_str).collect::<Vec<_>>()).into_iter().zip(places)
    {
        tables.extend(problems.note(read.map_err(|error| Problem::new(error.message).at(place))).unwrap_or_default());
    }
    tables
}

/// The tables that the project's macros read, as far as the model or its checks call them.
fn read_by_macros(
    model: &Model,
    body: &Body,
    macros: &Macros,
    parser: &dyn Parser,
    problems: &mut Problems,
) -> Vec<TableName> {
    let called_in = |sql: &str| -> Vec<usize> {
        let tokens = if macros.all.is_empty() { Vec::new() } else { parser.lexicon().code(sql).unwrap_or_default() };
        let calls = tokens.windows(2).filter(|pair| pair[1].is("(")).filter_map(|pair| pair[0].name());
        calls.filter_map(|name| macros.all.iter().position(|known| known.name.eq_ignore_ascii_case(&name))).collect()
    };
    let mut waiting = called_in(body.query());
    if let Some(first) = waiting.first().filter(|_| model.write.kind == Kind::View) {
        let problem = Problem::new(format!(
            "a view cannot call `{}`, which is not stored in the database",
            macros.all[*first].name
        ));
        problems.push(problem.help("make the model a table").at(body.place(None)));
    }
    for rule in body.checks.iter().map(|check| &check.rule) {
        waiting.extend(macros.all.iter().position(|known| known.name == rule.args.text));
        waiting.extend(rule.expressions().flat_map(called_in));
    }
    let (mut seen, mut tables) = (BTreeSet::new(), Vec::new());
    while let Some(index) = waiting.pop() {
        if seen.insert(index) {
            waiting.extend(called_in(&macros.all[index].sql));
            tables.extend(tables_in_tokens(&parser.lexicon().code(&macros.all[index].sql).unwrap_or_default()));
        }
    }
    tables
}
