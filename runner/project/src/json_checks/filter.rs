//! A JSON check's filter is in Spark's SQL. Read as DuckDB's, some of it would pick other rows and
//! still run.

use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::{Token, TokenKind, unquote};
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Dialect, brackets};

use crate::regex;

/// Functions that mean the same in both engines.
const AGREEING: &str = "abs cast ceil ceiling char_length coalesce contains current_date day dayofmonth dayofyear floor \
    greatest hour if ifnull instr isnan lcase least length lower minute month nullif quarter replace sign try_cast ucase \
    upper year";
/// Functions that agree when they have one argument.
const AGREEING_ON_ONE: &str = "date ltrim round rtrim trim";
/// Functions that agree when their further arguments are whole numbers from 1 up.
const AGREEING_ON_COUNTS: &str = "left right substr substring";
/// Words that may stand before a bracket, and are no function.
const KEYWORDS: &str = "and between case decimal else from ilike in like not or then when";
const INTEGER_TYPES: [&str; 6] = ["int", "integer", "bigint", "smallint", "tinyint", "long"];
/// With no scale, these have no fraction in Spark and three digits of one in DuckDB.
const DECIMAL_TYPES: &str = "dec decimal numeric";
/// What may stand before a value, but seldom before a column.
const BEFORE_VALUE: [&str; 17] = [
    "=",
    "==",
    "!=",
    "<>",
    "<",
    "<=",
    ">",
    ">=",
    "<=>",
    ",",
    "like",
    "ilike",
    "between",
    "then",
    "else",
    "date",
    "timestamp",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?s)--[^\n]*|/\*.*?\*/|`(?:[^`]|``)*`|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.)*"|\w+|<=>|[<>=!]=|<>|\s+|."#,
    )
});

/// The filter as DuckDB spells it, or a problem where that is not certain.
pub fn for_duckdb(filter: &str) -> Result<String> {
    let code = code_tokens(filter);
    let mut sql = String::new();
    let mut at = 0;
    for piece in TOKEN.find_iter(filter) {
        if is_code(piece.as_str()) {
            sql += &translate(&code[..at], &code[at], &code[at + 1..])?;
            at += 1;
        } else {
            sql.push(' ');
        }
    }
    Ok(sql)
}

fn is_code(piece: &str) -> bool {
    !piece.trim().is_empty() && !piece.starts_with("--") && !piece.starts_with("/*")
}

/// Spark's tokens. The shared lexer would take a string in double quotes for a name.
fn code_tokens(filter: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for piece in TOKEN.find_iter(filter) {
        let text = piece.as_str();
        let kind = match text.chars().next() {
            Some('\'' | '"') => TokenKind::String,
            Some('`') => TokenKind::QuotedName,
            Some(first) if first.is_alphabetic() => TokenKind::Word,
            _ => TokenKind::Symbol,
        };
        if is_code(text) {
            tokens.push(Token {
                kind,
                text,
                span: piece.range(),
            });
        }
    }
    tokens
}

/// One token in DuckDB's spelling.
fn translate(before: &[Token], token: &Token, after: &[Token]) -> Result<String> {
    let text = token.text;
    // A quote that is never closed is a token on its own.
    let is_closed = text.len() > 1;
    match token.kind {
        TokenKind::String if text.contains('\\') => Err(differs(
            &format!("the backslash of {text}"),
            "write a quote as '', and use chr() for others",
        )),
        TokenKind::String if text.starts_with('"') => {
            if !is_closed || !expects_value(before) {
                return Err(differs(
                    text,
                    "put a string in single quotes, and a column in backticks",
                ));
            }
            Ok(DuckDb.string(&unquote(text)))
        }
        TokenKind::QuotedName if is_closed => Ok(DuckDb.identifier(&unquote(text))),
        TokenKind::Word => {
            refuse_different_word(before, token, after)?;
            Ok(text.to_owned())
        }
        _ if token.is_any(&["^", "["]) => {
            Err(differs(&format!("`{text}`"), "write it another way"))
        }
        _ if token.is("<=>") => Ok(" IS NOT DISTINCT FROM ".to_owned()),
        _ => Ok(text.to_owned()),
    }
}

/// Whether the next token is a value, so that double quotes cannot have been meant for a column.
fn expects_value(before: &[Token]) -> bool {
    match before {
        [.., last] if last.is_any(&BEFORE_VALUE) => true,
        [.., keyword, open] if keyword.is("in") && open.is("(") => true,
        [.., between, _, and] => between.is("between") && and.is("and"),
        _ => false,
    }
}

/// Refuses a function, an operator or the type of a cast that the two engines may not agree on.
fn refuse_different_word(before: &[Token], word: &Token, after: &[Token]) -> Result<()> {
    let is_call = after.first().is_some_and(|next| next.is("("));
    if (is_call && !agrees(word.text, &after[1..])) || word.is_any(&["rlike", "regexp"]) {
        let message = format!(
            "the filter is Spark SQL, and DuckDB is not known to read this use of `{}` in the same way",
            word.text
        );
        return Err(
            Problem::new(message).help("write it another way, or as a constraint in DuckDB's SQL")
        );
    }
    let is_cast = before.last().is_some_and(|last| last.is_any(&["as", ":"]));
    if is_cast && word.is_any(&INTEGER_TYPES) {
        return Err(differs(
            "a cast to an integer",
            "Spark truncates and DuckDB rounds; use floor() or round()",
        ));
    }
    if is_cast && !is_call && is_in(DECIMAL_TYPES, word.text) {
        return Err(differs(
            "a cast to a decimal with no scale",
            "give one, as in DECIMAL(10, 2)",
        ));
    }
    Ok(())
}

fn differs(what: &str, help: &str) -> Problem {
    Problem::new(format!(
        "the filter is Spark SQL, and DuckDB would read {what} in it differently"
    ))
    .help(help)
}

fn is_in(words: &str, word: &str) -> bool {
    words
        .split(' ')
        .any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether both engines give this call the same value. `rest` starts after its opening bracket.
fn agrees(function: &str, rest: &[Token]) -> bool {
    if is_in(AGREEING, function) || is_in(KEYWORDS, function) {
        return true;
    }
    let arguments = &rest[..brackets::closing(rest).unwrap_or(rest.len())];
    let end_of_first = brackets::depths(arguments)
        .position(|(token, depth)| depth == 0 && token.is_any(&[",", "from"]));
    let further = &arguments[end_of_first.unwrap_or(arguments.len())..];
    let is_count_or_separator = |token: &Token| {
        token.is_any(&[",", "from", "for"])
            || token.text.parse::<u32>().is_ok_and(|count| count > 0)
    };
    (is_in(AGREEING_ON_ONE, function) && further.is_empty())
        || (is_in(AGREEING_ON_COUNTS, function) && further.iter().all(is_count_or_separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_are_translated() {
        assert_eq!(
            for_duckdb(r#"`a``b c` in ("it's", "x")"#).unwrap(),
            r#""a`b c" in ('it''s', 'x')"#
        );
    }

    #[test]
    fn a_call_is_judged_by_its_own_arguments() {
        assert!(for_duckdb("round(coalesce(a, b)) = left(c, 2)").is_ok());
        for filter in [
            "round(a, 1) = 1",
            "left(a, 0) = b",
            "cast(a as int) = 1",
            r#""a" = 1"#,
        ] {
            assert!(for_duckdb(filter).is_err(), "{filter}");
        }
    }
}
