//! Data files in the extension's functions, which leave the layout to DuckDB.

use rowgate_extension::Database;

use crate::sandbox::{Sandbox, assert_mentions};

/// Why the rule does not hold.
fn failure(project: &Sandbox, file: &str, rule: &str) -> Option<String> {
    let database = Database::open(":memory:", &[]).unwrap();
    let connection = database.connect().unwrap();
    rowgate_extension::register_table_functions(&connection).unwrap();
    connection.run(&format!("FROM rowgate.enforce('{}', ['{rule}'])", project.path(file).display())).err()
}

#[test]
fn a_folder_adds_a_column_but_replaces_none() {
    let project = Sandbox::new();
    for folder in ["own/id=1", "own/id=2", "new/day=1", "new/day=2"] {
        project.write(&format!("{folder}/a.csv"), "id,v\n7,a\n");
    }
    assert_mentions(&failure(&project, "own/*/*.csv", "unique(id)").unwrap(), &["unique(id) failed"]);
    assert_eq!(failure(&project, "new/*/*.csv", "unique(day) where day > 0"), None);
}

#[test]
fn a_date_with_a_short_year_is_refused() {
    let project = Sandbox::new();
    project.write("a.csv", "id,d\n1,13/01/26\n");
    assert_mentions(&failure(&project, "a.csv", "compare(d, <, 2020-01-01)").unwrap(), &["'13/01/26'"]);
}

#[test]
fn a_ragged_file_is_not_read_as_one_column() {
    let project = Sandbox::new();
    project.write("a.csv", "id,name\nA1,Ann\nA1,Ann\nA2,Doe, Jane\n");
    assert_mentions(&failure(&project, "a.csv", "row_count(>, 0)").unwrap(), &["more or fewer values"]);
}
