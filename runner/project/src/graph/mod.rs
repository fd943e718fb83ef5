//! Which nodes read which, and the order to build them in.

mod algorithms;
mod dependencies;
mod inputs;

pub use algorithms::{cycles, reachable, topological_order};
pub use dependencies::{Graph, cycle_problem};
pub use inputs::Inputs;
pub(crate) use inputs::read_by_checks;
