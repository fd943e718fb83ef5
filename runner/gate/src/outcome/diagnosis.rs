//! Why a key repeats.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Cause {
    Reload,
    WrongMergeKey,
    SoftDelete,
    IdCollision,
    Unknown,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reload => "reload",
            Self::WrongMergeKey => "wrong_merge_key",
            Self::SoftDelete => "soft_delete",
            Self::IdCollision => "id_collision",
            Self::Unknown => "unknown",
        }
    }
}

impl From<Cause> for &str {
    fn from(cause: Cause) -> Self {
        cause.name()
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Diagnosis {
    pub cause: Cause,
    pub evidence: String,
    pub fix: String,
    /// The column that the evidence rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// A constraint to write instead, under which no key repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<String>,
    pub repeated_keys: u64,
    pub examined_keys: u64,
    /// The examined keys whose rows are all the same.
    pub identical_keys: u64,
}
