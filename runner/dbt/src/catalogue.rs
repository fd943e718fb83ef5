//! The dbt tests that a constraint of the catalogue decides in the same way. As constraints they
//! are faster, and have counts and samples.

use minijinja::Value;
use minijinja::value::ValueKind;
use rowgate_constraints::lexer::{Lexicon, is_quoted, unquote};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Rule, display_name};
use rowgate_project::node_config::texts;
use rowgate_project::template::{JinjaRelation, RelationKind};

/// The constraint that fails exactly when the built-in test `test` does, under its `where` filter.
///
/// `None` where only the test's own query has its meaning, such as for an expression in place of a
/// column. A rule that does not parse is also `None`: the query then runs, and reports the error.
pub fn constraint(
    test: &str,
    arguments: &[(String, Value)],
    filter: Option<String>,
) -> Option<Rule> {
    let arguments = TestArguments(arguments);
    let column = arguments.column("column_name");
    let groups = match arguments.get("group_by_columns") {
        Some(list) if list.is_true() => {
            format!(" per {}", arguments.columns("group_by_columns")?.join(", "))
        }
        _ => String::new(),
    };
    let rule = match test {
        "dbt.test_unique" => return unique(column?, filter),
        "dbt.test_not_null" => parse(&format!("not_null({})", column?)),
        "dbt.test_accepted_values" => value_list(&arguments, column?, "in_list", "IN"),
        "dbt.test_relationships" => relationships(&arguments, column?),
        "dbt_utils.test_not_accepted_values" => value_list(&arguments, column?, "not_in", "NOT IN"),
        "dbt_utils.test_unique_combination_of_columns" => {
            match arguments.columns("combination_of_columns")?.as_slice() {
                [only] => parse(&format!("composite_unique({only})")),
                columns => Some(key(columns)),
            }
        }
        "dbt_utils.test_expression_is_true" => expression_is_true(&arguments),
        "dbt_utils.test_accepted_range" => accepted_range(&arguments, column?),
        "dbt_utils.test_not_empty_string" => {
            let function = if arguments.is_on("trim_whitespace") {
                "trim"
            } else {
                ""
            };
            check(column?, &format!("{function}({}) <> ''", column?))
        }
        "dbt_utils.test_at_least_one" if groups.is_empty() => {
            parse(&format!("at_least_one({})", column?))
        }
        // With no values at all, dbt's test passes and the catalogue's `not_constant` fails.
        "dbt_utils.test_not_constant" => {
            parse(&format!("distinct_count({}, !=, 1){groups}", column?))
        }
        _ => None,
    }?;
    match filter {
        Some(filter) => rule.with_filter(&filter, Lexicon::default()).ok(),
        None => Some(rule),
    }
}

struct TestArguments<'a>(&'a [(String, Value)]);

impl TestArguments<'_> {
    fn get(&self, name: &str) -> Option<&Value> {
        let (_, value) = self
            .0
            .iter()
            .find(|(own, value)| own == name && !value.is_none())?;
        Some(value)
    }

    /// The value of a flag that is on by default.
    fn is_on(&self, name: &str) -> bool {
        self.get(name).is_none_or(Value::is_true)
    }

    /// The argument, if it is a column's name and not an expression.
    fn column(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| is_column(text))
    }

    fn columns(&self, name: &str) -> Option<Vec<String>> {
        let list = self
            .get(name)
            .filter(|list| list.kind() == ValueKind::Seq)?;
        let names = texts(list);
        (!names.is_empty() && names.iter().all(|name| is_column(name))).then_some(names)
    }
}

fn parse(text: &str) -> Option<Rule> {
    Rule::parse(text).ok()
}

fn check(label: &str, condition: &str) -> Option<Rule> {
    parse(&format!("check({label}, {condition})"))
}

/// A uniqueness rule whose text keeps the quotes that the user gave its columns.
fn key(columns: &[String]) -> Rule {
    let mut rule = Rule::unique(columns.iter().map(|column| unquote(column)).collect());
    rule.text = format!("{}({})", rule.definition.name, columns.join(", "));
    rule
}

/// dbt's `unique` ignores NULLs.
fn unique(column: &str, filter: Option<String>) -> Option<Rule> {
    let mut condition = format!("{column} IS NOT NULL");
    if let Some(filter) = filter {
        condition += &format!(" AND ({})", ending_any_comment(&filter));
    }
    key(&[column.to_owned()])
        .with_filter(&condition, Lexicon::default())
        .ok()
}

/// Quoted values are a list for `constraint`. Unquoted ones are SQL, and go after `operator`.
fn value_list(
    arguments: &TestArguments,
    column: &str,
    constraint: &str,
    operator: &str,
) -> Option<Rule> {
    let values: Vec<Value> = arguments.get("values")?.try_iter().ok()?.collect();
    if values.is_empty() {
        return None;
    }
    let written: Vec<String> = values.iter().map(Value::to_string).collect();
    if !arguments.is_on("quote") {
        return check(
            column,
            &format!("{column} {operator} ({})", written.join(", ")),
        );
    }
    // dbt escapes nothing, so a lone quote ends its string and the rest is SQL.
    let has_lone_quote = |text: &String| text.replace("''", "").contains('\'');
    if values.iter().any(Value::is_none) || written.iter().any(has_lone_quote) {
        return None;
    }
    parse(&format!(
        "{constraint}({column}, ['{}'])",
        written.join("', '")
    ))
}

fn relationships(arguments: &TestArguments, column: &str) -> Option<Rule> {
    let RelationKind::Table(parent) = &arguments
        .get("to")?
        .downcast_object_ref::<JinjaRelation>()?
        .kind
    else {
        return None;
    };
    // A table called `json` or `csv` would be read as a file.
    if !matches!(Source::parse(&parent.to_string()), Ok(Source::Table(_))) {
        return None;
    }
    parse(&format!(
        "references({column}, {parent}, {})",
        arguments.column("field")?
    ))
}

/// Under a column, the expression is what follows that column's name, such as `> 0`.
fn expression_is_true(arguments: &TestArguments) -> Option<Rule> {
    let expression = ending_any_comment(arguments.get("expression")?.to_string().trim());
    if arguments.get("column_name").is_none() {
        return check("expression", &expression);
    }
    let column = arguments.column("column_name")?;
    check(column, &format!("{column} {expression}"))
}

fn accepted_range(arguments: &TestArguments, column: &str) -> Option<Rule> {
    let equals = if arguments.is_on("inclusive") {
        "="
    } else {
        ""
    };
    let mut bounds = Vec::new();
    for (name, operator) in [("min_value", ">"), ("max_value", "<")] {
        if let Some(bound) = arguments.get(name) {
            bounds.push(format!("{column} {operator}{equals} {bound}"));
        }
    }
    if bounds.is_empty() {
        return None;
    }
    check(column, &bounds.join(" AND "))
}

/// Adds a line break if the SQL may end in a comment, which would hide a closing parenthesis.
fn ending_any_comment(sql: &str) -> String {
    if sql.contains("--") {
        format!("{sql}\n")
    } else {
        sql.to_owned()
    }
}

fn is_column(text: &str) -> bool {
    display_name(text) == text || is_quoted(text, '"') && !unquote(text).contains(['"', '\'', ','])
}

#[cfg(test)]
mod tests {
    use minijinja::context;
    use rowgate_project::node_config::pairs;

    use super::*;

    fn rule(test: &str, arguments: Value, filter: Option<&str>) -> Option<Rule> {
        let named = pairs(&arguments)
            .into_iter()
            .map(|(name, value)| (name.to_string(), value));
        constraint(test, &Vec::from_iter(named), filter.map(str::to_owned))
    }

    #[test]
    fn a_key_is_the_rule_that_its_text_spells() {
        let unique = rule(
            "dbt.test_unique",
            context! { column_name => r#""Id""# },
            Some("a OR b"),
        );
        let combination = rule(
            "dbt_utils.test_unique_combination_of_columns",
            context! { combination_of_columns => vec!["a", r#""b c""#] },
            Some("a > 0"),
        );
        for (built, text) in [
            (
                unique,
                r#"unique("Id") where "Id" IS NOT NULL AND (a OR b)"#,
            ),
            (combination, r#"composite_unique(a, "b c") where a > 0"#),
        ] {
            assert_eq!(
                format!("{:?}", built.unwrap()),
                format!("{:?}", Rule::parse(text).unwrap())
            );
        }
    }

    #[test]
    fn an_expression_or_a_lone_quote_is_left_to_the_query() {
        assert!(
            rule(
                "dbt.test_unique",
                context! { column_name => "a || b" },
                None
            )
            .is_none()
        );
        let accepted = |value: &str| {
            rule(
                "dbt.test_accepted_values",
                context! { column_name => "a", values => vec![value.to_owned(), "b".to_owned()] },
                None,
            )
        };
        assert_eq!(
            accepted("it''s").unwrap().text,
            "in_list(a, ['it''s', 'b'])"
        );
        assert!(accepted("it's").is_none());
    }
}
