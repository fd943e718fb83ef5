//! dbt's flags, from `dbt_project.yml` and from the environment.

use rowgate_constraints::problem::Problems;
use rowgate_project::SourceFile;
use rowgate_project::values::texts;

use crate::yaml::Yaml;

#[derive(Debug)]
pub struct Flags {
    pub fails_on_test_warning: bool,
    /// Whether `exceptions.warn` is an error.
    pub fails_on_template_warning: bool,
    pub stores_failures: bool,
}

impl Flags {
    pub fn read(project: &Yaml, problems: &mut Problems) -> Self {
        let in_project = |name: &str| project.get("flags")?.get(name);
        let in_environment =
            |name: &str| std::env::var(format!("DBT_{}", name.to_uppercase())).ok();
        let is_on = |name: &str| match in_environment(name) {
            Some(text) => {
                ["1", "true", "t", "yes", "y", "on"].contains(&text.trim().to_lowercase().as_str())
            }
            None => in_project(name).is_some_and(Yaml::is_set),
        };
        if let Some(flag) = in_project("duckdb_float_as_double").filter(|flag| flag.is_set()) {
            problems.push(flag.problem("the flag `duckdb_float_as_double` is not supported"));
        }
        let options = match in_environment("warn_error_options") {
            Some(text) => problems.note(Yaml::parse(SourceFile::new(
                "DBT_WARN_ERROR_OPTIONS".to_owned(),
                text,
            ))),
            None => in_project("warn_error_options").cloned(),
        };
        let is_error = |event: &str| {
            let lists = |keys: &[&str], names: &[&str]| {
                let listed = keys.iter().filter_map(|key| options.as_ref()?.get(key));
                listed
                    .flat_map(|list| texts(&list.value()))
                    .any(|name| names.contains(&name.as_str()))
            };
            let by_name = lists(&["error", "include"], &[event, "all", "*"])
                && !lists(&["warn", "exclude", "silence"], &[event]);
            is_on("warn_error") || by_name
        };
        Self {
            fails_on_test_warning: is_error("LogTestResult"),
            fails_on_template_warning: is_error("JinjaLogWarning"),
            stores_failures: is_on("store_failures"),
        }
    }
}
