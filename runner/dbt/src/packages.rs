//! The packages of a dbt project, which may lend it macros and nothing else.

use std::path::Path;

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::node_config::texts;
use rowgate_project::template::Library;
use rowgate_project::{SourceFile, file};

use crate::unsupported::hooks;
use crate::yaml::Yaml;
use crate::{FILE_NAME, Setup};

/// These hold nothing but macros, so nothing is lost while they are not installed, and a call of theirs is an error.
const ONLY_MACROS: [&str; 6] = [
    "dbt_utils",
    "codegen",
    "audit_helper",
    "dbt_expectations",
    "dbt_date",
    "spark_utils",
];

/// Adds the macros of the packages that `dbt deps` has installed, or that are in a local folder.
pub fn read(setup: &Setup, root: &Path, library: &mut Library, problems: &mut Problems) {
    let installed = setup
        .folders("dbt_packages")
        .iter()
        .filter_map(|folder| root.join(folder).read_dir().ok());
    let mut folders: Vec<_> = installed
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    folders.retain(|folder| folder.join(FILE_NAME).is_file());
    let has_installed = !folders.is_empty();
    for path in ["packages.yml", "dependencies.yml"]
        .map(|name| root.join(name))
        .iter()
        .filter(|path| path.is_file())
    {
        let Some(listed) = problems.note(Yaml::read(path)) else {
            continue;
        };
        for package in listed.list("packages", problems) {
            let address = ["package", "git", "tarball", "private", "local"]
                .iter()
                .find_map(|key| package.get(key));
            let address = address
                .map(|node| node.value().to_string())
                .unwrap_or_default();
            let name = address
                .trim_end_matches(".git")
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .replace('-', "_");
            let is_there = folders.iter().any(|folder| folder.ends_with(&name))
                // The folder is named as the package names itself, which only the hub's address is sure to show.
                || has_installed && package.get("package").is_none();
            if !has_installed && package.get("local").is_some() {
                folders.push(root.join(address));
            } else if !is_there && !ONLY_MACROS.contains(&name.as_str()) {
                let problem = Problem::new(format!("the package `{name}` is not installed"));
                problems.push(
                    problem
                        .help("run `dbt deps`")
                        .at(package.entries().next().map(|(_, node)| node.place())),
                );
            }
        }
    }
    folders.sort();
    folders
        .iter()
        .for_each(|folder| read_package(folder, library, problems));
}

fn read_package(folder: &Path, library: &mut Library, problems: &mut Problems) {
    let Some(package) = problems.note(Yaml::read(&folder.join(FILE_NAME))) else {
        return;
    };
    let name = package
        .get("name")
        .map(|name| name.value().to_string())
        .unwrap_or_default();
    let mut files = |key: &str, default: &str, endings: &[&str]| -> Vec<_> {
        let below = package
            .get(key)
            .map_or(vec![default.to_owned()], |folders| texts(&folders.value()));
        below
            .iter()
            .flat_map(|below| file::find(&folder.join(below), endings, problems))
            .collect()
    };
    let macros = files("macro-paths", "macros", &["sql"]);
    let (generic_tests, singular_tests): (Vec<_>, Vec<_>) = files("test-paths", "tests", &["sql"])
        .into_iter()
        .partition(|path| {
            path.strip_prefix(folder)
                .is_ok_and(|below| below.iter().nth(1).is_some_and(|part| part == "generic"))
        });
    let nodes = [
        files("model-paths", "models", &["sql", "py"]),
        files("seed-paths", "seeds", &["csv"]),
        files("snapshot-paths", "snapshots", &["sql"]),
        singular_tests,
    ];
    if hooks(&package).next().is_some() || nodes.iter().any(|paths| !paths.is_empty()) {
        let message = format!(
            "the package `{name}` has models, seeds, tests or hooks; only its macros are supported"
        );
        problems.push(package.get("name").unwrap_or(&package).problem(message));
    }
    for path in macros.iter().chain(&generic_tests) {
        // A macro that cannot be read is an error where it is called.
        if let Ok(file) = SourceFile::read(path) {
            library.add_file(file, Some(&name), &mut Problems::default());
        }
    }
}
