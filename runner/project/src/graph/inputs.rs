//! The tables that a query or a check reads, and the nodes behind those names.

use std::collections::{BTreeSet, HashMap};

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::lexer::{Lexicon, TokenKind, unquote};
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::{Parser, TableName};

use super::algorithms::reachable;
use crate::{Declared, Macros, Node};

#[derive(Debug, Default)]
pub struct Inputs {
    /// The tables as the SQL names them.
    pub names: Vec<TableName>,
    /// The nodes among them, and those that hand-made views among them read.
    pub nodes: BTreeSet<usize>,
    /// For a check, the node that its table argument names.
    pub argument: Option<usize>,
}

/// All that one node reads.
#[derive(Debug, Default)]
pub(super) struct NodeInputs {
    pub query: Inputs,
    /// By the text of the rule. A check that cannot read a table has no entry.
    pub checks: HashMap<String, Inputs>,
}

/// For each check, the tables that it names: as an argument, in a subquery or in a macro.
pub(crate) fn read_by_checks(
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
    let mut tables_by_check = Vec::new();
    for check in checks {
        let mut tables = Vec::from_iter(check.table_argument().cloned());
        // A custom constraint's `args.text` is the name of its macro.
        let own_macro = macros
            .all
            .iter()
            .position(|known| known.name == check.rule.args.text);
        let mut called = Vec::from_iter(own_macro);
        for (expression, read) in check.rule.expressions().zip(&mut parsed) {
            match read {
                Ok(read) => tables.extend(read),
                Err(error) => {
                    let place = check.place.as_ref().map(|place| place.narrowed(expression));
                    problems.push(Problem::new(error.message).at(place));
                }
            }
            called.extend(macros_called(expression, macros, parser));
        }
        tables.extend(read_by_macros(called, macros, parser));
        tables_by_check.push(tables);
    }
    tables_by_check
}

/// The tables that a node's query reads through the project's macros.
pub(super) fn read_through_macros(
    node: &Node,
    macros: &Macros,
    parser: &dyn Parser,
    problems: &mut Problems,
) -> Vec<TableName> {
    let called: Vec<usize> = node
        .bodies()
        .flat_map(|body| macros_called(body.query(), macros, parser))
        .collect();
    if let Some(first) = called.first().filter(|_| node.is_view()) {
        let name = &macros.all[*first].name;
        let problem = Problem::new(format!(
            "a view cannot call `{name}`, which is not stored in the database"
        ));
        problems.push(
            problem
                .help("make the model a table")
                .at(node.body.place(None)),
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

/// The tables that these macros read, directly or through the macros that they call.
fn read_by_macros(called: Vec<usize>, macros: &Macros, parser: &dyn Parser) -> Vec<TableName> {
    let sql = |index: usize| macros.all[index].sql.as_str();
    reachable(called, |index| macros_called(sql(*index), macros, parser))
        .into_iter()
        .flat_map(|index| tables_in_macro(sql(index), parser.lexicon()))
        .collect()
}

/// The tables that a macro names in its SQL, and in the text that it gives to `query` or
/// `query_table`.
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
