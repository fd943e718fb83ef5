//! `rowgate_is_among`: picks out the keys whose hashes `rowgate_key_counts` gave.

use std::cell::RefCell;

use super::encode::Encoder;
use crate::Result;
use crate::ffi::{Column, Output, Scalar, Text, Type};
use crate::kernels::Key;

/// `rowgate_is_among(hashes, key)` is true for each key whose hash the counts named, and for any
/// with a NULL. A `GROUP BY` behind it finds repeated keys at the cost of a scan. The key is given
/// as it was to the counts.
pub const IS_AMONG: Scalar = Scalar {
    name: "rowgate_is_among",
    parameters: &[Type::Text, Type::Any],
    returns: Type::Boolean,
    call: is_among,
};

/// A set of hashes.
struct Hashes {
    /// As SQL gave them, with 16 hex digits for each.
    text: Vec<u8>,
    sorted: Vec<u64>,
    /// A bit for each value of their first 16 bits, which rules most others out.
    prefixes: Vec<u64>,
}

thread_local! {
    /// Every batch of a query brings the same hashes, and parsing them takes longer than testing it.
    static LAST: RefCell<Hashes> = RefCell::new(Hashes::parse(&[]));
}

impl Hashes {
    fn parse(text: &[u8]) -> Self {
        let parse = |digits: &[u8; 16]| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        let mut sorted: Vec<u64> = text.as_chunks().0.iter().filter_map(parse).collect();
        sorted.sort_unstable();
        let mut prefixes = vec![0; 1 << 10];
        for hash in &sorted {
            prefixes[(hash >> 54) as usize] |= 1 << (hash >> 48 & 63);
        }
        Self {
            text: text.to_vec(),
            sorted,
            prefixes,
        }
    }

    fn contains(&self, hash: u64) -> bool {
        self.prefixes[(hash >> 54) as usize] >> (hash >> 48 & 63) & 1 == 1
            && self.sorted.binary_search(&hash).is_ok()
    }
}

fn is_among(columns: &[Column]) -> Result<Output> {
    let (first, key) = columns.split_first().ok_or("an argument is missing")?;
    let text = first.text(0).map(Text::bytes).unwrap_or_default();
    LAST.with_borrow_mut(|hashes| {
        if hashes.text != text {
            *hashes = Hashes::parse(text);
        }
        let flags = test_hashes(key, first.len, |hash| hashes.contains(hash));
        Ok(Output::Flags(flags))
    })
}

/// For each of the rows, whether its key has a NULL or a hash that passes the `test`.
pub fn test_hashes(key: &[Column], rows: usize, test: impl Fn(u64) -> bool) -> Vec<bool> {
    let mut encoder = Encoder::default();
    // A flag for each key that has no NULL, in the order of the rows. `None` if the keys are a mix
    // of integers and fingerprints, since the encoder then gives them in another order.
    let mut test_whole_keys = |key: &[Column]| -> Option<Vec<bool>> {
        let keys = encoder.keys(key, key.len());
        match (keys.integers, keys.fingerprints) {
            (integers, []) => Some(integers.iter().map(|key| test(key.hash())).collect()),
            ([], fingerprints) => Some(fingerprints.iter().map(|key| test(key.hash())).collect()),
            _ => None,
        }
    };
    match test_whole_keys(key) {
        Some(flags) if flags.len() == rows => flags,
        Some(flags) => {
            let has_null = |row: usize| key.iter().any(|column| !column.is_valid(row));
            let mut flags = flags.into_iter();
            (0..rows)
                .map(|row| has_null(row) || flags.next().unwrap_or(true))
                .collect()
        }
        None => {
            let test_alone = |row: usize| {
                let key: Vec<Column> = key
                    .iter()
                    .map(|column| column.slice(row..row + 1))
                    .collect();
                test_whole_keys(&key).is_none_or(|flags| flags != [false])
            };
            (0..rows).map(test_alone).collect()
        }
    }
}
