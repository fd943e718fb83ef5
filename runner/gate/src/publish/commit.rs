//! Publishes one node's draft, with the marker that later runs read.

use chrono::{NaiveDateTime, Utc};
use rowgate_constraints::problem::Problem;
use rowgate_engine::{Draft, Engine, Marker, Published};

use crate::compile::Compiled;
use crate::judge::Referrers;
use crate::outcome::ModelOutcome;

/// Whether the draft was surely published. If not, the outcome says why.
pub fn commit(
    engine: &dyn Engine,
    draft: Box<dyn Draft + '_>,
    marker: &Marker,
    outcome: &mut ModelOutcome,
) -> bool {
    // These errors get no place in the node's file, because its query is not at fault.
    let problem = match engine.monitor().while_committing(|| draft.publish(marker)) {
        Ok(Published::Surely) => return true,
        Ok(Published::Perhaps(error)) => {
            outcome.may_be_published = true;
            Problem::from(error).help("look at the table before you load this batch again")
        }
        Err(error) => error.into(),
    };
    outcome.problem = Some(problem);
    false
}

pub fn next_marker(
    compiled: &Compiled,
    referrers: &Referrers,
    rows: Option<u64>,
    batch_rows: Option<u64>,
    loaded_at: Option<NaiveDateTime>,
) -> Marker {
    let old = compiled.context.marker(compiled.index);
    let mut marker = Marker {
        kind: compiled.node.write.kind.name().to_owned(),
        rows,
        batch_rows: batch_rows.filter(|_| compiled.node.write.kind.is_incremental()),
        loaded_at,
        children_skipped_at: old.and_then(|old| old.children_skipped_at),
        parents_judged_at: old.and_then(|old| old.parents_judged_at),
    };
    let now = Utc::now().timestamp_micros();
    if referrers.leaves_out_incremental_child() {
        marker.children_skipped_at = Some(now);
    }
    if has_caught_up_with_parents(compiled) {
        marker.parents_judged_at = Some(now);
    }
    marker
}

/// Whether this build of an incremental model judged all of its rows against its parents.
fn has_caught_up_with_parents(compiled: &Compiled) -> bool {
    if !compiled.node.write.kind.is_incremental() {
        return false;
    }
    let is_full_refresh = compiled.context.is_full_refresh(compiled.index);
    let mut references = compiled
        .body
        .checks
        .iter()
        .filter(|check| check.is_reference());
    references.any(|check| is_full_refresh || compiled.parent_that_skipped(check).is_some())
}
