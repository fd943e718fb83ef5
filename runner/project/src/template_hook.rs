//! Hooks as `pre_hook`, `post_hook` and `sql_header` give them: SQL with Jinja in it.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::ValueKind;
use rowgate_constraints::problem::{Place, Result};

use crate::database::Database;
use crate::hooks::{Hook, Hooks};
use crate::node_config::NodeConfig;
use crate::template::{Effects, Scope, Templates};
use crate::values::members;

#[derive(Debug, Clone)]
pub struct TemplateHook {
    pub templates: Arc<Templates>,
    /// The setting that gave it.
    pub setting: String,
    pub text: String,
    pub place: Place,
    pub scope: Scope,
}

impl TemplateHook {
    /// What it refers to. An error is left for when it runs.
    pub fn effects(&self) -> Effects {
        let scope = self.scope.with_execute(false);
        self.templates.render_text(&self.text, &self.place, scope).1
    }
}

impl Hook for TemplateHook {
    fn run(&self, is_incremental: bool, database: &dyn Database) -> Result<()> {
        let rendered = self.scope.with_database(database, |mut scope| {
            scope.is_incremental = is_incremental;
            self.templates.render_text(&self.text, &self.place, scope).0
        });
        let result = rendered.and_then(|sql| {
            let answer = database.run(&sql);
            self.templates.globals().invocation.side_writes.note(&sql);
            answer
        });
        result.map(drop).map_err(|problem| {
            let problem = problem.prefixed(&format!("in `{}`: ", self.setting));
            problem.at(self.place.clone())
        })
    }
}

/// A node's hooks, and what they refer to.
pub fn of_node(
    templates: &Arc<Templates>,
    node_config: &NodeConfig,
    scope: &Scope,
) -> (Hooks, Effects) {
    let mut hooks = Hooks::default();
    let mut effects = Effects::default();
    for setting in ["pre_hook", "sql_header", "post_hook"] {
        let (Some(listed), Some(place)) = (node_config.get(setting), node_config.place(setting))
        else {
            continue;
        };
        for (text, is_in_transaction) in members(listed).iter().map(read) {
            if text.trim().is_empty() {
                continue;
            }
            let hook = TemplateHook {
                templates: Arc::clone(templates),
                setting: setting.to_owned(),
                text,
                place: place.clone(),
                scope: scope.clone(),
            };
            effects.add(hook.effects());
            let list = match (setting, is_in_transaction) {
                ("post_hook", true) => &mut hooks.after_write,
                ("post_hook", false) => &mut hooks.after_commit,
                (_, true) => &mut hooks.before_write,
                (_, false) => &mut hooks.before_begin,
            };
            list.push(Arc::new(hook));
        }
    }
    (hooks, effects)
}

/// A hook's SQL, and whether it runs in the transaction. It is a text, a map, or the JSON of a map,
/// which is what `after_commit()` gives.
pub fn read(hook: &Value) -> (String, bool) {
    let parsed = hook
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    let map = parsed.as_ref().unwrap_or(hook);
    if map.kind() != ValueKind::Map {
        return (hook.to_string(), true);
    }
    let field = |name: &str| map.get_attr(name).unwrap_or_default();
    let transaction = field("transaction");
    (
        field("sql").to_string(),
        transaction.is_undefined() || transaction.is_true(),
    )
}
