//! Writes a published table to the files that its model names.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Column, Dialect, Select};
use rowgate_engine::Engine;
use rowgate_project::Node;
use rowgate_project::export::Export;

use crate::outcome::{ModelOutcome, Status};
use crate::query::describe_node;
use crate::replace_file;

/// Every run writes the files, so one that failed or was cut short is made up for by the next.
pub fn export(node: &Node, engine: &dyn Engine, outcome: &mut ModelOutcome) {
    for export in &node.write.exports {
        let path = export.path.display().to_string();
        engine.monitor().show(format!("writing {path}"));
        match write(node, export, engine) {
            Ok(()) => outcome.exported.push(path),
            Err(problem) if outcome.problem.is_none() => {
                let problem = problem
                    .prefixed(&format!(
                        "{} is published, but {path} was not written: ",
                        node.name
                    ))
                    .help(
                        "mend the cause; the next run writes the file, even if its batch is empty",
                    )
                    .at(export.place.clone())
                    .revealed(&node.privacy(engine.dialect().lexicon()));
                outcome.status = Status::Error;
                outcome.published = true;
                outcome.message = Some(problem.message.clone());
                outcome.problem = Some(problem);
            }
            // `exported` tells which of several files were written.
            Err(_) => {}
        }
    }
}

fn write(node: &Node, export: &Export, engine: &dyn Engine) -> Result<()> {
    if let Some(prepared) = &export.prepared {
        let source = prepared
            .get()
            .ok_or_else(|| Problem::new("its rows were not prepared"))?;
        return replace_file(&export.path, |path| {
            std::fs::copy(source, path)
                .map(drop)
                .map_err(|error| Problem::io("write", path, &error))
        });
    }
    let dialect = engine.dialect();
    let table = describe_node(engine, node)?;
    let mut rows = Select::from(&table.from);
    if export.is_parquet {
        rows = rows.list(
            table
                .columns
                .iter()
                .map(|column| for_parquet(column, dialect)),
        );
    }
    replace_file(&export.path, |path| {
        engine
            .copy_to(&rows.to_string(), path, &export.options)
            .map_err(Problem::from)
    })
}

/// DuckDB would round a 128-bit integer, such as any sum of integers, to a float.
fn for_parquet(column: &Column, dialect: &dyn Dialect) -> String {
    let name = dialect.identifier(&column.name);
    let tokens = dialect.lexicon().code(&column.sql_type).unwrap_or_default();
    let mut sql_type = column.sql_type.clone();
    for (at, token) in tokens.iter().enumerate().rev() {
        // A struct's field may have such a name too, and its type then follows it.
        let is_type = tokens.get(at + 1).is_none_or(|next| next.name().is_none());
        if is_type && token.is_any(&["HUGEINT", "UHUGEINT"]) {
            sql_type.replace_range(token.span.clone(), "DECIMAL(38, 0)");
        }
    }
    if sql_type == column.sql_type {
        return name;
    }
    format!("CAST({name} AS {sql_type}) AS {name}")
}
