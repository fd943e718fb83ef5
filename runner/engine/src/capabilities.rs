//! What an engine can do, which a command must know before it connects.

/// Callers branch on these, and never on which engine it is.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    /// What messages call the engine.
    pub name: &'static str,
    /// Its database is a file on this machine, which connecting to write creates.
    pub has_database_file: bool,
    /// One transaction can span all the tables of a run.
    pub has_atomic_runs: bool,
    /// It can hold the history of runs.
    pub keeps_history: bool,
    /// It can write a table to one file on this machine.
    pub exports_files: bool,
}

impl Capabilities {
    /// The argument is [`crate::EngineConfig::spark_address`].
    pub fn of(spark_address: Option<&str>) -> Self {
        match spark_address {
            None => DUCKDB,
            Some(_) => SPARK,
        }
    }
}

const DUCKDB: Capabilities = Capabilities {
    name: "DuckDB",
    has_database_file: true,
    has_atomic_runs: true,
    keeps_history: true,
    exports_files: true,
};

const SPARK: Capabilities = Capabilities {
    name: "Spark",
    has_database_file: false,
    has_atomic_runs: false,
    keeps_history: false,
    exports_files: false,
};
