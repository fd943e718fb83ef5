//! Finds the tables that SQL reads from its tokens alone, for text that the engine's parser gives no tree for.

use std::ops::Range;

use rowgate_constraints::TableName;
use rowgate_constraints::lexer::{Kind, Token, unquote};

const BEFORE_TABLE: [&str; 7] = ["from", "join", "pivot", "unpivot", "pivot_wider", "pivot_longer", "table"];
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
        let is_keyword = is_any(token, &BEFORE_TABLE) || is_any(token, &AFTER_TABLES) || token.is("with");
        if is_any(token, &["(", "[", "{"]) {
            expects_table &= !follows(&["pivot", "unpivot"]) || levels.last().is_some_and(|level| level.in_pivot);
            levels.push(Level { in_tables: expects_table, in_pivot: false, in_function: follows(&NOT_A_QUERY) });
            continue;
        }
        if is_any(token, &[")", "]", "}"]) && levels.len() > 1 {
            levels.pop();
        }
        if expects_table && !is_keyword {
            tables.extend(name_at(&tokens[at..]));
        }
        let Some(level) = levels.last_mut() else { break };
        expects_table = is_any(token, &BEFORE_TABLE) && !level.in_function && !follows(&["distinct", "."]);
        level.in_pivot |= expects_table && !level.in_tables && !is_any(token, &["from", "join", "table"]);
        let ends_tables = is_any(token, &AFTER_TABLES)
            || token.is("with") && !tokens.get(at + 1).is_some_and(|next| next.is("("))
            || token.is("view") && follows(&["lateral"])
            || level.in_pivot && is_any(token, &["on", "using"]);
        level.in_tables = expects_table || level.in_tables && !ends_tables;
        expects_table |= level.in_tables && token.is(",");
    }
    let is_expression =
        |name: &TableName| name.parts.len() == 1 && (0..tokens.len()).any(|at| defines(&tokens[at..], name.table()));
    tables.retain(|(name, _)| !is_expression(name));
    tables
}

/// The dotted name that the tokens start with, unless it is a function's.
fn name_at(tokens: &[Token]) -> Option<(TableName, Range<usize>)> {
    if let [word, open, text, close, ..] = tokens
        && word.is("identifier")
        && open.is("(")
        && text.kind == Kind::String
        && close.is(")")
    {
        return Some((TableName::parse(&unquote(text.text)).ok()?, word.span.start..close.span.end));
    }
    let dots = tokens.iter().skip(1).step_by(2).take_while(|token| token.is(".")).count();
    let parts = tokens.iter().step_by(2).take(dots + 1).map(Token::name).collect::<Option<_>>()?;
    let span = tokens[0].span.start..tokens.get(2 * dots)?.span.end;
    (!tokens.get(2 * dots + 1).is_some_and(|next| next.is("("))).then_some((TableName { parts }, span))
}

/// Whether the tokens start a common table expression of that name, which does not read a table of the same name.
fn defines(tokens: &[Token], name: &str) -> bool {
    let is_name = |token: &Token| token.name().is_some_and(|found| found.eq_ignore_ascii_case(name));
    let [before, first, rest @ ..] = tokens else { return false };
    if !(before.is("with") || before.is("recursive") || before.is(",")) || !is_name(first) {
        return false;
    }
    let columns = if rest.first().is_some_and(|token| token.is("(")) { group_length(rest) } else { 0 };
    let [keyword, rest @ ..] = &rest[columns..] else { return false };
    let rest = &rest[rest.iter().take_while(|token| token.is("not") || token.is("materialized")).count()..];
    let reads_namesake = || {
        rest[..group_length(rest)]
            .windows(2)
            .any(|pair| (pair[0].is("from") || pair[0].is("join")) && is_name(&pair[1]))
    };
    keyword.is("as") && rest.first().is_some_and(|token| token.is("(")) && (before.is("recursive") || !reads_namesake())
}

/// The tokens up to and with the parenthesis that closes the first.
fn group_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0
    };
    tokens.iter().position(closes).map_or(tokens.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use rowgate_constraints::lexer::Lexicon;

    use super::*;

    fn tables(sql: &str) -> Vec<String> {
        tables_in_tokens(&Lexicon::default().code(sql).unwrap()).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn columns_and_expressions_are_no_tables() {
        assert_eq!(tables("PIVOT s.a ON x, y USING sum(v), max(w) GROUP BY g, h"), ["s.a"]);
        assert_eq!(
            tables("WITH c AS (SELECT x, y FROM a, b JOIN d ON p = q, e WHERE 1 IN (x, y)) PIVOT c ON x"),
            ["a", "b", "d", "e"]
        );
        assert_eq!(tables("PIVOT (SELECT extract(year FROM t), u IS DISTINCT FROM v FROM a, range(3)) ON x"), ["a"]);
        assert_eq!(tables("WITH a AS (FROM a) PIVOT a ON x"), ["a", "a"]);
        assert_eq!(tables("SELECT 1 FROM IDENTIFIER('s.a') LATERAL VIEW explode(m) t AS k, v SORT BY x, y"), ["s.a"]);
    }
}
