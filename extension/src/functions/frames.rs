//! What is different in a call from the Python package. It runs the planned SQL itself, so that it
//! can prepare that once for many data frames.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, ROW_ID, Relation, Storage};

use super::arguments::{Call, Request, is_same};

/// Marks the frames among the call's sources, which a probe takes for views.
pub fn correct(call: &Call, relations: &mut [Relation]) {
    for (source, relation) in call.sources().into_iter().zip(&mut *relations) {
        if is_frame(call, source) {
            relation.storage = Storage::Frame;
        }
    }
    if matches!(call.request, Request::FailingIds) {
        // Rules must not see the caller's numbering: it would make identical rows differ.
        relations[0].columns.retain(|column| column.name != ROW_ID);
    }
}

/// The `planned` query, or for Python a query for one row: that SQL, and whether it holds for any
/// other frames with the same columns.
pub fn answer(call: &Call, planned: String) -> String {
    if call.frames.is_none() {
        return planned;
    }
    let is_reusable = call
        .sources()
        .into_iter()
        .all(|source| is_frame(call, source));
    format!(
        "SELECT {} AS planned, {is_reusable} AS is_reusable",
        DuckDb.string(&planned)
    )
}

fn is_frame(call: &Call, source: &Source) -> bool {
    let mut frames = call.frames.iter().flatten();
    frames.any(|frame| is_same(frame, source))
}
