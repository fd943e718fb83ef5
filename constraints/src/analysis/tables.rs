//! Finds the tables that SQL reads from its tokens alone, for text that the engine's parser gives
//! no tree for.

use std::ops::Range;

use crate::TableName;
use crate::brackets::{self, CLOSING, OPENING};
use crate::lexer::{Token, TokenKind, unquote};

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

/// What is being read inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// In a list of tables, where a comma comes before another table.
    in_tables: bool,
    /// In a `PIVOT` or `UNPIVOT` statement, whose table ends at `ON` or `USING`.
    in_pivot: bool,
    /// In the arguments of a function such as `extract`.
    in_function: bool,
}

/// A CTE's name, and the bytes in which that name means the CTE and not a table.
struct Cte {
    name: String,
    scope: Range<usize>,
}

pub fn tables_in_tokens(tokens: &[Token]) -> Vec<TableName> {
    mentions(tokens).into_iter().map(|(name, _)| name).collect()
}

/// Each table that is read, and the bytes that name it.
pub fn mentions(tokens: &[Token]) -> Vec<(TableName, Range<usize>)> {
    let ctes: Vec<Cte> = (0..tokens.len())
        .filter_map(|at| cte_at(&tokens[at..]))
        .collect();
    let mut tables = names_in_table_position(tokens);
    tables.retain(|(name, span)| {
        let is_meant = |cte: &Cte| {
            cte.name.eq_ignore_ascii_case(name.table()) && cte.scope.contains(&span.start)
        };
        name.parts.len() > 1 || !ctes.iter().any(is_meant)
    });
    tables
}

/// Each name that stands where a table or a CTE would.
fn names_in_table_position(tokens: &[Token]) -> Vec<(TableName, Range<usize>)> {
    let mut names = Vec::new();
    let mut level = Level::default();
    let mut outer_levels = Vec::new();
    let mut expects_table = false;
    for (at, token) in tokens.iter().enumerate() {
        let follows = |words: &[&str]| at > 0 && tokens[at - 1].is_any(words);
        if token.is_any(OPENING) {
            // In `FROM t PIVOT (…)` the brackets hold aggregates, and in `PIVOT (…) ON` a query.
            if follows(&["pivot", "unpivot"]) && !level.in_pivot {
                expects_table = false;
            }
            let inner = Level {
                in_tables: expects_table,
                in_pivot: false,
                in_function: follows(&NOT_A_QUERY),
            };
            outer_levels.push(std::mem::replace(&mut level, inner));
            continue;
        }
        if token.is_any(CLOSING)
            && let Some(outer) = outer_levels.pop()
        {
            level = outer;
        }
        let is_keyword =
            token.is_any(&BEFORE_TABLE) || token.is_any(&AFTER_TABLES) || token.is("with");
        if expects_table && !is_keyword {
            names.extend(name_at(&tokens[at..]));
        }

        let starts_tables =
            token.is_any(&BEFORE_TABLE) && !level.in_function && !follows(&["distinct", "."]);
        if starts_tables {
            level.in_pivot |= !level.in_tables && !token.is_any(&["from", "join", "table"]);
            level.in_tables = true;
        } else if ends_tables(tokens, at, &level) {
            level.in_tables = false;
        }
        expects_table = starts_tables || level.in_tables && token.is(",");
    }
    names
}

/// Whether the token at `at` ends a list of tables.
fn ends_tables(tokens: &[Token], at: usize, level: &Level) -> bool {
    let token = &tokens[at];
    let follows = |word: &str| at > 0 && tokens[at - 1].is(word);
    let starts_clause = token.is_any(&AFTER_TABLES) && !follows(".");
    // Spark's `WITH (…)` holds a table's options.
    let starts_ctes = token.is("with") && !tokens.get(at + 1).is_some_and(|next| next.is("("));
    let starts_lateral_view = token.is("view") && follows("lateral");
    let ends_pivot_table = level.in_pivot && token.is_any(&["on", "using"]);
    starts_clause || starts_ctes || starts_lateral_view || ends_pivot_table
}

/// Whether the token after a table's name gives it an alias.
pub fn starts_alias(token: &Token) -> bool {
    let is_keyword = token.is_any(&BEFORE_TABLE)
        || token.is_any(&AFTER_TABLES)
        || token.is_any(&AFTER_ONE_TABLE);
    token.name().is_some() && !is_keyword
}

/// The dotted name that the tokens start with, unless it is a function's.
fn name_at(tokens: &[Token]) -> Option<(TableName, Range<usize>)> {
    if let [word, open, text, close, ..] = tokens
        && word.is("identifier")
        && open.is("(")
        && text.kind == TokenKind::String
        && close.is(")")
    {
        return Some((
            TableName::parse(&unquote(text.text)).ok()?,
            word.span.start..close.span.end,
        ));
    }
    if let Some(file) = tokens
        .first()
        .filter(|token| token.kind == TokenKind::String)
    {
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

/// The CTE that is defined after the first token, as in `WITH name(columns) AS MATERIALIZED (…)`.
fn cte_at(tokens: &[Token]) -> Option<Cte> {
    let [before, name, rest @ ..] = tokens else {
        return None;
    };
    if !before.is_any(&["with", "recursive", ","]) {
        return None;
    }
    let after_columns = brackets::group(rest).map_or(rest, |columns| columns.rest);
    let (_, rest) = after_columns
        .split_first()
        .filter(|(keyword, _)| keyword.is("as"))?;
    let hints = rest
        .iter()
        .take_while(|token| token.is_any(&["not", "materialized"]))
        .count();
    let after_body = brackets::group(&rest[hints..])?.rest;
    // Only a recursive CTE is in scope inside its own body.
    let first = if before.is("recursive") {
        name
    } else {
        after_body.first()?
    };
    let end = brackets::closing(after_body).map_or(usize::MAX, |at| after_body[at].span.start);
    Some(Cte {
        name: name.name()?,
        scope: first.span.start..end,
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
    fn columns_and_ctes_are_no_tables() {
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
    fn a_cte_hides_a_table_only_in_its_scope() {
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
