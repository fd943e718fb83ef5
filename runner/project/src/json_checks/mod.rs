//! Checks written as JSON, in the shape of Qualytics' payloads.

pub mod filter;
mod load;
mod payload;

pub use load::{add_to, load};
pub use payload::JsonCheck;
