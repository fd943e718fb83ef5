//! The history as one web page that needs no other file, and no network.

mod card;
mod chart;
mod graph;
mod page;

pub use card::Subject;
pub use page::page;
