//! Describes a data file, leaving the reading to DuckDB.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Relation, Spelling};
use rowgate_extension::describe;

use super::session::Session;
use crate::engine::{SqlError, SqlResult};

pub fn describe(session: &Session, source: &Source) -> SqlResult<Relation> {
    session.bind(&describe::probe(&source.sql("", &DuckDb)))?;
    describe::take_source(source, "", |_| Spelling::Standard).map_err(SqlError::new)
}
