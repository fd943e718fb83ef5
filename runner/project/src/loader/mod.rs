//! Turns files into nodes, in two passes. The first learns the name of every node's table, which
//! the second needs to resolve each `ref`.

mod discover;
mod load;
mod render;

pub use discover::{DiscoveredNode, Loader};
pub use load::LoadedNodes;
