//! Reads a package's generic and singular tests.

use std::sync::Arc;

use minijinja::context;
use rowgate_constraints::Rule;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{JinjaRelation, Macro, RelationKind, ResourceName, SearchOrder};
use rowgate_project::{PII, SourceFile, has_pii};

use super::generic_test::{GenericTest, TestedResource};
use super::listing::{Listing, TestReader};
use super::loaded::Test;
use super::query::{Rendered, TestTemplate};
use super::{catalogue, fingerprints};
use crate::package::{Folder, PackageFile};
use crate::properties::{Properties, ResourceProperties, TESTS, name_place};
use crate::reader::Reader;
use crate::resource::Resource;
use crate::sources::SourceTable;

impl TestReader<'_> {
    pub fn data_tests(&mut self, properties: &Properties, sources: &[SourceTable]) -> Vec<Test> {
        let mut tests = Vec::new();
        let package = self.reader.package;
        for model in properties.of_tables() {
            let version = model
                .version
                .as_ref()
                .map(|version| version.number.to_string());
            let wanted = ResourceName::new(&model.name, version);
            let own = self
                .names
                .models
                .in_package("model", &wanted, package.installed_name());
            let relation = own.or_else(|_| self.names.models.find("model", &wanted, None));
            tests.extend(self.listed_under(model, None, relation.map(|found| found.cloned())));
        }
        for source in sources {
            tests.extend(self.listed_under(
                &source.described,
                Some(source),
                Ok(source.relation.clone()),
            ));
        }
        for file in package.files(&[Folder::Tests], &["sql"], self.problems) {
            if !file
                .folders()
                .first()
                .is_some_and(|first| ["generic", "fixtures"].contains(&first.as_str()))
            {
                tests.extend(self.singular(&file, properties));
            }
        }
        tests
    }

    /// The generic tests of one model or source table. `relation` is `None` if it is disabled.
    fn listed_under(
        &mut self,
        described: &ResourceProperties,
        source: Option<&SourceTable>,
        relation: Result<Option<JinjaRelation>>,
    ) -> Vec<Test> {
        let items = described.tests(self.problems);
        let relation = match relation {
            Ok(Some(relation)) => relation,
            Err(problem) if !items.is_empty() => {
                self.report_lost_test(problem.at(name_place(&described.yaml)));
                return Vec::new();
            }
            _ => return Vec::new(),
        };
        let owner = TestedResource {
            described,
            source,
            relation: &relation,
            private_columns: described.private_columns(self.reader.in_properties),
        };
        let mut tests = Vec::new();
        for (item, column) in items {
            if let Some(listed) = self.problems.note(GenericTest::read(item, column)) {
                tests.extend(self.generic(&listed, &owner));
            }
        }
        tests
    }

    /// The settings that the package hands down to a test at this path, and those that the project
    /// imposes.
    fn project_settings(&mut self, path: &[String]) -> (NodeConfig, NodeConfig) {
        let (mut inherited, mut imposed) = (NodeConfig::default(), NodeConfig::default());
        for section in TESTS {
            inherited.extend(self.reader.inherited(section, path, self.problems));
            imposed.extend(self.reader.imposed(section, path, self.problems));
        }
        (inherited, imposed)
    }

    fn singular(&mut self, file: &PackageFile, properties: &Properties) -> Option<Test> {
        let text = Arc::new(self.problems.note(SourceFile::read(&file.path))?);
        let (mut weaker, stronger) = self.project_settings(&file.parts);
        let mut resource = Resource::new("test", self.reader.package, &file.parts, &file.path)
            .with(&context! { raw_code => text.text.trim() });
        let described = properties
            .under(&TESTS)
            .find(|test| test.name == file.name());
        if let Some(described) = described {
            weaker.extend(described.yaml.node_config(
                &[],
                self.reader.in_properties,
                self.problems,
            ));
            resource = resource.with_properties(&described.yaml, self.reader.docs);
        }
        let start = text.text.len() - text.text.trim_start().len();
        let listing = Listing {
            name: file.name().to_owned(),
            place: text.place(start..usize::MAX),
            path: &file.path,
            template: TestTemplate::Singular(text),
            resource,
            alias: None,
            yaml: described.map(|test| &test.yaml),
            weaker,
            stronger,
        };
        let (mut test, _) = self.render_listing(listing)?;
        test.labels.add("test_type", "singular");
        Some(test)
    }

    fn generic(&mut self, listed: &GenericTest, owner: &TestedResource) -> Option<Test> {
        let Reader {
            in_properties,
            package,
            ..
        } = self.reader;
        let own_name = listed.yaml.text("name", in_properties, self.problems);
        let (full_name, short_name) = listed.dbt_names(owner);
        let parts = [
            owner.described.folders.clone(),
            vec![own_name.clone().unwrap_or(full_name.clone())],
        ]
        .concat();
        let (weaker, imposed) = self.project_settings(&parts);
        let mut stronger = listed.node_config(in_properties, self.problems);
        let source_tags = owner.source.map(|source| source.tags.clone());
        stronger.set(
            "tags",
            source_tags.unwrap_or_default().into(),
            listed.place.clone(),
        );
        stronger.extend(imposed);
        if stronger.is("enabled", "false")
            || !weaker.is_enabled() && stronger.get("enabled").is_none()
        {
            return None;
        }
        let key = self.macro_of(&listed.kind).map(|found| found.key.clone());
        let key = self
            .problems
            .note(key.map_err(|problem| problem.at(listed.place.clone())))?;
        let resource = Resource::new("test", package, &parts, &owner.described.path);
        let listing = Listing {
            name: own_name.clone().unwrap_or(format!(
                "{}({})",
                listed.kind,
                listed.column_name().unwrap_or_default()
            )),
            place: listed.place.clone(),
            path: &owner.described.path,
            template: TestTemplate::Generic(Box::new(listed.call(key.clone(), owner))),
            resource: listed.describe(resource, owner, self.reader.docs),
            alias: Some(short_name).filter(|short| own_name.is_none() && *short != full_name),
            yaml: Some(listed.yaml),
            weaker,
            stronger,
        };
        let (mut test, rendered) = self.render_listing(listing)?;
        test.subject = Some(owner.relation.clone());
        test.constraint = rendered.and_then(|rendered| self.constraint(&key, &rendered, &test));
        if self.may_show_private_column(&test, owner) && !has_pii(&test.notes.tags) {
            test.notes.tags.push(PII.to_owned());
        }
        test.labels.add("test_type", "generic");
        test.labels.add(
            "test_name",
            listed.kind.rsplit('.').next().unwrap_or_default(),
        );
        Some(test)
    }

    fn constraint(&self, key: &str, rendered: &Rendered, test: &Test) -> Option<Rule> {
        let library = self.reader.loader.templates.library();
        let is_known = |key: &String| library.get(key).is_some_and(fingerprints::is_known);
        // Only the test's query has the CTE of an ephemeral model, so a constraint cannot read one.
        let is_other_ephemeral = |relation: &JinjaRelation| {
            relation.kind == RelationKind::Ephemeral
                && !test
                    .subject
                    .as_ref()
                    .is_some_and(|own| own.is_same(relation))
        };
        if !rendered.macros.iter().all(is_known) || test.effects.used.iter().any(is_other_ephemeral)
        {
            return None;
        }
        catalogue::constraint(key, &rendered.arguments, test.node_config.text("where"))
    }

    fn may_show_private_column(&self, test: &Test, owner: &TestedResource) -> bool {
        if owner.private_columns.is_empty() {
            return false;
        }
        // SQL that cannot be tokenized is reported when the test's query is read.
        let tokens = self
            .reader
            .loader
            .parser
            .lexicon()
            .code(test.parsed.query())
            .unwrap_or_default();
        let mut names = tokens.iter().filter_map(|token| token.name());
        test.parsed.is_provisional
            || names.any(|name| owner.private_columns.contains(&name.to_lowercase()))
    }

    /// The macro that is the test. As in dbt, a bare name may be that of any package's test.
    fn macro_of(&self, kind: &str) -> Result<&Macro> {
        let library = self.reader.loader.templates.library();
        let order = SearchOrder {
            project: Some(&self.reader.setup.own.name),
            first: self.reader.package.installed_name(),
            last: None,
        };
        let found = match kind.split_once('.') {
            Some((package, name)) => library.find(&format!("{package}.test_{name}"), order),
            None => library.find(&format!("test_{kind}"), order).or_else(|| {
                let mut installed = self.reader.setup.installed.iter();
                installed.find_map(|package| library.get(&format!("{}.test_{kind}", package.name)))
            }),
        };
        found.ok_or_else(|| {
            let tests = library.names().filter(|name| name.contains("test_"));
            let known: Vec<String> = tests.map(|name| name.trim_start_matches("dbt.").replacen("test_", "", 1)).collect();
            Problem::new(format!("the test `{kind}` is unknown or not supported"))
                .help("install its package with `dbt deps`, or write it as a generic or a singular test")
                .suggest(kind, known.iter().map(String::as_str))
        })
    }
}
