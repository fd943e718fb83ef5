//! What the terminal and the web page both show of the history.

use std::collections::HashMap;
use std::hash::Hash;

use rowgate_gate::history::CheckEntry;

use super::table::ratio;

/// The metrics that tell how the check went.
pub fn measure(check: &CheckEntry) -> String {
    let violations = check
        .violations
        .map(|violations| rowgate_constraints::count(violations, "violation"));
    let uniqueness = check
        .uniqueness
        .map(|share| format!("uniqueness {}", ratio(share)));
    let waived = (check.waived == Some(true)).then(|| "waived".to_owned());
    let parts: Vec<String> = [violations, uniqueness, check.observed.clone(), waived]
        .into_iter()
        .flatten()
        .collect();
    parts.join(", ")
}

/// The items under each key, with the keys in the order in which they first appear.
pub fn grouped<K: Eq + Hash + Copy, T>(
    items: impl IntoIterator<Item = (K, T)>,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    let mut positions = HashMap::new();
    for (key, item) in items {
        let at = *positions.entry(key).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[at].1.push(item);
    }
    groups
}
