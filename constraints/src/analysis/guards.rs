//! Refuses expressions that would run, but judge something other than their writer means.

use super::facts::{BareName, Ordering, Scope};
use super::{tokens, tree};
use crate::sql::users_own;
use crate::{Class, Dialect, Error, Relation, Result};

/// Where no column has such a name, the engines call a function of that name instead of reporting
/// an error.
const SESSION_FUNCTIONS: [&str; 7] = [
    "user",
    "current_user",
    "session_user",
    "current_role",
    "current_schema",
    "current_catalog",
    "current_path",
];

/// A user's expression on `relation`, ready to go into a query.
pub fn guarded(sql: &str, relation: &Relation, dialect: &dyn Dialect) -> Result<String> {
    let code = dialect
        .lexicon()
        .code(sql)
        .map_err(|error| Error::new(error.message).at(sql))?;
    if let Some(expansion) = tokens::columns_expansion(&code) {
        return Err(Error::new("`COLUMNS(…)` makes several conditions of one")
            .at(expansion)
            .help("name each column"));
    }

    // If no column has such a name, the engine reads it as a function, or as the whole row where it
    // is the table's.
    let has_stand_in = |name: &str| {
        SESSION_FUNCTIONS
            .iter()
            .any(|function| function.eq_ignore_ascii_case(name))
            || name.eq_ignore_ascii_case(&relation.alias) && relation.find(name).is_none()
    };
    let mut facts = tree::facts(sql, &code, dialect.lexicon(), &has_stand_in)
        .unwrap_or_else(|| tokens::facts(&code, &has_stand_in));
    for ordering in &facts.orderings {
        refuse_text_order(ordering, relation)?;
    }

    // Replacing from the end keeps the earlier spans valid.
    facts
        .bare_names
        .sort_by_key(|bare| std::cmp::Reverse(bare.span.start));
    let mut guarded = sql.to_owned();
    for bare in facts.bare_names {
        guarded.replace_range(bare.span.clone(), &as_column(&bare, relation, dialect)?);
    }
    Ok(users_own(&guarded))
}

/// As [`guarded`], for an expression that stands for a column.
pub fn guarded_operand(sql: &str, relation: &Relation, dialect: &dyn Dialect) -> Result<String> {
    let code = dialect.lexicon().code(sql).unwrap_or_default();
    let has_subquery = code
        .windows(2)
        .any(|pair| pair[0].is("(") && pair[1].is_any(&["select", "from", "with"]));
    if has_subquery || tokens::reads_unnamed_columns(&code) {
        return Err(Error::new(
            "an expression in place of a column can read only the columns that it names",
        )
        .at(sql)
        .help("compute it in the model, or use `check(label, expression)`"));
    }
    guarded(sql, relation, dialect)
}

/// SQL for the name that can only mean a column, so that a missing one is an error.
fn as_column(
    BareName { name, scope, .. }: &BareName,
    relation: &Relation,
    dialect: &dyn Dialect,
) -> Result<String> {
    match scope {
        // Inside a subquery, DuckDB prefers the function even to a column that the outer row has.
        Scope::Row => {
            let column = dialect.identifier(&relation.column(name)?.name);
            Ok(format!("{}.{column}", dialect.identifier(&relation.alias)))
        }
        Scope::Table(table) => Ok(format!("{table}.{}", dialect.identifier(name))),
        Scope::Tables => dialect.column_of_any_table(name).ok_or_else(|| {
            Error::new(format!(
                "if none of the subquery's tables has a column `{name}`, it means something else"
            ))
            .at(name)
            .help(format!("put its table before it, as in `orders.{name}`"))
        }),
    }
}

fn refuse_text_order(ordering: &Ordering, relation: &Relation) -> Result<()> {
    let is_file_text = |name: &&String| {
        relation
            .find(name)
            .is_some_and(|column| column.is_from_text_file() && column.class() == Class::Text)
    };
    let (Some(left), Some(right)) = (
        ordering.left.iter().find(is_file_text),
        ordering.right.iter().find(is_file_text),
    ) else {
        return Ok(());
    };
    Err(Error::new(format!(
        "`{left}` and `{right}` hold values that are no numbers or dates, and as text 100 is below 20"
    ))
    .at(left)
    .help(format!("say what is meant, as in `TRY_CAST({left} AS DOUBLE)` or `{left}::VARCHAR`")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dialect::{DuckDb, Spark};
    use crate::written::Written;
    use crate::{Casting, Column, Spelling, Storage};

    /// A conjunct that DuckDB runs and the parser does not know.
    const UNPARSED: &str = " AND [n FOR n IN [1]] = [1]";

    /// The text file `t`, whose columns all hold text.
    fn file(columns: &[&str]) -> Relation {
        let column = |name: &&str| Column {
            written: Some(Written::new(Spelling::Standard, Casting::Plain)),
            ..Column::new((*name).to_owned(), "VARCHAR".to_owned(), false)
        };
        let columns = columns.iter().map(column).collect();
        let name = "t".to_owned();
        let relation = Relation {
            alias: name.clone(),
            from: name.clone(),
            name,
            columns,
            storage: Storage::Small,
        };
        relation.with_typed_columns(&DuckDb)
    }

    /// The outcome by the syntax tree, and by the tokens.
    fn both_ways(sql: &str) -> [Result<String>; 2] {
        [sql.to_owned(), format!("{sql}{UNPARSED}")]
            .map(|sql| guarded(&sql, &file(&["a", "b", "c"]), &DuckDb))
    }

    #[test]
    fn the_fallback_is_what_these_tests_take_it_for() {
        let sql = format!("true{UNPARSED}");
        let code = DuckDb.lexicon().code(&sql).unwrap();
        assert!(tree::facts(&sql, &code, DuckDb.lexicon(), &|_| true).is_none());
    }

    #[test]
    fn each_misreading_is_refused_however_it_is_spelt() {
        let as_text = "as text 100 is below 20";
        for (sql, cause) in [
            ("a <= b", as_text),
            ("((a)) <= (t.\"B\")", as_text),
            ("a NOT BETWEEN '0' AND b", as_text),
            (
                "coalesce(trim(a), '0') > CASE WHEN c = '' THEN b END",
                as_text,
            ),
            ("CASE WHEN c = '' THEN a END > b", as_text),
            ("(a, c) < (b, c)", as_text),
            ("a < (SELECT b)", as_text),
            ("a < ALL (SELECT b FROM u)", as_text),
            ("greatest(a, b) = b", as_text),
            ("EXISTS (SELECT 1 WHERE a < b)", as_text),
            ("current_role = 'x'", "no column `current_role`"),
            (
                "/* é\r\n */ \"USER\" = 'x' AND a IN (SELECT 1)",
                "no column `USER`",
            ),
            (
                "if(session_user = 'x', true, false)",
                "no column `session_user`",
            ),
            (
                "a IS DISTINCT FROM current_schema",
                "no column `current_schema`",
            ),
            ("user.lower() = 'x'", "no column `user`"),
            ("t IS NOT NULL", "no column `t`"),
            ("2 * COLUMNS(*) > 0", "name each column"),
            (
                "COLUMNS(*) > coalesce(UNPACK(COLUMNS(*)))",
                "name each column",
            ),
        ] {
            for outcome in both_ways(sql) {
                let error = outcome.expect_err(sql).to_string();
                assert!(error.contains(cause), "{sql}: {error}");
            }
        }
    }

    #[test]
    fn sound_expressions_are_left_as_they_are() {
        for sql in [
            "a::VARCHAR <= b AND a = b",
            "TRY_CAST(a AS DOUBLE) < TRY_CAST(b AS DOUBLE)",
            "length(a) < length(b) OR lower(a) < lower(b)",
            "a > '' AND b > ''",
            "current_date > DATE '2020-01-01' AND current_timestamp IS NOT NULL AND current_user() <> ''",
            "t.a = 'user' AND {user: 1}.user = struct_pack(user := 1).user",
            "len(list_filter([1], user -> user > 0)) > len(list_filter([1], lambda t: t > 1))",
            "(SELECT count(*) FROM u, t JOIN v user ON user.k = t.a) = 1",
            "coalesce(*COLUMNS(*)) = coalesce(UNPACK(COLUMNS(*)))",
        ] {
            assert_eq!(
                both_ways(sql),
                [
                    Ok(users_own(sql)),
                    Ok(users_own(&format!("{sql}{UNPARSED}")))
                ]
            );
        }
    }

    #[test]
    fn a_name_in_a_subquery_is_tied_to_a_table() {
        let relation = file(&["user"]);
        for (sql, expected) in [
            ("(SELECT user) = 'é'", r#"(SELECT "t"."user") = 'é'"#),
            (
                "'é' IN (SELECT user FROM s.logins)",
                r#"'é' IN (SELECT logins."user" FROM s.logins)"#,
            ),
            (
                "EXISTS (SELECT 1 FROM a x WHERE user = t.user)",
                r#"EXISTS (SELECT 1 FROM a x WHERE x."user" = t.user)"#,
            ),
            (
                "1 IN (SELECT user FROM a, b)",
                "1 IN (SELECT COLUMNS('(?i)^user$') FROM a, b)",
            ),
            (
                "1 IN (SELECT k AS user FROM a ORDER BY user)",
                "1 IN (SELECT k AS user FROM a ORDER BY user)",
            ),
        ] {
            assert_eq!(guarded(sql, &relation, &DuckDb), Ok(users_own(expected)));
        }
        assert!(guarded("1 IN (SELECT user FROM a, b)", &relation, &Spark).is_err());
    }

    #[test]
    fn a_huge_expression_does_not_overflow_the_stack() {
        for terms in [150, 50_000] {
            let long = format!("{}user = ''", "1 + ".repeat(terms));
            let deep = format!("{}user{}", "(".repeat(terms), ")".repeat(terms));
            for sql in [long, deep] {
                assert!(guarded(&sql, &file(&["a"]), &DuckDb).is_err());
            }
        }
    }
}
