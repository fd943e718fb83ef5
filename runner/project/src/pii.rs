//! The tag `pii`, which keeps values out of every output.

use rowgate_constraints::Privacy;

pub const PII: &str = "pii";

/// The tags in `a, b`, `a b` or `['a', 'b']`. A tag that is misread could leave personal data
/// unmasked.
pub fn tags_in(text: &str) -> impl Iterator<Item = String> {
    text.split(|ch: char| ch.is_whitespace() || ",;[]'\"".contains(ch))
        .filter(|tag| !tag.is_empty())
        .map(str::to_owned)
}

/// Whether any tag is `pii`. One such as `pii, finance` was meant as two, and counts.
pub fn has_pii(tags: &[String]) -> bool {
    tags.iter()
        .flat_map(|tag| tags_in(tag))
        .any(|word| word.eq_ignore_ascii_case(PII))
}

/// What is private in a relation that has these tags, and whose `private_columns` are tagged `pii`.
pub fn privacy_of_tags(tags: &[String], private_columns: &[String]) -> Privacy {
    if has_pii(tags) {
        Privacy::Everything
    } else if private_columns.is_empty() {
        Privacy::Nothing
    } else {
        Privacy::Columns(private_columns.to_vec())
    }
}
