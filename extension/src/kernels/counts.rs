//! The result of counting keys.

use std::ops::Add;

/// How many repeated keys a verdict names.
pub const EXAMPLES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts {
    pub rows: u64,
    pub distinct: u64,
    pub repeated_keys: u64,
    /// The hashes of all repeated keys or, if there are more than the counter was asked to name, of
    /// at least that many.
    pub examples: Vec<u64>,
}

impl Counts {
    /// Needs no count for each key: every row is either a key's only one or repeated.
    pub fn repeated_rows(&self) -> u64 {
        self.rows - (self.distinct - self.repeated_keys)
    }
}

/// Adds the counts of two disjoint sets of keys.
impl Add for Counts {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.rows += other.rows;
        self.distinct += other.distinct;
        self.repeated_keys += other.repeated_keys;
        self.examples.extend(other.examples);
        self
    }
}
