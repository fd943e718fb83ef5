//! A YAML file as a tree whose every value knows its place.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use minijinja::Value;
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_project::SourceFile;
use rowgate_project::file::Derived;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Scope, Templates, has_tags};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

/// dbt reads YAML 1.1, in which these are booleans unless they are in quotes.
const OLD_TRUE: [&str; 6] = ["yes", "Yes", "YES", "on", "On", "ON"];
const OLD_FALSE: [&str; 6] = ["no", "No", "NO", "off", "Off", "OFF"];

#[derive(Debug, Clone)]
pub struct Yaml {
    data: Data<Yaml, String>,
    file: Arc<SourceFile>,
    /// The span of its key in a map, or else its own.
    span: Range<usize>,
}

#[derive(Debug, Clone)]
enum Data<Child, Key> {
    Scalar(Value),
    List(Vec<Child>),
    Map(Vec<(Key, Child)>),
}

struct Parsed(Data<Spanned<Parsed>, Spanned<String>>);

impl Yaml {
    pub fn read(path: &Path) -> Result<Self> {
        let file = Arc::new(SourceFile::read(path)?);
        let options = serde_saphyr::options! {
            strict_booleans: true,
            legacy_octal_numbers: true,
            with_snippet: false,
            budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
        };
        let parsed: Option<Spanned<Parsed>> =
            serde_saphyr::from_str_with_options(&file.text, options).map_err(|error| {
                let message = error.to_string();
                let cause = message.split(" at line ").next().unwrap_or_default();
                // A syntax error knows its place only in characters.
                let at = error
                    .location()
                    .and_then(|at| file.text.char_indices().nth(at.span().offset() as usize));
                let at = at.map_or(file.text.trim_end().len(), |(at, _)| at);
                Problem::new(format!("this is not valid YAML: {cause}")).at(file.place(at..at))
            })?;
        Ok(match parsed {
            Some(parsed) => Self::of(parsed, &file),
            None => Self {
                data: Data::Map(Vec::new()),
                file,
                span: 0..0,
            },
        })
    }

    fn of(parsed: Spanned<Parsed>, file: &Arc<SourceFile>) -> Self {
        let own = span(parsed.defined);
        let data = match parsed.value.0 {
            Data::Scalar(value) => {
                let written = file.text.get(own.start..).unwrap_or_default();
                Data::Scalar(old_boolean(&value, written).map_or(value, Value::from))
            }
            Data::List(items) => {
                Data::List(items.into_iter().map(|item| Self::of(item, file)).collect())
            }
            Data::Map(parsed_entries) => {
                let mut entries = Vec::new();
                for (key, value) in parsed_entries {
                    let mut value = Self::of(value, file);
                    value.span = span(key.defined);
                    entries.push((key.value, value));
                }
                Data::Map(entries)
            }
        };
        Self {
            data,
            file: Arc::clone(file),
            span: own,
        }
    }

    pub fn place(&self) -> Place {
        self.file.place(self.span.clone())
    }

    /// Adds text whose errors are to point to this value.
    pub fn stand_for(&self, text: &str, file: &mut Derived) {
        file.write(text, &self.file, self.span.clone());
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
        match &self.data {
            Data::Scalar(value) => value
                .as_str()
                .map_or(Ok(value.clone()), |text| convert(self, text)),
            Data::List(items) => items.iter().map(|item| item.map_texts(convert)).collect(),
            Data::Map(entries) => {
                let pairs = entries
                    .iter()
                    .map(|(key, value)| Ok((key.as_str(), value.map_texts(convert)?)));
                pairs.collect::<Result<Vec<_>>>().map(Value::from_pairs)
            }
        }
    }

    pub fn rendered(&self, templates: &Templates) -> Result<Value> {
        self.map_texts(&mut |yaml, text| {
            if !has_tags(text) {
                return Ok(text.into());
            }
            let (value, _effects) = templates.evaluate(text, &yaml.place(), Scope::default());
            value
        })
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

/// The boolean that a scalar is in YAML 1.1. `written` is the file's text from the scalar on.
fn old_boolean(value: &Value, written: &str) -> Option<bool> {
    let unquoted = value.as_str().filter(|text| written.starts_with(text))?;
    let is_true = OLD_TRUE.contains(&unquoted);
    (is_true || OLD_FALSE.contains(&unquoted)).then_some(is_true)
}

fn span(location: Location) -> Range<usize> {
    let start = location.span().byte_offset().unwrap_or(0);
    let length = location.span().byte_len().unwrap_or(0);
    start as usize..(start + length) as usize
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E>(self, value: $type) -> std::result::Result<Parsed, E> {
            Ok(Parsed(Data::Scalar(value.into())))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyNode {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> std::result::Result<Parsed, E> {
        Ok(Parsed(Data::Scalar(().into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<Parsed, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        Ok(Parsed(Data::List(
            items.collect::<std::result::Result<_, _>>()?,
        )))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> std::result::Result<Parsed, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        Ok(Parsed(Data::Map(
            entries.collect::<std::result::Result<_, _>>()?,
        )))
    }
}
