//! The dbt tests that a constraint of the catalogue decides in the same way. As constraints they
//! are faster, and have counts and samples.

use minijinja::Value;
use minijinja::value::ValueKind;
use rowgate_constraints::lexer::{Lexicon, is_quoted, unquote};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Rule, display_name};
use rowgate_project::template::python::text;
use rowgate_project::template::{JinjaRelation, RelationKind};
use rowgate_project::values::texts;

/// The constraint that fails exactly when the test with this macro's key does, under its `where` filter.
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
        "dbt_utils.test_unique_combination_of_columns" if !arguments.is_set("quote_columns") => {
            match arguments.columns("combination_of_columns")?.as_slice() {
                [only] => parse(&format!("composite_unique({only})")),
                columns => Some(key(columns)),
            }
        }
        "dbt_utils.test_expression_is_true" => expression_is_true(&arguments),
        "dbt_utils.test_accepted_range" => check(
            column?,
            &within(&arguments, column?, !arguments.is_on("inclusive"))?,
        ),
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
        _ => {
            return expectation(
                test.strip_prefix("dbt_expectations.test_expect_")?,
                &arguments,
                filter,
            );
        }
    }?;
    filtered(rule, filter)
}

/// The commonest tests of dbt_expectations.
fn expectation(test: &str, arguments: &TestArguments, filter: Option<String>) -> Option<Rule> {
    let row_condition = arguments
        .get("row_condition")
        .filter(|condition| condition.is_true())
        .map(Value::to_string);
    // The package puts no brackets around the condition of a key, where an OR then reaches further.
    let has_or = row_condition.as_ref().is_some_and(|sql| {
        sql.to_lowercase()
            .split(|ch: char| !ch.is_alphanumeric() && ch != '_')
            .any(|word| word == "or")
    });
    let filter = both(filter, row_condition);
    let column = arguments.column("column_name");
    let length = || Some(format!("length({})", column?));
    let is_strict = arguments.is_set("strictly");
    let rule = match test {
        "column_values_to_be_unique" if !has_or => return unique(column?, filter),
        "compound_columns_to_be_unique" if !has_or && !arguments.is_set("quote_columns") => {
            let columns = arguments.columns("column_list")?;
            let joint = match arguments.get("ignore_row_if").and_then(Value::as_str) {
                Some("any_value_is_missing") => " IS NOT NULL AND ",
                _ => " IS NOT NULL OR ",
            };
            return filtered(
                key(&columns),
                both(Some(columns.join(joint) + " IS NOT NULL"), filter),
            );
        }
        "column_values_to_not_be_null" => parse(&format!("not_null({})", column?)),
        "column_values_to_be_null" => check(column?, &format!("{} IS NULL", column?)),
        "column_values_to_be_between" => check(column?, &within(arguments, column?, is_strict)?),
        "column_value_lengths_to_be_between" => {
            check(column?, &within(arguments, &length()?, is_strict)?)
        }
        "column_value_lengths_to_equal" => check(
            column?,
            &format!("{} = {}", length()?, sql(arguments.get("value")?)),
        ),
        // NULL is in no set.
        "column_values_to_be_in_set" => check(
            column?,
            &format!("({} IN ({})) IS TRUE", column?, value_set(arguments)?),
        ),
        "column_values_to_not_be_in_set" => check(
            column?,
            &format!("{} NOT IN ({})", column?, value_set(arguments)?),
        ),
        "column_values_to_match_regex" => {
            let flags = arguments.get("flags").cloned().unwrap_or_default();
            check(
                column?,
                &format!(
                    "regexp_matches({}, '{}', '{flags}')",
                    column?,
                    arguments.get("regex")?
                ),
            )
        }
        "column_pair_values_A_to_be_greater_than_B" => {
            let (one, other) = (arguments.column("column_A")?, arguments.column("column_B")?);
            let operator = if arguments.is_set("or_equal") {
                ">="
            } else {
                ">"
            };
            check(one, &format!("{one} {operator} {other}"))
        }
        _ => None,
    }?;
    filtered(rule, filter)
}

fn value_set(arguments: &TestArguments) -> Option<String> {
    let spelt = |value: Value| match arguments.is_on("quote_values") {
        true => format!("'{}'::TEXT", text::str(&value)),
        false => sql(&value),
    };
    let values = arguments
        .get("value_set")
        .filter(|set| set.kind() == ValueKind::Seq && set.is_true())?;
    Some(Vec::from_iter(values.try_iter().ok()?.map(spelt)).join(", "))
}

/// An argument as a template would print it.
fn sql(argument: &Value) -> String {
    ending_any_comment(&text::str(argument))
}

fn both(one: Option<String>, other: Option<String>) -> Option<String> {
    match (one, other) {
        (Some(one), Some(other)) => Some(format!(
            "({}) AND ({})",
            ending_any_comment(&one),
            ending_any_comment(&other)
        )),
        (one, other) => one.or(other),
    }
}

fn filtered(rule: Rule, filter: Option<String>) -> Option<Rule> {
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
        let given = self.0.iter().find(|(own, _)| own == name);
        given.is_none_or(|(_, flag)| flag.is_true())
    }

    /// The value of a flag that is off by default.
    fn is_set(&self, name: &str) -> bool {
        self.get(name).is_some_and(Value::is_true)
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
    let written: Vec<String> = values.iter().map(text::str).collect();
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

/// The condition that a value is between `min_value` and `max_value`.
fn within(arguments: &TestArguments, value: &str, is_strict: bool) -> Option<String> {
    let equals = if is_strict { "" } else { "=" };
    let mut bounds = Vec::new();
    for (name, operator) in [("min_value", ">"), ("max_value", "<")] {
        if let Some(bound) = arguments.get(name) {
            bounds.push(format!("{value} {operator}{equals} {}", sql(bound)));
        }
    }
    (!bounds.is_empty()).then(|| bounds.join(" AND "))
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
    use rowgate_project::values::named_pairs;

    use super::*;

    fn rule(test: &str, arguments: Value, filter: Option<&str>) -> Option<Rule> {
        constraint(test, &named_pairs(&arguments), filter.map(str::to_owned))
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
