//! The report as JUnit XML, which CI systems show as tests: a suite for each model, and a case for
//! each check.

use std::collections::HashSet;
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
    let mut suites: Vec<TestSuite> = outcome.models.iter().map(suite).collect();
    let mut own = TestSuite::new("rowgate");
    for problem in &outcome.own_errors {
        own.add_test_case(case("rowgate", "start", in_error(problem)));
    }
    // Jenkins fails a report that has no case.
    if suites.is_empty() && own.test_cases.is_empty() {
        own.add_test_case(case("rowgate", "start", TestCaseStatus::success()));
    }
    suites.extend((!own.test_cases.is_empty()).then_some(own));
    suites.iter_mut().for_each(number_repeated_names);
    document.add_test_suites(suites);
    // XML has no way to hold these two characters.
    document
        .to_string()
        .unwrap_or_default()
        .replace('\u{fffe}', r"\u{fffe}")
        .replace('\u{ffff}', r"\u{ffff}")
}

/// GitLab shows only one of several cases with the same name.
fn number_repeated_names(suite: &mut TestSuite) {
    let mut taken = HashSet::new();
    for case in &mut suite.test_cases {
        let mut name = case.name.to_string();
        let mut number = 1;
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{} ({number})", case.name.as_str());
        }
        case.name = name.into();
    }
}

fn suite(model: &ModelOutcome) -> TestSuite {
    let mut suite = TestSuite::new(printable(&model.name));
    suite.set_time(Duration::from_secs_f64(model.seconds));
    let build = match &model.problem {
        Some(problem) => Some(in_error(problem)),
        None if model.status == Status::Skipped => {
            Some(skipped(model.message.as_deref().unwrap_or_default()))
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
        Status::Skipped => skipped(message),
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

fn skipped(reason: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_message(printable(reason));
    status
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
