//! Which table a name stands for.

use crate::TableName;

/// A table's database, schema and name in lower case, which is how the engines tell tables apart.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId {
    pub database: String,
    pub schema: String,
    pub table: String,
}

impl TableId {
    pub fn new(database: &str, schema: &str, table: &str) -> Self {
        Self {
            database: database.to_ascii_lowercase(),
            schema: schema.to_ascii_lowercase(),
            table: table.to_ascii_lowercase(),
        }
    }
}

/// The database and schema in which an unqualified name is looked up.
#[derive(Debug, Clone)]
pub struct SearchPath {
    pub database: String,
    pub schema: String,
}

impl SearchPath {
    /// The table that a query means by this name.
    pub fn resolve(&self, name: &TableName) -> TableId {
        match name.parts.as_slice() {
            [.., database, schema, table] => TableId::new(database, schema, table),
            [schema, table] if !self.is_own_database(schema) => self.table_id(schema, table),
            _ => self.table_id(&self.schema, name.table()),
        }
    }

    /// A table in this database.
    pub fn table_id(&self, schema: &str, table: &str) -> TableId {
        TableId::new(&self.database, schema, table)
    }

    pub fn is_own_database(&self, database: &str) -> bool {
        database.eq_ignore_ascii_case(&self.database)
    }

    /// All three parts of a model's `table` or `schema.table`, so that the schema cannot be taken
    /// for a database. A model in an attached database has all three already.
    pub fn full_name(&self, table: &TableName) -> TableName {
        let schema = match table.parts.as_slice() {
            [_, _, _] => return table.clone(),
            [schema, _] => schema,
            _ => &self.schema,
        };
        TableName {
            parts: vec![
                self.database.clone(),
                schema.clone(),
                table.table().to_owned(),
            ],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_table_resolves_to_one_id() {
        let path = SearchPath {
            database: "Shop".to_owned(),
            schema: "main".to_owned(),
        };
        let resolve = |name: &str| path.resolve(&TableName::parse(name).unwrap());
        for name in ["Orders", "main.orders", "shop.orders", "SHOP.main.orders"] {
            assert_eq!(
                resolve(name),
                TableId::new("shop", "main", "orders"),
                "{name}"
            );
        }
        assert_eq!(resolve("raw.orders"), TableId::new("shop", "raw", "orders"));
        assert_eq!(
            resolve("crm.main.orders"),
            TableId::new("crm", "main", "orders")
        );
    }
}
