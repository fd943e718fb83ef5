//! `@kind: snapshot`: when a row is a new version, and which columns record that.

use rowgate_constraints::Versions;

#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub strategy: Strategy,
    /// The column that says when a version began. Without one, it begins when it is loaded.
    pub updated_at: Option<String>,
    pub hard_deletes: HardDeletes,
    pub columns: OwnColumns,
    /// SQL for the end of a current version, where that is not NULL.
    pub valid_to_current: Option<String>,
    /// Whether the time of a load is written as the session's clocks show it, and not in UTC.
    pub in_session_zone: bool,
    /// Whether a compared column that is new makes every row a new version, even with a NULL in it.
    pub new_column_is_a_change: bool,
}

/// What makes a row a new version of its key.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Its `updated_at` is later than the start of the current version.
    Timestamp,
    #[default]
    AnyColumn,
    /// One of these columns differs.
    Columns(Vec<String>),
}

/// What becomes of the current version of a key that the batch lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum HardDeletes {
    #[default]
    Ignore,
    /// It ends.
    Invalidate,
    /// It ends, and a copy that is marked as deleted follows it.
    NewRecord,
}

/// The names of the columns that a snapshot adds. By default they are dbt's.
#[derive(Debug, Clone)]
pub struct OwnColumns {
    pub scd_id: String,
    pub updated_at: String,
    pub valid_from: String,
    pub valid_to: String,
    /// Only [`HardDeletes::NewRecord`] has it.
    pub is_deleted: String,
}

impl Default for OwnColumns {
    fn default() -> Self {
        Self {
            scd_id: "dbt_scd_id".to_owned(),
            updated_at: "dbt_updated_at".to_owned(),
            valid_from: "dbt_valid_from".to_owned(),
            valid_to: "dbt_valid_to".to_owned(),
            is_deleted: "dbt_is_deleted".to_owned(),
        }
    }
}

impl Snapshot {
    pub fn versions(&self) -> Versions {
        let OwnColumns {
            scd_id,
            updated_at,
            valid_from,
            valid_to,
            is_deleted,
        } = self.columns.clone();
        let mut own_columns = vec![scd_id, updated_at, valid_from, valid_to.clone()];
        if self.hard_deletes == HardDeletes::NewRecord {
            own_columns.push(is_deleted);
        }
        Versions {
            own_columns,
            valid_to,
            open_end: self.valid_to_current.clone(),
        }
    }
}
