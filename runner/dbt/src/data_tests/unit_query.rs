//! The query of a unit test: its model on the given rows, compared with the expected ones.

use std::sync::{Arc, OnceLock};

use minijinja::Value;
use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_project::data_test::LateQuery;
use rowgate_project::ephemeral::Ephemerals;
use rowgate_project::template::python::text;
use rowgate_project::template::{JinjaRelation, Scope, Templates};
use rowgate_project::{Body, Database, SourceFile};

/// The column that says how a row differs.
pub const DIFFERENCE: &str = "__difference";

/// Each column's name and type.
type Columns = [(String, String)];

#[derive(Debug)]
pub enum Fixture {
    /// Each row's values by name. A column that is left out is NULL.
    Rows(Vec<Vec<(String, Value)>>),
    Query(String),
}

#[derive(Debug)]
pub struct Input {
    pub real: JinjaRelation,
    /// The name that the model reads in place of the real relation.
    pub cte: String,
    pub fixture: Fixture,
}

#[derive(Debug)]
pub struct UnitQuery {
    pub name: String,
    pub templates: Arc<Templates>,
    pub ephemerals: Arc<Ephemerals>,
    pub file: Arc<SourceFile>,
    pub scope: Scope,
    pub inputs: Vec<Input>,
    pub expected: Fixture,
    pub sql: OnceLock<Result<String>>,
}

impl LateQuery for UnitQuery {
    fn sql(&self, database: &dyn Database) -> Result<String> {
        let in_test =
            |problem: Problem| problem.prefixed(&format!("in the unit test {}: ", self.name));
        self.sql
            .get_or_init(|| self.differences(database).map_err(in_test))
            .clone()
    }
}

impl UnitQuery {
    fn differences(&self, database: &dyn Database) -> Result<String> {
        let actual = self.model_on_fixtures(database)?;
        let mut columns = database.columns(&actual)?;
        // As in dbt, only the columns that the first expected row names are compared.
        if let Fixture::Rows(rows) = &self.expected
            && let Some(first) = rows.first()
        {
            refuse_unknown_columns(rows, &columns)?;
            columns.retain(|(name, _)| value_of(first, name).is_some());
        }
        let expected = match &self.expected {
            Fixture::Rows(rows) => select_rows(rows, &columns),
            Fixture::Query(query) => query.clone(),
        };
        let list =
            Vec::from_iter(columns.iter().map(|(name, _)| DuckDb.identifier(name))).join(", ");
        let only_in = |one: &str, other: &str, complaint: &str| {
            let start = DuckDb.string(&format!("The unit test {} {complaint} ", self.name));
            format!(
                "SELECT {start} || __row::VARCHAR AS {DIFFERENCE} FROM (FROM {one} EXCEPT ALL FROM {other}) AS __row"
            )
        };
        Ok(format!(
            "WITH __actual AS (SELECT {list} FROM ({actual}\n)), __expected AS (SELECT {list} FROM ({expected}\n))\n{} UNION ALL {}",
            only_in("__actual", "__expected", "did not expect"),
            only_in("__expected", "__actual", "expected"),
        ))
    }

    fn model_on_fixtures(&self, database: &dyn Database) -> Result<String> {
        let (file, effects) = self.scope.with_database(database, |scope| {
            let (file, effects) = self.templates.render(&self.file, scope);
            Ok((file?, effects))
        })?;
        let given = &self.scope.overrides.relations;
        if let Some(lacking) = effects
            .used
            .iter()
            .find(|relation| !given.contains_key(&relation.id))
        {
            let problem = Problem::new(format!(
                "the model reads `{}`, which is not among the `given`",
                lacking.identifier
            ));
            return Err(
                problem.help("list it as an `input`, with `rows: []` if it does not matter")
            );
        }
        let model = Body::new(file, Vec::new(), database.lexicon())?;
        let mut ctes = Vec::new();
        for input in &self.inputs {
            let rows = match &input.fixture {
                Fixture::Query(query) => query.clone(),
                Fixture::Rows(rows) => {
                    let columns = self.columns_of(&input.real, database)?;
                    refuse_unknown_columns(rows, &columns)?;
                    select_rows(rows, &columns)
                }
            };
            ctes.push(format!("{} AS ({rows}\n)", input.cte));
        }
        if ctes.is_empty() {
            return Ok(model.query().to_owned());
        }
        Ok(format!(
            "WITH {} SELECT * FROM ({}\n)",
            ctes.join(", "),
            model.query()
        ))
    }

    fn columns_of(
        &self,
        relation: &JinjaRelation,
        database: &dyn Database,
    ) -> Result<Vec<(String, String)>> {
        let query = SourceFile::new(
            self.file.path.clone(),
            format!("SELECT * FROM {}", relation.sql),
        );
        let mut query = Body::new(query, Vec::new(), database.lexicon())?;
        self.ephemerals
            .inline(&mut query, std::slice::from_ref(relation), Some(database))?;
        database.columns(query.query())
    }
}

fn value_of<'r>(row: &'r [(String, Value)], column: &str) -> Option<&'r Value> {
    let (_, value) = row
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(column))?;
    Some(value)
}

fn refuse_unknown_columns(rows: &[Vec<(String, Value)>], columns: &Columns) -> Result<()> {
    let names = || columns.iter().map(|(name, _)| name.as_str());
    match rows
        .iter()
        .flatten()
        .find(|(name, _)| !names().any(|own| own.eq_ignore_ascii_case(name)))
    {
        Some((name, _)) => {
            Err(Problem::new(format!("there is no column `{name}`")).suggest(name, names()))
        }
        None => Ok(()),
    }
}

/// As in dbt, a value that does not fit its column's type is a NULL.
fn select_rows(rows: &[Vec<(String, Value)>], columns: &Columns) -> String {
    let values = |row: &[(String, Value)]| {
        let cast = |(name, sql_type): &(String, String)| {
            let literal = match value_of(row, name).filter(|value| !value.is_none()) {
                Some(value) => value
                    .as_str()
                    .map_or(text::str(value), |text| DuckDb.string(text)),
                None => "NULL".to_owned(),
            };
            format!("TRY_CAST({literal} AS {sql_type})")
        };
        format!("({})", Vec::from_iter(columns.iter().map(cast)).join(", "))
    };
    let names = Vec::from_iter(columns.iter().map(|(name, _)| DuckDb.identifier(name))).join(", ");
    if rows.is_empty() {
        return format!(
            "SELECT * FROM (VALUES {}) AS __given({names}) LIMIT 0",
            values(&[])
        );
    }
    let rows: Vec<String> = rows.iter().map(|row| values(row)).collect();
    format!(
        "SELECT * FROM (VALUES {}) AS __given({names})",
        rows.join(", ")
    )
}
