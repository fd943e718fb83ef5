//! The Jinja macros that templates can call. Each is a template of its own, compiled when it is
//! first called.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use minijinja::machinery::Token;
use rowgate_constraints::problem::{Place, Problem, Problems};

use super::error::problem_of;
use super::prepare::{self, Spanned};
use crate::SourceFile;
use crate::file::Derived;

/// What each macro is called in its own template, so that a call of its real name goes through the
/// library.
pub const ENTRY: &str = "__macro";
const DBT: &str = "dbt";
const ADAPTER: &str = "adapter";
const BUILT_IN: [(&str, &str); 5] = [
    (ADAPTER, include_str!("macros/adapter.jinja")),
    (DBT, include_str!("macros/dbt.jinja")),
    (DBT, include_str!("macros/dbt_sql.jinja")),
    ("dbt_utils", include_str!("macros/dbt_utils.jinja")),
    (
        "dbt_expectations",
        include_str!("macros/dbt_expectations.jinja"),
    ),
];
const BLOCKS: [&str; 6] = [
    "macro",
    "test",
    "data_test",
    "materialization",
    "docs",
    "snapshot",
];
/// What `adapter.dispatch` puts before a macro's name, in the order that it tries them.
const VERSIONS: [&str; 2] = ["duckdb__", "default__"];

#[derive(Debug, Clone)]
pub struct Macro {
    /// Its name, after that of its package unless it is the project's own.
    pub key: String,
    /// Each parameter's name, and whether it has a default.
    pub parameters: Vec<(String, bool)>,
    /// Whether it reads `varargs` or `kwargs`.
    pub takes_more: bool,
    pub is_built_in: bool,
    /// Whether it only passes its arguments on to the version that `adapter.dispatch` picks.
    dispatches: bool,
    file: Arc<SourceFile>,
    name: Range<usize>,
    /// From its name to the word that ends it.
    body: Range<usize>,
    /// Where the tag that holds its parameters ends.
    head_end: usize,
    template: OnceLock<Arc<SourceFile>>,
}

impl Macro {
    pub fn place(&self) -> Place {
        self.file.place(self.name.clone())
    }

    pub fn package(&self) -> Option<&str> {
        self.key.split_once('.').map(|(package, _)| package)
    }

    /// A hash of its text, in which white space does not count.
    pub fn fingerprint(&self) -> String {
        let text: String = self.file.text[self.body.clone()]
            .split_whitespace()
            .collect();
        format!("{:x}", md5::compute(text))
    }

    /// The template that defines it as [`ENTRY`].
    pub fn template(&self) -> &SourceFile {
        self.template.get_or_init(|| {
            let (file, name) = (&self.file, &self.name);
            let mut text = Derived::default();
            text.write(&format!("{{% macro {ENTRY}"), file, name.clone());
            if self.dispatches {
                text.copy(file, self.body.start..self.head_end);
                text.write(&self.dispatch_call(), file, name.clone());
            } else {
                text.copy(file, self.body.clone());
            }
            text.write("endmacro %}", file, self.body.end..self.body.end);
            Arc::new(prepare::whole(&Arc::new(text.into_file(&file.path))))
        })
    }

    fn dispatch_call(&self) -> String {
        let (package, name) = self.key.split_once('.').unwrap_or((DBT, &self.key));
        let arguments: Vec<&str> = self
            .parameters
            .iter()
            .map(|(name, _)| name.as_str())
            .collect();
        let arguments = arguments.join(", ");
        format!("{{{{ return(adapter.dispatch('{name}', '{package}')({arguments})) }}}}{{% ")
    }
}

/// Whose macros a bare name means.
#[derive(Debug, Clone, Copy, Default)]
pub struct SearchOrder<'a> {
    /// The name of a dbt project, by which its own macros may be called too.
    pub project: Option<&'a str>,
    /// The package that comes before the project.
    pub first: Option<&'a str>,
    /// The package that comes after the project, and before dbt.
    pub last: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Library {
    macros: BTreeMap<String, Macro>,
    packages: BTreeSet<String>,
    /// For a namespace, the packages that `adapter.dispatch` searches in place of the usual ones.
    pub dispatch_orders: BTreeMap<String, Vec<String>>,
}

impl Library {
    /// dbt's macros, and those of the built-in packages that are not among the `installed`.
    pub fn built_in(installed: &[&str]) -> Self {
        let mut library = Self::default();
        for (package, text) in BUILT_IN {
            if !installed.contains(&package) {
                let file = SourceFile::new(package.to_owned(), text.to_owned());
                library.add_file(file, Some(package), &mut Problems::default());
            }
        }
        // As in dbt, a project overrides `hash` by defining `default__hash`.
        let mut defaults = Vec::new();
        for found in library.macros.values_mut() {
            found.is_built_in = true;
            if let Some((package, name)) = found.key.split_once('.')
                && package != ADAPTER
                && !name.starts_with('_')
            {
                let key = format!("{package}.default__{name}");
                defaults.push((
                    key.clone(),
                    Macro {
                        key,
                        ..found.clone()
                    },
                ));
                found.dispatches = true;
            }
        }
        library.macros.extend(defaults);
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
            ("materialization", name) if is_for_duckdb(body) => format!("materialization_{name}"),
            _ => return Ok(()),
        };
        let key = package.map_or(name.clone(), |package| format!("{package}.{name}"));
        if let Some(place) = self.macros.get(&key).map(Macro::place) {
            let message = format!(
                "the macro `{name}` is also defined at {}:{}",
                place.file, place.line
            );
            return if word == "materialization" {
                Ok(())
            } else {
                Err(Problem::new(message).at(file.place(at.clone())))
            };
        }
        let head_end = body
            .iter()
            .find(|(token, _)| matches!(token, Token::BlockEnd));
        let definition = Macro {
            key: key.clone(),
            parameters: parameters(body),
            takes_more: body
                .iter()
                .any(|(token, _)| matches!(token, Token::Ident("varargs" | "kwargs"))),
            is_built_in: false,
            dispatches: false,
            file: Arc::clone(file),
            name: at.clone(),
            body: at.end..end.start,
            head_end: head_end.map_or(at.end, |(_, span)| span.end),
            template: OnceLock::new(),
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

    /// The macro that `name` or `package.name` calls.
    pub fn find(&self, name: &str, order: SearchOrder) -> Option<&Macro> {
        if let Some((package, name)) = name.split_once('.') {
            return self.in_package(package, name, order);
        }
        let in_package = |package: Option<&str>| self.in_package(package?, name, order);
        in_package(order.first)
            .or_else(|| self.get(name))
            .or_else(|| in_package(order.last))
            .or_else(|| in_package(Some(DBT)))
    }

    fn in_package(&self, package: &str, name: &str, order: SearchOrder) -> Option<&Macro> {
        if order.project == Some(package) {
            return self.get(name);
        }
        // Each of dbt's macros has one version here, which is the one for DuckDB.
        match name.strip_prefix(VERSIONS[0]).filter(|_| package == DBT) {
            Some(name) => self.get(&format!("{DBT}.{}{name}", VERSIONS[1])),
            None => self.get(&format!("{package}.{name}")),
        }
    }

    /// The version of a macro for DuckDB, as `adapter.dispatch` picks it.
    pub fn dispatch(
        &self,
        name: &str,
        namespace: Option<&str>,
        order: SearchOrder,
    ) -> Option<&Macro> {
        let versions = VERSIONS.map(|prefix| format!("{prefix}{name}"));
        let own = || versions.iter().find_map(|name| self.get(name));
        let in_package = |package: &str| {
            versions
                .iter()
                .find_map(|name| self.in_package(package, name, order))
        };
        if let Some(packages) = namespace.and_then(|namespace| self.dispatch_orders.get(namespace))
        {
            return packages.iter().find_map(|package| in_package(package));
        }
        match namespace.filter(|namespace| self.has_package(namespace)) {
            Some(namespace) => own().or_else(|| in_package(namespace)),
            None => versions.iter().find_map(|name| self.find(name, order)),
        }
    }

    /// The keys that a template may call, without those that are there for other macros.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let keys = self.macros.keys().map(String::as_str);
        keys.filter(|key| !key.contains("__") && !key.contains("._"))
    }
}

/// Whether a materialization is the default or DuckDB's. `tokens` start after its name.
fn is_for_duckdb(tokens: &[Spanned]) -> bool {
    let mut head = tokens
        .iter()
        .take_while(|(token, _)| !matches!(token, Token::BlockEnd));
    head.any(|(token, _)| matches!(token, Token::Ident("default") | Token::Str("duckdb")))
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
