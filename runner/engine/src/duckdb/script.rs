//! Runs a user's own statements, so that they cannot end the transaction that they are part of.

use duckdb::Statement;
use duckdb::arrow::datatypes::DataType;
use duckdb::types::Value;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::Token;
use rowgate_constraints::{Answer, Cell, Dialect};

use super::catalog;
use super::connection::Connection;
use crate::{Access, SqlError, SqlResult};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// How far a statement reaches.
enum Effect {
    /// It begins or commits a transaction, which is the gate's to do.
    Boundary,
    Rollback,
    /// No rollback undoes it.
    Outside,
    /// It reads, or changes only the session.
    Session,
    Transaction,
}

/// Gives the result of the last statement.
pub fn run(connection: &Connection, script: &str) -> SqlResult<Answer> {
    let session = &connection.session;
    let tokens = DuckDb.lexicon().code(script);
    let tokens = tokens.map_err(|error| SqlError::new(error.message))?;
    let mut answer = Answer::default();
    for statement in tokens.split(|token| token.is(";")) {
        let (Some(first), Some(last)) = (statement.first(), statement.last()) else {
            continue;
        };
        let sql = &script[first.span.start..last.span.end];
        let effect = effect_of(statement);
        match effect {
            Effect::Boundary => continue,
            Effect::Outside if connection.access == Access::DryRun => continue,
            Effect::Rollback => {
                return Err(SqlError::new(
                    "`ROLLBACK` is not supported in a hook or a template",
                ));
            }
            _ => {}
        }
        if connection.is_one_transaction() {
            session.begin()?;
        }
        connection.make_macros_for(sql)?;
        answer = session.read(sql, read_answer)?;
        if matches!(effect, Effect::Transaction) {
            session.remember(sql);
        }
    }
    if answer.time_zone.is_some() {
        answer.time_zone = catalog::setting(session, "TimeZone");
    }
    Ok(answer)
}

fn effect_of(statement: &[Token]) -> Effect {
    let starts = |words: &[&str]| statement[0].is_any(words);
    if starts(&["BEGIN", "START", "COMMIT", "END"]) {
        Effect::Boundary
    } else if starts(&["ROLLBACK", "ABORT"]) {
        Effect::Rollback
    } else if starts(&["EXPORT", "CHECKPOINT", "FORCE", "VACUUM"])
        || starts(&["COPY"]) && writes_file(statement)
    {
        Effect::Outside
    } else if starts(&[
        "SELECT",
        "FROM",
        "DESCRIBE",
        "SHOW",
        "SUMMARIZE",
        "SET",
        "RESET",
        "LOAD",
        "INSTALL",
        "USE",
    ]) {
        Effect::Session
    } else {
        Effect::Transaction
    }
}

fn writes_file(copy: &[Token]) -> bool {
    let mut depth = 0;
    copy.iter().any(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is("TO")
    })
}

fn read_answer(statement: &mut Statement) -> duckdb::Result<Answer> {
    let mut answer = Answer::default();
    let mut rows = statement.query([])?;
    let mut is_zoned = Vec::new();
    if let Some(statement) = rows.as_ref() {
        answer.columns = statement.column_names();
        let has_zone = |at| matches!(statement.column_type(at), DataType::Timestamp(_, Some(_)));
        is_zoned = (0..answer.columns.len()).map(has_zone).collect();
    }
    while let Some(row) = rows.next()? {
        let cells = is_zoned
            .iter()
            .enumerate()
            .map(|(at, is_zoned)| Ok(cell(&row.get(at)?, *is_zoned)));
        answer.rows.push(cells.collect::<duckdb::Result<_>>()?);
    }
    answer.time_zone = is_zoned.contains(&true).then(String::new);
    Ok(answer)
}

fn cell(value: &Value, is_zoned: bool) -> Cell {
    let inner = |value: &Value| cell(value, false);
    match value {
        Value::Null => Cell::Null,
        Value::Boolean(flag) => Cell::Boolean(*flag),
        Value::TinyInt(number) => Cell::Integer((*number).into()),
        Value::SmallInt(number) => Cell::Integer((*number).into()),
        Value::Int(number) => Cell::Integer((*number).into()),
        Value::BigInt(number) => Cell::Integer((*number).into()),
        Value::HugeInt(number) => Cell::Integer(*number),
        Value::UTinyInt(number) => Cell::Integer((*number).into()),
        Value::USmallInt(number) => Cell::Integer((*number).into()),
        Value::UInt(number) => Cell::Integer((*number).into()),
        Value::UBigInt(number) => Cell::Integer((*number).into()),
        Value::UHugeInt(number) => Cell::Number(number.to_string()),
        Value::Float(number) => Cell::Number(format!("{:?}", f64::from(*number))),
        Value::Double(number) => Cell::Number(format!("{number:?}")),
        Value::Decimal(number) => Cell::Number(number.to_string()),
        Value::Text(text) | Value::Enum(text) => Cell::Text(text.clone()),
        Value::Blob(bytes) => Cell::Text(String::from_utf8_lossy(bytes).into_owned()),
        Value::Date32(days) => Cell::Date(*days),
        Value::Timestamp(unit, count) if is_zoned => Cell::Instant(unit.to_micros(*count)),
        Value::Timestamp(unit, count) => Cell::Timestamp(unit.to_micros(*count)),
        Value::Time64(unit, count) => Cell::Text(time_of_day(unit.to_micros(*count))),
        Value::Interval {
            months,
            days,
            nanos,
        } => {
            let days = i64::from(*months) * 30 + i64::from(*days);
            Cell::Interval(
                days.saturating_mul(MICROS_PER_DAY)
                    .saturating_add(nanos / 1000),
            )
        }
        Value::List(items) | Value::Array(items) => Cell::List(items.iter().map(inner).collect()),
        Value::Struct(fields) => Cell::Struct(
            fields
                .iter()
                .map(|(name, value)| (name.clone(), inner(value)))
                .collect(),
        ),
        Value::Map(entries) => Cell::Struct(
            entries
                .iter()
                .map(|(key, value)| (key_text(inner(key)), inner(value)))
                .collect(),
        ),
        Value::Union(member) => inner(member),
        other => Cell::Text(format!("{other:?}")),
    }
}

fn key_text(key: Cell) -> String {
    match key {
        Cell::Text(text) | Cell::Number(text) => text,
        Cell::Integer(number) => number.to_string(),
        other => format!("{other:?}"),
    }
}

fn time_of_day(micros: i64) -> String {
    let time = chrono::NaiveTime::MIN + chrono::Duration::microseconds(micros);
    let format = if micros % 1_000_000 == 0 {
        "%T"
    } else {
        "%T%.6f"
    };
    time.format(format).to_string()
}
