//! A dbt snapshot's settings.

use rowgate_constraints::display_name;
use rowgate_constraints::lexer::{is_quoted, unquote};
use rowgate_constraints::problem::{Place, Problem, Result};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::snapshot::{HardDeletes, OwnColumns, Snapshot, Strategy};
use rowgate_project::values::pairs;

pub fn read(settings: &NodeConfig, place: &Place) -> Result<Snapshot> {
    let refuse = |name: &str, message: String| {
        Problem::new(message).at(settings.place(name).unwrap_or(place.clone()))
    };
    let columns = |name: &str| -> Result<Vec<String>> {
        let column = |text: String| {
            let is_word = text.chars().all(|ch| ch.is_alphanumeric() || ch == '_');
            if is_word || display_name(&text) == text || is_quoted(&text, '"') {
                return Ok(unquote(&text));
            }
            let problem = refuse(
                name,
                format!("an expression in a snapshot's `{name}` is not supported"),
            );
            Err(problem.help("select it as a column, and name that"))
        };
        settings.texts(name).into_iter().map(column).collect()
    };
    if columns("unique_key")?.is_empty() {
        return Err(refuse(
            "unique_key",
            "a snapshot needs a `unique_key`".to_owned(),
        ));
    }
    let updated_at = columns("updated_at")?.pop();
    let strategy = match settings.text("strategy").as_deref() {
        Some("timestamp") if updated_at.is_some() => Strategy::Timestamp,
        Some("check") if settings.is("check_cols", "all") => Strategy::AnyColumn,
        Some("check") if !settings.texts("check_cols").is_empty() => {
            Strategy::Columns(columns("check_cols")?)
        }
        _ => {
            let message = "a snapshot needs `strategy: timestamp` with `updated_at`, or `strategy: check` with `check_cols`";
            return Err(refuse("strategy", message.to_owned()));
        }
    };
    let hard_deletes = match settings.text("hard_deletes").as_deref() {
        None if settings.is("invalidate_hard_deletes", "true") => HardDeletes::Invalidate,
        None | Some("ignore") => HardDeletes::Ignore,
        Some("invalidate") => HardDeletes::Invalidate,
        Some("new_record") => HardDeletes::NewRecord,
        Some(_) => {
            return Err(refuse(
                "hard_deletes",
                "`hard_deletes` must be ignore, invalidate or new_record".to_owned(),
            ));
        }
    };
    Ok(Snapshot {
        strategy,
        updated_at,
        hard_deletes,
        columns: own_columns(settings),
        valid_to_current: settings.text("dbt_valid_to_current"),
        in_session_zone: true,
        new_column_is_a_change: true,
    })
}

fn own_columns(settings: &NodeConfig) -> OwnColumns {
    let renamed = settings
        .get("snapshot_meta_column_names")
        .map(pairs)
        .unwrap_or_default();
    let name = |default: String| {
        let found = renamed
            .iter()
            .find(|(key, name)| key.as_str() == Some(&default) && name.is_true());
        found.map_or(default, |(_, name)| unquote(&name.to_string()))
    };
    let defaults = OwnColumns::default();
    OwnColumns {
        scd_id: name(defaults.scd_id),
        updated_at: name(defaults.updated_at),
        valid_from: name(defaults.valid_from),
        valid_to: name(defaults.valid_to),
        is_deleted: name(defaults.is_deleted),
    }
}
