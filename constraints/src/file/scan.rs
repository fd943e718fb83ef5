//! Reads files for checks in one pass: their types come from a sample, and each value that a query reads is verified on
//! its way.
//!
//! Threads share the files out in parts, so the rows come in no fixed order. That is why models load with DuckDB's reader.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::batch::{Batch, BatchColumn, Reader, misfit};
use super::describe::describe_for_scan;
use super::{Description, Extent, Input, Options, parallel};
use crate::source::Source;
use crate::{Relation, Result};

pub struct Scan {
    description: Description,
    options: Options,
    /// Each is a file's index in the survey, and a range of its bytes.
    parts: Vec<(usize, Range<u64>)>,
    has_failed: AtomicBool,
}

/// One reading of all rows, which threads share.
pub struct Pass {
    scan: Arc<Scan>,
    columns: Vec<BatchColumn>,
    next_part: AtomicUsize,
}

/// One thread's place in a [`Pass`].
pub struct Cursor {
    batch: Batch,
    open: Option<OpenPart>,
}

struct OpenPart {
    reader: Box<dyn Reader>,
    /// The batch's columns that the file's folders name, with their values.
    partition: Vec<(usize, String)>,
}

/// A scan, or the whole description of files that it cannot read.
pub enum Sampled {
    Scan(Scan),
    Described(Description),
}

impl Scan {
    pub fn sample(source: &Source, inputs: &[Input], options: &Options) -> Result<Sampled> {
        let description = describe_for_scan(source, inputs, options, Extent::Sample)?;
        let survey = &description.survey;
        if survey.files.is_empty() || !survey.copies.is_empty() {
            return Ok(Sampled::Described(description));
        }
        let ranges = parallel::map(&survey.files, options.threads, |file| file.parts(options));
        let mut parts = Vec::new();
        for (index, ranges) in ranges.into_iter().enumerate() {
            parts.extend(ranges?.into_iter().map(|range| (index, range)));
        }
        Ok(Sampled::Scan(Self {
            description,
            options: options.clone(),
            parts,
            has_failed: AtomicBool::new(false),
        }))
    }

    /// What the table function calls each column.
    pub fn column_names(&self) -> impl Iterator<Item = String> {
        (0..self.description.survey.columns.len()).map(|at| format!("c{at}"))
    }

    /// The rows for checks to judge, as the table function of this name gives them.
    pub fn relation(&self, function: &str) -> Relation {
        let columns = self.description.survey.columns.iter();
        let values =
            columns
                .zip(self.column_names())
                .map(|(column, name)| match &column.own_type {
                    Some(sql_type) => format!("CAST(file.{name} AS {sql_type})"),
                    None => format!("file.{name}"),
                });
        self.description
            .relation_over(&format!("{function}()"), values)
    }

    /// Whether a query has met a row that the sample did not foretell. All results are then void, and the files must be
    /// surveyed whole, which also gives a true fault its message.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// Starts a reading of the columns at these positions.
    pub fn pass(self: &Arc<Self>, columns: &[usize]) -> Pass {
        let survey = &self.description.survey;
        let nulls: Vec<&[String]> = self.description.nulls().collect();
        let column = |at: &usize| {
            let surveyed = &survey.columns[*at];
            let nulls = match surveyed.own_type {
                Some(_) => Vec::new(),
                None => nulls[*at].to_vec(),
            };
            let sample = (!survey.is_complete).then(|| surveyed.tally.clone());
            BatchColumn::new(surveyed.name.clone(), nulls, sample)
        };
        Pass {
            scan: Arc::clone(self),
            columns: columns.iter().map(column).collect(),
            next_part: AtomicUsize::new(0),
        }
    }
}

impl Pass {
    pub fn cursor(&self, batch_rows: usize) -> Cursor {
        Cursor {
            batch: Batch::new(self.columns.clone(), batch_rows),
            open: None,
        }
    }

    /// The cursor's next rows. There are none once all parts are read or taken.
    pub fn read<'c>(&self, cursor: &'c mut Cursor) -> Result<&'c Batch> {
        if self.scan.has_failed() {
            return Err(misfit());
        }
        self.fill(cursor)
            .inspect_err(|_| self.scan.has_failed.store(true, Ordering::Relaxed))?;
        Ok(&cursor.batch)
    }

    fn fill(&self, Cursor { batch, open }: &mut Cursor) -> Result<()> {
        batch.clear();
        while !batch.is_full() {
            if open.is_none() {
                *open = self.open_next(batch)?;
            }
            let Some(part) = open else {
                break;
            };
            let first_row = batch.rows();
            part.reader.fill(batch)?;
            let has_ended = !batch.is_full();
            for (column, value) in &part.partition {
                batch.set_since(first_row, *column, value);
            }
            if has_ended {
                *open = None;
            }
        }
        Ok(())
    }

    fn open_next(&self, batch: &Batch) -> Result<Option<OpenPart>> {
        let next = self.next_part.fetch_add(1, Ordering::Relaxed);
        let Some((index, range)) = self.scan.parts.get(next) else {
            return Ok(None);
        };
        let survey = &self.scan.description.survey;
        let (file, folders) = (&survey.files[*index], &survey.partitions);
        let in_batch = |(name, value): (&String, Option<String>)| {
            let column = self.columns.iter().position(|column| column.name == *name);
            column.zip(value)
        };
        let partition = folders.names.iter().zip(folders.values(file.input()));
        Ok(Some(OpenPart {
            partition: partition.filter_map(in_batch).collect(),
            reader: file.open(range.clone(), batch, &self.scan.options)?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows of a file's columns, with `|` between their values. `None` if the scan fails.
    fn scanned(name: &str, text: &str, columns: &[usize]) -> Option<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        let path = path.display().to_string();
        let source = Source::parse(&path).unwrap();
        let sampled = Scan::sample(&source, &[Input::local(path)], &Options::default());
        let Ok(Sampled::Scan(scan)) = sampled else {
            panic!("{name} cannot be scanned");
        };
        let pass = Arc::new(scan).pass(columns);
        let (mut cursor, mut rows) = (pass.cursor(100), Vec::new());
        loop {
            let batch = pass.read(&mut cursor).ok()?;
            if batch.rows() == 0 {
                return Some(rows);
            }
            for row in 0..batch.rows() {
                let value = |column: &BatchColumn| match &column.spans[row] {
                    Some(span) => column.bytes[span.start as usize..span.end as usize].to_vec(),
                    None => b"NULL".to_vec(),
                };
                let values: Vec<Vec<u8>> = batch.columns().iter().map(value).collect();
                rows.push(String::from_utf8(values.join(&b'|')).unwrap());
            }
        }
    }

    #[test]
    fn values_come_without_quotes_and_with_their_partition() {
        let rows = scanned("day=1/a.csv", "n,a\nNA,\"x\"\"y\"\n2,\n", &[2, 1, 0]);
        assert_eq!(rows.unwrap(), ["1|x\"y|NULL", "1|NULL|2"]);
        let rows = scanned(
            "a.json",
            r#"[{"n": 1.50, "a": "x\"y"}, {"a": ""}]"#,
            &[0, 1],
        );
        assert_eq!(rows.unwrap(), ["1.50|x\"y", "NULL|"]);
    }

    #[test]
    fn only_a_column_that_is_read_can_fail_the_scan() {
        let early = "1,2\n".repeat(300_000);
        let json = "{\"a\":1,\"b\":2}\n".repeat(300_000);
        for (name, text) in [
            ("a.csv", format!("a,b\n{early}3,4.5\n")),
            ("a.jsonl", format!("{json}{{\"a\":3,\"b\":4.5}}")),
        ] {
            let rows = scanned(name, &text, &[0]).unwrap();
            assert_eq!((rows.len(), rows[300_000].as_str()), (300_001, "3"));
            assert_eq!(scanned(name, &text, &[1]), None);
        }
    }
}
