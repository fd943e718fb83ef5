//! What a command found. Serialized, these types are the JSON report.

mod diagnosis;

use std::time::Instant;

use rowgate_constraints::problem::{Place, Problem, Problems};
use rowgate_constraints::{Privacy, Reading};
use rowgate_project::{Declared, Node, Notes, Severity, Stage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::profile::Profile;

pub use diagnosis::{Cause, Diagnosis};

/// That of every JSON document.
pub const VERSION: u32 = 1;

/// From best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Passed,
    Warned,
    Skipped,
    Failed,
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Warned => "warned",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::Error => "error",
        }
    }

    /// That of a model or a run with these parts. A warning or a skip does not make it worse.
    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts
            .into_iter()
            .filter(|status| *status >= Self::Failed)
            .max()
            .unwrap_or_default()
    }
}

/// What a report is of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Run,
    DryRun,
    #[default]
    Check,
    Profile,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub version: u32,
    pub status: Status,
    /// Every problem, those of models and checks too.
    pub errors: Vec<Problem>,
    /// What went wrong beside the work, and changes no verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
    pub models: Vec<ModelOutcome>,
    #[serde(skip)]
    pub action: Action,
    /// The problems that belong to no model.
    #[serde(skip)]
    pub own_errors: Vec<Problem>,
}

impl Outcome {
    pub fn new(action: Action, models: Vec<ModelOutcome>) -> Self {
        let errors: Vec<Problem> = models
            .iter()
            .flat_map(ModelOutcome::problems)
            .cloned()
            .collect();
        let status = Status::of_all(
            models
                .iter()
                .map(|model| model.status)
                .chain(errors.first().map(|_| Status::Error)),
        );
        let warnings = models
            .iter()
            .flat_map(|model| &model.warnings)
            .cloned()
            .collect();
        Self {
            version: VERSION,
            status,
            errors,
            warnings,
            models,
            action,
            own_errors: Vec::new(),
        }
    }

    pub fn of_problems(problems: Problems) -> Self {
        let mut report = Self::new(Action::default(), Vec::new());
        problems
            .0
            .into_iter()
            .for_each(|problem| report.add(problem));
        report
    }

    pub fn add(&mut self, problem: Problem) {
        self.status = Status::Error;
        self.errors.push(problem.clone());
        self.own_errors.push(problem);
    }
}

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
    /// Set if the run did not build it, and only judged its published rows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_checked: bool,
    /// Set if its checks held, and an atomic run undid its write all the same.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rolled_back: bool,
    /// Set if it is not known whether an error came before the table changed, or after.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_published: bool,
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

impl ModelOutcome {
    pub fn of_model(model: &Node) -> Self {
        Self {
            name: model.name.clone(),
            kind: Some(model.write.kind.name()),
            ..Self::default()
        }
    }

    pub fn skipped(model: &Node, cause: &str) -> Self {
        Self {
            status: Status::Skipped,
            message: Some(format!("upstream, {cause}")),
            ..Self::of_model(model)
        }
    }

    pub fn of_panic(model: &Node, panic: &dyn std::any::Any) -> Self {
        let mut report = Self {
            problem: Some(Problem::of_panic(panic)),
            ..Self::of_model(model)
        };
        report.settle(Instant::now(), &Privacy::Everything);
        report
    }

    /// Why nothing may be built on it, if it failed.
    pub fn refusal(&self) -> Option<String> {
        match self.status {
            Status::Failed => Some(format!("{} failed its checks", self.name)),
            Status::Error => Some(format!("{} had an error", self.name)),
            Status::Passed | Status::Warned | Status::Skipped => None,
        }
    }

    /// Takes back all that says the model's table changed.
    pub fn forget_write(&mut self) {
        (self.table_row_count, self.removed_row_count, self.message) = (None, None, None);
    }

    /// Works out the status from the checks and the problem, and shows as much of that as the privacy allows.
    pub fn settle(&mut self, started: Instant, privacy: &Privacy) {
        self.problem = self.problem.take().map(|problem| problem.revealed(privacy));
        self.status = Status::of_all(
            self.checks
                .iter()
                .map(|check| check.status)
                .chain(self.problem.as_ref().map(|_| Status::Error)),
        );
        self.message = self
            .problem
            .as_ref()
            .map(|problem| problem.message.clone())
            .or(self.message.take());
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

#[derive(Debug, Clone, Serialize)]
pub struct CheckOutcome {
    pub rule: String,
    /// The model that declares the rule, if that is not the one being built but one that refers to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<String>,
    pub stage: Stage,
    pub status: Status,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub waived: bool,
    pub row_count: Option<u64>,
    pub violations: Option<u64>,
    /// The figure that was compared, for a constraint that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
    /// For a key, its distinct values over its rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uniqueness: Option<f64>,
    pub message: Option<String>,
    /// The way on, where the message does not make it plain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    pub samples: Vec<Map<String, Value>>,
    /// Whether the samples name the groups that fail, and not offending values.
    #[serde(skip)]
    pub samples_are_groups: bool,
    /// For a key, the rows of each sample.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sample_counts: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failures_file: Option<String>,
    #[serde(flatten)]
    pub place: Option<Place>,
    #[serde(flatten)]
    pub notes: Notes,
    #[serde(skip)]
    pub problem: Option<Problem>,
    #[serde(skip)]
    pub shareable: Shareable,
}

/// What may be stored or sent of a check's result: none of it is a value from a row.
#[derive(Debug, Clone, Default)]
pub struct Shareable {
    pub observed: Option<String>,
    pub message: Option<String>,
}

impl CheckOutcome {
    fn new(declared: &Declared, status: Status) -> Self {
        Self {
            rule: declared.rule.text.clone(),
            child: None,
            stage: declared.stage,
            waived: declared.severity == Severity::Waived,
            help: None,
            status,
            row_count: None,
            violations: None,
            observed: None,
            uniqueness: None,
            diagnosis: None,
            shareable: Shareable::default(),
            message: None,
            samples: Vec::new(),
            samples_are_groups: false,
            sample_counts: Vec::new(),
            list_command: None,
            failures_file: None,
            place: declared.place.clone(),
            notes: declared.notes.clone(),
            problem: None,
        }
    }

    pub fn of_reading(declared: &Declared, reading: &Reading) -> Self {
        let status = match declared.severity {
            _ if reading.passed => Status::Passed,
            Severity::Warns | Severity::Waived => Status::Warned,
            Severity::Blocks => Status::Failed,
        };
        Self {
            row_count: Some(reading.rows),
            violations: reading.violations,
            observed: reading.observed.clone(),
            message: reading.message(&declared.rule),
            ..Self::new(declared, status)
        }
    }

    pub fn blocks(&self) -> bool {
        self.status >= Status::Failed
    }

    /// Puts words that hold no row value before the message, wherever that is shown or kept.
    pub fn introduce(&mut self, words: &str) {
        self.problem = self.problem.take().map(|problem| problem.prefixed(words));
        for message in self.message.iter_mut().chain(&mut self.shareable.message) {
            message.insert_str(0, words);
        }
    }

    pub fn of_problem(declared: &Declared, problem: Problem, privacy: &Privacy) -> Self {
        let problem = problem.revealed(privacy);
        let shareable = Shareable {
            observed: None,
            message: Some(problem.shareable().to_owned()),
        };
        let message = Some(problem.message.clone());
        Self {
            message,
            problem: Some(problem),
            shareable,
            ..Self::new(declared, Status::Error)
        }
    }
}
