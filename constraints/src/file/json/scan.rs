//! Reads the values of JSON files for a scan. It takes only what the sample has shown: objects with known keys, and
//! under each key that it reads, one kind of plain value.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use jiter::{Jiter, Peek};

use super::records::{Framing, Records};
use super::shape::{Object, Shape, Unreadable, unquoted};
use crate::Result;
use crate::file::Options;
use crate::file::batch::{Batch, Reader, SurveyedFile, misfit};
use crate::file::text::{Input, Text, WHOLE_FILE};
use crate::file::values::Forms;

/// What a key holds wherever it is not null.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Strings,
    /// Numbers or booleans.
    Unquoted,
    /// DuckDB has its own ways of turning such values into a column.
    NestedOrMixed,
}

impl Kind {
    fn of(shape: &Shape) -> Self {
        if shape.is_only_strings() {
            Self::Strings
        } else if shape.is_unquoted() && shape.sql_type() != "JSON" {
            Self::Unquoted
        } else {
            Self::NestedOrMixed
        }
    }
}

struct File {
    input: Input,
    framing: Framing,
    keys: Arc<IndexMap<String, Kind>>,
}

struct RecordReader {
    records: Records,
    fields: Fields,
}

/// Picks the batch's columns out of each record.
struct Fields {
    keys: Arc<IndexMap<String, Kind>>,
    /// For each key, its column in the batch.
    columns: Vec<Option<usize>>,
    /// For each key, the last of the `readings` that met it.
    last_met: Vec<u64>,
    /// A record that was cut off at the end of a block is read more than once.
    readings: u64,
}

/// Files whose records together make up `object`.
pub fn files<'a>(
    inputs: impl Iterator<Item = (&'a Input, Framing)>,
    object: &Object,
) -> Vec<Box<dyn SurveyedFile>> {
    let kind = |(name, shape): (&String, &Shape)| (name.clone(), Kind::of(shape));
    let keys = Arc::new(object.fields.iter().map(kind).collect());
    let file = |(input, framing): (&Input, Framing)| -> Box<dyn SurveyedFile> {
        Box::new(File {
            input: input.clone(),
            framing,
            keys: Arc::clone(&keys),
        })
    };
    inputs.map(file).collect()
}

impl SurveyedFile for File {
    fn input(&self) -> &Input {
        &self.input
    }

    fn parts(&self, options: &Options) -> Result<Vec<Range<u64>>> {
        match self.framing {
            Framing::Lines => self.input.parts(options.encoding, |_| true),
            Framing::Unstructured | Framing::Array => Ok(vec![WHOLE_FILE]),
        }
    }

    fn open(&self, range: Range<u64>, batch: &Batch, options: &Options) -> Result<Box<dyn Reader>> {
        let mut columns = vec![None; self.keys.len()];
        for (at, column) in batch.columns.iter().enumerate() {
            match self.keys.get_full(&column.name) {
                Some((_, _, Kind::NestedOrMixed)) => return Err(misfit()),
                Some((key, ..)) => columns[key] = Some(at),
                None => {}
            }
        }
        let text = Text::open(&self.input, range, options.encoding)?;
        Ok(Box::new(RecordReader {
            records: Records::new(text, self.framing)?,
            fields: Fields {
                keys: Arc::clone(&self.keys),
                last_met: vec![0; columns.len()],
                columns,
                readings: 0,
            },
        }))
    }
}

impl Reader for RecordReader {
    fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        while !batch.is_full() {
            let read = |json: &mut Jiter, next| self.fields.read(json, next, batch);
            if self.records.next(read)?.is_some() {
                batch.end_row();
            } else if self.records.is_followed_by_more()? {
                return Err(misfit());
            } else {
                break;
            }
        }
        Ok(())
    }
}

impl Fields {
    fn read(&mut self, json: &mut Jiter, next: Peek, batch: &mut Batch) -> Result<(), Unreadable> {
        if next != Peek::Object {
            return Err(Unreadable::Misfit);
        }
        self.readings += 1;
        let mut expected = 0;
        let mut key = json.known_object()?;
        while let Some(name) = key {
            let index = match self.keys.get_index(expected) {
                Some((known, _)) if known == name => expected,
                _ => self.keys.get_index_of(name).ok_or(Unreadable::Misfit)?,
            };
            if std::mem::replace(&mut self.last_met[index], self.readings) == self.readings {
                return Err(Unreadable::Misfit);
            }
            match self.columns[index] {
                Some(column) => read_value(json, self.keys[index], column, batch)?,
                None => json.next_skip()?,
            }
            expected = index + 1;
            key = json.next_key()?;
        }
        Ok(())
    }
}

fn read_value(
    json: &mut Jiter,
    kind: Kind,
    column: usize,
    batch: &mut Batch,
) -> Result<(), Unreadable> {
    let set = match (json.peek()?, kind) {
        (Peek::Null, _) => return Ok(json.known_null()?),
        (Peek::String, Kind::Strings) => {
            batch.set(column, json.known_str()?, Forms::of_json_string)
        }
        (Peek::String | Peek::Array | Peek::Object, _) => return Err(Unreadable::Misfit),
        (next, Kind::Unquoted) => batch.set(column, unquoted(json, next)?, Forms::of),
        _ => return Err(Unreadable::Misfit),
    };
    set.map_err(|_| Unreadable::Misfit)
}
