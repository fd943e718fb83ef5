//! What several fuzz targets share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::brackets::{CLOSING, OPENING};
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Place, Problem, Problems};
use rowgate_constraints::{Dialect, Parser, SearchPath, SyntaxError, TableName};
use rowgate_project::template::{Globals, Library, Scope, Templates};
use rowgate_project::{Config, Project, SourceFile};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    TempDir::with_prefix("rowgate-fuzz-").expect("the temporary folder is writable")
});

/// Writes a file in this process's own temporary folder, for a reader that takes only paths.
pub fn write(name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = FOLDER.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, contents).unwrap();
    path
}

/// Fails if some input has broken out of its place in the SQL. A bracket that is closed by one of
/// another kind breaks out of nothing, since the engine refuses it.
pub fn assert_one_statement(sql: &str) {
    let tokens = DuckDb.lexicon().code(sql);
    let mut depth = 0;
    for token in tokens.unwrap_or_else(|error| panic!("{error:?}: {sql}")) {
        depth += i32::from(token.is_any(OPENING)) - i32::from(token.is_any(CLOSING));
        assert!(depth >= 0 && !token.is(";"), "{sql}");
    }
    assert_eq!(depth, 0, "{sql}");
}

/// Fails if a report could not underline the place.
pub fn assert_in_line(place: &Place) {
    assert!(place.text.get(place.span.clone()).is_some(), "{place:?}");
}

pub fn assert_placed<'a>(problems: impl IntoIterator<Item = &'a Problem>) {
    let places = problems.into_iter().flat_map(|problem| &problem.place);
    places.for_each(|place| assert_in_line(place));
}

pub fn search_path() -> SearchPath {
    SearchPath {
        database: "warehouse".into(),
        schema: "main".into(),
    }
}

pub fn templates(library: Library) -> Templates {
    Templates::new(library, Globals::of(&Config::default(), &search_path()))
}

/// Renders a model, and fails if its text or its error maps back to no line.
pub fn render(templates: &Templates, model: &str, scope: Scope) {
    let file = Arc::new(SourceFile::new("a.sql".into(), model.into()));
    match templates.render(&file, scope).0 {
        Ok(file) => assert_in_line(&file.place(file.text.len() / 2..usize::MAX)),
        Err(problem) => assert_placed([&problem]),
    }
}

/// Finds tables from tokens alone, so that no engine is needed.
struct TokenParser(SearchPath);

impl Parser for TokenParser {
    fn lexicon(&self) -> Lexicon {
        Lexicon::default()
    }

    fn search_path(&self) -> &SearchPath {
        &self.0
    }

    fn tables_read(&self, queries: &[&str]) -> Vec<Result<Vec<TableName>, SyntaxError>> {
        let tables = |query: &&str| match self.lexicon().code(query) {
            Ok(tokens) => Ok(tables_in_tokens(&tokens)),
            Err(error) => Err(SyntaxError::new(error.message)),
        };
        queries.iter().map(tables).collect()
    }
}

/// A small dbt project, in which these files take the place of its own.
pub fn dbt_project(files: &[(&str, &str)]) -> (Option<Project>, Problems) {
    let profile = "p: {target: dev, outputs: {dev: {type: duckdb}}}";
    let own_files = [
        ("dbt_project.yml", "name: p\nprofile: p"),
        ("profiles.yml", profile),
        ("selectors.yml", ""),
        ("models/schema.yml", ""),
        ("models/a.sql", "select 1 as id"),
        ("models/mart/b.sql", "from {{ ref('a') }}"),
        ("seeds/s.csv", "id\n1"),
    ];
    for (name, text) in own_files.iter().chain(files) {
        write(name, text);
    }
    let mut config = Config {
        root: FOLDER.path().to_owned(),
        ..Config::default()
    };
    let mut problems = Problems::default();
    let setup = problems.note(rowgate_dbt::Setup::read(&mut config, false));
    let parser = TokenParser(search_path());
    let project = setup
        .flatten()
        .map(|setup| rowgate_dbt::read(&setup, &config, &parser, &mut problems));
    (project, problems)
}
