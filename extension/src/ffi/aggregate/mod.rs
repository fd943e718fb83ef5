//! Native aggregates, which DuckDB feeds from its own parallel scan.

mod callbacks;
mod interface;
mod permit;
mod state;

pub use callbacks::with_permits;
pub use interface::Aggregate;
