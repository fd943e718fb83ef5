//! Data files in the extension's functions.

use rowgate_extension::Database;

use crate::support::{Sandbox, assert_mentions};

/// Why the rule does not hold.
pub fn failure(project: &Sandbox, file: &str, rule: &str) -> Option<String> {
    failure_after("", project, file, rule)
}

fn failure_after(setup: &str, project: &Sandbox, file: &str, rule: &str) -> Option<String> {
    let database = Database::open(":memory:", &[]).unwrap();
    let connection = database.connect().unwrap();
    rowgate_extension::register_table_functions(&connection).unwrap();
    connection
        .run(&format!(
            "{setup} FROM rowgate.enforce('{}', ['{rule}'])",
            project.path(file).display()
        ))
        .err()
}

#[test]
fn a_folder_adds_a_column_but_replaces_none() {
    let project = Sandbox::new();
    for folder in ["own/id=1", "own/id=2", "new/day=1", "new/day=2"] {
        project.write(&format!("{folder}/a.csv"), "id,v\n7,a\n");
    }
    assert_mentions(
        &failure(&project, "own/*/*.csv", "unique(id)").unwrap(),
        &["unique(id) failed"],
    );
    assert_eq!(
        failure(&project, "new/*/*.csv", "unique(day) where day > 0"),
        None
    );
}

#[test]
fn variables_name_the_encoding_and_a_marker_of_null() {
    let project = Sandbox::new();
    project.write("a.csv", b"city\nK\xf6ln\n?\n");
    assert_mentions(
        &failure(&project, "a.csv", "not_null(city)").unwrap(),
        &["rowgate_encoding"],
    );
    let encoding = "SET VARIABLE rowgate_encoding = 'windows-1252';";
    assert_eq!(
        failure_after(encoding, &project, "a.csv", "in_list(city, Köln, ?)"),
        None
    );
    let both = format!("{encoding} SET VARIABLE rowgate_null = '?';");
    assert_mentions(
        &failure_after(&both, &project, "a.csv", "not_null(city)").unwrap(),
        &["are NULL"],
    );
}

#[test]
fn a_file_that_duckdb_may_not_read_is_not_surveyed() {
    let project = Sandbox::new();
    project.write("a.csv", "secret\n1\n");
    let message = failure_after(
        "SET enable_external_access = false;",
        &project,
        "a.csv",
        "not_null(x)",
    )
    .unwrap();
    assert!(
        message.contains("Permission Error") && !message.contains("secret"),
        "{message}"
    );
}

#[test]
fn a_ragged_file_is_not_read_as_one_column() {
    let project = Sandbox::new();
    project.write("a.csv", "id,name\nA1,Ann\nA1,Ann\nA2,Doe, Jane\n");
    assert_mentions(
        &failure(&project, "a.csv", "row_count(>, 0)").unwrap(),
        &["line 4 has too many values"],
    );
}
