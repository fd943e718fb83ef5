//! A user's text file, and the places in it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rowgate_constraints::lexer::{Lexicon, Token};
use rowgate_constraints::problem::{Place, Problem, Result};

/// A model of this size is far past anything written by hand or by a sane generator.
pub const MAX_BYTES: u64 = 16 << 20;
/// A longer line is shown only around its place.
const MAX_LINE_BYTES: usize = 2000;

#[derive(Debug, Clone)]
pub struct SourceFile {
    /// As messages show it.
    pub path: String,
    pub text: String,
    line_starts: Vec<usize>,
    /// Where each stretch of the text came from, if it was made from other files.
    origins: Vec<Origin>,
}

#[derive(Debug, Clone)]
struct Origin {
    start: usize,
    file: Arc<SourceFile>,
    span: Range<usize>,
    /// Whether the text is that of `span`, so that it maps back byte for byte.
    is_copy: bool,
}

/// Builds a text from pieces of others, with a source map back to the user's own files.
#[derive(Default)]
pub struct Derived {
    text: String,
    origins: Vec<Origin>,
}

impl Derived {
    pub fn copy(&mut self, file: &Arc<SourceFile>, span: Range<usize>) {
        self.write(&file.text[span.clone()], file, span);
    }

    /// Adds text that stands for `span` of the file.
    pub fn write(&mut self, text: &str, file: &Arc<SourceFile>, span: Range<usize>) {
        let is_copy = file.text.get(span.clone()) == Some(text);
        self.origins.push(Origin {
            start: self.text.len(),
            file: Arc::clone(file),
            span,
            is_copy,
        });
        self.text += text;
    }

    pub fn into_file(self, path: &str) -> SourceFile {
        SourceFile {
            origins: self.origins,
            ..SourceFile::new(path.to_owned(), self.text)
        }
    }
}

impl SourceFile {
    pub fn new(path: String, text: String) -> Self {
        let bytes = text.as_bytes();
        let ends_line = |at: &usize| {
            bytes[*at] == b'\n' || (bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
        };
        let line_starts = std::iter::once(0)
            .chain((0..bytes.len()).filter(ends_line).map(|at| at + 1))
            .collect();
        Self {
            path,
            text,
            line_starts,
            origins: Vec::new(),
        }
    }

    /// A text whose errors all point to this place.
    pub fn standing_for(text: &str, place: &Place) -> Self {
        let before = place.line.saturating_sub(1);
        let line = Self::new(place.file.clone(), "\n".repeat(before) + &place.text);
        let mut derived = Derived::default();
        derived.write(
            text,
            &Arc::new(line),
            before + place.span.start..before + place.span.end,
        );
        derived.into_file(&place.file)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.strip_prefix(".").unwrap_or(path);
        let failed = |error| Problem::io("read", shown, &error);
        if std::fs::metadata(path).map_err(failed)?.len() > MAX_BYTES {
            return Err(Problem::new(format!(
                "{} is larger than the limit of 16 MiB",
                shown.display()
            )));
        }
        let bytes = std::fs::read(path).map_err(failed)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self::new(shown.display().to_string(), text.into_owned());
        match file
            .text
            .find(|ch| ch == '\0' || (is_malformed && ch == char::REPLACEMENT_CHARACTER))
        {
            Some(at) => Err(Problem::new("this file is not UTF-8 text")
                .help("save it as UTF-8")
                .at(file.place(at..at))),
            None => Ok(file),
        }
    }

    /// The tokens of each statement, without comments. Empty statements are left out.
    pub fn statements(&self, lexicon: Lexicon) -> Result<Vec<Vec<Token<'_>>>> {
        let tokens = lexicon.code(&self.text);
        let tokens = tokens.map_err(|error| {
            Problem::new(error.message).at(self.place(error.offset..usize::MAX))
        })?;
        Ok(tokens
            .split(|token| token.is(";"))
            .filter(|tokens| !tokens.is_empty())
            .map(<[_]>::to_vec)
            .collect())
    }

    /// The number of the line that holds the byte, from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    /// The file and the span that the byte at `offset` was derived from.
    fn origin(&self, offset: usize) -> Option<(&Arc<Self>, Range<usize>)> {
        let started = self
            .origins
            .partition_point(|origin| origin.start <= offset);
        let origin = self.origins[..started].last()?;
        if !origin.is_copy {
            return Some((&origin.file, origin.span.clone()));
        }
        let at = origin.span.start + offset - origin.start;
        Some((&origin.file, at..at + 1))
    }

    /// The place of `span` in the user's own file, cut off at the end of its first line.
    pub fn place(&self, span: Range<usize>) -> Place {
        let Some((file, first)) = self.origin(span.start) else {
            return self.own_place(span);
        };
        let last_byte = span.end.min(self.text.len()).saturating_sub(1);
        let end = match self.origin(last_byte) {
            Some((other, last)) if Arc::ptr_eq(file, other) && !span.is_empty() => last.end,
            _ => first.start,
        };
        file.place(first.start..end)
    }

    fn own_place(&self, span: Range<usize>) -> Place {
        let start = self.text.floor_char_boundary(span.start);
        let line = self.line_of(start);
        let line_start = self.line_starts[line - 1];
        let line_end = self
            .line_starts
            .get(line)
            .copied()
            .unwrap_or(self.text.len());
        let from = line_start.max(
            self.text
                .floor_char_boundary(start.saturating_sub(MAX_LINE_BYTES)),
        );
        let to = line_end.min(self.text.floor_char_boundary(start + MAX_LINE_BYTES));
        let text = self.text[from..to].trim_end_matches(['\r', '\n']);
        let within = |offset: usize| text.floor_char_boundary(offset.max(start) - from);
        Place {
            file: self.path.clone(),
            line,
            span: within(start)..within(span.end),
            text: text.to_owned(),
        }
    }
}
