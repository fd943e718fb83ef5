//! A seed as a query on its CSV file, with the column types that dbt would give it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::unquote;

use crate::engine::{self, Access, Engine};
use crate::problem::{Problem, Result};
use crate::project::configs::{Configs, pairs};
use crate::project::file::Derived;
use crate::project::{Config, Macros, Privacy, SourceFile};

pub const SETTINGS: [&str; 5] = ["column_types", "delimiter", "quote_columns", "fast", "full_refresh"];
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Each type, with what all of a column's values `v` must be for it. The first that fits is taken, as in dbt, which
/// however fails on a whole number too large for INTEGER.
const TYPES: [(&str, &str); 9] = [
    ("INTEGER", "{whole} AND TRY_CAST(v AS INTEGER) IS NOT NULL"),
    ("BIGINT", "{whole} AND TRY_CAST(v AS BIGINT) IS NOT NULL"),
    ("HUGEINT", "{whole} AND TRY_CAST(v AS HUGEINT) IS NOT NULL"),
    ("VARCHAR", "{whole}"),
    ("DOUBLE", "TRY_CAST(v AS DOUBLE) IS NOT NULL"),
    ("DATE", r"regexp_full_match(v, '\d{4}-\d\d?-\d\d?') AND TRY_CAST(v AS DATE) IS NOT NULL"),
    (
        "TIMESTAMP",
        r"regexp_full_match(v, '\d{4}-\d\d?-\d\d? +\d\d?:\d\d?:\d\d?') AND TRY_CAST(v AS TIMESTAMP) IS NOT NULL",
    ),
    ("TIMESTAMP", r"regexp_full_match(v, '\d{4}-\d\d-\d\dT\d\d\S*') AND TRY_CAST(v AS TIMESTAMP) IS NOT NULL"),
    ("BOOLEAN", "lower(v) IN ('true', 'false')"),
];
/// `1.0` and `1e3` are whole numbers to dbt.
const WHOLE: &str = r"(regexp_full_match(v, '[+-]?\d[\d_]*(\.0*)?')
    OR regexp_full_match(v, '[+-]?[\d.]+[eE][+-]?\d+') AND abs(TRY_CAST(v AS DOUBLE)) < 1e9 AND TRY_CAST(v AS DOUBLE) % 1 = 0)";
const OPTIONS: &str =
    r#"header = true, skip = 0, comment = '', quote = '"', escape = '"', nullstr = ['', 'null', 'NULL', 'Null']"#;

/// A database in memory, to look at the files with.
pub struct Seeds(Box<dyn Engine>);

impl Seeds {
    pub fn new() -> Result<Self> {
        engine::connect(&Config::default(), &Macros::default(), Access::FilesOnly).map(Self)
    }

    /// `in_project` is how the query will reach the file, once the project's folder is the working one.
    pub fn query(
        &self,
        path: &Path,
        in_project: &Path,
        configs: &Configs,
        private_columns: &[String],
    ) -> Result<SourceFile> {
        let shown = path.strip_prefix(".").unwrap_or(path).display().to_string();
        let separator = configs.get("delimiter").map_or(",".to_owned(), ToString::to_string);
        let delimiter = DuckDb.string(&separator);
        let read = |path: &Path, more: &str| {
            // The reader takes these characters for a glob.
            let path = path.display().to_string().replace('[', "[[]").replace('*', "[*]").replace('?', "[?]");
            format!("read_csv({}, delim = {delimiter}, {OPTIONS}, {more})", DuckDb.string(&path))
        };
        let unreadable = |error: engine::SqlError| {
            let privacy = Privacy::new(&configs.texts("tags"), private_columns);
            Problem::from(error).prefixed(&format!("cannot read the seed {shown}: ")).revealed(&privacy)
        };
        let names = header(path, &separator).map_err(|error| Problem::io("read", shown.as_ref(), &error))?;
        if names.is_empty() {
            return Err(Problem::new(format!("the seed {shown} has no column names in its first line")));
        }
        let columns = |types: &[String]| {
            let typed =
                names.iter().zip(types).map(|(name, own)| format!("{}: {}", DuckDb.string(name), DuckDb.string(own)));
            format!("auto_detect = false, columns = {{{}}}", typed.collect::<Vec<_>>().join(", "))
        };
        let as_text = read(path, &columns(&vec!["VARCHAR".to_owned(); names.len()]));
        let found = self.0.query(&types_query(&as_text, names.len())).map_err(unreadable)?;
        let declared = configs.get("column_types").map(pairs).unwrap_or_default();
        let types = names.iter().enumerate().map(|(at, name)| {
            let found = found.iter().find(|row| row[0] == Some(at.to_string())).and_then(|row| row[1].clone());
            let declared = declared.iter().find(|(column, _)| column.as_str() == Some(name));
            declared.map(|(_, own)| own.to_string()).or(found).unwrap_or("INTEGER".to_owned())
        });
        let sql = format!("SELECT * FROM {}", read(in_project, &columns(&types.collect::<Vec<_>>())));
        let (header, mut query) = (SourceFile::new(shown.clone(), names.join(",")), Derived::default());
        query.write(&sql, &header.into(), 0..0);
        Ok(query.into_file(&shown))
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
    Ok(fields.zip(('a'..='z').cycle()).map(name).filter(|_| !line.is_empty()).collect())
}

/// Each column's position and type. One that has no value at all is left out.
fn types_query(file: &str, columns: usize) -> String {
    let cases =
        TYPES.map(|(name, test)| format!("WHEN bool_and(({}) IS TRUE) THEN '{name}'", test.replace("{whole}", WHOLE)));
    let names: Vec<String> = (0..columns).map(|at| format!("c{at}")).collect();
    format!(
        "SELECT position, CASE {} ELSE 'VARCHAR' END
         FROM (SELECT DISTINCT unnest(range({columns})) AS position, trim(unnest([{names}])) AS v FROM {file} AS file({names}))
         WHERE v <> '' GROUP BY position",
        cases.join(" "),
        names = names.join(", ")
    )
}
