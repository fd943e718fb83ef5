//! Rows of text, lined up for a terminal.

use anstyle::Style;

use crate::printable::printable;

/// The first row is the heading. `is_numeric` tells which columns are aligned to the right. A row
/// with fewer cells widens no column.
pub fn table(rows: &[Vec<String>], is_numeric: impl Fn(usize) -> bool) -> String {
    let rows: Vec<Vec<String>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| printable(cell)).collect())
        .collect();
    let width = |at: usize| {
        rows.iter()
            .filter(|row| row.len() == rows[0].len())
            .map(|row| row[at].chars().count())
            .max()
            .unwrap_or_default()
    };
    // `format!` panics on a field wider than `u16::MAX`.
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len))
        .map(|at| width(at).min(u16::MAX.into()))
        .collect();
    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        let mut line = String::new();
        for (at, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            line += &if is_numeric(at) {
                format!("  {cell:>width$}")
            } else {
                format!("  {cell:<width$}")
            };
        }
        let style = if number == 0 {
            Style::new().dimmed()
        } else {
            Style::new()
        };
        text += &format!("{style}{}{style:#}\n", line.trim_end());
    }
    text
}

/// A share from 0 to 1, with enough digits that a share below 1 is never rounded up to it.
pub fn ratio(share: f64) -> String {
    let shown = (4..=15).map(|digits| format!("{share:.digits$}"));
    shown
        .into_iter()
        .find(|text| share >= 1.0 || text.starts_with('0'))
        .unwrap_or_else(|| share.to_string())
}
