//! Reads the result of a user's statement as typed cells, for a template to use.

use duckdb::Statement;
use duckdb::arrow::datatypes::DataType;
use duckdb::types::Value;
use rowgate_constraints::{Answer, Cell};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Runs the statement. If the result has an instant, its time zone is left empty for the caller to
/// fill in.
pub fn read_answer(statement: &mut Statement) -> duckdb::Result<Answer> {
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
