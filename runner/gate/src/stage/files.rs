//! Holds a node to what `rowgate check` would say of the data files that its query reads.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::{Draft, FileNotes};

use crate::compile::Compiled;

/// A warning for the lines that the reader skipped in each file that the draft has read.
pub fn file_warnings(compiled: &Compiled, draft: &mut dyn Draft) -> Result<Vec<Problem>> {
    let notes = draft.take_file_notes();
    refuse_doubts(compiled, &notes)?;
    Ok(notes
        .skipped
        .iter()
        .map(|lines| Problem::new(&lines.note))
        .collect())
}

/// Refuses a check on a column that can be read in two ways. Also refuses a header that could be a
/// row, unless the query or a check confirms it by naming one of its columns.
fn refuse_doubts(compiled: &Compiled, notes: &FileNotes) -> Result<()> {
    if notes.doubts.is_empty() && notes.skipped.is_empty() {
        return Ok(());
    }
    let lexicon = compiled.engine.dialect().lexicon();
    let tokens = lexicon.code(compiled.body.query()).unwrap_or_default();
    let mut named: Vec<String> = tokens.iter().filter_map(|token| token.name()).collect();
    for check in &compiled.body.checks {
        let names = check.rule.column_names(lexicon).unwrap_or_default();
        let is_named = |column: &str| {
            names
                .iter()
                .any(|name| name.to_lowercase() == column.to_lowercase())
        };
        if let Some((_, doubt)) = notes.doubts.iter().find(|(column, _)| is_named(column)) {
            return Err(Problem::new(doubt).at(check.place.clone()));
        }
        named.extend(names);
    }
    match notes.skipped.iter().find_map(|lines| lines.doubt(&named)) {
        Some(doubt) => Err(Problem::new(doubt)),
        None => Ok(()),
    }
}
