//! The packages of a dbt project, which may lend it macros and nothing else.

use std::path::{Path, PathBuf};

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::node_config::texts;
use rowgate_project::template::Library;
use rowgate_project::{SourceFile, file};

use crate::setup::{Folder, PACKAGE_LISTS};
use crate::unsupported::hooks;
use crate::yaml::Yaml;
use crate::{FILE_NAME, Setup};

/// Packages that hold nothing but macros. They need not be installed: no model or test is lost, and
/// a call of a missing macro is an error.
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
    let mut folders = installed(setup, root, problems);
    let has_installed = !folders.is_empty();
    for path in PACKAGE_LISTS.map(|name| root.join(name)) {
        if !path.is_file() {
            continue;
        }
        let Some(list) = problems.note(Yaml::read(&path)) else {
            continue;
        };
        for package in list.list("packages", problems) {
            let address = address(package);
            if !has_installed && package.get("local").is_some() {
                folders.push(root.join(address));
                continue;
            }
            let last_part = address.trim_end_matches(".git").rsplit('/').next();
            let name = last_part.unwrap_or_default().replace('-', "_");
            // A package's folder has the name that the package gives itself, which only an address
            // on dbt's hub is sure to show.
            let may_have_other_name = has_installed && package.get("package").is_none();
            let is_there =
                may_have_other_name || folders.iter().any(|folder| folder.ends_with(&name));
            if !is_there && !ONLY_MACROS.contains(&name.as_str()) {
                let place = package.entries().next().map(|(_, first)| first.place());
                let problem = Problem::new(format!("the package `{name}` is not installed"));
                problems.push(problem.help("run `dbt deps`").at(place));
            }
        }
    }
    folders.sort();
    for folder in &folders {
        read_package(folder, library, problems);
    }
}

/// The folders of the packages that `dbt deps` has installed.
fn installed(setup: &Setup, root: &Path, problems: &mut Problems) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for parent in setup.folders(Folder::Packages) {
        let parent = root.join(parent);
        // The folder is absent until `dbt deps` has run. A package that is needed is then reported
        // as not installed.
        let Ok(entries) = parent.read_dir() else {
            continue;
        };
        for entry in entries {
            match entry {
                Ok(entry) if entry.path().join(FILE_NAME).is_file() => folders.push(entry.path()),
                Ok(_) => {}
                Err(error) => problems.push(Problem::io("list", &parent, &error)),
            }
        }
    }
    folders
}

/// Where a package comes from: a name on dbt's hub, a URL or a path.
fn address(package: &Yaml) -> String {
    let keys = ["package", "git", "tarball", "private", "local"];
    match keys.iter().find_map(|key| package.get(key)) {
        Some(address) => address.value().to_string(),
        None => String::new(),
    }
}

fn read_package(folder: &Path, library: &mut Library, problems: &mut Problems) {
    let Some(package) = problems.note(Yaml::read(&folder.join(FILE_NAME))) else {
        return;
    };
    let name = package
        .get("name")
        .map(|name| name.value().to_string())
        .unwrap_or_default();
    let mut files = |key: &str, default: &str, extensions: &[&str]| -> Vec<_> {
        let below = package
            .get(key)
            .map_or(vec![default.to_owned()], |folders| texts(&folders.value()));
        below
            .iter()
            .flat_map(|below| file::find(&folder.join(below), extensions, problems))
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
