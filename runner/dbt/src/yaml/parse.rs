//! Reads a YAML file into a tree.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use minijinja::Value;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_project::SourceFile;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use super::scalar;
use super::tree::{Data, Yaml};

/// dbt lets the last of two equal keys win. For these, that would lose tests.
const KEYS_WITH_TESTS: [&str; 7] = [
    "tests",
    "data_tests",
    "columns",
    "models",
    "seeds",
    "sources",
    "tables",
];

struct Parsed(Data<Spanned<Parsed>, Spanned<String>>);

impl Yaml {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(SourceFile::read(path)?)
    }

    pub fn parse(file: SourceFile) -> Result<Self> {
        let file = Arc::new(file);
        let options = serde_saphyr::options! {
            strict_booleans: true,
            duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::PassThrough,
            non_finite_float_policy: serde_saphyr::options::NonFiniteFloatPolicy::PassThrough,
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
        match parsed {
            Some(parsed) => Self::of(parsed, &file),
            None => Ok(Self {
                data: Data::Map(Vec::new()),
                file,
                span: 0..0,
            }),
        }
    }

    fn of(parsed: Spanned<Parsed>, file: &Arc<SourceFile>) -> Result<Self> {
        let own = span(parsed.defined);
        let data = match parsed.value.0 {
            Data::Scalar(value) => Data::Scalar(retyped(value, &file.text, own.clone())),
            Data::List(items) => {
                let items = items.into_iter().map(|item| Self::of(item, file));
                Data::List(items.collect::<Result<_>>()?)
            }
            Data::Map(parsed_entries) => {
                let mut entries = Vec::<(String, Self)>::new();
                for (key, value) in parsed_entries {
                    let mut value = Self::of(value, file)?;
                    value.span = span(key.defined);
                    match entries.iter_mut().find(|(known, _)| *known == key.value) {
                        None => entries.push((key.value, value)),
                        Some((
                            key,
                            Self {
                                data: Data::List(_),
                                ..
                            },
                        )) if KEYS_WITH_TESTS.contains(&key.as_str()) => {
                            let problem = value.problem(format!("`{key}` is given twice"));
                            return Err(
                                problem.help("join the two lists; dbt would drop the first")
                            );
                        }
                        Some((_, earlier)) => *earlier = value,
                    }
                }
                Data::Map(entries)
            }
        };
        Ok(Self {
            data,
            file: Arc::clone(file),
            span: own,
        })
    }
}

/// The parser types scalars as YAML 1.2 does, so one without quotes or a tag is typed anew.
fn retyped(value: Value, text: &str, span: Range<usize>) -> Value {
    let (Some(before), Some(written)) = (text.get(..span.start), text.get(span)) else {
        return value;
    };
    let is_as_written = value.as_str().is_none_or(|own| own == written);
    let is_block = || {
        before.trim_end().ends_with(['|', '>'])
            || before.trim_end().ends_with("|-")
            || before.trim_end().ends_with(">-")
    };
    if value.is_none() || !is_as_written || before.ends_with("!!str ") || is_block() {
        return value;
    }
    scalar::resolve(written)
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
