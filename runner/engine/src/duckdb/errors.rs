//! Gives DuckDB's errors their kinds. Sessions ask for errors as JSON, so that the kind is a field.

use rowgate_constraints::source::is_url;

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
    let title = match harmless_cause(field("exception_type"), field("exception_message")) {
        Some(cause) => format!("{title}: {cause}"),
        None => title,
    };
    SqlError {
        offset: field("position").parse().ok(),
        ..SqlError::of_engine(kind, &title, message)
    }
}

/// What went wrong, in words that can quote no row. A path comes from the query, unless it is a
/// URL, which may hold a secret.
fn harmless_cause(exception: &str, message: &str) -> Option<String> {
    const SYSTEM_ERRORS: [&str; 6] = [
        "No space left on device",
        "File too large",
        "Permission denied",
        "Read-only file system",
        "No such file or directory",
        "Too many open files",
    ];
    let cause = match exception {
        "IO" if message.starts_with("No files found") => {
            let path = message.split('"').nth(1).filter(|path| !is_url(path));
            return Some(format!("no file matches {}", path.unwrap_or("the URL")));
        }
        "IO" | "TransactionContext" => SYSTEM_ERRORS
            .into_iter()
            .find(|error| message.contains(error))?,
        "HTTP" => "a server refused a request",
        "Out of Memory" => "the query needs more than the memory limit",
        "Conversion" => "a value does not fit the type that it is cast to",
        "Out of Range" => "a value is too large for its type",
        "Constraint" => "a row breaks a key or a constraint of the table itself",
        _ => return None,
    };
    Some(cause.to_owned())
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
        assert_eq!(
            error.text.redacted(),
            "Conversion Error: a value does not fit the type that it is cast to"
        );
        let missing = error_of("FROM read_csv('no/such.csv')");
        assert_eq!(
            missing.text.redacted(),
            "IO Error: no file matches no/such.csv"
        );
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
