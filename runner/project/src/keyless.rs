//! The lint rule `incremental-without-unique-key`, for a model that appends only because it names
//! no key.

use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Place, Problem, Problems};
use serde::Serialize;

pub use crate::watermark::THIS;
use crate::watermark::has_strict_watermark;

const RULE: &str = "incremental-without-unique-key";
const FIXES: &str = "name the columns that identify a row, as in `config(unique_key='id')`, or declare that rows are \
                     only ever added, with `config(incremental_strategy='append')`";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LintSeverity {
    Medium,
    High,
}

/// What the lint found in a project.
#[derive(Default)]
pub struct Linted {
    pub models: usize,
    pub findings: Vec<Finding>,
    pub problems: Problems,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub model: String,
    pub severity: LintSeverity,
    /// Why it matters, the fix and the place.
    #[serde(flatten)]
    pub problem: Problem,
}

impl Finding {
    /// `query` is what an incremental run of the model executes, if that is known.
    pub fn of_keyless(
        model: &str,
        query: Option<&str>,
        lexicon: Lexicon,
        place: Option<Place>,
    ) -> Self {
        let tokens = query
            .and_then(|query| lexicon.code(query).ok())
            .unwrap_or_default();
        let (severity, consequence) = if has_strict_watermark(&tokens) {
            (
                LintSeverity::Medium,
                "only its strict `>` filter stands between a re-run and doubled rows, a row that changes is stored \
                 again, and one that arrives late is lost",
            )
        } else {
            (
                LintSeverity::High,
                "a re-run would store the same rows twice",
            )
        };
        let message = format!(
            "{model} is incremental with no `unique_key` and no `append` strategy declared: {consequence}"
        );
        Self {
            rule: RULE,
            model: model.to_owned(),
            severity,
            problem: Problem::new(message).help(FIXES).at(place),
        }
    }

    /// The error with which `run` refuses the model, if the finding is that serious.
    pub fn refusal(&self) -> Option<Problem> {
        let message = format!("{RULE}: {}", self.problem.message);
        (self.severity == LintSeverity::High).then(|| Problem {
            message,
            ..self.problem.clone()
        })
    }
}
