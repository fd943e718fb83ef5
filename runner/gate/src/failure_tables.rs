//! Keeps the offending rows of tests in the tables that the tests name.

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Select, TableName};
use rowgate_engine::Engine;
use rowgate_project::Declared;
use rowgate_project::data_test::FailureTable;
use tempfile::TempDir;

use crate::database::EngineDatabase;
use crate::outcome::{CheckOutcome, Status};

/// The tables that are yet to be written, each with the query for its rows.
#[derive(Default)]
pub struct FailureTables {
    pending: Vec<(FailureTable, String)>,
    /// Holds the rows of a refused draft, which outlive it.
    folder: Option<TempDir>,
}

pub fn are_asked_for(checks: &[Declared]) -> bool {
    checks.iter().any(|check| table_of(check).is_some())
}

fn table_of(check: &Declared) -> Option<&FailureTable> {
    check.test.as_ref()?.failure_table.as_ref()
}

impl FailureTables {
    /// Notes the tables of the checks that got a verdict.
    pub fn add(
        &mut self,
        checks: &[Declared],
        outcomes: &[CheckOutcome],
        engine: &dyn Engine,
    ) -> Result<()> {
        for check in checks {
            let is_judged = |outcome: &CheckOutcome| {
                outcome.rule == check.rule.text
                    && !matches!(outcome.status, Status::Error | Status::Skipped)
            };
            if let Some(table) = table_of(check).filter(|_| outcomes.iter().any(is_judged)) {
                self.pending
                    .push((table.clone(), table.rows.sql(&EngineDatabase(engine))?));
            }
        }
        Ok(())
    }

    /// Takes the rows out of a draft that is about to be undone. A view could not show them, so it
    /// becomes a table.
    pub fn rescue(&mut self, engine: &dyn Engine) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let folder = TempDir::new()
            .map_err(|error| Problem::io("write in", &std::env::temp_dir(), &error))?;
        let folder = self.folder.insert(folder);
        for (index, (table, query)) in self.pending.iter_mut().enumerate() {
            let path = folder.path().join(format!("{index}.parquet"));
            engine.export(&format!("{query}\n"), &path)?;
            *query = Select::from(engine.dialect().string(&path.display().to_string())).to_string();
            table.is_view = false;
        }
        Ok(())
    }

    pub fn write(self, engine: &dyn Engine) -> Result<()> {
        for (FailureTable { table, is_view, .. }, query) in &self.pending {
            let schema = TableName {
                parts: table.parts[..table.parts.len() - 1].to_vec(),
            };
            let (schema, name) = (schema.sql(engine.dialect()), table.sql(engine.dialect()));
            let (kind, other) = if *is_view {
                ("VIEW", "TABLE")
            } else {
                ("TABLE", "VIEW")
            };
            // This fails if the name stands for the right kind already.
            let _ = engine.run_script(&format!("DROP {other} IF EXISTS {name}"));
            engine
                .run_script(&format!("CREATE SCHEMA IF NOT EXISTS {schema}; CREATE OR REPLACE {kind} {name} AS {query}"))
                .map_err(|error| error.prefixed(&format!("cannot store failures in {table}: ")))?;
        }
        Ok(())
    }
}
