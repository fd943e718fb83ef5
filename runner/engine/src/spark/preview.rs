//! Lets checks read a draft under its model's name, as they do in a DuckDB transaction. The name,
//! and each view over it, gets a stand-in in schemas that last as long as the draft.

use std::collections::HashSet;

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::{Dialect, TableId, TableName};

use super::catalog;
use super::connection::Connection;
use super::shadow::Shadow;
use crate::SqlResult;

pub struct Preview<'a> {
    connection: &'a Connection,
    shadow: &'a Shadow,
    seen: HashSet<TableId>,
}

impl<'a> Preview<'a> {
    /// Makes `table` stand for `version`.
    pub fn of(
        connection: &'a Connection,
        shadow: &'a Shadow,
        table: &TableId,
        version: &TableName,
    ) -> SqlResult<Self> {
        let preview = Self {
            connection,
            shadow,
            seen: HashSet::new(),
        };
        preview.add(table, &format!("SELECT * FROM {}", version.sql(&Spark)))?;
        Ok(preview)
    }

    /// Gives the name a stand-in if it is a view that reads the draft, however far down.
    pub fn follow(&mut self, name: &TableName) -> SqlResult<()> {
        let id = self.connection.search_path.resolve(name);
        if !self.connection.search_path.is_own_database(&id.database)
            || self.shadow.has(&id)
            || !self.seen.insert(id.clone())
        {
            return Ok(());
        }
        // A name that is not there is left for the check to report.
        let entries = catalog::entries(&self.connection.session, &id.schema, &id.table);
        let entry = entries.unwrap_or_default().pop();
        let Some(query) = entry.and_then(|entry| entry.view_text) else {
            return Ok(());
        };
        for read in tables_in_tokens(&Spark.lexicon().code(&query).unwrap_or_default()) {
            self.follow(&read)?;
        }
        let redirected = self.shadow.redirect(&query, &self.connection.search_path);
        if redirected == query {
            return Ok(());
        }
        self.add(&id, &self.connection.redirected(&redirected))
    }

    fn add(&self, id: &TableId, query: &str) -> SqlResult<()> {
        let session = &self.connection.session;
        let schema = Spark.identifier(&self.shadow.schema_for(&id.schema));
        session.execute(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"))?;
        session.execute(&format!(
            "CREATE OR REPLACE VIEW {schema}.{} AS {query}",
            Spark.identifier(&id.table)
        ))?;
        self.shadow.add(id.clone());
        Ok(())
    }
}
