//! Gives a loaded node what only dbt's models have: a seed's file, a contract, an export and the
//! finer points of a merge.

use std::sync::Arc;

use rowgate_constraints::lexer::{Lexicon, Token};
use rowgate_constraints::problem::Result;
use rowgate_project::Node;
use rowgate_project::template::{Effects, Names, Templates};
use rowgate_project::write::{OnSchemaChange, OnTypeChange};

use super::contract::{self, Contract};
use super::discovery::Model;
use super::external;
use super::merge::Merge;

/// `effects` gets what the node's contract refers to. What cannot be done makes it unsupported.
pub fn complete(
    node: &mut Node,
    model: &Model,
    templates: &Templates,
    names: &Arc<Names>,
    effects: &mut Effects,
) {
    if let Some(seed) = &model.seed {
        node.body = seed.provisional_body();
        node.compiler = Some(Arc::new(seed.clone()));
    }
    node.write.on_type_change = match node.write.on_schema_change {
        OnSchemaChange::SyncAllColumns => OnTypeChange::Follow,
        _ if model.settings.is("on_schema_change", "fail") => OnTypeChange::Refuse,
        _ => OnTypeChange::Cast,
    };
    // In dbt an empty table is incremental too, which goes wrong only where it has a watermark.
    node.write.reloads_if_empty = node.write.kind.is_incremental() && may_have_watermark(node);
    if node.unsupported.is_empty()
        && node.is_published()
        && let Err(problem) = add_steps(node, model, templates, names, effects)
    {
        node.unsupported.push(problem);
    }
}

/// Whether the node's own rows may decide what its next batch holds.
fn may_have_watermark(node: &Node) -> bool {
    let body = node.body_when(true);
    let is_own_table = |token: &Token| {
        token
            .name()
            .is_some_and(|name| name.eq_ignore_ascii_case(node.table.table()))
    };
    let tokens = Lexicon::default().code(body.query()).unwrap_or_default();
    body.is_provisional || node.write.windows.is_some() || tokens.iter().any(is_own_table)
}

fn add_steps(
    node: &mut Node,
    model: &Model,
    templates: &Templates,
    names: &Arc<Names>,
    effects: &mut Effects,
) -> Result<()> {
    let settings = &model.settings;
    let scope = model.node.scope_with(names);
    if !node.is_view() {
        for check in contract::unique_indexes(settings)? {
            node.add_check(check);
        }
    }
    if let Some(contract) = Contract::read(settings, model.described.as_ref())? {
        // dbt puts constraints only on a table that it creates itself.
        let is_table = !node.is_view() && !settings.is("materialized", "external");
        node.add_check(contract.columns_check(templates)?);
        if is_table {
            for check in contract.constraints(templates, &scope, effects)? {
                node.add_check(check);
            }
        }
        if !node.is_view() {
            node.rewriters.push(Arc::new(contract.column_order()));
        }
    }
    if settings.is("materialized", "external") {
        external::add_to(node, settings, templates, &scope)?;
    }
    if let Some(merge) = Merge::of(node, settings, &model.node.relation)? {
        node.rewriters.push(Arc::new(merge));
    }
    Ok(())
}
