//! Data files in the `rowgate.` table functions.
//!
//! A call is planned before DuckDB reads a row, and cannot be planned again. So text and JSON files are surveyed whole
//! while the call is bound.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::{self, CleanCopy, Extent, Input, Options, parquet};
use rowgate_constraints::source::{Format, Source, is_glob, is_url, pattern};
use rowgate_constraints::{Dialect, Relation, Rule};

use super::describe;
use crate::Result;
use crate::ffi::{Scalar, Type, is_before_2_0};

/// Nothing tells when a query has ended, so its copies are kept for long enough that it has opened them.
const COPY_LIFETIME: Duration = Duration::from_secs(600);
const MAX_COPIES: usize = 200;

static COPIES: Mutex<VecDeque<(Instant, CleanCopy)>> = Mutex::new(VecDeque::new());

/// What the calling session says about files.
struct Settings {
    options: Options,
    search_path: String,
}

thread_local! {
    static SETTINGS: RefCell<Option<Settings>> = const { RefCell::new(None) };
}

/// Leaves the session's settings on the binding thread, as a probe does with a relation's columns.
const SETTINGS_PROBE: &str = "SELECT getvariable(rowgate_note_files(getvariable('rowgate_encoding')::VARCHAR, \
    getvariable('rowgate_null')::VARCHAR, current_setting('threads')::VARCHAR, current_setting('file_search_path')))";

pub static NOTE_SETTINGS: Scalar = Scalar {
    name: "rowgate_note_files",
    parameters: &[Type::Text; 4],
    returns: Type::Text,
    call: |columns| {
        let [encoding, null, threads, search_path] =
            [0, 1, 2, 3].map(|at| columns[at].constant_text());
        let threads = threads
            .and_then(|threads| threads.parse().ok())
            .unwrap_or(1);
        let options = Options::new(encoding.as_deref(), Vec::from_iter(null), threads)
            .map_err(|error| error.to_string())?;
        SETTINGS.set(Some(Settings {
            options,
            search_path: search_path.unwrap_or_default(),
        }));
        Ok(describe::noted(columns))
    },
};

/// What a `rowgate.` function must bind before [`take`].
pub fn probes(source: &Source) -> Vec<String> {
    match source {
        // Binding a reader makes DuckDB refuse a path that its settings do not allow.
        Source::File {
            path,
            format: Format::Csv | Format::Json,
        } => {
            vec![
                describe::probe(&describe::folders(path)),
                SETTINGS_PROBE.to_owned(),
            ]
        }
        _ => describe::probes(source),
    }
}

/// The relation that a `rowgate.` function names.
pub fn take(source: &Source, rules: &[Rule]) -> Result<Relation> {
    let relation = match source {
        Source::File {
            path,
            format: Format::Csv | Format::Json,
        } => surveyed(source, path)?,
        Source::File {
            path,
            format: Format::Parquet,
        } if is_glob(path) => {
            refusing_doubtful_columns(describe::take_source(source)?, path, rules)
        }
        _ => describe::take_source(source)?,
    };
    let names = named_columns(rules);
    match relation.doubt(&names).or_else(|| {
        names
            .iter()
            .find_map(|name| relation.find(name)?.doubt.clone())
    }) {
        Some(doubt) if !rules.is_empty() => Err(doubt),
        _ => Ok(relation),
    }
}

fn named_columns(rules: &[Rule]) -> Vec<String> {
    rules
        .iter()
        .filter_map(|rule| rule.column_names(DuckDb.lexicon()))
        .flatten()
        .collect()
}

fn surveyed(source: &Source, path: &str) -> Result<Relation> {
    describe::take(&describe::folders(path), path, "")?;
    let inputs = SETTINGS.with_borrow(|settings| {
        let settings = settings
            .as_ref()
            .ok_or("this version of DuckDB did not let rowgate see its settings")?;
        Ok::<_, String>((list(path, &settings.search_path)?, settings.options.clone()))
    });
    let (inputs, options) = inputs?;
    let description = file::describe(source, &inputs, &options, Extent::AllRows)
        .map_err(|error| error.to_string())?;
    let description = if is_before_2_0() {
        description.without_zoned_nanoseconds()
    } else {
        description
    };
    let relation = description.relation();
    keep(description.into_copies());
    Ok(relation)
}

/// The files that DuckDB would find for the path or glob.
fn list(path: &str, search_path: &str) -> Result<Vec<Input>> {
    let path = path.strip_prefix("file://").unwrap_or(path);
    if is_url(path) {
        return Err(format!(
            "{path} is not on this machine, so its rows cannot be surveyed; \
             load it into a table with read_csv or read_json, and check that"
        ));
    }
    let path = match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(path),
    };
    for folder in std::iter::once("").chain(search_path.split(',')) {
        let matches = glob::glob(&pattern(&Path::new(folder).join(&path).to_string_lossy()));
        let matches =
            matches.map_err(|error| format!("{} is not a valid glob: {error}", path.display()))?;
        let mut files = matches
            .collect::<std::result::Result<Vec<_>, _>>()
            .map_err(|error| error.to_string())?;
        files.retain(|file| !file.is_dir());
        if !files.is_empty() {
            return Ok(files
                .iter()
                .map(|file| Input::local(file.to_string_lossy().into_owned()))
                .collect());
        }
    }
    Ok(Vec::new())
}

fn keep(copies: Vec<CleanCopy>) {
    let mut kept = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
    while kept.len() > MAX_COPIES
        || kept
            .front()
            .is_some_and(|(made, _)| made.elapsed() > COPY_LIFETIME)
    {
        kept.pop_front();
    }
    kept.extend(copies.into_iter().map(|copy| (Instant::now(), copy)));
}

/// Only a running query can ask what each Parquet file holds, so the refusal is a part of the relation.
fn refusing_doubtful_columns(relation: Relation, glob: &str, rules: &[Rule]) -> Relation {
    let names: Vec<String> = named_columns(rules)
        .iter()
        .map(|name| DuckDb.string(&name.to_lowercase()))
        .collect();
    if names.is_empty() {
        return relation;
    }
    let mut doubts = format!("({})", parquet::lacking_columns_sql(glob));
    if parquet::has_floats(&relation) {
        doubts += &format!(
            " UNION ALL ({})",
            parquet::rounded_columns_sql(&DuckDb.string(glob))
        );
    }
    let doubt = format!(
        "SELECT min(doubt) FROM ({doubts}) WHERE name IN ({})",
        names.join(", ")
    );
    let from = format!(
        "(FROM {} WHERE (SELECT CASE WHEN doubt IS NULL THEN true ELSE error(doubt) END FROM ({doubt}) AS lacking(doubt)))",
        relation.from
    );
    Relation { from, ..relation }
}
