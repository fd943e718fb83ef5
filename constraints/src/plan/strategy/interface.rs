//! What the planner asks of an engine's strategy. Wherever the answer is `None`, it uses plain SQL.

use crate::plan::scans::Scans;
use crate::sql::Select;
use crate::{Check, Value};

pub trait Strategy: Sync {
    /// Whether the native aggregates are there.
    fn has_kernels(&self) -> bool;

    /// Whether a recursive CTE can repeat a step until it changes nothing.
    fn has_recursion(&self) -> bool;

    /// An expression that gives each row a number of its own.
    fn row_number(&self) -> &'static str;

    /// Whether `min` and `max` of this value would hold up the whole scan that they share.
    fn has_slow_extremes(&self, value: &Value) -> bool;

    /// Rows, and an aggregate over them that counts the check's orphans. The pairs are a row's part
    /// and the parent's.
    fn orphans<'a>(
        &self,
        check: &Check<'a>,
        pairs: &[(Value, Value)],
        scans: &mut Scans<'a>,
    ) -> Option<(Select, String)>;

    /// A row with `__rows` and `__has_null` for each key. Keys that occur once and have no NULL may
    /// be left out.
    fn notable_keys<'a>(
        &self,
        check: &Check<'a>,
        key: &[Value],
        may_repeat: bool,
        scans: &mut Scans<'a>,
    ) -> Option<Select>;
}
