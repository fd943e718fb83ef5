//! A seed as a query on its CSV file, with the column types that dbt would give it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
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

/// Each type, with the condition that every value `v` of a column must meet to have it. As in dbt,
/// the first that fits is taken. Unlike in dbt, a whole number may be too large for INTEGER.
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
    pub fn read(path: &Path, in_project: &Path, node_config: &NodeConfig) -> Result<Self> {
        let shown_path = path.strip_prefix(".").unwrap_or(path).display().to_string();
        let separator = node_config
            .get("delimiter")
            .map_or(",".to_owned(), ToString::to_string);
        let names = header(path, &separator)
            .map_err(|error| Problem::io("read", shown_path.as_ref(), &error))?;
        if names.is_empty() {
            return Err(Problem::new(format!(
                "the seed {shown_path} has no column names in its first line"
            )));
        }
        let declared = node_config
            .get("column_types")
            .map(pairs)
            .unwrap_or_default();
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

    /// The query on `reader`. An error in it points to the seed's header.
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
        // dbt makes a column with no values INTEGER.
        let mut types = vec!["INTEGER"; self.names.len()];
        for row in &found {
            if let [Some(position), Some(inferred)] = row.as_slice()
                && let Ok(position) = position.parse::<usize>()
                && let Some(column_type) = types.get_mut(position)
            {
                *column_type = inferred;
            }
        }
        for (name, column_type) in self.names.iter().zip(&mut types) {
            if let Some(declared) = self.declared_types.get(name) {
                *column_type = declared;
            }
        }
        Ok(self.select_from(&self.reader(&types)))
    }
}

/// The names in the first line. One that is empty gets its column's letter, as in dbt.
fn header(path: &Path, separator: &str) -> std::io::Result<Vec<String>> {
    let mut bytes = Vec::new();
    BufReader::new(File::open(path)?.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let line = text.split(['\r', '\n']).next().unwrap_or_default();
    // The CSV reader takes a delimiter of one byte, and a seed's may be any character. No line
    // holds a line break, so that can stand for it.
    let delimiter = separator.chars().next().unwrap_or(',');
    let line = line.replace(delimiter, "\r");
    let mut fields = csv::StringRecord::new();
    csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(b'\r')
        .terminator(csv::Terminator::Any(b'\n'))
        .from_reader(line.as_bytes())
        .read_record(&mut fields)?;
    let mut names = Vec::new();
    for (field, letter) in fields.iter().zip(('a'..='z').cycle()) {
        if field.is_empty() {
            names.push(letter.to_string());
        } else {
            names.push(field.replace('\r', &delimiter.to_string()));
        }
    }
    Ok(names)
}

/// A query for each column's position and type. A column with no values is left out.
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

#[cfg(test)]
mod tests {
    use minijinja::context;
    use rowgate_constraints::lexer::Lexicon;

    use super::*;

    /// Answers any query with these positions and types, or fails if there are none.
    struct FakeDatabase(&'static [[&'static str; 2]]);

    impl Database for FakeDatabase {
        fn lexicon(&self) -> Lexicon {
            Lexicon::default()
        }

        fn query(&self, _: &str) -> Result<Vec<Vec<Option<String>>>> {
            if self.0.is_empty() {
                return Err(Problem::new("no such file"));
            }
            let row = |row: &[&str; 2]| row.map(|cell| Some(cell.to_owned())).to_vec();
            Ok(self.0.iter().map(row).collect())
        }
    }

    fn seed(text: &str, settings: minijinja::Value) -> Result<Seed> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let place = SourceFile::new(String::new(), String::new()).place(0..0);
        let mut node_config = NodeConfig::default();
        for (name, value) in pairs(&settings) {
            node_config.set(&name.to_string(), value, place.clone());
        }
        Seed::read(file.path(), Path::new("seeds/shops.csv"), &node_config)
    }

    #[test]
    fn a_declared_type_overrides_the_inferred_one_and_an_empty_column_is_integer() {
        let settings = context! { column_types => context! { zip => "text" } };
        let seed = seed("opened,zip,blank\n", settings).unwrap();
        let query = seed
            .query(&FakeDatabase(&[["1", "INTEGER"], ["0", "DATE"]]))
            .unwrap()
            .text;
        assert!(
            query.starts_with("SELECT * FROM read_csv('seeds/shops.csv'"),
            "{query}"
        );
        assert!(
            query.ends_with("{'opened': 'DATE', 'zip': 'text', 'blank': 'INTEGER'})"),
            "{query}"
        );
    }

    #[test]
    fn an_error_of_the_database_names_the_seed() {
        let seed = seed("id\n", context! {}).unwrap();
        let problem = seed.query(&FakeDatabase(&[])).unwrap_err();
        assert_eq!(
            problem.message,
            format!("cannot read the seed {}: no such file", seed.shown_path)
        );
    }

    #[test]
    fn the_header_may_have_quotes_blanks_and_any_delimiter() {
        for delimiter in [",", "\t", "§"] {
            let header = "\u{feff}id|\"x|\"\"y\"\"\"||\"\"\r\n1".replace('|', delimiter);
            let names = seed(&header, context! { delimiter }).unwrap().names;
            assert_eq!(names, ["id", &format!("x{delimiter}\"y\""), "c", "d"]);
        }
        assert!(seed("\nid\n", context! {}).is_err());
    }
}
