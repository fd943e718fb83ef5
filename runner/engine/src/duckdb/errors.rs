//! Gives DuckDB's errors their kinds. Sessions ask for errors as JSON, so that the kind is a field.

use crate::{ErrorKind, SqlError};

pub fn interrupted() -> SqlError {
    SqlError::of_kind(ErrorKind::Interrupted, "interrupted")
}

pub fn from_duckdb(error: duckdb::Error) -> SqlError {
    let text = error.to_string();
    let json = &text[text.find('{').unwrap_or(0)..];
    let Ok(fields) = serde_json::from_str::<serde_json::Value>(json) else {
        return SqlError::of_engine(ErrorKind::Other, "DuckDB raised an error", text);
    };
    let field = |name: &str| fields[name].as_str().unwrap_or_default();
    let kind = match field("exception_type") {
        "INTERRUPT" => return interrupted(),
        "Parser" => ErrorKind::Syntax,
        "Binder" if field("exception_message").contains("aggregate function calls cannot") => {
            ErrorKind::NestedAggregate
        }
        "Binder" => ErrorKind::Binding,
        "Catalog" => ErrorKind::Missing,
        _ => ErrorKind::Other,
    };
    let title = format!("{} Error", field("exception_type"));
    let message = format!(
        "{title}: {}",
        without_csv_advice(field("exception_message").trim())
    );
    SqlError {
        offset: field("position").parse().ok(),
        ..SqlError::of_engine(kind, &title, message)
    }
}

/// The message without the CSV reader's advice, which is to use options that drop rows.
fn without_csv_advice(message: &str) -> String {
    let advice_start = ["Possible fixes", "Possible Solution"]
        .into_iter()
        .filter_map(|heading| message.find(heading))
        .min();
    let cause = match advice_start {
        Some(start) if message.contains("CSV") => message[..start].trim(),
        _ => return message.to_owned(),
    };
    let file = message
        .lines()
        .find_map(|line| line.strip_prefix("  file = "));
    match file {
        Some(file) => format!("{cause}\nin {file}"),
        None => cause.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(sql: &str) -> SqlError {
        let connection = duckdb::Connection::open_in_memory().unwrap();
        connection
            .execute_batch("SET errors_as_json = true")
            .unwrap();
        from_duckdb(connection.execute_batch(sql).unwrap_err())
    }

    #[test]
    fn each_error_has_its_kind() {
        for (sql, kind) in [
            ("SELECT 1 1", ErrorKind::Syntax),
            ("SELECT nothing_here", ErrorKind::Binding),
            ("SELECT sum(sum(1))", ErrorKind::NestedAggregate),
            ("FROM nothing_here", ErrorKind::Missing),
            ("SELECT 'x'::INT", ErrorKind::Other),
        ] {
            assert_eq!(error_of(sql).kind, kind, "{sql}");
        }
    }

    #[test]
    fn a_value_is_kept_out_of_the_redacted_text() {
        let error = error_of("SELECT 'secret'::INT");
        assert!(error.text.mentions("secret"));
        assert_eq!(error.text.redacted(), "Conversion Error");
    }

    #[test]
    fn csv_advice_is_dropped_and_the_file_is_kept() {
        let message = "CSV Error on Line: 2\nPossible fixes:\n* ignore_errors\n  file = a.csv";
        assert_eq!(
            without_csv_advice(message),
            "CSV Error on Line: 2\nin a.csv"
        );
    }
}
