//! A model's change as a new version. Each version is a table of its own that is written once, and the model's name is a
//! view of one of them. `ALTER VIEW` is the only step that readers see, and the marker is in the view's text, so that
//! it changes with the rows.

use chrono::Utc;
use rowgate_constraints::dialect::Spark;
use rowgate_constraints::{Dialect, TableId, TableName};

use super::SparkEngine;
use super::preview::Preview;
use super::shadow::Shadow;
use crate::{
    Alteration, Draft, Existing, FileNotes, Marker, Published, Replaced, SqlError, SqlResult,
    Staged,
};

/// Stands between the model's name and the number of a version.
const VERSION: &str = "__rowgate_v";

pub struct Version<'a> {
    cluster: &'a SparkEngine,
    table: TableName,
    key: TableId,
    /// Where the version and its view go.
    schema: String,
    made_schema: bool,
    /// The view's text when the draft began.
    published: Option<String>,
    number: i64,
    /// What is to be dropped with the draft.
    written: Vec<(TableName, &'static str)>,
    /// The columns and the query of the old rows that stay.
    kept: (String, String),
}

impl<'a> Version<'a> {
    pub fn begin(
        cluster: &'a SparkEngine,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Self> {
        let key = cluster.search_path.resolve(table);
        if !format!("{}{}", key.schema, key.table)
            .chars()
            .all(|ch| ch.is_ascii_alphanumeric() || ch == '_')
        {
            return Err(SqlError::new(
                "on Spark, a model's name and folder may hold only A-Z, a-z, 0-9 and _",
            ));
        }
        let has_schema = !cluster
            .session
            .query(&format!("SHOW SCHEMAS LIKE '{}'", key.schema))?
            .is_empty();
        let published = if has_schema {
            view_text(cluster, &key)?
        } else {
            None
        };
        if published.as_deref().map(Marker::parse)
            != existing.map(|existing| existing.marker.clone())
        {
            return Err(changed_meanwhile(&key));
        }
        let schema = cluster
            .shadow
            .as_ref()
            .map_or(key.schema.clone(), |shadow| shadow.schema_for(&key.schema));
        let made_schema = !has_schema || cluster.shadow.is_some();
        if made_schema {
            cluster.session.execute(&format!(
                "CREATE SCHEMA IF NOT EXISTS {}",
                Spark.identifier(&schema)
            ))?;
        }
        // Numbers rise even where the clocks of two machines disagree.
        let number = Utc::now()
            .timestamp_micros()
            .max(published.as_deref().and_then(number_in).unwrap_or(0) + 1);
        let (table, written, kept) = (table.clone(), Vec::new(), Default::default());
        Ok(Self {
            cluster,
            table,
            key,
            schema,
            made_schema,
            published,
            number,
            written,
            kept,
        })
    }

    fn named(&self, table: String) -> TableName {
        TableName {
            parts: vec![
                self.cluster.search_path.database.clone(),
                self.schema.clone(),
                table,
            ],
        }
    }

    fn version(&self, suffix: &str) -> TableName {
        self.named(format!(
            "{}{VERSION}{}{suffix}",
            self.key.table, self.number
        ))
    }

    fn create(&mut self, object: &'static str, name: &TableName, query: &str) -> SqlResult<()> {
        let (head, redirected) = (
            format!("CREATE {object} {} AS ", name.sql(&Spark)),
            self.cluster.redirected(query),
        );
        let in_query = |error: SqlError| SqlError {
            offset: error
                .offset
                .and_then(|at| at.checked_sub(head.len()))
                .filter(|_| redirected == query),
            ..error
        };
        self.written.push((name.clone(), object));
        self.cluster
            .session
            .execute(&format!("{head}{redirected}"))
            .map_err(in_query)
    }

    fn write(&mut self, table: TableName, query: &str) -> SqlResult<Staged> {
        self.create("TABLE", &table, query)?;
        let count = self
            .cluster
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
            .cluster
            .session
            .execute(&format!("DROP {object} IF EXISTS {}", name.sql(&Spark)));
    }

    /// Readers may still be on the previous version, and anything newer may be another run's draft.
    fn remove_older_than(&self, previous: i64) -> SqlResult<()> {
        let prefix = format!("{}{VERSION}", self.key.table);
        for (name, text) in self
            .cluster
            .definitions(&self.schema, &format!("{prefix}*"))?
        {
            if name
                .strip_prefix(&prefix)
                .and_then(leading_number)
                .is_some_and(|number| number < previous)
            {
                self.remove(
                    &self.named(name),
                    if text.is_some() { "VIEW" } else { "TABLE" },
                );
            }
        }
        Ok(())
    }
}

/// The text of the view that has the name, or `None` if the name is free.
fn view_text(cluster: &SparkEngine, key: &TableId) -> SqlResult<Option<String>> {
    let name = format!("{}.{}", key.schema, key.table);
    match cluster.definitions(&key.schema, &key.table)?.pop() {
        Some((_, None)) => Err(SqlError::new(format!(
            "{name} is a table, and Spark cannot put a view in its place without readers finding nothing there; \
             rename it, create a view of it called {name}, and run with --adopt"
        ))),
        found => Ok(found.and_then(|(_, text)| text)),
    }
}

fn changed_meanwhile(key: &TableId) -> SqlError {
    SqlError::new(format!(
        "{}.{} was published by someone else during this run; run again",
        key.schema, key.table
    ))
}

fn number_in(view_text: &str) -> Option<i64> {
    leading_number(view_text.rsplit_once(VERSION)?.1)
}

fn leading_number(text: &str) -> Option<i64> {
    text.split(['_', '`']).next()?.parse().ok()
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

    fn stage(&mut self, query: &str) -> SqlResult<Staged> {
        self.write(
            self.version(&format!("_batch{}", self.written.len())),
            query,
        )
    }

    fn make_room(
        &mut self,
        alterations: &[Alteration],
        replaced: &Replaced,
        batch: &TableName,
    ) -> SqlResult<String> {
        let old = self.table.sql(&Spark);
        let as_it_is = |name: String| (Spark.identifier(&name), Spark.identifier(&name));
        let mut columns: Vec<_> = self
            .cluster
            .columns(&old)?
            .into_iter()
            .map(|column| as_it_is(column.name))
            .collect();
        for alteration in alterations {
            match alteration {
                Alteration::Add { column, sql_type } => {
                    columns.push((
                        Spark.identifier(column),
                        format!("CAST(NULL AS {sql_type})"),
                    ));
                }
                Alteration::Drop { column } => {
                    columns.retain(|(name, _)| *name != Spark.identifier(column))
                }
                Alteration::Widen { column, sql_type } => {
                    for (name, value) in columns
                        .iter_mut()
                        .filter(|(name, _)| *name == Spark.identifier(column))
                    {
                        *value = format!("CAST({name} AS {sql_type})");
                    }
                }
            }
        }
        let without = match replaced {
            Replaced::Nothing => String::new(),
            Replaced::Where(condition) => format!(" WHERE ({condition}) IS NOT TRUE"),
            Replaced::SameKey {
                columns,
                null_matches,
            } => {
                let equals = if *null_matches { "<=>" } else { "=" };
                let same = columns.iter().map(|column| {
                    format!("__old.{0} {equals} __new.{0}", Spark.identifier(column))
                });
                format!(
                    " ANTI JOIN {} AS __new ON {}",
                    batch.sql(&Spark),
                    same.collect::<Vec<_>>().join(" AND ")
                )
            }
        };
        let (names, values): (Vec<_>, Vec<_>) = columns
            .iter()
            .map(|(name, value)| (name.as_str(), format!("{value} AS {name}")))
            .unzip();
        let query = format!(
            "SELECT * FROM (SELECT {} FROM {old}) AS __old{without}",
            values.join(", ")
        );
        self.kept = (names.join(", "), query);
        Ok(format!("({})", self.kept.1))
    }

    fn add(&mut self, batch: &TableName) -> SqlResult<TableName> {
        let (table, (columns, kept)) = (self.version(""), &self.kept);
        self.create(
            "TABLE",
            &table,
            &format!(
                "({kept}) UNION ALL SELECT {columns} FROM {}",
                batch.sql(&Spark)
            ),
        )?;
        Ok(table)
    }

    fn expose(&mut self, read: &[TableName]) -> SqlResult<()> {
        let cluster = self.cluster;
        cluster
            .preview
            .borrow_mut()
            .get_or_insert_with(|| Shadow::new("draft"));
        let Some(shadow) = &*cluster.preview.borrow() else {
            return Ok(());
        };
        let mut preview = Preview::of(cluster, shadow, &self.key, &self.version(""))?;
        read.iter().try_for_each(|name| preview.follow(name))
    }

    fn dropped(&self) -> &[String] {
        &[]
    }

    /// A model's files are Spark's to read.
    fn take_file_notes(&mut self) -> FileNotes {
        FileNotes::default()
    }

    fn publish(mut self: Box<Self>, marker: &Marker) -> SqlResult<Published> {
        let (cluster, version) = (self.cluster, self.version(""));
        // Otherwise the rows that another run has added since would be lost.
        if cluster.shadow.is_none() && view_text(cluster, &self.key)? != self.published {
            return Err(changed_meanwhile(&self.key));
        }
        // If the answer is lost, the view may have moved all the same, so the version must stay.
        self.written.retain(|(name, _)| *name != version);
        let verb = if self.published.is_some() && cluster.shadow.is_none() {
            "ALTER"
        } else {
            "CREATE"
        };
        let view = self.named(self.key.table.clone()).sql(&Spark);
        let moved = cluster.session.execute(&format!(
            "{verb} VIEW {view} AS SELECT /* {marker} */ * FROM {}",
            version.sql(&Spark)
        ));
        match moved {
            Err(error) if cluster.session.is_lost() && cluster.shadow.is_none() => {
                return Ok(Published::Perhaps(error));
            }
            moved => moved?,
        }
        self.made_schema = false;
        match (
            &cluster.shadow,
            self.published.as_deref().and_then(number_in),
        ) {
            (Some(shadow), _) => shadow.add(self.key.clone()),
            (None, Some(previous)) => drop(self.remove_older_than(previous)),
            (None, None) => {}
        }
        Ok(Published::Surely)
    }
}

impl Drop for Version<'_> {
    fn drop(&mut self) {
        if let Some(preview) = self.cluster.preview.take() {
            self.cluster.drop_schemas(&preview);
        }
        self.written
            .iter()
            .for_each(|(name, object)| self.remove(name, object));
        if self.made_schema && self.cluster.shadow.is_none() {
            // This fails, as it should, if anything has been put there.
            let _ = self.cluster.session.execute(&format!(
                "DROP SCHEMA {} RESTRICT",
                Spark.identifier(&self.schema)
            ));
        }
    }
}
