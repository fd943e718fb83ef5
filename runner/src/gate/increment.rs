//! Adds a batch to a table that keeps its rows, judging the table as it would be before anything is inserted.

use std::ops::Range;

use chrono::{NaiveDateTime, Utc};
use rowgate_constraints::{Class, Relation, Storage, Value};

use super::Rows;
use super::build::{Build, Verdict};
use super::conform::conform;
use super::judge::Judged;
use crate::engine::{Draft, Replaced, Staged};
use crate::problem::{Problem, Result};
use crate::project::Stage;
use crate::project::settings::Kind;
use crate::project::window::{END_MARK, START_MARK, Windows};

/// Each is a copy of the model's query in one statement.
const MAX_WINDOWS_WITH_OWN_QUERY: usize = 5000;

/// What a run loads: the model's query, cut down to the windows that are due if it is a microbatch.
pub struct Load {
    pub query: String,
    /// Where the model's own text starts in the query, if it is there once and unchanged.
    pub query_start: Option<usize>,
    span: Option<Range<NaiveDateTime>>,
    pub loaded_at: Option<NaiveDateTime>,
}

impl Load {
    pub fn plan(build: &Build) -> Result<Self> {
        let (query, options) = (build.body.query(), build.options);
        let Some(windows) = &build.model.write.windows else {
            return Ok(Self { query: query.to_owned(), query_start: Some(0), span: None, loaded_at: None });
        };
        let (now, last_run) = (Utc::now().naive_utc(), build.marker.and_then(|marker| marker.loaded_at));
        let due = windows.due(now, build.is_incremental, last_run);
        let span = windows
            .size
            .covering(options.event_time_start.unwrap_or(due.start)..options.event_time_end.unwrap_or(due.end));
        let loaded_at = if span.start <= due.start && span.end >= due.end { Some(now) } else { last_run };
        let head = "SELECT * FROM (";
        // A row with no event time is let through, so that it is reported and not lost.
        let cut = |query: &str, span: &Range<NaiveDateTime>| {
            let time = format!("__batch.{}", build.engine.dialect().identifier(&windows.event_time));
            format!("{head}{query}\n) AS __batch WHERE {time} IS NULL OR {}", within(&time, span))
        };
        if !query.contains(START_MARK) || span.is_empty() {
            let query = cut(&with_bounds(query, &span), &span);
            return Ok(Self { query, query_start: Some(head.len()), span: Some(span), loaded_at });
        }
        let each: Vec<String> = windows
            .size
            .each(&span)
            .take(MAX_WINDOWS_WITH_OWN_QUERY + 1)
            .map(|window| cut(&with_bounds(query, &window), &window))
            .collect();
        if each.len() > MAX_WINDOWS_WITH_OWN_QUERY {
            return Err(Problem::new(format!(
                "one run can load at most {MAX_WINDOWS_WITH_OWN_QUERY} windows of this model"
            ))
            .help("load them in parts with --event-time-start and --event-time-end"));
        }
        Ok(Self { query: union_all(&each), query_start: None, span: Some(span), loaded_at })
    }

    /// Makes sure that the batch has the columns that its kind goes by, and gives each row's window if it has one.
    pub fn inspect(&self, build: &Build, batch: &Relation) -> Result<Option<Value>> {
        let (write, dialect) = (&build.model.write, build.engine.dialect());
        let column = |name: &str| batch.column(name).map_err(|error| Problem::in_rule(error, write.key_place.as_ref()));
        write.key.iter().try_for_each(|name| column(name).map(drop))?;
        let Some(Windows { event_time, size, .. }) = &write.windows else { return Ok(None) };
        let time = batch.value(column(event_time)?, dialect);
        let refuse = |cause: String| Err(Problem::new(cause).at(write.key_place.clone()));
        if !matches!(time.class, Class::Date | Class::Timestamp) {
            return refuse(format!("the event time `{event_time}` is {}, not a date or a timestamp", time.sql_type));
        }
        if !build
            .engine
            .query(&format!("SELECT 1 FROM {} WHERE {} IS NULL LIMIT 1", batch.aliased(dialect), time.sql))?
            .is_empty()
        {
            return refuse(format!(
                "the event time `{event_time}` is NULL in some rows, which then belong to no window"
            ));
        }
        let in_utc = if time.sql_type.contains("ZONE") { format!("{} AT TIME ZONE 'UTC'", time.sql) } else { time.sql };
        Ok(Some(Value::new(format!("date_trunc('{}', {in_utc})", size.name()), "TIMESTAMP")))
    }

    fn replaced(&self, build: &Build) -> Replaced {
        let write = &build.model.write;
        match (&write.windows, &self.span) {
            (Some(windows), Some(span)) => {
                Replaced::Where(within(&build.engine.dialect().identifier(&windows.event_time), span))
            }
            _ if write.kind == Kind::Append => Replaced::Nothing,
            _ => Replaced::SameKey { columns: write.key.clone(), null_matches: write.kind != Kind::Merge },
        }
    }
}

/// A text that any date or timestamp column reads as that moment in UTC.
fn bound(moment: NaiveDateTime) -> String {
    format!("'{}+00:00'", moment.format("%Y-%m-%d %H:%M:%S"))
}

fn within(time: &str, span: &Range<NaiveDateTime>) -> String {
    format!("({time} >= {} AND {time} < {})", bound(span.start), bound(span.end))
}

fn with_bounds(query: &str, span: &Range<NaiveDateTime>) -> String {
    query.replace(START_MARK, &bound(span.start)).replace(END_MARK, &bound(span.end))
}

/// As a balanced tree, which stays far below the engine's limit on nesting.
fn union_all(queries: &[String]) -> String {
    match queries.split_at(queries.len() / 2) {
        ([], only) => only.concat(),
        (first, second) => format!("({})\nUNION ALL\n({})", union_all(first), union_all(second)),
    }
}

pub fn add(build: &Build, load: &Load, draft: &mut dyn Draft) -> Result<Verdict> {
    let dialect = build.engine.dialect();
    let old =
        build.describe(&Staged { table: build.table.clone(), rows: build.marker.and_then(|marker| marker.rows) })?;
    let mut staged = draft.stage(&load.query).map_err(|error| build.in_query(error, load))?;
    let mut batch = build.describe(&staged)?;
    let (conformed, batch_rows) = (conform(build, &old, &batch)?, staged.rows);
    if let Some(query) = &conformed.query {
        staged = draft.stage(query)?;
        batch = build.describe(&staged)?;
    }
    let window = load.inspect(build, &batch)?;
    let is_empty = batch_rows == Some(0);
    let replaced = if is_empty { Replaced::Nothing } else { load.replaced(build) };
    let kept = Relation {
        from: draft.make_room(&conformed.alterations, &replaced, &staged.table)?,
        storage: old.storage,
        ..batch.clone()
    };
    let list = batch.columns.iter().map(|column| dialect.identifier(&column.name)).collect::<Vec<_>>().join(", ");
    let table = Relation {
        from: format!("(SELECT {list} FROM {} UNION ALL SELECT {list} FROM {})", kept.from, batch.from),
        storage: if batch.storage == Storage::Small { old.storage } else { batch.storage },
        ..batch.clone()
    };
    let write = &build.model.write;
    let rows = Rows {
        batch: &batch,
        table: &table,
        kept: Some(&kept),
        replaces_by: (write.kind != Kind::Append).then_some(&write.key),
        window: window.as_ref(),
        baseline: build.baseline(),
    };
    let judge = build.judge();
    let mut judged = judge.judge(rows, |check| check.stage == Stage::Constraint);
    let written = match judged.blocks() || is_empty {
        true => table.clone(),
        false => Relation { from: draft.add(&staged.table)?.sql(dialect), ..table.clone() },
    };
    if build.body.checks.iter().any(|check| check.stage != Stage::Constraint) {
        let Judged { reports, .. } =
            judge.judge(Rows { table: &written, ..rows }, |check| check.stage != Stage::Constraint);
        judged.reports.extend(reports);
    }
    Ok(Verdict { judged, batch_rows, changes_table: !is_empty, alterations: conformed.alterations })
}
