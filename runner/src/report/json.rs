//! The outcome as one JSON document.

use regex::Captures;
use rowgate_gate::outcome::Outcome;
use rowgate_project::keyless::Finding;
use rowgate_project::regex;
use serde::Serialize;

use super::renderer::{LintReport, Rendered, Renderer};

pub struct Json;

#[derive(Serialize)]
struct LintDocument<'a> {
    #[serde(flatten)]
    outcome: &'a Outcome,
    findings: &'a [Finding],
}

impl Renderer for Json {
    fn outcome(&self, outcome: &Outcome) -> Rendered {
        Rendered::document(document(outcome))
    }

    fn lint(&self, report: &LintReport) -> Rendered {
        Rendered::document(document(&LintDocument {
            outcome: &report.outcome,
            findings: &report.findings,
        }))
    }
}

pub fn document(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default() + "\n";
    // JSON does not escape these control characters, and some terminals obey them.
    let escape = |found: &Captures| {
        found[0]
            .chars()
            .map(|ch| format!("\\u{:04x}", u32::from(ch)))
            .collect::<String>()
    };
    regex(r"[\x7f-\x9f]")
        .replace_all(&json, escape)
        .into_owned()
}
