//! The comment by which rowgate knows a table as its own.
//!
//! It is written with the rows, and goes when the table does. A table that someone drops and makes
//! again under the same name is therefore theirs, which a list of names kept elsewhere could not
//! tell.

use std::fmt;

use chrono::NaiveDateTime;

const PREFIX: &str = "Built by rowgate:";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker {
    /// The model's `@kind`, as it is written there.
    pub kind: String,
    /// The rows in the table when it was published, if they were counted. Of a snapshot, only the
    /// current versions count.
    pub rows: Option<u64>,
    /// The rows of the batch that an incremental model was then given.
    pub batch_rows: Option<u64>,
    /// The UTC time up to which a microbatch model has loaded its windows.
    pub loaded_at: Option<NaiveDateTime>,
    /// When the table was last published without judging an incremental child, because that child
    /// was due for a full refresh. In microseconds since 1970.
    pub children_skipped_at: Option<i64>,
    /// When all the table's rows were last judged against its parents, in microseconds since 1970.
    /// While this is earlier than a parent's `children_skipped_at`, that judgement is still owed,
    /// even after a full refresh that failed or was killed.
    pub parents_judged_at: Option<i64>,
}

impl Marker {
    /// The marker of a table that holds the rows which a model has set aside.
    pub fn of_quarantine() -> Self {
        Self {
            kind: "quarantine".to_owned(),
            rows: None,
            batch_rows: None,
            loaded_at: None,
            children_skipped_at: None,
            parents_judged_at: None,
        }
    }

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

    /// Text before the marker is the user's, and fields that this release does not know are passed
    /// over.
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
            batch_rows: field("batch_rows").and_then(|rows| rows.parse().ok()),
            loaded_at: field("loaded_at").and_then(|time| time.parse().ok()),
            children_skipped_at: field("children_skipped_at").and_then(|time| time.parse().ok()),
            parents_judged_at: field("parents_judged_at").and_then(|time| time.parse().ok()),
        })
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{PREFIX} kind={}", self.kind)?;
        if let Some(rows) = self.rows {
            write!(f, " rows={rows}")?;
        }
        if let Some(rows) = self.batch_rows {
            write!(f, " batch_rows={rows}")?;
        }
        if let Some(time) = self.children_skipped_at {
            write!(f, " children_skipped_at={time}")?;
        }
        if let Some(time) = self.parents_judged_at {
            write!(f, " parents_judged_at={time}")?;
        }
        if let Some(time) = self.loaded_at {
            write!(f, " loaded_at={}", time.format("%Y-%m-%dT%H:%M:%S"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Databases hold this text, so every later release must read it.
    const STORED: &str = "Built by rowgate: kind=microbatch rows=7 batch_rows=3 children_skipped_at=1 \
                          parents_judged_at=2 loaded_at=2026-01-02T03:04:05";

    #[test]
    fn the_stored_format_is_read_and_written() {
        let marker = Marker {
            kind: "microbatch".to_owned(),
            rows: Some(7),
            batch_rows: Some(3),
            loaded_at: Some("2026-01-02T03:04:05".parse().unwrap()),
            children_skipped_at: Some(1),
            parents_judged_at: Some(2),
        };
        assert_eq!(marker.to_string(), STORED);
        assert_eq!(Marker::parse(STORED), Some(marker));
    }

    #[test]
    fn a_note_is_kept_and_unknown_fields_are_ignored() {
        let comment = "Sales, rows=3\nBuilt by rowgate: rows_later=1 kind=view";
        assert_eq!(Marker::note(comment), "Sales, rows=3");
        assert_eq!(
            Marker::parse(comment).unwrap().to_string(),
            "Built by rowgate: kind=view"
        );
    }

    #[test]
    fn a_comment_without_the_prefix_or_a_kind_is_no_marker() {
        assert_eq!(Marker::parse("kind=table"), None);
        assert_eq!(Marker::parse("Built by rowgate: rows=1"), None);
    }
}
