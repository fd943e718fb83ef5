//! Templates, dbt projects and the lint.

#[path = "../support/sandbox.rs"]
mod sandbox;
