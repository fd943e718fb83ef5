//! The dbt tests that a constraint of the catalogue decides alike. They get its speed, its counts and its samples.

use minijinja::Value;
use minijinja::value::ValueKind;
use rowgate_constraints::display_name;
use rowgate_constraints::lexer::{is_quoted, unquote};
use rowgate_constraints::source::Source;
use rowgate_project::node_config::texts;
use rowgate_project::template::{Form, Relation};

/// `None` where only the test's own query has its meaning, such as for an expression in place of a column.
pub fn constraint(
    test: &str,
    arguments: &[(String, Value)],
    filter: Option<String>,
) -> Option<String> {
    let given = |name: &str| {
        arguments
            .iter()
            .find(|(own, value)| own == name && !value.is_none())
            .map(|(_, value)| value)
    };
    let is_on = |name: &str| given(name).is_none_or(Value::is_true);
    let column_at = |name: &str| {
        given(name)
            .and_then(Value::as_str)
            .filter(|text| is_column(text))
    };
    let columns_at = |name: &str| {
        let names = given(name)
            .filter(|list| list.kind() == ValueKind::Seq)
            .map(texts)?;
        (!names.is_empty() && names.iter().all(|name| is_column(name))).then(|| names.join(", "))
    };
    let groups = match given("group_by_columns").filter(|list| list.is_true()) {
        Some(_) => format!(" per {}", columns_at("group_by_columns")?),
        None => String::new(),
    };
    let column = column_at("column_name");
    let listed = |constraint: &str, operator: &str| {
        let (column, values) = (
            column?,
            given("values")?.try_iter().ok()?.collect::<Vec<_>>(),
        );
        let is_plain =
            |value: &Value| !value.is_none() && !value.to_string().replace("''", "").contains('\'');
        let quote = if is_on("quote") { "'" } else { "" };
        let list = values
            .iter()
            .map(|value| format!("{quote}{value}{quote}"))
            .collect::<Vec<_>>()
            .join(", ");
        (!values.is_empty() && (!is_on("quote") || values.iter().all(is_plain))).then(
            || match is_on("quote") {
                true => format!("{constraint}({column}, [{list}])"),
                false => format!("check({column}, {column} {operator} ({list}))"),
            },
        )
    };
    let mut filters: Vec<String> = Vec::new();
    let call = match test {
        "dbt.test_not_null" => format!("not_null({})", column?),
        "dbt.test_unique" => {
            filters.push(format!("{} IS NOT NULL", column?));
            format!("unique({})", column?)
        }
        "dbt.test_accepted_values" => listed("in_list", "IN")?,
        "dbt.test_relationships" => {
            let Form::Table(parent) = &given("to")?.downcast_object_ref::<Relation>()?.form else {
                return None;
            };
            // A table called `json` or `csv` would be read as a file.
            let parent = Some(parent.to_string())
                .filter(|name| matches!(Source::parse(name), Ok(Source::Table(_))))?;
            format!("references({}, {parent}, {})", column?, column_at("field")?)
        }
        "dbt_utils.test_not_accepted_values" => listed("not_in", "NOT IN")?,
        "dbt_utils.test_unique_combination_of_columns" => {
            format!(
                "composite_unique({})",
                columns_at("combination_of_columns")?
            )
        }
        "dbt_utils.test_expression_is_true" => {
            let expression = given("expression")?.to_string();
            let (label, start) = match given("column_name") {
                Some(_) => (column?, format!("{} ", column?)),
                None => ("expression", String::new()),
            };
            // The line break ends a comment.
            format!(
                "check({label}, {start}{}{})",
                expression.trim(),
                if expression.contains("--") { "\n" } else { "" }
            )
        }
        "dbt_utils.test_accepted_range" => {
            let (column, equals) = (column?, if is_on("inclusive") { "=" } else { "" });
            let bound = |name: &str, operator: &str| {
                Some(format!("{column} {operator}{equals} {}", given(name)?))
            };
            let bounds: Vec<String> = [bound("min_value", ">"), bound("max_value", "<")]
                .into_iter()
                .flatten()
                .collect();
            bounds
                .first()
                .map(|_| format!("check({column}, {})", bounds.join(" AND ")))?
        }
        "dbt_utils.test_not_empty_string" => {
            format!(
                "check({0}, {1}({0}) <> '')",
                column?,
                if is_on("trim_whitespace") { "trim" } else { "" }
            )
        }
        "dbt_utils.test_at_least_one" if groups.is_empty() => format!("at_least_one({})", column?),
        // With no values at all, dbt's passes and the catalogue's `not_constant` fails.
        "dbt_utils.test_not_constant" => format!("distinct_count({}, !=, 1){groups}", column?),
        _ => return None,
    };
    let is_alone = filters.is_empty();
    filters.extend(
        filter.map(|filter| match (is_alone, filter.contains("--")) {
            (true, _) => filter,
            (false, has_comment) => format!("({filter}{})", if has_comment { "\n" } else { "" }),
        }),
    );
    Some(if filters.is_empty() {
        call
    } else {
        format!("{call} where {}", filters.join(" AND "))
    })
}

fn is_column(text: &str) -> bool {
    display_name(text) == text || is_quoted(text, '"') && !unquote(text).contains(['"', '\'', ','])
}
