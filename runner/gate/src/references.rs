//! Judges foreign keys from the parent's end: a write must not orphan the rows of a published child.

use std::collections::{BTreeSet, HashSet};
use std::slice;

use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Privacy, TableName, count};
use rowgate_engine::{Engine, Row};
use rowgate_project::{Declared, Project, Severity};

use crate::build::Change;
use crate::context::Context;
use crate::outcome::{CheckOutcome, Status};
use crate::{Judge, Listing, Rows, listing};

/// Past so many, orphans that were there already are no longer told apart from new ones.
const MAX_OLD_ORPHAN_KEYS: usize = 1_000_000;

/// A child's `references` check.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub child: usize,
    /// Its index among the child's checks.
    position: usize,
    check: &'a Declared,
    /// Whether it reads nothing but the parent's own table.
    is_direct: bool,
}

impl Reference<'_> {
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.child, self.position) == (other.child, other.position)
    }
}

/// For each model, the references whose verdicts rest on its rows. One that only ever warns is left to its child.
pub fn by_parent(
    project: &Project,
    is_published: impl Fn(usize) -> bool,
) -> Vec<Vec<Reference<'_>>> {
    let mut references = vec![Vec::new(); project.nodes.len()];
    for (child, model) in project
        .nodes
        .iter()
        .enumerate()
        .filter(|(child, _)| is_published(*child))
    {
        for (position, check) in model.published_checks().iter().enumerate() {
            if !check.is_reference() || check.severity == Severity::Warns {
                continue;
            }
            for parent in project
                .behind_check(child, check)
                .into_iter()
                .filter(|parent| *parent != child)
            {
                let is_direct = project.graph.reads_only(child, check, parent);
                references[parent].push(Reference {
                    child,
                    position,
                    check,
                    is_direct,
                });
            }
        }
    }
    references
}

/// The references to one parent, after a change to it.
pub struct Children<'a> {
    pub context: &'a Context<'a>,
    pub parent: usize,
    pub change: Change,
}

impl<'a> Children<'a> {
    /// Those that the change could break.
    fn at_risk(&self) -> impl Iterator<Item = &'a Reference<'a>> {
        let (key, change) = (&self.context.model(self.parent).write.key, self.change);
        self.context.references[self.parent]
            .iter()
            .filter(move |reference| {
                !(reference.is_direct
                    && change.keeps_values_of(&reference.check.rule.args.parent_columns, key))
            })
    }

    /// Those that the parent answers for. A child that this run rebuilds whole is judged when it is built.
    fn guarded(&self) -> impl Iterator<Item = &'a Reference<'a>> {
        self.at_risk()
            .filter(|reference| !self.context.rebuilds_whole(reference.child))
    }

    /// The tables that [`Self::judge`] reads.
    pub fn tables_read(&self) -> Vec<TableName> {
        let of_reference = |reference: &Reference| {
            let named = &self
                .context
                .project
                .graph
                .check_inputs(reference.child, reference.check)
                .names;
            [
                named.as_slice(),
                slice::from_ref(&self.context.model(reference.child).table),
            ]
            .concat()
        };
        self.guarded().flat_map(of_reference).collect()
    }

    /// Whether a child that keeps its rows from run to run is left out, because it is due for a full refresh.
    pub fn leaves_out_incremental_child(&self) -> bool {
        self.at_risk().any(|reference| {
            self.context
                .model(reference.child)
                .write
                .kind
                .is_incremental()
                && self.context.rebuilds_whole(reference.child)
        })
    }

    /// A report for each reference that does not hold. The engine must see the parent as it would be published.
    pub fn judge(&self, engine: &dyn Engine) -> Vec<CheckOutcome> {
        self.guarded()
            .filter_map(|reference| self.judge_one(reference, engine))
            .collect()
    }

    fn judge_one(&self, reference: &Reference, engine: &dyn Engine) -> Option<CheckOutcome> {
        let (parent, child) = (
            &self.context.model(self.parent).name,
            &self.context.model(reference.child).name,
        );
        let mut report = self.measure(reference, engine, &self.context.options.listing);
        if report.status == Status::Passed {
            return None;
        }
        let mut old_orphans = None;
        // If the published tables cannot be read, no orphan is known to be old.
        let _ = engine.as_published(&mut |published| {
            old_orphans = self.orphan_keys(reference, published).ok()
        });
        report.child = Some(child.clone());
        report.list_command = self.context.options.listing.command(parent);
        if report.status == Status::Error {
            // If it could not be evaluated before either, the rule is newer than the child's table.
            if old_orphans.is_none() || report.waived || self.reads_view_to_be_rebuilt(reference) {
                return None;
            }
            report.introduce(&format!(
                "{child} could no longer be checked against {parent}. "
            ));
            report.problem = report
                .problem
                .map(|problem| problem.help(self.way_on(reference)));
        } else if old_orphans.is_some_and(|old| self.has_only(&old, reference, engine)) {
            report.introduce(&format!("{child} had these orphans before this run. "));
            if !self.context.options.strict {
                report.status = Status::Warned;
            }
        } else if report.waived {
            report.introduce(&format!("Publishing {parent} orphans rows of {child}. "));
        } else {
            report.introduce(&format!(
                "Publishing {parent} would orphan rows of {child}. "
            ));
            report.help = Some(self.way_on(reference));
        }
        Some(report)
    }

    /// Tells of the children that were left out, then not rebuilt after all, and now hold orphans.
    pub fn stranded(
        &self,
        is_rebuilt: impl Fn(usize) -> bool,
        engine: &dyn Engine,
    ) -> Vec<Problem> {
        let parent = &self.context.model(self.parent).name;
        let notice = |reference: &Reference| {
            let report = self.measure(reference, engine, &Listing::NotOffered);
            let orphans = count(
                report
                    .violations
                    .filter(|_| report.status == Status::Failed)?,
                "published row",
            );
            let child = &self.context.model(reference.child).name;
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

    /// The view's old query may not fit the parent's new columns. The reference is judged again when the view is built.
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

    fn way_on(&self, reference: &Reference) -> String {
        let (parent, child) = (
            &self.context.model(self.parent).name,
            self.context.model(reference.child),
        );
        let rule = &reference.check.rule.text;
        let waiver = shlex::try_quote(rule).unwrap_or(rule.into());
        let keeps_rows = self
            .context
            .project
            .behind([reference.child])
            .iter()
            .any(|table| self.context.adds_to_table(*table));
        let together = match (
            keeps_rows,
            self.context.options.atomic && self.context.chosen.contains(&reference.child),
        ) {
            (true, true) => format!("keep those keys in {parent}"),
            (true, false) => format!(
                "keep those keys in {parent}; if the next batch of {} replaces those rows, run `{parent}+` with --atomic",
                child.name
            ),
            (false, _) => format!(
                "rebuild both with `rowgate run {parent}+`, and --atomic to publish both or neither"
            ),
        };
        format!("{together}; or publish anyway with --waive {waiver}")
    }

    fn measure(
        &self,
        reference: &Reference,
        engine: &dyn Engine,
        listing: &Listing,
    ) -> CheckOutcome {
        let judged = self.with_child(reference, engine, listing, |judge, rows| {
            let report = judge
                .judge(rows, |check| std::ptr::eq(check, reference.check))
                .reports
                .pop();
            report
                .map(|(_, report)| report)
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
        self.with_child(reference, engine, &Listing::NotOffered, |judge, rows| {
            let keys = judge.offending_keys(reference.position, rows, MAX_OLD_ORPHAN_KEYS)?;
            Ok(keys.into_iter().collect())
        })
    }

    fn with_child<T>(
        &self,
        reference: &Reference,
        engine: &dyn Engine,
        listing: &Listing,
        work: impl FnOnce(&Judge, Rows) -> Result<T>,
    ) -> Result<T> {
        let child = self.context.model(reference.child);
        let relation =
            engine.describe(&Source::Table(engine.search_path().full_name(&child.table)))?;
        let name = listing::name_of_orphans(&child.name, &self.context.model(self.parent).name);
        let judge = Judge {
            name: &name,
            privacy: self.privacy(reference, engine),
            ..Judge::of_model(engine, child, child.published_checks(), listing)
        };
        work(&judge, Rows::all_of(&relation, Baseline::Unknown))
    }

    /// The orphans' keys were the parent's values too, so what is private on either side is hidden.
    fn privacy(&self, reference: &Reference, engine: &dyn Engine) -> Privacy {
        let (context, lexicon) = (self.context, engine.dialect().lexicon());
        let parents: BTreeSet<usize> = context
            .project
            .behind_check(reference.child, reference.check);
        let mut privacy = context.model(reference.child).privacy(lexicon);
        for of_parent in parents
            .iter()
            .map(|parent| context.model(*parent).privacy(lexicon))
        {
            if of_parent == Privacy::Nothing {
                continue;
            }
            // A view may give a private column another name.
            let key = &reference.check.rule.args.parent_columns;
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
