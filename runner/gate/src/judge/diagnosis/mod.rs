//! Says why a key repeats, from a bounded number of its groups.
//!
//! A query that fails inside a draft would block publishing, even for a warning. So the database
//! only picks rows and casts them to text, and they are compared here.

mod causes;
mod clues;
mod examine;
mod groups;

pub use causes::{Write, diagnose};
