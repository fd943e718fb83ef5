//! Binds declared checks to the relations that they read.

use std::cell::OnceCell;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Check, Error, Operands, Relation, Rule, Subject, TableId};
use rowgate_engine::{Engine, SqlError, SqlResult};
use rowgate_project::Declared;
use rowgate_project::data_test::QueryRole;

use super::scope::Scope;
use crate::database::EngineDatabase;

/// Some of a relation's checks, with the other tables that they name described.
pub struct Binder<'a> {
    engine: &'a dyn Engine,
    declared: &'a [Declared],
    /// Indexes into `declared`, each with what its check is bound to once it is.
    chosen: Vec<(usize, Slot)>,
    parents: Vec<(&'a Source, SqlResult<Relation>)>,
}

#[derive(Default)]
struct Slot {
    resolved: OnceCell<Resolved>,
    /// A test's query, if that is judged in place of its rule.
    as_query: OnceCell<(Declared, OnceCell<Resolved>)>,
}

/// What a bound check borrows, besides its relations.
struct Resolved {
    operands: Operands,
    earlier_metrics: Option<Vec<f64>>,
}

/// Why an operand has no type.
enum Unresolved {
    Rule(Error),
    Engine(SqlError),
}

impl From<Error> for Unresolved {
    fn from(error: Error) -> Self {
        Self::Rule(error)
    }
}

/// Each check is listed with its index among the declared ones.
pub struct Bindings<'c> {
    pub bound: Vec<(usize, Check<'c>)>,
    pub refused: Vec<(usize, Problem)>,
}

impl<'c> Bindings<'c> {
    pub fn checks(&self) -> Vec<&Check<'c>> {
        self.bound.iter().map(|(_, check)| check).collect()
    }

    /// Fails with the first check that could not be bound.
    pub fn all_bound(self) -> Result<Self> {
        match self.refused.first() {
            Some((_, problem)) => Err(problem.clone()),
            None => Ok(self),
        }
    }
}

impl<'a> Binder<'a> {
    /// A check that names `own_table` is bound to the judged rows, and not to the published ones.
    pub fn new(
        engine: &'a dyn Engine,
        declared: &'a [Declared],
        own_table: Option<&TableId>,
        is_wanted: impl Fn(&Declared) -> bool,
    ) -> Self {
        let chosen: Vec<usize> = (0..declared.len())
            .filter(|index| is_wanted(&declared[*index]))
            .collect();
        let is_own = |source: &Source| match source {
            Source::Table(name) => own_table == Some(&engine.search_path().resolve(name)),
            Source::File { .. } => false,
        };
        let mut parents: Vec<(&Source, SqlResult<Relation>)> = Vec::new();
        for index in &chosen {
            if let Some(source) = &declared[*index].rule.args.table
                && !is_own(source)
                && !parents.iter().any(|(known, _)| *known == source)
            {
                parents.push((source, engine.describe(source)));
            }
        }
        Self {
            engine,
            declared,
            chosen: chosen
                .into_iter()
                .map(|index| (index, Slot::default()))
                .collect(),
            parents,
        }
    }

    /// A binder serves one scope.
    pub fn bind<'c>(&'c self, scope: Scope<'c>) -> Bindings<'c> {
        let mut bindings = Bindings {
            bound: Vec::new(),
            refused: Vec::new(),
        };
        for (index, slot) in &self.chosen {
            match self.bind_rule_or_query(&self.declared[*index], scope, slot) {
                Ok(check) => bindings.bound.push((*index, check)),
                Err(problem) => bindings.refused.push((*index, problem)),
            }
        }
        bindings
    }

    fn bind_rule_or_query<'c>(
        &'c self,
        declared: &'c Declared,
        scope: Scope<'c>,
        slot: &'c Slot,
    ) -> Result<Check<'c>> {
        let by_rule = || self.bind_one(declared, scope, &slot.resolved);
        let Some(test) = declared
            .test
            .as_ref()
            .filter(|test| test.role != QueryRole::Never)
        else {
            return by_rule();
        };
        if test.role == QueryRole::Fallback
            && let Ok(check) = by_rule()
        {
            return Ok(check);
        }
        let query = test.query.sql(&EngineDatabase(self.engine));
        let query = query.map_err(|problem| problem.at(declared.place.clone()))?;
        let as_query = Declared {
            rule: Rule::of_query(declared.rule.text.clone(), query),
            ..declared.clone()
        };
        let (as_query, resolved) = slot.as_query.get_or_init(|| (as_query, OnceCell::new()));
        self.bind_one(as_query, scope, resolved)
    }

    fn bind_one<'c>(
        &'c self,
        declared: &'c Declared,
        scope: Scope<'c>,
        resolved: &'c OnceCell<Resolved>,
    ) -> Result<Check<'c>> {
        let rule = &declared.rule;
        let parent = self.parent_of(declared)?.unwrap_or(scope.table);
        let judges_batch = declared.guards_batch() && rule.definition.family == Family::Row;
        // Of two rows with one key, a snapshot might take neither for a new version.
        let is_snapshot_key = declared.is_merge_key && rule.versions.is_some();
        let relation = if rule.on_batch || is_snapshot_key {
            scope.delivered
        } else if judges_batch {
            scope.batch
        } else {
            scope.table
        };
        let found = Resolved {
            operands: self.operands(declared, relation, parent)?,
            earlier_metrics: scope.past.metrics(rule, self.engine.dialect().lexicon())?,
        };
        let Resolved {
            operands,
            earlier_metrics,
        } = resolved.get_or_init(|| found);
        let subject = Subject {
            relation,
            parent: Some(parent),
            operands,
            baseline: match earlier_metrics {
                Some(metrics) => Baseline::History(metrics),
                None => scope.past.row_count(rule),
            },
            time_zone_is_chosen: self.engine.time_zone_is_chosen(),
        };
        let check = Check::bind(rule, subject, self.engine.dialect())
            .map_err(|error| Problem::in_rule(error, declared.place.as_ref()))?;
        if let Some(doubt) = self.doubt(rule, subject.relation, scope.table, parent) {
            return Err(Problem::new(doubt).at(declared.place.clone()));
        }
        Ok(match scope.window {
            Some(window) if judges_batch => check.in_each(window),
            _ => check,
        })
    }

    fn operands(
        &self,
        declared: &Declared,
        relation: &Relation,
        parent: &Relation,
    ) -> Result<Operands> {
        let describe = |from: &str| {
            self.engine
                .describe_column(from)
                .map_err(Unresolved::Engine)
        };
        let operands =
            declared
                .rule
                .operands(relation, Some(parent), self.engine.dialect(), describe);
        operands.map_err(|unresolved| match unresolved {
            Unresolved::Rule(error) => Problem::in_rule(error, declared.place.as_ref()),
            Unresolved::Engine(error) => Problem::from(error).at(declared.place.clone()),
        })
    }

    /// The other table that the check names, if it names one.
    fn parent_of(&self, declared: &Declared) -> Result<Option<&Relation>> {
        let named = declared.rule.args.table.as_ref();
        match self
            .parents
            .iter()
            .find(|(source, _)| Some(*source) == named)
        {
            None => Ok(None),
            Some((_, Ok(parent))) => Ok(Some(parent)),
            Some((source, Err(error))) => {
                let place = declared
                    .place
                    .as_ref()
                    .map(|place| place.narrowed(&source.to_string()));
                Err(Problem::from(error.clone()).at(place))
            }
        }
    }

    /// Why the rule's verdict on a text file could not be trusted: it reads a column that can be
    /// read in two ways, or the file's header could be a row.
    fn doubt(
        &self,
        rule: &Rule,
        judged: &Relation,
        table: &Relation,
        parent: &Relation,
    ) -> Option<String> {
        let lexicon = self.engine.dialect().lexicon();
        let mut named = rule.column_names(lexicon).unwrap_or_default();
        let in_columns = |relation: &Relation, names: &[String]| {
            names
                .iter()
                .find_map(|name| relation.find(name)?.doubt.clone())
        };
        if let Some(doubt) = in_columns(judged, &named)
            .or_else(|| in_columns(parent, &rule.named_parent_columns(lexicon)))
        {
            return Some(doubt);
        }
        if !table.skipped().is_empty() || !parent.skipped().is_empty() {
            // If any check names one of the header's columns, the user has confirmed the header.
            for declared in self.declared {
                named.extend_from_slice(&declared.rule.args.columns);
            }
        }
        table.doubt(&named).or_else(|| parent.doubt(&named))
    }
}
