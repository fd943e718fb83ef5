//! The values that a scan has read, on their way to DuckDB.

use std::ops::Range;

use super::Options;
use super::text::Input;
use super::values::{Forms, Tally};
use crate::{Error, Result};

/// Long values end a batch early, so that memory stays bounded and offsets fit 32 bits.
const MAX_BYTES: usize = 16 << 20;

/// A file whose layout is known.
pub(super) trait SurveyedFile: Send + Sync {
    fn input(&self) -> &Input;
    /// The ranges that threads can share out, each of which is likely to start at a record.
    fn parts(&self, options: &Options) -> Result<Vec<Range<u64>>>;
    /// A reader of the batch's columns in a range of the file.
    fn open(&self, range: Range<u64>, batch: &Batch, options: &Options) -> Result<Box<dyn Reader>>;
}

pub(super) trait Reader: Send {
    /// Adds rows until the batch is full or the range has ended.
    fn fill(&mut self, batch: &mut Batch) -> Result<()>;
}

/// Some rows of the columns that a query reads.
pub struct Batch {
    pub(super) columns: Vec<BatchColumn>,
    rows: usize,
    capacity: usize,
    bytes: usize,
}

#[derive(Clone)]
pub struct BatchColumn {
    pub(super) name: String,
    /// The texts that stand for NULL.
    nulls: Vec<String>,
    /// What gave the column its type, unless no value can change that.
    sample: Option<Tally>,
    /// All values, one after another.
    pub bytes: Vec<u8>,
    /// Where each row's value is among the bytes. `None` stands for NULL.
    pub spans: Vec<Option<Range<u32>>>,
}

impl BatchColumn {
    pub(super) fn new(name: String, nulls: Vec<String>, sample: Option<Tally>) -> Self {
        Self {
            name,
            nulls,
            sample: sample.filter(|sample| !sample.has_plain_text()),
            bytes: Vec::new(),
            spans: Vec::new(),
        }
    }
}

impl Batch {
    pub(super) fn new(columns: Vec<BatchColumn>, capacity: usize) -> Self {
        Self {
            columns,
            rows: 0,
            capacity,
            bytes: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> &[BatchColumn] {
        &self.columns
    }

    pub(super) fn is_full(&self) -> bool {
        self.rows == self.capacity || self.bytes > MAX_BYTES
    }

    pub(super) fn clear(&mut self) {
        (self.rows, self.bytes) = (0, 0);
        for column in &mut self.columns {
            column.bytes.clear();
            column.spans.clear();
            column.spans.resize(self.capacity, None);
        }
    }

    /// Moves on from the current row, whose columns are NULL unless they were set.
    pub(super) fn end_row(&mut self) {
        self.rows += 1;
    }

    /// Sets a column of the current row. Fails if the value would have given the column another type.
    #[inline(always)]
    pub(super) fn set(
        &mut self,
        column: usize,
        text: &str,
        forms_of: impl FnOnce(&str) -> Forms,
    ) -> Result<()> {
        let column = &mut self.columns[column];
        if column.nulls.iter().any(|null| null == text) {
            return Ok(());
        }
        if let Some(sample) = &mut column.sample
            && !sample.admits(forms_of(text))
        {
            return Err(misfit());
        }
        let start = column.bytes.len() as u32;
        column.bytes.extend_from_slice(text.as_bytes());
        column.spans[self.rows] = Some(start..column.bytes.len() as u32);
        self.bytes += text.len();
        Ok(())
    }

    /// Gives a column one value in all rows since `first_row`. The survey has seen that value.
    pub(super) fn set_since(&mut self, first_row: usize, column: usize, text: &str) {
        let column = &mut self.columns[column];
        if !column.nulls.iter().any(|null| null == text) {
            let start = column.bytes.len() as u32;
            column.bytes.extend_from_slice(text.as_bytes());
            column.spans[first_row..self.rows].fill(Some(start..column.bytes.len() as u32));
        }
    }
}

/// No user sees this error: the files are surveyed whole, and the query runs again.
pub(super) fn misfit() -> Error {
    Error::new("a row does not fit what the first rows showed")
}
