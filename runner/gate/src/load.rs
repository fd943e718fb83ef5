//! What a run loads of a model: its query, cut down to the windows that are due if it is a microbatch.

use std::ops::Range;

use chrono::{NaiveDateTime, Utc};
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Class, Column, Privacy, Relation, Sensitive, Value, count};
use rowgate_engine::{Draft, Replaced};
use rowgate_project::window::{BatchSize, END_MARK, START_MARK, Windows};
use rowgate_project::write::ModelKind;

use crate::build::Build;

/// Each is a copy of the model's query in one statement.
const MAX_WINDOWS_WITH_OWN_QUERY: usize = 5000;
const MAX_WINDOWS_NAMED: usize = 5;
const CUT_HEAD: &str = "SELECT * FROM (";

pub struct Load {
    pub query: String,
    /// Where the model's own text starts in the query, if it is there once and unchanged.
    pub query_start: Option<usize>,
    pub loaded_at: Option<NaiveDateTime>,
    cut: Option<Cut>,
}

/// The windows that a microbatch replaces.
struct Cut {
    event_time: String,
    size: BatchSize,
    span: Range<NaiveDateTime>,
}

/// The column that a microbatch goes by, if the relation has it as a date or a timestamp.
pub fn event_time<'r>(build: &Build, relation: &'r Relation) -> Option<&'r Column> {
    let column = relation.find(&build.model.write.windows.as_ref()?.event_time)?;
    column.class().is_temporal().then_some(column)
}

/// Whether an hourly model must load whole days, because its event time is a date and so has no hour.
pub fn fills_whole_days(
    build: &Build,
    draft: &mut dyn Draft,
    table: Option<&Relation>,
) -> Result<bool> {
    let Some(Windows {
        size: BatchSize::Hour,
        begin,
        ..
    }) = &build.model.write.windows
    else {
        return Ok(false);
    };
    let is_date = |relation: &Relation| {
        event_time(build, relation).is_some_and(|time| time.class() == Class::Date)
    };
    if table.is_some_and(is_date) {
        return Ok(true);
    }
    let query = format!(
        "{CUT_HEAD}{}\n) AS __batch LIMIT 0",
        with_bounds(build.body.query(), &(*begin..*begin))
    );
    let probe = Load {
        query,
        query_start: Some(CUT_HEAD.len()),
        loaded_at: None,
        cut: None,
    };
    let staged = draft
        .stage(&probe.query)
        .map_err(|error| build.in_query(error, &probe))?;
    Ok(is_date(&build.describe(&staged)?))
}

impl Load {
    /// `time_type` is the type that the table keeps the event time in. A row belongs to the window of that value, since
    /// that is the one which will replace it.
    pub fn plan(build: &Build, whole_days: bool, time_type: Option<&str>) -> Result<Self> {
        let (query, options) = (build.body.query(), build.context.options);
        let Some(windows) = &build.model.write.windows else {
            return Ok(Self {
                query: query.to_owned(),
                query_start: Some(0),
                loaded_at: None,
                cut: None,
            });
        };
        let now = Utc::now().naive_utc();
        let last_run = build
            .context
            .marker(build.index)
            .and_then(|marker| marker.loaded_at);
        let due = windows.due(now, build.is_incremental, last_run);
        let size = if whole_days {
            BatchSize::Day
        } else {
            windows.size
        };
        let span = size.covering(
            options.event_time_start.unwrap_or(due.start)
                ..options.event_time_end.unwrap_or(due.end),
        );
        let loaded_to = span.end.min(now);
        // The next run starts no later than this, so that a load of chosen windows leaves no gap behind it.
        let loaded_at = match last_run {
            _ if !build.is_incremental || span.start <= due.start && span.end >= due.end => {
                Some(loaded_to)
            }
            Some(last) if span.start <= last => Some(last.max(loaded_to)),
            _ => last_run,
        };
        let time = format!(
            "__batch.{}",
            build.engine.dialect().identifier(&windows.event_time)
        );
        let time = time_type.map_or(time.clone(), |sql_type| {
            format!("TRY_CAST({time} AS {sql_type})")
        });
        // A row with no event time is let through, so that it is reported and not lost.
        let rows_in = |span: &Range<NaiveDateTime>| {
            let query = with_bounds(query, span);
            format!(
                "{CUT_HEAD}{query}\n) AS __batch WHERE {time} IS NULL OR {}",
                within(&time, span)
            )
        };
        let (query, query_start) = if query.contains(START_MARK) && !span.is_empty() {
            (
                union_all(
                    &each_window(size, &span)?
                        .iter()
                        .map(rows_in)
                        .collect::<Vec<_>>(),
                ),
                None,
            )
        } else {
            (rows_in(&span), Some(CUT_HEAD.len()))
        };
        Ok(Self {
            query,
            query_start,
            loaded_at,
            cut: Some(Cut {
                event_time: windows.event_time.clone(),
                size,
                span,
            }),
        })
    }

    /// Makes sure that the batch has the columns that its kind goes by, and gives each row's window if it has one.
    pub fn inspect(&self, build: &Build, batch: &Relation) -> Result<Option<Value>> {
        let (write, dialect) = (&build.model.write, build.engine.dialect());
        let column = |name: &str| {
            batch
                .column(name)
                .map_err(|error| Problem::in_rule(error, write.key_place.as_ref()))
        };
        write
            .key
            .iter()
            .try_for_each(|name| column(name).map(drop))?;
        let Some(Cut {
            event_time, size, ..
        }) = &self.cut
        else {
            return Ok(None);
        };
        let time = batch.value(column(event_time)?, dialect);
        let refuse = |cause: String| Err(Problem::new(cause).at(write.key_place.clone()));
        if !time.class.is_temporal() {
            return refuse(format!(
                "the event time `{event_time}` is {}, not a date or a timestamp",
                time.sql_type
            ));
        }
        let without_time = format!(
            "SELECT 1 FROM {} WHERE {} IS NULL LIMIT 1",
            batch.aliased(dialect),
            time.sql
        );
        if !build.engine.query(&without_time)?.is_empty() {
            return refuse(format!(
                "the event time `{event_time}` is NULL in some rows, which then belong to no window"
            ));
        }
        Ok(Some(window_of(&time, *size)))
    }

    /// The old rows that a batch replaces.
    pub fn replaced(&self, build: &Build) -> Replaced {
        let write = &build.model.write;
        match &self.cut {
            Some(cut) => Replaced::Where(within(
                &build.engine.dialect().identifier(&cut.event_time),
                &cut.span,
            )),
            None if write.kind == ModelKind::Append => Replaced::Nothing,
            None => Replaced::SameKey {
                columns: write.key.clone(),
                null_matches: write.kind != ModelKind::Merge,
            },
        }
    }

    /// Whether the batch has no rows for a window in which the table has some. That is an error unless it was allowed,
    /// because a source that is late or has been pruned looks just the same.
    pub fn empties_windows(
        &self,
        build: &Build,
        table: &Relation,
        batch: &Relation,
    ) -> Result<bool> {
        let (Some(cut), Some(column)) = (&self.cut, event_time(build, batch)) else {
            return Ok(false);
        };
        let dialect = build.engine.dialect();
        let time = batch.value(column, dialect);
        let window = window_of(&time, cut.size).sql;
        let emptied = build.engine.query(&format!(
            "SELECT CAST(__window AS {}) FROM (SELECT {window} AS __window FROM {} WHERE {} \
             EXCEPT SELECT {window} FROM {}) AS __emptied ORDER BY __window",
            dialect.text_type(),
            table.aliased(dialect),
            within(&time.sql, &cut.span),
            batch.aliased(dialect),
        ))?;
        if emptied.is_empty() || build.context.options.allow_empty_windows {
            return Ok(!emptied.is_empty());
        }
        let cause = format!(
            "the batch would empty {} that held rows",
            count(emptied.len() as u64, "window")
        );
        let starts = emptied.iter().flatten().flatten().take(MAX_WINDOWS_NAMED);
        let starts: Vec<&str> = starts
            .map(|start| start.trim_end_matches(" 00:00:00"))
            .collect();
        let more = if emptied.len() > MAX_WINDOWS_NAMED {
            ", …"
        } else {
            ""
        };
        let is_private = build.model.privacy(dialect.lexicon()).hides(&column.name);
        let message = Sensitive::new(&cause, format!("{cause}: {}{more}", starts.join(", ")));
        Err(Problem::sensitive(message)
            .revealed(if is_private { &Privacy::Everything } else { &Privacy::Nothing })
            .help("see that the source still has those rows; to delete them from the table, add --allow-empty-windows")
            .at(build.model.write.key_place.clone()))
    }
}

fn each_window(size: BatchSize, span: &Range<NaiveDateTime>) -> Result<Vec<Range<NaiveDateTime>>> {
    let windows: Vec<_> = size
        .each(span)
        .take(MAX_WINDOWS_WITH_OWN_QUERY + 1)
        .collect();
    if windows.len() > MAX_WINDOWS_WITH_OWN_QUERY {
        return Err(Problem::new(format!(
            "one run can load at most {MAX_WINDOWS_WITH_OWN_QUERY} windows of this model"
        ))
        .help("load them in parts with --event-time-start and --event-time-end"));
    }
    Ok(windows)
}

pub fn has_zone(sql_type: &str) -> bool {
    sql_type.contains("ZONE")
}

/// The start of the window that holds the time.
fn window_of(time: &Value, size: BatchSize) -> Value {
    let zone = if has_zone(&time.sql_type) {
        " AT TIME ZONE 'UTC'"
    } else {
        ""
    };
    Value::new(
        format!("date_trunc('{}', {}{zone})", size.name(), time.sql),
        "TIMESTAMP",
    )
}

/// A text that any date or timestamp column reads as that moment in UTC.
fn bound(moment: NaiveDateTime) -> String {
    format!("'{}+00:00'", moment.format("%Y-%m-%d %H:%M:%S"))
}

fn within(time: &str, span: &Range<NaiveDateTime>) -> String {
    format!(
        "({time} >= {} AND {time} < {})",
        bound(span.start),
        bound(span.end)
    )
}

fn with_bounds(query: &str, span: &Range<NaiveDateTime>) -> String {
    query
        .replace(START_MARK, &bound(span.start))
        .replace(END_MARK, &bound(span.end))
}

/// As a balanced tree, which stays far below the engine's limit on nesting.
fn union_all(queries: &[String]) -> String {
    match queries.split_at(queries.len() / 2) {
        ([], only) => only.concat(),
        (first, second) => format!("({})\nUNION ALL\n({})", union_all(first), union_all(second)),
    }
}
