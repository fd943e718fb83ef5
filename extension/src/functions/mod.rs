//! The SQL functions: native ones that planned queries call, and the table functions that users
//! call.

mod arguments;
mod calls;
mod counters;
mod customs;
pub mod describe;
mod deviation;
mod encode;
mod failing_rows;
mod files;
mod fingerprint;
mod frames;
mod is_among;
mod key_counts;
mod limits;
mod macros;
mod most_frequent;
mod operands;
mod order;
mod orphans;
mod parts;
mod predicates;
mod profile;
mod register;
mod repeated_texts;
mod rows;
mod summaries;
mod suspects;
mod tallies;
mod verify;
pub use register::{register_natives, register_table_functions};
