//! Finds the references whose parent rows come from a data file. A file can lose a key with no
//! build in between to refuse that.

use std::collections::HashSet;

use rowgate_constraints::TableName;
use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::lexer::{Token, TokenKind, unquote};
use rowgate_constraints::source::Source;
use rowgate_project::Declared;

use crate::compile::Compiled;

/// Whether the reference names a file, or a view that reads one, directly or through other views.
pub fn parent_reads_a_file(compiled: &Compiled, reference: &Declared) -> bool {
    if matches!(reference.rule.args.table, Some(Source::File { .. })) {
        return true;
    }
    let context = compiled.context;
    let graph = &context.project.graph;
    let lexicon = compiled.engine.dialect().lexicon();
    let search_path = compiled.engine.search_path();
    let resolve = |name: &TableName| search_path.resolve(name);

    let named = &graph.check_inputs(compiled.index, reference).names;
    let mut waiting: Vec<_> = named.iter().map(resolve).collect();
    let mut queries = Vec::new();
    for parent in context.project.behind_check(compiled.index, reference) {
        if context.node(parent).is_view() {
            queries.push(context.node(parent).body.query());
            waiting.extend(graph.query_inputs(parent).names.iter().map(resolve));
        }
    }
    let mut seen = HashSet::new();
    while let Some(table) = waiting.pop() {
        if let Some(query) = context.hand_made_view(&table)
            && seen.insert(table.clone())
        {
            queries.push(query);
            for name in tables_in_tokens(&lexicon.code(query).unwrap_or_default()) {
                // A bare name in a view may also mean a table in the view's own schema.
                waiting.extend([
                    resolve(&name),
                    search_path.table_id(&table.schema, name.table()),
                ]);
            }
        }
    }
    queries
        .into_iter()
        .any(|query| may_read_a_file(&lexicon.code(query).unwrap_or_default()))
}

/// Errs towards true, which costs only a scan of the old rows.
fn may_read_a_file(query: &[Token]) -> bool {
    let is_path = |text: &str| matches!(Source::parse(text), Ok(Source::File { .. }));
    let is_reader = |name: String| {
        let name = name.to_lowercase();
        name.starts_with("read_") || name.ends_with("_scan") || name.ends_with("_read")
    };
    let quotes_path = query.iter().any(|token| {
        matches!(token.kind, TokenKind::String | TokenKind::QuotedName)
            && is_path(&unquote(token.text))
    });
    let calls_reader = query
        .windows(2)
        .any(|pair| pair[1].is("(") && pair[0].name().is_some_and(is_reader));
    // DuckDB reads `FROM c.csv` as a file, and Spark reads ``FROM csv.`path` ``.
    let names_file = tables_in_tokens(query)
        .iter()
        .any(|table| is_path(&table.parts.join(".")) || table.table().contains('/'));
    quotes_path || calls_reader || names_file
}
