//! A profile, for a person at a terminal.

use rowgate_constraints::display_name;
use rowgate_gate::profile::{ColumnProfile, Profile};

use super::text::values;
use super::{printable, ratio, table};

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
        let spelt = |key: &Vec<String>| {
            key.iter()
                .map(|name| display_name(name))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let keys: Vec<String> = search
            .keys
            .iter()
            .map(|key| format!("({})", printable(&spelt(key))))
            .collect();
        text += &match (keys.is_empty(), search.all_keys_tried) {
            (true, true) => {
                "\nNo key of up to three columns is unique and free of NULLs.\n".to_owned()
            }
            (true, false) => {
                "\nNo key was found among the likeliest combinations; try others with --columns.\n"
                    .to_owned()
            }
            (false, true) => format!("\nSmallest keys: {}\n", keys.join(", ")),
            (false, false) => format!(
                "\nSmallest keys: {}; there may be others\n",
                keys.join(", ")
            ),
        };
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
