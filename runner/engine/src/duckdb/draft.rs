//! A model's change as a DuckDB transaction. The transaction is the stage: rows are written once, under their final
//! name, and nobody else sees them until the commit.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, TableName};

use super::catalog;
use super::connection::Connection;
use super::files::{Load, Target};
use crate::draft::same_key;
use crate::{
    Access, Alteration, Attachment, Draft, Existing, FileNotes, Marker, Published, Replaced,
    SqlResult, Staged,
};

pub struct Transaction<'a> {
    connection: &'a Connection,
    table: TableName,
    /// Whether the name now stands for a view, or `None` if it is free.
    is_view: Option<bool>,
    note: String,
    attachments: Vec<Attachment>,
    /// The statements that put the user's column comments back after a rebuild.
    restored_comments: String,
    dropped: Vec<String>,
    file_notes: FileNotes,
    staged: Vec<TableName>,
    /// Where its statements start in the session's journal. It is 0 unless earlier models share
    /// the transaction.
    mark: usize,
    /// Whether a user's statements have run in it.
    has_run_scripts: bool,
    is_published: bool,
}

impl<'a> Transaction<'a> {
    pub fn begin(
        connection: &'a Connection,
        table: &TableName,
        existing: Option<&Existing>,
    ) -> SqlResult<Self> {
        let mark = connection.session.begin()?;
        let draft = Self {
            connection,
            table: table.clone(),
            is_view: existing.map(|existing| existing.is_view),
            note: existing
                .map(|existing| existing.note.clone())
                .unwrap_or_default(),
            attachments: existing
                .map(|existing| existing.attachments.clone())
                .unwrap_or_default(),
            restored_comments: String::new(),
            dropped: Vec::new(),
            file_notes: FileNotes::default(),
            staged: Vec::new(),
            mark,
            has_run_scripts: false,
            is_published: false,
        };
        if let ([database, schema, _], None) = (table.parts.as_slice(), existing)
            && *schema != connection.search_path.schema
        {
            let schema = TableName {
                parts: vec![database.clone(), schema.clone()],
            };
            connection.session.execute(&format!(
                "CREATE SCHEMA IF NOT EXISTS {}",
                schema.sql(&DuckDb)
            ))?;
        }
        Ok(draft)
    }

    fn name(&self) -> String {
        self.table.sql(&DuckDb)
    }

    /// Runs `head` followed by a user's query.
    fn run(&mut self, head: &str, query: &str, target: Target) -> SqlResult<()> {
        self.connection.make_macros_for(query)?;
        // Starting again would run the earlier models of this transaction again, after they were judged.
        let may_start_again = self.mark == 0 && !self.has_run_scripts && target != Target::View;
        let load = Load {
            session: &self.connection.session,
            files: &self.connection.files,
            query,
            target,
        };
        let notes = load.run(head, may_start_again)?;
        // A later query of the draft may only cast the rows of an earlier one.
        if !notes.doubts.is_empty() || !notes.skipped.is_empty() {
            self.file_notes = notes;
        }
        Ok(())
    }

    fn stage_for(&mut self, query: &str, target: Target) -> SqlResult<Staged> {
        let name = format!("__rowgate_batch{}", self.staged.len());
        self.run(
            &format!("CREATE OR REPLACE TEMP TABLE {name} AS "),
            query,
            target,
        )?;
        let table = TableName {
            parts: vec!["temp".to_owned(), "main".to_owned(), name],
        };
        self.staged.push(table.clone());
        self.counted(table)
    }

    /// Keeps the comments of the columns that the rebuilt table still has, and notes all else as dropped.
    fn carry_over_attachments(&mut self) -> SqlResult<()> {
        if self.attachments.is_empty() {
            return Ok(());
        }
        let rebuilt = self
            .connection
            .describe(&Source::Table(self.table.clone()))?;
        for attachment in std::mem::take(&mut self.attachments) {
            match attachment {
                Attachment::Comment { column, text } => match rebuilt.find(&column) {
                    Some(kept) => {
                        let (column, text) = (DuckDb.identifier(&kept.name), DuckDb.string(&text));
                        self.restored_comments +=
                            &format!("COMMENT ON COLUMN {}.{column} IS {text};", self.name());
                    }
                    None => self.dropped.push(format!("the comment on {column}")),
                },
                Attachment::Other(name) => self.dropped.push(name),
            }
        }
        Ok(())
    }

    /// What is left to do once the checks have held.
    fn last_statements(&self, marker: &Marker) -> String {
        let drops: String = self
            .staged
            .iter()
            .map(|table| format!("DROP TABLE {};", table.sql(&DuckDb)))
            .collect();
        // A hook may drop its own table.
        let Some(object) = self.is_view.map(object) else {
            return drops;
        };
        let comment = DuckDb.string(format!("{}\n{marker}", self.note).trim_start());
        format!(
            "{drops}{}COMMENT ON {object} {} IS {comment};",
            self.restored_comments,
            self.name()
        )
    }

    fn counted(&self, table: TableName) -> SqlResult<Staged> {
        let count = self
            .connection
            .session
            .query(&format!("SELECT count(*) FROM {}", table.sql(&DuckDb)))?
            .concat()
            .pop();
        Ok(Staged {
            table,
            rows: count.flatten().and_then(|count| count.parse().ok()),
        })
    }
}

fn object(is_view: bool) -> &'static str {
    if is_view { "VIEW" } else { "TABLE" }
}

impl Draft for Transaction<'_> {
    fn replace(&mut self, query: &str, as_view: bool) -> SqlResult<Staged> {
        if self.is_view == Some(!as_view) {
            self.connection.session.execute(&format!(
                "DROP {} {}",
                object(!as_view),
                self.name()
            ))?;
        }
        self.is_view = Some(as_view);
        let target = if as_view { Target::View } else { Target::Table };
        self.run(
            &format!("CREATE OR REPLACE {} {} AS ", object(as_view), self.name()),
            query,
            target,
        )?;
        self.carry_over_attachments()?;
        if as_view {
            Ok(Staged {
                table: self.table.clone(),
                rows: None,
            })
        } else {
            self.counted(self.table.clone())
        }
    }

    fn can_replace_again(&self) -> bool {
        true
    }

    fn stage(&mut self, query: &str) -> SqlResult<Staged> {
        self.stage_for(query, Target::Table)
    }

    fn stage_batch(&mut self, query: &str) -> SqlResult<Staged> {
        self.stage_for(query, Target::BatchFor(self.table.clone()))
    }

    fn make_room(
        &mut self,
        alterations: &[Alteration],
        replaced: &Replaced,
        batch: &TableName,
    ) -> SqlResult<String> {
        let (session, name) = (&self.connection.session, self.name());
        for alteration in alterations {
            let change = match alteration {
                Alteration::Add { column, sql_type } => {
                    format!("ADD COLUMN {} {sql_type}", DuckDb.identifier(column))
                }
                Alteration::Drop { column } => format!("DROP COLUMN {}", DuckDb.identifier(column)),
                Alteration::Widen { column, sql_type } => {
                    format!("ALTER COLUMN {} TYPE {sql_type}", DuckDb.identifier(column))
                }
            };
            session.execute(&format!("ALTER TABLE {name} {change}"))?;
        }
        match replaced {
            Replaced::Nothing => {}
            Replaced::Where(condition) => {
                session.execute(&format!("DELETE FROM {name} WHERE {condition}"))?
            }
            Replaced::SameKey {
                columns,
                null_matches,
            } => {
                let same = same_key(columns, *null_matches, &DuckDb);
                let columns: Vec<String> = columns
                    .iter()
                    .map(|column| DuckDb.identifier(column))
                    .collect();
                let keys = format!(
                    "SELECT {0} FROM {1} GROUP BY {0}",
                    columns.join(", "),
                    batch.sql(&DuckDb)
                );
                session.execute(&format!(
                    "DELETE FROM {name} AS __old USING ({keys}) AS __new WHERE {same}"
                ))?;
            }
        }
        Ok(name)
    }

    fn add(&mut self, batch: &TableName) -> SqlResult<TableName> {
        self.connection.session.execute(&format!(
            "INSERT INTO {} BY NAME FROM {}",
            self.name(),
            batch.sql(&DuckDb)
        ))?;
        Ok(self.table.clone())
    }

    /// The transaction sees its own writes.
    fn expose(&mut self, _: &[TableName]) -> SqlResult<()> {
        Ok(())
    }

    fn waiting_rows(&self, listed: Option<&TableName>) -> SqlResult<Option<TableName>> {
        Ok(listed.cloned())
    }

    fn replace_quarantine(&mut self, table: &TableName, query: Option<&str>) -> SqlResult<()> {
        let name = table.sql(&DuckDb);
        let marker = DuckDb.string(&Marker::of_quarantine().to_string());
        self.connection.session.execute(&match query {
            Some(query) => format!(
                "CREATE OR REPLACE TABLE {name} AS {query}; COMMENT ON TABLE {name} IS {marker}"
            ),
            None => format!("DROP TABLE IF EXISTS {name}"),
        })
    }

    fn notice_changes(&mut self) -> SqlResult<()> {
        let Connection {
            session,
            search_path,
            own_databases,
            ..
        } = self.connection;
        let now =
            catalog::existing(session, own_databases)?.remove(&search_path.resolve(&self.table));
        self.has_run_scripts = true;
        // The statements may have set newer comments, or dropped the columns.
        self.restored_comments.clear();
        self.is_view = now.as_ref().map(|table| table.is_view);
        if let Some(table) = now.filter(|table| !table.note.is_empty()) {
            self.note = table.note;
        }
        Ok(())
    }

    fn dropped(&self) -> &[String] {
        &self.dropped
    }

    fn take_file_notes(&mut self) -> FileNotes {
        std::mem::take(&mut self.file_notes)
    }

    fn publish(mut self: Box<Self>, marker: &Marker) -> SqlResult<Published> {
        match self.connection.access {
            Access::DryRun => {}
            Access::Atomic => self
                .connection
                .session
                .execute(&self.last_statements(marker))?,
            _ => self
                .connection
                .session
                .commit(&self.last_statements(marker))?,
        }
        self.is_published = true;
        Ok(Published::Surely)
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        match (self.is_published, self.connection.is_one_transaction()) {
            (true, _) => {}
            // Whatever reads this model is skipped, so its rows can stay until the whole run is undone.
            (false, true) => self.connection.session.forget_since(self.mark),
            (false, false) => self.connection.session.roll_back(),
        }
    }
}
