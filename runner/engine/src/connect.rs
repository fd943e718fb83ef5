//! Picks the engine.

use std::sync::Arc;

use rowgate_constraints::problem::Result;
use rowgate_constraints::{Parser, Privacy};

use crate::duckdb::{DuckDbEngine, DuckDbParser};
use crate::{Access, Engine, EngineConfig, Monitor};

#[cfg(feature = "spark")]
use crate::spark::{SparkEngine, SparkParser};

pub fn parser(config: &EngineConfig) -> Result<Box<dyn Parser>> {
    match &config.spark_address {
        None => Ok(Box::new(DuckDbParser::new(config)?)),
        #[cfg(feature = "spark")]
        Some(_) => Ok(Box::new(SparkParser::new())),
        #[cfg(not(feature = "spark"))]
        Some(_) => Err(without_spark()),
    }
}

pub fn connect(
    config: &EngineConfig,
    access: Access,
    monitor: Arc<Monitor>,
) -> Result<Box<dyn Engine>> {
    // Connecting reads no rows, so its errors quote none.
    open(config, access, monitor).map_err(|problem| problem.revealed(&Privacy::Nothing))
}

fn open(config: &EngineConfig, access: Access, monitor: Arc<Monitor>) -> Result<Box<dyn Engine>> {
    match &config.spark_address {
        None => Ok(Box::new(DuckDbEngine::open(config, access, monitor)?)),
        #[cfg(feature = "spark")]
        Some(address) => Ok(Box::new(SparkEngine::connect(
            address, config, access, monitor,
        )?)),
        #[cfg(not(feature = "spark"))]
        Some(_) => Err(without_spark()),
    }
}

/// The address is not repeated, since it may hold a token.
#[cfg(not(feature = "spark"))]
fn without_spark() -> rowgate_constraints::problem::Problem {
    rowgate_constraints::problem::Problem::new(
        "this build has only the engine `duckdb`, and not Spark",
    )
    .help("build it with `make FEATURES=spark`, which needs Python to fetch protoc")
}
