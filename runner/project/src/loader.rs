//! Turns model files into models, in two passes: the first learns every table's name, which the second's `ref`s need.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_constraints::{Parser, Rule, TableName};

use crate::ephemeral::Ephemerals;
use crate::keyless::{self, Finding};
use crate::node_config::NodeConfig;
use crate::template::{self, Effects, Form, Names, Reference, Relation, Scope, Templates};
use crate::write::{ModelKind, Settings, Write};
use crate::{
    Body, Compile, Config, Declared, Macros, Node, NodeKind, OWN_SCHEMA, SourceFile, Stage,
    annotations, view_for_checks,
};

pub struct Loader<'a> {
    pub config: &'a Config,
    pub parser: &'a dyn Parser,
    pub macros: &'a Macros,
    pub templates: &'a Templates,
    /// The kind of a model that names none, where that is not a table.
    pub default_kind: Option<ModelKind>,
}

/// A model after the first pass.
pub struct Entry {
    pub kind: NodeKind,
    pub compiler: Option<Arc<dyn Compile>>,
    pub name: String,
    pub path: PathBuf,
    pub file: Arc<SourceFile>,
    pub is_template: bool,
    pub configs: NodeConfig,
    pub private_columns: Vec<String>,
    pub table: TableName,
    pub relation: Relation,
    /// Its mistake has been reported. It keeps its name, so that those that read it report no further one.
    pub is_broken: bool,
}

impl Entry {
    pub fn new(name: String, path: PathBuf, file: SourceFile, configs: NodeConfig) -> Self {
        let (file, table, relation) = (
            Arc::new(file),
            TableName { parts: Vec::new() },
            Relation::default(),
        );
        Self {
            kind: NodeKind::Model,
            compiler: None,
            name,
            path,
            file,
            is_template: false,
            configs,
            private_columns: Vec::new(),
            table,
            relation,
            is_broken: false,
        }
    }

    pub fn reference(&self) -> Reference {
        if self.configs.is_enabled() {
            Reference::To(self.relation.clone())
        } else {
            Reference::Disabled
        }
    }
}

#[derive(Default)]
pub struct Loaded {
    pub nodes: Vec<Node>,
    pub findings: Vec<Finding>,
    pub ephemerals: Ephemerals,
}

impl Loaded {
    /// An ephemeral model is built, as a view, only so that it can be checked.
    pub fn drop_unchecked_ephemerals(&mut self, is_tested: impl Fn(&Node) -> bool) {
        self.nodes.retain(|node| {
            node.kind != NodeKind::Ephemeral || !node.body.checks.is_empty() || is_tested(node)
        });
    }
}

/// One rendering of a model, with its directives read.
struct Version {
    body: Body,
    settings: Settings,
    effects: Effects,
}

impl Loader<'_> {
    pub fn in_project(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.config.root)
            .unwrap_or(path)
            .to_owned()
    }

    /// Reads a file and its `config()`, which overrides what it inherits.
    pub fn entry(
        &self,
        path: &Path,
        name: String,
        inherited: NodeConfig,
        problems: &mut Problems,
    ) -> Option<Entry> {
        let file = problems.note(SourceFile::read(path))?;
        let is_template = self
            .templates
            .is_template(&file.text, self.parser.lexicon());
        let mut entry = Entry {
            is_template,
            ..Entry::new(name, self.in_project(path), file, inherited)
        };
        if is_template {
            let scope = Scope {
                name: entry.name.clone(),
                configs: entry.configs.clone(),
                ..Scope::default()
            };
            let (rendered, effects) = self.templates.render(&entry.file, scope);
            entry.configs.extend(effects.configs(&entry.file));
            entry.is_broken = entry.configs.is_enabled() && problems.note(rendered).is_none();
        }
        Some(entry)
    }

    pub fn name_table(
        &self,
        entry: &mut Entry,
        schema: Option<String>,
        table: String,
    ) -> Result<()> {
        if schema
            .as_ref()
            .is_some_and(|schema| schema.eq_ignore_ascii_case(OWN_SCHEMA))
        {
            return Err(
                Problem::new(format!("the schema {OWN_SCHEMA} is rowgate's own"))
                    .help("rename the folder")
                    .at(entry.file.place(0..0)),
            );
        }
        let search_path = self.parser.search_path();
        entry.relation = self.templates.globals().relation(
            None,
            schema.as_ref().unwrap_or(&search_path.schema),
            &table,
        );
        entry.relation.event_time = entry.configs.text("event_time");
        entry.table = TableName {
            parts: schema.into_iter().chain([table]).collect(),
        };
        if entry.configs.is("materialized", "ephemeral") {
            entry.kind = NodeKind::Ephemeral;
            entry.table = view_for_checks(&entry.name);
            entry.relation.form = Form::Ephemeral;
            entry.relation.sql = self
                .templates
                .globals()
                .identifier(&format!("__dbt__cte__{}", entry.name));
        }
        entry.relation.node = Some(search_path.full_name(&entry.table));
        Ok(())
    }

    pub fn models(
        &self,
        entries: Vec<Entry>,
        names: &Arc<Names>,
        problems: &mut Problems,
    ) -> Loaded {
        let mut loaded = Loaded::default();
        let mut drafts = Vec::new();
        for entry in entries.iter().filter(|entry| entry.configs.is_enabled()) {
            entry
                .configs
                .refuse_unsupported_in_model(&self.parser.search_path().database, problems);
            if let Some((model, used)) = self.model(entry, names, &mut loaded.findings, problems) {
                if entry.relation.form == Form::Ephemeral {
                    loaded
                        .ephemerals
                        .add(&entry.name, &entry.relation, &model.body, &used[0]);
                }
                drafts.push((model, used));
            }
        }
        for (mut model, used) in drafts {
            for (body, used) in model.bodies_mut().zip(used) {
                problems.note(loaded.ephemerals.inline(body, &used));
            }
            loaded.nodes.push(model);
        }
        loaded
    }

    /// The model, and for each of its bodies what that refers to.
    fn model(
        &self,
        entry: &Entry,
        names: &Arc<Names>,
        findings: &mut Vec<Finding>,
        problems: &mut Problems,
    ) -> Option<(Node, Vec<Vec<Relation>>)> {
        let known_problems = problems.0.len();
        let mut first = self.version(entry, names, false, problems)?;
        let declared = first.settings.places.clone();
        // A setting that could not be read would only be reported again as missing.
        let has_bad_directive =
            problems.0.len() > known_problems && first.settings.write().is_err();
        let mut settings = if has_bad_directive {
            Settings::default()
        } else {
            first.settings
        };
        let is_keyless = problems.note(entry.configs.fill(&mut settings, self.default_kind))?;
        let write = problems.note(settings.write())?;
        let mut later = None;
        if write.kind.is_incremental() && first.effects.asked_if_incremental {
            later = Some(self.version(entry, names, true, problems)?);
        }
        let later_places = later.iter().flat_map(|later| &later.settings.places);
        for (name, place) in later_places.filter(|(name, place)| declared.get(*name) != Some(place))
        {
            problems.push(
                Problem::new(format!("`{name}` cannot depend on `is_incremental()`"))
                    .at(place.clone()),
            );
        }
        for body in
            std::iter::once(&mut first.body).chain(later.as_mut().map(|later| &mut later.body))
        {
            imply_key(&write, &mut body.checks);
            body.checks
                .iter_mut()
                .for_each(|check| check.notes.inherit_privacy(&settings.tags));
        }
        let finding = is_keyless.then(|| {
            let query = later
                .as_ref()
                .map_or(&first.body, |later| &later.body)
                .query();
            let query = query.replace(&entry.relation.sql, keyless::THIS);
            Finding::of_keyless(
                &entry.name,
                Some(&query),
                self.parser.lexicon(),
                entry.configs.place("materialized"),
            )
        });
        let (incremental_body, later_used) =
            later.map(|later| (later.body, later.effects.used)).unzip();
        let model = Node {
            kind: entry.kind,
            compiler: entry.compiler.clone(),
            name: entry.name.clone(),
            table: entry.table.clone(),
            path: entry.path.clone(),
            write,
            tags: settings.tags,
            private_columns: entry.private_columns.clone(),
            body: first.body,
            incremental_body,
            refusal: finding.as_ref().and_then(Finding::refusal),
        };
        findings.extend(finding);
        Some((
            model,
            std::iter::once(first.effects.used)
                .chain(later_used)
                .collect(),
        ))
    }

    fn version(
        &self,
        entry: &Entry,
        names: &Arc<Names>,
        is_incremental: bool,
        problems: &mut Problems,
    ) -> Option<Version> {
        if entry.is_broken {
            return None;
        }
        let (mut file, mut effects) = (SourceFile::clone(&entry.file), Effects::default());
        if entry.is_template {
            problems.note(template::refuse_hidden_directive(&entry.file));
            let scope = Scope {
                name: entry.name.clone(),
                names: Some(Arc::clone(names)),
                this: Some(entry.relation.clone()),
                configs: entry.configs.clone(),
                is_incremental,
            };
            let (rendered, its_effects) = self.templates.render(&entry.file, scope);
            (file, effects) = (problems.note(rendered)?, its_effects);
        }
        let (mut settings, lexicon) = (Settings::default(), self.parser.lexicon());
        let reader = annotations::Reader {
            file: &file,
            customs: &self.macros.customs,
            lexicon,
        };
        let checks = reader.read(&mut settings, problems);
        Some(Version {
            body: problems.note(Body::new(file, checks, lexicon))?,
            settings,
            effects,
        })
    }
}

/// A merge's key is a primary key, whether or not the model says so.
fn imply_key(write: &Write, checks: &mut Vec<Declared>) {
    if write.kind != ModelKind::Merge {
        return;
    }
    let rule = Rule::primary_key(write.key.clone());
    let is_key = |check: &&mut Declared| {
        check.stage == Stage::Constraint && check.rule.text.eq_ignore_ascii_case(&rule.text)
    };
    match checks.iter_mut().find(is_key) {
        Some(written) => written.is_merge_key = true,
        None => {
            let implied = Declared::new(rule, Stage::Constraint, write.key_place.clone());
            checks.insert(
                0,
                Declared {
                    is_merge_key: true,
                    ..implied
                },
            );
        }
    }
}
