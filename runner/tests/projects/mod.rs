//! Templates, dbt projects and the lint.

mod dbt;
mod dbt_features;
mod dbt_tests;
mod hooks;
mod lint;
mod templates;

use crate::support::Sandbox;

const PROFILE: &str = "p: {target: dev, outputs: {dev: {type: duckdb, path: warehouse.duckdb}}}";
const TABLES: &str = "models:\n  +materialized: table\n";

/// A dbt project with these files, and these lines in its `dbt_project.yml`.
fn dbt_project(settings: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "dbt_project.yml",
        format!("name: p\nprofile: p\n{settings}"),
    );
    sandbox.write("profiles.yml", PROFILE);
    for (path, text) in files {
        sandbox.write(path, text);
    }
    sandbox
}

/// The file and line of each error of a command that must end with 2.
#[track_caller]
fn error_places(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let report = sandbox.json(arguments, 2);
    let errors = report["errors"].as_array().unwrap().iter();
    errors
        .map(|error| {
            format!(
                "{}:{}",
                error["file"].as_str().unwrap_or_default(),
                error["line"]
            )
        })
        .collect()
}
