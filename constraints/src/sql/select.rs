//! A query whose clauses stay apart until it is written out, so that any step can add to any of
//! them.

use std::fmt;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Select {
    /// Empty for `*`.
    list: Vec<String>,
    from: String,
    conditions: Vec<String>,
    group_by: Vec<String>,
    having: Option<String>,
    order_by: Vec<String>,
    limit: Option<u64>,
}

impl Select {
    /// All rows and columns of a table expression.
    pub fn from(table: impl Into<String>) -> Self {
        Self {
            from: table.into(),
            ..Self::default()
        }
    }

    /// Adds to the select list.
    pub fn list(mut self, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.list.extend(items.into_iter().map(Into::into));
        self
    }

    /// Adds a join of a `kind` such as `LEFT`.
    pub fn join(mut self, kind: &str, table: &str, on: &str) -> Self {
        self.from += &format!(" {kind} JOIN {table} ON {on}");
        self
    }

    /// Adds a condition to the `WHERE` clause.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.conditions.push(condition.into());
        self
    }

    pub fn filter_if_some(self, condition: Option<impl Into<String>>) -> Self {
        match condition {
            Some(condition) => self.filter(condition),
            None => self,
        }
    }

    pub fn group_by(self, group_by: Vec<String>) -> Self {
        Self { group_by, ..self }
    }

    pub fn having(self, condition: impl Into<String>) -> Self {
        Self {
            having: Some(condition.into()),
            ..self
        }
    }

    /// Adds to the `ORDER BY` clause.
    pub fn order_by(mut self, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.order_by.extend(items.into_iter().map(Into::into));
        self
    }

    pub fn limit(self, limit: Option<u64>) -> Self {
        Self { limit, ..self }
    }

    /// This query as a table expression.
    pub fn aliased(&self, alias: &str) -> String {
        format!("({self}) AS {alias}")
    }

    /// A new query that reads this one's result.
    pub fn nested(&self, alias: &str) -> Self {
        Self::from(self.aliased(alias))
    }

    /// The `FROM` clause and all that follow it.
    pub(crate) fn clauses(&self) -> String {
        let mut sql = format!("FROM {}", self.from);
        match self.conditions.as_slice() {
            [] => {}
            [only] => sql += &format!(" WHERE {only}"),
            several => sql += &format!(" WHERE ({})", several.join(") AND (")),
        }
        if !self.group_by.is_empty() {
            sql += &format!(" GROUP BY {}", self.group_by.join(", "));
        }
        if let Some(condition) = &self.having {
            sql += &format!(" HAVING {condition}");
        }
        if !self.order_by.is_empty() {
            sql += &format!(" ORDER BY {}", self.order_by.join(", "));
        }
        if let Some(limit) = self.limit {
            sql += &format!(" LIMIT {limit}");
        }
        sql
    }
}

impl fmt::Display for Select {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = if self.list.is_empty() {
            "*".to_owned()
        } else {
            self.list.join(", ")
        };
        write!(f, "SELECT {list} {}", self.clauses())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_are_written_in_order_however_they_were_added() {
        let select = Select::from("t")
            .filter("a OR b")
            .limit(Some(5))
            .join("SEMI", "u", "x = y")
            .filter("c");
        assert_eq!(
            select.to_string(),
            "SELECT * FROM t SEMI JOIN u ON x = y WHERE (a OR b) AND (c) LIMIT 5"
        );
    }
}
