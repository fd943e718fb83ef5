//! Picks the strategy. Nothing else asks which engine it is on.

use super::{Strategy, cluster, kernels};
use crate::Dialect;
use crate::dialect::EngineKind;

pub fn of(dialect: &dyn Dialect) -> &'static dyn Strategy {
    match dialect.engine() {
        EngineKind::DuckDb => &kernels::Kernels,
        EngineKind::Spark => &cluster::Cluster,
    }
}
