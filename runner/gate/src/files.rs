//! Holds a model to what `rowgate check` would say of the data files that its query reads.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::FileNotes;

use crate::build::Build;

/// Refuses a check on a column that is in doubt, and a header that could be a row unless something names one of its columns.
pub fn refuse_doubts(build: &Build, notes: &FileNotes) -> Result<()> {
    if notes.doubts.is_empty() && notes.skipped.is_empty() {
        return Ok(());
    }
    let lexicon = build.engine.dialect().lexicon();
    let tokens = lexicon.code(build.body.query()).unwrap_or_default();
    let mut named: Vec<String> = tokens.iter().filter_map(|token| token.name()).collect();
    for check in &build.body.checks {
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
