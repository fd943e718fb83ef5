//! The Jinja macros that templates can call. Each is a template of its own, compiled when it is
//! first called.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use minijinja::machinery::Token;
use rowgate_constraints::problem::{Place, Problem, Problems};

use super::Globals;
use super::error::problem_of;
use super::prepare::{self, Spanned};
use crate::SourceFile;
use crate::file::Derived;

/// What each macro is called in its own template, so that a call of its real name goes through the
/// library.
pub const ENTRY: &str = "__macro";
const BUILT_IN: [(&str, &str); 2] = [
    ("dbt", include_str!("dbt.jinja")),
    ("dbt_utils", include_str!("dbt_utils.jinja")),
];
const BLOCKS: [&str; 6] = [
    "macro",
    "test",
    "data_test",
    "materialization",
    "docs",
    "snapshot",
];

#[derive(Debug)]
pub struct Macro {
    /// Its name, after that of its package unless it is the project's own.
    pub key: String,
    pub file: Arc<SourceFile>,
    pub place: Place,
    /// Each parameter's name, and whether it has a default.
    pub parameters: Vec<(String, bool)>,
    /// Whether it reads `varargs` or `kwargs`.
    pub takes_more: bool,
    pub is_built_in: bool,
}

#[derive(Debug, Default)]
pub struct Library {
    macros: BTreeMap<String, Macro>,
    packages: BTreeSet<String>,
}

impl Library {
    pub fn built_in() -> Self {
        let mut library = Self::default();
        for (package, text) in BUILT_IN {
            let file = SourceFile::new(package.to_owned(), text.to_owned());
            library.add_file(file, Some(package), &mut Problems::default());
        }
        for found in library.macros.values_mut() {
            found.is_built_in = true;
        }
        library
    }

    /// Adds the file's macros and generic tests, and returns the text outside their blocks.
    pub fn add_file(
        &mut self,
        file: SourceFile,
        package: Option<&str>,
        problems: &mut Problems,
    ) -> SourceFile {
        self.packages.extend(package.map(str::to_owned));
        let file = Arc::new(file);
        let mut outside = Derived::default();
        let (tokens, error) = prepare::tokens(&file.text);
        if let Some(error) = &error {
            problems.push(problem_of(error).at(file.place(error.range().unwrap_or(0..0))));
        }
        let mut rest = tokens.as_slice();
        while let [(token, span), after @ ..] = rest {
            rest = after;
            match (token, after) {
                (Token::TemplateData(_), _) => {
                    outside.copy(&file, span.clone());
                    // The white space that a tag trims may have ended a comment.
                    outside.write("\n", &file, span.end..span.end);
                }
                (Token::BlockStart, [(Token::Ident(word), at), (Token::Ident(_), _), ..])
                    if BLOCKS.contains(word) =>
                {
                    let Some(end) = block_end(after, word) else {
                        // After a syntax error, the end may only have been cut off.
                        if error.is_none() {
                            let problem =
                                Problem::new(format!("this block has no `{{% end{word} %}}`"));
                            problems.push(problem.at(file.place(at.clone())));
                        }
                        break;
                    };
                    problems.note(self.add(&file, word, &after[1..=end], package));
                    rest = &after[end..];
                }
                _ => {}
            }
        }
        outside.into_file(&file.path)
    }

    /// `tokens` run from the block's name to the word that ends it.
    fn add(
        &mut self,
        file: &Arc<SourceFile>,
        word: &str,
        tokens: &[Spanned],
        package: Option<&str>,
    ) -> Result<(), Problem> {
        let [(_, at), body @ .., (_, end)] = tokens else {
            return Ok(());
        };
        let name = match (word, &file.text[at.clone()]) {
            ("macro", name) => name.to_owned(),
            ("test" | "data_test", name) => format!("test_{name}"),
            ("materialization", name) => format!("materialization_{name}"),
            _ => return Ok(()),
        };
        let key = package.map_or(name.clone(), |package| format!("{package}.{name}"));
        if let Some(Macro { place, .. }) = self.macros.get(&key) {
            let message = format!(
                "the macro `{name}` is also defined at {}:{}",
                place.file, place.line
            );
            // An installed package only adds to the built-in one of its name.
            let is_harmless = package.is_some() || word == "materialization";
            return if is_harmless {
                Ok(())
            } else {
                Err(Problem::new(message).at(file.place(at.clone())))
            };
        }
        let mut text = Derived::default();
        text.write(&format!("{{% macro {ENTRY}"), file, at.clone());
        prepare::copy(file, at.end..end.start, body, &mut text);
        text.write("endmacro %}", file, end.clone());
        let definition = Macro {
            key: key.clone(),
            file: Arc::new(text.into_file(&file.path)),
            place: file.place(at.clone()),
            parameters: parameters(body),
            takes_more: body
                .iter()
                .any(|(token, _)| matches!(token, Token::Ident("varargs" | "kwargs"))),
            is_built_in: false,
        };
        self.macros.insert(key, definition);
        Ok(())
    }

    pub fn get(&self, key: &str) -> Option<&Macro> {
        self.macros.get(key)
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.packages.contains(name)
    }

    /// The macro that `name` or `package.name` calls. A project's own versions come before the
    /// built-in ones.
    pub fn find(&self, name: &str, globals: &Globals) -> Option<&Macro> {
        let (package, short) = name.split_once('.').unwrap_or(("dbt", name));
        if globals.project.as_deref() == Some(package) {
            return self.get(short);
        }
        let found = self
            .get(name)
            .or_else(|| self.get(&format!("{package}.{short}")))?;
        if found.is_built_in
            && let Some(own) = self.dispatch(short, None)
        {
            return Some(own);
        }
        Some(found)
    }

    /// The version of a macro for DuckDB, as `adapter.dispatch` picks it: the project's own before
    /// the package's.
    pub fn dispatch(&self, name: &str, package: Option<&str>) -> Option<&Macro> {
        let version_in = |prefix: &str| {
            self.get(&format!("{prefix}duckdb__{name}"))
                .or_else(|| self.get(&format!("{prefix}default__{name}")))
        };
        if let Some(own) = version_in("") {
            return Some(own);
        }
        let package = package?;
        // The built-in macros have no versions for each adapter.
        let built_in = || {
            self.get(&format!("{package}.{name}"))
                .filter(|found| found.is_built_in)
        };
        version_in(&format!("{package}.")).or_else(built_in)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.macros.keys().map(String::as_str)
    }
}

/// The position of the word that ends the block, whose own word is the first of `tokens`.
fn block_end(tokens: &[Spanned], word: &str) -> Option<usize> {
    let mut depth = 1;
    let ends_block = |pair: &[Spanned]| {
        if let [(Token::BlockStart, _), (Token::Ident(other), _)] = pair {
            depth += i32::from(*other == word) - i32::from(other.strip_prefix("end") == Some(word));
        }
        depth == 0
    };
    tokens.windows(2).position(ends_block).map(|at| at + 1)
}

/// Each parameter's name, and whether it has a default. `tokens` start after the macro's name.
fn parameters(tokens: &[Spanned]) -> Vec<(String, bool)> {
    let mut parameters = Vec::new();
    for parameter in prepare::arguments(tokens) {
        if let [(Token::Ident(name), _), default @ ..] = parameter {
            parameters.push(((*name).to_owned(), !default.is_empty()));
        }
    }
    parameters
}
