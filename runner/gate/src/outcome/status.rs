//! How a check, a node or a command ended.

use serde::{Deserialize, Serialize};

/// From best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Passed,
    Warned,
    /// A rule that set rows aside.
    Quarantined,
    Skipped,
    Failed,
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Warned => "warned",
            Self::Quarantined => "quarantined",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::Error => "error",
        }
    }

    /// The status of a model or a run with these parts. A warning or a skip does not make it worse.
    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts
            .into_iter()
            .filter(|status| *status >= Self::Failed)
            .max()
            .unwrap_or_default()
    }
}
