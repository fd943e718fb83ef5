//! `@export`: a file that a published table is also written to.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use glob::{MatchOptions, Pattern};
use rowgate_constraints::lexer::{Lexicon, TokenKind, unquote};
use rowgate_constraints::problem::{Place, Problem, Problems, Result};
use rowgate_constraints::source::is_url;

use crate::paths::normalized;

/// Each ending, and the options of DuckDB's `COPY` that write such a file.
const FORMATS: [(&str, &str); 6] = [
    (".parquet", "FORMAT parquet"),
    (".csv", "FORMAT csv, HEADER"),
    (".tsv", "FORMAT csv, HEADER, DELIMITER '\t'"),
    (".json", "FORMAT json, ARRAY"),
    (".jsonl", "FORMAT json"),
    (".ndjson", "FORMAT json"),
];
/// Each ending of a compressed file, and what `COPY` calls that compression.
pub const COMPRESSIONS: [(&str, &str); 2] = [(".gz", "gzip"), (".zst", "zstd")];

/// As in DuckDB, only `**` goes into folders.
const WITHIN_FOLDERS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

#[derive(Debug, Clone)]
pub struct Export {
    /// From the project's folder.
    pub path: PathBuf,
    /// The options of DuckDB's `COPY`.
    pub options: String,
    pub is_parquet: bool,
    pub place: Place,
    /// Set if compiling the node writes the file somewhere else, from where it is only copied.
    pub prepared: Option<Arc<OnceLock<PathBuf>>>,
}

impl Export {
    pub fn parse(path: &str, place: Place) -> Result<Self> {
        if is_url(path) {
            return Err(Problem::new(
                "an export must be a file on this machine, where it can be replaced in one step",
            )
            .help("write it to a folder, and copy it from there"));
        }
        if path
            .split_once(',')
            .is_some_and(|(first, _)| Self::is_path(first.trim()))
        {
            return Err(Problem::new("this line names several files")
                .help("give each an `@export` of its own"));
        }
        let options = options_for(path).ok_or_else(|| {
            let endings = FORMATS.map(|(ending, _)| ending).join(", ");
            Problem::new(format!(
                "the name `{path}` does not say which format to write"
            ))
            .help(format!(
                "end it in one of {endings}; text may have .gz or .zst after that"
            ))
        })?;
        Ok(Self {
            path: normalized(path),
            is_parquet: options == FORMATS[0].1,
            options,
            place,
            prepared: None,
        })
    }

    pub fn prepared(path: &str, place: Place) -> Self {
        Self {
            path: normalized(path),
            options: String::new(),
            is_parquet: false,
            place,
            prepared: Some(Arc::default()),
        }
    }

    pub fn is_path(text: &str) -> bool {
        options_for(text).is_some()
    }
}

fn options_for(path: &str) -> Option<String> {
    let name = path.to_lowercase();
    let of_format = |name: &str, formats: &[(&str, &'static str)]| {
        let format = formats.iter().find(|(ending, _)| name.ends_with(ending));
        format.map(|(_, options)| *options)
    };
    for (ending, compression) in COMPRESSIONS {
        if let Some(plain) = name.strip_suffix(ending) {
            let options = of_format(plain, &FORMATS[1..])?;
            return Some(format!("{options}, COMPRESSION {compression}"));
        }
    }
    of_format(&name, &FORMATS).map(str::to_owned)
}

/// Refuses an export that would overwrite another, or a file that a model reads. Each model is given
/// by its name, its query and its exports.
pub(crate) fn refuse_overwrites(
    models: &[(&str, &str, &[Export])],
    lexicon: Lexicon,
    problems: &mut Problems,
) {
    let mut exports = models
        .iter()
        .flat_map(|(_, _, exports)| *exports)
        .peekable();
    if exports.peek().is_none() {
        return;
    }
    let mut read = Vec::new();
    for (name, query, _) in models {
        read.extend(
            files_named(query, lexicon)
                .into_iter()
                .map(|glob| (name, glob)),
        );
    }
    let mut taken = HashMap::new();
    for export in exports {
        let is_export = |glob: &Pattern| glob.matches_path_with(&export.path, WITHIN_FOLDERS);
        let problem = if let Some((reader, _)) = read.iter().find(|(_, glob)| is_export(glob)) {
            Problem::new(format!(
                "this export would write a file that {reader} reads"
            ))
            .help("export it elsewhere; to build on this model, read its table")
        } else if let Some(other) = taken.insert(&export.path, &export.place.file) {
            Problem::new(format!("{other} exports to this file too")).help("give it another name")
        } else {
            continue;
        };
        problems.push(problem.at(export.place.clone()));
    }
}

/// The strings in a query that may be paths or globs.
fn files_named(query: &str, lexicon: Lexicon) -> Vec<Pattern> {
    let tokens = lexicon.code(query).unwrap_or_default();
    let strings = tokens
        .iter()
        .filter(|token| token.kind == TokenKind::String);
    strings
        .map(|string| unquote(string.text))
        .filter(|text| text.contains('/') || Export::is_path(text))
        .filter_map(|path| Pattern::new(&normalized(&path).to_string_lossy()).ok())
        .collect()
}
