//! Calls the kernels that sort rows to find gaps and overlaps.

use super::scans::Scans;
use super::strategy;
use crate::criterion::Criterion;
use crate::{Check, Class, Result, Value};

/// An aggregate that counts the check's violations, if a kernel suits its types.
pub fn counting_kernel(check: &Check, scans: &Scans) -> Option<String> {
    kernel(check, ["rowgate_gaps", "rowgate_overlaps"], scans)
}

fn kernel(check: &Check, [for_gaps, for_overlaps]: [&str; 2], scans: &Scans) -> Option<String> {
    let step;
    let (name, values) = match &check.criterion {
        Criterion::Gaps {
            value,
            whole_step: Some(whole_step),
            ..
        } => {
            step = Value::new(format!("CAST({whole_step} AS BIGINT)"), "BIGINT");
            (for_gaps, [&step, value])
        }
        Criterion::Overlaps { start, end, .. }
            if is_stored_as_integer(start) && start.sql_type == end.sql_type =>
        {
            (for_overlaps, [start, end])
        }
        _ => return None,
    };
    let arguments: Vec<&Value> = values.into_iter().chain(&check.groups).collect();
    scans.kernel(name, &arguments)
}

fn is_stored_as_integer(value: &Value) -> bool {
    matches!(value.class, Class::Integer | Class::Time) || value.class.is_temporal()
}

impl Check<'_> {
    /// A query for the bounds that [`Self::within`] takes. `None` unless a kernel sorts the rows.
    pub fn first_violations_sql(&self) -> Option<String> {
        let mut scans = Scans::for_rows(self.dialect, strategy::of(self.dialect).has_kernels());
        let kernel = kernel(
            self,
            ["rowgate_first_gaps", "rowgate_first_overlaps"],
            &scans,
        )?;
        let bounds = scans
            .judged_rows(self)
            .list([format!("{kernel} AS __bounds")]);
        let bounds = bounds
            .nested("__first")
            .list(["__bounds.low", "__bounds.high"]);
        Some(scans.statement(&bounds.to_string()))
    }

    /// The same check on a stretch of the rows, where SQL has few to sort. It has some of the
    /// violations and no others: neighbours stay neighbours, and intervals that overlap did before.
    pub fn within(&self, low: i64, high: i64) -> Result<Self> {
        let is_within = |value: &Value, low: i64, high: i64| {
            format!("rowgate_is_within({}, '{low}', '{high}')", value.sql)
        };
        self.narrowed(match &self.criterion {
            Criterion::Gaps { value, .. } => is_within(value, low, high),
            // An interval that starts before the stretch counts if it reaches into it.
            Criterion::Overlaps { start, end, .. } => format!(
                "{} AND ({} OR {} IS NOT FALSE)",
                is_within(start, i64::MIN, high),
                is_within(start, low, high),
                is_within(end, low, i64::MAX),
            ),
            _ => "true".to_owned(),
        })
    }
}
