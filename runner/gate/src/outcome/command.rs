//! What a whole command found.

use rowgate_constraints::problem::{Problem, Problems};
use serde::Serialize;

use super::model::ModelOutcome;
use super::status::Status;

/// The version of every JSON document.
pub const VERSION: u32 = 1;

/// The command that an outcome is of.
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
        let mut outcome = Self::new(Action::default(), Vec::new());
        for problem in problems.0 {
            outcome.add(problem);
        }
        outcome
    }

    pub fn add(&mut self, problem: Problem) {
        self.status = Status::Error;
        self.errors.push(problem.clone());
        self.own_errors.push(problem);
    }
}
