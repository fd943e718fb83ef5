//! `rowgate_most_frequent`: the values that repeat most often in a column of whole numbers or texts.
//!
//! Unlike a `GROUP BY`, it shares a scan with those of other columns. It holds each distinct value
//! in memory, so the caller must know that they are not too many.

use std::cmp::Reverse;
use std::hash::Hash;

use hashbrown::HashMap;

use super::encode::{integer_at, integers};
use crate::Result;
use crate::ffi::{Aggregate, Column, Type};
use crate::kernels::Budget;

/// The columns are how many values to give, and the values. The result is a JSON list of pairs of
/// a value as text and its count, with the lesser value first where counts tie.
#[derive(Default)]
pub struct MostFrequent {
    limit: usize,
    integers: HashMap<i64, u64>,
    texts: HashMap<Box<[u8]>, u64>,
    widened: Vec<i64>,
}

impl Aggregate for MostFrequent {
    const NAME: &'static str = "rowgate_most_frequent";
    const RETURNS: Type = Type::Blob;

    fn new(_: &'static Budget) -> Self {
        Self::default()
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let [limit, values] = columns else {
            return Err(format!("{} takes a limit and a value", Self::NAME));
        };
        self.limit = integer_at(limit, 0).unwrap_or_default() as usize;
        let rows = integers(values, &mut self.widened).unwrap_or_default();
        for (row, value) in rows.iter().enumerate() {
            if values.is_valid(row) {
                *self.integers.entry(*value).or_default() += 1;
            }
        }
        values.for_each_text(|_, text| match self.texts.get_mut(text.bytes()) {
            Some(count) => *count += 1,
            None => drop(self.texts.insert(text.bytes().into(), 1)),
        });
        Ok(())
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let limit = parts.iter().map(|part| part.limit).max().unwrap_or(0);
        let integers = most_repeated(parts.iter().map(|part| &part.integers), limit);
        let integers = integers.map(|(value, count)| (value.to_string(), count));
        let texts = most_repeated(parts.iter().map(|part| &part.texts), limit);
        let texts = texts.map(|(text, count)| (String::from_utf8_lossy(text).into_owned(), count));
        let pairs: Vec<(String, u64)> = integers.chain(texts).collect();
        let mut json = serde_json::to_vec(&pairs).map_err(|error| error.to_string())?;
        // A result is made of whole words.
        json.resize(json.len().next_multiple_of(size_of::<u64>()), b' ');
        let words = json.as_chunks().0.iter();
        Ok(words.map(|word| u64::from_ne_bytes(*word)).collect())
    }
}

fn most_repeated<'a, V: Hash + Ord + 'a>(
    parts: impl Iterator<Item = &'a HashMap<V, u64>>,
    limit: usize,
) -> impl Iterator<Item = (&'a V, u64)> {
    let mut all: HashMap<&V, u64> = HashMap::new();
    for part in parts {
        all.reserve(part.len());
        for (value, count) in part {
            *all.entry(value).or_default() += count;
        }
    }
    let repeated = all.into_iter().filter(|(_, count)| *count > 1);
    let mut ranked: Vec<_> = repeated
        .map(|(value, count)| (Reverse(count), value))
        .collect();
    if limit < ranked.len() {
        ranked.select_nth_unstable(limit);
        ranked.truncate(limit);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(count, value)| (value, count.0))
}
