//! `dbt_project.yml`, and the target in `profiles.yml` that it names.

use std::path::PathBuf;

use minijinja::{Value, context};
use rowgate_constraints::SearchPath;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::node_config::{pairs, texts};
use rowgate_project::template::{Globals, Library, Templates};
use rowgate_project::{Config, file};

use crate::yaml::Yaml;

pub const FILE_NAME: &str = "dbt_project.yml";
const PROFILES: &str = "profiles.yml";
const OF_TARGET: [&str; 7] = [
    "type",
    "path",
    "schema",
    "extensions",
    "settings",
    "config_options",
    "attach",
];
const WITHOUT_EFFECT: [&str; 6] = [
    "threads",
    "database",
    "keep_open",
    "retries",
    "disable_transactions",
    "external_root",
];
/// Each kind of folder's key, its older key and its default.
const FOLDERS: [(&str, &str, &str); 7] = [
    ("model-paths", "source-paths", "models"),
    ("seed-paths", "data-paths", "seeds"),
    ("test-paths", "", "tests"),
    ("macro-paths", "", "macros"),
    ("snapshot-paths", "", "snapshots"),
    ("analysis-paths", "", "analyses"),
    ("packages-install-path", "modules-path", "dbt_packages"),
];

#[derive(Debug)]
pub struct Setup {
    pub(crate) project: Yaml,
    pub name: String,
    /// By the folders' defaults.
    folders: Vec<(&'static str, Vec<String>)>,
    target: Target,
    /// Mistakes that matter only once the models are read.
    pub problems: Vec<Problem>,
    /// Why it is not known which database to use. The lint needs none.
    pub no_database: Option<Problem>,
}

#[derive(Debug)]
struct Target {
    name: String,
    profile: String,
    schema: String,
    threads: Value,
}

impl Setup {
    /// Fills in what `rowgate.toml` leaves open.
    pub fn read(config: &mut Config, has_database: bool) -> Result<Option<Self>> {
        if !config.root.join(FILE_NAME).is_file() {
            return Ok(None);
        }
        let (project, mut problems) = (
            Yaml::read(&config.root.join(FILE_NAME))?,
            Problems::default(),
        );
        let mut globals = Globals::of(
            config,
            &SearchPath {
                database: String::new(),
                schema: String::new(),
            },
        );
        (globals.project, globals.reads_secrets) = (Some(String::new()), true);
        let templates = Templates::new(Library::default(), globals);
        let name = project.text("name", &templates, &mut problems);
        let name = name.ok_or_else(|| project.problem("a dbt project needs a `name`"))?;
        let folders = FOLDERS.map(|(key, older, default)| {
            let given = project
                .get(key)
                .or(project.get(older))
                .and_then(|node| problems.note(node.rendered(&templates)));
            (
                default,
                given.map_or(vec![default.to_owned()], |value| texts(&value)),
            )
        });
        let profile = std::env::var("DBT_PROFILE")
            .ok()
            .or_else(|| project.text("profile", &templates, &mut problems));
        let profile = profile.unwrap_or_default();
        let target = Target {
            name: "default".to_owned(),
            profile,
            schema: "main".to_owned(),
            threads: 1.into(),
        };
        let mut setup = Self {
            project,
            name,
            folders: folders.into(),
            target,
            problems: Vec::new(),
            no_database: None,
        };
        let has_database = has_database || config.database.is_some();
        match setup.find_profile(config) {
            Ok(Some(profile)) => {
                setup.use_profile(&profile, config, has_database, &templates, &mut problems)
            }
            Ok(None) if has_database => {}
            Ok(None) => {
                let problem =
                    Problem::new(format!("no {PROFILES} with the profile `{}` was found", setup.target.profile)).help(
                        "put it in the project, in DBT_PROFILES_DIR or in ~/.dbt, or name the database with --db",
                    );
                setup.no_database = Some(problem.at(setup.project.get("profile").map(Yaml::place)));
            }
            Err(problem) => problems.push(problem),
        }
        Ok(Some(Self {
            problems: problems.0,
            ..setup
        }))
    }

    fn find_profile(&self, config: &Config) -> Result<Option<Yaml>> {
        let Some(path) = profiles_file(config) else {
            return Ok(None);
        };
        Ok(Yaml::read(&path)
            .map_err(without_line)?
            .get(&self.target.profile)
            .cloned())
    }

    fn use_profile(
        &mut self,
        profile: &Yaml,
        config: &mut Config,
        has_database: bool,
        templates: &Templates,
        all: &mut Problems,
    ) {
        let mut problems = Problems::default();
        let chosen = std::env::var("DBT_TARGET")
            .ok()
            .or_else(|| profile.text("target", templates, &mut problems));
        self.target.name = chosen.unwrap_or(self.target.name.clone());
        match profile.get("outputs").and_then(|outputs| outputs.get(&self.target.name)) {
            Some(output) if output.text("type", templates, &mut problems).as_deref() == Some("duckdb") => {
                self.use_output(output, config, has_database, templates, &mut problems);
            }
            Some(output) => problems.push(
                output.problem(format!("the target `{}` is not of `type: duckdb`", self.target.name)).help(
                    "choose another with DBT_TARGET; `rowgate lint --manifest` reads a project for any warehouse",
                ),
            ),
            None => problems.push(profile.problem(format!("this profile has no target `{}`", self.target.name))),
        }
        problems
            .0
            .into_iter()
            .for_each(|problem| all.push(without_line(problem)));
    }

    fn use_output(
        &mut self,
        output: &Yaml,
        config: &mut Config,
        has_database: bool,
        templates: &Templates,
        problems: &mut Problems,
    ) {
        refuse_others(
            output,
            &[&OF_TARGET[..], &WITHOUT_EFFECT].concat(),
            problems,
        );
        self.target.schema = output
            .text("schema", templates, problems)
            .unwrap_or("main".to_owned());
        let mut value = |key: &str| {
            output
                .get(key)
                .and_then(|node| problems.note(node.rendered(templates)))
        };
        self.target.threads = value("threads").unwrap_or(1.into());
        for (name, value) in [value("settings"), value("config_options")]
            .iter()
            .flatten()
            .flat_map(pairs)
        {
            config
                .settings
                .entry(name.to_string())
                .or_insert(value.to_string().into());
        }
        match output
            .text("path", templates, problems)
            .filter(|path| path != ":memory:" && !has_database)
        {
            Some(path)
                if path
                    .split_once(':')
                    .is_some_and(|(scheme, _)| !scheme.contains('/')) =>
            {
                problems.push(output.problem("a `path` that is not a local file is not supported"));
            }
            Some(path) => config.database = Some(local(&path)),
            None => {}
        }
        for extension in output.list("extensions", problems) {
            match extension.is_map() {
                true => {
                    problems.push(extension.problem("an extension with a `repo` is not supported"))
                }
                false => config.extensions.extend(
                    problems
                        .note(extension.rendered(templates))
                        .map(|name| name.to_string()),
                ),
            }
        }
        for attachment in output.list("attach", problems) {
            refuse_others(
                attachment,
                &["path", "alias", "type", "read_only"],
                problems,
            );
            let [path, alias, kind] =
                ["path", "alias", "type"].map(|key| attachment.text(key, templates, problems));
            let path = local(&path.unwrap_or_default());
            let alias = alias.unwrap_or_else(|| {
                path.file_prefix()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned()
            });
            if output
                .text("database", templates, problems)
                .is_some_and(|database| database == alias)
            {
                problems.push(
                    attachment.problem(
                        "a `database` that is attached is not supported; make it the `path`",
                    ),
                );
            }
            let prefix = kind
                .filter(|kind| kind != "duckdb")
                .map(|kind| kind + ":")
                .unwrap_or_default();
            config
                .attach
                .entry(alias)
                .or_insert(format!("{prefix}{}", path.display()));
        }
    }

    /// The folders that stand for the default one of this name.
    pub fn folders(&self, default: &str) -> &[String] {
        self.folders
            .iter()
            .find(|(own, _)| *own == default)
            .map_or(&[], |(_, folders)| folders)
    }

    pub fn macro_folders(&self) -> Vec<String> {
        let generic_tests = self
            .folders("tests")
            .iter()
            .map(|folder| format!("{folder}/generic"));
        self.folders("macros")
            .iter()
            .cloned()
            .chain(generic_tests)
            .collect()
    }

    /// Every file that may hold a template, those of packages included.
    pub fn template_files(&self, config: &Config) -> Vec<PathBuf> {
        let mut files = vec![config.root.join(FILE_NAME)];
        files.extend(profiles_file(config));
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

    /// What the project's file is rendered with. As in dbt, its own `vars` are not among them.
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
    for name in ["packages.yml", "dependencies.yml"] {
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

fn profiles_file(config: &Config) -> Option<PathBuf> {
    let folders = match std::env::var_os("DBT_PROFILES_DIR") {
        Some(folder) => vec![PathBuf::from(folder)],
        None => [config.root.clone()]
            .into_iter()
            .chain(std::env::home_dir().map(|home| home.join(".dbt")))
            .collect(),
    };
    folders
        .iter()
        .map(|folder| folder.join(PROFILES))
        .find(|path| path.is_file())
}

fn refuse_others(node: &Yaml, known: &[&str], problems: &mut Problems) {
    for (key, value) in node
        .entries()
        .filter(|(key, value)| !known.contains(key) && value.is_set())
    {
        problems.push(
            value
                .problem(format!("`{key}` is not supported in a profile"))
                .suggest(key, known.iter().copied()),
        );
    }
}

fn local(path: &str) -> PathBuf {
    let in_home = path
        .strip_prefix("~/")
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or(path.into())
}

/// A line of a profile may hold a password, so only its key is shown.
fn without_line(mut problem: Problem) -> Problem {
    if let Some(place) = &mut problem.place {
        place
            .text
            .truncate(place.text.find(':').map_or(0, |colon| colon + 1));
        place.span = place.span.start.min(place.text.len())..place.span.end.min(place.text.len());
    }
    problem
}
