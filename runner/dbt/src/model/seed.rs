//! A seed as a query on its CSV file, with the column types that dbt would give it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::unquote;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::literal_pattern;
use rowgate_constraints::{Cell, Dialect};
use rowgate_project::file::Derived;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::values::pairs;
use rowgate_project::{Body, Compile, Database, SourceFile};

use super::seed_types::{NUMBER_MARKS, SeedType};

const MAX_HEADER_BYTES: u64 = 1 << 20;
/// The CSV reader takes a delimiter of one byte, and a seed's may be any text. This stands for it.
const UNIT_SEPARATOR: u8 = 0x1f;
const OPTIONS: &str =
    "header = true, skip = 0, comment = '', nullstr = ['', 'null', 'NULL', 'Null']";
const DOUBLE_QUOTES: &str = r#"auto_detect = false, quote = '"', escape = '"'"#;

#[derive(Debug, Clone)]
pub struct Seed {
    /// As messages show it.
    shown_path: String,
    /// How the query reaches the file, once the project's folder is the working one.
    path_in_project: String,
    separator: String,
    names: Vec<String>,
    /// From `column_types`, by the column's position.
    declared_types: HashMap<usize, String>,
    /// Whether dbt would have DuckDB read the file, and not read it itself.
    is_fast: bool,
}

impl Seed {
    /// Reads no more than the header.
    pub fn read(path: &Path, in_project: &Path, settings: &NodeConfig) -> Result<Self> {
        let shown_path = path.strip_prefix(".").unwrap_or(path).display().to_string();
        let separator = settings
            .get("delimiter")
            .map_or(",".to_owned(), ToString::to_string);
        let mut names = header(path, &separator)
            .map_err(|error| Problem::io("read", shown_path.as_ref(), &error))?;
        if names.is_empty() {
            return Err(Problem::new(format!(
                "the seed {shown_path} has no column names in its first line"
            )));
        }
        let mut declared_types = HashMap::new();
        for (name, sql_type) in settings.get("column_types").map(pairs).unwrap_or_default() {
            let position = names.iter().position(|own| *own == name.to_string());
            declared_types.extend(position.map(|at| (at, sql_type.to_string())));
        }
        if settings.is("quote_columns", "false") {
            names = names.iter().map(|name| unquote(name.trim())).collect();
        }
        Ok(Self {
            shown_path,
            path_in_project: in_project.display().to_string(),
            separator,
            names,
            declared_types,
            is_fast: !settings.is("fast", "false"),
        })
    }

    /// What stands for its query until the types are known.
    pub fn provisional_body(&self) -> Body {
        Body::provisional(self.at_header("SELECT"), Vec::new())
    }

    /// An error in this query points to the seed's header.
    fn at_header(&self, query: &str) -> SourceFile {
        let header = SourceFile::new(self.shown_path.clone(), self.names.join(","));
        let mut file = Derived::default();
        file.write(query, &header.into(), 0..0);
        file.into_file(&self.shown_path)
    }

    /// A row of the wrong length is left for the query to report.
    fn types(&self, text: &str) -> Vec<SeedType> {
        let mut types = vec![None; self.names.len()];
        for_each_record(text, &self.separator, true, |record| {
            for (known, value) in types
                .iter_mut()
                .zip(record)
                .filter(|(known, _)| **known != Some(SeedType::Text))
            {
                if let Some(own) = SeedType::of(value, self.is_fast) {
                    *known = Some(known.map_or(own, |known: SeedType| known.and(own)));
                }
            }
        });
        // dbt makes a column with no values INTEGER.
        types
            .into_iter()
            .map(|found| found.unwrap_or(SeedType::Integer))
            .collect()
    }

    fn sql_type(&self, position: usize, inferred: SeedType) -> &str {
        self.declared_types
            .get(&position)
            .map_or(inferred.sql(), String::as_str)
    }

    fn file_arguments(&self) -> String {
        let path = DuckDb.string(&literal_pattern(&self.path_in_project));
        format!(
            "{path}, delim = {}, {OPTIONS}",
            DuckDb.string(&self.separator)
        )
    }

    fn reader(&self, options: &str, sql_type: impl Fn(usize) -> String) -> String {
        let column = |(at, name): (usize, &String)| {
            format!("{}: {}", DuckDb.string(name), DuckDb.string(&sql_type(at)))
        };
        format!(
            "read_csv({}, {options}, columns = {{{}}})",
            self.file_arguments(),
            Vec::from_iter(self.names.iter().enumerate().map(column)).join(", ")
        )
    }

    /// dbt lets DuckDB guess how values are quoted. That takes time, and matters in few files.
    fn fast_query(
        &self,
        text: &str,
        types: &[SeedType],
        database: &dyn Database,
    ) -> Result<String> {
        let marks = [
            format!("{}'", self.separator),
            "\n'".to_owned(),
            "\\\"".to_owned(),
        ];
        let may_have_other_quotes = marks.iter().any(|mark| text.contains(mark));
        let options = if may_have_other_quotes {
            self.guessed_quotes(database)?
        } else {
            DOUBLE_QUOTES.to_owned()
        };
        let reader = self.reader(&options, |at| self.sql_type(at, types[at]).to_owned());
        Ok(format!("SELECT * FROM {reader}"))
    }

    fn guessed_quotes(&self, database: &dyn Database) -> Result<String> {
        let sniffer = format!("sniff_csv({})", self.file_arguments());
        let guessed = database
            .run(&format!("SELECT Quote, Escape FROM {sniffer}"))?
            .rows
            .concat();
        let mark = |at: usize| match guessed.get(at) {
            Some(Cell::Text(mark)) if mark != "(empty)" => DuckDb.string(mark),
            _ => DuckDb.string(""),
        };
        Ok(format!(
            "auto_detect = false, quote = {}, escape = {}",
            mark(0),
            mark(1)
        ))
    }

    /// dbt's own reader takes more spellings of a number and of null, and fills up a short row.
    fn slow_query(&self, types: &[SeedType]) -> String {
        let column = |(at, name): (usize, &String)| {
            let name = DuckDb.identifier(name);
            let mut value =
                format!("CASE WHEN lower(trim({name})) NOT IN ('', 'null') THEN {name} END");
            if !self.declared_types.contains_key(&at) && types[at].is_number() {
                value = format!("translate({value}, '{NUMBER_MARKS}, ', '')");
            }
            format!(
                "CAST({value} AS {}) AS {name}",
                self.sql_type(at, types[at])
            )
        };
        let reader = self.reader(
            &format!("{DOUBLE_QUOTES}, null_padding = true, parallel = false"),
            |_| "VARCHAR".to_owned(),
        );
        format!(
            "SELECT {} FROM {reader}",
            Vec::from_iter(self.names.iter().enumerate().map(column)).join(", ")
        )
    }
}

impl Compile for Seed {
    fn compile(&self, parsed: Body, _: bool, database: &dyn Database) -> Result<Body> {
        let bytes = std::fs::read(&self.path_in_project)
            .map_err(|error| Problem::io("read", self.shown_path.as_ref(), &error))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let types = self.types(&text);
        let query = if self.is_fast {
            self.fast_query(&text, &types, database)?
        } else {
            self.slow_query(&types)
        };
        Body::new(self.at_header(&query), parsed.checks, database.lexicon())
    }
}

fn for_each_record(
    text: &str,
    separator: &str,
    skips_header: bool,
    mut visit: impl FnMut(&csv::StringRecord),
) {
    let (text, delimiter) = match separator.as_bytes() {
        [byte] => (std::borrow::Cow::Borrowed(text), *byte),
        _ => (
            text.replace(separator, &char::from(UNIT_SEPARATOR).to_string())
                .into(),
            UNIT_SEPARATOR,
        ),
    };
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(skips_header)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    // Text in memory, with rows of any length, leaves the reader nothing to fail on.
    while reader.read_record(&mut record).unwrap_or(false) {
        visit(&record);
    }
}

/// The names in the first line. As in dbt, one that is empty gets its column's letter, and one that
/// is repeated gets a number.
fn header(path: &Path, separator: &str) -> std::io::Result<Vec<String>> {
    let mut bytes = Vec::new();
    BufReader::new(File::open(path)?.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let line = text.split(['\r', '\n']).next().unwrap_or_default();
    let mut names = Vec::<String>::new();
    for_each_record(line, separator, false, |fields| {
        for (field, letter) in fields.iter().zip(('a'..='z').cycle()) {
            let first = if field.is_empty() {
                letter.to_string()
            } else {
                field.replace(char::from(UNIT_SEPARATOR), separator)
            };
            let numbered = (2..).map(|number| format!("{first}_{number}"));
            let free = std::iter::once(first.clone())
                .chain(numbered)
                .find(|name| !names.contains(name));
            names.extend(free);
        }
    });
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_may_have_quotes_blanks_repeats_and_any_delimiter() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for delimiter in [",", "\t", "§"] {
            let text = "\u{feff}id|\"x|\"\"y\"\"\"||\"\"|id\r\n1".replace('|', delimiter);
            std::fs::write(&file, text).unwrap();
            let names = header(file.path(), delimiter).unwrap();
            assert_eq!(
                names,
                ["id", &format!("x{delimiter}\"y\""), "c", "d", "id_2"]
            );
        }
        std::fs::write(&file, "\nid\n").unwrap();
        assert!(Seed::read(file.path(), file.path(), &NodeConfig::default()).is_err());
    }
}
