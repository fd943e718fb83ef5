//! Describes a data file, leaving the reading to DuckDB.
//!
//! A text file's layout is not left to DuckDB's sniffer, which makes a ragged file fit by skipping its first rows, or by
//! reading each line as one value. The layout is stated, so that a row which does not fit it is an error.

mod layout;
mod spelling;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::source::{Source, is_glob, literal_pattern};
use rowgate_constraints::{Column, Dialect, Relation, Spelling, reader_error};
use rowgate_extension::describe;

use super::session::Session;
use crate::engine::{SqlError, SqlResult};
use layout::Layout;

/// A title is looked for in so many lines.
const HEAD_LINES: usize = 100;
/// So many rows suggest the columns' types. A later value that does not fit is never rounded or lost.
const SAMPLE_ROWS: usize = 1000;

/// One connection's access to data files.
#[derive(Default)]
pub struct Files;

/// What a model's query is made into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Table,
    View,
}

impl Files {
    pub fn new(_: &crate::project::Config) -> crate::problem::Result<Self> {
        Ok(Self)
    }

    pub fn another(&self) -> Self {
        Self
    }

    pub fn describe(&self, session: &Session, source: &Source) -> SqlResult<Relation> {
        describe(session, source)
    }

    /// Runs `head` followed by a model's query, and makes an error's offset one into that query.
    pub fn run(&self, session: &Session, head: &str, query: &str, _: Target) -> SqlResult<()> {
        let in_query =
            |error: SqlError| SqlError { offset: error.offset.and_then(|at| at.checked_sub(head.len())), ..error };
        session.execute(&format!("{head}{query}")).map_err(in_query)
    }
}

fn describe(session: &Session, source: &Source) -> SqlResult<Relation> {
    match source {
        Source::Table(_) => {
            session.bind(&describe::probe(&source.sql("", &DuckDb)))?;
            describe::take_source(source, "", |_| Spelling::Standard).map_err(SqlError::new)
        }
        Source::File { path, .. } if source.is_text_file() => text_file(session, source, path)
            .map_err(|error| SqlError::new(format!("cannot read {path}: {}", reader_error(&error.message)))),
        _ => {
            let read = |options: &str| {
                describe::probes(source, options).iter().try_for_each(|probe| session.bind(probe))?;
                describe::take_source(source, options, |_| Spelling::Standard).map_err(SqlError::new)
            };
            let relation = read("")?;
            // After a byte-order mark, DuckDB takes a whole JSON array for one row.
            let is_one_list =
                matches!(relation.columns.as_slice(), [only] if only.name == "json" && only.sql_type.ends_with("[]"));
            Ok(if is_one_list { read(", format = 'array'").unwrap_or(relation) } else { relation })
        }
    }
}

/// What stands between the values of a text that starts like this.
#[cfg(feature = "spark")]
pub fn delimiter(text: &str) -> String {
    Layout::of(&text.lines().take(HEAD_LINES).collect::<Vec<_>>()).map_or(",".to_owned(), |layout| layout.delimiter())
}

fn text_file(session: &Session, source: &Source, path: &str) -> SqlResult<Relation> {
    let layouts = layouts(session, path)?;
    let readers: Vec<String> = layouts.iter().map(|(layout, files)| layout.reader(files)).collect();
    let from = format!("(FROM {})", readers.join(" UNION ALL BY NAME FROM "));
    session.bind(&describe::probe(&from))?;
    let name = match layouts.as_slice() {
        [(layout, _)] => format!("{source}{}", layout.remark()),
        _ => source.to_string(),
    };
    let mut relation = describe::take(&from, &name, source.alias()).map_err(SqlError::new)?;
    let has_decimal_commas = layouts.iter().any(|(layout, _)| layout.separator == ';');
    let sample = session.query(&format!("FROM {from} LIMIT {SAMPLE_ROWS}"))?;
    let mut spellings = Vec::new();
    for (at, column) in relation.columns.iter_mut().enumerate() {
        let first = || sample.iter().filter_map(|row| row[at].as_deref());
        let mut guess = spelling::guess(&column.name, first(), has_decimal_commas);
        if matches!(guess.1, Spelling::Ambiguous(_)) && sample.len() == SAMPLE_ROWS {
            let (name, either_way) = (DuckDb.identifier(&column.name), DuckDb.string(spelling::READS_EITHER_WAY));
            let telling = session.query(&format!(
                "SELECT {name} FROM {from} WHERE NOT regexp_full_match(trim({name}), {either_way}) LIMIT 20"
            ))?;
            let later = telling.iter().filter_map(|row| row[0].as_deref());
            guess = spelling::guess(&column.name, first().chain(later), has_decimal_commas);
        }
        guess.0.clone_into(&mut column.sql_type);
        spellings.push((column.name.clone(), guess.1));
    }
    let spelling = |column: &Column| {
        spellings.iter().find(|(name, _)| *name == column.name).map(|(_, found)| found.clone()).unwrap_or_default()
    };
    let mut relation = relation.into_text_file(spelling, &DuckDb);
    relation.columns.iter_mut().for_each(|column| column.doubt = doubt(&column.name, &layouts));
    relation.note_skipped(layouts.iter().filter_map(|(layout, files)| layout.skipped(files)).collect());
    Ok(relation)
}

/// The files that the path or glob matches, by layout.
fn layouts(session: &Session, path: &str) -> SqlResult<Vec<(Layout, Vec<String>)>> {
    let is_glob = is_glob(path);
    let matches = || session.query(&format!("FROM glob({})", DuckDb.string(path))).map(|rows| rows.concat());
    let files: Vec<String> = if is_glob { matches()?.into_iter().flatten().collect() } else { vec![path.to_owned()] };
    let mut layouts: Vec<(Layout, Vec<String>)> = Vec::new();
    for file in &files {
        let in_file =
            |message: &str| SqlError::new(if is_glob { format!("{file}: {message}") } else { message.to_owned() });
        let lines = session.query(&format!(
            "FROM read_csv({}, auto_detect = false, header = false, delim = '\u{1}', quote = '', escape = '',
               strict_mode = false, hive_partitioning = false, columns = {{line: 'VARCHAR'}}) LIMIT {HEAD_LINES}",
            DuckDb.string(&literal_pattern(file))
        ));
        let lines = lines.map_err(|error| in_file(&error.message))?;
        let lines: Vec<&str> = lines.iter().map(|line| line[0].as_deref().unwrap_or_default()).collect();
        let layout = match Layout::of(&lines) {
            Some(layout) => layout,
            None if lines.iter().any(|line| line.contains('"')) => {
                return Err(in_file("a quote in its header never closes"));
            }
            None if lines.len() < HEAD_LINES => continue,
            None => return Err(in_file(&format!("its first {HEAD_LINES} lines are empty"))),
        };
        match layouts.iter_mut().find(|(known, _)| *known == layout) {
            Some((_, files)) => files.push(file.clone()),
            None => layouts.push((layout, vec![file.clone()])),
        }
    }
    match (files.is_empty(), layouts.is_empty()) {
        (true, _) => Err(SqlError::new("no file matches")),
        (_, true) => Err(SqlError::new("it is empty, and has not even a header")),
        _ => Ok(layouts),
    }
}

/// Why a check on this column would not judge what its writer means.
fn doubt(name: &str, layouts: &[(Layout, Vec<String>)]) -> Option<String> {
    if let Some((_, files)) = layouts.iter().find(|(layout, _)| layout.times_named(name) > 1) {
        return Some(format!("the header of {} names `{name}` more than once; rename all but one", files[0]));
    }
    let file = |has_it: bool| layouts.iter().find(|(layout, _)| (layout.times_named(name) > 0) == has_it);
    let ((_, with), (_, without)) = file(true).zip(file(false))?;
    Some(format!("{} has no column `{name}`, which {} has; check these files apart", without[0], with[0]))
}
