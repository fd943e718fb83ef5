//! What the planned query measured for one check.

use crate::Usual;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub passed: bool,
    /// The rows that the check's `where` picked.
    pub rows: u64,
    pub violations: Option<u64>,
    /// The violating rows that have a cause of their own: a NULL in a key, or text that is no
    /// number or date.
    pub noted: u64,
    /// The measure that was compared, such as a minimum. Under `per`, that of one failing group.
    pub observed: Option<String>,
    /// The groups that failed, where each group is judged apart.
    pub failed_groups: Option<u64>,
    /// From [`crate::Check::usual`].
    pub usual: Option<Usual>,
}

impl Reading {
    /// "50.000% of 4 records (2)", followed by what those records do.
    pub(crate) fn share(&self, predicate: &str) -> String {
        let violations = self.violations.unwrap_or_default();
        let percent = 100.0 * violations as f64 / self.rows.max(1) as f64;
        format!(
            "{percent:.3}% of {} records ({violations}) {predicate}",
            self.rows
        )
    }

    /// The measure, without the zeros that its type pads a number with.
    pub(crate) fn shown(&self) -> &str {
        without_padding(self.observed.as_deref().unwrap_or("NULL"))
    }
}

/// A number without the zeros that its type pads it with. Any other text stays as it is.
pub fn without_padding(text: &str) -> &str {
    let is_decimal =
        text.contains('.') && !text.contains(['e', 'E']) && text.parse::<f64>().is_ok();
    if is_decimal {
        text.trim_end_matches('0').trim_end_matches('.')
    } else {
        text
    }
}

/// The number with its whole part, and with decimals up to five significant digits.
pub fn in_short(number: f64) -> String {
    let decimals = (4.0 - number.abs().log10().floor()).clamp(0.0, 15.0) as usize;
    without_padding(&format!("{number:.decimals$}")).to_owned()
}
