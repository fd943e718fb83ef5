//! What one check found.

use rowgate_constraints::problem::{Place, Problem};
use rowgate_constraints::{Privacy, Reading, Usual};
use rowgate_project::{Declared, Notes, Severity, Stage};
use serde::Serialize;
use serde_json::{Map, Value};

use super::diagnosis::Diagnosis;
use super::status::Status;

#[derive(Debug, Clone, Serialize)]
pub struct CheckOutcome {
    pub rule: String,
    /// The model that declares the rule, if that is not the one being built but one that refers to
    /// it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<String>,
    pub stage: Stage,
    pub status: Status,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub waived: bool,
    pub row_count: Option<u64>,
    pub violations: Option<u64>,
    /// The metric that was compared, for a constraint that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
    /// The range that earlier runs allow for that metric.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_max: Option<f64>,
    /// Set if it passed because there are too few earlier runs to compare with.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub learning: bool,
    /// For a key, its distinct values over its rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uniqueness: Option<f64>,
    pub message: Option<String>,
    /// What to do, where the message does not make it plain.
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
    /// SQL that lists the rows which wait because of this rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quarantine_query: Option<String>,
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
            usual_min: None,
            usual_max: None,
            learning: false,
            uniqueness: None,
            diagnosis: None,
            shareable: Shareable::default(),
            message: None,
            samples: Vec::new(),
            samples_are_groups: false,
            sample_counts: Vec::new(),
            list_command: None,
            failures_file: None,
            quarantine_query: None,
            place: declared.place.clone(),
            notes: declared.notes.clone(),
            problem: None,
        }
    }

    pub fn of_reading(declared: &Declared, reading: &Reading) -> Self {
        let status = match declared.severity {
            _ if reading.passed => Status::Passed,
            Severity::Warns | Severity::Waived => Status::Warned,
            Severity::Blocks | Severity::Quarantines => Status::Failed,
        };
        let usual = reading.usual.as_ref();
        let range = usual.and_then(|usual| usual.range.as_ref());
        let learning = usual.filter(|_| range.is_none()).map(|usual| {
            format!(
                "learning, with {} of {} earlier runs",
                usual.runs,
                Usual::MIN_RUNS
            )
        });
        Self {
            usual_min: range.map(|range| *range.start()),
            usual_max: range.map(|range| *range.end()),
            learning: learning.is_some(),
            row_count: Some(reading.rows),
            violations: reading.violations,
            observed: reading
                .observed
                .clone()
                .filter(|_| !declared.judges_schema()),
            message: reading.message(&declared.rule).or(learning),
            ..Self::new(declared, status)
        }
    }

    pub fn skipped(declared: &Declared, reason: &str) -> Self {
        let message = Some(format!("skipped, because {reason}"));
        Self {
            shareable: Shareable {
                observed: None,
                message: message.clone(),
            },
            message,
            ..Self::new(declared, Status::Skipped)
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

    /// Adds to the message that is shown, but not to the one that is kept or sent.
    pub fn append(&mut self, words: &str) {
        if let Some(message) = &mut self.message {
            message.push_str(words);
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
