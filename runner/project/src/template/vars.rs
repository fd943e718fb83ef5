//! Refuses a `--var` that nearly names one of the project's variables, since that variable would
//! keep its default.
//!
//! It searches the files' text and renders nothing, so a variable counts even if this run skips the
//! branch that reads it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::closest;
use rowgate_constraints::problem::{Problem, Result};

use crate::{Config, SourceFile, regex};

/// Any two names that are shorter than this are one edit apart.
const MIN_LENGTH_FOR_TYPOS: usize = 3;

/// The first argument of `var()` or `var.has_var()`.
static ARGUMENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\b(?:has_)?var\s*\(\s*(?:var_name\s*=\s*)?([^,)]*)"));
/// A string. Inside a string of YAML's, its quotes are doubled or escaped.
static STRING: LazyLock<Regex> = LazyLock::new(|| regex(r#"['"\\]+([\w.-]+)['"\\]+"#));

/// `given` are the variables on the command line, and `declared` those in the project's files.
/// `templates` are the files that may read one.
pub fn refuse_mistyped_vars(
    config: &Config,
    given: &[&str],
    declared: Vec<String>,
    templates: &[PathBuf],
) -> Result<()> {
    let mut known = KnownVars::default();
    known.names.extend(declared);
    // In a dbt project, one variable's value may read another.
    for value in config.vars.values().filter_map(toml::Value::as_str) {
        known.add_reads(value);
    }
    for path in templates {
        // A file that cannot be read is reported when the models are read.
        if let Ok(file) = SourceFile::read(path) {
            known.add_reads(&file.text);
        }
    }
    for name in given {
        if let Some(meant) = known.meant_by(name) {
            let problem = Problem::new(format!(
                "--var sets `{name}`, which this project does not read"
            ));
            return Err(problem.help(format!(
                "did you mean `{meant}`? If not, declare it under `[vars]` in rowgate.toml"
            )));
        }
    }
    Ok(())
}

#[derive(Default)]
struct KnownVars {
    /// Those that are declared, or read by a name that is written out.
    names: BTreeSet<String>,
    /// The strings that names are put together from, as in `var('limit_' ~ region)`.
    name_parts: Vec<String>,
    /// Whether some name is computed, as in `var(name)`. Any string in the project could then be
    /// that name.
    has_computed_name: bool,
    strings: BTreeSet<String>,
}

impl KnownVars {
    fn add_reads(&mut self, text: &str) {
        self.strings.extend(
            STRING
                .captures_iter(text)
                .map(|string| string[1].to_owned()),
        );
        for call in ARGUMENT.captures_iter(text) {
            let argument = call[1].trim();
            for string in STRING.captures_iter(argument) {
                if string[0] == *argument {
                    self.names.insert(string[1].to_owned());
                } else {
                    self.name_parts.push(string[1].to_owned());
                }
            }
            self.has_computed_name |= !STRING.is_match(argument);
        }
    }

    fn may_read(&self, name: &str) -> bool {
        self.names.contains(name)
            || self.name_parts.iter().any(|part| name.contains(part))
            || self.has_computed_name && self.strings.contains(name)
    }

    /// The variable that `name` is a typo of, unless a template may read `name` itself.
    fn meant_by(&self, name: &str) -> Option<&str> {
        if self.may_read(name) {
            return None;
        }
        let near = closest(name, self.names.iter().map(String::as_str))?;
        (name.len() >= MIN_LENGTH_FOR_TYPOS || near.eq_ignore_ascii_case(name)).then_some(near)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_by(text: &str) -> KnownVars {
        let mut known = KnownVars::default();
        known.add_reads(text);
        known
    }

    #[test]
    fn each_way_of_writing_a_name_is_found() {
        let text = r#"var ( "a", 1) var(var_name='b') var.has_var('c') '{{ var(''d'') }}' "{{ var(\"e\") }}" env_var('f')"#;
        assert_eq!(
            Vec::from_iter(read_by(text).names),
            ["a", "b", "c", "d", "e"]
        );
    }

    #[test]
    fn a_name_that_a_template_may_compute_is_no_typo() {
        assert_eq!(
            read_by("var('limit_eu')").meant_by("limit_us"),
            Some("limit_eu")
        );
        assert_eq!(
            read_by("var('limit_eu') var('limit_' ~ region)").meant_by("limit_us"),
            None
        );
        let looped = read_by("var('limit_eu') {% for name in ['limit_us'] %} var(name)");
        assert_eq!(
            ["limit_us", "limt_eu"].map(|name| looped.meant_by(name)),
            [None, Some("limit_eu")]
        );
    }

    #[test]
    fn a_very_short_name_is_a_typo_only_in_its_case() {
        let known = read_by("var('n')");
        assert_eq!(
            ["m", "N"].map(|name| known.meant_by(name)),
            [None, Some("n")]
        );
    }
}
