//! Runs a model's query with rowgate's reader in the place of each `FROM 'file'`.

use std::collections::HashMap;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::{Description, Extent};
use rowgate_constraints::lexer::Token;
use rowgate_constraints::source::{Format, Source, is_glob, is_url};
use rowgate_constraints::{Casting, Column, Dialect, TableName};

use super::edit::{Edit, edited, original_offset};
use super::reader::{list, probed};
use super::{Files, batch, calls};
use crate::duckdb::parse::{self, Mention};
use crate::duckdb::session::Session;
use crate::{ErrorKind, FileNotes, SqlError, SqlResult};

/// What a model's query is made into.
#[derive(PartialEq, Eq)]
pub enum Target {
    Table,
    View,
    /// Rows to add to this table.
    BatchFor(TableName),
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

/// How one file is read, however often the query names it.
enum Reader {
    /// SQL that may follow `FROM`.
    Sql(String),
    Described(Box<Description>),
}

/// The query's edits, and what was found on the way.
#[derive(Default)]
struct Rewrite {
    edits: Vec<Edit>,
    notes: FileNotes,
    rests_on_sample: bool,
    has_ambiguous_column: bool,
}

/// What is known of the query before any file is surveyed.
struct Parsed<'a> {
    tokens: Vec<Token<'a>>,
    /// The guarded forms of its own calls of readers.
    guards: Vec<Edit>,
    named: Vec<NamedFile>,
}

impl Load<'_> {
    /// Runs `head` followed by the query. If it `may_start_again`, text files are first described by a sample.
    pub fn run(&self, head: &str, may_start_again: bool) -> SqlResult<FileNotes> {
        let tokens = DuckDb.lexicon().code(self.query).unwrap_or_default();
        // Rows that a query never reads are never verified.
        let may_stop_early = tokens
            .iter()
            .any(|token| token.is_any(&["limit", "fetch", "exists"]));
        let parsed = Parsed {
            guards: calls::guards(self.session, self.query, &tokens)?,
            named: named_files(self.session, self.query, &tokens)?,
            tokens,
        };
        let mut extent = if may_start_again && !may_stop_early {
            Extent::Sample
        } else {
            Extent::AllRows
        };
        loop {
            let rewrite = self.rewrite(&parsed, extent)?;
            match self.execute(head, &rewrite) {
                Err(error) if rewrite.rests_on_sample && error.kind != ErrorKind::Interrupted => {
                    self.session.rebuild()?;
                    extent = Extent::AllRows;
                }
                outcome => return outcome.map(|()| rewrite.notes),
            }
        }
    }

    fn rewrite(&self, parsed: &Parsed, extent: Extent) -> SqlResult<Rewrite> {
        let mut rewrite = Rewrite::default();
        let mut sql_by_path = HashMap::new();
        let mut described = Vec::new();
        for file in &parsed.named {
            if sql_by_path.contains_key(&file.path) {
                continue;
            }
            let sql = match self
                .reader(file, &parsed.tokens, extent, &mut rewrite)
                .map_err(|error| file.at(error))?
            {
                Reader::Sql(sql) => sql,
                Reader::Described(description) => {
                    let sql = self.sql_of(&description).map_err(|error| file.at(error))?;
                    described.push((&file.path, *description));
                    sql
                }
            };
            sql_by_path.insert(&file.path, sql);
        }
        for (path, mut description) in described {
            if let Target::BatchFor(table) = &self.target {
                batch::fit_to_table(self.session, &mut description, table, |description| {
                    let mut sql_by_path = sql_by_path.clone();
                    sql_by_path.insert(path, description.load_sql());
                    edited(self.query, &parsed.edits(&sql_by_path))
                })?;
                let sql = if description.has_no_records() {
                    format!("(FROM {} LIMIT 0)", table.sql(&DuckDb))
                } else {
                    description.load_sql()
                };
                sql_by_path.insert(path, sql);
            }
            rewrite.note(&description);
            self.files.keep_copies(description);
        }
        rewrite.edits = parsed.edits(&sql_by_path);
        Ok(rewrite)
    }

    /// Makes an error's offset one into the query as it was written.
    fn execute(&self, head: &str, rewrite: &Rewrite) -> SqlResult<()> {
        let query = edited(self.query, &rewrite.edits);
        if let Err(error) = self.session.execute(&format!("{head}{query}")) {
            let in_query = error
                .offset
                .and_then(|offset| offset.checked_sub(head.len()));
            return Err(SqlError {
                offset: in_query.map(|offset| original_offset(offset, &rewrite.edits)),
                ..error
            });
        }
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

    fn reader(
        &self,
        file: &NamedFile,
        tokens: &[Token],
        extent: Extent,
        rewrite: &mut Rewrite,
    ) -> SqlResult<Reader> {
        let Source::File {
            format: format @ (Format::Csv | Format::Json),
            ..
        } = file.source
        else {
            let relation = probed(self.session, &file.source)?;
            rewrite.note_doubts(&relation.columns);
            return Ok(Reader::Sql(relation.from));
        };
        let duckdbs_own =
            || calls::guarded_reader(self.session, format, &file.path).map(Reader::Sql);
        // A URL is read as a stream, however large it is.
        if is_url(&file.path) {
            return duckdbs_own();
        }
        let description = self
            .files
            .survey(self.session, &file.source, &file.files, extent)?;
        // Only DuckDB's own readers have this column, which `*` leaves out.
        let is_filename = |name: &str| name.eq_ignore_ascii_case("filename");
        let names_filename = tokens
            .iter()
            .filter_map(Token::name)
            .any(|name| is_filename(&name));
        if names_filename
            && !description
                .columns(Casting::Plain)
                .iter()
                .any(|column| is_filename(&column.name))
        {
            return duckdbs_own();
        }
        Ok(Reader::Described(Box::new(description)))
    }

    fn sql_of(&self, description: &Description) -> SqlResult<String> {
        match self.target {
            Target::View => description
                .view_sql()
                .map_err(|error| SqlError::new(error.to_string())),
            Target::Table | Target::BatchFor(_) => Ok(description.load_sql()),
        }
    }
}

impl Parsed<'_> {
    fn edits(&self, sql_by_path: &HashMap<&String, String>) -> Vec<Edit> {
        let mut edits = self.guards.clone();
        edits.extend(
            self.named
                .iter()
                .map(|file| file.replaced_by(&sql_by_path[&file.path])),
        );
        edits.sort_by_key(|edit| edit.span.start);
        edits
    }
}

impl Rewrite {
    fn note(&mut self, description: &Description) {
        let columns = description.columns(Casting::Plain);
        self.note_doubts(&columns);
        self.notes.skipped.extend_from_slice(description.skipped());
        self.rests_on_sample |= !description.is_complete();
        self.has_ambiguous_column |= columns.iter().any(Column::is_ambiguous);
    }

    fn note_doubts(&mut self, columns: &[Column]) {
        let doubts = columns
            .iter()
            .filter_map(|column| Some((column.name.clone(), column.doubt.clone()?)));
        self.notes.doubts.extend(doubts);
    }
}

impl NamedFile {
    /// The error, pointing at the file's name.
    fn at(&self, error: SqlError) -> SqlError {
        SqlError {
            offset: Some(self.mention.span.start + 1),
            ..error
        }
    }

    fn replaced_by(&self, reader: &str) -> Edit {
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
