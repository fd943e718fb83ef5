//! Paths into structs and lists, such as `buyer.address.zip` and `lines[].qty`.

use crate::lexer::Token;
use crate::operands::ELEMENT;
use crate::{Dialect, Error, Relation, Result, Value, display_name, nested};

pub struct Path {
    column: String,
    steps: Vec<Step>,
}

#[derive(PartialEq, Eq)]
enum Step {
    Field(String),
    Elements,
}

impl Path {
    /// `None` if the tokens are anything else, such as an expression.
    pub fn parse(tokens: &[Token]) -> Option<Self> {
        let (column, mut rest) = tokens.split_first()?;
        let mut steps = Vec::new();
        while let [first, second, after @ ..] = rest {
            if first.is(".") {
                steps.push(Step::Field(second.name()?));
            } else if first.is("[") && second.is("]") {
                steps.push(Step::Elements);
            } else {
                return None;
            }
            rest = after;
        }
        let column = column.name()?;
        rest.is_empty().then_some(Self { column, steps })
    }

    pub fn resolve(&self, relation: &Relation, dialect: &dyn Dialect) -> Result<Reached> {
        let column = relation.column(&self.column)?;
        let start = column.typed_value(&dialect.identifier(&relation.alias), dialect);
        let path = display_name(&column.name);
        let Some(last_list) = self.steps.iter().rposition(|step| *step == Step::Elements) else {
            let (value, _) = follow(start, path, &self.steps, dialect)?;
            return Ok(Reached {
                value: value.sql,
                list: None,
            });
        };
        let (to_list, in_element) = self.steps.split_at(last_list + 1);
        let (list, path) = follow(start, path, to_list, dialect)?;
        let element = Value::new(ELEMENT.to_owned(), &list.sql_type);
        let (value, _) = follow(element, path, in_element, dialect)?;
        Ok(Reached {
            value: value.sql,
            list: Some(list.sql),
        })
    }
}

/// SQL for what a path or an expression stands for.
pub struct Reached {
    /// If there is a list, this is about one [`ELEMENT`] of it.
    pub value: String,
    /// All the elements of the path's last list, as one flat list for each row.
    pub list: Option<String>,
}

/// What the steps lead to, and how the user would write that. `path` is how they would write
/// `value`. After a list, the SQL gives a flat list, and the type is that of its elements.
fn follow(
    value: Value,
    path: String,
    steps: &[Step],
    dialect: &dyn Dialect,
) -> Result<(Value, String)> {
    match steps {
        [] => Ok((value, path)),
        [Step::Field(name), rest @ ..] => {
            let field = field(&value, &path, name, dialect)?;
            follow(
                field,
                format!("{path}.{}", display_name(name)),
                rest,
                dialect,
            )
        }
        [Step::Elements, rest @ ..] => {
            let element_type = nested::element_type(&value.sql_type).ok_or_else(|| {
                Error::new(format!("`{path}` is {}, not a list", value.sql_type)).at(&path)
            })?;
            let item = format!("__item{}", rest.len());
            let element = Value::new(item.clone(), &element_type);
            let (reached, path) = follow(element, format!("{path}[]"), rest, dialect)?;
            let mut list = value.sql;
            if !rest.is_empty() {
                list = dialect.map_list(&list, &item, &reached.sql);
            }
            if rest.contains(&Step::Elements) {
                list = dialect.flatten(&list);
            }
            Ok((Value::new(list, &reached.sql_type), path))
        }
    }
}

fn field(value: &Value, path: &str, name: &str, dialect: &dyn Dialect) -> Result<Value> {
    let Some(fields) = nested::fields(&value.sql_type) else {
        let error = Error::new(format!(
            "`{path}` is no struct, so it has no field `{name}`"
        ));
        let help = match nested::element_type(&value.sql_type) {
            Some(_) => format!("for each of its elements, write `{path}[].{name}`"),
            None if value.sql_type == "JSON" => format!("write `{path}->>'{name}'`"),
            None => format!("it is {}", value.sql_type),
        };
        return Err(error.at(name).help(help));
    };
    let found = fields
        .iter()
        .find(|(known, _)| known.to_lowercase() == name.to_lowercase());
    let (name, sql_type) = found.ok_or_else(|| {
        let names = || fields.iter().map(|(known, _)| known.as_str());
        Error::missing(
            format!("`{path}` has no field `{name}`"),
            "fields",
            name,
            names,
        )
    })?;
    Ok(Value::new(dialect.field(&value.sql, name), sql_type))
}
