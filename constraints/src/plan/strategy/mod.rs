//! The planner's choices that differ between engines.

mod cluster;
mod interface;
mod kernels;

pub use interface::Strategy;

use crate::Dialect;

pub fn of(dialect: &dyn Dialect) -> &'static dyn Strategy {
    if dialect.is_cluster() { &cluster::Cluster } else { &kernels::Kernels }
}
