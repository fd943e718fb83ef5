//! Plans for DuckDB, whose parallel scans feed the native aggregates.

use super::interface::Strategy;
use crate::parent::PARENT;
use crate::plan::scans::Scans;
use crate::sql::{Select, named, numbered, sql_of};
use crate::{Check, Value};

pub struct Kernels;

impl Strategy for Kernels {
    fn has_kernels(&self) -> bool {
        true
    }

    fn has_recursion(&self) -> bool {
        true
    }

    fn row_number(&self) -> &'static str {
        "row_number() OVER ()"
    }

    fn has_slow_extremes(&self, _: &Value) -> bool {
        false
    }

    fn orphans<'a>(
        &self,
        check: &Check<'a>,
        pairs: &[(Value, Value)],
        scans: &mut Scans<'a>,
    ) -> Option<(Select, String)> {
        if !pairs
            .iter()
            .all(|(own, theirs)| own.has_same_bytes_as(theirs))
        {
            return None;
        }
        let mut arguments = vec![Value::new("__is_parent".to_owned(), "BOOLEAN")];
        let parts = numbered("__part", pairs.len()).into_iter().zip(pairs);
        arguments.extend(parts.map(|(name, (own, _))| Value::new(name, &own.sql_type)));
        let kernel = scans.kernel("rowgate_orphans", &arguments.iter().collect::<Vec<_>>())?;

        let own_key = sql_of(pairs.iter().map(|(own, _)| own));
        let children = scans
            .judged_rows(check)
            .list(["false AS __is_parent"])
            .list(named("__part", &own_key));
        let parents = Select::from(format!(
            "{} AS {PARENT}",
            scans.lookup(check.subject.parent?)
        ))
        .list(["true"])
        .list(sql_of(pairs.iter().map(|(_, theirs)| theirs)));
        Some((
            Select::from(format!("({children} UNION ALL {parents}) AS __both")),
            kernel,
        ))
    }

    /// The kernel counts all keys faster than SQL could leave some out.
    fn notable_keys<'a>(
        &self,
        _: &Check<'a>,
        _: &[Value],
        _: bool,
        _: &mut Scans<'a>,
    ) -> Option<Select> {
        None
    }
}
