//! `rowgate_is_among`: picks out the keys whose hashes `rowgate_key_counts` gave.

use super::encode::Encoder;
use crate::Result;
use crate::ffi::{Column, Output, Scalar, Text, Type};
use crate::kernels::Key;

/// `rowgate_is_among(hashes, key)` is true for each key whose hash the counts named, for any with a
/// NULL, and for a few others. A `GROUP BY` behind it finds repeated keys at the cost of a scan.
/// The key is given as it was to the counts.
pub const IS_AMONG: Scalar = Scalar {
    name: "rowgate_is_among",
    parameters: &[Type::Text, Type::Any],
    returns: Type::Boolean,
    call: is_among,
};

/// A set of hashes, as one bit for each value of their first 16 bits.
struct HashFilter([u64; 1 << 10]);

impl HashFilter {
    /// `hashes` has 16 hex digits for each hash.
    fn parse(hashes: &[u8]) -> Self {
        let mut words = [0; 1 << 10];
        for digits in hashes.as_chunks::<16>().0 {
            let bit = digits[..4].iter().fold(0, |bit, digit| {
                bit << 4 | char::from(*digit).to_digit(16).unwrap_or(0)
            });
            words[bit as usize >> 6] |= 1 << (bit & 63);
        }
        Self(words)
    }

    fn contains(&self, hash: u64) -> bool {
        self.0[(hash >> 54) as usize] >> (hash >> 48 & 63) & 1 == 1
    }
}

fn is_among(columns: &[Column]) -> Result<Output> {
    let (hashes, key) = columns.split_first().ok_or("an argument is missing")?;
    let filter = HashFilter::parse(hashes.text(0).map(Text::bytes).unwrap_or_default());
    Ok(Output::Flags(test_hashes(key, hashes.len, |hash| {
        filter.contains(hash)
    })))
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
