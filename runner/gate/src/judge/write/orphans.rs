//! Judges foreign keys from the parent's end: a write must not orphan the rows of a published
//! child.

use std::collections::{BTreeSet, HashSet};

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::{Privacy, count};
use rowgate_engine::{Draft, Engine, Row};

use crate::change::Change;
use crate::context::Context;
use crate::judge::scope::Scope;
use crate::judge::verdicts::Judge;
use crate::outcome::{CheckOutcome, Status};
use crate::past::Past;
use crate::query::describe_node;
use crate::reference::Reference;
use crate::{FailureOutput, failure_output};

/// Past so many, orphans that were there already are no longer told apart from new ones.
const MAX_OLD_ORPHAN_KEYS: usize = 1_000_000;

/// The references to one parent, after a change to it.
pub struct Referrers<'a> {
    pub context: &'a Context<'a>,
    pub parent: usize,
    pub change: Change,
}

impl<'a> Referrers<'a> {
    /// The references that the change could break.
    fn at_risk(&self) -> impl Iterator<Item = &'a Reference<'a>> {
        let key = &self.context.node(self.parent).write.key;
        let change = self.change;
        self.context.references[self.parent]
            .iter()
            .filter(move |reference| {
                !(reference.is_direct
                    && change.keeps_values_of(&reference.check.rule.args.parent_columns, key))
            })
    }

    /// The references that the parent answers for. A child that this run rebuilds whole is judged
    /// when it is built.
    fn guarded(&self) -> impl Iterator<Item = &'a Reference<'a>> {
        self.at_risk()
            .filter(|reference| !self.context.rebuilds_whole(reference.child))
    }

    /// As [`Self::judge`], before the parent's draft is published.
    pub fn judge_in_draft(
        &self,
        engine: &dyn Engine,
        draft: &mut dyn Draft,
    ) -> Result<Vec<CheckOutcome>> {
        // An atomic run judges the references once all its nodes are written.
        if self.change == Change::Nothing || self.context.options.atomic {
            return Ok(Vec::new());
        }
        let graph = &self.context.project.graph;
        let mut read = Vec::new();
        for reference in self.guarded() {
            read.extend_from_slice(&graph.check_inputs(reference.child, reference.check).names);
            read.push(self.context.node(reference.child).table.clone());
        }
        if !read.is_empty() {
            draft.expose(&read)?;
        }
        Ok(self.judge(engine))
    }

    /// Whether a child that keeps its rows from run to run is left out, because it is due for a
    /// full refresh.
    pub fn leaves_out_incremental_child(&self) -> bool {
        self.at_risk().any(|reference| {
            self.context
                .node(reference.child)
                .write
                .kind
                .is_incremental()
                && self.context.rebuilds_whole(reference.child)
        })
    }

    /// An outcome for each reference that does not hold. The engine must see the parent as it would
    /// be published.
    pub fn judge(&self, engine: &dyn Engine) -> Vec<CheckOutcome> {
        self.guarded()
            .filter_map(|reference| self.judge_one(reference, engine))
            .collect()
    }

    fn judge_one(&self, reference: &Reference, engine: &dyn Engine) -> Option<CheckOutcome> {
        let parent = &self.context.node(self.parent).name;
        let child = &self.context.node(reference.child).name;
        let mut outcome = self.measure(reference, engine, &self.context.options.failure_output);
        if outcome.status == Status::Passed {
            return None;
        }
        let mut old_orphans = None;
        // If the published tables cannot be read, no orphan is known to be old.
        let _ = engine.as_published(&mut |published| {
            old_orphans = self.orphan_keys(reference, published).ok()
        });
        outcome.child = Some(child.clone());
        outcome.list_command = self.context.options.failure_output.command(parent);
        if outcome.status == Status::Error {
            // If it could not be evaluated before either, the rule is newer than the child's table.
            if old_orphans.is_none() || outcome.waived || self.reads_view_to_be_rebuilt(reference) {
                return None;
            }
            outcome.introduce(&format!(
                "{child} could no longer be checked against {parent}. "
            ));
            outcome.problem = outcome
                .problem
                .map(|problem| problem.help(self.help_for_changed_key(reference)));
        } else if old_orphans.is_some_and(|old| self.has_only(&old, reference, engine)) {
            outcome.introduce(&format!("{child} had these orphans before this run. "));
            if !self.context.options.strict {
                outcome.status = Status::Warned;
            }
        } else if outcome.waived {
            outcome.introduce(&format!("Publishing {parent} orphans rows of {child}. "));
        } else {
            outcome.introduce(&format!(
                "Publishing {parent} would orphan rows of {child}. "
            ));
            outcome.help = Some(self.help_for_orphans(reference));
        }
        Some(outcome)
    }

    /// Tells of the children that were left out, then not rebuilt after all, and now hold orphans.
    pub fn stranded(
        &self,
        is_rebuilt: impl Fn(usize) -> bool,
        engine: &dyn Engine,
    ) -> Vec<Problem> {
        let parent = &self.context.node(self.parent).name;
        let notice = |reference: &Reference| {
            let outcome = self.measure(reference, engine, &FailureOutput::NotOffered);
            if outcome.status != Status::Failed {
                return None;
            }
            let orphans = count(outcome.violations?, "published row");
            let child = &self.context.node(reference.child).name;
            let message = format!(
                "{parent} was published and {child} was not, so {child} has {orphans} with no parent"
            );
            let help = format!(
                "mend {child} and repeat this command; with --atomic, both are published or neither"
            );
            Some(
                Problem::new(message)
                    .help(help)
                    .at(reference.check.place.clone()),
            )
        };
        let is_stranded = |reference: &&Reference| {
            self.context.rebuilds_whole(reference.child) && !is_rebuilt(reference.child)
        };
        self.at_risk()
            .filter(is_stranded)
            .filter_map(notice)
            .collect()
    }

    /// The view's old query may not fit the parent's new columns. The reference is judged again
    /// when the view is built.
    fn reads_view_to_be_rebuilt(&self, reference: &Reference) -> bool {
        let context = self.context;
        let is_later_view = |view: &usize| {
            *view != self.parent
                && context.chosen.contains(view)
                && context.project.behind([*view]).contains(&self.parent)
        };
        !context.options.atomic
            && context
                .project
                .behind_check(reference.child, reference.check)
                .iter()
                .any(is_later_view)
    }

    /// The help for a parent that would orphan rows.
    fn help_for_orphans(&self, reference: &Reference) -> String {
        let context = self.context;
        let parent = &context.node(self.parent).name;
        let child = &context.node(reference.child).name;
        let tables = context.project.behind([reference.child]);
        let keeps_rows = tables.iter().any(|table| context.adds_to_table(*table));
        let remedy = if !keeps_rows {
            format!(
                "rebuild both with `rowgate run {parent}+`, and --atomic to publish both or neither"
            )
        } else if context.options.atomic && context.chosen.contains(&reference.child) {
            format!("keep those keys in {parent}")
        } else {
            format!(
                "keep those keys in {parent}; if the next batch of {child} replaces those rows, \
                 run `{parent}+` with --atomic"
            )
        };
        or_waive(&remedy, reference)
    }

    /// The help for a parent whose key columns no longer fit the child's rule.
    fn help_for_changed_key(&self, reference: &Reference) -> String {
        let parent = &self.context.node(self.parent).name;
        let child = &self.context.node(reference.child).name;
        let key = reference.check.rule.args.parent_columns.join("`, `");
        let remedy = format!(
            "keep the name and type of `{key}` in {parent}; or change {child} and its rule to \
             fit, and run `{parent}+` with --atomic"
        );
        or_waive(&remedy, reference)
    }

    fn measure(
        &self,
        reference: &Reference,
        engine: &dyn Engine,
        failure_output: &FailureOutput,
    ) -> CheckOutcome {
        let judged = self.with_child(reference, engine, failure_output, |judge, scope| {
            let verdicts = judge.judge(scope, |check| std::ptr::eq(check, reference.check));
            verdicts
                .into_outcomes()
                .pop()
                .ok_or_else(|| Problem::new("the reference was not judged"))
        });
        judged.unwrap_or_else(|problem| {
            CheckOutcome::of_problem(reference.check, problem, &self.privacy(reference, engine))
        })
    }

    /// Whether all of the child's orphans have one of these keys.
    fn has_only(&self, keys: &HashSet<Row>, reference: &Reference, engine: &dyn Engine) -> bool {
        let is_among =
            |found: HashSet<Row>| found.len() < MAX_OLD_ORPHAN_KEYS && found.is_subset(keys);
        !keys.is_empty() && self.orphan_keys(reference, engine).is_ok_and(is_among)
    }

    /// Empty if the reference holds, although its `coverage` may allow some orphans.
    fn orphan_keys(&self, reference: &Reference, engine: &dyn Engine) -> Result<HashSet<Row>> {
        self.with_child(
            reference,
            engine,
            &FailureOutput::NotOffered,
            |judge, scope| {
                let keys = judge.offending_keys(reference.position, scope, MAX_OLD_ORPHAN_KEYS)?;
                Ok(keys.into_iter().collect())
            },
        )
    }

    fn with_child<T>(
        &self,
        reference: &Reference,
        engine: &dyn Engine,
        failure_output: &FailureOutput,
        work: impl FnOnce(&Judge, Scope) -> Result<T>,
    ) -> Result<T> {
        let child = self.context.node(reference.child);
        let relation = describe_node(engine, child)?;
        let name =
            failure_output::name_of_orphans(&child.name, &self.context.node(self.parent).name);
        let judge = Judge {
            name: &name,
            privacy: self.privacy(reference, engine),
            ..Judge::of_node(engine, child, child.published_checks(), failure_output)
        };
        work(&judge, Scope::whole(&relation, Past::UNKNOWN))
    }

    /// The orphans' keys were the parent's values too, so what is private on either side is hidden.
    fn privacy(&self, reference: &Reference, engine: &dyn Engine) -> Privacy {
        let context = self.context;
        let lexicon = engine.dialect().lexicon();
        let parents: BTreeSet<usize> = context
            .project
            .behind_check(reference.child, reference.check);
        let mut privacy = context.node(reference.child).privacy(lexicon);
        for of_parent in parents
            .iter()
            .map(|parent| context.node(*parent).privacy(lexicon))
        {
            if of_parent == Privacy::Nothing {
                continue;
            }
            // A view may give a private column another name.
            let key = reference.check.rule.named_parent_columns(lexicon);
            if !reference.is_direct
                || parents.len() > 1
                || key.iter().any(|column| of_parent.hides(column))
            {
                return Privacy::Everything;
            }
            if privacy == Privacy::Nothing {
                privacy = Privacy::Columns(Vec::new());
            }
        }
        privacy
    }
}

fn or_waive(remedy: &str, reference: &Reference) -> String {
    let rule = &reference.check.rule.text;
    let waiver = shlex::try_quote(rule).unwrap_or(rule.into());
    format!("{remedy}; or publish anyway with --waive {waiver}")
}
