//! The query that gives a node's batch: its own, cut down to the due windows for a microbatch.

use chrono::{NaiveDateTime, Utc};
use rowgate_constraints::lexer::{TokenKind, unquote};
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Class, Column, Privacy, Relation, Select, Sensitive, Value, count};
use rowgate_engine::{Draft, Replaced, SqlError};
use rowgate_project::window::{BatchSize, START_MARK};
use rowgate_project::write::ModelKind;

use super::window::{Period, each_window, watermark, window_of, with_bounds, within};
use crate::compile::Compiled;
use crate::query;

const MAX_WINDOWS_NAMED: usize = 5;
/// Where the node's own text starts in a query that [`around`] gave.
const WRAPPED_START: usize = "SELECT * FROM (".len();

pub struct BatchQuery {
    pub sql: String,
    /// The watermark that a microbatch has once the batch is published.
    pub loaded_at: Option<NaiveDateTime>,
    /// Where the node's own text starts in `sql`, if it is there only once.
    own_text_start: Option<usize>,
    windows: Option<DueWindows>,
}

/// The windows that a microbatch replaces.
struct DueWindows {
    event_time: String,
    size: BatchSize,
    period: Period,
}

/// A microbatch's event time column, if the relation has it as a date or a timestamp.
pub fn event_time<'r>(compiled: &Compiled, relation: &'r Relation) -> Option<&'r Column> {
    let column = relation.find(&compiled.node.write.windows.as_ref()?.event_time)?;
    column.class().is_temporal().then_some(column)
}

/// A column of the batch that the node's kind writes by: a part of its key, or its event time.
pub fn key_column<'r>(compiled: &Compiled, batch: &'r Relation, name: &str) -> Result<&'r Column> {
    let place = compiled.node.write.key_place.as_ref();
    batch.column(name).map_err(|error| {
        let mut problem = Problem::in_rule(error, place);
        // The help lists the batch's columns, which are a row's values if a file lost its header.
        if compiled.privacy() != Privacy::Nothing {
            problem.help = None;
        }
        problem
    })
}

/// Whether an hourly model must load whole days, because its event time is a date and so has no
/// hour.
pub fn fills_whole_days(
    compiled: &Compiled,
    draft: &mut dyn Draft,
    table: Option<&Relation>,
) -> Result<bool> {
    let Some(windows) = &compiled.node.write.windows else {
        return Ok(false);
    };
    if !matches!(windows.size, BatchSize::Hour) {
        return Ok(false);
    }
    let is_date = |relation: &Relation| {
        event_time(compiled, relation).is_some_and(|time| time.class() == Class::Date)
    };
    if table.is_some_and(is_date) {
        return Ok(true);
    }
    let no_time = windows.begin..windows.begin;
    let probe = around(&with_bounds(compiled.body.query(), &no_time)).limit(Some(0));
    let staged = draft
        .stage(&probe.to_string())
        .map_err(|error| locate(compiled, error, Some(WRAPPED_START)))?;
    Ok(is_date(&compiled.describe(&staged)?))
}

impl BatchQuery {
    /// `time_type` is the type that the table keeps the event time in. A row belongs to the window
    /// of the value as it is kept, since that is the window which will later replace it.
    pub fn plan(compiled: &Compiled, whole_days: bool, time_type: Option<&str>) -> Result<Self> {
        let own_text = compiled.body.query();
        let Some(windows) = &compiled.node.write.windows else {
            return Ok(Self {
                sql: own_text.to_owned(),
                loaded_at: None,
                own_text_start: Some(0),
                windows: None,
            });
        };
        let context = compiled.context;
        let now = Utc::now().naive_utc();
        let last_run = compiled.last_loaded_at();
        let due = windows.due(now, compiled.is_incremental, last_run);
        let size = if whole_days {
            BatchSize::Day
        } else {
            windows.size
        };
        let start = context.options.event_time_start.unwrap_or(due.start);
        let end = context.options.event_time_end.unwrap_or(due.end);
        let period = size.covering(start..end);
        let loaded_at = if compiled.is_incremental {
            watermark(last_run, &due, &period, now)
        } else {
            Some(period.end.min(now))
        };

        let column = compiled.engine.dialect().identifier(&windows.event_time);
        let time = match time_type {
            Some(sql_type) => format!("TRY_CAST(__batch.{column} AS {sql_type})"),
            None => format!("__batch.{column}"),
        };
        // A row with no event time is let through, so that it is reported and not lost.
        let rows_in = |period: &Period| {
            around(&with_bounds(own_text, period))
                .filter(format!("{time} IS NULL OR {}", within(&time, period)))
                .to_string()
        };
        let (sql, own_text_start) = if own_text.contains(START_MARK) && !period.is_empty() {
            let queries: Vec<String> = each_window(size, &period)?.iter().map(rows_in).collect();
            (union_all(&queries), None)
        } else {
            (rows_in(&period), Some(WRAPPED_START))
        };
        Ok(Self {
            sql,
            loaded_at,
            own_text_start,
            windows: Some(DueWindows {
                event_time: windows.event_time.clone(),
                size,
                period,
            }),
        })
    }

    /// An error that this query raised, placed in the node's file.
    pub fn locate(&self, compiled: &Compiled, error: SqlError) -> Problem {
        locate(compiled, error, self.own_text_start)
    }

    /// Makes sure that the batch has the columns that its kind writes by. For a microbatch, returns
    /// the expression for each row's window.
    pub fn validate(&self, compiled: &Compiled, batch: &Relation) -> Result<Option<Value>> {
        let write = &compiled.node.write;
        for name in &write.key {
            key_column(compiled, batch, name)?;
        }
        let Some(DueWindows {
            event_time, size, ..
        }) = &self.windows
        else {
            return Ok(None);
        };
        let dialect = compiled.engine.dialect();
        let time = batch.value(key_column(compiled, batch, event_time)?, dialect);
        let refuse = |cause: String| Err(Problem::new(cause).at(write.key_place.clone()));
        if !time.class.is_temporal() {
            return refuse(format!(
                "the event time `{event_time}` is {}, not a date or a timestamp",
                time.sql_type
            ));
        }
        let without_time =
            Select::from(batch.aliased(dialect)).filter(format!("{} IS NULL", time.sql));
        if query::has_rows(compiled.engine, without_time, &[batch])? {
            let cause = format!(
                "the event time `{event_time}` is NULL in some rows, which then belong to no window"
            );
            let help = "give them a time with `coalesce`, or set them aside in a model that this one reads";
            return Err(Problem::new(cause).help(help).at(write.key_place.clone()));
        }
        Ok(Some(window_of(&time, *size)))
    }

    /// The old rows that the batch replaces.
    pub fn replaced(&self, compiled: &Compiled) -> Replaced {
        if let Some(windows) = &self.windows {
            let time = compiled.engine.dialect().identifier(&windows.event_time);
            return Replaced::Where(within(&time, &windows.period));
        }
        let write = &compiled.node.write;
        if write.kind == ModelKind::Append {
            return Replaced::Nothing;
        }
        Replaced::SameKey {
            columns: write.key.clone(),
            null_matches: !write.kind.updates_by_key(),
        }
    }

    /// Whether the batch has no rows for a window in which the table has some. That is an error
    /// unless it was allowed, because a source that is late or has been pruned looks just the same.
    pub fn empties_windows(
        &self,
        compiled: &Compiled,
        table: &Relation,
        batch: &Relation,
    ) -> Result<bool> {
        let (Some(windows), Some(column)) = (&self.windows, event_time(compiled, batch)) else {
            return Ok(false);
        };
        let dialect = compiled.engine.dialect();
        let time = batch.value(column, dialect);
        let window = format!("{} AS __window", window_of(&time, windows.size).sql);
        let in_table = Select::from(table.aliased(dialect))
            .list([&window])
            .filter(within(&time.sql, &windows.period));
        let in_batch = Select::from(batch.aliased(dialect)).list([&window]);
        let emptied = Select::from(format!("({in_table} EXCEPT {in_batch}) AS __emptied"))
            .list([format!("CAST(__window AS {})", dialect.text_type())])
            .order_by(["__window"]);
        let emptied = query::rows(compiled.engine, &emptied, &[table, batch])?;
        if emptied.is_empty() {
            return Ok(false);
        }
        if compiled.context.options.allow_empty_windows {
            return Ok(true);
        }
        let starts: Vec<&str> = emptied.iter().filter_map(|row| row[0].as_deref()).collect();
        Err(refuse_to_empty(compiled, column, &starts))
    }
}

fn refuse_to_empty(compiled: &Compiled, event_time: &Column, starts: &[&str]) -> Problem {
    let mut named: Vec<&str> = starts
        .iter()
        .take(MAX_WINDOWS_NAMED)
        .map(|start| start.trim_end_matches(" 00:00:00"))
        .collect();
    if starts.len() > MAX_WINDOWS_NAMED {
        named.push("…");
    }
    let cause = format!(
        "the batch would empty {} that held rows",
        count(starts.len() as u64, "window")
    );
    // The message quotes only the event time, so other private columns need not hide it.
    let privacy = if compiled.privacy().hides(&event_time.name) {
        Privacy::Everything
    } else {
        Privacy::Nothing
    };
    let help = "see that the source still has those rows; to delete them from the table, add \
                --allow-empty-windows";
    Problem::sensitive(Sensitive::new(
        &cause,
        format!("{cause}: {}", named.join(", ")),
    ))
    .revealed(&privacy)
    .help(help)
    .at(compiled.node.write.key_place.clone())
}

/// A query on the rows of the node's own. It is never sealed, because that would bind the user's
/// calls too, so no function may be added to it. The line break ends a trailing comment.
fn around(own_text: &str) -> Select {
    Select::from(format!("({own_text}\n) AS __batch"))
}

fn locate(compiled: &Compiled, error: SqlError, own_text_start: Option<usize>) -> Problem {
    let pointed_at = error
        .offset
        .and_then(|offset| offset.checked_sub(own_text_start?));
    let offset = pointed_at.or_else(|| offset_of_file(compiled, &error));
    Problem::from(error).at(compiled.body.place(offset))
}

/// DuckDB gives no offset for a file that it cannot read, but quotes its path.
fn offset_of_file(compiled: &Compiled, error: &SqlError) -> Option<usize> {
    let tokens = compiled
        .engine
        .dialect()
        .lexicon()
        .code(compiled.body.query())
        .ok()?;
    let path = tokens.iter().find(|token| {
        token.kind == TokenKind::String
            && error.text.mentions(&format!("\"{}\"", unquote(token.text)))
    })?;
    Some(path.span.start + 1)
}

/// Joins the queries as a balanced tree, which stays far below the engine's limit on nesting.
fn union_all(queries: &[String]) -> String {
    match queries.split_at(queries.len() / 2) {
        ([], only) => only.concat(),
        (first, second) => format!("({})\nUNION ALL\n({})", union_all(first), union_all(second)),
    }
}
