//! Guards a model's own calls of `read_csv`, `read_json` and `read_parquet`.
//!
//! The user's options stand. Where they leave DuckDB to guess, further ones keep it from skipping lines, rounding values
//! and trusting statistics.

use rowgate_constraints::Dialect;
use rowgate_constraints::brackets::{self, Group};
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::file::{SEPARATORS, parquet};
use rowgate_constraints::lexer::{Token, unquote};
use rowgate_constraints::source::Format;

use super::edit::Edit;
use crate::duckdb::session::Session;
use crate::{SqlError, SqlResult};

const READERS: [(&str, Format); 8] = [
    ("read_csv", Format::Csv),
    ("read_csv_auto", Format::Csv),
    ("read_json", Format::Json),
    ("read_json_auto", Format::Json),
    ("read_ndjson", Format::Json),
    ("read_ndjson_auto", Format::Json),
    ("read_parquet", Format::Parquet),
    ("parquet_scan", Format::Parquet),
];

/// One call of a reader.
#[derive(Clone)]
struct Call {
    function: String,
    format: Format,
    files: String,
    /// Each option's name in lower case, and the SQL of its value.
    options: Vec<(String, String)>,
}

/// A column as DuckDB reads it.
#[derive(PartialEq, Eq)]
struct Guess {
    name: String,
    sql_type: String,
}

/// For each call among the tokens, the guarded call that replaces it.
pub fn guards(session: &Session, query: &str, tokens: &[Token]) -> SqlResult<Vec<Edit>> {
    let mut edits: Vec<Edit> = Vec::new();
    for at in 0..tokens.len() {
        let start = tokens[at].span.start;
        if edits.last().is_none_or(|outer| outer.span.end <= start)
            && let Some((call, end)) = Call::parse(query, &tokens[at..])
        {
            let guarded = call.guarded(session).map_err(|error| SqlError {
                offset: Some(start),
                ..error
            })?;
            edits.push(Edit {
                span: start..end,
                text: guarded.sql(),
            });
        }
    }
    Ok(edits)
}

/// The guarded call for a file that has no options of the user's.
pub fn guarded_reader(session: &Session, format: Format, path: &str) -> SqlResult<String> {
    let function = READERS
        .iter()
        .find(|(_, own)| *own == format)
        .map_or("", |(name, _)| name)
        .to_owned();
    Ok(Call {
        function,
        format,
        files: DuckDb.string(path),
        options: Vec::new(),
    }
    .guarded(session)?
    .sql())
}

impl Call {
    /// The call that the tokens start with, and the byte at which it ends.
    fn parse(query: &str, tokens: &[Token]) -> Option<(Self, usize)> {
        let (name, rest) = tokens.split_first()?;
        let function = name.name()?.to_lowercase();
        let (_, format) = READERS.into_iter().find(|(known, _)| *known == function)?;
        let text = |tokens: &[Token]| {
            Some(query[tokens.first()?.span.start..tokens.last()?.span.end].to_owned())
        };
        let Group { inside, close, .. } = brackets::group(rest)?;
        let arguments = brackets::split_at_commas(inside);
        let (files, options) = arguments.split_first()?;
        let option = |argument: &&[Token]| match argument {
            [name, sign, value @ ..] if ["=", ":=", "=>"].contains(&sign.text) => {
                Some((name.name()?.to_lowercase(), text(value)?))
            }
            _ => None,
        };
        let options = options.iter().map(option).collect::<Option<_>>()?;
        Some((
            Self {
                function,
                format,
                files: text(files)?,
                options,
            },
            close.span.end,
        ))
    }

    fn sql(&self) -> String {
        let options = self
            .options
            .iter()
            .map(|(name, value)| format!(", {} = {value}", DuckDb.identifier(name)));
        format!(
            "{}({}{})",
            self.function,
            self.files,
            options.collect::<String>()
        )
    }

    fn has_any(&self, names: &[&str]) -> bool {
        self.options
            .iter()
            .any(|(name, _)| names.contains(&name.as_str()))
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        self.options.retain(|(own, _)| own != name);
        self.options.push((name.to_owned(), value.to_owned()));
        self
    }

    fn unless_given(self, name: &str, value: &str) -> Self {
        if self.has_any(&[name]) {
            self
        } else {
            self.with(name, value)
        }
    }

    fn guarded(self, session: &Session) -> SqlResult<Self> {
        let is_off = |value: &str| ["false", "0"].contains(&unquote(value).to_lowercase().as_str());
        let guesses_nothing = self
            .options
            .iter()
            .any(|(name, value)| name == "auto_detect" && is_off(value));
        match self.format {
            Format::Parquet => self.guarded_parquet(session),
            _ if guesses_nothing => Ok(self),
            Format::Csv => self.guarded_csv(session),
            Format::Json if self.has_any(&["columns"]) => Ok(self),
            Format::Json => self.guarded_json(session),
        }
    }

    fn guarded_parquet(self, session: &Session) -> SqlResult<Self> {
        let (name, value) = parquet::DISTRUST_STATISTICS;
        let call = self.unless_given(name, value);
        let retyped = format!(
            "SELECT name FROM parquet_schema({}) GROUP BY name HAVING count(DISTINCT duckdb_type) > 1 AND count(DISTINCT file_name) = count(*)",
            call.files
        );
        // Later files would be cast to the first one's types. If they cannot be listed, the model's own error says why.
        let has_several_types = call.files.contains(['*', '?', '['])
            && !call.has_any(&["schema", "union_by_name"])
            && session.query(&retyped).is_ok_and(|rows| !rows.is_empty());
        if !has_several_types {
            return Ok(call);
        }
        if let Some(rounded) = session
            .query(&parquet::rounded_columns_sql(&call.files))?
            .first()
        {
            return Err(SqlError::new(rounded[1].clone().unwrap_or_default()));
        }
        Ok(call.with("union_by_name", "true"))
    }

    fn guarded_csv(self, session: &Session) -> SqlResult<Self> {
        // Left to guess, the reader skips short first rows, drops rows that start with `#`, and joins rows at a `'`.
        let call = self
            .unless_given("skip", "0")
            .unless_given("comment", "''")
            .unless_given("quote", "'\"'");
        if call.has_any(&["columns"]) {
            return Ok(call);
        }
        let on_all_rows = call
            .clone()
            .with("sample_size", "-1")
            .with("files_to_sniff", "-1");
        let as_text = call.clone().with("all_varchar", "true");
        // Its arguments may make sense only inside the model, whose own error will say what is wrong otherwise.
        let Ok(given) = as_text.describe(session) else {
            return Ok(on_all_rows);
        };
        if !call.has_any(&["delim", "sep", "delimiter", "separator"]) {
            refuse_unsplit(&given, &call.files)?;
        }
        let guessed = |call: &Self| -> SqlResult<Vec<Guess>> {
            Ok(call
                .describe(session)?
                .into_iter()
                .filter(|column| !given.contains(column))
                .collect())
        };
        if as_text.changed_by_cast(session, guessed(&call)?)?.is_none() {
            return Ok(call);
        }
        // With all rows to go by, DuckDB takes a column for whole numbers only if they are.
        let mut guesses = guessed(&on_all_rows)?;
        guesses.retain(|column| !column.sql_type.ends_with("INT"));
        as_text
            .refuse_rounding(session, guesses, "types")
            .map(|()| on_all_rows)
    }

    fn guarded_json(self, session: &Session) -> SqlResult<Self> {
        let call = self
            .with("sample_size", "-1")
            .with("maximum_sample_files", "-1");
        let Ok(mut floats) = call.describe(session) else {
            return Ok(call);
        };
        floats.retain(|column| column.sql_type == "DOUBLE");
        let texts: Vec<String> = floats
            .iter()
            .map(|column| format!("{}: 'VARCHAR'", DuckDb.string(&column.name)))
            .collect();
        let as_text = call
            .clone()
            .with("columns", &format!("{{{}}}", texts.join(", ")));
        as_text
            .refuse_rounding(session, floats, "columns")
            .map(|()| call)
    }

    fn describe(&self, session: &Session) -> SqlResult<Vec<Guess>> {
        let sql = format!(
            "SELECT column_name, column_type FROM (DESCRIBE FROM {})",
            self.sql()
        );
        let rows = session.query(&sql)?;
        let text = |cell: &Option<String>| cell.clone().unwrap_or_default();
        Ok(rows
            .iter()
            .map(|row| Guess {
                name: text(&row[0]),
                sql_type: text(&row[1]),
            })
            .collect())
    }

    /// The first of the columns, which this call reads as text, that has a value which its guessed type would change.
    fn changed_by_cast(
        &self,
        session: &Session,
        mut columns: Vec<Guess>,
    ) -> SqlResult<Option<Guess>> {
        columns.retain(|column| !["VARCHAR", "BOOLEAN"].contains(&column.sql_type.as_str()));
        if columns.is_empty() {
            return Ok(None);
        }
        let test = |Guess { name, sql_type }: &Guess| {
            format!(
                "bool_or(rowgate_is_changed_by_cast(file.{}, {}))",
                DuckDb.identifier(name),
                DuckDb.string(sql_type)
            )
        };
        let tests: Vec<String> = columns.iter().map(test).collect();
        let changed = session
            .query(&format!(
                "SELECT {} FROM {} AS file",
                tests.join(", "),
                self.sql()
            ))?
            .concat();
        Ok(columns
            .into_iter()
            .zip(changed)
            .find(|(_, changed)| changed.as_deref() == Some("true"))
            .map(|(column, _)| column))
    }

    fn refuse_rounding(
        &self,
        session: &Session,
        columns: Vec<Guess>,
        option: &str,
    ) -> SqlResult<()> {
        let Some(Guess { name, sql_type }) = self.changed_by_cast(session, columns)? else {
            return Ok(());
        };
        Err(SqlError::new(format!(
            "{} would round values of the column {name} to fit {sql_type}; name its type with the option `{option}`, \
             or read the file as FROM {}",
            self.function, self.files
        )))
    }
}

/// DuckDB makes a ragged file fit by reading each line as one value.
fn refuse_unsplit(columns: &[Guess], files: &str) -> SqlResult<()> {
    let separators = SEPARATORS.map(char::from);
    let is_column = |part: &str| {
        columns
            .iter()
            .any(|column| column.name.eq_ignore_ascii_case(part))
    };
    let is_whole_header = |name: &&String| {
        name.contains(separators) && (columns.len() == 1 || name.split(separators).all(is_column))
    };
    match columns
        .iter()
        .map(|column| &column.name)
        .find(is_whole_header)
    {
        None => Ok(()),
        Some(_) => Err(SqlError::new(format!(
            "the rows of {files} have more or fewer values than its first line; \
             `rowgate check` names the row, and the option `skip` passes over a title"
        ))),
    }
}
