//! What became of one node or relation.

use std::time::Instant;

use rowgate_constraints::Privacy;
use rowgate_constraints::problem::Problem;
use rowgate_project::Node;
use serde::Serialize;

use super::check::CheckOutcome;
use super::profile::Profile;
use super::status::Status;

#[derive(Debug, Clone, Default, Serialize)]
pub struct ModelOutcome {
    pub name: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    /// The rows that its query gave.
    pub row_count: Option<u64>,
    /// The rows in an incremental model's table, with the batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_row_count: Option<u64>,
    /// The old rows that its write took out. All of them, if the table was rebuilt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_row_count: Option<u64>,
    /// Present if it was published, and has a quarantine.
    #[serde(flatten)]
    pub quarantine: Option<QuarantineCounts>,
    /// Set if the run did not build it, and only judged its published rows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_checked: bool,
    /// Set if its checks held, and an atomic run undid its write all the same.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rolled_back: bool,
    /// Set if it is not known whether an error came before the table changed, or after.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_published: bool,
    /// Set if the table is published although the status is an error, because a later step failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub published: bool,
    /// The files that the table was written to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exported: Vec<String>,
    /// Why it was skipped or could not be built, or what its write changed besides rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    pub depends_on: Vec<String>,
    pub seconds: f64,
    pub checks: Vec<CheckOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    #[serde(skip)]
    pub problem: Option<Problem>,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct QuarantineCounts {
    /// The batch's rows that were set aside.
    pub quarantined_row_count: u64,
    /// The rows of earlier batches that were published now.
    pub released_row_count: u64,
    /// The waiting rows that rows of the batch took the place of.
    pub superseded_row_count: u64,
    /// The rows in the quarantine table after the run.
    pub waiting_row_count: u64,
}

impl ModelOutcome {
    pub fn of_model(node: &Node) -> Self {
        Self {
            name: node.name.clone(),
            kind: Some(node.write.kind.name()),
            ..Self::default()
        }
    }

    pub fn of_relation(name: String) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.checks.iter().any(CheckOutcome::blocks)
    }

    pub fn skipped(node: &Node, cause: &str) -> Self {
        Self {
            status: Status::Skipped,
            message: Some(format!("upstream, {cause}")),
            ..Self::of_model(node)
        }
    }

    pub fn of_panic(node: &Node, panic: &dyn std::any::Any) -> Self {
        let mut outcome = Self {
            problem: Some(Problem::of_panic(panic)),
            ..Self::of_model(node)
        };
        outcome.settle(Instant::now(), &Privacy::Everything);
        outcome
    }

    /// Why nothing may be built on it, if it failed.
    pub fn refusal(&self) -> Option<String> {
        match self.status {
            Status::Failed => Some(format!("{} failed its checks", self.name)),
            Status::Error if self.published => {
                Some(format!("{} had an error after it was published", self.name))
            }
            Status::Error => Some(format!("{} had an error", self.name)),
            Status::Passed | Status::Warned | Status::Quarantined | Status::Skipped => None,
        }
    }

    /// Takes back all that says the model's table changed.
    pub fn forget_write(&mut self) {
        self.table_row_count = None;
        self.removed_row_count = None;
        self.quarantine = None;
        for check in &mut self.checks {
            check.quarantine_query = None;
        }
        self.message = None;
    }

    /// Works out the status from the checks and the problem, and shows as much of that as the
    /// privacy allows.
    pub fn settle(&mut self, started: Instant, privacy: &Privacy) {
        self.problem = self.problem.take().map(|problem| problem.revealed(privacy));
        self.status = Status::of_all(
            self.checks
                .iter()
                .map(|check| check.status)
                .chain(self.problem.as_ref().map(|_| Status::Error)),
        );
        if let Some(problem) = &self.problem {
            self.message = Some(problem.message.clone());
        }
        self.seconds = started.elapsed().as_micros() as f64 / 1e6;
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.problem.iter().chain(
            self.checks
                .iter()
                .filter_map(|check| check.problem.as_ref()),
        )
    }
}
