//! The project's SQL macros, which each connection creates for itself.

use rowgate_constraints::problem::{Problem, Result};

use super::catalog;
use super::session::Session;
use crate::{ErrorKind, Macro, SqlResult};

pub struct Macros {
    all: Vec<Macro>,
    /// Macros that read a table which does not exist yet. They are created when a statement needs
    /// them.
    waiting: Vec<Macro>,
}

impl Macros {
    pub fn create(session: &Session, all: Vec<Macro>) -> Result<Self> {
        let mut waiting = Vec::new();
        for definition in &all {
            match session.execute(&definition.sql) {
                Err(error) if error.kind == ErrorKind::Syntax => {
                    return Err(Problem::from(error).at(definition.place.clone()));
                }
                Err(_) => waiting.push(definition.clone()),
                Ok(()) => {}
            }
        }
        Ok(Self { all, waiting })
    }

    /// The same macros, created on another session.
    pub fn copy_to(&self, session: &Session) -> Result<Self> {
        Self::create(session, self.all.clone())
    }

    /// Creates the waiting macros if `sql` may call one.
    pub fn create_waiting(&self, session: &Session, sql: &str) -> SqlResult<()> {
        let is_needed =
            |definition: &&Macro| sql.to_lowercase().contains(&definition.name.to_lowercase());
        let needed: Vec<&Macro> = self.waiting.iter().filter(is_needed).collect();
        if needed.is_empty() {
            return Ok(());
        }
        // A macro may call one that is defined after it, so errors count only in the second pass.
        for definition in &self.waiting {
            let _ = session.execute(&definition.sql);
        }
        for Macro { sql, place, .. } in needed {
            let in_macro = format!("in the macro at {}:{}: ", place.file, place.line);
            session
                .execute(sql)
                .map_err(|error| error.prefixed(&in_macro))?;
        }
        Ok(())
    }
}

/// Refuses a macro with the name of a built-in function, since it would change what that name means
/// in every model and in DuckDB's own macros.
pub fn refuse_shadowing(session: &Session, macros: &[Macro]) -> Result<()> {
    let names: Vec<String> = macros
        .iter()
        .filter(|definition| !definition.is_constraint)
        .map(|definition| definition.name.to_lowercase())
        .collect();
    let built_in = catalog::built_in_functions(session, &names)?;
    for Macro { name, place, .. } in macros {
        if built_in.contains(&name.to_lowercase()) {
            return Err(
                Problem::new(format!("`{name}` is one of DuckDB's own functions"))
                    .help("rename this macro; checks rely on the original")
                    .at(place.clone()),
            );
        }
    }
    Ok(())
}
