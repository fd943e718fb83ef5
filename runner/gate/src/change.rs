//! What a write does to the rows that were in its table.

use rowgate_engine::{Alteration, Replaced};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The batch is empty, and the draft is dropped with all that is in it.
    Nothing,
    Adds,
    /// An old row is removed only if the batch has a row with the same key.
    ReplacesByKey,
    Anything,
}

impl Change {
    /// The change that an incremental model's batch makes.
    pub fn of_batch(replaced: &Replaced, alterations: &[Alteration]) -> Self {
        if !alterations.is_empty() {
            return Self::Anything;
        }
        match replaced {
            Replaced::Nothing => Self::Adds,
            Replaced::SameKey { .. } => Self::ReplacesByKey,
            Replaced::Where(_) => Self::Anything,
        }
    }

    pub fn may_remove_rows(self) -> bool {
        !matches!(self, Self::Nothing | Self::Adds)
    }

    /// Whether each value that `columns` held is sure to be there after the write. `key` is the
    /// one that the write replaces rows by.
    pub fn keeps_values_of(self, columns: &[String], key: &[String]) -> bool {
        match self {
            Self::Nothing | Self::Adds => true,
            Self::ReplacesByKey => columns
                .iter()
                .all(|column| key.iter().any(|part| part.eq_ignore_ascii_case(column))),
            Self::Anything => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(names: &[&str]) -> Vec<String> {
        names.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn a_merge_keeps_only_the_values_of_its_key() {
        let key = names(&["shop", "id"]);
        assert!(Change::ReplacesByKey.keeps_values_of(&names(&["ID"]), &key));
        assert!(!Change::ReplacesByKey.keeps_values_of(&names(&["id", "code"]), &key));
        assert!(Change::Adds.keeps_values_of(&names(&["code"]), &key));
        assert!(!Change::Anything.keeps_values_of(&key, &key));
    }

    #[test]
    fn an_append_that_alters_a_column_may_change_anything() {
        let dropped = [Alteration::Drop {
            column: "id".to_owned(),
        }];
        assert_eq!(Change::of_batch(&Replaced::Nothing, &[]), Change::Adds);
        assert_eq!(
            Change::of_batch(&Replaced::Nothing, &dropped),
            Change::Anything
        );
    }
}
