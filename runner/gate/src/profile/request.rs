//! Profiles one relation, and judges the keys that are declared for it.

use std::time::Instant;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::Result;
use rowgate_constraints::profile::{Accuracy, EXACT_ROWS};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Privacy, Relation};
use rowgate_engine::Engine;
use rowgate_project::Declared;

use super::duplicates::list_duplicates;
use super::keys::find_keys;
use super::profiler::Profiler;
use super::suggest::suggest;
use crate::check::skipped_lines;
use crate::judge::{Judge, Scope};
use crate::outcome::{Key, ModelOutcome, Profile};
use crate::past::Past;

pub struct Request {
    pub source: Source,
    /// The relation's checks. The keys among them are counted exactly, and judged.
    pub declared: Vec<Declared>,
    pub privacy: Privacy,
    /// Each list of columns to profile together. If there is none, every column is profiled, and
    /// keys are searched for.
    pub columns: Vec<Vec<String>>,
    pub accuracy: Accuracy,
    /// How many of each column's most frequent duplicates to list.
    pub top: u64,
    /// Whether to propose annotations. That needs the profile of every column.
    pub suggest: bool,
}

impl Request {
    /// Fills in an outcome that so far only names the relation.
    pub fn run(&self, engine: &dyn Engine, mut outcome: ModelOutcome) -> Result<ModelOutcome> {
        let started = Instant::now();
        engine.monitor().show(format!("profiling {}", outcome.name));
        self.fill(engine, &mut outcome)
            .map_err(|problem| problem.revealed(&self.privacy))?;
        outcome.settle(started, &self.privacy);
        Ok(outcome)
    }

    fn fill(&self, engine: &dyn Engine, outcome: &mut ModelOutcome) -> Result<()> {
        // The counts read every column, which verifies all of a sample's types. A check may need more.
        if !self.suggest
            && self.declared.is_empty()
            && let Some(sample) = engine.describe_by_sample(&self.source)
            && self.fill_from(engine, &sample.relation, outcome).is_ok()
            && sample.has_held()
        {
            return Ok(());
        }
        self.fill_from(engine, &engine.describe(&self.source)?, outcome)
    }

    fn fill_from(
        &self,
        engine: &dyn Engine,
        relation: &Relation,
        outcome: &mut ModelOutcome,
    ) -> Result<()> {
        let is_key = |check: &Declared| check.rule.definition.family == Family::Key;
        let with_fields = relation.with_fields(engine.dialect());
        let mut keys = Vec::new();
        for check in self.declared.iter().filter(|check| is_key(check)) {
            match positions(&check.rule.args.columns, &with_fields) {
                Ok(key) => keys.push(key),
                // An expression is judged, but has no place among the columns.
                Err(_) if !check.rule.args.operands.is_empty() => {}
                Err(problem) => return Err(problem),
            }
        }
        let profiler = Profiler::new(engine, &self.source, &with_fields, &self.privacy)?;
        let mut profile = self.profile(&profiler, &with_fields, &keys)?;
        if self.suggest {
            profile.suggestions = suggest(&profiler, &profile, relation)?;
        }
        if self.declared.iter().any(is_key) {
            let judge = Judge::of_relation(engine, &outcome.name, &self.declared, &self.privacy);
            outcome.checks = judge
                .judge(Scope::whole(relation, Past::UNKNOWN), is_key)
                .into_outcomes();
        }
        outcome.row_count = profile.columns.first().map(|column| column.row_count);
        outcome.profile = Some(profile);
        outcome.warnings = skipped_lines(relation);
        Ok(())
    }

    fn profile(
        &self,
        profiler: &Profiler,
        relation: &Relation,
        declared: &[Key],
    ) -> Result<Profile> {
        let chosen = self.columns.iter().map(|names| positions(names, relation));
        let chosen = chosen.collect::<Result<Vec<Key>>>()?;
        let width = relation.columns.len();
        let mut keys = if chosen.is_empty() {
            (0..width).map(|at| vec![at]).collect()
        } else {
            chosen.clone()
        };
        for key in declared {
            if !keys.contains(key) {
                keys.push(key.clone());
            }
        }
        let mut profile = Profile {
            columns: profiler.measure(&keys, declared, self.accuracy)?,
            ..Profile::default()
        };
        let mut repeating: Vec<_> = keys.iter().zip(&mut profile.columns).collect();
        repeating.retain(|(key, column)| {
            // Listing them means grouping every row, which is what an estimate is there to avoid.
            let is_affordable =
                !column.is_estimate || column.row_count <= EXACT_ROWS || chosen.contains(key);
            self.top > 0 && column.uniqueness < 1.0 && is_affordable
        });
        list_duplicates(profiler, repeating, self.top)?;
        if chosen.is_empty() {
            profile.keys = Some(find_keys(profiler, &profile.columns[..width])?);
        }
        Ok(profile)
    }
}

fn positions(names: &[String], relation: &Relation) -> Result<Key> {
    let position = |name: &String| {
        let column = relation.column(name)?;
        Ok(relation
            .columns
            .iter()
            .take_while(|other| other.name != column.name)
            .count())
    };
    names.iter().map(position).collect()
}
