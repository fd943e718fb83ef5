//! The history as one web page that needs no other file, and no network.

mod card;
mod chart;
mod graph;
mod page;
mod subjects;
mod trends;

pub use page::page;
pub use subjects::subjects;
