//! `dbt_project.yml`: the project's name, folders, variables and profile.

use std::path::PathBuf;

use minijinja::{Value, context};
use rowgate_constraints::SearchPath;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::node_config::texts;
use rowgate_project::template::{Globals, Library, Templates};
use rowgate_project::{Config, file};

use crate::profile::{self, ProfileReader, Target};
use crate::yaml::Yaml;

pub const FILE_NAME: &str = "dbt_project.yml";
/// The files that list a project's packages.
pub const PACKAGE_LISTS: [&str; 2] = ["packages.yml", "dependencies.yml"];

/// A kind of folder, which `dbt_project.yml` may move.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Folder {
    Models,
    Seeds,
    Tests,
    Macros,
    Snapshots,
    Analyses,
    Packages,
}

impl Folder {
    /// Its default name, which is also that of its section in `dbt_project.yml`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Models => "models",
            Self::Seeds => "seeds",
            Self::Tests => "tests",
            Self::Macros => "macros",
            Self::Snapshots => "snapshots",
            Self::Analyses => "analyses",
            Self::Packages => "dbt_packages",
        }
    }
}

/// The keys that move each kind of folder: the current one, and then any older one.
const FOLDER_KEYS: [(Folder, &[&str]); 7] = [
    (Folder::Models, &["model-paths", "source-paths"]),
    (Folder::Seeds, &["seed-paths", "data-paths"]),
    (Folder::Tests, &["test-paths"]),
    (Folder::Macros, &["macro-paths"]),
    (Folder::Snapshots, &["snapshot-paths"]),
    (Folder::Analyses, &["analysis-paths"]),
    (Folder::Packages, &["packages-install-path", "modules-path"]),
];

#[derive(Debug)]
pub struct Setup {
    pub(crate) project: Yaml,
    pub name: String,
    folders: Vec<(Folder, Vec<String>)>,
    target: Target,
    /// Mistakes that matter only once the models are read.
    pub problems: Vec<Problem>,
    /// Why it is not known which database to use. The lint needs none.
    pub no_database: Option<Problem>,
}

impl Setup {
    /// Reads the dbt project at the root, if there is one. Its profile fills in what `rowgate.toml`
    /// leaves open. `has_database` says whether the command line names a database.
    pub fn read(config: &mut Config, has_database: bool) -> Result<Option<Self>> {
        if !config.root.join(FILE_NAME).is_file() {
            return Ok(None);
        }
        let project = Yaml::read(&config.root.join(FILE_NAME))?;
        let mut problems = Problems::default();
        let mut globals = Globals::of(
            config,
            &SearchPath {
                database: String::new(),
                schema: String::new(),
            },
        );
        globals.project = Some(String::new());
        globals.reads_secrets = true;
        let templates = Templates::new(Library::default(), globals);
        let name = project.text("name", &templates, &mut problems);
        let name = name.ok_or_else(|| project.problem("a dbt project needs a `name`"))?;
        let folders = FOLDER_KEYS.map(|(kind, keys)| {
            let given = keys.iter().find_map(|key| project.get(key));
            match given.and_then(|paths| problems.note(paths.rendered(&templates))) {
                Some(paths) => (kind, texts(&paths)),
                None => (kind, vec![kind.name().to_owned()]),
            }
        });
        let profile_name = std::env::var("DBT_PROFILE")
            .ok()
            .or_else(|| project.text("profile", &templates, &mut problems));
        let mut target = Target::default_of(profile_name.unwrap_or_default());
        let has_database = has_database || config.database.is_some();
        let mut no_database = None;
        match profile::find(config, &target.profile) {
            Ok(Some(profile)) => {
                let reader = ProfileReader {
                    templates: &templates,
                    has_database,
                };
                problems
                    .0
                    .extend(reader.apply(&profile, &mut target, config));
            }
            Ok(None) if has_database => {}
            Ok(None) => {
                let place = project.get("profile").map(Yaml::place);
                no_database = Some(profile::not_found(&target.profile).at(place));
            }
            Err(problem) => problems.push(problem),
        }
        Ok(Some(Self {
            project,
            name,
            folders: folders.into(),
            target,
            problems: problems.0,
            no_database,
        }))
    }

    /// The paths of one kind of folder, from the project's root.
    pub(crate) fn folders(&self, kind: Folder) -> &[String] {
        self.folders
            .iter()
            .find(|(own, _)| *own == kind)
            .map_or(&[], |(_, folders)| folders)
    }

    pub fn macro_folders(&self) -> Vec<String> {
        let generic_tests = self
            .folders(Folder::Tests)
            .iter()
            .map(|folder| format!("{folder}/generic"));
        self.folders(Folder::Macros)
            .iter()
            .cloned()
            .chain(generic_tests)
            .collect()
    }

    /// Every file that may hold a template, those of packages included.
    pub fn template_files(&self, config: &Config) -> Vec<PathBuf> {
        let mut files = vec![config.root.join(FILE_NAME)];
        files.extend(profile::path(config));
        let own_folders = self
            .folders
            .iter()
            .flat_map(|(_, folders)| folders)
            .cloned();
        for folder in own_folders.chain(local_packages(config)) {
            // A folder that cannot be listed is reported when the models are read.
            files.extend(file::find(
                &config.root.join(folder),
                &["sql", "yml", "yaml"],
                &mut Problems::default(),
            ));
        }
        files
    }

    /// The project's `vars`, with those under its own name last, since they win.
    pub fn vars(&self) -> impl Iterator<Item = (String, Value)> {
        let vars = self.project.get("vars");
        let scoped = vars.and_then(|vars| vars.get(&self.name));
        vars.into_iter()
            .chain(scoped)
            .flat_map(Yaml::entries)
            .map(|(name, value)| (name.to_owned(), value.value()))
    }

    /// The values that `dbt_project.yml` is rendered with. As in dbt, its own `vars` are not among
    /// them.
    pub fn globals(&self, config: &Config, search_path: &SearchPath) -> Globals {
        let mut globals = Globals::of(config, search_path);
        let Target {
            name,
            profile,
            schema,
            threads,
        } = &self.target;
        globals.target = context! {
            name, schema, threads,
            target_name => name,
            profile_name => profile,
            type => "duckdb",
            database => &search_path.database,
            path => config.database.as_ref().unwrap_or(&config.database_path).display().to_string(),
        };
        globals.project = Some(self.name.clone());
        globals
    }
}

/// The folders of the packages that are read in place when `dbt deps` has not run.
fn local_packages(config: &Config) -> Vec<String> {
    let mut folders = Vec::new();
    for name in PACKAGE_LISTS {
        let Ok(listed) = Yaml::read(&config.root.join(name)) else {
            continue;
        };
        for package in listed.list("packages", &mut Problems::default()) {
            folders.extend(
                package
                    .get("local")
                    .map(|folder| folder.value().to_string()),
            );
        }
    }
    folders
}
