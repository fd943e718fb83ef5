//! A file's columns with their types, and the SQL that reads them.

use std::sync::Arc;

use super::Options;
use super::advice::Advice;
use super::copy::CleanCopy;
use super::survey::{Survey, SurveyedColumn};
use crate::dialect::DuckDb;
use crate::relation::InFile;
use crate::source::{Source, is_glob};
use crate::text_file::stored_columns;
use crate::written::{Casting, Written};
use crate::{
    Class, Column, Dialect, Error, Relation, Result, Select, Skipped, Spelling, Storage, seal,
};

pub struct Description {
    source: Source,
    pub(super) survey: Survey,
    columns: Vec<FileColumn>,
    /// The texts that the user said are NULL.
    given_nulls: Vec<String>,
}

/// What was decided for the surveyed column at the same position.
struct FileColumn {
    sql_type: String,
    spelling: Spelling,
    /// The texts that stand for NULL.
    nulls: Vec<String>,
    doubt: Option<String>,
}

impl Description {
    pub(super) fn new(source: &Source, survey: Survey, options: &Options) -> Self {
        let marks_missing_with_na = survey.columns.iter().any(|column| {
            column.tally.markers().iter().any(|marker| is_na(marker))
                && column.tally.column_type().sql_type != "VARCHAR"
        });
        let decide = |column: &SurveyedColumn| {
            let found = column.tally.column_type();
            let spelling = found.spelling.unwrap_or_else(|ambiguity| {
                Spelling::Ambiguous(
                    Advice {
                        source,
                        survey: &survey,
                        column,
                    }
                    .explain(&ambiguity),
                )
            });
            let mut decided = FileColumn {
                sql_type: column.own_type.clone().unwrap_or(found.sql_type),
                spelling,
                nulls: options.nulls.clone(),
                doubt: column.doubt.clone(),
            };
            let markers = column.tally.markers();
            if column.tally.has_values() {
                decided.nulls.extend(
                    markers
                        .iter()
                        .filter(|_| decided.sql_type != "VARCHAR")
                        .cloned(),
                );
            } else if marks_missing_with_na
                || !markers
                    .iter()
                    .all(|marker| is_na(marker) || marker.trim().is_empty())
            {
                decided.nulls.extend(markers.iter().cloned());
            } else if options.nulls.is_empty() && markers.iter().any(|marker| is_na(marker)) {
                decided
                    .doubt
                    .get_or_insert_with(|| only_na(&column.name, source));
            }
            decided
        };
        Self {
            source: source.clone(),
            given_nulls: options.nulls.clone(),
            columns: survey.columns.iter().map(decide).collect(),
            survey,
        }
    }

    /// For a DuckDB before 2.0, which has no type for nanoseconds with a zone. Such a column can then be judged only as text.
    pub fn without_zoned_nanoseconds(mut self) -> Self {
        for (surveyed, column) in self.survey.columns.iter().zip(&mut self.columns) {
            if column.sql_type == "TIMESTAMPTZ_NS" {
                column.sql_type = "TIMESTAMP WITH TIME ZONE".to_owned();
                column.spelling = Spelling::Ambiguous(format!(
                    "column {} has nanoseconds and a time zone, which DuckDB would round before 2.0",
                    surveyed.name
                ));
            }
        }
        self
    }

    /// Whether it is JSON with no record, so that its columns are unknown.
    pub fn has_no_records(&self) -> bool {
        self.survey.has_no_records
    }

    /// The columns whose text is turned into another type.
    pub fn converted_columns(&self) -> Vec<Column> {
        let mut columns = self.columns(Casting::Plain);
        columns.retain(|column| column.is_from_text_file() && column.class() != Class::Text);
        columns
    }

    /// Leaves a column as the text that the file has, if `is_kept` agrees once it has seen the result.
    pub fn try_as_text(&mut self, name: &str, is_kept: impl FnOnce(&Self) -> bool) -> bool {
        let Some(at) = self.survey.position(name) else {
            return false;
        };
        let as_text = FileColumn {
            sql_type: "VARCHAR".to_owned(),
            spelling: Spelling::Standard,
            nulls: self.given_nulls.clone(),
            doubt: self.columns[at].doubt.clone(),
        };
        let converted = std::mem::replace(&mut self.columns[at], as_text);
        let is_kept = is_kept(self);
        if !is_kept {
            self.columns[at] = converted;
        }
        is_kept
    }

    /// Says that a column is not text. If it holds nothing but markers such as `NA`, they are then NULL.
    pub fn expect_no_text(&mut self, name: &str) {
        let Some(at) = self.survey.position(name) else {
            return;
        };
        let surveyed = &self.survey.columns[at];
        if !surveyed.tally.has_values() {
            self.columns[at]
                .nulls
                .extend_from_slice(surveyed.tally.markers());
            self.columns[at].doubt.clone_from(&surveyed.doubt);
        }
    }

    /// False if the types come from a sample. The SQL then stops at the first value that would have changed one.
    pub fn is_complete(&self) -> bool {
        self.survey.is_complete
    }

    /// Whether the sample leaves something open that reading the rows cannot verify.
    pub(super) fn needs_all_rows(&self) -> bool {
        let is_open = |(surveyed, column): (&SurveyedColumn, &FileColumn)| {
            let has_only_markers =
                !surveyed.tally.has_values() && !surveyed.tally.markers().is_empty();
            let is_ambiguous =
                matches!(column.spelling, Spelling::Ambiguous(_)) && column.sql_type != "VARCHAR";
            // Verifying cannot tell which file a `1.234` is in, and each file has its own decimal mark.
            let may_differ_by_file =
                column.spelling == Spelling::DecimalComma && is_glob(&self.source.to_string());
            has_only_markers
                || is_ambiguous
                || may_differ_by_file
                || column.sql_type.starts_with("DECIMAL")
        };
        !self.is_complete() && self.each_column().any(is_open)
    }

    pub fn skipped(&self) -> &[Skipped] {
        &self.survey.skipped
    }

    /// The copies that the SQL reads. They must live until it has run.
    pub fn into_copies(self) -> Vec<CleanCopy> {
        self.survey.copies
    }

    fn each_column(&self) -> impl Iterator<Item = (&SurveyedColumn, &FileColumn)> {
        self.survey.columns.iter().zip(&self.columns)
    }

    /// The columns in their types. Those that keep their text know how to read it.
    pub fn columns(&self, casting: Casting) -> Vec<Column> {
        let column = |(surveyed, decided): (&SurveyedColumn, &FileColumn)| {
            let mut column = Column::new(surveyed.name.clone(), decided.sql_type.clone(), false);
            column.doubt.clone_from(&decided.doubt);
            let spelling = match column.class() {
                // Later rows may spell the numbers among its words in another way.
                Class::Text if !self.is_complete() => {
                    Spelling::Ambiguous("its spelling needs all rows".to_owned())
                }
                _ => decided.spelling.clone(),
            };
            column.written = surveyed
                .own_type
                .is_none()
                .then(|| Written::new(spelling, casting));
            column
        };
        self.each_column().map(column).collect()
    }

    /// The texts that stand for NULL in each column.
    pub fn nulls(&self) -> impl Iterator<Item = &[String]> {
        self.columns.iter().map(|column| column.nulls.as_slice())
    }

    /// The rows for checks to judge, with keys as they are written.
    pub fn relation(&self) -> Relation {
        self.relation_over(&self.all_readers(), self.texts())
    }

    /// As [`Self::relation`], where `texts` give each column of a `reader` that is called `file`.
    pub(super) fn relation_over(
        &self,
        reader: &str,
        texts: impl Iterator<Item = String>,
    ) -> Relation {
        let mut columns = self.columns(Casting::Plain);
        // JSON has no spelling to keep: 1.50 is 1.5.
        let is_json_number = |(surveyed, column): (&SurveyedColumn, &Column)| {
            surveyed.is_json && column.class().is_number()
        };
        let as_typed: Vec<bool> = self
            .survey
            .columns
            .iter()
            .zip(&columns)
            .map(is_json_number)
            .collect();
        let reader: Arc<str> = reader.into();
        for ((column, text), as_typed) in columns.iter_mut().zip(texts).zip(as_typed) {
            let stored = if as_typed {
                column.typed(&text, &DuckDb)
            } else {
                text
            };
            column.written = column.written.take().filter(|_| !as_typed);
            let reader = Arc::clone(&reader);
            column.in_file = Some(InFile { reader, stored });
        }
        let all: Vec<&Column> = columns.iter().collect();
        let mut relation = Relation {
            name: format!("{}{}", self.source, self.survey.remark),
            alias: self.source.alias().to_owned(),
            from: stored_columns(&all, &DuckDb).unwrap_or_default(),
            columns,
            storage: Storage::Streamed,
        }
        .with_typed_columns(&DuckDb);
        relation.note_skipped(self.survey.skipped.clone());
        relation
    }

    /// A subquery that gives the rows in their types, for a model to load.
    pub fn load_sql(&self) -> String {
        let columns = self.columns(Casting::Plain);
        let texts = columns.iter().zip(self.texts());
        let texts =
            texts.map(|(column, text)| format!("{text} AS {}", DuckDb.identifier(&column.name)));
        let typed = columns.iter().map(|column| {
            let name = DuckDb.identifier(&column.name);
            format!(
                "{} AS {name}",
                column.typed(&format!("file.{name}"), &DuckDb)
            )
        });
        let texts = Select::from(format!("{} AS file", self.all_readers())).list(texts);
        seal(
            &format!("({})", texts.nested("file").list(typed)),
            &[],
            &DuckDb,
        )
    }

    /// As [`Self::load_sql`], for a view: it needs no extension, and follows the files as they change.
    pub fn view_sql(&self) -> Result<String> {
        let reader = self.survey.live_reader.as_ref().ok_or_else(|| {
            Error::new(format!(
                "a view cannot read {}, which needs converting: it is not UTF-8, has mixed line endings or lines of \
                 spaces, or its files differ in layout",
                self.source
            ))
            .help("make the model a table")
        })?;
        let item = |(column, decided): (Column, &FileColumn)| {
            let name = DuckDb.identifier(&column.name);
            let value = match column.written {
                Some(_) => column.typed(
                    &without_nulls(&format!("file.{name}"), &decided.nulls, &DuckDb),
                    &DuckDb,
                ),
                None => format!("file.{name}"),
            };
            format!("{value} AS {name}")
        };
        let list: Vec<String> = self
            .columns(Casting::Guarded)
            .into_iter()
            .zip(&self.columns)
            .map(item)
            .collect();
        Ok(seal(
            &format!("(SELECT {} FROM {reader} AS file)", list.join(", ")),
            &[],
            &DuckDb,
        ))
    }

    fn all_readers(&self) -> String {
        format!(
            "(FROM {})",
            self.survey.readers.join(" UNION ALL BY NAME FROM ")
        )
    }

    /// SQL for each column as the reader gives it, but for its markers of NULL.
    fn texts(&self) -> impl Iterator<Item = String> {
        self.each_column().map(|(surveyed, column)| {
            let stored = format!("file.{}", DuckDb.identifier(&surveyed.name));
            if surveyed.own_type.is_some() {
                return stored;
            }
            let text = without_nulls(&stored, &column.nulls, &DuckDb);
            if self.is_complete() {
                return text;
            }
            // Text is verified too, because no filter is moved below that call, where it would hide rows from it.
            format!(
                "CASE WHEN rowgate_verify({text}, '{}') THEN {stored} END",
                surveyed.tally.encode()
            )
        })
    }
}

/// `text`, or NULL where it is one of `nulls`.
pub fn without_nulls(text: &str, nulls: &[String], dialect: &dyn Dialect) -> String {
    if nulls.is_empty() {
        return text.to_owned();
    }
    let nulls: Vec<String> = nulls.iter().map(|null| dialect.string(null)).collect();
    format!(
        "CASE WHEN {text} NOT IN ({}) THEN {text} END",
        nulls.join(", ")
    )
}

/// The one marker that is also a common code.
fn is_na(marker: &str) -> bool {
    marker.trim().eq_ignore_ascii_case("NA")
}

fn only_na(column: &str, source: &Source) -> String {
    format!(
        "column {column} of {source} holds nothing but NA, which may be a missing value or a code; \
         pass --null NA if it is missing, or --null '' if it is text"
    )
}
