//! Which table a name stands for.

use rowgate_constraints::TableName;

use super::Model;

/// A table's schema and name in lower case, which is how the engines tell tables apart.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableKey {
    pub schema: String,
    pub table: String,
}

/// The database and schema in which a name with none is looked up.
#[derive(Debug, Clone)]
pub struct Home {
    pub database: String,
    pub schema: String,
}

impl Home {
    /// `None` for a name in another database.
    pub fn key(&self, name: &TableName) -> Option<TableKey> {
        let is_own = |database: &String| database.eq_ignore_ascii_case(&self.database);
        let (schema, table) = match name.parts.as_slice() {
            [table] => (&self.schema, table),
            [database, table] if is_own(database) => (&self.schema, table),
            [schema, table] => (schema, table),
            [database, schema, table] if is_own(database) => (schema, table),
            _ => return None,
        };
        Some(TableKey { schema: schema.to_ascii_lowercase(), table: table.to_ascii_lowercase() })
    }

    /// A model's table with all three parts, which cannot be mistaken for another.
    pub fn full_name(&self, table: &TableName) -> TableName {
        let schema = if let [schema, _] = table.parts.as_slice() { schema } else { &self.schema };
        TableName { parts: vec![self.database.clone(), schema.clone(), table.table().to_owned()] }
    }

    pub fn key_of_model(&self, model: &Model) -> Option<TableKey> {
        self.key(&self.full_name(&model.table))
    }
}
