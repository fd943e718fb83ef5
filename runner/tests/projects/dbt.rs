//! dbt projects: their names, settings and seeds, and what is refused. `make test-dbt` compares
//! with dbt itself.

use super::{dbt_project, error_places};
use crate::support::{Sandbox, assert_mentions, repository};

const TABLES: &str =
    "SELECT table_schema || '.' || table_name, table_type = 'VIEW' FROM information_schema.tables
    WHERE table_schema <> '_rowgate' ORDER BY 1";

#[test]
fn the_library_gets_the_tables_and_types_that_dbt_gives_it() {
    let sandbox = Sandbox::new();
    let library = repository().join("tests/dbt/library");
    for file in walkdir::WalkDir::new(&library)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        let name = file
            .path()
            .strip_prefix(&library)
            .unwrap()
            .to_str()
            .unwrap();
        sandbox.write(name, std::fs::read(file.path()).unwrap());
    }
    sandbox.text(&["run", "--dry-run"], 0);
    for command in ["run", "run", "check", "lint"] {
        sandbox.text(&[command], 0);
    }
    assert_eq!(
        sandbox.rows(TABLES).join(" "),
        "main.calendar|false main.loan_history|false main_raw.branches|false main_raw.loans|false \
         main_raw.members|false main_raw.spellings|false main_reports.totals|false main_staging.stg_loans|true \
         main_staging.stg_members|true"
    );
    let types = |table: &str| {
        sandbox
            .rows(&format!(
                "SELECT column_type FROM (DESCRIBE main_raw.{table})"
            ))
            .join(" ")
    };
    assert_eq!(
        types("members"),
        "INTEGER VARCHAR VARCHAR DATE BOOLEAN INTEGER"
    );
    assert_eq!(
        types("loans"),
        "INTEGER INTEGER INTEGER TIMESTAMP DOUBLE VARCHAR"
    );
    assert_eq!(
        types("spellings"),
        format!(
            "INTEGER INTEGER DOUBLE INTEGER TIMESTAMP{} INTEGER",
            " VARCHAR".repeat(7)
        )
    );
    assert_eq!(
        sandbox.rows("SELECT DISTINCT unreadable FROM calendar"),
        ["NULL"]
    );
    assert_eq!(
        sandbox.rows("FROM main_raw.branches"),
        ["N|01234|1999", "S|99887|2004"]
    );
    assert_eq!(
        sandbox.rows("FROM main_reports.totals WHERE name = 'Ada'"),
        ["Ada|1|1|1|0|main_reports.totals|North"]
    );
}

#[test]
fn a_seed_loads_whole_or_names_its_fault() {
    let late = format!("n\n{}1.5\n", "1\n".repeat(30_000));
    let sandbox = dbt_project(
        "",
        &[
            (
                "seeds/windows.csv",
                "\u{feff}id,text\r\n1,\"two\r\nlines, \"\"quoted\"\"\"\r\n\r\n9007199254740993,#\r\n",
            ),
            ("seeds/late.csv", &late),
            ("seeds/bare [1].csv", "a,b\n"),
        ],
    );
    sandbox.text(&["run"], 0);
    assert_eq!(
        sandbox.rows("FROM windows"),
        ["1|two\r\nlines, \"quoted\"", "9007199254740993|#"]
    );
    assert_eq!(sandbox.rows("SELECT sum(n) FROM late"), ["30001.5"]);
    assert_eq!(
        sandbox.rows("SELECT column_name FROM (DESCRIBE \"bare [1]\")"),
        ["a", "b"]
    );
    for ragged in ["a,b\n1,2,3\n4,5,6\n", "a,b\n1,2\n3\n", "a,b\n1,2\n3,4,5\n"] {
        sandbox.write("seeds/late.csv", ragged);
        assert_mentions(&sandbox.text(&["run"], 2), &["seeds/late.csv", "Line"]);
    }
}

#[test]
fn settings_are_overridden_from_the_folder_to_the_file() {
    let sandbox = dbt_project(
        "model-paths: [sql]\nvars: {n: 1, m: 1, p: {n: 2}}\n\
         models: {+materialized: table, p: {a: {schema: x, b: {+materialized: view, +unique_key: id}, empty: }}}",
        &[
            (
                "sql/top.sql",
                "select {{ var('n') }} as n, {{ var('m') }} as m",
            ),
            ("sql/a/b/by_folder.sql", "select 1"),
            ("sql/a/b/by_yaml.sql", "select 1"),
            (
                "sql/a/b/by_file.sql",
                "{{ config({'schema': none, 'alias': 'own'}) }} select 1",
            ),
            (
                "sql/s.yaml",
                "models: [{name: by_yaml, config: {materialized: table}}, {name: by_file, config: {schema: y}}]",
            ),
        ],
    );
    sandbox.text(&["run", "--var", "m=3"], 0);
    assert_eq!(
        sandbox.rows(TABLES),
        [
            "main.own|true",
            "main.top|false",
            "main_x.by_folder|true",
            "main_x.by_yaml|false"
        ]
    );
    assert_eq!(sandbox.rows("FROM top"), ["2|3"]);

    sandbox.write(
        "macros/names.sql",
        "{% macro generate_schema_name(custom, node) %}\n  {{ custom or node.resource_type ~ 's' }}\n{% endmacro %}",
    );
    sandbox.text(&["run", "by_folder", "top"], 0);
    assert_eq!(sandbox.rows("FROM x.by_folder, models.top"), ["1|2|1"]);
}

#[test]
fn the_profile_gives_the_database_and_what_is_attached() {
    let sandbox = dbt_project(
        "",
        &[
            (
                "models/a.sql",
                "{{ config(materialized='table') }} select *, '{{ target.name }}' as t from {{ source('s', 't') }}",
            ),
            (
                "models/s.yml",
                "sources: [{name: s, database: raw, schema: main, tables: [{name: t, identifier: u}]}]",
            ),
            (
                "elsewhere/profiles.yml",
                "p:\n  target: dev\n  outputs:\n    ci:\n      type: duckdb\n      schema: ci\n      \
                 path: \"{{ env_var('STEM') }}.duckdb\"\n      attach: [{path: raw.duckdb, read_only: true}]",
            ),
        ],
    );
    duckdb::Connection::open(sandbox.path("raw.duckdb"))
        .unwrap()
        .execute_batch("CREATE TABLE u AS SELECT 7")
        .unwrap();
    let environment = [
        ("DBT_PROFILES_DIR", "elsewhere"),
        ("DBT_TARGET", "ci"),
        ("STEM", "warehouse"),
    ];
    let output = sandbox
        .command(&["run"])
        .envs(environment)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(sandbox.rows("FROM ci.a"), ["7|ci"]);

    let code = |arguments: &[&str]| {
        sandbox
            .command(arguments)
            .env("DBT_PROFILES_DIR", "nowhere")
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!((code(&["lint"]), code(&["run"])), (Some(0), Some(2)));
    sandbox.write(
        "profiles.yml",
        "p: {target: dev, outputs: {dev: {type: duckdb, path: 'md:x?token=hush'}}}",
    );
    let text = sandbox.text(&["run"], 2);
    assert!(
        text.contains("not a local file") && !text.contains("hush"),
        "{text}"
    );
}

#[test]
fn an_installed_package_lends_its_macros_tests_and_models() {
    let sandbox = dbt_project(
        "",
        &[
            ("packages.yml", "packages: [{package: dbt-labs/dbt_utils}, {package: acme/tools}]"),
            ("dbt_packages/tools/dbt_project.yml", "name: tools"),
            (
                "dbt_packages/tools/macros/m.sql",
                "{% macro two() %}{{ adapter.dispatch('two', 'tools')() }}{% endmacro %}
                 {% macro default__two() %}2{% endmacro %}
                 {% test odd(model, column_name) %}from {{ model }} where {{ column_name }} % 2 = 0{% endtest %}",
            ),
            ("models/a.sql", "select {{ tools.two() }} as n"),
            ("models/s.yml", "models: [{name: a, columns: [{name: n, tests: [tools.odd]}]}]"),
        ],
    );
    assert_mentions(&sandbox.text(&["run"], 1), &["tools.odd(n)"]);
    sandbox.write("dbt_packages/tools/models/theirs.sql", "select 1");
    sandbox.text(&["run", "package:tools"], 0);
    assert_eq!(sandbox.rows("FROM theirs"), ["1"]);
}

#[test]
fn a_projects_mistakes_are_named_at_once_before_anything_runs() {
    let sandbox = dbt_project(
        "",
        &[
            ("packages.yml", "packages: [{package: acme/reports}]"),
            ("models/fine.sql", "select 1 as id"),
            ("models/off.sql", "{{ config(enabled=false, post_hook='x') }} select 1"),
            ("models/reads_off.sql", "from {{ ref('off') }}"),
            (
                "models/s.yml",
                "unit_tests: [{name: adds_up, model: fine}]
models:
  - name: fnie
    tests: [unique]
  - name: fine
    config: {contract: {alias_types: false}, full_refresh: 0}
    columns:
      - name: id
        test: [unique]
      - name: id
        tests: [dbt_expectations.expect_much, {accepted_values: {value: [1]}}, {unique: {severity: warning}}]",
            ),
        ],
    );
    let text = sandbox.text(&["run"], 2);
    let named = [
        "`reports`",
        "`off` is disabled",
        "a unit test needs `expect`",
        "no model `fnie`",
        "`full_refresh` must",
        "`test` means nothing",
        "`dbt_expectations.expect_much`",
        "`severity` must",
    ];
    assert_mentions(&text, &named);
    assert_eq!(
        error_places(&sandbox, &["run"]).len(),
        named.len(),
        "{text}"
    );
    assert!(!sandbox.path("warehouse.duckdb").exists());
    // This one stops only its own model.
    assert_mentions(&sandbox.text(&["lint"], 2), &["`value`"]);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let files = [
        (
            "macros/m.sql",
            "{% materialization mine, default %}{% endmaterialization %}",
        ),
        (
            "models/custom.sql",
            "{{ config(materialized='mine') }} select 1",
        ),
        (
            "models/remote.sql",
            "{{ config(materialized='external', location='s3://b/a.csv') }} select 1",
        ),
        ("models/fine.sql", "select 1"),
    ];
    let sandbox = dbt_project("", &files);
    assert_mentions(&sandbox.text(&["run"], 2), &["mine", "not on this machine"]);
    assert!(!sandbox.path("warehouse.duckdb").exists());
    sandbox.text(&["run", "fine"], 0);
}

#[test]
fn mistakes_in_yaml_are_placed() {
    for (yaml, line) in [
        ("# é\nmodels:\n  - name: a\n   columns: []", 4),
        ("models:\n  - name: a\n    tests: []\n    tests: []", 4),
        ("models:\n  - name: a\n    tests: unique", 3),
        (
            "# é\nmodels:\n  - name: a\n    columns:\n      - name: missing\n        tests:\n          - not_null",
            7,
        ),
        (
            "models:\n  - name: a\n    tests:\n      - not_null:\n        column_name: id",
            4,
        ),
    ] {
        let sandbox = dbt_project(
            "",
            &[
                ("models/a.sql", "select 1 as id"),
                ("models/s.yml", yaml),
                ("models/empty.yml", "# none"),
            ],
        );
        assert_eq!(
            error_places(&sandbox, &["run"]),
            [format!("models/s.yml:{line}")],
            "{yaml}"
        );
    }
}

#[test]
fn the_projects_file_does_not_see_its_own_vars() {
    let sandbox = dbt_project(
        "vars: {level: warn}\ndata_tests: {+severity: \"{{ var('level', 'error') }}\"}",
        &[
            ("models/a.sql", "select '{{ var('level') }}' as level"),
            ("tests/any.sql", "from {{ ref('a') }}"),
        ],
    );
    sandbox.text(&["run"], 1);
    sandbox.text(&["run", "--var", "level=WARN"], 0);
    assert_eq!(sandbox.rows("FROM a"), ["WARN"]);
}
