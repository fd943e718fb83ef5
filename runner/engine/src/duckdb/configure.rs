//! Applies the project's extensions, settings and attached databases, which all connections share.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Dialect, Privacy};

use super::lock;
use super::session::Session;
use crate::EngineConfig;

pub fn configure(session: &Session, config: &EngineConfig) -> Result<()> {
    let run = |action: &str, sql: &str| {
        session
            .execute(sql)
            .map_err(|error| Problem::from(error).prefixed(&format!("cannot {action}: ")))
    };
    for name in &config.extensions {
        let quoted = DuckDb.string(name);
        // Installing needs the network, so it is tried only for an extension that does not load.
        if session.execute(&format!("LOAD {quoted}")).is_err() {
            let sql = format!("INSTALL {quoted}; LOAD {quoted}");
            run(&format!("load the extension {name}"), &sql)?;
        }
    }
    for (name, value) in &config.settings {
        let setting = DuckDb.identifier(name);
        let sql = format!("SET GLOBAL {setting} = {}", DuckDb.string(value));
        run(&format!("set {name}"), &sql)?;
    }
    for (name, target) in &config.attach {
        let alias = DuckDb.identifier(name);
        let sql = format!("ATTACH {} AS {alias} (READ_ONLY)", DuckDb.string(target));
        lock::waiting(config.wait, &session.monitor, || {
            run(&format!("attach {name}"), &sql).map_err(|problem| {
                let message = problem.clone().revealed(&Privacy::Nothing).message;
                lock::problem(name, &message).unwrap_or(problem)
            })
        })?;
    }
    Ok(())
}
