//! Turns columns into the keys that kernels count. A key's form depends on its values alone, so
//! equal keys get the same form on every thread: an integer where that is exact, and a fingerprint
//! otherwise.

use super::fingerprint::{SEED, of_text, of_words, text_words, with_nulls};
use super::repeated_texts::Thinner;
use crate::ffi::{Column, Values};
use crate::kernels::{Fingerprint, vectorised};

/// The column's values as integers that are equal when `GROUP BY` says so, or `None` if they are
/// wider than that.
pub fn integers<'a>(column: &Column<'a>, scratch: &'a mut Vec<i64>) -> Option<&'a [i64]> {
    fn convert<T: Copy>(values: &[T], into: &mut Vec<i64>, integer: impl Fn(T) -> i64) {
        into.resize(values.len(), 0);
        vectorised(|| {
            into.iter_mut()
                .zip(values)
                .for_each(|(wide, &value)| *wide = integer(value))
        });
    }
    // Adding zero turns -0.0 into 0.0.
    let of_float = |value: f64| {
        if value.is_nan() {
            f64::NAN
        } else {
            value + 0.0
        }
        .to_bits() as i64
    };
    match column.values {
        Values::I64(values) => return Some(values),
        Values::I8(values) => convert(values, scratch, i64::from),
        Values::I16(values) => convert(values, scratch, i64::from),
        Values::I32(values) => convert(values, scratch, i64::from),
        Values::U8(values) => convert(values, scratch, i64::from),
        Values::U16(values) => convert(values, scratch, i64::from),
        Values::U32(values) => convert(values, scratch, i64::from),
        Values::F32(values) => convert(values, scratch, |value| of_float(value.into())),
        Values::F64(values) => convert(values, scratch, of_float),
        Values::I128(_) | Values::Text => return None,
    }
    Some(scratch)
}

pub fn integer_at(column: &Column, row: usize) -> Option<i64> {
    let value = *integers(&column.slice(row..row + 1), &mut Vec::new())?.first()?;
    column.is_valid(row).then_some(value)
}

/// Two integers of 32 bits make one exact key, which rises when they do.
fn pack(left: i64, right: i64) -> i64 {
    (left << 32).wrapping_add(right.wrapping_add(1 << 31))
}

/// Zero if both fit in 32 bits.
fn overflow(left: i64, right: i64) -> u64 {
    (left.wrapping_add(1 << 31) | right.wrapping_add(1 << 31)) as u64 >> 32
}

/// One batch of keys, split by their form.
pub struct Keys<'a> {
    pub integers: &'a [i64],
    pub fingerprints: &'a [Fingerprint],
    /// Keys of several columns that have a NULL part.
    pub partial: &'a [Fingerprint],
    /// Keys of one column that are NULL.
    pub nulls: u64,
    /// Rows that are left out, because two before them have their key.
    pub omitted: u64,
}

/// Holds the buffers, so that a batch allocates nothing.
#[derive(Default)]
pub struct Encoder {
    integers: Vec<i64>,
    fingerprints: Vec<Fingerprint>,
    partial: Vec<Fingerprint>,
    widened: [Vec<i64>; 2],
    /// Each row's words, one row after another.
    rows: Vec<u64>,
    thinner: Option<Thinner>,
}

impl Encoder {
    /// An encoder that may omit a text's rows after its second, for callers that only need to know
    /// whether a key repeats.
    pub fn thinning() -> Self {
        Self {
            thinner: Some(Thinner::default()),
            ..Self::default()
        }
    }

    /// A NULL in the first `key_parts` columns makes a key partial. In the others it is a value
    /// like any other.
    pub fn keys<'a>(&'a mut self, columns: &[Column<'a>], key_parts: usize) -> Keys<'a> {
        self.integers.clear();
        self.fingerprints.clear();
        self.partial.clear();
        let (mut nulls, mut omitted) = (0, 0);
        match columns {
            [only] if !only.may_have_nulls() && !only.is_wide() => {
                let integers = integers(only, &mut self.widened[0]).unwrap_or_default();
                return Keys {
                    integers,
                    fingerprints: &[],
                    partial: &[],
                    nulls,
                    omitted,
                };
            }
            [only] => {
                self.single(only);
                nulls = only.null_rows().count() as u64;
                omitted = (only.len - self.integers.len() - self.fingerprints.len()) as u64 - nulls;
            }
            _ => self.composite(columns, key_parts),
        }
        Keys {
            integers: &self.integers,
            fingerprints: &self.fingerprints,
            partial: &self.partial,
            nulls,
            omitted,
        }
    }

    fn single(&mut self, column: &Column) {
        let seed = *SEED;
        if let Some(values) = integers(column, &mut self.widened[0]) {
            self.integers.extend(
                values
                    .iter()
                    .enumerate()
                    .filter(|(row, _)| column.is_valid(*row))
                    .map(|(_, value)| value),
            );
        } else if let Values::I128(values) = column.values {
            for (_, &[low, high]) in values
                .iter()
                .enumerate()
                .filter(|(row, _)| column.is_valid(*row))
            {
                if high as i64 == low as i64 >> 63 {
                    self.integers.push(low as i64);
                } else {
                    self.fingerprints.push(of_words(&[low, high], seed));
                }
            }
        } else {
            match self
                .thinner
                .as_mut()
                .and_then(|thinner| thinner.thin(column))
            {
                Some(texts) => self
                    .fingerprints
                    .extend(texts.into_iter().map(|text| of_text(text, seed))),
                None => column.for_each_text(|_, text| self.fingerprints.push(of_text(text, seed))),
            }
        }
    }

    fn composite(&mut self, columns: &[Column], key_parts: usize) {
        let has_nulls = columns.iter().any(Column::may_have_nulls);
        let [first, second] = &mut self.widened;
        let pair = match columns {
            [left, right] => integers(left, first).zip(integers(right, second)),
            _ => None,
        };
        if let Some((left, right)) = pair.filter(|_| !has_nulls) {
            self.integers.resize(left.len(), 0);
            let packed = self.integers.iter_mut().zip(left.iter().zip(right));
            let overflows = vectorised(|| {
                packed.fold(0, |any, (key, (&left, &right))| {
                    *key = pack(left, right);
                    any | overflow(left, right)
                })
            });
            if overflows == 0 {
                return;
            }
            self.integers.clear();
        }
        let is_pair = pair.is_some();
        let fits = |words: &[u64]| is_pair && overflow(words[0] as i64, words[1] as i64) == 0;
        let (seed, width) = (*SEED, self.lay_out(columns));
        if !has_nulls && !self.rows.chunks_exact(width).any(fits) {
            return self.hash_rows(width, seed);
        }
        for (row, words) in self.rows.chunks_exact(width).enumerate() {
            let has_null = |columns: &[Column]| {
                has_nulls && columns.iter().any(|column| !column.is_valid(row))
            };
            if has_null(columns) {
                let form = if has_null(&columns[..key_parts]) {
                    &mut self.partial
                } else {
                    &mut self.fingerprints
                };
                form.push(with_nulls(words, columns, row, seed));
            } else if fits(words) {
                self.integers.push(pack(words[0] as i64, words[1] as i64));
            } else {
                self.fingerprints.push(of_words(words, seed));
            }
        }
    }

    fn hash_rows(&mut self, width: usize, seed: u64) {
        // With a length that the compiler knows, the hash is a few multiplications and no branch.
        fn hash<const WIDTH: usize>(encoder: &mut Encoder, seed: u64) {
            encoder.fingerprints.extend(
                encoder
                    .rows
                    .as_chunks::<WIDTH>()
                    .0
                    .iter()
                    .map(|words| of_words(words, seed)),
            );
        }
        match [
            hash::<1>, hash::<2>, hash::<3>, hash::<4>, hash::<5>, hash::<6>,
        ]
        .get(width - 1)
        {
            Some(hash) => hash(self, seed),
            None => self.fingerprints.extend(
                self.rows
                    .chunks_exact(width)
                    .map(|words| of_words(words, seed)),
            ),
        }
    }

    /// A fingerprint for every row, NULLs included.
    pub fn groups(&mut self, columns: &[Column]) -> &[Fingerprint] {
        let (seed, width) = (*SEED, self.lay_out(columns));
        self.fingerprints.clear();
        self.hash_rows(width, seed);
        for row in columns.iter().flat_map(Column::null_rows) {
            self.fingerprints[row] =
                with_nulls(&self.rows[row * width..][..width], columns, row, seed);
        }
        &self.fingerprints
    }

    /// Fills `rows`, with zeros for NULL, and returns the words in a row. Each part has a fixed
    /// width, so that parts cannot run into each other.
    fn lay_out(&mut self, columns: &[Column]) -> usize {
        let width_of = |column: &Column| if column.is_wide() { 2 } else { 1 };
        let (seed, width) = (*SEED, columns.iter().map(width_of).sum::<usize>().max(1));
        self.rows
            .resize(width * columns.first().map_or(0, |column| column.len), 0);
        let mut at = 0;
        for column in columns {
            let rows = self.rows.chunks_exact_mut(width);
            if let Some(values) = integers(column, &mut self.widened[0]) {
                rows.zip(values)
                    .for_each(|(words, &value)| words[at] = value as u64);
            } else if let Values::I128(values) = column.values {
                rows.zip(values)
                    .for_each(|(words, value)| words[at..at + 2].copy_from_slice(value));
            } else {
                column.for_each_text(|row, text| {
                    self.rows[row * width + at..][..2].copy_from_slice(&text_words(text, seed))
                });
            }
            for row in column.null_rows() {
                self.rows[row * width + at..][..width_of(column)].fill(0);
            }
            at += width_of(column);
        }
        width
    }
}
