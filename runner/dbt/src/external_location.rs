//! dbt-duckdb's `external_location`, with which a source is read from files.

use minijinja::Value;
use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::regex;
use rowgate_project::template::JinjaRelation;
use rowgate_project::values::pairs;

/// The SQL that reads the source table `name`, with `{name}` and the like filled in. `None` for an
/// ordinary table.
pub fn external_location(
    name: &str,
    relation: &JinjaRelation,
    node_config: &NodeConfig,
) -> Result<Option<String>> {
    let meta = node_config.get("meta").map(pairs).unwrap_or_default();
    let setting = |key: &str| -> Option<String> {
        let in_meta = meta
            .iter()
            .find(|(own, _)| own.as_str() == Some(key))
            .map(|(_, value)| value);
        node_config.get(key).or(in_meta).map(Value::to_string)
    };
    if setting("plugin").is_some() {
        return Err(Problem::new("a source with a `plugin` is not supported")
            .help("read it with `external_location`"));
    }
    let Some(location) = setting("external_location") else {
        return Ok(None);
    };
    let own = [
        ("name", name),
        ("identifier", &relation.identifier),
        ("schema", &relation.schema),
        ("database", &relation.database),
    ];
    let value_of = |key: &str| {
        let own = own.iter().find(|(own, _)| *own == key);
        setting(key).or(own.map(|(_, value)| (*value).to_owned()))
    };
    let filled = fill_in(&location, setting("formatter").as_deref(), value_of)?;
    let is_sql = filled.contains('(') || filled.starts_with('\'');
    Ok(Some(if is_sql {
        filled
    } else {
        DuckDb.string(&filled)
    }))
}

/// Replaces the placeholders of one of Python's three ways to format a string.
fn fill_in(
    location: &str,
    formatter: Option<&str>,
    value_of: impl Fn(&str) -> Option<String>,
) -> Result<String> {
    let pattern = match formatter {
        None | Some("newstyle") => r"\{\{|\}\}|\{(\w*)\}",
        Some("oldstyle") => r"%%|%\((\w+)\)s",
        Some("template") => r"\$\$|\$\{(\w+)\}|\$(\w+)",
        Some(other) => {
            return Err(Problem::new(format!(
                "the `formatter` {other} is not supported"
            )));
        }
    };
    let mut filled = String::new();
    let mut copied = 0;
    for parts in regex(pattern).captures_iter(location) {
        let whole = parts.get_match();
        filled += &location[copied..whole.start()];
        copied = whole.end();
        let Some(key) = parts.get(1).or(parts.get(2)).map(|key| key.as_str()) else {
            // A doubled brace, `%` or `$` stands for one.
            filled += &whole.as_str()[..1];
            continue;
        };
        filled += &value_of(key).ok_or_else(|| {
            Problem::new(format!(
                "`external_location` names `{key}`, which this source does not have"
            ))
        })?;
    }
    Ok(filled + &location[copied..])
}
