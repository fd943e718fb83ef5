//! `materialized: external`, as a table with an export.
//!
//! In dbt the model is a view of its file, whose reader may type the columns anew. So the file is
//! first written to a scratch folder, and the table is what that reads back as. The gate judges the
//! table, and only then is the file put in its place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::{is_quoted, unquote};
use rowgate_constraints::problem::{Place, Problem, Result};
use rowgate_constraints::source::is_url;
use rowgate_project::export::{COMPRESSIONS, Export};
use rowgate_project::file::Derived;
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Scope, Templates};
use rowgate_project::values::named_pairs;
use rowgate_project::{Body, Compile, Database, Node};
use tempfile::TempDir;

use crate::unsupported::LEAVE_TO_DBT;

const FORMATS: [&str; 3] = ["parquet", "csv", "json"];
/// The options that make `COPY` write a folder, which cannot be replaced in one step.
const FOLDER_OPTIONS: [&str; 4] = [
    "partition_by",
    "per_thread_output",
    "file_size_bytes",
    "row_groups_per_file",
];
/// The options that dbt puts in quotes.
const TEXT_OPTIONS: [&str; 4] = ["delimiter", "quote", "escape", "null"];
/// The options of a CSV file's writer that its reader must know, with the name that they have there.
const CSV_OPTIONS: [(&str, &str); 11] = [
    ("delimiter", "delim"),
    ("delim", "delim"),
    ("sep", "delim"),
    ("quote", "quote"),
    ("escape", "escape"),
    ("null", "nullstr"),
    ("nullstr", "nullstr"),
    ("dateformat", "dateformat"),
    ("date_format", "dateformat"),
    ("timestampformat", "timestampformat"),
    ("timestamp_format", "timestampformat"),
];

/// Each option's value as SQL, by its name in lower case.
type Options = BTreeMap<String, String>;

pub fn add_to(
    node: &mut Node,
    settings: &NodeConfig,
    templates: &Templates,
    scope: &Scope,
) -> Result<()> {
    let place = settings
        .place("location")
        .or(settings.place("materialized"))
        .unwrap_or(node.body.place(None));
    let render = |value: &Value| {
        templates
            .render_text(&value.to_string(), &place, scope.clone())
            .0
    };
    let mut options = write_options(settings, render)?;
    let location = match settings.get("location") {
        Some(location) => render(location)?,
        None => {
            let root = templates
                .globals()
                .target
                .get_attr("external_root")
                .unwrap_or_default();
            let format = options.get("format").map_or(FORMATS[0], String::as_str);
            format!("{root}/{}.{format}", node.table.table())
        }
    };
    let format = complete_options(&mut options, &location, &place)?;

    let export = Export::prepared(&location, place);
    node.rewriters.push(Arc::new(RoundTrip {
        read_options: read_options(&format, &options, settings),
        has_header: options
            .get("header")
            .is_none_or(|flag| !["0", "false"].contains(&unquote(flag).to_lowercase().as_str())),
        write_options: Vec::from_iter(
            options
                .iter()
                .map(|(name, value)| format!("{name} {value}")),
        )
        .join(", "),
        file_name: Path::new(&location).file_name().unwrap_or_default().into(),
        format,
        written: export.prepared.clone().unwrap_or_default(),
        scratch: OnceLock::new(),
    }));
    node.write.exports.push(export);
    Ok(())
}

/// Those under `options`, and the two that may also be settings of their own.
fn write_options(
    settings: &NodeConfig,
    render: impl Fn(&Value) -> Result<String>,
) -> Result<Options> {
    let mut given = settings.get("options").map(named_pairs).unwrap_or_default();
    for name in ["format", "delimiter"] {
        given.extend(
            settings
                .get(name)
                .map(|value| (name.to_owned(), value.clone())),
        );
    }
    let mut options = Options::new();
    for (name, value) in given {
        let (name, mut value) = (name.to_lowercase(), render(&value)?);
        if TEXT_OPTIONS.contains(&name.as_str()) && !is_quoted(&value, '\'') {
            value = DuckDb.string(&value);
        }
        options.insert(name, value);
    }
    Ok(options)
}

/// Adds what the file's name implies, and gives the format.
fn complete_options(options: &mut Options, location: &str, place: &Place) -> Result<String> {
    let refuse = |what: String| {
        Problem::new(format!("an `external` model {what} is not supported"))
            .help(LEAVE_TO_DBT)
            .at(place.clone())
    };
    if is_url(location) {
        return Err(refuse("that is not on this machine".to_owned()));
    }
    if let Some(name) = FOLDER_OPTIONS
        .iter()
        .find(|name| options.contains_key(**name))
    {
        return Err(refuse(format!("with `{name}`")));
    }
    let mut name = location.to_lowercase();
    for (ending, compression) in COMPRESSIONS {
        if let Some(plain) = name.strip_suffix(ending) {
            name = plain.to_owned();
            options
                .entry("compression".to_owned())
                .or_insert(compression.to_owned());
        }
    }
    let by_default = if options.contains_key("delimiter") {
        "csv"
    } else {
        "parquet"
    };
    let implied = Path::new(&name)
        .extension()
        .map_or(by_default.into(), |ending| ending.to_string_lossy());
    let format = unquote(
        options
            .entry("format".to_owned())
            .or_insert(implied.into_owned()),
    )
    .to_lowercase();
    if !FORMATS.contains(&format.as_str()) {
        return Err(refuse(format!("in the format `{format}`")));
    }
    Ok(format)
}

fn read_options(format: &str, written_with: &Options, settings: &NodeConfig) -> Options {
    let mut options = Options::new();
    let mut carry_over = |written: &str, read: &str| {
        options.extend(
            written_with
                .get(written)
                .map(|value| (read.to_owned(), DuckDb.string(&unquote(value)))),
        );
    };
    if format == "csv" {
        CSV_OPTIONS
            .into_iter()
            .for_each(|(written, read)| carry_over(written, read));
    }
    if format != "parquet" {
        carry_over("compression", "compression");
    }
    for (name, value) in settings
        .get(&format!("{format}_read_options"))
        .map(named_pairs)
        .unwrap_or_default()
    {
        let name = name.to_lowercase();
        let usual_name = CSV_OPTIONS
            .iter()
            .find(|(other, _)| *other == name)
            .map(|(_, read)| (*read).to_owned());
        options.insert(
            usual_name.unwrap_or(name),
            value
                .as_str()
                .map_or(value.to_string(), |text| DuckDb.string(text)),
        );
    }
    options
}

#[derive(Debug)]
struct RoundTrip {
    format: String,
    write_options: String,
    read_options: Options,
    has_header: bool,
    file_name: PathBuf,
    /// Tells the export where the file is.
    written: Arc<OnceLock<PathBuf>>,
    /// Removed with the project, once the run is over.
    scratch: OnceLock<TempDir>,
}

impl Compile for RoundTrip {
    fn compile(&self, body: Body, _: bool, database: &dyn Database) -> Result<Body> {
        let folder = TempDir::with_prefix("rowgate-")
            .map_err(|error| Problem::io("write to", &std::env::temp_dir(), &error))?;
        let path = self
            .scratch
            .get_or_init(|| folder)
            .path()
            .join(&self.file_name);
        database.copy_to(&format!("{}\n", body.query()), &path, &self.write_options)?;
        self.written.get_or_init(|| path.clone());
        // A file with no rows and no header does not even name its columns.
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            return Ok(body.wrapped("SELECT * FROM (", "\n) LIMIT 0"));
        }

        let mut options = self.read_options.clone();
        if !self.has_header && !options.contains_key("header") {
            let names = database
                .columns(body.query())?
                .into_iter()
                .map(|(name, _)| DuckDb.string(&name));
            options.insert("header".to_owned(), "false".to_owned());
            options
                .entry("names".to_owned())
                .or_insert(format!("[{}]", Vec::from_iter(names).join(", ")));
        }
        let options: String = options
            .iter()
            .map(|(name, value)| format!(", {name} = {value}"))
            .collect();
        let path = DuckDb.string(&rowgate_constraints::source::literal_pattern(
            &path.display().to_string(),
        ));
        let (own, mut query) = (Arc::new(body.file), Derived::default());
        query.write(
            &format!("SELECT * FROM read_{}({path}{options})", self.format),
            &own,
            body.query,
        );
        Body::new(query.into_file(&own.path), body.checks, database.lexicon())
    }
}
