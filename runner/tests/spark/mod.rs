//! The tests that need a Spark server, and their own client of it.

mod connection;
mod edges;
mod parity;
mod plans;
mod publish;

use spark_connect::SparkSession;
use spark_connect::row::Value;

use crate::support::Sandbox;

fn address() -> String {
    std::env::var("SPARK_REMOTE").expect("run these tests with `make test-spark`")
}

/// A client of the server that is not rowgate.
struct Client(SparkSession);

impl Client {
    fn new() -> Self {
        Self(
            SparkSession::builder()
                .remote(&address())
                .get_or_create()
                .unwrap(),
        )
    }

    /// The rows, each as its values joined by `|`.
    #[track_caller]
    fn sql(&self, sql: &str) -> Vec<String> {
        let text = |value: &Value| match value {
            Value::Null => "NULL".to_owned(),
            other => other
                .as_str()
                .map_or_else(|| other.to_string(), str::to_owned),
        };
        let rows = self.0.sql(sql).unwrap().collect();
        let rows = rows.unwrap_or_else(|error| panic!("{sql}: {}", error.message));
        rows.iter()
            .map(|row| row.values().iter().map(text).collect::<Vec<_>>().join("|"))
            .collect()
    }

    /// Makes the schema anew, and empty.
    fn clear(&self, schema: &str) {
        self.sql(&format!("DROP SCHEMA IF EXISTS {schema} CASCADE"));
        self.sql(&format!("CREATE SCHEMA {schema}"));
    }

    /// How many tables and views the schema holds.
    fn objects(&self, schema: &str) -> usize {
        self.sql(&format!("SHOW TABLES IN {schema}")).len()
    }
}

/// A project whose `rowgate.toml` names the server.
fn project(models: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_models(models);
    sandbox.write("rowgate.toml", format!("engine = '{}'", address()));
    sandbox
}
