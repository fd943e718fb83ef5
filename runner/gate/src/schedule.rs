//! Walks the graph: builds each chosen model after those that it reads, and skips it if one of them was not published.
//! A model that was not chosen is checked in its turn, if its verdicts are in doubt.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rowgate_constraints::TableId;
use rowgate_engine::Engine;

use crate::build::{self, Change};
use crate::context::Context;
use crate::outcome::ModelOutcome;
use crate::recheck::Recheck;

/// A model that takes longer keeps every core busy on its own, and would only share its memory with another.
const QUICK: Duration = Duration::from_millis(100);
/// Fewer models do not repay the further connections.
const MANY: usize = 12;

/// A model that the walk has a report on.
pub struct Done {
    pub model: usize,
    pub report: ModelOutcome,
    /// Set if it was published, and its table changed.
    pub change: Option<Change>,
}

/// Builds the chosen models, and gives each report to `on_report` in the graph's order. `schemas` are those that exist.
pub fn walk(
    context: &Context,
    engine: &dyn Engine,
    mut schemas: HashSet<String>,
    on_report: &(dyn Fn(&ModelOutcome) + Sync),
) -> Vec<Done> {
    let project = context.project;
    let keys = project
        .nodes
        .iter()
        .map(|model| model.id(engine.search_path()))
        .collect();
    let mut rank = vec![0; project.nodes.len()];
    project
        .graph
        .order
        .iter()
        .enumerate()
        .for_each(|(position, model)| rank[*model] = position);
    let waiting_for: Vec<usize> = (0..rank.len())
        .map(|model| project.graph.parents(model).count())
        .collect();
    schemas.insert(engine.search_path().schema.to_ascii_lowercase());
    let state = State {
        ready: (0..rank.len())
            .filter(|model| waiting_for[*model] == 0)
            .map(|model| rank[model])
            .collect(),
        waiting_for,
        schemas,
        ..State::default()
    };
    let walk = Walk {
        context,
        on_report,
        keys,
        rank,
        state: Mutex::new(state),
        changed: Condvar::new(),
    };
    std::thread::scope(|scope| {
        for other in if context.chosen.len() >= MANY {
            engine.others()
        } else {
            Vec::new()
        } {
            let walk = &walk;
            // DuckDB binds and plans on the calling thread, by recursion.
            let _ = std::thread::Builder::new()
                .stack_size(16 << 20)
                .spawn_scoped(scope, move || walk.work(other.as_ref()));
        }
        walk.work(engine);
    });
    let State {
        mut reports,
        mut finished,
        changes,
        ..
    } = walk
        .state
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    // After an interrupt, these wait behind a model that never ran.
    for model in &project.graph.order {
        if let Some(Some(report)) = finished.remove(model) {
            on_report(&report);
            reports.push((*model, report));
        }
    }
    reports
        .into_iter()
        .map(|(model, report)| Done {
            model,
            report,
            change: changes.get(&model).copied(),
        })
        .collect()
}

struct Walk<'a> {
    context: &'a Context<'a>,
    on_report: &'a (dyn Fn(&ModelOutcome) + Sync),
    keys: Vec<TableId>,
    /// Each model's position in the graph's order.
    rank: Vec<usize>,
    state: Mutex<State>,
    changed: Condvar,
}

enum Job<'a> {
    Build,
    Recheck(Recheck<'a>),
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
    /// Models that are done but not yet reported. One that was not chosen has none, unless a check failed.
    finished: HashMap<usize, Option<ModelOutcome>>,
    reported: usize,
    reports: Vec<(usize, ModelOutcome)>,
    /// What has happened to each table that this run has written.
    changes: HashMap<usize, Change>,
}

impl<'a> Walk<'a> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, engine: &dyn Engine) {
        while let Some((index, job)) = self.next(engine) {
            let started = Instant::now();
            let work = std::panic::AssertUnwindSafe(|| match job {
                Job::Build => {
                    let (report, change) = build::build(self.context, engine, index);
                    (Some(report), change)
                }
                Job::Recheck(recheck) => (recheck.judge(self.context, engine), None),
            });
            // The other threads would wait for this model for ever.
            let (report, change) = std::panic::catch_unwind(work).unwrap_or_else(|panic| {
                (
                    Some(ModelOutcome::of_panic(self.context.model(index), &*panic)),
                    None,
                )
            });
            let mut state = self.lock();
            state.running.retain(|(running, _)| *running != index);
            state.last_was_quick = started.elapsed() < QUICK;
            if let Some(change) = change {
                state.changes.insert(index, change);
                state.schemas.insert(self.schema(index).clone());
            }
            if let Some(cause) = report.as_ref().and_then(ModelOutcome::refusal) {
                state.blocked.insert(index, cause);
            }
            self.finish(&mut state, index, report);
        }
    }

    fn schema(&self, model: usize) -> &String {
        &self.keys[model].schema
    }

    /// Waits until there is a model to work on, or none is left.
    fn next(&self, engine: &dyn Engine) -> Option<(usize, Job<'a>)> {
        let graph = &self.context.project.graph;
        let mut state = self.lock();
        while !engine.monitor().is_cancelled() && state.ready.len() + state.running.len() > 0 {
            let first = state.ready.first().map(|rank| graph.order[*rank]);
            let Some(index) = first.filter(|index| self.may_start(&state, *index)) else {
                state = self
                    .changed
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            state.ready.pop_first();
            let is_chosen = self.context.chosen.contains(&index);
            if let Some(cause) = graph
                .parents(index)
                .filter_map(|parent| state.blocked.get(&parent))
                .min()
                .cloned()
            {
                let report =
                    is_chosen.then(|| ModelOutcome::skipped(self.context.model(index), &cause));
                state.blocked.insert(index, cause);
                self.finish(&mut state, index, report);
                continue;
            }
            let job = if is_chosen {
                Some(Job::Build)
            } else {
                Recheck::plan(self.context, index, |model| {
                    state.changes.contains_key(&model)
                })
                .map(Job::Recheck)
            };
            let Some(job) = job else {
                self.finish(&mut state, index, None);
                continue;
            };
            state.running.push((index, Instant::now()));
            return Some((index, job));
        }
        None
    }

    fn may_start(&self, state: &State, model: usize) -> bool {
        let has_schema = state.schemas.contains(self.schema(model));
        state.running.iter().all(|(running, since)| {
            state.last_was_quick
                && since.elapsed() < QUICK
                && (has_schema || self.schema(*running) != self.schema(model))
                && !self.share_a_reference(*running, model)
        })
    }

    /// Two tables behind one parent view would each judge its child without seeing the other's change.
    fn share_a_reference(&self, model: usize, other: usize) -> bool {
        let references = &self.context.references;
        references[model].iter().any(|own| {
            references[other]
                .iter()
                .any(|reference| reference.is_same_as(own))
        })
    }

    fn finish(&self, state: &mut State, model: usize, mut report: Option<ModelOutcome>) {
        let graph = &self.context.project.graph;
        for child in graph.children(model) {
            state.waiting_for[child] -= 1;
            if state.waiting_for[child] == 0 {
                state.ready.insert(self.rank[child]);
            }
        }
        if let Some(report) = &mut report {
            report.depends_on = BTreeSet::from_iter(graph.parents(model))
                .into_iter()
                .map(|parent| self.context.model(parent).name.clone())
                .collect();
        }
        state.finished.insert(model, report);
        while let Some((model, report)) = graph
            .order
            .get(state.reported)
            .and_then(|next| state.finished.remove_entry(next))
        {
            state.reported += 1;
            report.iter().for_each(self.on_report);
            state.reports.extend(report.map(|report| (model, report)));
        }
        self.changed.notify_all();
    }
}
