//! The comment by which rowgate knows a table as its own.
//!
//! It is written with the rows, and goes when the table does. A table that someone drops and makes again under the same
//! name is therefore theirs, which a list of names kept elsewhere could not tell.

use std::fmt;

use chrono::NaiveDateTime;

const PREFIX: &str = "Built by rowgate:";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker {
    /// The model's `@kind`, as it is written there.
    pub kind: String,
    /// The rows in the table when it was published, if they were counted.
    pub rows: Option<u64>,
    /// The UTC time up to which a microbatch model has loaded its windows.
    pub loaded_at: Option<NaiveDateTime>,
    /// When it was last published without judging an incremental child, because that was due for a full refresh. In
    /// microseconds since 1970, as is the next.
    pub children_skipped_at: Option<i64>,
    /// When all its rows were last judged against its parents, if they may have skipped it. A full refresh that fails
    /// or is killed leaves this behind the parent's, and so is not forgotten.
    pub parents_judged_at: Option<i64>,
}

impl Marker {
    pub fn is_of_view(&self) -> bool {
        self.kind == "view"
    }

    /// The user's own text in a comment.
    pub fn note(comment: &str) -> &str {
        comment
            .rsplit_once(PREFIX)
            .map_or(comment, |(note, _)| note)
            .trim_end()
    }

    /// Text before the marker is the user's, and fields that this release does not know are passed over.
    pub fn parse(comment: &str) -> Option<Self> {
        let fields = comment.rsplit_once(PREFIX)?.1;
        let field = |name: &str| {
            fields
                .split_whitespace()
                .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        Some(Self {
            kind: field("kind")?.to_owned(),
            rows: field("rows").and_then(|rows| rows.parse().ok()),
            loaded_at: field("loaded_at").and_then(|moment| moment.parse().ok()),
            children_skipped_at: field("children_skipped_at").and_then(|time| time.parse().ok()),
            parents_judged_at: field("parents_judged_at").and_then(|time| time.parse().ok()),
        })
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{PREFIX} kind={}", self.kind)?;
        self.rows
            .iter()
            .try_for_each(|rows| write!(f, " rows={rows}"))?;
        self.children_skipped_at
            .iter()
            .try_for_each(|time| write!(f, " children_skipped_at={time}"))?;
        self.parents_judged_at
            .iter()
            .try_for_each(|time| write!(f, " parents_judged_at={time}"))?;
        self.loaded_at
            .iter()
            .try_for_each(|moment| write!(f, " loaded_at={}", moment.format("%Y-%m-%dT%H:%M:%S")))
    }
}
