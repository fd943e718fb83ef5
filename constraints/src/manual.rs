//! The constraint reference, written from the catalogue.

use crate::catalogue::{ALL, Definition, Family};

const SECTIONS: [(&str, &str, &[Family]); 4] = [
    (
        "Row constraints",
        "Each judges rows one by one, and `violations` counts rows. NULL complies unless the entry says otherwise. Text \
         constraints read a column of another type in its text form, but `not_empty` and the lengths count the elements of \
         a list or a map. Range checks read text as numbers or dates when \
         their bounds are, and text that cannot be read so violates.",
        &[Family::Row],
    ),
    (
        "Set constraints",
        "Each judges the rows together, or each group under `per`. Keys are equal exactly when `GROUP BY` says so: NULL \
         equals NULL, 0.0 equals -0.0, and collations hold. A value exactly at a limit passes. No rows at all pass \
         everything except `at_least_one`, `not_constant` and lower bounds on counts.",
        &[Family::Key, Family::Set],
    ),
    (
        "Table measures",
        "Each compares one metric, most often as an audit or a warning. A metric that is NULL or NaN fails.",
        &[Family::Measure, Family::Whole],
    ),
    (
        "Column constraints",
        "Each is judged first, from the columns' names and types alone. If one fails, the checks that can then not be \
         evaluated are skipped. An incremental model's batch must meet it too, in the table's types wherever the cast loses \
         nothing. A text file has the types that its values give it.",
        &[Family::Schema],
    ),
];

const NOTE_ON_KEEP: &str =
    " [`keep`](quarantine.md#rules) is only for `@quarantine`, `flag` and `split`.";

/// Each section's title and its constraints.
pub fn sections() -> impl Iterator<Item = (&'static str, Vec<&'static Definition>)> {
    SECTIONS.iter().map(|(title, _, families)| {
        (
            *title,
            ALL.iter()
                .copied()
                .filter(|definition| families.contains(&definition.family))
                .collect(),
        )
    })
}

/// One constraint's entry, in Markdown, without its heading.
pub fn entry(definition: &Definition) -> String {
    let clauses = match definition.family {
        Family::Row => " [coverage N%]",
        Family::Key => " [on batch] [per columns] [keep first|last by columns] [coverage N%]",
        Family::Set | Family::Measure => " [on batch] [per columns]",
        Family::Whole => " [on batch]",
        Family::Schema => "",
    };
    let filter = if definition.takes_filter() {
        " [where SQL]"
    } else {
        ""
    };
    let note = if definition.family == Family::Key {
        NOTE_ON_KEEP
    } else {
        ""
    };
    let example = &definition.example;
    let outcome = match example.violations {
        Some(1) => "fails with 1 violation".to_owned(),
        Some(violations) => format!("fails with {violations} violations"),
        None => "fails".to_owned(),
    };
    format!(
        "`{}{clauses}{filter}`\n\n{}{note}\n\nThis model {outcome}:\n\n```sql\n-- @constraint: {}\nFROM (VALUES {}) AS v({})\n```\n",
        definition.signature(),
        definition.summary,
        example.call,
        example.rows,
        example.columns
    )
}

/// The whole page.
pub fn reference() -> String {
    let mut page = String::from(
        "# Constraint reference\n\n<!-- Generated from the catalogue by `make docs`. -->\n\n\
         [Writing constraints](annotations.md) gives the grammar and the clauses. Each example is a model called `t`, \
         and runs as a test.\n",
    );
    for ((title, definitions), (_, introduction, _)) in sections().zip(SECTIONS) {
        let links: Vec<_> = definitions
            .iter()
            .map(|definition| format!("[`{0}`](#{0})", definition.name))
            .collect();
        page += &format!("\n## {title}\n\n{introduction}\n\n{}\n", links.join(" · "));
        for definition in definitions {
            page += &format!("\n### {}\n\n{}", definition.name, entry(definition));
        }
    }
    page
}
