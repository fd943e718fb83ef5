//! The last step of every generated statement, which keeps users' names and macros from changing
//! what it means.
//!
//! Generated SQL follows four rules, and [`seal`] does the rest:
//!
//! - A user's name is quoted, by [`Dialect::identifier`]. A user's expression is wrapped by
//!   [`users_own`].
//! - A generated alias starts with `__` and is never quoted.
//! - A function's bracket touches its name, as in `count(*)`. A keyword's does not, as in `IN (1)`.
//! - Arithmetic goes through [`Dialect::operator`], and lists and structs through `list_value` and
//!   `struct_pack`, since DuckDB lets a macro replace `+`, `[…]` and `{…}` too.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::lexer::{Token, TokenKind};
use crate::{Dialect, Relation};

const ALIAS_PREFIX: &str = "__";
/// A comment that stands before the brackets around a user's expression.
const USERS_OWN: &str = "/*user*/";
/// These are written like calls, but are syntax and have no entry in a catalog.
const SYNTAX: [&str; 7] = [
    "cast", "try_cast", "try", "coalesce", "columns", "unpack", "extract",
];

/// A user's expression, which [`seal`] leaves as it is. Its brackets must balance.
pub fn users_own(expression: &str) -> String {
    format!("{USERS_OWN}({expression})")
}

/// An alias for a statement that is written before the columns that it reads are known.
pub fn unguessable_alias(stem: &str) -> String {
    format!(
        "{ALIAS_PREFIX}{stem}_{:016x}",
        RandomState::new().hash_one(stem)
    )
}

/// `name`, or else the first of `name_1`, `name_2`, … that is not taken.
pub fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidate = name.to_owned();
    let mut number = 0;
    while is_taken(&candidate) {
        number += 1;
        candidate = format!("{name}_{number}");
    }
    candidate
}

/// A whole statement, made safe to run beside users' columns, tables and macros.
///
/// Each generated call is bound to the engine's own function. Each generated alias is renamed if a
/// user's name in the statement, or a column of one of the `relations` that it reads, is the same.
pub fn seal(sql: &str, relations: &[&Relation], dialect: &dyn Dialect) -> String {
    let tokens = match dialect.lexicon().tokens(sql) {
        Ok(tokens) => tokens,
        Err(error) => {
            let message = format!(
                "rowgate cannot read the query that it planned: {}",
                error.message
            );
            return format!(
                "SELECT {}{}",
                dialect.function_prefix(),
                dialect.raise(&dialect.string(&message))
            );
        }
    };
    let is_generated = generated(&tokens);
    let renamed = renamed_aliases(&tokens, &is_generated, relations);

    let mut sealed = String::new();
    let mut copied = 0;
    for (at, token) in tokens.iter().enumerate() {
        if !is_generated[at] || token.kind != TokenKind::Word {
            continue;
        }
        sealed += &sql[copied..token.span.start];
        if is_unqualified_call(&tokens, at) {
            sealed += dialect.function_prefix();
        }
        sealed += renamed.get(token.text).map_or(token.text, String::as_str);
        copied = token.span.end;
    }
    sealed + &sql[copied..]
}

/// For each token, whether it is outside users' expressions and outside the type of a cast, which a
/// user may have written too.
fn generated(tokens: &[Token]) -> Vec<bool> {
    let mut flags = Vec::with_capacity(tokens.len());
    // For each open bracket, whether it is a cast's.
    let mut open: Vec<bool> = Vec::new();
    // How many brackets were open where the text to leave alone began.
    let mut foreign_depth = None;
    for (at, token) in tokens.iter().enumerate() {
        let before = tokens[..at].last();
        if token.is("(") {
            open.push(before.is_some_and(|word| word.is("cast") || word.is("try_cast")));
        }
        let starts_expression =
            token.is("(") && before.is_some_and(|comment| comment.text == USERS_OWN);
        let starts_type = token.is("as") && open.last() == Some(&true);
        if starts_expression || starts_type {
            foreign_depth.get_or_insert(open.len());
        }
        flags.push(foreign_depth.is_none());
        if token.is(")") {
            foreign_depth.take_if(|depth| *depth == open.len());
            open.pop();
        }
    }
    flags
}

fn is_unqualified_call(tokens: &[Token], at: usize) -> bool {
    let name = &tokens[at];
    let has_arguments = tokens
        .get(at + 1)
        .is_some_and(|next| next.is("(") && next.span.start == name.span.end);
    // After these come a qualified function, a type, and an alias with its columns.
    let is_other_name = tokens[..at]
        .last()
        .is_some_and(|before| before.is_any(&[".", "::", "as"]));
    has_arguments && !is_other_name && !name.text.starts_with(ALIAS_PREFIX) && !name.is_any(&SYNTAX)
}

/// The new name of each generated alias that is also a user's name.
fn renamed_aliases<'t>(
    tokens: &[Token<'t>],
    is_generated: &[bool],
    relations: &[&Relation],
) -> HashMap<&'t str, String> {
    let mut aliases = HashSet::new();
    let mut users_names = HashSet::new();
    for (token, &is_generated) in tokens.iter().zip(is_generated) {
        if !token.text.contains(ALIAS_PREFIX) {
            continue;
        }
        if !is_generated || token.kind != TokenKind::Word {
            users_names.extend(token.name().map(|name| name.to_lowercase()));
        } else if token.text.starts_with(ALIAS_PREFIX) {
            aliases.insert(token.text);
        }
    }
    let columns = relations
        .iter()
        .flat_map(|relation| &relation.columns)
        .map(|column| &column.name);
    users_names.extend(
        columns
            .filter(|name| name.starts_with(ALIAS_PREFIX))
            .map(|name| name.to_lowercase()),
    );

    let is_taken = |name: &str| users_names.contains(name) || aliases.contains(name);
    let colliding = aliases.iter().filter(|alias| users_names.contains(**alias));
    colliding
        .map(|alias| (*alias, unused_name(alias, is_taken)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::{DuckDb, Spark};
    use crate::{Column, Storage};

    #[test]
    fn only_generated_calls_are_qualified() {
        let users = users_own("isnan(x) AND (/*user*/(f(')')) OR g(1))");
        let sql = format!(
            "SELECT count(*), {users}, abs(\"own\"(1)), 'f(x)' FROM t AS __t(a) WHERE a IN (1)"
        );
        let expected = sql
            .replace("count(", "system.main.count(")
            .replace("abs(", "system.main.abs(");
        assert_eq!(seal(&sql, &[], &DuckDb), expected);
        assert_eq!(
            seal(&expected, &[], &DuckDb),
            expected,
            "sealing twice changes nothing"
        );
        assert_eq!(seal(&sql, &[], &Spark), sql);
    }

    #[test]
    fn a_type_is_no_call() {
        let sql =
            "SELECT TRY_CAST(abs(x) AS MAP(INT, CHARACTER VARYING(3))), x::DECIMAL(9, 2), abs(y)";
        assert_eq!(
            seal(sql, &[], &DuckDb),
            sql.replace("abs(", "system.main.abs(")
        );
    }

    #[test]
    fn an_alias_gives_way_to_each_kind_of_users_name() {
        let columns = ["__A", "__a_1"]
            .map(|name| Column::new(name.to_owned(), "INTEGER".to_owned(), false))
            .into();
        let name = "t".to_owned();
        let relation = Relation {
            alias: name.clone(),
            from: name.clone(),
            name,
            columns,
            storage: Storage::Small,
        };
        assert_eq!(
            seal(
                r#"SELECT *, 1 AS __a, /*user*/(__b) AS __b, 2 AS __d FROM "__c" AS __c"#,
                &[&relation],
                &DuckDb
            ),
            r#"SELECT *, 1 AS __a_2, /*user*/(__b) AS __b_1, 2 AS __d FROM "__c" AS __c_1"#
        );
    }
}
