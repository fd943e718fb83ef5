//! Refuses the parts of a dbt project as a whole that would change its tables or verdicts.

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::SourceFile;
use rowgate_project::node_config::texts;

use crate::reader::Reader;
use crate::setup::Folder;
use crate::yaml::Yaml;

/// The macros with which dbt writes and tests. rowgate never calls them, so a project's own version
/// would be ignored.
const INTERNAL_MACROS: [&str; 17] = [
    "materialization_table",
    "materialization_view",
    "materialization_incremental",
    "materialization_seed",
    "materialization_test",
    "create_table_as",
    "create_view_as",
    "get_create_table_as_sql",
    "get_create_view_as_sql",
    "create_csv_table",
    "load_csv_rows",
    "get_test_sql",
    "get_where_subquery",
    "get_incremental_default_sql",
    "get_incremental_append_sql",
    "get_incremental_merge_sql",
    "get_incremental_delete_insert_sql",
];
pub const LEAVE_TO_DBT: &str =
    "leave it to dbt: set `+enabled: false` for it in dbt_project.yml while rowgate runs";
/// The flags that change a table or a verdict.
const FLAGS: [&str; 3] = ["warn_error", "warn_error_options", "duckdb_float_as_double"];

pub fn refuse(reader: &Reader, problems: &mut Problems) {
    let setup = reader.setup;
    let library = reader.loader.templates.library();
    let project = &setup.project;
    for (key, hook) in hooks(project) {
        problems.push(
            hook.problem(format!("`{key}` hooks are not supported"))
                .help("run their SQL before or after rowgate"),
        );
    }
    for (flag, value) in project.get("flags").into_iter().flat_map(Yaml::entries) {
        if FLAGS.contains(&flag) && is_on(value) {
            problems.push(value.problem(format!("the flag `{flag}` is not supported")));
        }
    }
    for order in project
        .list("dispatch", problems)
        .iter()
        .filter_map(|rule| rule.get("search_order"))
    {
        if texts(&order.value()).iter().any(|package| {
            ![&setup.name, "dbt", "dbt_utils", "spark_utils"].contains(&package.as_str())
        }) {
            problems.push(order.problem("a `dispatch` to another package is not supported"));
        }
    }
    let overrides = INTERNAL_MACROS
        .iter()
        .filter_map(|name| library.get(name).or_else(|| library.dispatch(name, None)));
    for found in overrides {
        let problem = Problem::new(format!("a project's own `{}` is not supported", found.key));
        problems.push(
            problem
                .help("rowgate writes and checks tables itself")
                .at(found.place.clone()),
        );
    }
    refuse_files(reader, problems);
}

/// Whether a flag is on. `warn_error_options` is a map, and is on if it makes any warning an error.
fn is_on(flag: &Yaml) -> bool {
    if !flag.is_map() {
        return flag.is_set();
    }
    flag.entries()
        .any(|(key, warnings)| ["error", "include"].contains(&key) && warnings.is_set())
}

/// The `on-run-start` and `on-run-end` hooks of a project or a package.
pub fn hooks(project: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    project
        .entries()
        .filter(|(key, hook)| key.starts_with("on-run-") && hook.is_set())
}

fn refuse_files(reader: &Reader, problems: &mut Problems) {
    let root = &reader.loader.config.root;
    for (kind, extension, what) in [
        (Folder::Snapshots, "sql", "snapshots"),
        (Folder::Models, "py", "Python models"),
    ] {
        for (path, parts) in reader.files(kind, &[extension], problems) {
            if reader.inherited(kind.name(), &parts, problems).is_enabled() {
                let place = problems
                    .note(SourceFile::read(&path))
                    .map(|file| file.place(0..usize::MAX));
                problems.push(
                    Problem::new(format!("{what} are not supported"))
                        .help(LEAVE_TO_DBT)
                        .at(place),
                );
            }
        }
    }
    let existing = |name: &str| Some(root.join(name)).filter(|path| path.is_file());
    if let Some(ignored) =
        existing(".dbtignore").and_then(|path| problems.note(SourceFile::read(&path)))
        && ignored
            .text
            .lines()
            .any(|line| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let problem = Problem::new("`.dbtignore` is not supported")
            .help("move the files, or set `enabled: false`");
        problems.push(problem.at(ignored.place(0..usize::MAX)));
    }
    if let Some(selectors) =
        existing("selectors.yml").and_then(|path| problems.note(Yaml::read(&path)))
    {
        let defaults = selectors
            .list("selectors", problems)
            .iter()
            .filter_map(|selector| selector.get("default"));
        for default in defaults.filter(|default| default.is_set()) {
            problems.push(
                default
                    .problem("a `default` selector is not supported")
                    .help("use --select and --exclude"),
            );
        }
    }
}
