//! How a model's rows are written. Directives and `config()` both fill [`Settings`], which is then checked as a whole.

use std::collections::HashMap;

use chrono::NaiveDateTime;
use rowgate_constraints::column_list;
use rowgate_constraints::problem::{Place, Problem, Result};

use crate::window::{BatchSize, Windows, parse_timestamp};

/// The directives that set something, besides those that declare a check.
pub const NAMES: [&str; 9] = [
    "kind",
    "unique_key",
    "partition_by",
    "event_time",
    "batch_size",
    "begin",
    "lookback",
    "on_schema_change",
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
}

const KINDS: [(&str, ModelKind); 7] = [
    ("table", ModelKind::Table),
    ("view", ModelKind::View),
    ("append", ModelKind::Append),
    ("merge", ModelKind::Merge),
    ("delete+insert", ModelKind::DeleteInsert),
    ("insert_overwrite", ModelKind::InsertOverwrite),
    ("microbatch", ModelKind::Microbatch),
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

#[derive(Debug, Clone)]
pub struct Write {
    pub kind: ModelKind,
    /// The columns by which the batch replaces rows: the unique key, or the partition's.
    pub key: Vec<String>,
    pub key_place: Option<Place>,
    pub windows: Option<Windows>,
    pub on_schema_change: OnSchemaChange,
    /// Overrides --full-refresh, either way.
    pub full_refresh: Option<bool>,
}

#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub kind: Option<ModelKind>,
    pub unique_key: Vec<String>,
    pub partition_by: Vec<String>,
    pub event_time: Option<String>,
    pub batch_size: Option<BatchSize>,
    pub begin: Option<NaiveDateTime>,
    pub lookback: Option<u32>,
    pub on_schema_change: Option<OnSchemaChange>,
    pub full_refresh: Option<bool>,
    pub tags: Vec<String>,
    pub places: HashMap<&'static str, Place>,
}

impl Settings {
    /// Sets one of [`NAMES`] from its text.
    pub fn set(&mut self, name: &'static str, text: &str, place: Place) -> Result<()> {
        if name != "tags" && self.places.contains_key(name) {
            return Err(Problem::new(format!("`{name}` is set twice")).at(place));
        }
        self.read(name, text)
            .map_err(|problem| problem.at(place.clone()))?;
        self.places.insert(name, place);
        Ok(())
    }

    fn read(&mut self, name: &str, text: &str) -> Result<()> {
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
            _ => self.tags.extend(tags(text)),
        }
        Ok(())
    }

    /// Refuses a kind without what it needs, and a setting that the kind would ignore.
    pub fn write(&self) -> Result<Write> {
        let kind = self.kind.unwrap_or(ModelKind::Table);
        let given = [
            (
                "unique_key",
                !self.unique_key.is_empty(),
                matches!(kind, ModelKind::Merge | ModelKind::DeleteInsert),
            ),
            (
                "partition_by",
                !self.partition_by.is_empty(),
                kind == ModelKind::InsertOverwrite,
            ),
            (
                "event_time",
                self.event_time.is_some(),
                kind == ModelKind::Microbatch,
            ),
            (
                "batch_size",
                self.batch_size.is_some(),
                kind == ModelKind::Microbatch,
            ),
            ("begin", self.begin.is_some(), kind == ModelKind::Microbatch),
        ];
        let place = |name: &str| self.places.get(name).cloned();
        for (name, is_given, is_needed) in given {
            if is_needed && !is_given {
                let problem =
                    Problem::new(format!("a model of kind `{}` needs `{name}`", kind.name()));
                return Err(problem
                    .help(format!("add `-- @{name}: …`"))
                    .at(place("kind")));
            }
            if is_given && !is_needed {
                let help = match name {
                    "unique_key" => {
                        "add `-- @kind: merge`, or check the key with `-- @constraint: primary_key(…)`"
                    }
                    "partition_by" => "add `-- @kind: insert_overwrite`",
                    _ => "add `-- @kind: microbatch`",
                };
                return Err(self.without_effect(name, kind, help));
            }
        }
        if self.lookback.is_some() && kind != ModelKind::Microbatch {
            return Err(self.without_effect(
                "lookback",
                kind,
                "remove it, or add `-- @kind: microbatch`",
            ));
        }
        if self.on_schema_change.is_some() && !kind.is_incremental() {
            let help = "remove it, or add an incremental `@kind`; a table or view always takes its query's columns";
            return Err(self.without_effect("on_schema_change", kind, help));
        }
        let windows = self
            .event_time
            .clone()
            .zip(self.batch_size)
            .zip(self.begin)
            .map(|((event_time, size), begin)| Windows {
                event_time,
                size,
                begin,
                lookback: self.lookback.unwrap_or(1),
            });
        Ok(Write {
            kind,
            key: [self.unique_key.as_slice(), &self.partition_by].concat(),
            key_place: ["unique_key", "partition_by", "event_time"]
                .into_iter()
                .find_map(place),
            windows,
            on_schema_change: self.on_schema_change.unwrap_or_default(),
            full_refresh: self.full_refresh,
        })
    }

    fn without_effect(&self, name: &str, kind: ModelKind, help: &str) -> Problem {
        let problem = Problem::new(format!(
            "`{name}` does nothing for a model of kind `{}`",
            kind.name()
        ));
        problem.help(help).at(self.places.get(name).cloned())
    }
}

/// The tags in `a, b`, `a b` or `['a', 'b']`. A tag that is misread could leave personal data unmasked.
pub fn tags(text: &str) -> impl Iterator<Item = String> {
    text.split(|ch: char| ch.is_whitespace() || ",;[]'\"".contains(ch))
        .filter(|tag| !tag.is_empty())
        .map(str::to_owned)
}

fn one_of<T: Copy>(setting: &str, text: &str, choices: &[(&str, T)]) -> Result<T> {
    choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
        .map(|(_, choice)| *choice)
        .ok_or_else(|| {
            let names = || choices.iter().map(|(name, _)| *name);
            Problem::new(format!("`{text}` is not a known {setting}"))
                .help(format!(
                    "use one of {}",
                    names().collect::<Vec<_>>().join(", ")
                ))
                .suggest(text, names())
        })
}
