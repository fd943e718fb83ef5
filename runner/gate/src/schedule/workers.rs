//! The threads that work through the queue, each on a connection of its own.

use std::collections::{BTreeSet, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rowgate_engine::Engine;

use super::queue::Queue;
use crate::build::build;
use crate::context::Context;
use crate::failure_tables;
use crate::judge::PublishedChecks;
use crate::outcome::ModelOutcome;
use crate::publish::Finished;

/// A node that takes longer keeps every core busy on its own, and would only share its memory with
/// another.
const QUICK: Duration = Duration::from_millis(100);
/// Fewer nodes do not repay further connections.
const MIN_NODES_FOR_THREADS: usize = 12;
/// DuckDB binds and plans on the calling thread, by recursion.
const STACK_BYTES: usize = 16 << 20;

/// Gives every node its turn, and passes each outcome to `on_outcome` in the graph's order.
/// `schemas` are those that exist.
pub fn run_all(
    context: &Context,
    engine: &dyn Engine,
    mut schemas: HashSet<String>,
    on_outcome: &(dyn Fn(&ModelOutcome) + Sync),
) -> Vec<Finished> {
    let graph = &context.project.graph;
    let nodes = context.project.nodes.iter();
    schemas.insert(engine.search_path().schema.to_ascii_lowercase());
    let scheduler = Scheduler {
        context,
        on_outcome,
        schema_of: nodes
            .map(|node| node.id(engine.search_path()).schema)
            .collect(),
        state: Mutex::new(State {
            queue: Queue::new(&graph.order, |node| graph.children(node).collect()),
            running: Vec::new(),
            last_was_quick: false,
            schemas,
            changed_tables: HashSet::new(),
            reported: Vec::new(),
        }),
        node_finished: Condvar::new(),
    };
    std::thread::scope(|scope| {
        if context.chosen.len() >= MIN_NODES_FOR_THREADS {
            for connection in engine.others() {
                let scheduler = &scheduler;
                // If a thread cannot be started, the others do its share.
                let _ = std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, move || scheduler.work(connection.as_ref()));
            }
        }
        scheduler.work(engine);
    });
    let State {
        queue,
        mut reported,
        ..
    } = scheduler
        .state
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    for finished in queue.into_unreleased() {
        on_outcome(&finished.outcome);
        reported.push(finished);
    }
    reported
}

struct Scheduler<'a> {
    context: &'a Context<'a>,
    on_outcome: &'a (dyn Fn(&ModelOutcome) + Sync),
    /// Each node's schema.
    schema_of: Vec<String>,
    state: Mutex<State>,
    node_finished: Condvar,
}

enum Job<'a> {
    Build,
    Check(PublishedChecks<'a>),
}

struct State {
    queue: Queue<Finished>,
    /// The nodes that are being worked on, and since when.
    running: Vec<(usize, Instant)>,
    last_was_quick: bool,
    /// The schemas that exist. Two transactions that each create the same one conflict.
    schemas: HashSet<String>,
    /// The nodes whose tables this run has changed.
    changed_tables: HashSet<usize>,
    reported: Vec<Finished>,
}

impl<'a> Scheduler<'a> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, engine: &dyn Engine) {
        while let Some((node, job)) = self.next_job(engine) {
            let started = Instant::now();
            let finished = self.perform(node, job, engine);
            let mut state = self.lock();
            state.running.retain(|(running, _)| *running != node);
            state.last_was_quick = started.elapsed() < QUICK;
            self.finish(&mut state, node, finished);
        }
    }

    /// `None` if the node was only checked, and its checks held.
    fn perform(&self, node: usize, job: Job, engine: &dyn Engine) -> Option<Finished> {
        let work = AssertUnwindSafe(|| match job {
            Job::Build => Some(build(self.context, engine, node)),
            Job::Check(checks) => Some(Finished::unchanged(
                node,
                checks.judge(self.context, engine)?,
            )),
        });
        // After an uncaught panic, the other threads would wait for this node for ever.
        catch_unwind(work).unwrap_or_else(|panic| {
            let outcome = ModelOutcome::of_panic(self.context.node(node), &*panic);
            Some(Finished::unchanged(node, outcome))
        })
    }

    /// Waits until there is a node to work on, or none is left.
    fn next_job(&self, engine: &dyn Engine) -> Option<(usize, Job<'a>)> {
        let mut state = self.lock();
        while !engine.monitor().is_cancelled() {
            match state.queue.peek() {
                None if state.running.is_empty() => break,
                Some(node) if self.may_start(&state, node) => {
                    state.queue.take(node);
                    if let Some(job) = self.job_for(&state, node) {
                        state.running.push((node, Instant::now()));
                        return Some((node, job));
                    }
                    let skipped = self.skipped(&state, node);
                    self.finish(&mut state, node, skipped);
                }
                _ => {
                    state = self
                        .node_finished
                        .wait(state)
                        .unwrap_or_else(PoisonError::into_inner)
                }
            }
        }
        None
    }

    fn job_for(&self, state: &State, node: usize) -> Option<Job<'a>> {
        if state.queue.blocked_by(node).is_some() {
            return None;
        }
        if self.context.chosen.contains(&node) {
            return Some(Job::Build);
        }
        let has_changed = |table| state.changed_tables.contains(&table);
        PublishedChecks::due(self.context, node, has_changed).map(Job::Check)
    }

    /// The outcome of a node that has no job. Only a chosen node has one.
    fn skipped(&self, state: &State, node: usize) -> Option<Finished> {
        if !self.context.chosen.contains(&node) {
            return None;
        }
        let cause = state.queue.blocked_by(node)?;
        Some(Finished::unchanged(
            node,
            ModelOutcome::skipped(self.context.node(node), cause),
        ))
    }

    /// Whether the node may be worked on beside those that are running.
    fn may_start(&self, state: &State, node: usize) -> bool {
        let schema = &self.schema_of[node];
        let has_schema = state.schemas.contains(schema);
        state.running.iter().all(|(running, since)| {
            state.last_was_quick
                && !self.runs_alone(node)
                && !self.runs_alone(*running)
                && since.elapsed() < QUICK
                && (has_schema || self.schema_of[*running] != *schema)
                && !self.share_a_reference(*running, node)
        })
    }

    /// Whether the node writes to more than its own table, or in another database.
    fn runs_alone(&self, node: usize) -> bool {
        let node = self.context.node(node);
        !node.hooks.is_empty()
            || node.attached_database().is_some()
            || failure_tables::are_asked_for(node.published_checks())
    }

    /// Two tables behind one parent view would each judge its child without seeing the other's
    /// change, so they must not be built at once.
    fn share_a_reference(&self, node: usize, other: usize) -> bool {
        let references = &self.context.references;
        references[node].iter().any(|own| {
            references[other]
                .iter()
                .any(|reference| reference.is_same_as(own))
        })
    }

    fn finish(&self, state: &mut State, node: usize, mut finished: Option<Finished>) {
        let mut refusal = None;
        if let Some(finished) = &mut finished {
            refusal = finished.outcome.refusal();
            finished.outcome.depends_on = self.parent_names(node);
            if finished.change.is_some() {
                state.changed_tables.insert(node);
                state.schemas.insert(self.schema_of[node].clone());
            }
        }
        for due in state.queue.finish(node, finished, refusal) {
            (self.on_outcome)(&due.outcome);
            state.reported.push(due);
        }
        self.node_finished.notify_all();
    }

    fn parent_names(&self, node: usize) -> Vec<String> {
        let parents = BTreeSet::from_iter(self.context.project.graph.parents(node));
        parents
            .into_iter()
            .map(|parent| self.context.node(parent).name.clone())
            .collect()
    }
}
