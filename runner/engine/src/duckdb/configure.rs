//! Applies the project's extensions, settings and attached databases, which all connections share.

use std::path::Path;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Dialect, Privacy};

use super::lock;
use super::session::Session;
use crate::{Access, EngineConfig};

pub fn configure(session: &Session, config: &EngineConfig, access: Access) -> Result<()> {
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
        let sql = attach_statement(name, target, config.writable.contains(name), access);
        lock::waiting(config.wait, &session.monitor, || {
            run(&format!("attach {name}"), &sql).map_err(|problem| {
                let message = problem.clone().revealed(&Privacy::Nothing).message;
                lock::problem(name, &message).unwrap_or(problem)
            })
        })?;
    }
    Ok(())
}

fn attach_statement(name: &str, target: &str, is_writable: bool, access: Access) -> String {
    let is_kept = matches!(access, Access::Write | Access::Atomic);
    let is_missing = !target.contains(':') && !Path::new(target).exists();
    let (target, options) = match is_writable {
        // Only a run that keeps its tables may create the file.
        true if is_missing && !is_kept || target == ":memory:" => (":memory:", ""),
        true if is_kept || access == Access::DryRun => (target, ""),
        _ => (target, " (READ_ONLY)"),
    };
    format!(
        "ATTACH {} AS {}{options}",
        DuckDb.string(target),
        DuckDb.identifier(name)
    )
}
