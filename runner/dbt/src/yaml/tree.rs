//! A YAML file as a tree whose every value knows its place.

use std::ops::Range;
use std::sync::Arc;

use minijinja::Value;
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_project::SourceFile;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::python::datetime::Timestamp;
use rowgate_project::template::{Effects, Scope, Templates, has_tags};

use super::scalar;

#[derive(Debug, Clone)]
pub struct Yaml {
    pub(super) data: Data<Yaml, String>,
    pub(super) file: Arc<SourceFile>,
    /// The span of its key in a map, or else its own.
    pub(super) span: Range<usize>,
}

#[derive(Debug, Clone)]
pub(super) enum Data<Child, Key> {
    Scalar(Value),
    List(Vec<Child>),
    Map(Vec<(Key, Child)>),
}

impl Yaml {
    /// This map with another value under the key.
    pub fn with(&self, key: &str, value: Self) -> Self {
        let others = self.entries().filter(|(own, _)| *own != key);
        let mut entries: Vec<_> = others
            .map(|(key, value)| (key.to_owned(), value.clone()))
            .collect();
        entries.push((key.to_owned(), value));
        self.holding(Data::Map(entries))
    }

    /// A list that stands at this value's place.
    pub fn list_of(&self, items: Vec<Self>) -> Self {
        self.holding(Data::List(items))
    }

    fn holding(&self, data: Data<Self, String>) -> Self {
        Self {
            data,
            file: Arc::clone(&self.file),
            span: self.span.clone(),
        }
    }

    /// The items of a list. Anything else stands for itself alone.
    pub fn members(&self) -> &[Self] {
        match &self.data {
            Data::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The [`Self::members`] of what is under the key, if anything is.
    pub fn members_of(&self, key: &str) -> &[Self] {
        self.get(key).map_or(&[], Self::members)
    }

    /// The text under the key, as written.
    pub fn raw_text(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.value().to_string())
    }

    pub fn place(&self) -> Place {
        self.file.place(self.span.clone())
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.place())
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.data, Data::Scalar(value) if value.is_none())
    }

    /// Whether it is anything but null, false or empty.
    pub fn is_set(&self) -> bool {
        self.value().is_true()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = if let Data::Map(entries) = &self.data {
            entries.as_slice()
        } else {
            &[]
        };
        entries.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries()
            .find(|(own, value)| *own == key && !value.is_null())
            .map(|(_, value)| value)
    }

    /// The list under the key. Anything else there is a problem, since its checks would be lost.
    pub fn list(&self, key: &str, problems: &mut Problems) -> &[Self] {
        match self.get(key) {
            Some(Self {
                data: Data::List(items),
                ..
            }) => return items,
            Some(other) => problems.push(
                other
                    .problem(format!("`{key}` must be a list"))
                    .help("start each item with `- `"),
            ),
            None => {}
        }
        &[]
    }

    /// As written, with no Jinja rendered.
    pub fn value(&self) -> Value {
        self.map_texts(&mut |_, text| Ok(text.into()))
            .unwrap_or_default()
    }

    /// As a Jinja value, with `convert` applied to each string in it.
    pub fn map_texts(
        &self,
        convert: &mut dyn FnMut(&Self, &str) -> Result<Value>,
    ) -> Result<Value> {
        self.map_scalars(&mut |yaml, value| match value.as_str() {
            Some(text) => convert(yaml, text),
            None => Ok(value.clone()),
        })
    }

    fn map_scalars(
        &self,
        convert: &mut dyn FnMut(&Self, &Value) -> Result<Value>,
    ) -> Result<Value> {
        match &self.data {
            Data::Scalar(value) => convert(self, value),
            Data::List(items) => items.iter().map(|item| item.map_scalars(convert)).collect(),
            Data::Map(entries) => {
                let pairs = entries
                    .iter()
                    .map(|(key, value)| Ok((value.typed_key(key), value.map_scalars(convert)?)));
                pairs.collect::<Result<Vec<_>>>().map(Value::from_pairs)
            }
        }
    }

    /// Its own key, which is a number or a boolean where a value would be.
    fn typed_key(&self, key: &str) -> Value {
        if self.file.text.get(self.span.clone()) == Some(key) {
            scalar::resolve(key)
        } else {
            key.into()
        }
    }

    pub fn rendered(&self, templates: &Templates) -> Result<Value> {
        self.rendered_in(templates, &Scope::default())
    }

    /// As in dbt, this also turns a date into its text.
    pub fn rendered_in(&self, templates: &Templates, scope: &Scope) -> Result<Value> {
        self.map_scalars(&mut |yaml, value| match value.as_str() {
            Some(text) if has_tags(text) => {
                templates.evaluate(text, &yaml.place(), scope.clone()).0
            }
            None if value.downcast_object_ref::<Timestamp>().is_some() => {
                Ok(value.to_string().replace(' ', "T").into())
            }
            _ => Ok(value.clone()),
        })
    }

    /// Evaluates Jinja that is written without braces, such as `ref('orders')`.
    pub fn evaluate(&self, templates: &Templates, scope: Scope) -> (Result<Value>, Effects) {
        templates.evaluate(&format!("{{{{ {} }}}}", self.value()), &self.place(), scope)
    }

    /// The rendered text under the key.
    pub fn text(
        &self,
        key: &str,
        templates: &Templates,
        problems: &mut Problems,
    ) -> Option<String> {
        problems
            .note(self.get(key)?.rendered(templates))
            .map(|value| value.to_string())
    }

    /// Sets one setting from this value.
    pub fn configure(
        &self,
        name: &str,
        node_config: &mut NodeConfig,
        templates: &Templates,
        problems: &mut Problems,
    ) {
        let value = if NodeConfig::is_left_unrendered(name) {
            Ok(self.value())
        } else {
            self.rendered(templates)
        };
        if let Some(value) = problems.note(value) {
            node_config.set(name, value, self.place());
        }
    }

    /// The settings under `config`. They override those named in `older`, which older versions of
    /// dbt took beside `config`.
    pub fn node_config(
        &self,
        older: &[&str],
        templates: &Templates,
        problems: &mut Problems,
    ) -> NodeConfig {
        let mut node_config = NodeConfig::default();
        let config = self.get("config");
        if let Some(config) = config.filter(|config| !config.is_map()) {
            problems.push(config.problem("`config` must be a map of settings"));
        }
        let beside = self.entries().filter(|(name, _)| older.contains(name));
        for (name, value) in beside.chain(config.into_iter().flat_map(Self::entries)) {
            value.configure(name, &mut node_config, templates, problems);
        }
        node_config
    }

    /// Refuses a key that nearly is one of these. dbt would ignore it, and the tests under it.
    pub fn refuse_near_misses(&self, keys: &[&str], problems: &mut Problems) {
        for (key, value) in self.entries().filter(|(key, _)| !keys.contains(key)) {
            if let Some(near) = rowgate_constraints::closest(key, keys.iter().copied()) {
                problems.push(
                    value
                        .problem(format!("`{key}` means nothing here"))
                        .help(format!("did you mean `{near}`?")),
                );
            }
        }
    }
}
