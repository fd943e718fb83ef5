//! The target in `profiles.yml`, which names the database and its settings.

use std::path::PathBuf;

use minijinja::Value;
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::Config;
use rowgate_project::template::Templates;
use rowgate_project::values::named_pairs;

use crate::yaml::Yaml;

const PROFILES: &str = "profiles.yml";
const TARGET_KEYS: [&str; 9] = [
    "type",
    "path",
    "schema",
    "extensions",
    "settings",
    "config_options",
    "attach",
    "database",
    "external_root",
];
const WITHOUT_EFFECT: [&str; 6] = [
    "threads",
    // What needs a plugin is refused where a model reads or writes through it.
    "plugins",
    "module_paths",
    "keep_open",
    "retries",
    "disable_transactions",
];

/// What templates see as `target`.
#[derive(Debug)]
pub struct Target {
    pub name: String,
    pub profile: String,
    pub schema: String,
    pub threads: Value,
    /// The attached database that models go to, unless they name another.
    pub database: Option<String>,
    pub external_root: String,
    /// The attached DuckDB files that the profile lets dbt write to.
    pub writable: Vec<String>,
    /// The attached databases that are on MotherDuck, and are left out.
    pub on_motherduck: Vec<String>,
}

impl Target {
    pub fn default_of(profile: String) -> Self {
        Self {
            name: "default".to_owned(),
            profile,
            schema: "main".to_owned(),
            threads: 1.into(),
            database: None,
            external_root: ".".to_owned(),
            writable: Vec::new(),
            on_motherduck: Vec::new(),
        }
    }
}

pub fn find(config: &Config, name: &str) -> Result<Option<Yaml>> {
    let Some(path) = path(config) else {
        return Ok(None);
    };
    let profiles = Yaml::read(&path).map_err(without_line)?;
    Ok(profiles.get(name).cloned())
}

pub fn not_found(name: &str) -> Problem {
    Problem::new(format!("no {PROFILES} with the profile `{name}` was found")).help(
        "put it in the project, in DBT_PROFILES_DIR or in ~/.dbt, or name the database with --db",
    )
}

pub struct ProfileReader<'a> {
    pub templates: &'a Templates,
    /// Whether the command line or `rowgate.toml` names the database, and so overrides the profile.
    pub has_database: bool,
}

impl ProfileReader<'_> {
    /// Fills in `target` and `config` from the profile's chosen target, and returns the problems.
    pub fn apply(&self, profile: &Yaml, target: &mut Target, config: &mut Config) -> Vec<Problem> {
        let mut problems = Problems::default();
        let chosen = std::env::var("DBT_TARGET")
            .ok()
            .or_else(|| profile.text("target", self.templates, &mut problems));
        if let Some(name) = chosen {
            target.name = name;
        }
        match profile
            .get("outputs")
            .and_then(|outputs| outputs.get(&target.name))
        {
            Some(output) => self.apply_output(output, target, config, &mut problems),
            None => problems
                .push(profile.problem(format!("this profile has no target `{}`", target.name))),
        }
        problems.0.into_iter().map(without_line).collect()
    }

    fn apply_output(
        &self,
        output: &Yaml,
        target: &mut Target,
        config: &mut Config,
        problems: &mut Problems,
    ) {
        if output.text("type", self.templates, problems).as_deref() != Some("duckdb") {
            let message = format!("the target `{}` is not of `type: duckdb`", target.name);
            let help = "choose another with DBT_TARGET; `rowgate lint --manifest` reads a project for any warehouse";
            problems.push(output.problem(message).help(help));
            return;
        }
        refuse_other_keys(
            output,
            &[&TARGET_KEYS[..], &WITHOUT_EFFECT].concat(),
            problems,
        );
        if let Some(schema) = output.text("schema", self.templates, problems) {
            target.schema = schema;
        }
        if let Some(folder) = output.text("external_root", self.templates, problems) {
            target.external_root = folder;
        }
        let mut rendered = |key: &str| problems.note(output.get(key)?.rendered(self.templates));
        if let Some(threads) = rendered("threads") {
            target.threads = threads;
        }
        for (name, value) in named_pairs(&rendered("settings").unwrap_or_default()) {
            config
                .settings
                .entry(name)
                .or_insert(value.to_string().into());
        }
        for (name, value) in named_pairs(&rendered("config_options").unwrap_or_default()) {
            config.open_settings.push((name, value.to_string()));
        }
        if let Some(path) = self.database(output, problems) {
            config.database = Some(path);
        }
        for extension in output.list("extensions", problems) {
            if extension.is_map() {
                problems.push(extension.problem("an extension with a `repo` is not supported"));
            } else if let Some(name) = problems.note(extension.rendered(self.templates)) {
                config.extensions.push(name.to_string());
            }
        }
        self.apply_attachments(output, target, config, problems);
    }

    /// The file that `path` names. `None` if it is overridden, and for `:memory:`.
    fn database(&self, output: &Yaml, problems: &mut Problems) -> Option<PathBuf> {
        let path = output.text("path", self.templates, problems)?;
        if path == ":memory:" || self.has_database {
            return None;
        }
        if has_scheme(&path) {
            let what = if is_motherduck(&path) {
                "MotherDuck"
            } else {
                "this `path`"
            };
            problems
                .push(output.problem(format!("{what} is not supported: it is not a local file")));
            return None;
        }
        Some(expand_home(&path))
    }

    fn apply_attachments(
        &self,
        output: &Yaml,
        target: &mut Target,
        config: &mut Config,
        problems: &mut Problems,
    ) {
        for attachment in output.list("attach", problems) {
            let (alias, location) = self.attachment(attachment, problems);
            if output.text("database", self.templates, problems).as_ref() == Some(&alias) {
                target.database = Some(alias.clone());
            }
            if is_motherduck(&location) {
                target.on_motherduck.push(alias);
                continue;
            }
            let read_only = attachment.text("read_only", self.templates, problems);
            if !has_scheme(&location)
                && !read_only.is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
            {
                target.writable.push(alias.clone());
            }
            config.attach.entry(alias).or_insert(location);
        }
    }

    /// The name that an attached database has in SQL, and its location as `ATTACH` takes it.
    fn attachment(&self, attachment: &Yaml, problems: &mut Problems) -> (String, String) {
        refuse_other_keys(
            attachment,
            &["path", "alias", "type", "read_only"],
            problems,
        );
        let mut text = |key| attachment.text(key, self.templates, problems);
        let path = expand_home(&text("path").unwrap_or_default());
        let file_name = path.file_prefix().unwrap_or_default().to_string_lossy();
        let own_name = file_name
            .trim_start_matches("md:")
            .split('?')
            .next()
            .unwrap_or_default();
        let alias = text("alias").unwrap_or(own_name.to_owned());
        let location = match text("type") {
            Some(kind) if kind != "duckdb" => format!("{kind}:{}", path.display()),
            _ => path.display().to_string(),
        };
        (alias, location)
    }
}

fn is_motherduck(path: &str) -> bool {
    path.starts_with("md:") || path.starts_with("motherduck:")
}

/// Whether the path starts as `md:` or `s3:` does.
fn has_scheme(path: &str) -> bool {
    path.split_once(':')
        .is_some_and(|(scheme, _)| !scheme.contains('/'))
}

/// The `profiles.yml` that dbt would read.
pub fn path(config: &Config) -> Option<PathBuf> {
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

fn refuse_other_keys(yaml: &Yaml, known: &[&str], problems: &mut Problems) {
    for (key, value) in yaml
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

/// The path, with `~/` expanded.
fn expand_home(path: &str) -> PathBuf {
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
