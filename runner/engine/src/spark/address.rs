//! Validates a Spark Connect address. No message here repeats it, since it may hold a token.

use rowgate_constraints::problem::{Problem, Result};

use super::errors;

/// The parameters that an address may have. Any other would go to the server as a header, and could
/// be a secret.
const PARAMETERS: [&str; 3] = ["use_ssl", "user_id", "user_agent"];

/// The scheme, host and port, which are safe to show.
pub fn server(address: &str) -> Result<String> {
    let Some(rest) = address.strip_prefix("sc://") else {
        return Err(Problem::new(
            "the engine must be `duckdb`, or an address such as sc://localhost:15002",
        ));
    };
    let (server, parameters) = rest.split_once('/').unwrap_or((rest, ""));
    let is_known = |pair: &str| {
        pair.split_once('=')
            .is_some_and(|(name, _)| PARAMETERS.contains(&name))
    };
    // The client takes any other word for false, and would send everything in the clear.
    let mut ssl = parameters
        .split(';')
        .filter_map(|pair| pair.strip_prefix("use_ssl="));
    if ssl.any(|value| !["true", "false"].contains(&value.to_lowercase().as_str())) {
        return Err(Problem::new(
            "`use_ssl` in the engine's address must be true or false",
        ));
    }
    if server.contains(['@', ';', '?', '#', '='])
        || !parameters
            .split(';')
            .all(|pair| pair.is_empty() || is_known(pair))
    {
        let problem = format!(
            "the engine's address may hold only a host, a port, {}",
            PARAMETERS.join(", ")
        );
        return Err(Problem::new(problem).help(format!(
            "write it as sc://HOST:PORT/;use_ssl=true, and put a token in the environment as {}",
            errors::TOKEN
        )));
    }
    Ok(format!("sc://{server}"))
}
