//! An engine's error may quote a value, wherever it is raised.

use crate::support::{Sandbox, assert_mentions};

const SECRET: &str = "kim@example.com";
/// Spelt so that the model's text, which a report may show, does not hold it.
const SECRET_SQL: &str = "'kim' || '@example.com'";

/// All that a failing command says, in each format, and all that the history then holds.
fn everything_said(project: &Sandbox, arguments: &[&str]) -> String {
    let formats = ["text", "json", "junit"];
    let said = formats
        .map(|format| project.text(&[arguments, &["--format", format]].concat(), 2))
        .concat();
    said + &project.text(&["history", "--format", "json"], 0)
}

#[test]
fn no_error_quotes_a_private_value() {
    let stored =
        format!("CREATE TABLE t (email VARCHAR PRIMARY KEY); INSERT INTO t SELECT {SECRET_SQL}");
    let in_the_query = format!("SELECT ({SECRET_SQL})::INTEGER AS email");
    let in_a_check =
        format!("-- @constraint: check(email, email::INTEGER > 0)\nSELECT {SECRET_SQL} AS email");
    let in_the_write = format!("-- @kind: append\nSELECT {SECRET_SQL} AS email");
    for model in [in_the_query, in_a_check, in_the_write] {
        let project = Sandbox::with_models(&[("t", &model)]);
        project.execute(&stored);
        assert_mentions(&everything_said(&project, &["run", "--adopt"]), &[SECRET]);

        project.model("t", &format!("-- @tags: pii\n{model}"));
        let said = everything_said(&project, &["run", "--adopt"]);
        assert!(
            !said.contains(SECRET) && said.contains("because of the tag pii"),
            "{said}"
        );
    }
}

#[test]
fn an_ambiguous_value_of_a_file_is_not_quoted() {
    let project = Sandbox::with_models(&[("t", "-- @tags: pii\nFROM 'people.csv'")]);
    project.write("people.csv", "id,born\n1,02/03/1984\n");
    project.write(
        "key.json",
        r#"{"rule": "unique", "fields": ["born"], "filter": "year(born) > 1", "tags": ["pii"]}"#,
    );
    for arguments in [
        &["run"][..],
        &["check", "people.csv", "--checks", "key.json"],
    ] {
        let said = everything_said(&project, arguments);
        assert!(
            !said.contains("02/03/1984") && said.contains("because of the tag pii"),
            "{said}"
        );
    }
}
