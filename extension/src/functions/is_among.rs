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

    /// A flag for each key that has no NULL, in the order of the rows. `None` if the keys are a mix
    /// of integers and fingerprints, since the encoder then gives them in another order.
    fn test(&self, key: &[Column], encoder: &mut Encoder) -> Option<Vec<bool>> {
        let holds = |hash: u64| self.0[(hash >> 54) as usize] >> (hash >> 48 & 63) & 1 == 1;
        let keys = encoder.keys(key, key.len());
        match (keys.integers, keys.fingerprints) {
            (integers, []) => Some(integers.iter().map(|key| holds(key.hash())).collect()),
            ([], fingerprints) => Some(fingerprints.iter().map(|key| holds(key.hash())).collect()),
            _ => None,
        }
    }
}

fn is_among(columns: &[Column]) -> Result<Output> {
    let (hashes, key) = columns.split_first().ok_or("an argument is missing")?;
    let filter = HashFilter::parse(hashes.text(0).map(Text::bytes).unwrap_or_default());
    let mut encoder = Encoder::default();
    let rows = 0..hashes.len;
    let flags = match filter.test(key, &mut encoder) {
        Some(flags) if flags.len() == rows.len() => flags,
        Some(flags) => {
            let has_null = |row: usize| key.iter().any(|column| !column.is_valid(row));
            let mut flags = flags.into_iter();
            rows.map(|row| has_null(row) || flags.next().unwrap_or(true))
                .collect()
        }
        None => {
            let test_alone = |row: usize| {
                let key: Vec<Column> = key
                    .iter()
                    .map(|column| column.slice(row..row + 1))
                    .collect();
                filter
                    .test(&key, &mut encoder)
                    .is_none_or(|flags| flags != [false])
            };
            rows.map(test_alone).collect()
        }
    };
    Ok(Output::Flags(flags))
}
