//! The YAML files beside the models, which describe resources by name.

use std::collections::HashMap;
use std::path::PathBuf;

use rowgate_constraints::lexer::unquote;
use rowgate_constraints::problem::{Place, Problems};
use rowgate_project::has_pii;
use rowgate_project::template::Templates;

use crate::package::{Folder, PackageFile};
use crate::reader::Reader;
use crate::versions::{self, Version};
use crate::yaml::Yaml;

pub const TESTS: [&str; 2] = ["tests", "data_tests"];
/// The keys at the top of a file whose lists are read.
const SECTIONS: [&str; 13] = [
    "models",
    "seeds",
    "snapshots",
    "sources",
    "tests",
    "data_tests",
    "unit_tests",
    "functions",
    "exposures",
    "metrics",
    "groups",
    "semantic_models",
    "saved_queries",
];

/// What a YAML file says about one resource, or one version of a model.
#[derive(Clone)]
pub struct ResourceProperties {
    pub name: String,
    pub yaml: Yaml,
    /// The folders from the models' folder to the file.
    pub folders: Vec<String>,
    pub path: PathBuf,
    pub version: Option<Version>,
}

impl ResourceProperties {
    /// Each test, and the column that it is listed under.
    pub fn tests<'a>(&'a self, problems: &mut Problems) -> Vec<(&'a Yaml, Option<&'a Yaml>)> {
        self.yaml
            .refuse_near_misses(&[TESTS[0], TESTS[1], "columns", "config"], problems);
        let columns = self
            .yaml
            .list("columns", problems)
            .iter()
            .map(|column| (column, Some(column)));
        let mut tests = Vec::new();
        for (owner, column) in [(&self.yaml, None)].into_iter().chain(columns) {
            owner.refuse_near_misses(&TESTS, problems);
            tests.extend(
                TESTS
                    .iter()
                    .flat_map(|key| owner.list(key, problems))
                    .map(|test| (test, column)),
            );
        }
        tests
    }

    /// Its folders, and then its name.
    pub fn parts(&self) -> Vec<String> {
        [self.folders.as_slice(), std::slice::from_ref(&self.name)].concat()
    }

    /// The columns that are tagged `pii`, in lower case.
    pub fn private_columns(&self, templates: &Templates) -> Vec<String> {
        // A mistake in a column matters only to its own tests, which report it.
        let unreported = &mut Problems::default();
        let name_if_private = |column: &Yaml| {
            let is_private = has_pii(
                &column
                    .node_config(&["tags"], templates, unreported)
                    .texts("tags"),
            );
            column
                .text("name", templates, unreported)
                .filter(|_| is_private)
                .map(|name| unquote(&name).to_lowercase())
        };
        self.yaml
            .list("columns", &mut Problems::default())
            .iter()
            .filter_map(name_if_private)
            .collect()
    }
}

/// What one package's YAML files list, by the key that they list it under.
#[derive(Default)]
pub struct Properties(HashMap<&'static str, Vec<ResourceProperties>>);

impl Properties {
    pub fn under<'a>(
        &'a self,
        sections: &'a [&str],
    ) -> impl Iterator<Item = &'a ResourceProperties> {
        sections
            .iter()
            .filter_map(|section| self.0.get(section))
            .flatten()
    }

    /// The properties of all that a `ref` can name.
    pub fn of_tables(&self) -> impl Iterator<Item = &ResourceProperties> {
        self.under(&["models", "seeds", "snapshots"])
    }
}

impl Reader<'_> {
    pub fn properties(&self, problems: &mut Problems) -> Properties {
        use Folder::{Analyses, Macros, Models, Seeds, Snapshots, Tests};
        let mut properties = Properties::default();
        let kinds = [Models, Seeds, Snapshots, Analyses, Tests, Macros];
        for file in self.package.files(&kinds, &["yml", "yaml"], problems) {
            let Some(root) = problems.note(Yaml::read(&file.path)) else {
                continue;
            };
            root.refuse_near_misses(
                &["models", "seeds", "sources", "snapshots", "unit_tests"],
                problems,
            );
            for section in SECTIONS {
                let listed = self.listed(&root, section, &file, problems);
                properties.0.entry(section).or_default().extend(listed);
            }
        }
        properties
    }

    /// The named items of the list under the key.
    pub fn listed(
        &self,
        owner: &Yaml,
        key: &str,
        file: &PackageFile,
        problems: &mut Problems,
    ) -> Vec<ResourceProperties> {
        let mut listed = Vec::new();
        for yaml in owner.list(key, problems) {
            let Some(name) = yaml.text("name", self.in_properties, problems) else {
                problems.push(yaml.problem(format!("each of `{key}` needs a `name`")));
                continue;
            };
            let describe = |yaml: Yaml, version| ResourceProperties {
                name: name.clone(),
                yaml,
                folders: file.folders().to_vec(),
                path: file.path.clone(),
                version,
            };
            if key == "models" && yaml.get("versions").is_some_and(Yaml::is_set) {
                let versions = versions::expand(&name, yaml, problems).into_iter();
                listed.extend(versions.map(|(version, yaml)| describe(yaml, Some(version))));
            } else {
                listed.push(describe(yaml.clone(), None));
            }
        }
        listed
    }
}

/// The place of a resource's `name`, up to the end of its line.
pub fn name_place(yaml: &Yaml) -> Place {
    let place = yaml.get("name").unwrap_or(yaml).place();
    Place {
        span: place.span.start..place.text.trim_end().len().max(place.span.start),
        ..place
    }
}
