//! What the statements of hooks and templates write to. Such a write does not pass the gate, so the
//! checks that read its table must be judged again.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rowgate_constraints::lexer::{Lexicon, Token, TokenKind, unquote};

/// The words after which a statement names a table or a file that it changes.
const BEFORE_TARGET: [&str; 7] = ["into", "update", "truncate", "table", "view", "copy", "to"];
/// What may stand between such a word and the name.
const MODIFIERS: [&str; 5] = ["if", "not", "exists", "only", "table"];
/// The statements that change no rows, whatever they name.
const HARMLESS: [&str; 8] = [
    "select",
    "from",
    "describe",
    "show",
    "summarize",
    "set",
    "comment",
    "grant",
];

/// The writes of one run.
#[derive(Debug, Default)]
pub struct SideWrites(Mutex<Log>);

#[derive(Debug, Default)]
struct Log {
    count: usize,
    /// For each target, the count just after its latest write.
    latest: HashMap<Written, usize>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Written {
    /// The last part of a table's name, in lower case. A hook may change the search path, so the
    /// other parts are not known.
    Table(String),
    /// The statement does not name all that it changes.
    Anything,
}

impl SideWrites {
    /// To be called once the script has run. If it failed, its first statements may still count.
    pub fn note(&self, script: &str) {
        let Log { count, latest } = &mut *self.lock();
        for written in written_by(script) {
            *count += 1;
            latest.insert(written, *count);
        }
    }

    /// How many writes have been noted. [`Self::first_to`] takes this as a point in time.
    pub fn count(&self) -> usize {
        self.lock().count
    }

    /// The first of these tables that may have been written since that point. Their names are bare
    /// and in lower case.
    pub fn first_to<'t>(&self, tables: &'t BTreeSet<String>, since: usize) -> Option<&'t String> {
        let log = self.lock();
        let is_newer = |written: Written| log.latest.get(&written).is_some_and(|at| *at > since);
        let mut tables = tables.iter();
        tables
            .find(|table| is_newer(Written::Table((*table).clone())) || is_newer(Written::Anything))
    }

    fn lock(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It errs towards too many, since a needless one costs only a query.
fn written_by(script: &str) -> Vec<Written> {
    // The engine runs no part of a script that it cannot split into statements.
    let tokens = Lexicon::default().code(script).unwrap_or_default();
    let mut written = Vec::new();
    for statement in tokens.split(|token| token.is(";")) {
        match statement {
            [first, ..] if first.is_any(&HARMLESS) => {}
            _ if hides_its_targets(statement) => written.push(Written::Anything),
            _ => {
                let targets = (0..statement.len()).filter_map(|at| target_at(&statement[at..]));
                written.extend(targets.map(Written::Table));
            }
        }
    }
    written
}

fn hides_its_targets(statement: &[Token]) -> bool {
    let [verb, object, ..] = statement else {
        return false;
    };
    verb.is_any(&["execute", "import"])
        || (verb.is("drop") && object.is("schema"))
        || (verb.is("copy") && object.is("from"))
}

/// The table that is changed, if the tokens start with words such as `INTO` and then its name.
fn target_at(tokens: &[Token]) -> Option<String> {
    let mut rest = match tokens {
        [verb, from, rest @ ..] if verb.is("delete") && from.is("from") => rest,
        [word, rest @ ..] if word.is_any(&BEFORE_TARGET) => rest,
        _ => return None,
    };
    loop {
        rest = match rest {
            [modifier, after @ ..] if modifier.is_any(&MODIFIERS) => after,
            [_schema, dot, after @ ..] if dot.is(".") => after,
            // `COPY t TO 'file'` only reads its table.
            [_, to, ..] if to.is("to") => return None,
            [name, ..] if name.kind == TokenKind::String => {
                return Some(unquote(name.text).to_lowercase());
            }
            [name, ..] => return Some(name.name()?.to_lowercase()),
            [] => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_write_is_found() {
        for script in [
            "INSERT OR REPLACE INTO db.s.t FROM other",
            r#"WITH c AS (FROM other) UPDATE "s"."T" SET n = 1"#,
            "select 1; DELETE FROM t USING other",
            "MERGE INTO t USING other ON true WHEN MATCHED THEN DELETE",
            "TRUNCATE TABLE t",
            "CREATE OR REPLACE VIEW s.t AS FROM other",
            "DROP TABLE IF EXISTS t",
            "ALTER TABLE new RENAME TO t",
            "COPY t FROM 'rows.csv'",
            "INSERT INTO 't' VALUES (1)",
        ] {
            let written = written_by(script);
            assert!(written.contains(&Written::Table("t".into())), "{script}");
            assert!(
                !written.contains(&Written::Table("other".into())),
                "{script}"
            );
        }
        assert_eq!(written_by("DROP SCHEMA s CASCADE"), [Written::Anything]);
    }

    #[test]
    fn a_table_that_is_only_read_or_described_is_not_written() {
        assert_eq!(
            written_by("FROM t; COMMENT ON TABLE t IS 'x'; ANALYZE t"),
            []
        );
        let file = Written::Table("t.csv".into());
        assert_eq!(written_by("COPY s.t TO 't.csv'"), [file]);
    }
}
