//! Hashes keys that are too wide to keep.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::ffi::{Column, Text};
use crate::kernels::Fingerprint;

/// Random, so that no data can be chosen to collide.
pub static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));

#[inline(always)]
fn of_bytes(bytes: &[u8], seed: u64) -> Fingerprint {
    let hash = xxh3_128_with_seed(bytes, seed);
    [hash as u64, (hash >> 64) as u64]
}

#[inline(always)]
pub fn of_words(words: &[u64], seed: u64) -> Fingerprint {
    if let [word] = words {
        // Each step can be undone, so no two words collide.
        let mixed = (word ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        return [
            (mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9),
            seed,
        ];
    }
    // Another seed than that of texts, whose bytes might spell the same words.
    of_bytes(bytemuck::cast_slice(words), !seed)
}

#[inline(always)]
pub fn of_text(text: Text, seed: u64) -> Fingerprint {
    if text.is_short() {
        of_words(&text.handle(), seed)
    } else {
        of_bytes(text.bytes(), seed)
    }
}

/// Two words that are equal for equal texts.
#[inline(always)]
pub fn text_words(text: Text, seed: u64) -> [u64; 2] {
    if text.is_short() {
        text.handle()
    } else {
        of_bytes(text.bytes(), seed)
    }
}

/// The fingerprint of a row's words and of which of its columns are NULL.
pub fn with_nulls(words: &[u64], columns: &[Column], row: usize, seed: u64) -> Fingerprint {
    columns
        .chunks(64)
        .fold(of_words(words, seed), |[low, high], columns| {
            let nulls = columns.iter().fold(0, |nulls, column| {
                nulls << 1 | u64::from(!column.is_valid(row))
            });
            of_words(&[low, high, nulls], seed.rotate_left(32))
        })
}
