//! A profile, for a person at a terminal.

use rowgate_constraints::display_name;
use rowgate_gate::profile::{ColumnProfile, Profile};

use super::check::values;
use crate::printable::printable;
use crate::report::table::{ratio, table};

const MAX_VALUE_CHARS: usize = 32;

pub fn text(profile: &Profile) -> String {
    let heading = [
        "column",
        "type",
        "NULLs",
        "distinct",
        "uniqueness",
        "most frequent duplicates",
    ];
    let rows = std::iter::once(heading.map(str::to_owned).to_vec())
        .chain(profile.columns.iter().map(line));
    let mut text = table(&rows.collect::<Vec<_>>(), |at| (2..=4).contains(&at));
    if profile.columns.iter().any(|column| column.is_estimate) {
        text += "\n  ~ is an estimate, with an error of about 0.8%; --exact counts it\n";
    }
    if let Some(search) = &profile.keys {
        text += &format!("\n{}\n", smallest_keys(&search.keys, search.all_keys_tried));
    }
    if !profile.suggestions.is_empty() {
        text += "\nThese hold today:\n\n";
        text.extend(
            profile
                .suggestions
                .iter()
                .map(|line| printable(line) + "\n"),
        );
    }
    text
}

fn smallest_keys(keys: &[Vec<String>], all_were_tried: bool) -> String {
    if keys.is_empty() && all_were_tried {
        return "No key of up to three columns is unique and free of NULLs.".to_owned();
    }
    if keys.is_empty() {
        return "No key was found among the likeliest combinations; try others with --columns."
            .to_owned();
    }
    let mut shown = Vec::new();
    for key in keys {
        let columns: Vec<_> = key.iter().map(|name| display_name(name)).collect();
        shown.push(format!("({})", printable(&columns.join(", "))));
    }
    let caveat = if all_were_tried {
        ""
    } else {
        "; there may be others"
    };
    format!("Smallest keys: {}{caveat}", shown.join(", "))
}

fn line(column: &ColumnProfile) -> Vec<String> {
    let short = |text: String, limit: usize| match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    };
    let about = if column.is_estimate { "~" } else { "" };
    let duplicates = column.duplicates.iter().map(|duplicate| {
        let shown = short(
            values(&duplicate.values),
            MAX_VALUE_CHARS * duplicate.values.len(),
        );
        format!("{shown} ×{}", duplicate.occurrences)
    });
    vec![
        column.column_name.clone(),
        short(column.column_type.clone(), MAX_VALUE_CHARS),
        column.null_count.to_string(),
        format!("{about}{}", column.distinct_count),
        format!("{about}{}", ratio(column.uniqueness)),
        duplicates.collect::<Vec<_>>().join(", "),
    ]
}
