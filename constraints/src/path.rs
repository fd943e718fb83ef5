//! Paths into structs and lists, such as `buyer.address.zip` and `lines[].qty`.

use crate::lexer::Token;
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

    pub fn has_elements(&self) -> bool {
        self.steps.contains(&Step::Elements)
    }

    /// SQL for the value at its end. If it goes through lists, that is one flat list of all the
    /// values which it reaches.
    pub fn sql(&self, relation: &Relation, dialect: &dyn Dialect) -> Result<String> {
        let column = relation.column(&self.column)?;
        let start = column.typed_value(&dialect.identifier(&relation.alias), dialect);
        follow(start, &display_name(&column.name), &self.steps, dialect)
    }
}

/// `path` is how the user would write `value`.
fn follow(value: Value, path: &str, steps: &[Step], dialect: &dyn Dialect) -> Result<String> {
    match steps {
        [] => Ok(value.sql),
        [Step::Field(name), rest @ ..] => {
            let field = field(&value, path, name, dialect)?;
            follow(
                field,
                &format!("{path}.{}", display_name(name)),
                rest,
                dialect,
            )
        }
        [Step::Elements, rest @ ..] => {
            let element_type = nested::element_type(&value.sql_type).ok_or_else(|| {
                Error::new(format!("`{path}` is {}, not a list", value.sql_type)).at(path)
            })?;
            if rest.is_empty() {
                return Ok(value.sql);
            }
            let item = format!("__item{}", rest.len());
            let element = Value::new(item.clone(), &element_type);
            let reached = follow(element, &format!("{path}[]"), rest, dialect)?;
            let list = dialect.map_list(&value.sql, &item, &reached);
            if rest.contains(&Step::Elements) {
                return Ok(dialect.flatten(&list));
            }
            Ok(list)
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
