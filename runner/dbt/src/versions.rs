//! Model versions. Each is a model of its own, with properties put together from two levels.

use rowgate_constraints::problem::Problems;
use rowgate_project::values::texts;

use crate::yaml::Yaml;

#[derive(Debug, Clone)]
pub struct Version {
    pub number: minijinja::Value,
    pub latest: minijinja::Value,
    /// The names that its file may have, without the extension. The first that exists is taken.
    pub file_names: Vec<String>,
}

impl Version {
    pub fn is_latest(&self) -> bool {
        self.number.to_string() == self.latest.to_string()
    }

    /// Where it stands to the latest, as the selector `version:` names it.
    pub fn standing(&self) -> &'static str {
        if self.is_latest() {
            "latest"
        } else if rank(&self.number) > rank(&self.latest) {
            "prerelease"
        } else {
            "old"
        }
    }
}

/// Versions are compared as numbers where they are numbers.
fn rank(number: &minijinja::Value) -> (Option<f64>, String) {
    (number.to_string().parse().ok(), number.to_string())
}

/// Each version of the model with its properties. Empty if the model has no versions.
pub fn expand(name: &str, model: &Yaml, problems: &mut Problems) -> Vec<(Version, Yaml)> {
    let mut numbered = Vec::new();
    for version in model.list("versions", problems) {
        match version.get("v") {
            Some(number) => numbered.push((number.value(), version)),
            None => problems.push(version.problem("a version needs a `v`")),
        }
    }
    let numbers = numbered.iter().map(|(number, _)| number.clone());
    let highest = numbers.reduce(|best, next| {
        if rank(&next) > rank(&best) {
            next
        } else {
            best
        }
    });
    let latest = model
        .get("latest_version")
        .map(Yaml::value)
        .or(highest)
        .unwrap_or_default();
    let mut versions = Vec::new();
    for (number, own) in numbered {
        let mut version = Version {
            file_names: vec![
                own.raw_text("defined_in")
                    .unwrap_or(format!("{name}_v{number}")),
            ],
            number,
            latest: latest.clone(),
        };
        if version.is_latest() && own.get("defined_in").is_none() {
            version.file_names.push(name.to_owned());
        }
        versions.push((version, properties(model, own, problems)));
    }
    versions
}

fn properties(model: &Yaml, version: &Yaml, problems: &mut Problems) -> Yaml {
    let mut merged = model.with("columns", model.list_of(columns(model, version, problems)));
    if ["tests", "data_tests"]
        .iter()
        .any(|key| version.get(key).is_some())
    {
        merged = merged.with("tests", model.list_of(Vec::new()));
        merged = merged.with("data_tests", model.list_of(Vec::new()));
    }
    for (key, value) in version.entries() {
        merged = match (key, model.get(key)) {
            ("columns", _) => continue,
            ("config", Some(shared)) => {
                let settings = value.entries();
                merged.with(
                    key,
                    settings.fold(shared.clone(), |all, (name, own)| {
                        all.with(name, own.clone())
                    }),
                )
            }
            _ => merged.with(key, value.clone()),
        };
    }
    merged
}

/// The model's columns that the version includes, and then its own.
fn columns(model: &Yaml, version: &Yaml, problems: &mut Problems) -> Vec<Yaml> {
    let listed = version.list("columns", problems).iter();
    let (own, choices): (Vec<&Yaml>, Vec<&Yaml>) =
        listed.partition(|column| column.get("name").is_some());
    let names = |key: &str| choices.first()?.get(key).map(|names| texts(&names.value()));
    let is_kept = |column: &&Yaml| {
        let name = column.raw_text("name").unwrap_or_default();
        let is_included = |names: Vec<String>| {
            names
                .iter()
                .any(|own| [&name, "all", "*"].contains(&own.as_str()))
        };
        names("include").is_none_or(is_included)
            && !names("exclude").is_some_and(|names| names.contains(&name))
            && !own
                .iter()
                .any(|column| column.raw_text("name").as_ref() == Some(&name))
    };
    let shared = model.list("columns", problems).iter().filter(is_kept);
    shared.chain(own.iter().copied()).cloned().collect()
}
