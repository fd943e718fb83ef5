//! Finds the tables that SQL reads from its tokens alone, for text that the engine's parser gives no tree for.

use std::ops::Range;

use crate::TableName;
use crate::lexer::{Kind, Token, unquote};

const BEFORE_TABLE: [&str; 7] = [
    "from",
    "join",
    "pivot",
    "unpivot",
    "pivot_wider",
    "pivot_longer",
    "table",
];
/// After one of these, a comma no longer separates tables.
const AFTER_TABLES: [&str; 13] = [
    "by",
    "select",
    "where",
    "group",
    "having",
    "order",
    "limit",
    "qualify",
    "window",
    "union",
    "except",
    "intersect",
    "values",
];
/// What else may follow a table that has no alias.
const AFTER_ONE_TABLE: [&str; 14] = [
    "on",
    "using",
    "tablesample",
    "offset",
    "inner",
    "left",
    "right",
    "full",
    "cross",
    "natural",
    "semi",
    "anti",
    "asof",
    "positional",
];
/// Functions whose arguments are set apart by `FROM`.
const NOT_A_QUERY: [&str; 4] = ["extract", "substring", "trim", "overlay"];

#[derive(Default)]
struct Level {
    in_tables: bool,
    in_pivot: bool,
    in_function: bool,
}

pub fn tables_in_tokens(tokens: &[Token]) -> Vec<TableName> {
    mentions(tokens).into_iter().map(|(name, _)| name).collect()
}

/// Each table that is read, and the bytes that name it.
pub fn mentions(tokens: &[Token]) -> Vec<(TableName, Range<usize>)> {
    let is_any = |token: &Token, words: &[&str]| words.iter().any(|word| token.is(word));
    let (mut tables, mut levels, mut expects_table) = (Vec::new(), vec![Level::default()], false);
    for (at, token) in tokens.iter().enumerate() {
        let follows = |words: &[&str]| at > 0 && is_any(&tokens[at - 1], words);
        let is_keyword =
            is_any(token, &BEFORE_TABLE) || is_any(token, &AFTER_TABLES) || token.is("with");
        if is_any(token, &["(", "[", "{"]) {
            expects_table &= !follows(&["pivot", "unpivot"])
                || levels.last().is_some_and(|level| level.in_pivot);
            levels.push(Level {
                in_tables: expects_table,
                in_pivot: false,
                in_function: follows(&NOT_A_QUERY),
            });
            continue;
        }
        if is_any(token, &[")", "]", "}"]) && levels.len() > 1 {
            levels.pop();
        }
        if expects_table && !is_keyword {
            tables.extend(name_at(&tokens[at..]));
        }
        let Some(level) = levels.last_mut() else {
            break;
        };
        expects_table =
            is_any(token, &BEFORE_TABLE) && !level.in_function && !follows(&["distinct", "."]);
        level.in_pivot |=
            expects_table && !level.in_tables && !is_any(token, &["from", "join", "table"]);
        let ends_tables = is_any(token, &AFTER_TABLES) && !follows(&["."])
            || token.is("with") && !tokens.get(at + 1).is_some_and(|next| next.is("("))
            || token.is("view") && follows(&["lateral"])
            || level.in_pivot && is_any(token, &["on", "using"]);
        level.in_tables = expects_table || level.in_tables && !ends_tables;
        expects_table |= level.in_tables && token.is(",");
    }
    let expressions: Vec<_> = (0..tokens.len())
        .filter_map(|at| expression_at(&tokens[at..]))
        .collect();
    tables.retain(|(name, span)| {
        let is_meant = |(own, scope): &(String, Range<usize>)| {
            own.eq_ignore_ascii_case(name.table()) && scope.contains(&span.start)
        };
        name.parts.len() > 1 || !expressions.iter().any(is_meant)
    });
    tables
}

/// Whether the token after a table's name gives it an alias.
pub fn starts_alias(token: &Token) -> bool {
    let is_keyword = [&BEFORE_TABLE[..], &AFTER_TABLES, &AFTER_ONE_TABLE]
        .concat()
        .iter()
        .any(|word| token.is(word));
    token.name().is_some() && !is_keyword
}

/// The dotted name that the tokens start with, unless it is a function's.
fn name_at(tokens: &[Token]) -> Option<(TableName, Range<usize>)> {
    if let [word, open, text, close, ..] = tokens
        && word.is("identifier")
        && open.is("(")
        && text.kind == Kind::String
        && close.is(")")
    {
        return Some((
            TableName::parse(&unquote(text.text)).ok()?,
            word.span.start..close.span.end,
        ));
    }
    if let Some(file) = tokens.first().filter(|token| token.kind == Kind::String) {
        return Some((
            TableName {
                parts: vec![unquote(file.text)],
            },
            file.span.clone(),
        ));
    }
    let dots = tokens
        .iter()
        .skip(1)
        .step_by(2)
        .take_while(|token| token.is("."))
        .count();
    let parts = tokens
        .iter()
        .step_by(2)
        .take(dots + 1)
        .map(Token::name)
        .collect::<Option<_>>()?;
    let span = tokens[0].span.start..tokens.get(2 * dots)?.span.end;
    (!tokens.get(2 * dots + 1).is_some_and(|next| next.is("(")))
        .then_some((TableName { parts }, span))
}

/// The common table expression that follows the first token, and the bytes in which its name means it and no table.
fn expression_at(tokens: &[Token]) -> Option<(String, Range<usize>)> {
    let [before, name, rest @ ..] = tokens else {
        return None;
    };
    if !(before.is("with") || before.is("recursive") || before.is(",")) {
        return None;
    }
    let [keyword, rest @ ..] = after_group(rest).unwrap_or(rest) else {
        return None;
    };
    let body = &rest[rest
        .iter()
        .take_while(|token| token.is("not") || token.is("materialized"))
        .count()..];
    let after = after_group(keyword.is("as").then_some(body)?)?;
    let start = if before.is("recursive") {
        name
    } else {
        after.first()?
    };
    let end = closing(after).map_or(usize::MAX, |at| after[at].span.start);
    Some((name.name()?, start.span.start..end))
}

/// What follows the parentheses that the tokens start with.
fn after_group<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let (_, inside) = tokens.split_first().filter(|(open, _)| open.is("("))?;
    Some(&inside[closing(inside)? + 1..])
}

/// Where the parenthesis closes that the tokens are in.
fn closing(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth < 0
    })
}

#[cfg(test)]
mod tests {
    use crate::lexer::Lexicon;

    use super::*;

    fn tables(sql: &str) -> Vec<String> {
        tables_in_tokens(&Lexicon::default().code(sql).unwrap())
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    #[test]
    fn columns_and_expressions_are_no_tables() {
        assert_eq!(
            tables("PIVOT s.a ON x, y USING sum(v), max(w) GROUP BY g, h"),
            ["s.a"]
        );
        assert_eq!(
            tables(
                "WITH c AS (SELECT x, y FROM a, b JOIN d ON p = q, e WHERE 1 IN (x, y)) PIVOT c ON x"
            ),
            ["a", "b", "d", "e"]
        );
        assert_eq!(
            tables(
                "PIVOT (SELECT extract(year FROM t), u IS DISTINCT FROM v FROM a, range(3)) ON x"
            ),
            ["a"]
        );
        assert_eq!(
            tables(
                "SELECT 1 FROM IDENTIFIER('s.a') LATERAL VIEW explode(m) t AS k, v SORT BY x, y"
            ),
            ["s.a"]
        );
        assert_eq!(
            tables("FROM s.order, a JOIN b ON a.group = b.limit, c"),
            ["s.order", "a", "b", "c"]
        );
    }

    #[test]
    fn an_expression_hides_a_table_only_in_its_scope() {
        assert_eq!(tables("WITH a AS (FROM a) PIVOT a ON x"), ["a"]);
        assert_eq!(
            tables("WITH raw AS (FROM a), a(n) AS MATERIALIZED (FROM raw) FROM a"),
            ["a"]
        );
        assert_eq!(tables("FROM (WITH a AS (SELECT 1) FROM a), a"), ["a"]);
        assert_eq!(
            tables("WITH RECURSIVE a AS (FROM b UNION FROM a) FROM a"),
            ["b"]
        );
    }
}
