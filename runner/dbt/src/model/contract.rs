//! An enforced contract and unique `indexes`, as checks of the model.

use minijinja::Value;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::{Lexicon, unquote};
use rowgate_constraints::problem::{Place, Problem, Result};
use rowgate_constraints::{Dialect, Rule};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Effects, JinjaRelation, RelationKind, Scope, Templates};
use rowgate_project::values::{members, texts};
use rowgate_project::{Body, Compile, Database, Declared, Stage};

use crate::yaml::Yaml;

pub struct Contract<'a> {
    model: &'a Yaml,
    /// Each column's name as SQL, and its properties.
    columns: Vec<(String, &'a Yaml)>,
    aliases_types: bool,
}

impl<'a> Contract<'a> {
    /// `None` unless it is enforced.
    pub fn read(settings: &NodeConfig, described: Option<&'a Yaml>) -> Result<Option<Self>> {
        let flag = |name: &str| {
            settings
                .get("contract")?
                .get_attr(name)
                .ok()
                .filter(|flag| !flag.is_undefined())
        };
        let is_on = |flag: Value| flag.to_string().eq_ignore_ascii_case("true");
        if !flag("enforced").is_some_and(is_on) {
            return Ok(None);
        }
        let listed = described.and_then(|model| Some((model, model.get("columns")?.members())));
        let Some((model, listed @ [_, ..])) = listed else {
            let problem =
                Problem::new("an enforced `contract` needs the model's `columns` in a YAML file");
            return Err(problem.at(settings.place("contract")));
        };
        let name = |column: &Yaml| {
            let name = column.raw_text("name").unwrap_or_default();
            if column.get("quote").is_some_and(Yaml::is_set) {
                DuckDb.identifier(&name)
            } else {
                name
            }
        };
        Ok(Some(Self {
            model,
            columns: listed.iter().map(|column| (name(column), column)).collect(),
            aliases_types: flag("alias_types").is_none_or(is_on),
        }))
    }

    pub fn columns_check(&self, templates: &Templates) -> Result<Declared> {
        let mut expected = Vec::new();
        for (name, column) in &self.columns {
            let declared = column.get("data_type");
            let declared = declared.ok_or_else(|| {
                column.problem(format!("the contract needs a `data_type` for `{name}`"))
            })?;
            let mut sql_type = declared.rendered(templates)?.to_string();
            if self.aliases_types && sql_type.eq_ignore_ascii_case("string") {
                sql_type = "TEXT".to_owned();
            }
            expected.push(format!("{name} {sql_type}"));
        }
        let place = self.model.get("columns").unwrap_or(self.model).place();
        check(&format!("columns({})", expected.join(", ")), place)
    }

    /// Those of its columns, and then its own.
    pub fn constraints(
        &self,
        templates: &Templates,
        scope: &Scope,
        effects: &mut Effects,
    ) -> Result<Vec<Declared>> {
        let mut all = Vec::new();
        for (name, column) in &self.columns {
            let own = column.members_of("constraints").iter();
            all.extend(own.map(|constraint| (constraint, vec![name.clone()])));
        }
        for constraint in self.model.members_of("constraints") {
            all.push((constraint, names(constraint, "columns")));
        }
        let mut checks = Vec::new();
        for (constraint, columns) in all {
            checks.extend(check_of(constraint, &columns, templates, scope, effects)?);
        }
        Ok(checks)
    }

    pub fn column_order(&self) -> ColumnOrder {
        ColumnOrder(self.columns.iter().map(|(name, _)| unquote(name)).collect())
    }
}

/// `None` for a constraint that dbt does not write into the table's definition.
fn check_of(
    constraint: &Yaml,
    columns: &[String],
    templates: &Templates,
    scope: &Scope,
    effects: &mut Effects,
) -> Result<Option<Declared>> {
    let expression = match constraint.get("expression") {
        Some(text) => Some(text.rendered_in(templates, scope)?.to_string()),
        None => None,
    };
    let kind = constraint.raw_text("type").unwrap_or_default();
    let place = constraint.get("type").unwrap_or(constraint).place();
    let rule = match (kind.as_str(), expression) {
        ("not_null", _) if constraint.get("columns").is_some() => return Ok(None),
        ("check", None) => return Ok(None),
        ("unique", None) => return unique(columns, place).map(Some),
        ("not_null" | "primary_key", None) => format!("{kind}({})", columns.join(", ")),
        ("check", Some(condition)) => {
            let label = constraint.raw_text("name").or(columns.first().cloned());
            let label = label.as_deref().unwrap_or("contract");
            format!("check({label}, {condition})")
        }
        ("foreign_key", expression) => {
            let (parent, keys) = parent(constraint, expression, templates, scope, effects)?;
            format!("references({}, {parent}, {})", group(columns), group(&keys))
        }
        _ => {
            let message = format!("this `{kind}` constraint is not supported");
            return Err(Problem::new(message).at(place));
        }
    };
    check(&rule, place).map(Some)
}

fn names(owner: &Yaml, key: &str) -> Vec<String> {
    owner
        .get(key)
        .map(|names| texts(&names.value()))
        .unwrap_or_default()
}

/// The columns as one argument of a constraint.
fn group(columns: &[String]) -> String {
    match columns {
        [only] => only.clone(),
        several => format!("'{}'", several.join(", ").replace('\'', "''")),
    }
}

/// A foreign key's parent table and columns, from `to` and `to_columns` or from `table (columns)`.
fn parent(
    constraint: &Yaml,
    expression: Option<String>,
    templates: &Templates,
    scope: &Scope,
    effects: &mut Effects,
) -> Result<(String, Vec<String>)> {
    if let Some(to) = constraint.get("to") {
        let (value, more) = to.evaluate(templates, scope.clone());
        effects.add(more);
        if let Some(RelationKind::Table(table)) = value?
            .downcast_object_ref::<JinjaRelation>()
            .map(|parent| &parent.kind)
        {
            return Ok((table.to_string(), names(constraint, "to_columns")));
        }
    } else if let Some((table, keys)) = expression
        .as_ref()
        .and_then(|text| text.trim().strip_suffix(')')?.split_once('('))
    {
        return Ok((
            table.trim().to_owned(),
            keys.split(',').map(|key| key.trim().to_owned()).collect(),
        ));
    }
    Err(constraint.problem("a `foreign_key` needs a table under `to`, and `to_columns`"))
}

fn check(text: &str, place: Place) -> Result<Declared> {
    let rule = Rule::parse(text).map_err(|error| Problem::from(error).at(place.clone()))?;
    Ok(Declared::new(rule, Stage::Constraint, Some(place)))
}

/// As in SQL, a key with a NULL in it equals no other.
fn unique(columns: &[String], place: Place) -> Result<Declared> {
    let mut rule = Rule::unique(columns.iter().map(|column| unquote(column)).collect());
    let has_values: Vec<String> = columns
        .iter()
        .map(|column| format!("{column} IS NOT NULL"))
        .collect();
    rule = rule
        .with_filter(&has_values.join(" AND "), Lexicon::default())
        .map_err(|error| Problem::from(error).at(place.clone()))?;
    Ok(Declared::new(rule, Stage::Constraint, Some(place)))
}

/// No index is made, but a unique one still refuses a repeated key.
pub fn unique_indexes(settings: &NodeConfig) -> Result<Vec<Declared>> {
    let (Some(indexes), Some(place)) = (settings.get("indexes"), settings.place("indexes")) else {
        return Ok(Vec::new());
    };
    let field = |index: &Value, name: &str| index.get_attr(name).unwrap_or_default();
    let indexes = members(indexes)
        .into_iter()
        .filter(|index| field(index, "unique").is_true());
    indexes
        .map(|index| unique(&texts(&field(&index, "columns")), place.clone()))
        .collect()
}

/// Puts a table's columns in the contract's order.
#[derive(Debug)]
pub struct ColumnOrder(Vec<String>);

impl Compile for ColumnOrder {
    fn compile(&self, body: Body, _: bool, database: &dyn Database) -> Result<Body> {
        // A query that does not bind gets its error, at its own place, when it is staged.
        let columns = database.columns(body.query()).unwrap_or_default();
        let is_there = |name: &String| {
            columns
                .iter()
                .any(|(own, _)| own.eq_ignore_ascii_case(name))
        };
        // Other columns are left as they are, for the check to refuse.
        if columns.len() != self.0.len() || !self.0.iter().all(is_there) {
            return Ok(body);
        }
        let list = self
            .0
            .iter()
            .map(|name| format!("{0} AS {0}", DuckDb.identifier(name)));
        Ok(body.wrapped(
            &format!("SELECT {} FROM (", Vec::from_iter(list).join(", ")),
            "\n)",
        ))
    }
}
