//! `--waive` and `--strict`, which change for one command whether a failed check blocks.

use super::{Declared, Severity, Stage};
use crate::problem::{Problem, Problems};

#[derive(clap::Args, Default)]
pub struct Enforcement {
    /// Make warnings of the checks whose rule starts with this text. May be repeated
    #[arg(long, value_name = "TEXT")]
    waive: Vec<String>,
    /// Make warnings block
    #[arg(long)]
    pub strict: bool,
}

impl Enforcement {
    /// Sets each check's severity. A waiver that matches nothing is an error, as it must be a typo.
    pub fn apply<'a>(&self, checks: impl IntoIterator<Item = &'a mut Declared>) -> Result<(), Problems> {
        let mut checks: Vec<&mut Declared> = checks.into_iter().collect();
        for check in checks.iter_mut().filter(|check| self.strict && check.stage == Stage::Warning) {
            check.severity = Severity::Blocks;
        }
        let mut problems = Problems::default();
        for text in &self.waive {
            problems.note(waive(text.trim(), &mut checks));
        }
        problems.or(())
    }

    /// The options that give another command the same verdicts.
    pub fn repeated(&self) -> Vec<String> {
        let waivers = self.waive.iter().flat_map(|text| ["--waive".to_owned(), text.clone()]);
        waivers.chain(self.strict.then(|| "--strict".to_owned())).collect()
    }
}

fn waive(text: &str, checks: &mut [&mut Declared]) -> Result<(), Problem> {
    // An unset shell variable must not waive everything.
    if text.is_empty() {
        return Err(Problem::new("--waive needs the start of a rule").help("write one such as --waive 'unique(id)'"));
    }
    let start = text.to_lowercase();
    let matches = |check: &Declared| check.rule.text.to_lowercase().starts_with(&start);
    let Some(first) = checks.iter().find(|check| matches(check)) else {
        let problem = Problem::new(format!("--waive matches no check: no rule starts with `{text}`"));
        return Err(problem.suggest(text, checks.iter().map(|check| check.rule.text.as_str())));
    };
    if !checks.iter().any(|check| matches(check) && !check.is_merge_key) {
        return Err(Problem::new("the key of a merge cannot be waived: it decides which row replaces which")
            .help("give the batch one row for each key, or use `@kind: delete+insert`, whose key may repeat")
            .at(first.place.clone()));
    }
    for check in checks.iter_mut().filter(|check| matches(check) && !check.is_merge_key) {
        check.severity = Severity::Waived;
    }
    Ok(())
}
