//! The gate: compiles and stages each node, judges its checks, and publishes it only if they hold.

mod atomic;
mod build;
mod compile;
mod conform;
mod context;
mod dependencies;
mod diagnosis;
mod evidence;
mod files;
pub mod history;
mod increment;
mod judge;
mod listing;
mod load;
mod measure;
mod old_rows;
mod options;
pub mod outcome;
pub mod profile;
mod recheck;
mod references;
mod run;
mod schedule;

pub use compile::compile;
pub use dependencies::{Catalog, complete_graph};
pub use judge::{Judge, Rows};
pub use listing::Listing;
pub use options::Options;
pub use run::run;
