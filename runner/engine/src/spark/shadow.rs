//! Stand-ins for tables. Spark has no transaction to roll back, so a dry run builds its models in
//! schemas of its own, which are dropped at its end, and the queries that read those models are
//! pointed there.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use chrono::Utc;
use rowgate_constraints::analysis::mentions;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::{Dialect, SearchPath, TableId, TableName};

pub struct Shadow {
    prefix: String,
    schemas: RefCell<BTreeSet<String>>,
    built: RefCell<HashSet<TableId>>,
}

impl Shadow {
    /// `purpose` goes into the names of the schemas.
    pub fn new(purpose: &str) -> Self {
        let prefix = format!("rowgate_{purpose}_{}_", Utc::now().timestamp_micros());
        Self {
            prefix,
            schemas: RefCell::default(),
            built: RefCell::default(),
        }
    }

    /// The schema that stands in for a real one.
    pub fn schema_for(&self, schema: &str) -> String {
        let own = format!("{}{schema}", self.prefix);
        self.schemas.borrow_mut().insert(own.clone());
        own
    }

    pub fn schemas(&self) -> BTreeSet<String> {
        self.schemas.borrow().clone()
    }

    pub fn add(&self, table: TableId) {
        self.built.borrow_mut().insert(table);
    }

    pub fn has(&self, table: &TableId) -> bool {
        self.built.borrow().contains(table)
    }

    /// Points `sql` at the stand-ins. Only the schema changes: a table keeps its own name, by which
    /// the query may qualify its columns.
    pub fn redirect(&self, sql: &str, search_path: &SearchPath) -> String {
        let mut redirected = sql.to_owned();
        let tokens = Spark.lexicon().code(sql).unwrap_or_default();
        // Replacing from the end keeps the earlier spans true.
        for (name, span) in mentions(&tokens).into_iter().rev() {
            let key = search_path.resolve(&name);
            if self.has(&key) {
                let stand_in = TableName {
                    parts: vec![self.schema_for(&key.schema), key.table],
                };
                redirected.replace_range(span, &stand_in.sql(&Spark));
            }
        }
        redirected
    }
}
