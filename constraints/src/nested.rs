//! Reads the names that the engines give to struct and list types.

use crate::lexer::{quoted_length, split_outside_quotes, unquote};

/// The name and the type of each field. `None` unless it is `STRUCT(a INT)` or `struct<a:int>`.
pub fn fields(sql_type: &str) -> Option<Vec<(String, String)>> {
    if let Some(inside) = between(sql_type, "struct<", '>') {
        let field = |field: &str| {
            let (name, sql_type) = field.split_once(':')?;
            Some((unquote(name), as_spark_column(sql_type)))
        };
        return split_outside_angles(inside)
            .into_iter()
            .map(field)
            .collect();
    }
    let field = |field: &str| {
        let (name, sql_type) = field.split_at(quoted_length(field).or_else(|| field.find(' '))?);
        Some((unquote(name), sql_type.trim().to_owned()))
    };
    let inside = between(sql_type, "STRUCT(", ')')?;
    split_outside_quotes(inside, ',')
        .into_iter()
        .map(field)
        .collect()
}

/// `None` unless it is `INT[]`, `INT[3]` or `array<int>`.
pub fn element_type(sql_type: &str) -> Option<String> {
    if let Some(inside) = between(sql_type, "array<", '>') {
        return Some(as_spark_column(inside));
    }
    let (element, _size) = sql_type.strip_suffix(']')?.rsplit_once('[')?;
    Some(element.to_owned())
}

fn between<'a>(text: &'a str, start: &str, end: char) -> Option<&'a str> {
    text.strip_prefix(start)?.strip_suffix(end)
}

/// A Spark column's type is in capitals, unless it is nested.
fn as_spark_column(sql_type: &str) -> String {
    if sql_type.ends_with('>') {
        sql_type.to_owned()
    } else {
        sql_type.to_uppercase()
    }
}

fn split_outside_angles(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |ch: char| {
        depth += i32::from("<(".contains(ch)) - i32::from(">)".contains(ch));
        ch == ',' && depth == 0
    };
    text.split(is_separator).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(sql_type: &str) -> Option<Vec<String>> {
        let fields = fields(sql_type)?.into_iter();
        Some(fields.map(|(name, of)| format!("{name}={of}")).collect())
    }

    #[test]
    fn both_engines_structs_are_read() {
        assert_eq!(
            listed(r#"STRUCT("a, ""b" DECIMAL(9,2), c STRUCT(d ENUM('x,)'))[])"#).unwrap(),
            [r#"a, "b=DECIMAL(9,2)"#, "c=STRUCT(d ENUM('x,)'))[]"]
        );
        assert_eq!(
            listed("struct<a b:decimal(9,2),C:map<int,string>>").unwrap(),
            ["a b=DECIMAL(9,2)", "C=map<int,string>"]
        );
        assert_eq!(listed("STRUCT(a INTEGER)[]"), None);
    }

    #[test]
    fn only_the_outer_list_is_opened() {
        assert_eq!(element_type("INTEGER[][3]").unwrap(), "INTEGER[]");
        assert_eq!(element_type("array<array<int>>").unwrap(), "array<int>");
        assert_eq!(element_type("STRUCT(a INTEGER[])"), None);
    }
}
