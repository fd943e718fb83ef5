//! Lets checks read a draft under its model's name, as they do in a DuckDB transaction. The name, and each view over
//! it, gets a stand-in in schemas that last as long as the draft.

use std::collections::HashSet;

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::{Dialect, TableId, TableName};

use super::SparkEngine;
use super::shadow::Shadow;
use crate::SqlResult;

pub struct Preview<'a> {
    cluster: &'a SparkEngine,
    shadow: &'a Shadow,
    seen: HashSet<TableId>,
}

impl<'a> Preview<'a> {
    /// Makes `table` stand for `version`.
    pub fn of(
        cluster: &'a SparkEngine,
        shadow: &'a Shadow,
        table: &TableId,
        version: &TableName,
    ) -> SqlResult<Self> {
        let preview = Self {
            cluster,
            shadow,
            seen: HashSet::new(),
        };
        preview.add(table, &format!("SELECT * FROM {}", version.sql(&Spark)))?;
        Ok(preview)
    }

    /// Gives the name a stand-in if it is a view that reads the draft, however far down.
    pub fn follow(&mut self, name: &TableName) -> SqlResult<()> {
        let key = self.cluster.search_path.resolve(name);
        if !self.cluster.search_path.is_own_database(&key.database)
            || self.shadow.has(&key)
            || !self.seen.insert(key.clone())
        {
            return Ok(());
        }
        // A name that is not there is left for the check to report.
        let found = self
            .cluster
            .definitions(&key.schema, &key.table)
            .unwrap_or_default()
            .pop();
        let Some((_, Some(query))) = found else {
            return Ok(());
        };
        for read in tables_in_tokens(&Spark.lexicon().code(&query).unwrap_or_default()) {
            self.follow(&read)?;
        }
        let redirected = self.shadow.redirect(&query, &self.cluster.search_path);
        if redirected == query {
            return Ok(());
        }
        self.add(&key, &self.cluster.redirected(&redirected))
    }

    fn add(&self, key: &TableId, query: &str) -> SqlResult<()> {
        let (session, schema) = (
            &self.cluster.session,
            Spark.identifier(&self.shadow.schema_for(&key.schema)),
        );
        session.execute(&format!("CREATE SCHEMA IF NOT EXISTS {schema}"))?;
        session.execute(&format!(
            "CREATE OR REPLACE VIEW {schema}.{} AS {query}",
            Spark.identifier(&key.table)
        ))?;
        self.shadow.add(key.clone());
        Ok(())
    }
}
