//! Runs a model's query with rowgate's reader in the place of each `FROM 'file'`.

use std::ops::Range;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::Extent;
use rowgate_constraints::lexer::Token;
use rowgate_constraints::source::{Format, Source, is_glob, is_url};
use rowgate_constraints::{Casting, Column, Dialect, TableName};

use super::{Files, calls, list, probed};
use crate::duckdb::parse::{self, Mention};
use crate::duckdb::session::Session;
use crate::{ErrorKind, FileNotes, SqlError, SqlResult};

/// What a model's query is made into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Table,
    View,
}

/// New text for some bytes of a query.
#[derive(Clone)]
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

/// A model's query on its way into a table or a view.
pub struct Load<'a> {
    pub session: &'a Session,
    pub files: &'a Files,
    pub query: &'a str,
    pub target: Target,
}

/// The query's edits, and what was found on the way.
#[derive(Default)]
struct Rewrite {
    edits: Vec<Edit>,
    notes: FileNotes,
    rests_on_sample: bool,
    has_ambiguous_column: bool,
}

impl Load<'_> {
    /// Runs `head` followed by the query. If it `may_start_again`, text files are first described by a sample.
    pub fn run(&self, head: &str, may_start_again: bool) -> SqlResult<FileNotes> {
        let tokens = DuckDb.lexicon().code(self.query).unwrap_or_default();
        let guards = calls::guards(self.session, self.query, &tokens)?;
        let named = named_files(self.session, self.query, &tokens)?;
        // Rows that a query never reads are never verified.
        let may_stop_early = tokens.iter().any(|token| {
            ["limit", "fetch", "exists"]
                .iter()
                .any(|word| token.is(word))
        });
        let mut extent = if may_start_again && !may_stop_early {
            Extent::Sample
        } else {
            Extent::AllRows
        };
        loop {
            let rewrite = self.rewrite(&guards, &named, &tokens, extent)?;
            match self.execute(head, &rewrite) {
                Err(error) if rewrite.rests_on_sample && error.kind != ErrorKind::Interrupted => {
                    self.session.rebuild()?;
                    extent = Extent::AllRows;
                }
                outcome => return outcome.map(|()| rewrite.notes),
            }
        }
    }

    fn rewrite(
        &self,
        guards: &[Edit],
        named: &[NamedFile],
        tokens: &[Token],
        extent: Extent,
    ) -> SqlResult<Rewrite> {
        let mut rewrite = Rewrite {
            edits: guards.to_vec(),
            ..Rewrite::default()
        };
        for file in named {
            let at_file = |error: SqlError| SqlError {
                offset: Some(file.mention.span.start + 1),
                ..error
            };
            let reader = self
                .reader(file, tokens, extent, &mut rewrite)
                .map_err(at_file)?;
            rewrite.edits.push(file.replaced_by(reader));
        }
        rewrite.edits.sort_by_key(|edit| edit.span.start);
        Ok(rewrite)
    }

    /// Makes an error's offset one into the query as it was written.
    fn execute(&self, head: &str, rewrite: &Rewrite) -> SqlResult<()> {
        let query = edited(self.query, &rewrite.edits);
        self.session
            .execute(&format!("{head}{query}"))
            .map_err(|error| {
                let offset = error
                    .offset
                    .and_then(|offset| offset.checked_sub(head.len()));
                SqlError {
                    offset: offset.map(|offset| original_offset(offset, &rewrite.edits)),
                    ..error
                }
            })?;
        if self.target == Target::View && rewrite.has_ambiguous_column {
            // Only reading the view shows whether it needs that column.
            let read = self
                .session
                .query(&format!("SELECT count(COLUMNS(*)) FROM ({query}\n)"));
            read.map_err(|error| SqlError {
                offset: None,
                ..error
            })?;
        }
        Ok(())
    }

    /// SQL that may follow `FROM` to give the file's rows.
    fn reader(
        &self,
        file: &NamedFile,
        tokens: &[Token],
        extent: Extent,
        rewrite: &mut Rewrite,
    ) -> SqlResult<String> {
        let Source::File {
            format: format @ (Format::Csv | Format::Json),
            ..
        } = file.source
        else {
            let relation = probed(self.session, &file.source)?;
            rewrite.note_doubts(&relation.columns);
            return Ok(relation.from);
        };
        // A URL is read as a stream, however large it is.
        if is_url(&file.path) {
            return calls::guarded_reader(self.session, format, &file.path);
        }
        let description = self
            .files
            .survey(self.session, &file.source, &file.files, extent)?;
        let columns = description.columns(Casting::Plain);
        // Only DuckDB's own readers have this column, which `*` leaves out.
        let is_filename = |name: &str| name.eq_ignore_ascii_case("filename");
        if tokens
            .iter()
            .filter_map(Token::name)
            .any(|name| is_filename(&name))
            && !columns.iter().any(|column| is_filename(&column.name))
        {
            return calls::guarded_reader(self.session, format, &file.path);
        }
        let reader = match self.target {
            Target::Table => description.load_sql(),
            Target::View => description
                .view_sql()
                .map_err(|error| SqlError::new(error.to_string()))?,
        };
        rewrite.note_doubts(&columns);
        rewrite
            .notes
            .skipped
            .extend_from_slice(description.skipped());
        rewrite.rests_on_sample |= !description.is_complete();
        rewrite.has_ambiguous_column |= columns.iter().any(Column::is_ambiguous);
        self.files.keep_copies(description);
        Ok(reader)
    }
}

impl Rewrite {
    fn note_doubts(&mut self, columns: &[Column]) {
        let doubts = columns
            .iter()
            .filter_map(|column| Some((column.name.clone(), column.doubt.clone()?)));
        self.notes.doubts.extend(doubts);
    }
}

impl NamedFile {
    fn replaced_by(&self, reader: String) -> Edit {
        let alias = if is_glob(&self.path) {
            &self.path
        } else {
            self.source.alias()
        };
        let text = if self.mention.has_alias {
            format!(" {reader} ")
        } else {
            format!(" {reader} AS {} ", DuckDb.identifier(alias))
        };
        Edit {
            span: self.mention.span.clone(),
            text,
        }
    }
}

/// A name that matches no file is left to DuckDB, which finds a table by it or says that there is none.
fn named_files(session: &Session, query: &str, tokens: &[Token]) -> SqlResult<Vec<NamedFile>> {
    let may_name_file = |(at, token): (usize, &Token)| {
        let dot = if at > 0 && tokens[at - 1].is(".") {
            "file."
        } else {
            ""
        };
        token.text.len() > 1
            && is_file(&format!(
                "{dot}{}",
                token.text.trim_end_matches(['\'', '"', '$'])
            ))
    };
    // Most queries name none, and need not be parsed again.
    if !tokens.iter().enumerate().any(may_name_file) {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for mention in parse::mentions(session, query, tokens)? {
        let path = mention.name.parts.join(".");
        let Ok(source @ Source::File { .. }) = Source::parse(&path) else {
            continue;
        };
        let files = if is_url(&path) {
            vec![path.clone()]
        } else {
            list(session, &path)?
        };
        if !files.is_empty() && !is_table(session, &mention.name)? {
            found.push(NamedFile {
                source,
                path,
                files,
                mention,
            });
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
        .query(&format!(
            "SELECT 1 FROM information_schema.tables WHERE lower(table_name) = {table}"
        ))?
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
