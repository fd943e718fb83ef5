//! The dependencies between a project's nodes.

use std::collections::{BTreeSet, HashMap};

use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::{Parser, TableId, TableName};

use super::algorithms::{cycles, reachable, topological_order};
use super::inputs::{self, Inputs, NodeInputs};
use crate::{Body, Declared, Macros, Node, quarantine};

/// Nodes are known by their index in the project. An edge leads from a node to one that reads it.
pub struct Graph {
    edges: DiGraph<(), ()>,
    by_table: HashMap<TableId, usize>,
    inputs: Vec<NodeInputs>,
    /// Every node after those that it reads, and otherwise in order of path.
    pub order: Vec<usize>,
    /// The nodes whose query is not SQL, and why. Whoever made the graph reports them.
    pub syntax_errors: Vec<(usize, Problem)>,
    /// The nodes whose query reads the table that it replaces, until the project refuses them.
    pub(crate) self_readers: BTreeSet<usize>,
}

impl Graph {
    pub fn new(
        nodes: &[Node],
        macros: &Macros,
        parser: &dyn Parser,
        problems: &mut Problems,
    ) -> Self {
        let mut graph = Self {
            edges: DiGraph::new(),
            by_table: HashMap::new(),
            inputs: Vec::new(),
            order: Vec::new(),
            syntax_errors: Vec::new(),
            self_readers: BTreeSet::new(),
        };
        graph.add_nodes(nodes, parser, problems);
        let queries: Vec<&str> = nodes
            .iter()
            .flat_map(Node::bodies)
            .filter(|body| !body.is_provisional)
            .map(Body::query)
            .collect();
        let mut parsed = parser.tables_read(&queries).into_iter();
        for (index, node) in nodes.iter().enumerate() {
            let mut names = Vec::new();
            let own = node.id(parser.search_path());
            let is_other = |name: &TableName| parser.search_path().resolve(name) != own;
            for body in node.bodies() {
                match (!body.is_provisional).then(|| parsed.next()).flatten() {
                    Some(Ok(tables)) => names.extend(tables),
                    Some(Err(error)) => {
                        let problem = Problem::new(error.message).at(body.place(error.offset));
                        graph.syntax_errors.push((index, problem));
                    }
                    None => {}
                }
                names.extend(body.named.iter().filter(|name| is_other(name)).cloned());
                let checked = inputs::read_by_checks(&body.checks, macros, parser, problems);
                for (check, names) in body.checks.iter().zip(checked) {
                    graph.add_check_inputs(index, check, names, parser);
                }
            }
            let through_macros = inputs::read_through_macros(node, macros, parser, problems);
            graph.set_query_inputs(index, node, names, through_macros, parser);
        }
        graph.add_macro_arguments(nodes, parser);
        graph.sort();
        graph.report_cycles(nodes, problems);
        graph
    }

    /// Adds the nodes with no edges, each under the names of the tables that it builds.
    fn add_nodes(&mut self, nodes: &[Node], parser: &dyn Parser, problems: &mut Problems) {
        for (index, node) in nodes.iter().enumerate() {
            self.edges.add_node(());
            self.inputs.push(NodeInputs::default());
            let mut tables = vec![(node.id(parser.search_path()), node.table.clone())];
            if node.has_quarantine_rules() {
                let id = node.quarantine_id(parser.search_path());
                tables.push((id, quarantine::table_of(&node.table)));
            }
            for (id, name) in tables {
                if let Some(first) = self.by_table.insert(id, index) {
                    let message = format!("{} builds {name} too", nodes[first].body.file.path);
                    let problem = Problem::new(message).help("rename one of the two");
                    problems.push(problem.at(node.body.place(None)));
                }
            }
        }
    }

    /// Records what a node's query reads, directly and through macros, and makes the node wait for
    /// it.
    fn set_query_inputs(
        &mut self,
        index: usize,
        node: &Node,
        mut names: Vec<TableName>,
        through_macros: Vec<TableName>,
        parser: &dyn Parser,
    ) {
        let mut parents: BTreeSet<usize> = names
            .iter()
            .filter_map(|name| self.find_from(node, name, parser))
            .collect();
        self.add_parents(index, &parents, node.write.kind.is_incremental());
        // A macro may read the node's own table in a branch that this node does not take.
        parents.extend(
            through_macros
                .iter()
                .filter_map(|name| self.find(name, parser)),
        );
        self.add_parents(index, &parents, true);
        names.extend(through_macros);
        self.inputs[index].query = Inputs {
            names,
            nodes: parents,
            argument: None,
        };
    }

    /// A custom constraint gets a table's name as text, just as it gets a column's. So an argument
    /// that names a node counts as read, unless that node is downstream, which would make a cycle.
    fn add_macro_arguments(&mut self, nodes: &[Node], parser: &dyn Parser) {
        for (index, node) in nodes.iter().enumerate() {
            for check in node.published_checks() {
                if check.rule.definition.is_custom() {
                    let names = self.tables_among_arguments(index, check, parser);
                    self.add_check_inputs(index, check, names, parser);
                }
            }
        }
    }

    fn tables_among_arguments(
        &self,
        node: usize,
        check: &Declared,
        parser: &dyn Parser,
    ) -> Vec<TableName> {
        let mut tables = Vec::new();
        for value in &check.rule.args.values {
            if let Ok(name) = TableName::parse(&value.text)
                && let Some(other) = self.find(&name, parser)
                && !self
                    .reach(&BTreeSet::from([node]), Outgoing)
                    .contains(&other)
            {
                tables.push(name);
            }
        }
        tables
    }

    /// The node that builds the table.
    pub fn find(&self, table: &TableName, parser: &dyn Parser) -> Option<usize> {
        self.builder_of(&parser.search_path().resolve(table))
    }

    pub fn builder_of(&self, table: &TableId) -> Option<usize> {
        self.by_table.get(table).copied()
    }

    pub fn query_inputs(&self, node: usize) -> &Inputs {
        &self.inputs[node].query
    }

    /// What a check's arguments and SQL name, which may be its own node.
    pub fn check_inputs(&self, node: usize, check: &Declared) -> &Inputs {
        static NONE: Inputs = Inputs {
            names: Vec::new(),
            nodes: BTreeSet::new(),
            argument: None,
        };
        self.inputs[node]
            .checks
            .get(&check.rule.text)
            .unwrap_or(&NONE)
    }

    /// Whether a check of `node` reads no table but that of `other`, which it names as its
    /// argument.
    pub fn reads_only(&self, node: usize, check: &Declared, other: usize) -> bool {
        !check.may_query_tables() && self.check_inputs(node, check).argument == Some(other)
    }

    /// Every table that a query or a check names.
    pub fn names_read(&self) -> impl Iterator<Item = &TableName> {
        let all = self
            .inputs
            .iter()
            .flat_map(|inputs| inputs.checks.values().chain([&inputs.query]));
        all.flat_map(|inputs| &inputs.names)
    }

    /// Notes what a check reads, and makes its node wait for that.
    pub fn add_check_inputs(
        &mut self,
        node: usize,
        check: &Declared,
        names: Vec<TableName>,
        parser: &dyn Parser,
    ) {
        if names.is_empty() && !check.may_query_tables() {
            return;
        }
        let nodes: BTreeSet<usize> = names
            .iter()
            .filter_map(|name| self.find(name, parser))
            .collect();
        self.add_parents(node, &nodes, true);
        let argument = check
            .table_argument()
            .and_then(|name| self.find(name, parser));
        let inputs = self.inputs[node]
            .checks
            .entry(check.rule.text.clone())
            .or_default();
        inputs.argument = argument;
        inputs.names.extend(names);
        inputs.nodes.extend(nodes);
    }

    /// Adds parents that were not known from the files. `find` gets each list of names that the
    /// node reads, and the schema in which a bare name is looked up first.
    pub fn extend_inputs(
        &mut self,
        index: usize,
        node: &Node,
        mut find: impl FnMut(&Self, &[TableName], Option<&str>) -> BTreeSet<usize>,
    ) {
        let mut inputs = std::mem::take(&mut self.inputs[index]);
        let found = &find(self, &inputs.query.names, first_schema(node)) - &inputs.query.nodes;
        self.add_parents(index, &found, node.write.kind.is_incremental());
        inputs.query.nodes.extend(found);
        for check in inputs.checks.values_mut() {
            let found = find(self, &check.names, None);
            self.add_parents(index, &found, true);
            check.nodes.extend(found);
        }
        self.inputs[index] = inputs;
    }

    /// No node waits for itself. One that reads itself where it may not is noted.
    fn add_parents(&mut self, node: usize, parents: &BTreeSet<usize>, may_read_itself: bool) {
        for &parent in parents {
            if parent != node {
                self.add_parent(node, parent);
            } else if !may_read_itself {
                self.self_readers.insert(node);
            }
        }
    }

    /// The node that `name` means in the query of `node`.
    fn find_from(&self, node: &Node, name: &TableName, parser: &dyn Parser) -> Option<usize> {
        let beside = match (first_schema(node), name.parts.as_slice()) {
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

    pub fn neighbours(&self, node: usize, direction: Direction) -> impl Iterator<Item = usize> {
        self.edges
            .neighbors_directed(NodeIndex::new(node), direction)
            .map(NodeIndex::index)
    }

    pub fn parents(&self, node: usize) -> impl Iterator<Item = usize> {
        self.neighbours(node, Incoming)
    }

    pub fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        self.neighbours(node, Outgoing)
    }

    /// The given nodes, and all that they read (`Incoming`) or that read them (`Outgoing`), however
    /// far away.
    pub fn reach(&self, nodes: &BTreeSet<usize>, direction: Direction) -> BTreeSet<usize> {
        reachable(nodes.iter().copied(), |node| {
            self.neighbours(*node, direction)
        })
    }

    /// Makes a node wait for another, which must not be downstream of it. [`Self::sort`] then mends
    /// the order.
    pub fn add_parent(&mut self, node: usize, parent: usize) {
        self.edges
            .update_edge(NodeIndex::new(parent), NodeIndex::new(node), ());
    }

    pub fn sort(&mut self) {
        self.order = topological_order(self.edges.node_count(), |node| self.parents(node));
    }

    pub fn report_cycles(&self, nodes: &[Node], problems: &mut Problems) {
        if self.order.len() == nodes.len() {
            return;
        }
        for cycle in cycles(nodes.len(), |node| self.parents(node)) {
            let names: Vec<&str> = cycle
                .iter()
                .map(|node| nodes[*node].name.as_str())
                .collect();
            problems.push(cycle_problem(&names).at(nodes[cycle[0]].body.place(None)));
        }
    }
}

/// A view looks for a bare name in its own schema first.
fn first_schema(node: &Node) -> Option<&str> {
    match node.table.parts.as_slice() {
        [schema, _] if node.is_view() => Some(schema),
        _ => None,
    }
}

/// `names` are the members of a cycle, with the first repeated at the end.
pub fn cycle_problem(names: &[&str]) -> Problem {
    match names {
        [name, _] => Problem::new(format!("{name} reads its own table, which it replaces"))
            .help("rename the model, or give it an incremental `@kind` or `materialized` if it is meant to add to its table"),
        _ => Problem::new(format!("these models read each other in a cycle: {}", names.join(" → ")))
            .help("a table that a constraint or a hand-made view names counts as read"),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::project;

    #[test]
    fn a_node_waits_for_what_its_query_and_its_checks_read() {
        let (project, problems) = project(&[
            ("a", "SELECT * FROM c"),
            ("b", "-- @constraint: references(id, d, id)\nSELECT 1 AS id"),
            ("c", "SELECT * FROM elsewhere"),
            ("d", "SELECT 1 AS id"),
        ]);
        assert_eq!(problems, [""; 0]);
        assert_eq!(project.graph.order, [2, 0, 3, 1]);
    }

    #[test]
    fn a_cycle_is_reported_once_with_its_members() {
        let (_, problems) = project(&[
            ("a", "SELECT * FROM b"),
            ("b", "SELECT * FROM a"),
            ("c", "SELECT * FROM b"),
        ]);
        assert_eq!(
            problems,
            ["these models read each other in a cycle: a → b → a"]
        );
    }

    #[test]
    fn only_an_incremental_model_may_read_its_own_table() {
        let (project, problems) = project(&[
            ("a", "SELECT * FROM a"),
            ("b", "-- @kind: append\nSELECT * FROM b"),
        ]);
        assert_eq!(problems, [""; 0]);
        let refusals = Vec::from_iter(project.node_problems().map(|problem| &problem.message));
        assert_eq!(refusals, ["a reads its own table, which it replaces"]);
    }
}
