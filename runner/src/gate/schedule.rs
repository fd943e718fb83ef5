//! Walks the graph: builds each chosen model after those that it reads, and skips it if one of them was not published.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Options, build};
use crate::engine::{Engine, Existing};
use crate::interrupt;
use crate::problem::Result;
use crate::project::{Project, TableKey};
use crate::report::{ModelReport, Status};

/// A model that takes longer keeps every core busy on its own, and would only share its memory with another.
const QUICK: Duration = Duration::from_millis(100);
/// Fewer models do not repay the further connections.
const MANY: usize = 12;

/// Builds the chosen models, and gives each report to `on_report` in the graph's order.
pub fn run(
    project: &Project,
    chosen: &BTreeSet<usize>,
    engine: &dyn Engine,
    options: &Options,
    on_report: &(dyn Fn(&ModelReport) + Sync),
) -> Result<Vec<ModelReport>> {
    let existing = engine.existing(&project.schemas(engine.home()))?;
    let keys = project.models.iter().map(|model| engine.home().key_of_model(model)).collect();
    let mut rank = vec![0; project.models.len()];
    project.graph.order.iter().enumerate().for_each(|(position, model)| rank[*model] = position);
    let waiting_for: Vec<usize> = (0..rank.len()).map(|model| project.graph.parents(model).count()).collect();
    let state = State {
        ready: (0..rank.len()).filter(|model| waiting_for[*model] == 0).map(|model| rank[model]).collect(),
        waiting_for,
        schemas: existing
            .keys()
            .map(|key| key.schema.clone())
            .chain([engine.home().schema.to_ascii_lowercase()])
            .collect(),
        ..State::default()
    };
    let walk = Walk {
        project,
        chosen,
        options,
        on_report,
        existing,
        keys,
        rank,
        state: Mutex::new(state),
        changed: Condvar::new(),
    };
    std::thread::scope(|scope| {
        for other in if chosen.len() >= MANY { engine.others() } else { Vec::new() } {
            let walk = &walk;
            // DuckDB binds and plans on the calling thread, by recursion.
            let _ =
                std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, move || walk.work(other.as_ref()));
        }
        walk.work(engine);
    });
    let State { mut reports, mut finished, .. } = walk.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    // After an interrupt, these wait behind a model that never ran.
    for report in project.graph.order.iter().filter_map(|model| finished.remove(model).flatten()) {
        on_report(&report);
        reports.push(report);
    }
    Ok(reports)
}

struct Walk<'a> {
    project: &'a Project,
    chosen: &'a BTreeSet<usize>,
    options: &'a Options,
    on_report: &'a (dyn Fn(&ModelReport) + Sync),
    existing: HashMap<TableKey, Existing>,
    keys: Vec<Option<TableKey>>,
    /// Each model's position in the graph's order.
    rank: Vec<usize>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The ranks of the models that wait for no other.
    ready: BTreeSet<usize>,
    waiting_for: Vec<usize>,
    running: Vec<(usize, Instant)>,
    last_was_quick: bool,
    /// Schemas that exist. Two transactions that each create the same one conflict.
    schemas: HashSet<String>,
    /// For each model that is not to be read, why not.
    blocked: HashMap<usize, String>,
    /// Models that are done but not yet reported. One that was not chosen has no report.
    finished: HashMap<usize, Option<ModelReport>>,
    reported: usize,
    reports: Vec<ModelReport>,
}

impl Walk<'_> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, engine: &dyn Engine) {
        while let Some(index) = self.next() {
            let (model, started) = (&self.project.models[index], Instant::now());
            let existing = self.keys[index].as_ref().and_then(|key| self.existing.get(key));
            let build = std::panic::AssertUnwindSafe(|| build::build(engine, model, existing, self.options));
            // The other threads would wait for this model for ever.
            let report = std::panic::catch_unwind(build).unwrap_or_else(|panic| ModelReport::of_panic(model, &*panic));
            let mut state = self.lock();
            state.running.retain(|(running, _)| *running != index);
            state.last_was_quick = started.elapsed() < QUICK;
            match report.status {
                Status::Passed => state.schemas.extend(self.schema(index).cloned()),
                Status::Failed => _ = state.blocked.insert(index, format!("{} failed its checks", model.name)),
                _ => _ = state.blocked.insert(index, format!("{} had an error", model.name)),
            }
            self.finish(&mut state, index, Some(report));
        }
    }

    fn schema(&self, model: usize) -> Option<&String> {
        self.keys[model].as_ref().map(|key| &key.schema)
    }

    /// Waits until there is a model to build, or none is left.
    fn next(&self) -> Option<usize> {
        let mut state = self.lock();
        while !interrupt::is_requested() && state.ready.len() + state.running.len() > 0 {
            let Some(index) = state
                .ready
                .first()
                .map(|rank| self.project.graph.order[*rank])
                .filter(|index| self.may_start(&state, *index))
            else {
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            state.ready.pop_first();
            let cause =
                self.project.graph.parents(index).filter_map(|parent| state.blocked.get(&parent)).min().cloned();
            let is_chosen = self.chosen.contains(&index);
            if is_chosen && cause.is_none() {
                state.running.push((index, Instant::now()));
                return Some(index);
            }
            let report = cause
                .as_ref()
                .filter(|_| is_chosen)
                .map(|cause| ModelReport::skipped(&self.project.models[index], cause));
            state.blocked.extend(cause.map(|cause| (index, cause)));
            self.finish(&mut state, index, report);
        }
        None
    }

    fn may_start(&self, state: &State, model: usize) -> bool {
        let has_schema = self.schema(model).is_some_and(|schema| state.schemas.contains(schema));
        state.running.iter().all(|(running, since)| {
            state.last_was_quick
                && since.elapsed() < QUICK
                && (has_schema || self.schema(*running) != self.schema(model))
        })
    }

    fn finish(&self, state: &mut State, model: usize, mut report: Option<ModelReport>) {
        let graph = &self.project.graph;
        for child in graph.children(model) {
            state.waiting_for[child] -= 1;
            if state.waiting_for[child] == 0 {
                state.ready.insert(self.rank[child]);
            }
        }
        if let Some(report) = &mut report {
            report.depends_on = BTreeSet::from_iter(graph.parents(model))
                .into_iter()
                .map(|parent| self.project.models[parent].name.clone())
                .collect();
        }
        state.finished.insert(model, report);
        while let Some(report) = graph.order.get(state.reported).and_then(|next| state.finished.remove(next)) {
            state.reported += 1;
            report.iter().for_each(self.on_report);
            state.reports.extend(report);
        }
        self.changed.notify_all();
    }
}
