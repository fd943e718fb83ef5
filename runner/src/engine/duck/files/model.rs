//! Runs a model's query with rowgate's reader in the place of each `FROM 'file'`.

use std::ops::Range;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::Extent;
use rowgate_constraints::lexer::Token;
use rowgate_constraints::source::{Format, Source, is_glob, is_url};
use rowgate_constraints::{Dialect, TableName};

use super::{Files, calls, list, probed};
use crate::engine::duck::parse::{self, Mention};
use crate::engine::duck::session::Session;
use crate::engine::{SqlError, SqlResult};

/// What a model's query is made into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Table,
    View,
}

/// New text for some bytes of a query.
pub struct Edit {
    pub span: Range<usize>,
    pub text: String,
}

/// A file that a query names as if it were a table.
struct NamedFile {
    source: Source,
    path: String,
    files: Vec<String>,
    mention: Mention,
}

impl Files {
    /// Runs `head` followed by a model's query, and makes an error's offset one into that query.
    pub fn run(&self, session: &Session, head: &str, query: &str, target: Target) -> SqlResult<()> {
        let tokens = DuckDb.lexicon().code(query).unwrap_or_default();
        let mut edits = calls::guards(session, query, &tokens)?;
        for file in named_files(session, query, &tokens)? {
            let at_file = |error: SqlError| SqlError { offset: Some(file.mention.span.start + 1), ..error };
            let reader = self.reader(session, &file, &tokens, target).map_err(at_file)?;
            edits.push(file.replaced_by(reader));
        }
        edits.sort_by_key(|edit| edit.span.start);
        session.execute(&format!("{head}{}", edited(query, &edits))).map_err(|error| {
            let offset = error.offset.and_then(|offset| offset.checked_sub(head.len()));
            SqlError { offset: offset.map(|offset| original_offset(offset, &edits)), ..error }
        })
    }

    /// SQL that may follow `FROM` to give the file's rows.
    fn reader(&self, session: &Session, file: &NamedFile, tokens: &[Token], target: Target) -> SqlResult<String> {
        let Source::File { format: format @ (Format::Csv | Format::Json), .. } = file.source else {
            return Ok(probed(session, &file.source)?.from);
        };
        // A URL is read as a stream, however large it is.
        if is_url(&file.path) {
            return calls::guarded_reader(session, format, &file.path);
        }
        let description = self.survey(session, &file.source, &file.files, Extent::AllRows)?;
        // Only DuckDB's own readers have this column, which `*` leaves out.
        let is_filename = |name: &str| name.eq_ignore_ascii_case("filename");
        if tokens.iter().filter_map(Token::name).any(|name| is_filename(&name))
            && !description.relation().columns.iter().any(|column| is_filename(&column.name))
        {
            return calls::guarded_reader(session, format, &file.path);
        }
        let reader = match target {
            Target::Table => description.load_sql(),
            Target::View => description.view_sql().map_err(|error| SqlError::new(error.to_string()))?,
        };
        self.keep_copies(description);
        Ok(reader)
    }
}

impl NamedFile {
    fn replaced_by(&self, reader: String) -> Edit {
        let alias = if is_glob(&self.path) { &self.path } else { self.source.alias() };
        let text = if self.mention.has_alias {
            format!(" {reader} ")
        } else {
            format!(" {reader} AS {} ", DuckDb.identifier(alias))
        };
        Edit { span: self.mention.span.clone(), text }
    }
}

/// A name that matches no file is left to DuckDB, which finds a table by it or says that there is none.
fn named_files(session: &Session, query: &str, tokens: &[Token]) -> SqlResult<Vec<NamedFile>> {
    let may_name_file = |(at, token): (usize, &Token)| {
        let dot = if at > 0 && tokens[at - 1].is(".") { "file." } else { "" };
        token.text.len() > 1 && is_file(&format!("{dot}{}", token.text.trim_end_matches(['\'', '"', '$'])))
    };
    // Most queries name none, and need not be parsed again.
    if !tokens.iter().enumerate().any(may_name_file) {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for mention in parse::mentions(session, query, tokens)? {
        let path = mention.name.parts.join(".");
        let Ok(source @ Source::File { .. }) = Source::parse(&path) else { continue };
        let files = if is_url(&path) { vec![path.clone()] } else { list(session, &path)? };
        if !files.is_empty() && !is_table(session, &mention.name)? {
            found.push(NamedFile { source, path, files, mention });
        }
    }
    Ok(found)
}

fn is_file(name: &str) -> bool {
    name.contains('.') && matches!(Source::parse(name), Ok(Source::File { .. }))
}

/// A table `csv` in the schema `raw` comes before a file `raw.csv`.
fn is_table(session: &Session, name: &TableName) -> SqlResult<bool> {
    if name.parts.len() == 1 {
        return Ok(false);
    }
    let table = DuckDb.string(&name.table().to_lowercase());
    Ok(!session
        .query(&format!("SELECT 1 FROM information_schema.tables WHERE lower(table_name) = {table}"))?
        .is_empty())
}

/// The edits must be in order, and apart.
fn edited(query: &str, edits: &[Edit]) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for edit in edits {
        text += &query[copied..edit.span.start];
        text += &edit.text;
        copied = edit.span.end;
    }
    text + &query[copied..]
}

/// Where a byte of the edited query was in the original. New text stands where the text that it replaced did.
fn original_offset(mut offset: usize, edits: &[Edit]) -> usize {
    for edit in edits {
        if offset < edit.span.start + edit.text.len() {
            return offset.min(edit.span.start);
        }
        offset = offset - edit.text.len() + edit.span.len();
    }
    offset
}
