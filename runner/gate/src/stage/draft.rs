//! Opens a draft of a node's table, unless that would take rows that are not the node's to drop.

use rowgate_constraints::count;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_engine::{Draft, Existing, Marker};
use rowgate_project::write::ModelKind;

use crate::compile::Compiled;

pub fn open_draft<'a>(compiled: &Compiled<'a>) -> Result<Box<dyn Draft + 'a>> {
    let existing = compiled.context.existing(compiled.index);
    if let Some(existing) = existing {
        refuse_to_lose_rows(compiled, existing)?;
    }
    Ok(compiled.engine.draft(&compiled.table, existing)?)
}

fn refuse_to_lose_rows(compiled: &Compiled, existing: &Existing) -> Result<()> {
    let table = &compiled.node.table;
    let Some(marker) = &existing.marker else {
        if compiled.context.options.adopt {
            return Ok(());
        }
        return Err(
            Problem::new(format!("{table} exists, and rowgate did not build it"))
                .help("run once with --adopt to let the model take it over, or rename the model"),
        );
    };
    let kind = compiled.node.write.kind;
    if marker.kind == ModelKind::Snapshot.name() && kind != ModelKind::Snapshot {
        let message = format!(
            "{table} holds the history of a snapshot, which kind `{}` would lose",
            kind.name()
        );
        return Err(Problem::new(message)
            .help("keep `@kind: snapshot`, or rename or drop that table yourself"));
    }
    if !holds_earlier_runs(marker)
        || kind.is_incremental()
        || compiled.context.is_full_refresh(compiled.index)
    {
        return Ok(());
    }
    let message = format!(
        "{table} was built up as kind `{}`; as kind `{}` it would lose the rows of earlier runs",
        marker.kind,
        kind.name()
    );
    let help = format!(
        "keep an incremental kind; or, to have its {} dropped, run this model alone with \
         --full-refresh",
        count(compiled.old_rows, "old row")
    );
    Err(Problem::new(message).help(help))
}

fn holds_earlier_runs(marker: &Marker) -> bool {
    match ModelKind::parse(&marker.kind) {
        Ok(kind) => kind.is_incremental(),
        // A kind that only a later release knows may keep its rows too.
        Err(_) => true,
    }
}
