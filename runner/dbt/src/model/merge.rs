//! `incremental_predicates` and the `merge_` settings.
//!
//! The gate replaces each old row that has a key of the batch. So the batch is rewritten to hold all
//! that dbt would leave under its keys, and the checks judge just that.

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::unquote;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::JinjaRelation;
use rowgate_project::values::pairs;
use rowgate_project::write::{ModelKind, OnSchemaChange};
use rowgate_project::{Body, Compile, Database, Node};

/// What dbt's statements call the batch and the table, and so what users' conditions do.
const SOURCE: &str = "DBT_INTERNAL_SOURCE";
const DEST: &str = "DBT_INTERNAL_DEST";
const DELETE_TARGET: &str = "DBT_INCREMENTAL_TARGET";

#[derive(Debug)]
pub struct Merge {
    table: String,
    /// What conditions call the table.
    alias: String,
    key: Vec<String>,
    predicates: Vec<String>,
    /// Absent for `delete+insert`, which is also what dbt's default strategy does.
    update: Option<Update>,
    /// Whether a column that the batch lacks stays in the table.
    keeps_columns: bool,
}

#[derive(Debug, Default, PartialEq)]
struct Update {
    only: Vec<String>,
    except: Vec<String>,
    expressions: Vec<(String, String)>,
    if_matched: Vec<String>,
    if_new: Vec<String>,
}

impl Merge {
    /// `None` if replacing by key is all that dbt would do.
    pub fn of(node: &Node, settings: &NodeConfig, this: &JinjaRelation) -> Result<Option<Self>> {
        if !settings.is("materialized", "incremental") {
            return Ok(None);
        }
        let setting = ["predicates", "incremental_predicates"]
            .into_iter()
            .find(|name| !settings.texts(name).is_empty());
        let predicates = setting.map(|name| settings.texts(name)).unwrap_or_default();
        if let (Some(name), ModelKind::Microbatch | ModelKind::InsertOverwrite) =
            (setting, node.write.kind)
        {
            let message = format!(
                "`{name}` is not supported with the strategy {}",
                node.write.kind.name()
            );
            return Err(Problem::new(message).at(settings.place(name)));
        }
        let update = settings
            .is("incremental_strategy", "merge")
            .then(|| Update::read(settings))
            .transpose()?;
        let keeps_columns = node.write.on_schema_change == OnSchemaChange::AppendNewColumns;
        let is_plain = match &update {
            Some(update) => *update == Update::default() && predicates.is_empty() && !keeps_columns,
            None => predicates.is_empty() || node.write.key.is_empty(),
        };
        let has_one_key = settings
            .get("unique_key")
            .is_some_and(|key| key.as_str().is_some());
        let alias = match (&update, has_one_key) {
            (Some(_), _) => DEST.to_owned(),
            (None, true) => DuckDb.identifier(&this.identifier),
            (None, false) => DELETE_TARGET.to_owned(),
        };
        Ok((!is_plain).then(|| Self {
            table: this.sql.clone(),
            alias,
            key: node.write.key.clone(),
            predicates,
            update,
            keeps_columns,
        }))
    }

    fn same_key(&self) -> String {
        let equals = if self.update.is_some() {
            "="
        } else {
            "IS NOT DISTINCT FROM"
        };
        let same = |column: &String| {
            format!(
                "{SOURCE}.{0} {equals} {1}.{0}",
                DuckDb.identifier(column),
                self.alias
            )
        };
        if self.key.is_empty() {
            return "false".to_owned();
        }
        all_of(&Vec::from_iter(self.key.iter().map(same)))
    }

    /// The queries whose rows are the new batch. They read the model's own as `__batch`.
    fn parts(&self, in_batch: &[String], in_table: &[String]) -> Vec<String> {
        let (batch, table) = (
            format!("__batch AS {SOURCE}"),
            format!("{} AS {}", self.table, self.alias),
        );
        let (same_key, predicates) = (self.same_key(), all_of(&self.predicates));
        let old = |name: &String| format!("{}.{}", self.alias, DuckDb.identifier(name));
        let staying = in_table
            .iter()
            .filter(|name| self.keeps_columns || has(in_batch, name));
        let old_rows = format!(
            "SELECT {} FROM {table} WHERE EXISTS (FROM {batch} WHERE {same_key})",
            Vec::from_iter(staying.clone().map(old)).join(", ")
        );
        let Some(update) = &self.update else {
            return vec![
                "SELECT * FROM __batch".to_owned(),
                format!("{old_rows} AND ({predicates}) IS NOT TRUE"),
            ];
        };
        let matches = format!("{same_key} AND {predicates}");
        let lacking = staying.filter(|name| !has(in_batch, name));
        let updated = in_batch.iter().chain(lacking).filter_map(|name| {
            let value = update
                .value(name, has(in_batch, name))
                .or(has(in_table, name).then(|| old(name)))?;
            Some(format!("{value} AS {}", DuckDb.identifier(name)))
        });
        let updated = Vec::from_iter(updated).join(", ");
        let mut parts = vec![
            format!(
                "SELECT * FROM {batch} WHERE {} AND NOT EXISTS (FROM {table} WHERE {matches})",
                all_of(&update.if_new)
            ),
            format!(
                "SELECT {updated} FROM {batch} JOIN {table} ON {matches} WHERE {}",
                all_of(&update.if_matched)
            ),
        ];
        if !self.predicates.is_empty() {
            // dbt would keep these beside the new rows. Here the key's own check refuses that.
            parts.push(format!(
                "{old_rows} AND NOT EXISTS (FROM {batch} WHERE {matches})"
            ));
        }
        parts
    }
}

impl Update {
    fn read(settings: &NodeConfig) -> Result<Self> {
        let columns = |name: &str| {
            settings
                .texts(name)
                .iter()
                .map(|column| unquote(column))
                .collect()
        };
        let expressions = settings
            .get("merge_update_set_expressions")
            .map(pairs)
            .unwrap_or_default();
        let update = Self {
            only: columns("merge_update_columns"),
            except: columns("merge_exclude_columns"),
            expressions: expressions
                .iter()
                .map(|(name, sql)| (unquote(&name.to_string()), sql.to_string()))
                .collect(),
            if_matched: settings.texts("merge_update_condition"),
            if_new: settings.texts("merge_insert_condition"),
        };
        if !update.only.is_empty() && !update.except.is_empty() {
            let problem = Problem::new(
                "give `merge_update_columns` or `merge_exclude_columns`, but not both",
            );
            return Err(problem.at(settings.place("merge_exclude_columns")));
        }
        Ok(update)
    }

    /// A matched row's new value in this column. `None` if it keeps the old one.
    fn value(&self, column: &str, is_in_batch: bool) -> Option<String> {
        if let Some((_, sql)) = self
            .expressions
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(column))
        {
            return Some(format!("({sql}\n)"));
        }
        let is_updated = is_in_batch
            && (self.only.is_empty() || has(&self.only, column))
            && !has(&self.except, column);
        is_updated.then(|| format!("{SOURCE}.{}", DuckDb.identifier(column)))
    }

    /// A mistyped name must not leave a column at its old value.
    fn refuse_unknown_columns(&self, columns: &[String]) -> Result<()> {
        let mut named = self
            .only
            .iter()
            .chain(self.expressions.iter().map(|(name, _)| name));
        match named.find(|name| !has(columns, name)) {
            Some(name) => Err(Problem::new(format!(
                "the merge is to update `{name}`, which the model does not have"
            ))
            .suggest(name, columns.iter().map(String::as_str))),
            None => Ok(()),
        }
    }
}

impl Compile for Merge {
    fn compile(&self, body: Body, is_incremental: bool, database: &dyn Database) -> Result<Body> {
        if !is_incremental {
            return Ok(body);
        }
        let names = |query: &str| -> Result<Vec<String>> {
            Ok(database
                .columns(query)?
                .into_iter()
                .map(|(name, _)| name)
                .collect())
        };
        let (in_batch, in_table) = (
            names(body.query())?,
            names(&format!("FROM {}", self.table))?,
        );
        if let Some(update) = &self.update {
            update.refuse_unknown_columns(&in_batch)?;
        }
        let parts = self
            .parts(&in_batch, &in_table)
            .join("\nUNION ALL BY NAME\n");
        Ok(body.wrapped("WITH __batch AS MATERIALIZED (", &format!("\n)\n{parts}")))
    }
}

fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|own| own.eq_ignore_ascii_case(name))
}

fn all_of(conditions: &[String]) -> String {
    let each = conditions
        .iter()
        .map(|condition| format!("({condition}\n)"));
    each.reduce(|all, next| format!("{all} AND {next}"))
        .unwrap_or("true".to_owned())
}
