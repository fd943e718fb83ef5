//! Runs a user's own statements, so that they cannot end the transaction that they are part of.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::Token;
use rowgate_constraints::{Answer, Dialect};

use super::answer::read_answer;
use super::catalog;
use super::connection::Connection;
use crate::{Access, SqlError, SqlResult};

/// How far a statement reaches.
enum Effect {
    /// It begins or commits a transaction, which is the gate's to do.
    Boundary,
    Rollback,
    /// No rollback undoes it.
    Outside,
    /// It reads, or changes only the session.
    Session,
    Transaction,
}

/// Gives the result of the last statement.
pub fn run(connection: &Connection, script: &str) -> SqlResult<Answer> {
    let session = &connection.session;
    let tokens = DuckDb.lexicon().code(script);
    let tokens = tokens.map_err(|error| SqlError::new(error.message))?;
    let mut answer = Answer::default();
    for statement in tokens.split(|token| token.is(";")) {
        let (Some(first), Some(last)) = (statement.first(), statement.last()) else {
            continue;
        };
        let sql = &script[first.span.start..last.span.end];
        let effect = effect_of(statement);
        match effect {
            Effect::Boundary => continue,
            Effect::Outside if connection.access == Access::DryRun => continue,
            Effect::Rollback => {
                return Err(SqlError::new(
                    "`ROLLBACK` is not supported in a hook or a template",
                ));
            }
            _ => {}
        }
        if connection.is_one_transaction() {
            session.begin()?;
        }
        connection.make_macros_for(sql)?;
        answer = session.read(sql, read_answer)?;
        if matches!(effect, Effect::Transaction) {
            session.remember(sql);
        }
    }
    if answer.time_zone.is_some() {
        answer.time_zone = catalog::setting(session, "TimeZone");
    }
    Ok(answer)
}

fn effect_of(statement: &[Token]) -> Effect {
    let starts = |words: &[&str]| statement[0].is_any(words);
    if starts(&["BEGIN", "START", "COMMIT", "END"]) {
        Effect::Boundary
    } else if starts(&["ROLLBACK", "ABORT"]) {
        Effect::Rollback
    } else if starts(&["EXPORT", "CHECKPOINT", "FORCE", "VACUUM"])
        || starts(&["COPY"]) && writes_file(statement)
    {
        Effect::Outside
    } else if starts(&[
        "SELECT",
        "FROM",
        "DESCRIBE",
        "SHOW",
        "SUMMARIZE",
        "SET",
        "RESET",
        "LOAD",
        "INSTALL",
        "USE",
    ]) {
        Effect::Session
    } else {
        Effect::Transaction
    }
}

fn writes_file(copy: &[Token]) -> bool {
    let mut depth = 0;
    copy.iter().any(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is("TO")
    })
}
