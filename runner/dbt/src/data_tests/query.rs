//! Renders a data test to the query that returns its failing rows.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use minijinja::Value;
use regex::Regex;
use rowgate_constraints::problem::{Place, Result};
use rowgate_project::data_test::LateQuery;
use rowgate_project::ephemeral::Ephemerals;
use rowgate_project::late_template::refuse_unforeseen;
use rowgate_project::template::python::mutable;
use rowgate_project::template::{
    Effects, JinjaRelation, MacroArguments, Scope, Templates, has_tags,
};
use rowgate_project::{Body, Database, SourceFile, regex};

use crate::yaml::Yaml;

pub const COLUMN: &str = "column_name";

/// An argument of this form is Jinja even without braces.
static BARE_CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^[ \t\n]*(?:env_var|ref|var|source|doc)[ \t]*\(.+\)[ \t\n]*$"));

#[derive(Debug)]
pub enum TestTemplate {
    Singular(Arc<SourceFile>),
    Generic(Box<MacroCall>),
}

/// A call of a generic test's macro, with its arguments as they are written.
#[derive(Debug)]
pub struct MacroCall {
    pub key: String,
    pub arguments: Vec<(String, Yaml)>,
    pub quotes_column: bool,
    pub subject: JinjaRelation,
    pub place: Place,
}

pub struct Rendered {
    pub file: SourceFile,
    pub arguments: Vec<(String, Value)>,
    /// The macros that wrote the query, as opposed to its arguments.
    pub macros: BTreeSet<String>,
}

impl TestTemplate {
    pub fn render(&self, templates: &Templates, scope: &Scope) -> (Result<Rendered>, Effects) {
        match self {
            Self::Singular(file) => {
                let (file, effects) = templates.render(file, scope.clone());
                let rendered = file.map(|file| Rendered {
                    file,
                    arguments: Vec::new(),
                    macros: BTreeSet::new(),
                });
                (rendered, effects)
            }
            Self::Generic(call) => {
                let mut effects = Effects::default();
                effects.add_direct_macro(&call.key);
                let rendered = call.render(templates, scope, &mut effects);
                // dbt lists a test's own model last.
                effects.add_used(&call.subject);
                (rendered, effects)
            }
        }
    }
}

impl MacroCall {
    fn render(
        &self,
        templates: &Templates,
        scope: &Scope,
        effects: &mut Effects,
    ) -> Result<Rendered> {
        let arguments = self.rendered_arguments(templates, scope, effects)?;
        let mut macros = BTreeSet::new();
        let mut call = |key: &str, positional: Vec<Value>, named: Vec<(String, Value)>| {
            let (value, more) = templates.call(
                key,
                MacroArguments { positional, named },
                &self.place,
                scope.clone(),
            );
            macros.extend(more.macros.iter().cloned());
            effects.add(more);
            value
        };
        let model = call(
            "get_where_subquery",
            vec![Value::from_object(self.subject.clone())],
            Vec::new(),
        )?;
        let sql = call(
            &self.key,
            Vec::new(),
            [arguments.as_slice(), &[("model".to_owned(), model)]].concat(),
        )?;
        Ok(Rendered {
            file: SourceFile::standing_for(&sql.to_string(), &self.place),
            arguments,
            macros,
        })
    }

    fn rendered_arguments(
        &self,
        templates: &Templates,
        scope: &Scope,
        effects: &mut Effects,
    ) -> Result<Vec<(String, Value)>> {
        let mut render = |yaml: &Yaml, text: &str| {
            let is_bare_call = text.contains('(') && BARE_CALL.is_match(text);
            let text = if is_bare_call {
                format!("{{{{ {} }}}}", text.trim())
            } else {
                text.to_owned()
            };
            if !has_tags(&text) {
                return Ok(text.into());
            }
            let (value, more) = templates.evaluate(&text, &yaml.place(), scope.clone());
            effects.add(more);
            value
        };
        let mut arguments = Vec::new();
        for (name, yaml) in &self.arguments {
            let mut value = mutable::deep_copy(&yaml.map_texts(&mut render)?);
            if name == COLUMN && self.quotes_column {
                value = templates.globals().identifier(&value.to_string()).into();
            }
            arguments.push((name.clone(), value));
        }
        Ok(arguments)
    }
}

#[derive(Debug)]
pub struct TestQuery {
    pub template: TestTemplate,
    pub templates: Arc<Templates>,
    pub scope: Scope,
    pub ephemerals: Arc<Ephemerals>,
    /// What parsing found it to read.
    pub used: Vec<JinjaRelation>,
    /// Set from the start, unless the template asks the database.
    pub sql: OnceLock<Result<String>>,
}

impl TestQuery {
    fn render(&self, database: &dyn Database) -> Result<String> {
        let (file, effects) = self.scope.with_database(database, |scope| {
            let (rendered, effects) = self.template.render(&self.templates, &scope);
            Ok((rendered?.file, effects))
        })?;
        refuse_unforeseen(&effects.used, &self.used)?;
        let mut body = Body::new(file, Vec::new(), database.lexicon())?;
        self.ephemerals
            .inline(&mut body, &self.used, Some(database))?;
        Ok(body.query().to_owned())
    }
}

impl LateQuery for TestQuery {
    fn sql(&self, database: &dyn Database) -> Result<String> {
        let sql = self.sql.get_or_init(|| self.render(database)).clone()?;
        Ok(match self.scope.node_config.text("limit") {
            Some(limit) => format!("SELECT * FROM ({sql}\n) LIMIT {limit}"),
            None => sql,
        })
    }
}
