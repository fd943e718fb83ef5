//! Reads as text those columns of a JSON file that DuckDB's own types would change.
//!
//! It keeps the quotes in a column of mixed types, rounds long whole numbers to a DOUBLE, and guesses whether a date has
//! its day or its month first.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::{Column, Dialect, Relation, Spelling};

use crate::Result;

/// `own` are the columns that the file itself holds, and `reader` gives its reader with further options.
pub fn as_written(mut relation: Relation, own: &[Column], reader: impl Fn(&str) -> String) -> Result<Relation> {
    let is_changed = |column: &Column| {
        ["JSON", "DOUBLE", "DATE", "TIMESTAMP"].contains(&column.sql_type.as_str())
            && own.iter().any(|own| own.name == column.name)
    };
    if !own.iter().any(is_changed) {
        return Ok(Relation { from: reader(""), ..relation });
    }
    refuse_renamed(&relation)?;
    let declared = own.iter().map(|column| {
        let sql_type = if is_changed(column) { "VARCHAR" } else { &column.sql_type };
        format!("{}: {}", DuckDb.identifier(&column.name), DuckDb.string(sql_type))
    });
    let file = reader(&format!(", columns = {{{}}}", declared.collect::<Vec<_>>().join(", ")));
    let item = |column: &Column| match DuckDb.identifier(&column.name) {
        name if column.sql_type == "DOUBLE" => format!("{} AS {name}", one_spelling(&name)),
        name => name,
    };
    relation.from =
        format!("(SELECT {} FROM {file})", relation.columns.iter().map(item).collect::<Vec<_>>().join(", "));
    let texts: Vec<String> = own.iter().filter(|own| is_changed(own)).map(|column| column.name.clone()).collect();
    for column in relation.columns.iter_mut().filter(|column| column.sql_type == "JSON") {
        "VARCHAR".clone_into(&mut column.sql_type);
    }
    Ok(relation.with_text_columns(|column| texts.contains(&column.name).then_some(Spelling::Standard), &DuckDb))
}

/// In JSON, `1`, `1.0` and `1e0` are one number.
fn one_spelling(number: &str) -> String {
    format!(
        r"CASE WHEN ltrim({number}, '-0123456789') = '' THEN {number}
          ELSE regexp_replace(({number}::DOUBLE + 0)::VARCHAR, '\.0$', '') END"
    )
}

/// Beside `id`, DuckDB calls the key `ID` by the name `ID_1`, under which it would find no values.
fn refuse_renamed(relation: &Relation) -> Result<()> {
    for (key, number) in relation.columns.iter().filter_map(|column| column.name.rsplit_once('_')) {
        if let Some(other) = relation.find(key).filter(|other| other.name != key && number.parse::<u8>().is_ok()) {
            return Err(format!(
                "{} has the keys `{}` and `{key}`, which differ only in case",
                relation.name, other.name
            ));
        }
    }
    Ok(())
}
