//! The tables that a query or a check reads, and the models behind those names.

use std::collections::{BTreeSet, HashMap};

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::lexer::{Kind as TokenKind, Lexicon, unquote};
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::{Parser, TableName};

use crate::{Declared, Macros, Node, Project};

#[derive(Debug, Default)]
pub struct Inputs {
    /// The tables as the SQL names them.
    pub names: Vec<TableName>,
    /// The models among them, and those that hand-made views among them read.
    pub nodes: BTreeSet<usize>,
    /// For a check, the model that its table argument names.
    pub argument: Option<usize>,
}

/// All that one model reads.
#[derive(Debug, Default)]
pub(super) struct ModelInputs {
    pub query: Inputs,
    /// By the text of the rule. A check that cannot read a table has no entry.
    pub checks: HashMap<String, Inputs>,
}

impl Project {
    /// Adds a check that is declared outside its node's file, and makes the node wait for what the check reads.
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

    /// The models whose rows decide what these give: themselves, and whatever the views among them read.
    pub fn behind(&self, models: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        let mut waiting = Vec::from_iter(models);
        while let Some(model) = waiting.pop() {
            if reached.insert(model) && self.nodes[model].is_view() {
                waiting.extend(&self.graph.query_inputs(model).nodes);
            }
        }
        reached
    }

    /// The models whose rows a check of `model` reads, besides the rows that it judges.
    pub fn behind_check(&self, model: usize, check: &Declared) -> BTreeSet<usize> {
        self.behind(self.graph.check_inputs(model, check).nodes.iter().copied())
    }
}

/// For each check, the tables that it names: as an argument, in a subquery or in a macro.
pub(super) fn read_by_checks(
    checks: &[Declared],
    macros: &Macros,
    parser: &dyn Parser,
    problems: &mut Problems,
) -> Vec<Vec<TableName>> {
    let expressions = checks.iter().flat_map(|check| check.rule.expressions());
    let queries: Vec<String> = expressions
        .map(|expression| format!("SELECT ({expression})"))
        .collect();
    let mut parsed = parser
        .tables_read(&queries.iter().map(String::as_str).collect::<Vec<_>>())
        .into_iter();
    let read_by = |check: &Declared| {
        let mut tables = Vec::from_iter(check.table_argument().cloned());
        let mut called = Vec::from_iter(
            macros
                .all
                .iter()
                .position(|known| known.name == check.rule.args.text),
        );
        for (expression, read) in check.rule.expressions().zip(&mut parsed) {
            let place = check.place.as_ref().map(|place| place.narrowed(expression));
            let read = read.map_err(|error| Problem::new(error.message).at(place));
            tables.extend(problems.note(read).unwrap_or_default());
            called.extend(macros_called(expression, macros, parser));
        }
        tables.extend(read_by_macros(called, macros, parser));
        tables
    };
    checks.iter().map(read_by).collect()
}

/// The tables that a model's query reads through the project's macros.
pub(super) fn read_through_macros(
    model: &Node,
    macros: &Macros,
    parser: &dyn Parser,
    problems: &mut Problems,
) -> Vec<TableName> {
    let called: Vec<usize> = model
        .bodies()
        .flat_map(|body| macros_called(body.query(), macros, parser))
        .collect();
    if let Some(first) = called.first().filter(|_| model.is_view()) {
        let name = &macros.all[*first].name;
        let problem = Problem::new(format!(
            "a view cannot call `{name}`, which is not stored in the database"
        ));
        problems.push(
            problem
                .help("make the model a table")
                .at(model.body.place(None)),
        );
    }
    read_by_macros(called, macros, parser)
}

/// The positions in `macros` of those that the SQL calls.
fn macros_called(sql: &str, macros: &Macros, parser: &dyn Parser) -> Vec<usize> {
    if macros.all.is_empty() {
        return Vec::new();
    }
    let tokens = parser.lexicon().code(sql).unwrap_or_default();
    let calls = tokens
        .windows(2)
        .filter(|pair| pair[1].is("("))
        .filter_map(|pair| pair[0].name());
    calls
        .filter_map(|name| {
            macros
                .all
                .iter()
                .position(|known| known.name.eq_ignore_ascii_case(&name))
        })
        .collect()
}

/// The tables that these macros read, and the macros that they call.
fn read_by_macros(mut waiting: Vec<usize>, macros: &Macros, parser: &dyn Parser) -> Vec<TableName> {
    let (mut seen, mut tables) = (BTreeSet::new(), Vec::new());
    while let Some(index) = waiting.pop() {
        if seen.insert(index) {
            let sql = &macros.all[index].sql;
            waiting.extend(macros_called(sql, macros, parser));
            tables.extend(tables_in_macro(sql, parser.lexicon()));
        }
    }
    tables
}

/// Those that it names in SQL, and in the text that it gives to `query` or `query_table`.
fn tables_in_macro(sql: &str, lexicon: Lexicon) -> Vec<TableName> {
    let tokens = lexicon.code(sql).unwrap_or_default();
    let mut tables = tables_in_tokens(&tokens);
    for [function, open, text] in tokens.array_windows() {
        if !open.is("(") || text.kind != TokenKind::String {
            continue;
        }
        if function.is("query_table") {
            tables.extend(TableName::parse(&unquote(text.text)).ok());
        } else if function.is("query") {
            tables.extend(tables_in_tokens(
                &lexicon.code(&unquote(text.text)).unwrap_or_default(),
            ));
        }
    }
    tables
}
