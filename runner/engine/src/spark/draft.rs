//! A model's change as a new version. Each version is a table of its own that is written once, and
//! the model's name is a view of one of them. `ALTER VIEW` is the only step that readers see, and
//! the marker is in the view's text, so that it changes with the rows.
//!
//! A version's quarantined rows are a second table with the same number, so that moving the model's
//! view decides for both. The quarantine's own view is moved after it, and only readers use that.

use chrono::Utc;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::{Column, Dialect, Select, TableId, TableName};

use super::catalog;
use super::connection::Connection;
use super::preview::Preview;
use super::shadow::Shadow;
use crate::{
    Alteration, Draft, Existing, FileNotes, Marker, Published, Replaced, SqlError, SqlResult,
    Staged,
};

/// Stands between the model's name and the number of a version.
const VERSION: &str = "__rowgate_v";
/// Follows the number in the name of a version's quarantined rows.
const QUARANTINE: &str = "_quarantine";

pub struct Version<'a> {
    connection: &'a Connection,
    table: TableName,
    id: TableId,
    /// Where the version and its view go.
    schema: String,
    made_schema: bool,
    /// The view's text when the draft began.
    published: Option<String>,
    number: i64,
    /// What is to be dropped with the draft, each with its keyword: `TABLE` or `VIEW`.
    written: Vec<(TableName, &'static str)>,
    /// The quoted columns of the old rows that stay, and the query that gives those rows.
    kept_columns: String,
    kept_query: String,
    quarantine: Option<QuarantineView>,
}

/// What is to become of the quarantine's view once the version is published.
struct QuarantineView {
    id: TableId,
    is_dropped: bool,
}

impl<'a> Version<'a> {
    pub fn begin(
        connection: &'a Connection,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Self> {
        let id = connection.search_path.resolve(table);
        if !format!("{}{}", id.schema, id.table)
            .chars()
            .all(|ch| ch.is_ascii_alphanumeric() || ch == '_')
        {
            return Err(SqlError::new(
                "on Spark, a model's name and folder may hold only A-Z, a-z, 0-9 and _",
            ));
        }
        let has_schema = !connection
            .session
            .query(&format!("SHOW SCHEMAS LIKE '{}'", id.schema))?
            .is_empty();
        let published = if has_schema {
            view_text(connection, &id)?
        } else {
            None
        };
        let marker_now = published.as_deref().map(Marker::parse);
        let marker_at_start = existing.map(|existing| existing.marker.clone());
        if marker_now != marker_at_start {
            return Err(changed_meanwhile(&id));
        }
        let schema = match &connection.shadow {
            Some(shadow) => shadow.schema_for(&id.schema),
            None => id.schema.clone(),
        };
        let made_schema = !has_schema || connection.shadow.is_some();
        if made_schema {
            connection.session.execute(&format!(
                "CREATE SCHEMA IF NOT EXISTS {}",
                Spark.identifier(&schema)
            ))?;
        }
        // Numbers rise even where the clocks of two machines disagree.
        let previous = published.as_deref().and_then(number_in).unwrap_or(0);
        let number = Utc::now().timestamp_micros().max(previous + 1);
        Ok(Self {
            connection,
            table: table.clone(),
            id,
            schema,
            made_schema,
            published,
            number,
            written: Vec::new(),
            kept_columns: String::new(),
            kept_query: String::new(),
            quarantine: None,
        })
    }

    fn named(&self, table: String) -> TableName {
        TableName {
            parts: vec![
                self.connection.search_path.database.clone(),
                self.schema.clone(),
                table,
            ],
        }
    }

    fn version(&self, suffix: &str) -> TableName {
        self.named(format!("{}{VERSION}{}{suffix}", self.id.table, self.number))
    }

    fn create(&mut self, object: &'static str, name: &TableName, query: &str) -> SqlResult<()> {
        let head = format!("CREATE {object} {} AS ", name.sql(&Spark));
        let redirected = self.connection.redirected(query);
        // An offset into a redirected query would point at the wrong place in the user's text.
        let in_query = |error: SqlError| SqlError {
            offset: error
                .offset
                .and_then(|at| at.checked_sub(head.len()))
                .filter(|_| redirected == query),
            ..error
        };
        self.written.push((name.clone(), object));
        self.connection
            .session
            .execute(&format!("{head}{redirected}"))
            .map_err(in_query)
    }

    fn write(&mut self, table: TableName, query: &str) -> SqlResult<Staged> {
        self.create("TABLE", &table, query)?;
        let count = self
            .connection
            .session
            .value(&format!("SELECT count(*) FROM {}", table.sql(&Spark)))?;
        Ok(Staged {
            table,
            rows: count.and_then(|rows| rows.parse().ok()),
        })
    }

    fn remove(&self, name: &TableName, object: &str) {
        // What cannot be dropped now is dropped with the superseded versions later.
        let _ = self
            .connection
            .session
            .execute(&format!("DROP {object} IF EXISTS {}", name.sql(&Spark)));
    }

    fn move_quarantine_view(&self) -> SqlResult<()> {
        let Some(QuarantineView { id, is_dropped }) = &self.quarantine else {
            return Ok(());
        };
        let session = &self.connection.session;
        let view = self.named(id.table.clone()).sql(&Spark);
        if *is_dropped {
            return session.execute(&format!("DROP VIEW IF EXISTS {view}"));
        }
        let is_there = !catalog::entries(session, &self.schema, &id.table)?.is_empty();
        let verb = if is_there { "ALTER" } else { "CREATE" };
        let (marker, rows) = (
            Marker::of_quarantine(),
            self.version(QUARANTINE).sql(&Spark),
        );
        session.execute(&format!(
            "{verb} VIEW {view} AS SELECT /* {marker} */ * FROM {rows}"
        ))?;
        if let Some(shadow) = &self.connection.shadow {
            shadow.add(id.clone());
        }
        Ok(())
    }

    /// Readers may still be on the previous version, and anything newer may be another run's draft.
    fn remove_older_than(&self, previous: i64) -> SqlResult<()> {
        let prefix = format!("{}{VERSION}", self.id.table);
        let session = &self.connection.session;
        for entry in catalog::entries(session, &self.schema, &format!("{prefix}*"))? {
            let number = entry.name.strip_prefix(&prefix).and_then(leading_number);
            if number.is_some_and(|number| number < previous) {
                let object = if entry.view_text.is_some() {
                    "VIEW"
                } else {
                    "TABLE"
                };
                self.remove(&self.named(entry.name), object);
            }
        }
        Ok(())
    }
}

/// The text of the view that has the name, or `None` if the name is free.
fn view_text(connection: &Connection, id: &TableId) -> SqlResult<Option<String>> {
    let name = format!("{}.{}", id.schema, id.table);
    let Some(entry) = catalog::entries(&connection.session, &id.schema, &id.table)?.pop() else {
        return Ok(None);
    };
    match entry.view_text {
        None => Err(SqlError::new(format!(
            "{name} is a table, and Spark cannot put a view in its place without readers finding nothing there; \
             rename it, create a view of it called {name}, and run with --adopt"
        ))),
        text => Ok(text),
    }
}

fn changed_meanwhile(id: &TableId) -> SqlError {
    SqlError::new(format!(
        "{}.{} was published by someone else during this run; run again",
        id.schema, id.table
    ))
}

fn number_in(view_text: &str) -> Option<i64> {
    leading_number(view_text.rsplit_once(VERSION)?.1)
}

fn leading_number(text: &str) -> Option<i64> {
    text.split(['_', '`']).next()?.parse().ok()
}

/// Each column after the alterations: its quoted name, and its value in an old row.
fn altered_columns(old: &[Column], alterations: &[Alteration]) -> Vec<(String, String)> {
    let names = old.iter().map(|column| Spark.identifier(&column.name));
    let mut columns: Vec<_> = names.map(|name| (name.clone(), name)).collect();
    for alteration in alterations {
        let altered = Spark.identifier(alteration.column());
        match alteration {
            Alteration::Add { sql_type, .. } => {
                columns.push((altered, format!("CAST(NULL AS {sql_type})")))
            }
            Alteration::Drop { .. } => columns.retain(|(name, _)| *name != altered),
            Alteration::Widen { sql_type, .. } => {
                for (name, value) in columns.iter_mut().filter(|(name, _)| *name == altered) {
                    *value = format!("CAST({name} AS {sql_type})");
                }
            }
        }
    }
    columns
}

impl Draft for Version<'_> {
    fn replace(&mut self, query: &str, as_view: bool) -> SqlResult<Staged> {
        let table = self.version("");
        if !as_view {
            return self.write(table, query);
        }
        self.create("VIEW", &table, query)?;
        Ok(Staged { table, rows: None })
    }

    /// A version is written once.
    fn can_replace_again(&self) -> bool {
        false
    }

    fn stage(&mut self, query: &str) -> SqlResult<Staged> {
        self.write(
            self.version(&format!("_batch{}", self.written.len())),
            query,
        )
    }

    fn stage_batch(&mut self, query: &str) -> SqlResult<Staged> {
        self.stage(query)
    }

    fn make_room(
        &mut self,
        alterations: &[Alteration],
        replaced: &Replaced,
        batch: &TableName,
    ) -> SqlResult<String> {
        let old = self.table.sql(&Spark);
        let columns = altered_columns(&self.connection.columns(&old)?, alterations);
        let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
        let values: Vec<String> = columns
            .iter()
            .map(|(name, value)| format!("{value} AS {name}"))
            .collect();
        self.kept_columns = names.join(", ");
        let altered = format!("({})", Select::from(old).list(values));
        self.kept_query = replaced
            .remaining(&altered, &batch.sql(&Spark), &Spark)
            .to_string();
        Ok(format!("({})", self.kept_query))
    }

    fn add(&mut self, batch: &TableName) -> SqlResult<TableName> {
        let table = self.version("");
        let query = format!(
            "({}) UNION ALL SELECT {} FROM {}",
            self.kept_query,
            self.kept_columns,
            batch.sql(&Spark)
        );
        self.create("TABLE", &table, &query)?;
        Ok(table)
    }

    fn expose(&mut self, read: &[TableName]) -> SqlResult<()> {
        let connection = self.connection;
        connection
            .preview
            .borrow_mut()
            .get_or_insert_with(|| Shadow::new("draft"));
        let Some(shadow) = &*connection.preview.borrow() else {
            return Ok(());
        };
        let mut preview = Preview::of(connection, shadow, &self.id, &self.version(""))?;
        read.iter().try_for_each(|name| preview.follow(name))
    }

    /// After a crash, the quarantine's view may be a version behind, or not be there yet.
    fn waiting_rows(&self, listed: Option<&TableName>) -> SqlResult<Option<TableName>> {
        let Some(number) = self.published.as_deref().and_then(number_in) else {
            return Ok(listed.cloned());
        };
        let table = format!("{}{VERSION}{number}{QUARANTINE}", self.id.table);
        let is_there =
            !catalog::entries(&self.connection.session, &self.id.schema, &table)?.is_empty();
        Ok(is_there.then(|| TableName {
            parts: vec![self.id.schema.clone(), table],
        }))
    }

    fn replace_quarantine(&mut self, table: &TableName, query: Option<&str>) -> SqlResult<()> {
        if let Some(query) = query {
            self.create("TABLE", &self.version(QUARANTINE), query)?;
        }
        let id = self.connection.search_path.resolve(table);
        self.quarantine = Some(QuarantineView {
            id,
            is_dropped: query.is_none(),
        });
        Ok(())
    }

    /// No user's statement runs on Spark.
    fn notice_changes(&mut self) -> SqlResult<()> {
        Ok(())
    }

    fn dropped(&self) -> &[String] {
        &[]
    }

    /// A model's files are Spark's to read.
    fn take_file_notes(&mut self) -> FileNotes {
        FileNotes::default()
    }

    fn publish(mut self: Box<Self>, marker: &Marker) -> SqlResult<Published> {
        let connection = self.connection;
        let version = self.version("");
        // If another run has moved the view since the draft began, moving it again would lose that
        // run's rows.
        if connection.shadow.is_none() && view_text(connection, &self.id)? != self.published {
            return Err(changed_meanwhile(&self.id));
        }
        // If the answer is lost, the view may have moved all the same, so the version must stay.
        let quarantined = self.version(QUARANTINE);
        self.written
            .retain(|(name, _)| *name != version && *name != quarantined);
        let verb = if self.published.is_some() && connection.shadow.is_none() {
            "ALTER"
        } else {
            "CREATE"
        };
        let view = self.named(self.id.table.clone()).sql(&Spark);
        let moved = connection.session.execute(&format!(
            "{verb} VIEW {view} AS SELECT /* {marker} */ * FROM {}",
            version.sql(&Spark)
        ));
        match moved {
            Err(error) if connection.session.is_lost() && connection.shadow.is_none() => {
                return Ok(Published::Perhaps(error));
            }
            moved => moved?,
        }
        self.made_schema = false;
        if let Err(error) = self.move_quarantine_view() {
            let cause = "the model is published, but its quarantine shows the rows of the run before until the next one: ";
            return Ok(Published::Perhaps(error.prefixed(cause)));
        }
        if let Some(shadow) = &connection.shadow {
            shadow.add(self.id.clone());
        } else if let Some(previous) = self.published.as_deref().and_then(number_in) {
            // The model is published whatever happens here, and the next publish tries again.
            let _ = self.remove_older_than(previous);
        }
        Ok(Published::Surely)
    }
}

impl Drop for Version<'_> {
    fn drop(&mut self) {
        if let Some(preview) = self.connection.preview.take() {
            self.connection.drop_schemas(&preview);
        }
        for (name, object) in &self.written {
            self.remove(name, object);
        }
        if self.made_schema && self.connection.shadow.is_none() {
            // This fails, as it should, if anything has been put there.
            let _ = self.connection.session.execute(&format!(
                "DROP SCHEMA {} RESTRICT",
                Spark.identifier(&self.schema)
            ));
        }
    }
}
