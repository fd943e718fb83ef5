//! A clean UTF-8 copy of rows that DuckDB cannot read where they are.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::fd::AsRawFd;

use crate::{Error, Result};

/// The file has no name, so that nothing is left behind even after a crash. DuckDB can open it while this lives.
#[derive(Debug)]
pub struct CleanCopy(File);

pub(super) struct CopyWriter<'a>(BufWriter<&'a File>);

impl CleanCopy {
    pub(super) fn write(fill: impl FnOnce(&mut CopyWriter) -> Result<()>) -> Result<Self> {
        let file = tempfile::tempfile().map_err(cannot_write)?;
        let mut writer = CopyWriter(BufWriter::new(&file));
        fill(&mut writer)?;
        writer.0.flush().map_err(cannot_write)?;
        drop(writer);
        Ok(Self(file))
    }

    pub(super) fn path(&self) -> String {
        format!("/dev/fd/{}", self.0.as_raw_fd())
    }
}

impl CopyWriter<'_> {
    pub fn push(&mut self, text: &str) -> Result<()> {
        self.0.write_all(text.as_bytes()).map_err(cannot_write)
    }
}

fn cannot_write(error: std::io::Error) -> Error {
    Error::new(format!(
        "cannot keep a UTF-8 copy of a data file in {}: {error}",
        std::env::temp_dir().display()
    ))
}
