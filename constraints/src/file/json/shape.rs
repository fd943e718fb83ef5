//! All that was seen at one place in JSON records, and the type that holds it.

use std::collections::HashSet;

use indexmap::IndexMap;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use crate::dialect::DuckDb;
use crate::file::values::{Forms, Tally};
use crate::{Dialect, Spelling};

pub const MAX_DEPTH: usize = 200;
/// Past this, an object's keys are data and not names, and only the shape of its values is kept.
pub const MAX_KEYS: usize = 10_000;
/// As in DuckDB, an object with more keys than this, or whose keys are each this rare, is a map.
const STRUCT_KEYS: usize = 200;
const RARE_KEY_SHARE: f64 = 0.1;

pub enum Unreadable {
    Syntax(JiterError),
    TooDeep,
    /// A scan met what its sample did not show.
    Misfit,
}

impl From<JiterError> for Unreadable {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Shape {
    pub scalars: Tally,
    has_strings: bool,
    has_numbers_or_booleans: bool,
    elements: Option<Box<Shape>>,
    pub object: Option<Box<Object>>,
}

#[derive(Debug, Clone, Default)]
pub struct Object {
    pub fields: IndexMap<String, Shape>,
    /// The values of the keys past [`MAX_KEYS`].
    pub overflow: Option<Shape>,
    objects_seen: u64,
    keys_seen: u64,
}

impl Shape {
    /// Reads the next value. Strings among `nulls` are passed over, at the top and one level down, where columns are.
    pub fn add(
        &mut self,
        json: &mut Jiter,
        next: Peek,
        depth: usize,
        nulls: &[String],
    ) -> Result<(), Unreadable> {
        match next {
            _ if depth > MAX_DEPTH => return Err(Unreadable::TooDeep),
            Peek::Null => json.known_null()?,
            Peek::String => {
                let text = json.known_str()?;
                self.has_strings = true;
                if text.is_empty() || depth > 1 || !nulls.iter().any(|null| null == text) {
                    self.scalars.add_as(Forms::of_json_string(text), text);
                }
            }
            Peek::Array => {
                let elements = self.elements.get_or_insert_default();
                let mut element = json.known_array()?;
                while let Some(next) = element {
                    elements.add(json, next, depth + 1, &[])?;
                    element = match json.array_step() {
                        Err(error) if is_trailing_comma(&error) => json.array_step()?,
                        step => step?,
                    };
                }
            }
            Peek::Object => self
                .object
                .get_or_insert_default()
                .add(json, depth, nulls)?,
            _ => {
                self.scalars.add(unquoted(json, next)?);
                self.has_numbers_or_booleans = true;
            }
        }
        Ok(())
    }

    pub fn merge(&mut self, other: &Self) {
        self.scalars.merge(&other.scalars);
        self.has_strings |= other.has_strings;
        self.has_numbers_or_booleans |= other.has_numbers_or_booleans;
        if let Some(elements) = &other.elements {
            self.elements.get_or_insert_default().merge(elements);
        }
        if let Some(object) = &other.object {
            self.object.get_or_insert_default().merge(object);
        }
    }

    pub fn is_nested(&self) -> bool {
        self.elements.is_some() || self.object.is_some()
    }

    /// Whether it is a number or a boolean, which JSON spells in one way only, wherever it is not null.
    pub fn is_unquoted(&self) -> bool {
        self.has_numbers_or_booleans && !self.has_strings && !self.is_nested()
    }

    /// Whether it is a string wherever it is not null.
    pub fn is_only_strings(&self) -> bool {
        !self.has_numbers_or_booleans && !self.is_nested()
    }

    /// The fields, if it is an object wherever it is not null.
    pub fn as_object(&self) -> Option<&Object> {
        self.object
            .as_deref()
            .filter(|_| !self.has_scalars() && self.elements.is_none())
    }

    fn has_scalars(&self) -> bool {
        self.has_strings || self.has_numbers_or_booleans
    }

    /// The type that DuckDB can read every value into unchanged.
    pub fn sql_type(&self) -> String {
        match (self.has_scalars(), &self.elements, &self.object) {
            (false, Some(elements), None) => format!("{}[]", elements.sql_type()),
            (false, None, Some(object)) => object.sql_type(),
            (true, None, None) if self.has_strings != self.has_numbers_or_booleans => {
                self.scalar_type()
            }
            _ => "JSON".to_owned(),
        }
    }

    fn scalar_type(&self) -> String {
        let found = self.scalars.column_type();
        let is_castable =
            found.spelling == Ok(Spelling::Standard) && self.scalars.markers().is_empty();
        match found.sql_type.as_str() {
            // Only DuckDB 2.0 has this type.
            "TIMESTAMPTZ_NS" => "VARCHAR".to_owned(),
            "VARCHAR" if self.has_numbers_or_booleans => "JSON".to_owned(),
            _ if is_castable => found.sql_type,
            _ => "VARCHAR".to_owned(),
        }
    }
}

/// Reads a number or a boolean, as it is written.
#[inline]
pub fn unquoted<'j>(json: &'j mut Jiter, next: Peek) -> Result<&'j str, JiterError> {
    let start = json.current_index();
    json.known_skip(next)?;
    Ok(str::from_utf8(json.slice_to_current(start)).unwrap_or_default())
}

/// DuckDB takes one, and the parser can go on after it.
fn is_trailing_comma(error: &JiterError) -> bool {
    error.error_type == JiterErrorType::JsonError(JsonErrorType::TrailingComma)
}

impl Object {
    fn add(&mut self, json: &mut Jiter, depth: usize, nulls: &[String]) -> Result<(), Unreadable> {
        self.objects_seen += 1;
        let mut expected = 0;
        let mut key = json.known_object()?;
        while let Some(name) = key {
            self.keys_seen += 1;
            let shape = self.field(name, &mut expected);
            let next = json.peek()?;
            shape.add(json, next, depth + 1, nulls)?;
            key = match json.next_key() {
                Err(error) if is_trailing_comma(&error) => json.next_key()?,
                key => key?,
            };
        }
        Ok(())
    }

    /// Records mostly list their keys in one order, so the `expected` one is tried before any is hashed.
    fn field(&mut self, name: &str, expected: &mut usize) -> &mut Shape {
        let is_expected = self
            .fields
            .get_index(*expected)
            .is_some_and(|(known, _)| known == name);
        let index = match if is_expected {
            Some(*expected)
        } else {
            self.fields.get_index_of(name)
        } {
            Some(index) => index,
            None if self.fields.len() < MAX_KEYS => {
                self.fields.insert_full(name.to_owned(), Shape::default()).0
            }
            None => return self.overflow.get_or_insert_default(),
        };
        *expected = index + 1;
        &mut self.fields[index]
    }

    fn merge(&mut self, other: &Self) {
        self.objects_seen += other.objects_seen;
        self.keys_seen += other.keys_seen;
        let mut expected = 0;
        for (name, shape) in &other.fields {
            self.field(name, &mut expected).merge(shape);
        }
        if let Some(overflow) = &other.overflow {
            self.overflow.get_or_insert_default().merge(overflow);
        }
    }

    /// A key that no struct can have: an empty one, or one that differs from another only in case.
    pub fn unfit_key(&self) -> Option<&String> {
        let mut taken = HashSet::from([String::new()]);
        self.fields
            .keys()
            .find(|name| !taken.insert(name.to_ascii_lowercase()))
    }

    fn sql_type(&self) -> String {
        let map_of_values = || {
            let mut values = self.overflow.clone().unwrap_or_default();
            self.fields.values().for_each(|shape| values.merge(shape));
            format!("MAP(VARCHAR, {})", values.sql_type())
        };
        let places = self.objects_seen as f64 * self.fields.len() as f64;
        let has_rare_keys = (self.keys_seen as f64) < RARE_KEY_SHARE * places;
        if self.fields.is_empty()
            || has_rare_keys
            || self.overflow.is_some()
            || self.unfit_key().is_some()
        {
            return map_of_values();
        }
        if self.fields.len() > STRUCT_KEYS
            && let Some(map) = Some(map_of_values()).filter(|map| !map.ends_with(", JSON)"))
        {
            return map;
        }
        let field = |(name, shape): (&String, &Shape)| {
            format!("{} {}", DuckDb.identifier(name), shape.sql_type())
        };
        format!(
            "STRUCT({})",
            self.fields.iter().map(field).collect::<Vec<_>>().join(", ")
        )
    }
}
