//! Plans calls for the Python package, which runs the SQL itself so that it can prepare it once for
//! many data frames.

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Dialect, ROW_ID, Relation, Storage};

use super::arguments::{Call, Request, list};
use super::calls::{self, for_each_row, text_function};
use crate::Result;
use crate::ffi::{Scalar, Type, with_permits};

/// Below this, a window over all rows takes less time than the kernels' extra scans.
const FEW_ROWS: u64 = 1 << 13;

/// Takes the arguments of `rowgate_plan`, and a list of the tables that are frames in memory. It
/// gives a query for one row: the planned SQL, and whether that holds for any other frames with the
/// same columns.
pub static PLAN: Scalar = text_function("rowgate_plan_frames", &[Type::Text; 7], |columns| {
    for_each_row(columns, |texts| plan(texts).map(Some))
});

fn plan(texts: &[Option<String>]) -> Result<String> {
    let [arguments @ .., Some(frames)] = texts else {
        return Err("rowgate_plan_frames needs the frames".to_owned());
    };
    let call = Call::read(arguments)?;
    let frames = read_frames(frames)?;
    let is_frame = |source: &Source| frames.iter().any(|frame| calls::is_same(frame, source));

    let sources = calls::sources(&call);
    let mut relations = calls::describe(&call)?;
    for (source, relation) in sources.iter().zip(&mut relations) {
        if is_frame(source) {
            relation.storage = storage(call.request);
        }
    }
    if matches!(call.request, Request::FailingIds { .. }) {
        hide_row_id(&mut relations[0]);
    }
    let sql = with_permits(calls::plan(&call, relations)?)?;
    let is_reusable = sources.into_iter().all(is_frame);
    Ok(format!("SELECT {}, {is_reusable}", DuckDb.string(&sql)))
}

fn read_frames(names: &str) -> Result<Vec<Source>> {
    let names = list(names).ok_or("the frames must be a list of names")?;
    let parse = |name: &String| Source::parse(name).map_err(|error| error.to_string());
    names.iter().map(parse).collect()
}

/// A probe takes a frame for a view. But every scan of a frame gives the same rows and reads only
/// the columns that it needs. It has no statistics or dictionaries that would repay a further scan
/// for verdicts, so only rows' flags are planned as for a large table.
fn storage(request: Request) -> Storage {
    match request {
        Request::FailingIds { most_rows } if most_rows > FEW_ROWS => Storage::Columnar,
        _ => Storage::Small,
    }
}

/// Rules must not see the caller's numbering: it would make identical rows differ.
fn hide_row_id(relation: &mut Relation) {
    relation.columns.retain(|column| column.name != ROW_ID);
}
