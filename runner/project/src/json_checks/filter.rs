//! A JSON check's filter is in Spark's SQL. Read as DuckDB's, some of it would pick other rows and still run.

use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Result};

use crate::regex;

/// Functions that mean the same in both engines.
const AGREEING: &str = "abs cast ceil ceiling char_length coalesce contains current_date day dayofmonth dayofyear floor \
    greatest hour if ifnull instr isnan lcase least length lower minute month nullif quarter replace sign try_cast ucase \
    upper year";
/// Those that agree when they have one argument.
const AGREEING_ON_ONE: &str = "date ltrim round rtrim trim";
/// Those that agree when their further arguments are whole numbers from 1 up.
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
    let refuse = |what: &str, help: &str| {
        Problem::new(format!(
            "the filter is Spark SQL, and DuckDB would read {what} in it differently"
        ))
        .help(help)
    };
    let tokens: Vec<&str> = TOKEN
        .find_iter(filter)
        .map(|found| found.as_str())
        .collect();
    let is_code = |token: &&str| {
        !token.trim().is_empty() && !token.starts_with("--") && !token.starts_with("/*")
    };
    let (mut sql, mut before) = (String::new(), Vec::<String>::new());
    for (at, token) in tokens.iter().enumerate() {
        let lower = token.to_lowercase();
        let back = |steps: usize| {
            before
                .len()
                .checked_sub(steps)
                .map_or("", |at| before[at].as_str())
        };
        let rest = || tokens[at + 1..].iter().copied().filter(is_code);
        let next = rest().next().unwrap_or_default();
        let inner = || &token[1..token.len() - 1];
        let is_value = BEFORE_VALUE.contains(&back(1))
            || (back(2), back(1)) == ("in", "(")
            || (back(3), back(1)) == ("between", "and");
        sql += &match token.chars().next() {
            _ if !is_code(token) => " ".to_owned(),
            Some('\'' | '"') if token.contains('\\') => {
                return Err(refuse(
                    &format!("the backslash of {token}"),
                    "write a quote as '', and use chr() for others",
                ));
            }
            Some('`') if token.len() > 1 => DuckDb.identifier(&inner().replace("``", "`")),
            Some('"') if token.len() > 1 && is_value => DuckDb.string(inner()),
            Some('"') => {
                return Err(refuse(
                    token,
                    "put a string in single quotes, and a column in backticks",
                ));
            }
            Some('^' | '[') => return Err(refuse(&format!("`{token}`"), "write it another way")),
            Some(first)
                if first.is_alphabetic()
                    && (next == "(" && !agrees(&lower, rest())
                        || is_in("rlike regexp", &lower)) =>
            {
                return Err(Problem::new(format!(
                    "the filter is Spark SQL, and DuckDB is not known to read this use of `{token}` in the same way"
                ))
                .help("write it another way, or as a constraint in DuckDB's SQL"));
            }
            _ if INTEGER_TYPES.contains(&lower.as_str()) && matches!(back(1), "as" | ":") => {
                return Err(refuse(
                    "a cast to an integer",
                    "Spark truncates and DuckDB rounds; use floor() or round()",
                ));
            }
            _ if is_in(DECIMAL_TYPES, &lower) && matches!(back(1), "as" | ":") && next != "(" => {
                return Err(refuse(
                    "a cast to a decimal with no scale",
                    "give one, as in DECIMAL(10, 2)",
                ));
            }
            _ if *token == "<=>" => " IS NOT DISTINCT FROM ".to_owned(),
            _ => (*token).to_owned(),
        };
        before.extend(is_code(token).then_some(lower));
    }
    Ok(sql)
}

fn is_in(words: &str, word: &str) -> bool {
    words
        .split(' ')
        .any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether both engines give this call the same value. `call` starts at its opening bracket.
fn agrees<'a>(function: &str, call: impl Iterator<Item = &'a str>) -> bool {
    let mut depth = 0;
    let with_depth = call.map(|token| {
        depth += i32::from(token == "(") - i32::from(token == ")");
        (token, depth)
    });
    let arguments = with_depth.take_while(|(_, depth)| *depth > 0);
    let mut further = arguments.skip_while(|(token, depth)| *depth > 1 || !is_in(", from", token));
    let is_count = |(token, _): (&str, i32)| {
        is_in(", from for", token) || token.parse::<u32>().is_ok_and(|n| n > 0)
    };
    is_in(AGREEING, function)
        || is_in(KEYWORDS, function)
        || (is_in(AGREEING_ON_ONE, function) && further.next().is_none())
        || (is_in(AGREEING_ON_COUNTS, function) && further.all(is_count))
}
