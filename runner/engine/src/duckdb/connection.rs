//! The state of one connection, which the engine shares with its drafts.

use std::sync::Arc;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::Result;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, Relation, SearchPath};

use super::configure::configure;
use super::files::Files;
use super::macros::{Macros, refuse_shadowing};
use super::open::open;
use super::session::Session;
use crate::{Access, EngineConfig, Monitor, SqlResult};

pub struct Connection {
    pub session: Session,
    pub search_path: SearchPath,
    /// The databases that nodes are built in.
    pub own_databases: Vec<String>,
    pub access: Access,
    pub files: Files,
    macros: Macros,
}

impl Connection {
    pub fn open(config: &EngineConfig, access: Access, monitor: Arc<Monitor>) -> Result<Self> {
        let (session, search_path) = open(config, access, monitor)?;
        configure(&session, config, access)?;
        refuse_shadowing(&session, &config.macros)?;
        use_database(&session, &search_path)?;
        Ok(Self {
            macros: Macros::create(&session, config.macros.clone())?,
            own_databases: [
                std::slice::from_ref(&search_path.database),
                &config.writable,
            ]
            .concat(),
            files: Files::new(config.files.clone()),
            session,
            search_path,
            access,
        })
    }

    /// Another connection to the same database, with a transaction of its own.
    pub fn another(&self) -> Result<Self> {
        let session = self.session.another()?;
        use_database(&session, &self.search_path)?;
        Ok(Self {
            macros: self.macros.copy_to(&session)?,
            files: self.files.another(),
            session,
            search_path: self.search_path.clone(),
            own_databases: self.own_databases.clone(),
            access: self.access,
        })
    }

    /// Whether all models share one transaction, where each would otherwise have its own.
    pub fn is_one_transaction(&self) -> bool {
        matches!(self.access, Access::DryRun | Access::Atomic)
    }

    /// Creates the macros that `sql` may call, and that could not be created at the start.
    pub fn make_macros_for(&self, sql: &str) -> SqlResult<()> {
        self.macros.create_waiting(&self.session, sql)
    }

    pub fn describe(&self, source: &Source) -> SqlResult<Relation> {
        self.files.describe(&self.session, source)
    }
}

fn use_database(session: &Session, search_path: &SearchPath) -> SqlResult<()> {
    let database = DuckDb.identifier(&search_path.database);
    session.execute(&format!("USE {database}.main"))
}
