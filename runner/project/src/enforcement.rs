//! `--waive` and `--strict`, which change for one command whether a failed check blocks.

use rowgate_constraints::problem::{Problem, Problems};

use crate::{Declared, Severity, Stage};

#[derive(Default)]
pub struct Enforcement {
    /// The checks whose rule starts with one of these only warn.
    pub waive: Vec<String>,
    /// Warnings and quarantine rules block.
    pub strict: bool,
}

impl Enforcement {
    /// Sets each check's severity. A waiver that matches nothing is an error, as it must be a typo.
    pub fn apply<'a>(
        &self,
        checks: impl IntoIterator<Item = &'a mut Declared>,
    ) -> Result<(), Problems> {
        let mut checks: Vec<&mut Declared> = checks.into_iter().collect();
        for check in checks.iter_mut().filter(|check| {
            self.strict && matches!(check.stage, Stage::Warning | Stage::Quarantine)
        }) {
            check.severity = Severity::Blocks;
        }
        let mut problems = Problems::default();
        for text in &self.waive {
            problems.note(waive(text.trim(), &mut checks));
        }
        problems.or(())
    }
}

fn waive(text: &str, checks: &mut [&mut Declared]) -> Result<(), Problem> {
    // An unset shell variable must not waive everything.
    if text.is_empty() {
        return Err(Problem::new("--waive needs the start of a rule")
            .help("write one such as --waive 'unique(id)'"));
    }
    let start = text.to_lowercase();
    let matches = |check: &Declared| check.rule.text.to_lowercase().starts_with(&start);
    let Some(first) = checks.iter().find(|check| matches(check)) else {
        let problem = Problem::new(format!(
            "--waive matches no check: no rule starts with `{text}`"
        ));
        return Err(problem.suggest(text, checks.iter().map(|check| check.rule.text.as_str())));
    };
    if !checks
        .iter()
        .any(|check| matches(check) && !check.is_merge_key)
    {
        return Err(Problem::new("the key of a merge or a snapshot cannot be waived: it decides which row replaces which")
            .help("give the batch one row for each key, or use `@kind: delete+insert`, whose key may repeat")
            .at(first.place.clone()));
    }
    for check in checks
        .iter_mut()
        .filter(|check| matches(check) && !check.is_merge_key)
    {
        check.severity = Severity::Waived;
    }
    Ok(())
}
