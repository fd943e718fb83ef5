//! Reads the values of text files for a scan.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::layout::Layout;
use super::rows::Rows;
use crate::Result;
use crate::file::Options;
use crate::file::batch::{Batch, Reader, SurveyedFile};
use crate::file::text::Input;
use crate::file::values::Forms;

struct File {
    input: Input,
    layout: Arc<Layout>,
    /// Each column's position in a row, by its name in lower case.
    positions: Arc<HashMap<String, usize>>,
}

struct RowReader {
    rows: Rows,
    layout: Arc<Layout>,
    /// Each column of the batch that the file has, and its position in a row.
    picked: Vec<(usize, usize)>,
}

/// Files that all have this layout.
pub fn files(inputs: &[Input], layout: &Arc<Layout>) -> Vec<Box<dyn SurveyedFile>> {
    let names = layout.column_names().into_iter();
    let names = names.map(|name| name.to_ascii_lowercase());
    let positions = Arc::new(names.zip(0..).collect());
    let file = |input: &Input| -> Box<dyn SurveyedFile> {
        Box::new(File {
            input: input.clone(),
            layout: Arc::clone(layout),
            positions: Arc::clone(&positions),
        })
    };
    inputs.iter().map(file).collect()
}

impl SurveyedFile for File {
    fn input(&self) -> &Input {
        &self.input
    }

    fn parts(&self, options: &Options) -> Result<Vec<Range<u64>>> {
        self.input
            .parts(options.encoding, |text| self.layout.starts_rows(text))
    }

    fn open(&self, range: Range<u64>, batch: &Batch, options: &Options) -> Result<Box<dyn Reader>> {
        let columns = batch.columns.iter().enumerate();
        let picked = columns.filter_map(|(at, column)| {
            Some((at, *self.positions.get(&column.name.to_ascii_lowercase())?))
        });
        Ok(Box::new(RowReader {
            rows: Rows::open(&self.input, range, &self.layout, options)?,
            layout: Arc::clone(&self.layout),
            picked: picked.collect(),
        }))
    }
}

impl Reader for RowReader {
    fn fill(&mut self, batch: &mut Batch) -> Result<()> {
        self.rows.walk(&self.layout, |line, fields| {
            for &(column, position) in &self.picked {
                let field = &fields[position];
                let value = &line[field.range.clone()];
                if field.is_quoted && value.contains('"') {
                    batch.set(column, &value.replace("\"\"", "\""), Forms::of)?;
                } else if !value.is_empty() {
                    batch.set(column, value, Forms::of)?;
                }
            }
            batch.end_row();
            Ok(!batch.is_full())
        })
    }
}
