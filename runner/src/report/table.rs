//! Rows of text, lined up for a terminal.

use anstyle::Style;

use super::printable;

/// The first row is the heading. `is_numeric` tells which columns are aligned to the right.
pub fn table(rows: &[Vec<String>], is_numeric: impl Fn(usize) -> bool) -> String {
    let rows: Vec<Vec<String>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| printable(cell)).collect())
        .collect();
    let width = |at: usize| {
        rows.iter()
            .map(|row| row[at].chars().count())
            .max()
            .unwrap_or_default()
    };
    // Formatting takes no wider field.
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len))
        .map(|at| width(at).min(u16::MAX.into()))
        .collect();
    let line = |(number, row): (usize, &Vec<String>)| {
        let cells =
            row.iter()
                .zip(&widths)
                .enumerate()
                .map(|(at, (cell, &width))| match is_numeric(at) {
                    true => format!("  {cell:>width$}"),
                    false => format!("  {cell:<width$}"),
                });
        let style = if number == 0 {
            Style::new().dimmed()
        } else {
            Style::new()
        };
        format!("{style}{}{style:#}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().enumerate().map(line).collect()
}

/// A share from 0 to 1, with as many digits as it takes not to show a key that repeats as unique.
pub fn ratio(share: f64) -> String {
    let shown = (4..=15).map(|digits| format!("{share:.digits$}"));
    shown
        .into_iter()
        .find(|text| share >= 1.0 || text.starts_with('0'))
        .unwrap_or_else(|| share.to_string())
}
