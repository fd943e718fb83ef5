//! The report as JUnit XML, which CI systems show as tests: a suite for each model, and a case for
//! each check.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use rowgate_constraints::problem::Problem;
use rowgate_gate::outcome::{CheckOutcome, ModelOutcome, Outcome, Status};

use super::renderer::{Rendered, Renderer};
use super::text;
use crate::printable::printable;

pub struct Junit;

impl Renderer for Junit {
    fn outcome(&self, outcome: &Outcome) -> Rendered {
        Rendered::document(document(outcome))
    }
}

fn document(outcome: &Outcome) -> String {
    let mut document = quick_junit::Report::new("rowgate");
    document.add_test_suites(outcome.models.iter().map(suite));
    if !outcome.own_errors.is_empty() {
        let mut suite = TestSuite::new("rowgate");
        suite.add_test_cases(
            outcome
                .own_errors
                .iter()
                .map(|problem| case("rowgate", "start", in_error(problem))),
        );
        document.add_test_suite(suite);
    }
    // XML has no way to hold these two characters.
    document
        .to_string()
        .unwrap_or_default()
        .replace('\u{fffe}', r"\u{fffe}")
        .replace('\u{ffff}', r"\u{ffff}")
}

fn suite(model: &ModelOutcome) -> TestSuite {
    let mut suite = TestSuite::new(printable(&model.name));
    suite.set_time(Duration::from_secs_f64(model.seconds));
    let build = match &model.problem {
        Some(problem) => Some(in_error(problem)),
        None if model.status == Status::Skipped => {
            let mut skipped = TestCaseStatus::skipped();
            skipped.set_message(printable(model.message.as_deref().unwrap_or_default()));
            Some(skipped)
        }
        None => model.checks.is_empty().then(TestCaseStatus::success),
    };
    suite.add_test_cases(build.map(|status| case(&model.name, "build", status)));
    suite.add_test_cases(
        model
            .checks
            .iter()
            .map(|check| of_check(&model.name, check)),
    );
    suite
}

fn of_check(model: &str, check: &CheckOutcome) -> TestCase {
    let details = text::check(check);
    let message = check.message.as_deref().unwrap_or_default();
    let status = match check.status {
        Status::Failed => unsuccessful(NonSuccessKind::Failure, message, &details),
        Status::Error => unsuccessful(NonSuccessKind::Error, message, &details),
        _ => TestCaseStatus::success(),
    };
    let mut case = case(model, &check.rule, status);
    if matches!(check.status, Status::Warned | Status::Quarantined) {
        case.set_system_out(plain(&details));
    }
    case
}

fn case(model: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(printable(name), status);
    case.set_classname(printable(model));
    case
}

fn in_error(problem: &Problem) -> TestCaseStatus {
    unsuccessful(
        NonSuccessKind::Error,
        &problem.message,
        &text::error(problem),
    )
}

fn unsuccessful(kind: NonSuccessKind, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status
        .set_message(printable(message))
        .set_description(plain(details));
    status
}

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled)
        .to_string()
        .trim_end()
        .to_owned()
}
