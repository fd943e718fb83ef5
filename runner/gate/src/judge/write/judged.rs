//! What judging a node's staged rows gives.

use chrono::NaiveDateTime;

use crate::change::Change;
use crate::judge::verdicts::Verdicts;

pub struct JudgedWrite {
    pub verdicts: Verdicts,
    /// The table's rows that checks judge. Those of a snapshot are its current versions.
    pub judged_rows: Option<u64>,
    pub batch_rows: Option<u64>,
    pub removed_rows: Option<u64>,
    pub change: Change,
    /// What the write changes besides rows.
    pub remarks: Vec<String>,
    /// A microbatch's next watermark.
    pub loaded_at: Option<NaiveDateTime>,
}
