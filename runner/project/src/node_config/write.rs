//! What a model's settings mean for its write.

use minijinja::value::ValueKind;
use rowgate_constraints::display_name;
use rowgate_constraints::problem::{Problem, Result};

use super::store::NodeConfig;
use crate::values::texts;
use crate::write::{ModelKind, WriteSettings};

impl NodeConfig {
    /// Adds this configuration to what the directives have set. Returns whether the model appends
    /// only because it lacks a key.
    pub fn fill(&self, settings: &mut WriteSettings, default: Option<ModelKind>) -> Result<bool> {
        settings.tags.extend(self.texts("tags"));
        settings.full_refresh = self
            .text("full_refresh")
            .map(|_| !self.is("full_refresh", "false"));
        let declared = settings.kind;
        let has_key = !settings.unique_key.is_empty() || !self.texts("unique_key").is_empty();
        let kind = self.kind(declared, has_key)?.or(default);
        if self.text("materialized").is_none()
            && self.text("incremental_strategy").is_some()
            && default.is_none()
        {
            let problem = Problem::new("`incremental_strategy` does nothing here")
                .help("add `materialized='incremental'`");
            return Err(problem.at(self.place("incremental_strategy")));
        }
        if declared.is_none() {
            settings.kind = kind;
            let place = self
                .place("incremental_strategy")
                .or(self.place("materialized"));
            settings.places.extend(place.map(|place| ("kind", place)));
        }
        // Only the settings that the strategy uses are copied. dbt ignores the others, which a
        // folder may hand down to any model.
        let mut used = match kind {
            Some(kind) if !kind.is_incremental() => return Ok(false),
            Some(kind) => kind.required_settings().to_vec(),
            None => vec!["unique_key"],
        };
        if kind == Some(ModelKind::Microbatch) {
            used.push("lookback");
        }
        used.push("on_schema_change");
        for name in used {
            self.copy_setting(name, settings)?;
        }
        Ok(kind == Some(ModelKind::Append)
            && declared.is_none()
            && !self.is("incremental_strategy", "append"))
    }

    /// The kind that `materialized` and `incremental_strategy` stand for. `declared` is the
    /// `@kind`.
    fn kind(&self, declared: Option<ModelKind>, has_key: bool) -> Result<Option<ModelKind>> {
        let unsupported = |name: &str, known: &[&str]| {
            let text = self.text(name).unwrap_or_default();
            let problem = Problem::new(format!("`{name}: {text}` is not supported"));
            Err(problem
                .help(format!("use one of {}", known.join(", ")))
                .suggest(&text, known.iter().copied())
                .at(self.place(name)))
        };
        let kind = match (
            self.text("materialized").as_deref(),
            self.text("incremental_strategy").as_deref(),
        ) {
            (None, _) => return Ok(declared),
            (Some("table"), _) => ModelKind::Table,
            (Some("snapshot"), _) => ModelKind::Snapshot,
            (Some("view" | "ephemeral"), _) => ModelKind::View,
            (Some("incremental"), None) if declared.is_some_and(ModelKind::is_incremental) => {
                return Ok(declared);
            }
            (Some("incremental"), None | Some("default" | "merge" | "delete+insert"))
                if !has_key =>
            {
                ModelKind::Append
            }
            (Some("incremental"), None | Some("default")) => ModelKind::Merge,
            (Some("incremental"), Some(strategy)) => match ModelKind::parse(strategy) {
                Ok(kind) if kind.is_incremental() && kind != ModelKind::Snapshot => kind,
                _ => {
                    let known = [
                        "append",
                        "merge",
                        "delete+insert",
                        "insert_overwrite",
                        "microbatch",
                    ];
                    return unsupported("incremental_strategy", &known);
                }
            },
            (Some(_), _) => {
                return unsupported(
                    "materialized",
                    &["table", "view", "incremental", "ephemeral"],
                );
            }
        };
        match declared {
            Some(declared) if declared != kind => Err(Problem::new(format!(
                "this makes the kind `{}`, but `@kind` says `{}`",
                kind.name(),
                declared.name()
            ))
            .help("keep one of the two")
            .at(self.place("materialized"))),
            _ => Ok(Some(kind)),
        }
    }

    /// Gives one setting to the write, in the text that its directive would have.
    fn copy_setting(&self, name: &'static str, settings: &mut WriteSettings) -> Result<()> {
        let (Some(value), Some(place)) = (self.get(name), self.place(name)) else {
            return Ok(());
        };
        let quoted = |column: &String| {
            if column.starts_with('"') {
                column.clone()
            } else {
                display_name(column)
            }
        };
        let text = match value.kind() {
            ValueKind::Map => {
                return Err(
                    Problem::new(format!("`{name}` must be a name or a list of them")).at(place),
                );
            }
            ValueKind::Seq => texts(value)
                .iter()
                .map(quoted)
                .collect::<Vec<_>>()
                .join(", "),
            _ => value.to_string(),
        };
        // dbt's `ignore` silently drops a new column's values. Here such a batch is an error that
        // names it.
        if text.trim().is_empty() || name == "on_schema_change" && text == "ignore" {
            return Ok(());
        }
        settings.set(name, &text, place)
    }
}
