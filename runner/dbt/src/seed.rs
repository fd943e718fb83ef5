//! A seed as a query on its CSV file, with the column types that dbt would give it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::unquote;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::literal_pattern;
use rowgate_project::file::Derived;
use rowgate_project::node_config::{NodeConfig, pairs};
use rowgate_project::{Compile, Database, SourceFile};

pub const SETTINGS: [&str; 5] = [
    "column_types",
    "delimiter",
    "quote_columns",
    "fast",
    "full_refresh",
];
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Each type, with what all of a column's values `v` must be for it. The first that fits is taken, as in dbt, which
/// however fails on a whole number too large for INTEGER.
const TYPES: [(&str, &str); 9] = [
    ("INTEGER", "{whole} AND TRY_CAST(v AS INTEGER) IS NOT NULL"),
    ("BIGINT", "{whole} AND TRY_CAST(v AS BIGINT) IS NOT NULL"),
    ("HUGEINT", "{whole} AND TRY_CAST(v AS HUGEINT) IS NOT NULL"),
    ("VARCHAR", "{whole}"),
    ("DOUBLE", "TRY_CAST(v AS DOUBLE) IS NOT NULL"),
    (
        "DATE",
        r"regexp_full_match(v, '\d{4}-\d\d?-\d\d?') AND TRY_CAST(v AS DATE) IS NOT NULL",
    ),
    (
        "TIMESTAMP",
        r"regexp_full_match(v, '\d{4}-\d\d?-\d\d? +\d\d?:\d\d?:\d\d?') AND TRY_CAST(v AS TIMESTAMP) IS NOT NULL",
    ),
    (
        "TIMESTAMP",
        r"regexp_full_match(v, '\d{4}-\d\d-\d\dT\d\d\S*') AND TRY_CAST(v AS TIMESTAMP) IS NOT NULL",
    ),
    ("BOOLEAN", "lower(v) IN ('true', 'false')"),
];
/// `1.0` and `1e3` are whole numbers to dbt.
const WHOLE: &str = r"(regexp_full_match(v, '[+-]?\d[\d_]*(\.0*)?')
    OR regexp_full_match(v, '[+-]?[\d.]+[eE][+-]?\d+') AND abs(TRY_CAST(v AS DOUBLE)) < 1e9 AND TRY_CAST(v AS DOUBLE) % 1 = 0)";
const OPTIONS: &str = r#"header = true, skip = 0, comment = '', quote = '"', escape = '"', nullstr = ['', 'null', 'NULL', 'Null']"#;

#[derive(Debug)]
pub struct Seed {
    /// As messages show it.
    shown_path: String,
    /// How the query reaches the file, once the project's folder is the working one.
    path_in_project: String,
    separator: String,
    names: Vec<String>,
    /// From `column_types`.
    declared_types: HashMap<String, String>,
}

impl Seed {
    /// Reads no more than the header.
    pub fn read(path: &Path, in_project: &Path, configs: &NodeConfig) -> Result<Self> {
        let shown_path = path.strip_prefix(".").unwrap_or(path).display().to_string();
        let separator = configs
            .get("delimiter")
            .map_or(",".to_owned(), ToString::to_string);
        let names = header(path, &separator)
            .map_err(|error| Problem::io("read", shown_path.as_ref(), &error))?;
        if names.is_empty() {
            return Err(Problem::new(format!(
                "the seed {shown_path} has no column names in its first line"
            )));
        }
        let declared = configs.get("column_types").map(pairs).unwrap_or_default();
        let declared_types = declared
            .iter()
            .map(|(name, sql_type)| (name.to_string(), sql_type.to_string()))
            .collect();
        Ok(Self {
            shown_path,
            path_in_project: in_project.display().to_string(),
            separator,
            names,
            declared_types,
        })
    }

    /// Its query before the types are known.
    pub fn query_as_text(&self) -> SourceFile {
        self.select_from(&self.text_reader())
    }

    fn text_reader(&self) -> String {
        self.reader(&vec!["VARCHAR"; self.names.len()])
    }

    fn reader(&self, types: &[&str]) -> String {
        let column = |(name, sql_type): (&String, &&str)| {
            format!("{}: {}", DuckDb.string(name), DuckDb.string(sql_type))
        };
        let columns: Vec<String> = self.names.iter().zip(types).map(column).collect();
        format!(
            "read_csv({}, delim = {}, {OPTIONS}, auto_detect = false, columns = {{{}}})",
            DuckDb.string(&literal_pattern(&self.path_in_project)),
            DuckDb.string(&self.separator),
            columns.join(", ")
        )
    }

    /// An error in it points to the seed's header.
    fn select_from(&self, reader: &str) -> SourceFile {
        let header = SourceFile::new(self.shown_path.clone(), self.names.join(","));
        let mut query = Derived::default();
        query.write(&format!("SELECT * FROM {reader}"), &header.into(), 0..0);
        query.into_file(&self.shown_path)
    }
}

impl Compile for Seed {
    fn query(&self, database: &dyn Database) -> Result<SourceFile> {
        let found = database
            .query(&types_query(&self.text_reader(), self.names.len()))
            .map_err(|problem| {
                problem.prefixed(&format!("cannot read the seed {}: ", self.shown_path))
            })?;
        let column_type = |(at, name): (usize, &String)| {
            let inferred = found
                .iter()
                .find(|row| row[0] == Some(at.to_string()))
                .and_then(|row| row[1].as_deref());
            self.declared_types
                .get(name)
                .map(String::as_str)
                .or(inferred)
                .unwrap_or("INTEGER")
        };
        let types: Vec<&str> = self.names.iter().enumerate().map(column_type).collect();
        Ok(self.select_from(&self.reader(&types)))
    }
}

/// The names in the first line. One that is empty gets its column's letter, as in dbt.
fn header(path: &Path, separator: &str) -> std::io::Result<Vec<String>> {
    let mut bytes = Vec::new();
    BufReader::new(File::open(path)?.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let (line, mut is_quoted) = (text.split(['\r', '\n']).next().unwrap_or_default(), false);
    let fields = line.split(|ch: char| {
        is_quoted ^= ch == '"';
        !is_quoted && separator.starts_with(ch)
    });
    let name = |(field, letter): (&str, char)| match field.starts_with('"') {
        _ if field.is_empty() || field == "\"\"" => letter.to_string(),
        true => unquote(field),
        false => field.to_owned(),
    };
    Ok(fields
        .zip(('a'..='z').cycle())
        .map(name)
        .filter(|_| !line.is_empty())
        .collect())
}

/// Each column's position and type. One that has no value at all is left out.
fn types_query(file: &str, columns: usize) -> String {
    let cases = TYPES.map(|(name, test)| {
        format!(
            "WHEN bool_and(({}) IS TRUE) THEN '{name}'",
            test.replace("{whole}", WHOLE)
        )
    });
    let names: Vec<String> = (0..columns).map(|at| format!("c{at}")).collect();
    format!(
        "SELECT position, CASE {} ELSE 'VARCHAR' END
         FROM (SELECT DISTINCT unnest(range({columns})) AS position, trim(unnest([{names}])) AS v FROM {file} AS file({names}))
         WHERE v <> '' GROUP BY position",
        cases.join(" "),
        names = names.join(", ")
    )
}
