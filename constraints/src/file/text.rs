//! A file's text, decompressed and decoded a block at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use crate::{Error, Result};

const BLOCK_BYTES: usize = 128 << 10;
/// A larger file is shared out among threads in parts of about this size.
const PART_BYTES: u64 = 4 << 20;
/// How far to look for the record that a part starts with.
const LOOKAHEAD_BYTES: u64 = 32 << 10;
const LOOKAHEAD_LINES: usize = 200;

/// One of the files that a path or a glob stands for.
#[derive(Debug, Clone)]
pub struct Input {
    /// What DuckDB and messages call it.
    pub name: String,
    /// Where its bytes are on this machine, if they had to be downloaded.
    pub download: Option<PathBuf>,
}

impl Input {
    pub fn local(name: String) -> Self {
        Self {
            name,
            download: None,
        }
    }

    fn path(&self) -> &Path {
        self.download.as_deref().unwrap_or(self.name.as_ref())
    }

    fn has_ending(&self, ending: &str) -> bool {
        self.name.to_lowercase().ends_with(ending)
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("cannot read {}: {cause}", self.name))
    }

    /// Byte ranges that each start at a line, and if one is near, at a line that `starts_record`. There is only one range
    /// if the file is small, or must be read from its start.
    pub(super) fn parts(
        &self,
        encoding: &'static Encoding,
        starts_record: impl Fn(&str) -> bool,
    ) -> Result<Vec<Range<u64>>> {
        self.find_parts(encoding, starts_record)
            .map_err(|error| self.error(error))
    }

    fn find_parts(
        &self,
        encoding: &'static Encoding,
        starts_record: impl Fn(&str) -> bool,
    ) -> io::Result<Vec<Range<u64>>> {
        let length = self.path().metadata()?.len();
        let mut starts = vec![0];
        if length > PART_BYTES
            && encoding == UTF_8
            && !self.has_ending(".gz")
            && !self.has_ending(".zst")
        {
            let mut file = BufReader::new(File::open(self.path())?);
            for near in (PART_BYTES..length).step_by(PART_BYTES as usize) {
                file.seek(SeekFrom::Start(near))?;
                let line = near + (&mut file).take(PART_BYTES).skip_until(b'\n')? as u64;
                let mut ahead = Vec::new();
                (&mut file).take(LOOKAHEAD_BYTES).read_to_end(&mut ahead)?;
                let ahead = ahead.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                let later_lines = ahead.match_indices('\n').map(|(end, _)| end + 1);
                let mut lines = std::iter::once(0).chain(later_lines).take(LOOKAHEAD_LINES);
                let record = lines.find(|start| starts_record(&ahead[*start..]));
                let start = line + record.unwrap_or(0) as u64;
                if start >= near + PART_BYTES {
                    return Ok(vec![WHOLE_FILE]);
                }
                starts.push(start);
            }
        }
        let ends = starts.iter().skip(1).copied().chain([u64::MAX]);
        Ok(starts
            .iter()
            .zip(ends)
            .map(|(start, end)| *start..end)
            .collect())
    }
}

pub(super) const WHOLE_FILE: Range<u64> = 0..u64::MAX;

/// The text that has been read and not yet used.
pub(super) struct Text {
    input: Input,
    bytes: Box<dyn Read + Send>,
    decoder: Decoder,
    block: Vec<u8>,
    text: String,
    /// The bytes of `text` that were used.
    used: usize,
    lines_dropped: usize,
    has_ended: bool,
}

impl Text {
    /// A byte-order mark at the file's start overrides the encoding.
    pub fn open(input: &Input, range: Range<u64>, encoding: &'static Encoding) -> Result<Self> {
        let open = || -> io::Result<Box<dyn Read + Send>> {
            let mut file = File::open(input.path())?;
            if range.start > 0 {
                file.seek(SeekFrom::Start(range.start))?;
            }
            Ok(if input.has_ending(".gz") {
                Box::new(flate2::read::MultiGzDecoder::new(file))
            } else if input.has_ending(".zst") {
                Box::new(zstd::Decoder::new(file)?)
            } else {
                Box::new(file.take(range.end - range.start))
            })
        };
        let mut text = Self {
            input: input.clone(),
            bytes: open().map_err(|error| input.error(error))?,
            decoder: if range.start == 0 {
                encoding.new_decoder()
            } else {
                encoding.new_decoder_without_bom_handling()
            },
            block: Vec::with_capacity(BLOCK_BYTES),
            text: String::new(),
            used: 0,
            lines_dropped: 0,
            has_ended: false,
        };
        text.read_more()?;
        Ok(text)
    }

    pub fn rest(&self) -> &str {
        &self.text[self.used..]
    }

    pub fn advance(&mut self, bytes: usize) {
        self.used += bytes;
    }

    /// Whether [`Self::rest`] reaches to the end.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Whether DuckDB can read the file where it is.
    pub fn is_local_utf8(&self) -> bool {
        self.decoder.encoding() == UTF_8 && self.input.download.is_none()
    }

    /// At least doubles the rest, so that a long record is parsed again only a few times.
    pub fn read_more(&mut self) -> Result<()> {
        self.lines_dropped = self.line_at(0) - 1;
        self.text.drain(..std::mem::take(&mut self.used));
        let wanted = BLOCK_BYTES.max(self.text.len());
        self.block.clear();
        let read = (&mut self.bytes)
            .take(wanted as u64)
            .read_to_end(&mut self.block);
        self.has_ended = read.map_err(|error| self.input.error(error))? < wanted;
        self.text.reserve(
            self.decoder
                .max_utf8_buffer_length_without_replacement(self.block.len())
                .unwrap_or(0),
        );
        match self
            .decoder
            .decode_to_string_without_replacement(&self.block, &mut self.text, self.has_ended)
            .0
        {
            DecoderResult::InputEmpty => Ok(()),
            _ => Err(self.wrong_encoding(self.text.len())),
        }
    }

    pub fn wrong_encoding(&self, offset: usize) -> Error {
        let error = self.error_at(
            offset,
            &format!("is not {} text", self.decoder.encoding().name()),
        );
        error.help(
            "name its encoding, such as windows-1252, with --encoding or `[files] encoding`, \
             or in the extension with SET VARIABLE rowgate_encoding",
        )
    }

    /// An error about the line that holds this byte of [`Self::rest`].
    pub fn error_at(&self, offset: usize, predicate: &str) -> Error {
        self.input
            .error(format!("line {} {predicate}", self.line_at(offset)))
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.lines_dropped
            + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..self.used + offset]).count()
    }
}
