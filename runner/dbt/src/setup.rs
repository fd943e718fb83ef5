//! What must be known of a dbt project before its models are read: its packages and its profile.

use std::collections::BTreeMap;
use std::path::PathBuf;

use minijinja::{Value, context};
use rowgate_constraints::SearchPath;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::template::python::mutable;
use rowgate_project::template::{Globals, Library, Templates};
use rowgate_project::{Config, Project, SourceFile};

use crate::flags::Flags;
use crate::installed;
use crate::package::{FILE_NAME, Folder, Package};
use crate::profile::{self, ProfileReader, Target};
use crate::yaml::Yaml;

/// The release whose behaviour is followed.
const DBT_VERSION: &str = "1.11.0";

#[derive(Debug)]
pub struct Setup {
    pub(crate) own: Package,
    pub(crate) installed: Vec<Package>,
    pub(crate) target: Target,
    pub(crate) flags: Flags,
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
        let own = Package::read(&config.root, false, &templates, &mut problems)?;
        let profile_name = std::env::var("DBT_PROFILE")
            .ok()
            .or_else(|| own.project.text("profile", &templates, &mut problems));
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
                let place = own.project.get("profile").map(Yaml::place);
                no_database = Some(profile::not_found(&target.profile).at(place));
            }
            Err(problem) => problems.push(problem),
        }
        Ok(Some(Self {
            installed: installed::packages(&own, &templates, &mut problems),
            flags: Flags::read(&own.project, &mut problems),
            own,
            target,
            problems: problems.0,
            no_database,
        }))
    }

    /// The project, and then its installed packages.
    pub(crate) fn packages(&self) -> impl Iterator<Item = &Package> {
        std::iter::once(&self.own).chain(&self.installed)
    }

    /// Every file that may hold a template, those of packages included.
    pub fn template_files(&self, config: &Config) -> Vec<PathBuf> {
        use Folder::{Analyses, Macros, Models, Seeds, Snapshots, Tests};
        let mut files = Vec::from_iter(profile::path(config));
        for package in self.packages() {
            let kinds = [Models, Seeds, Tests, Macros, Snapshots, Analyses];
            // A folder that cannot be listed is reported when the models are read.
            let found = package.files(&kinds, &["sql", "yml", "yaml"], &mut Problems::default());
            files.extend(found.into_iter().map(|file| file.path));
            files.push(package.root.join(FILE_NAME));
        }
        files
    }

    pub fn var_names(&self) -> Vec<String> {
        let vars = self.packages().flat_map(|package| self.vars_for(package));
        vars.map(|(name, _)| name).collect()
    }

    /// What a package's nodes see. The project's own `vars` override the package's.
    pub(crate) fn vars_for(&self, package: &Package) -> BTreeMap<String, Value> {
        package
            .vars_for(&package.name)
            .chain(self.own.vars_for(&package.name))
            .collect()
    }

    /// The attached databases to open for writing. That locks a file, so one that only sources are
    /// in stays read-only.
    pub fn writable_databases(&self, project: &Project) -> Vec<String> {
        let has_run_hooks =
            !project.hooks.before_run.is_empty() || !project.hooks.after_run.is_empty();
        let is_written = |alias: &&String| {
            has_run_hooks
                || project.nodes.iter().any(|node| {
                    let database = node.attached_database();
                    !node.hooks.is_empty()
                        || database.is_some_and(|name| name.eq_ignore_ascii_case(alias))
                })
        };
        self.target
            .writable
            .iter()
            .filter(is_written)
            .cloned()
            .collect()
    }

    /// The values that `dbt_project.yml` is rendered with. As in dbt, its own `vars` are not among
    /// them.
    pub(crate) fn globals(&self, config: &Config, search_path: &SearchPath) -> Globals {
        let mut globals = Globals::of(config, search_path);
        let Target {
            name,
            profile,
            schema,
            threads,
            database,
            external_root,
            ..
        } = &self.target;
        globals.target = context! {
            name, schema, threads, external_root,
            target_name => name,
            profile_name => profile,
            type => "duckdb",
            database => database.as_ref().unwrap_or(&search_path.database),
            path => config.database.as_ref().unwrap_or(&config.database_path).display().to_string(),
        };
        globals.project = Some(self.own.name.clone());
        globals.warns_as_error = self.flags.fails_on_template_warning;
        globals.stores_failures = self.flags.stores_failures;
        globals.quotes = quotes(self.own.project.get("quoting"), [true; 3]);
        let arguments = context! {
            which => "build",
            full_refresh => config.full_refresh,
            vars => Value::from_pairs(globals.vars.clone()),
        };
        globals.values = [
            ("dbt_version", DBT_VERSION.into()),
            ("thread_id", "MainThread".into()),
            ("invocation_args_dict", arguments),
            ("fromyaml", Value::from_function(from_yaml)),
        ]
        .into();
        globals
    }
}

/// Whether a relation's database, schema and identifier are in quotes, under a `quoting` setting.
pub fn quotes(quoting: Option<&Yaml>, mut quotes: [bool; 3]) -> [bool; 3] {
    for (part, is_quoted) in ["database", "schema", "identifier"].iter().zip(&mut quotes) {
        if let Some(flag) = quoting.and_then(|quoting| quoting.get(part)) {
            *is_quoted = flag.is_set();
        }
    }
    quotes
}

fn from_yaml(text: String, default: Option<Value>) -> Value {
    match Yaml::parse(SourceFile::new(String::new(), text)) {
        Ok(yaml) => mutable::deep_copy(&yaml.value()),
        Err(_) => default.into(),
    }
}
