//! The planner's choices that differ between engines.

mod cluster;
mod interface;
mod kernels;

pub use interface::Strategy;

use crate::Dialect;
use crate::dialect::EngineKind;

pub fn of(dialect: &dyn Dialect) -> &'static dyn Strategy {
    match dialect.engine() {
        EngineKind::DuckDb => &kernels::Kernels,
        EngineKind::Spark => &cluster::Cluster,
    }
}
