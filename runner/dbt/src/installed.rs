//! Finds the packages that a dbt project has installed.

use std::path::PathBuf;

use rowgate_constraints::problem::{Problem, Problems};
use rowgate_project::template::Templates;

use crate::package::{FILE_NAME, Folder, Package};
use crate::yaml::Yaml;

/// The files that list a project's packages.
const PACKAGE_LISTS: [&str; 2] = ["packages.yml", "dependencies.yml"];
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

/// The packages that `dbt deps` has installed, or else those that are in a local folder.
pub fn packages(project: &Package, templates: &Templates, problems: &mut Problems) -> Vec<Package> {
    let root = &project.root;
    let mut folders = installed_folders(project, problems);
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
    let mut packages = Vec::new();
    for folder in &folders {
        let package = Package::read(folder, true, templates, problems);
        packages.extend(problems.note(package));
    }
    packages
}

/// The folders of the packages that `dbt deps` has installed.
fn installed_folders(project: &Package, problems: &mut Problems) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for parent in project.folders(Folder::Packages) {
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
