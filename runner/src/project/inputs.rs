//! The tables that a query or a check reads, and the models behind those names.

use std::collections::{BTreeSet, HashMap};

use rowgate_constraints::TableName;
use rowgate_constraints::lexer::{Kind as TokenKind, Lexicon, unquote};

use super::{Declared, Macros, Model, Project};
use crate::engine::{Parser, tables_in_tokens};
use crate::problem::{Problem, Problems};

#[derive(Debug, Default)]
pub struct Inputs {
    /// The tables as the SQL names them.
    pub names: Vec<TableName>,
    /// The models among them, and those that hand-made views among them read.
    pub models: BTreeSet<usize>,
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
    /// Whether a check that may read tables was added after the graph was made, as JSON checks are.
    pub(crate) fn has_unread_checks(&self) -> bool {
        (0..self.models.len()).any(|model| !self.unread_checks(model).is_empty())
    }

    /// Makes the models of such checks wait for what those read.
    pub(crate) fn read_added_checks(&mut self, parser: &dyn Parser) -> Result<(), Problems> {
        let mut problems = Problems::default();
        for model in 0..self.models.len() {
            let checks = self.unread_checks(model);
            for (check, names) in checks.iter().zip(read_by_checks(&checks, &self.macros, parser, &mut problems)) {
                self.graph.add_check_inputs(model, check, names, parser);
            }
        }
        self.graph.sort();
        self.graph.report_cycles(&self.models, &mut problems);
        problems.or(())
    }

    fn unread_checks(&self, model: usize) -> Vec<Declared> {
        let checks = self.models[model].published_checks().iter();
        checks.filter(|check| check.may_query_tables() && !self.graph.knows_check(model, check)).cloned().collect()
    }

    /// The models whose rows decide what these give: themselves, and whatever the views among them read.
    pub fn behind(&self, models: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        let mut waiting = Vec::from_iter(models);
        while let Some(model) = waiting.pop() {
            if reached.insert(model) && self.models[model].is_view() {
                waiting.extend(&self.graph.query_inputs(model).models);
            }
        }
        reached
    }

    /// The models whose rows a check of `model` reads, besides the rows that it judges.
    pub fn behind_check(&self, model: usize, check: &Declared) -> BTreeSet<usize> {
        self.behind(self.graph.check_inputs(model, check).models.iter().copied())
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
    let queries: Vec<String> = expressions.map(|expression| format!("SELECT ({expression})")).collect();
    let mut parsed = parser.tables_read(&queries.iter().map(String::as_str).collect::<Vec<_>>()).into_iter();
    let read_by = |check: &Declared| {
        let mut tables = Vec::from_iter(check.table_argument().cloned());
        let mut called = Vec::from_iter(macros.all.iter().position(|known| known.name == check.rule.args.text));
        for (expression, read) in check.rule.expressions().zip(&mut parsed) {
            let place = check.place.as_ref().map(|place| place.narrowed(expression));
            let read = read.map_err(|error| Problem::from(error).at(place));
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
    model: &Model,
    macros: &Macros,
    parser: &dyn Parser,
    problems: &mut Problems,
) -> Vec<TableName> {
    let called: Vec<usize> = model.bodies().flat_map(|body| macros_called(body.query(), macros, parser)).collect();
    if let Some(first) = called.first().filter(|_| model.is_view()) {
        let name = &macros.all[*first].name;
        let problem = Problem::new(format!("a view cannot call `{name}`, which is not stored in the database"));
        problems.push(problem.help("make the model a table").at(model.body.place(None)));
    }
    read_by_macros(called, macros, parser)
}

/// The positions in `macros` of those that the SQL calls.
fn macros_called(sql: &str, macros: &Macros, parser: &dyn Parser) -> Vec<usize> {
    if macros.all.is_empty() {
        return Vec::new();
    }
    let tokens = parser.lexicon().code(sql).unwrap_or_default();
    let calls = tokens.windows(2).filter(|pair| pair[1].is("(")).filter_map(|pair| pair[0].name());
    calls.filter_map(|name| macros.all.iter().position(|known| known.name.eq_ignore_ascii_case(&name))).collect()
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
            tables.extend(tables_in_tokens(&lexicon.code(&unquote(text.text)).unwrap_or_default()));
        }
    }
    tables
}
