//! Refuses the parts of a dbt project as a whole that would change its tables or verdicts, and reads its packages.

use std::path::Path;

use super::yaml::Yaml;
use super::{FILE_NAME, Reader, Setup};
use crate::problem::{Problem, Problems};
use crate::project::configs::texts;
use crate::project::template::Library;
use crate::project::{SourceFile, file};

/// These hold nothing but macros, so nothing is lost while they are not installed, and a call of theirs is an error.
const ONLY_MACROS: [&str; 6] = ["dbt_utils", "codegen", "audit_helper", "dbt_expectations", "dbt_date", "spark_utils"];
/// dbt calls these to write and to test, and a project may replace them.
const MACHINERY: [&str; 17] = [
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
pub const LEAVE_TO_DBT: &str = "leave it to dbt: set `+enabled: false` for it in dbt_project.yml while rowgate runs";
const FLAGS: [&str; 3] = ["warn_error", "warn_error_options", "duckdb_float_as_double"];

pub fn refuse(reader: &Reader, problems: &mut Problems) {
    let (setup, library) = (reader.setup, reader.loader.templates.library());
    let project = &setup.project;
    for (key, hook) in project.entries().filter(|(key, hook)| key.starts_with("on-run-") && hook.is_set()) {
        problems.push(
            hook.problem(format!("`{key}` hooks are not supported")).help("run their SQL before or after rowgate"),
        );
    }
    for (flag, value) in project.get("flags").into_iter().flat_map(Yaml::entries) {
        let raises = |options: &Yaml| {
            options.entries().any(|(key, value)| ["error", "include"].contains(&key) && value.is_set())
        };
        if FLAGS.contains(&flag) && if value.is_map() { raises(value) } else { value.is_set() } {
            problems.push(value.problem(format!("the flag `{flag}` is not supported")));
        }
    }
    for order in project.list("dispatch", problems).iter().filter_map(|rule| rule.get("search_order")) {
        if texts(&order.value())
            .iter()
            .any(|package| ![&setup.name, "dbt", "dbt_utils", "spark_utils"].contains(&package.as_str()))
        {
            problems.push(order.problem("a `dispatch` to another package is not supported"));
        }
    }
    let overrides = MACHINERY.iter().filter_map(|name| library.get(name).or_else(|| library.dispatch(name, None)));
    for found in overrides {
        let problem = Problem::new(format!("a project's own `{}` is not supported", found.key));
        problems.push(problem.help("rowgate writes and checks tables itself").at(found.place.clone()));
    }
    refuse_files(reader, problems);
}

fn refuse_files(reader: &Reader, problems: &mut Problems) {
    let root = &reader.loader.config.root;
    for (kind, ending, what) in [("snapshots", "sql", "snapshots"), ("models", "py", "Python models")] {
        for (path, parts) in reader.files(kind, &[ending], problems) {
            if reader.setup.inherited(kind, &parts, reader.loader.templates, problems).is_enabled() {
                let place = problems.note(SourceFile::read(&path)).map(|file| file.place(0..usize::MAX));
                problems.push(Problem::new(format!("{what} are not supported")).help(LEAVE_TO_DBT).at(place));
            }
        }
    }
    let existing = |name: &str| Some(root.join(name)).filter(|path| path.is_file());
    if let Some(ignored) = existing(".dbtignore").and_then(|path| problems.note(SourceFile::read(&path)))
        && ignored.text.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let problem = Problem::new("`.dbtignore` is not supported").help("move the files, or set `enabled: false`");
        problems.push(problem.at(ignored.place(0..usize::MAX)));
    }
    if let Some(selectors) = existing("selectors.yml").and_then(|path| problems.note(Yaml::read(&path))) {
        let defaults = selectors.list("selectors", problems).iter().filter_map(|selector| selector.get("default"));
        for default in defaults.filter(|default| default.is_set()) {
            problems.push(default.problem("a `default` selector is not supported").help("use --select and --exclude"));
        }
    }
}

/// Adds the macros of the packages that `dbt deps` has installed, or that are in a local folder.
pub fn read_packages(setup: &Setup, root: &Path, library: &mut Library, problems: &mut Problems) {
    let installed = setup.folders("dbt_packages").iter().filter_map(|folder| root.join(folder).read_dir().ok());
    let mut folders: Vec<_> = installed.flatten().flatten().map(|entry| entry.path()).collect();
    folders.retain(|folder| folder.join(FILE_NAME).is_file());
    let has_installed = !folders.is_empty();
    for path in ["packages.yml", "dependencies.yml"].map(|name| root.join(name)).iter().filter(|path| path.is_file()) {
        let Some(listed) = problems.note(Yaml::read(path)) else { continue };
        for package in listed.list("packages", problems) {
            let address = ["package", "git", "tarball", "private", "local"].iter().find_map(|key| package.get(key));
            let address = address.map(|node| node.value().to_string()).unwrap_or_default();
            let name = address.trim_end_matches(".git").rsplit('/').next().unwrap_or_default().replace('-', "_");
            let is_there = folders.iter().any(|folder| folder.ends_with(&name))
                // The folder is named as the package names itself, which only the hub's address is sure to show.
                || has_installed && package.get("package").is_none();
            if !has_installed && package.get("local").is_some() {
                folders.push(root.join(address));
            } else if !is_there && !ONLY_MACROS.contains(&name.as_str()) {
                let problem = Problem::new(format!("the package `{name}` is not installed"));
                problems
                    .push(problem.help("run `dbt deps`").at(package.entries().next().map(|(_, node)| node.place())));
            }
        }
    }
    folders.sort();
    folders.iter().for_each(|folder| read_package(folder, library, problems));
}

fn read_package(folder: &Path, library: &mut Library, problems: &mut Problems) {
    let Some(package) = problems.note(Yaml::read(&folder.join(FILE_NAME))) else { return };
    let name = package.get("name").map(|name| name.value().to_string()).unwrap_or_default();
    let mut files = |key: &str, default: &str, endings: &[&str]| -> Vec<_> {
        let below = package.get(key).map_or(vec![default.to_owned()], |folders| texts(&folders.value()));
        below.iter().flat_map(|below| file::find(&folder.join(below), endings, problems)).collect()
    };
    let macros = files("macro-paths", "macros", &["sql"]);
    let (generic_tests, singular_tests): (Vec<_>, Vec<_>) =
        files("test-paths", "tests", &["sql"]).into_iter().partition(|path| {
            path.strip_prefix(folder).is_ok_and(|below| below.iter().nth(1).is_some_and(|part| part == "generic"))
        });
    let nodes = [
        files("model-paths", "models", &["sql", "py"]),
        files("seed-paths", "seeds", &["csv"]),
        files("snapshot-paths", "snapshots", &["sql"]),
        singular_tests,
    ];
    let has_hooks = package.entries().any(|(key, hook)| key.starts_with("on-run-") && hook.is_set());
    if has_hooks || nodes.iter().any(|paths| !paths.is_empty()) {
        let message = format!("the package `{name}` has models, seeds, tests or hooks; only its macros are supported");
        problems.push(package.get("name").unwrap_or(&package).problem(message));
    }
    for path in macros.iter().chain(&generic_tests) {
        // A macro that cannot be read is an error where it is called.
        if let Ok(file) = SourceFile::read(path) {
            library.add_file(file, Some(&name), &mut Problems::default());
        }
    }
}
