//! The seam between the gate and a database.
//!
//! An [`Engine`] is a connection, and a [`Draft`] is one table's change before it is published.
//! `duckdb` and `spark` implement both.

mod capabilities;
mod config;
mod connect;
mod draft;
mod duckdb;
mod error;
mod interface;
mod marker;
mod monitor;
#[cfg(feature = "spark")]
mod spark;

pub use capabilities::Capabilities;
pub use config::{Access, EngineConfig, Macro};
pub use connect::{connect, parser};
pub use draft::{Alteration, Draft, FileNotes, Published, Replaced, Staged};
pub use error::{ErrorKind, SqlError, SqlResult};
pub use interface::{Attachment, Engine, Existing, Row, Sample};
pub use marker::Marker;
pub use monitor::{Gauge, Monitor, Progress};
/// How many repeated keys the native count of a key remembers.
pub use rowgate_extension::kernels::EXAMPLES as KEY_EXAMPLES;
