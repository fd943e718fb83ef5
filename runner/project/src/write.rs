//! How a model's rows are written. Directives and `config()` both fill [`WriteSettings`], which is
//! then checked as a whole.

use std::collections::HashMap;

use chrono::NaiveDateTime;
use rowgate_constraints::column_list;
use rowgate_constraints::problem::{Place, Problem, Result};

use crate::export::Export;
use crate::pii::tags_in;
use crate::quarantine::Limit;
use crate::snapshot::{Snapshot, Strategy};
use crate::window::{BatchSize, Windows, parse_timestamp};

/// The directives that set something, besides those that declare a check.
pub const NAMES: [&str; 12] = [
    "kind",
    "unique_key",
    "partition_by",
    "event_time",
    "batch_size",
    "begin",
    "lookback",
    "on_schema_change",
    "quarantine_limit",
    "updated_at",
    "export",
    "tags",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelKind {
    Table,
    View,
    Append,
    Merge,
    DeleteInsert,
    InsertOverwrite,
    Microbatch,
    Snapshot,
}

const KINDS: [(&str, ModelKind); 8] = [
    ("table", ModelKind::Table),
    ("view", ModelKind::View),
    ("append", ModelKind::Append),
    ("merge", ModelKind::Merge),
    ("delete+insert", ModelKind::DeleteInsert),
    ("insert_overwrite", ModelKind::InsertOverwrite),
    ("microbatch", ModelKind::Microbatch),
    ("snapshot", ModelKind::Snapshot),
];

impl ModelKind {
    pub fn parse(text: &str) -> Result<Self> {
        one_of("kind", text, &KINDS)
    }

    pub fn name(self) -> &'static str {
        KINDS
            .iter()
            .find(|(_, kind)| *kind == self)
            .map_or("", |(name, _)| name)
    }

    pub(crate) fn required_settings(self) -> &'static [&'static str] {
        match self {
            Self::Table | Self::View | Self::Append => &[],
            Self::Merge | Self::DeleteInsert | Self::Snapshot => &["unique_key"],
            Self::InsertOverwrite => &["partition_by"],
            Self::Microbatch => &["event_time", "batch_size", "begin"],
        }
    }

    /// Whether each row of a batch is the newer version of the one row with its key.
    pub fn updates_by_key(self) -> bool {
        matches!(self, Self::Merge | Self::Snapshot)
    }

    /// Whether the table keeps rows that its query may no longer give.
    pub fn is_incremental(self) -> bool {
        !matches!(self, Self::Table | Self::View)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnSchemaChange {
    #[default]
    Fail,
    AppendNewColumns,
    SyncAllColumns,
}

/// What becomes of a column whose type in the batch is not the table's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OnTypeChange {
    /// The batch is cast if that loses nothing. If it would, the column is widened, unless the
    /// schema may not change.
    #[default]
    Widen,
    /// As `Widen`, but the column keeps its type in any case.
    Cast,
    Refuse,
    /// The column gets the batch's type, if that loses none of the old values.
    Follow,
}

#[derive(Debug, Clone)]
pub struct Write {
    pub kind: ModelKind,
    /// The columns by which the batch replaces rows: the unique key, or the partition's.
    pub key: Vec<String>,
    pub key_place: Option<Place>,
    pub windows: Option<Windows>,
    pub snapshot: Option<Snapshot>,
    pub exports: Vec<Export>,
    pub on_schema_change: OnSchemaChange,
    pub on_type_change: OnTypeChange,
    /// Whether `is_incremental()` is false for an empty table. Its watermark would be NULL, and no
    /// row would ever pass that.
    pub reloads_if_empty: bool,
    pub quarantine_limit: Limit,
    /// Overrides --full-refresh, either way.
    pub full_refresh: Option<bool>,
}

#[derive(Debug, Clone, Default)]
pub struct WriteSettings {
    pub kind: Option<ModelKind>,
    pub unique_key: Vec<String>,
    pub partition_by: Vec<String>,
    pub event_time: Option<String>,
    pub batch_size: Option<BatchSize>,
    pub begin: Option<NaiveDateTime>,
    pub lookback: Option<u32>,
    pub on_schema_change: Option<OnSchemaChange>,
    pub quarantine_limit: Option<Limit>,
    /// Used only by the kind `snapshot`.
    pub snapshot: Snapshot,
    pub exports: Vec<Export>,
    pub full_refresh: Option<bool>,
    pub tags: Vec<String>,
    /// Where each setting was given, by its name.
    pub places: HashMap<&'static str, Place>,
}

impl WriteSettings {
    /// Sets one of [`NAMES`] from its text.
    pub fn set(&mut self, name: &'static str, text: &str, place: Place) -> Result<()> {
        if !["tags", "export"].contains(&name) && self.places.contains_key(name) {
            return Err(Problem::new(format!("`{name}` is set twice")).at(place));
        }
        self.read(name, text, &place)
            .map_err(|problem| problem.at(place.clone()))?;
        self.places.insert(name, place);
        Ok(())
    }

    fn read(&mut self, name: &str, text: &str, place: &Place) -> Result<()> {
        let word = rowgate_constraints::lexer::unquote(text);
        let columns = || {
            column_list(
                text.trim_start_matches(['[', '('])
                    .trim_end_matches([']', ')']),
            )
        };
        match name {
            "kind" => self.kind = Some(ModelKind::parse(&word)?),
            "unique_key" => self.unique_key = columns()?,
            "partition_by" => self.partition_by = columns()?,
            "event_time" => self.event_time = Some(word),
            "batch_size" => self.batch_size = Some(one_of(name, &word, &BatchSize::ALL)?),
            "begin" => self.begin = Some(parse_timestamp(&word).map_err(Problem::new)?),
            "lookback" => {
                self.lookback =
                    Some(word.parse().map_err(|_| {
                        Problem::new("`lookback` must be a whole number of windows")
                    })?)
            }
            "on_schema_change" => {
                let policies = [
                    ("fail", OnSchemaChange::Fail),
                    ("append_new_columns", OnSchemaChange::AppendNewColumns),
                    ("sync_all_columns", OnSchemaChange::SyncAllColumns),
                ];
                self.on_schema_change = Some(one_of(name, &word, &policies)?);
            }
            "quarantine_limit" => self.quarantine_limit = Some(Limit::parse(&word)?),
            "updated_at" => {
                self.snapshot.strategy = Strategy::Timestamp;
                self.snapshot.updated_at = Some(word);
            }
            "export" => self.exports.push(Export::parse(&word, place.clone())?),
            _ => self.tags.extend(tags_in(text)),
        }
        Ok(())
    }

    /// Checks the settings as a whole, and gives the write that they describe.
    pub fn write(&self) -> Result<Write> {
        let kind = self.kind.unwrap_or(ModelKind::Table);
        self.refuse_mismatch(kind)?;
        let windows = match (&self.event_time, self.batch_size, self.begin) {
            (Some(event_time), Some(size), Some(begin)) => Some(Windows {
                event_time: event_time.clone(),
                size,
                begin,
                lookback: self.lookback.unwrap_or(1),
            }),
            _ => None,
        };
        let key_settings = ["unique_key", "partition_by", "event_time"];
        Ok(Write {
            kind,
            key: [self.unique_key.as_slice(), &self.partition_by].concat(),
            key_place: key_settings
                .into_iter()
                .find_map(|name| self.places.get(name).cloned()),
            windows,
            snapshot: (kind == ModelKind::Snapshot).then(|| self.snapshot.clone()),
            exports: self.exports.clone(),
            on_schema_change: self.on_schema_change.unwrap_or_default(),
            on_type_change: OnTypeChange::default(),
            reloads_if_empty: true,
            quarantine_limit: self.quarantine_limit.unwrap_or_default(),
            full_refresh: self.full_refresh,
        })
    }

    /// Refuses a kind without a setting that it needs, and a setting that the kind would ignore.
    fn refuse_mismatch(&self, kind: ModelKind) -> Result<()> {
        let add_microbatch = "add `-- @kind: microbatch`";
        let settings = [
            (
                "unique_key",
                !self.unique_key.is_empty(),
                "add `-- @kind: merge`, or check the key with `-- @constraint: primary_key(…)`",
            ),
            (
                "partition_by",
                !self.partition_by.is_empty(),
                "add `-- @kind: insert_overwrite`",
            ),
            ("event_time", self.event_time.is_some(), add_microbatch),
            ("batch_size", self.batch_size.is_some(), add_microbatch),
            ("begin", self.begin.is_some(), add_microbatch),
        ];
        for (name, is_given, help_if_unused) in settings {
            let is_needed = kind.required_settings().contains(&name);
            if is_needed && !is_given {
                let problem =
                    Problem::new(format!("a model of kind `{}` needs `{name}`", kind.name()));
                return Err(problem
                    .help(format!("add `-- @{name}: …`"))
                    .at(self.places.get("kind").cloned()));
            }
            if is_given && !is_needed {
                return Err(self.without_effect(name, kind, help_if_unused));
            }
        }
        if self.lookback.is_some() && kind != ModelKind::Microbatch {
            let help = "remove it, or add `-- @kind: microbatch`";
            return Err(self.without_effect("lookback", kind, help));
        }
        if self.snapshot.updated_at.is_some() && kind != ModelKind::Snapshot {
            let help = "remove it, or add `-- @kind: snapshot`";
            return Err(self.without_effect("updated_at", kind, help));
        }
        if self.on_schema_change.is_some() && !kind.is_incremental() {
            let help = "remove it, or add an incremental `@kind`; a table or view always takes its query's columns";
            return Err(self.without_effect("on_schema_change", kind, help));
        }
        Ok(())
    }

    fn without_effect(&self, name: &str, kind: ModelKind, help: &str) -> Problem {
        let problem = Problem::new(format!(
            "`{name}` does nothing for a model of kind `{}`",
            kind.name()
        ));
        problem.help(help).at(self.places.get(name).cloned())
    }
}

fn one_of<T: Copy>(setting: &str, text: &str, choices: &[(&str, T)]) -> Result<T> {
    if let Some((_, choice)) = choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
    {
        return Ok(*choice);
    }
    let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
    Err(Problem::new(format!("`{text}` is not a known {setting}"))
        .help(format!("use one of {}", names.join(", ")))
        .suggest(text, names.iter().copied()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SourceFile;

    fn write(given: &[(&'static str, &str)]) -> Result<Write> {
        let place = SourceFile::new("model.sql".to_owned(), String::new()).place(0..0);
        let mut settings = WriteSettings::default();
        for (name, text) in given {
            settings.set(name, text, place.clone())?;
        }
        settings.write()
    }

    #[test]
    fn a_key_may_be_bare_quoted_or_in_brackets() {
        for key in [r#"a, "b c""#, "['a', 'b c']", r#"(a, "b c")"#] {
            let write = write(&[("kind", "MERGE"), ("unique_key", key)]).unwrap();
            assert_eq!(write.kind, ModelKind::Merge);
            assert_eq!(write.key, ["a", "b c"], "{key}");
        }
    }

    #[test]
    fn a_microbatch_looks_back_one_window_by_default() {
        let given = [
            ("kind", "microbatch"),
            ("event_time", "seen"),
            ("batch_size", "day"),
            ("begin", "2026-03-01"),
        ];
        let windows = write(&given).unwrap().windows.unwrap();
        assert_eq!((windows.size, windows.lookback), (BatchSize::Day, 1));
    }

    #[test]
    fn a_setting_that_is_missing_unused_or_repeated_is_refused() {
        let refusal = |given| write(given).unwrap_err().message;
        assert_eq!(
            refusal(&[("kind", "merge")]),
            "a model of kind `merge` needs `unique_key`"
        );
        assert_eq!(
            refusal(&[("unique_key", "id")]),
            "`unique_key` does nothing for a model of kind `table`"
        );
        assert_eq!(
            refusal(&[("kind", "append"), ("lookback", "2")]),
            "`lookback` does nothing for a model of kind `append`"
        );
        assert_eq!(
            refusal(&[("kind", "view"), ("kind", "view")]),
            "`kind` is set twice"
        );
    }
}
