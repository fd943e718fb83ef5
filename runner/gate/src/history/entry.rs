//! What the history keeps of one node or relation.

use rowgate_constraints::problem::Problem;
use serde::{Deserialize, Serialize};

use crate::outcome::{CheckOutcome, ColumnProfile, ModelOutcome, Status};

/// What one command measured on one model or relation.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    /// Absent for a relation that is no model.
    pub kind: Option<String>,
    pub status: Status,
    pub row_count: Option<u64>,
    pub table_row_count: Option<u64>,
    /// Both are absent for a model with no quarantine.
    #[serde(default)]
    pub quarantined_row_count: Option<u64>,
    #[serde(default)]
    pub released_row_count: Option<u64>,
    /// Whether the run only judged its published rows.
    #[serde(default)]
    pub only_checked: Option<bool>,
    pub seconds: f64,
    pub message: Option<String>,
    pub depends_on: Vec<String>,
    #[serde(default)]
    pub checks: Vec<CheckEntry>,
    #[serde(default)]
    pub columns: Vec<ColumnEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CheckEntry {
    pub rule: String,
    pub stage: String,
    pub status: Status,
    pub row_count: Option<u64>,
    pub violations: Option<u64>,
    pub uniqueness: Option<f64>,
    pub observed: Option<String>,
    pub message: Option<String>,
    pub cause: Option<String>,
    pub description: Option<String>,
    pub owner: Option<String>,
    pub tags: Vec<String>,
    /// Absent from the records of releases that had no --waive.
    #[serde(default)]
    pub waived: Option<bool>,
    /// The range that `no_anomaly` allowed.
    #[serde(default)]
    pub usual_min: Option<f64>,
    #[serde(default)]
    pub usual_max: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ColumnEntry {
    pub column_name: String,
    pub row_count: u64,
    pub null_count: u64,
    pub distinct_count: u64,
    pub uniqueness: f64,
    pub is_estimate: bool,
}

/// An entry, and the command that recorded it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub run_id: u64,
    /// In UTC.
    pub recorded_at: String,
    pub command: String,
    #[serde(flatten)]
    pub entry: Entry,
}

impl Entry {
    pub(super) fn of(model: &ModelOutcome) -> Self {
        let message = model
            .problem
            .as_ref()
            .map(Problem::shareable)
            .or(model.message.as_deref());
        Self {
            name: model.name.clone(),
            kind: model.kind.map(str::to_owned),
            status: model.status,
            row_count: model.row_count,
            table_row_count: model.table_row_count,
            quarantined_row_count: model.quarantine.map(|counts| counts.quarantined_row_count),
            released_row_count: model.quarantine.map(|counts| counts.released_row_count),
            only_checked: Some(model.only_checked),
            seconds: model.seconds,
            message: message.map(str::to_owned),
            depends_on: model.depends_on.clone(),
            checks: model.checks.iter().map(CheckEntry::of).collect(),
            columns: model
                .profile
                .iter()
                .flat_map(|profile| &profile.columns)
                .map(ColumnEntry::of)
                .collect(),
        }
    }
}

impl CheckEntry {
    fn of(check: &CheckOutcome) -> Self {
        Self {
            rule: check.rule.clone(),
            stage: format!("{:?}", check.stage).to_lowercase(),
            status: check.status,
            row_count: check.row_count,
            violations: check.violations,
            uniqueness: check.uniqueness,
            observed: check.shareable.observed.clone(),
            message: check.shareable.message.clone(),
            cause: check
                .diagnosis
                .as_ref()
                .map(|diagnosis| diagnosis.cause.name().to_owned()),
            description: check.notes.description.clone(),
            owner: check.notes.owner.clone(),
            tags: check.notes.tags.clone(),
            waived: Some(check.waived),
            usual_min: check.usual_min,
            usual_max: check.usual_max,
        }
    }
}

impl ColumnEntry {
    fn of(column: &ColumnProfile) -> Self {
        Self {
            column_name: column.column_name.clone(),
            row_count: column.row_count,
            null_count: column.null_count,
            distinct_count: column.distinct_count,
            uniqueness: column.uniqueness,
            is_estimate: column.is_estimate,
        }
    }
}
