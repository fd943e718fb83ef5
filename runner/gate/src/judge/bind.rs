//! Binds declared checks to the relations that they read.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Check, Relation, Rule, Subject, TableId};
use rowgate_engine::{Engine, SqlResult};
use rowgate_project::Declared;

use super::scope::Scope;

/// Some of a relation's checks, with the other tables that they name described.
pub struct Binder<'a> {
    engine: &'a dyn Engine,
    declared: &'a [Declared],
    /// Indexes into `declared`.
    chosen: Vec<usize>,
    parents: Vec<(&'a Source, SqlResult<Relation>)>,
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
            chosen,
            parents,
        }
    }

    pub fn bind<'c>(&'c self, scope: Scope<'c>) -> Bindings<'c> {
        let mut bindings = Bindings {
            bound: Vec::new(),
            refused: Vec::new(),
        };
        for &index in &self.chosen {
            match self.bind_one(&self.declared[index], scope) {
                Ok(check) => bindings.bound.push((index, check)),
                Err(problem) => bindings.refused.push((index, problem)),
            }
        }
        bindings
    }

    fn bind_one<'c>(&'c self, declared: &'c Declared, scope: Scope<'c>) -> Result<Check<'c>> {
        let rule = &declared.rule;
        let parent = self.parent_of(declared)?.unwrap_or(scope.table);
        let judges_batch = declared.guards_batch() && rule.definition.family == Family::Row;
        let subject = Subject {
            relation: if judges_batch {
                scope.batch
            } else {
                scope.table
            },
            parent: Some(parent),
            baseline: scope.baseline,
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
        let mut named = rule
            .column_names(self.engine.dialect().lexicon())
            .unwrap_or_default();
        let in_columns = |relation: &Relation, names: &[String]| {
            names
                .iter()
                .find_map(|name| relation.find(name)?.doubt.clone())
        };
        if let Some(doubt) =
            in_columns(judged, &named).or_else(|| in_columns(parent, &rule.args.parent_columns))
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
