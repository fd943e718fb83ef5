//! A parsed project.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::{Parser, Privacy, SearchPath, TableName};

use crate::graph::{cycle_problem, reachable, read_by_checks};
use crate::hooks::RunHooks;
use crate::invocation::Invocation;
use crate::keyless::Finding;
use crate::{Declared, Graph, Landmark, Macros, NamedSelections, Node, private_rules};

pub struct Project {
    pub nodes: Vec<Node>,
    pub macros: Macros,
    pub graph: Graph,
    /// What the lint found.
    pub findings: Vec<Finding>,
    /// What was left out of the project, and changes no table or verdict.
    pub warnings: Vec<Problem>,
    /// The JSON checks on tables and files that no node builds, by the relation's name.
    pub other_checks: BTreeMap<String, Vec<Declared>>,
    /// What is private in each of dbt's sources, by the bare name of its table.
    pub private_sources: Vec<(String, Privacy)>,
    /// The mistakes that stop only their own node, when its turn comes.
    pub node_errors: Problems,
    pub hooks: RunHooks,
    pub invocation: Arc<Invocation>,
    pub landmarks: Vec<Landmark>,
    pub selections: NamedSelections,
}

impl Project {
    pub fn new(nodes: Vec<Node>, macros: Macros, graph: Graph, findings: Vec<Finding>) -> Self {
        let mut project = Self {
            nodes,
            macros,
            graph,
            findings,
            warnings: Vec::new(),
            other_checks: BTreeMap::new(),
            private_sources: Vec::new(),
            node_errors: Problems::default(),
            hooks: RunHooks::default(),
            invocation: Arc::default(),
            landmarks: Vec::new(),
            selections: NamedSelections::default(),
        };
        project.refuse_self_readers();
        project
    }

    /// Unlike a longer cycle, a node that reads itself leaves the others in order. So it stops only
    /// a command that needs it.
    pub(crate) fn refuse_self_readers(&mut self) {
        for index in std::mem::take(&mut self.graph.self_readers) {
            let node = &mut self.nodes[index];
            let problem = cycle_problem(&[&node.name, &node.name]).at(node.body.place(None));
            node.unsupported.push(problem);
        }
    }

    /// The problems that keep only some nodes from being built.
    pub fn node_problems(&self) -> impl Iterator<Item = &Problem> {
        let unsupported = self.nodes.iter().flat_map(|node| &node.unsupported);
        unsupported.chain(&self.node_errors.0)
    }

    /// The schemas of its own database that its nodes are in or read from, in lower case.
    pub fn schemas(&self, search_path: &SearchPath) -> BTreeSet<String> {
        let built = self.nodes.iter().map(|node| node.id(search_path));
        let read = self
            .graph
            .names_read()
            .map(|name| search_path.resolve(name));
        let tables = built
            .chain(read)
            .filter(|table| search_path.is_own_database(&table.database));
        tables.map(|table| table.schema).collect()
    }

    /// Adds a check that is declared outside its node's file, and makes the node wait for what the
    /// check reads.
    pub fn add_check(
        &mut self,
        node: usize,
        check: Declared,
        parser: &dyn Parser,
        problems: &mut Problems,
    ) {
        if check.may_query_tables() {
            let names =
                read_by_checks(std::slice::from_ref(&check), &self.macros, parser, problems)
                    .concat();
            self.graph.add_check_inputs(node, &check, names, parser);
        }
        self.nodes[node].add_check(check);
    }

    /// These nodes and, through any views among them, the nodes that hold their rows.
    pub fn behind(&self, nodes: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        reachable(nodes, |&node| {
            if self.nodes[node].is_view() {
                self.graph.query_inputs(node).nodes.clone()
            } else {
                BTreeSet::new()
            }
        })
    }

    /// The nodes whose rows a check of `node` reads, besides the rows that it judges.
    pub fn behind_check(&self, node: usize, check: &Declared) -> BTreeSet<usize> {
        self.behind(self.graph.check_inputs(node, check).nodes.iter().copied())
    }

    /// The checks of its nodes.
    pub fn checks_mut(&mut self) -> impl Iterator<Item = &mut Declared> {
        self.nodes.iter_mut().flat_map(Node::checks_mut)
    }

    /// The node whose own table this is. The graph also finds a node by its quarantine table.
    pub fn node_of(&self, table: &TableName, parser: &dyn Parser) -> Option<usize> {
        let node = self.graph.find(table, parser)?;
        let search_path = parser.search_path();
        (self.nodes[node].id(search_path) == search_path.resolve(table)).then_some(node)
    }

    /// Tags `pii` each check that would show another table's private values.
    pub fn mask_reconciliations(&mut self, parser: &dyn Parser) {
        let checks = self
            .nodes
            .iter()
            .flat_map(Node::bodies)
            .flat_map(|body| &body.checks);
        let checks = checks.chain(self.other_checks.values().flatten());
        let to_mask: Vec<bool> = checks
            .map(|check| self.shows_private_parent(check, parser))
            .collect();
        let checks = self.nodes.iter_mut().flat_map(Node::checks_mut);
        let checks = checks.chain(self.other_checks.values_mut().flatten());
        for (check, _) in checks.zip(to_mask).filter(|(_, is_masked)| *is_masked) {
            check.notes.make_private();
        }
    }

    /// A reconciliation shows the other table's groups and sums. A reference shows only its own keys.
    pub fn shows_private_parent(&self, check: &Declared, parser: &dyn Parser) -> bool {
        let Some(table) = check.table_argument().filter(|_| !check.is_reference()) else {
            return false;
        };
        let privacy = self.privacy_of(table, parser);
        let mut shown = check.rule.per.iter().chain(&check.rule.args.parent_columns);
        shown.any(|column| privacy.hides(column))
    }

    /// What the project keeps private in a table.
    pub fn privacy_of(&self, table: &TableName, parser: &dyn Parser) -> Privacy {
        let privacy = match self.graph.find(table, parser) {
            Some(node) => self.nodes[node].privacy(parser.lexicon()),
            None => self.privacy_of_source(table),
        };
        let is_table = |name: &str| {
            TableName::parse(name)
                .is_ok_and(|name| name.table().eq_ignore_ascii_case(table.table()))
        };
        let checks = self
            .other_checks
            .iter()
            .filter(|(name, _)| is_table(name))
            .flat_map(|(_, checks)| checks);
        privacy.with_rules(private_rules(checks), parser.lexicon())
    }

    fn privacy_of_source(&self, table: &TableName) -> Privacy {
        let mut candidates = self.private_sources.iter().filter(|(name, privacy)| {
            name.eq_ignore_ascii_case(table.table()) && *privacy != Privacy::Nothing
        });
        match (candidates.next(), candidates.next()) {
            (None, _) => Privacy::Nothing,
            (Some((_, only)), None) => only.clone(),
            // Several sources have a table of this name, and it is not known which is meant.
            (Some(_), Some(_)) => Privacy::Everything,
        }
    }
}
