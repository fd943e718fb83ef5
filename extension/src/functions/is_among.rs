//! `rowgate_is_among`: picks out the keys whose hashes `rowgate_key_counts` gave.

use super::encode::{Encoder, Keys};
use crate::ffi::{Column, Output, Scalar, Text, Type};
use crate::kernels::Key;

/// `rowgate_is_among(hashes, key)` is true for each key whose hash the counts named, for any with a
/// NULL, and for a few others. A `GROUP BY` behind it finds repeated keys at the cost of a scan.
/// The key is given as it was to the counts.
pub const IS_AMONG: Scalar = Scalar {
    name: "rowgate_is_among",
    parameters: &[Type::Text, Type::Any],
    returns: Type::Boolean,
    call: |columns| {
        let (hashes, key) = (
            columns[0].text(0).map(Text::bytes).unwrap_or_default(),
            &columns[1..],
        );
        // A hash's first four digits are its place in the filter.
        let mut filter = [0_u64; 1 << 10];
        for digits in hashes.as_chunks::<16>().0 {
            let place = digits[..4].iter().fold(0, |place, digit| {
                place << 4 | char::from(*digit).to_digit(16).unwrap_or(0)
            });
            filter[place as usize >> 6] |= 1 << (place & 63);
        }
        let (mut encoder, rows) = (Encoder::default(), columns[0].len);
        // A flag for each key of the one form that they all have, if they have one.
        let mut flags = |key: &[Column]| {
            let Keys {
                integers,
                fingerprints,
                ..
            } = encoder.keys(key, key.len());
            let hashes = integers
                .iter()
                .map(|key| key.hash())
                .chain(fingerprints.iter().map(|key| key.hash()));
            let flags: Vec<bool> = hashes
                .map(|hash| filter[(hash >> 54) as usize] >> (hash >> 48 & 63) & 1 == 1)
                .collect();
            (flags, integers.is_empty() || fingerprints.is_empty())
        };
        let is_whole = |row: usize| key.iter().all(|column| column.is_valid(row));
        Ok(Output::Flags(match flags(key) {
            (flags, true) if flags.len() == rows => flags,
            (flags, true) if key.iter().any(Column::may_have_nulls) => {
                let mut flags = flags.into_iter();
                (0..rows)
                    .map(|row| !is_whole(row) || flags.next().unwrap_or(true))
                    .collect()
            }
            // Keys of two forms are not in the order of their rows.
            _ => (0..rows)
                .map(|row| {
                    flags(
                        &key.iter()
                            .map(|column| column.slice(row..row + 1))
                            .collect::<Vec<_>>(),
                    )
                    .0 != [false]
                })
                .collect(),
        }))
    },
};
