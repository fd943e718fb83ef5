//! Binds checks to the rows that they judge, and turns their readings into reports.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Check, Reading, Relation, Subject, Value, reader_error};

use super::measure::{self, Measured, Query};
use super::{Listing, evidence};
use crate::engine::{Engine, Row, SqlResult};
use crate::problem::{Problem, Result};
use crate::project::{Declared, Model, Privacy, Stage, TableKey};
use crate::report::CheckReport;

/// The rows that checks judge.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// What row constraints judge.
    pub batch: &'a Relation,
    /// What all other checks judge: the table as it is, or will be.
    pub table: &'a Relation,
    /// The table's old rows that stay beside the batch.
    pub kept: Option<&'a Relation>,
    /// Whether some old rows may have been taken out.
    pub replaces_rows: bool,
    /// The microbatch window of each row of the batch.
    pub window: Option<&'a Value>,
    pub baseline: Baseline,
}

impl<'a> Rows<'a> {
    pub fn all_of(relation: &'a Relation, baseline: Baseline) -> Self {
        Self { batch: relation, table: relation, kept: None, replaces_rows: false, window: None, baseline }
    }
}

pub struct Judge<'a> {
    pub engine: &'a dyn Engine,
    /// The model or relation, as a command line names it.
    pub name: &'a str,
    /// The table that the rows are, or will be, published as.
    pub own_table: Option<TableKey>,
    /// Its checks, of which a call may judge some.
    pub declared: &'a [Declared],
    pub privacy: Privacy,
    pub listing: &'a Listing,
}

pub struct Judged {
    /// Each report, with the index of its check.
    pub reports: Vec<(usize, CheckReport)>,
    pub table_rows: Option<u64>,
}

impl Judged {
    pub fn blocks(&self) -> bool {
        self.reports.iter().any(|(_, report)| report.blocks())
    }

    /// In the order written.
    pub fn into_reports(mut self) -> Vec<CheckReport> {
        self.reports.sort_by_key(|(index, _)| *index);
        self.reports.into_iter().map(|(_, report)| report).collect()
    }
}

/// For a model whose last published run had so many rows, if it has had one.
pub fn baseline(rows: Option<u64>) -> Baseline {
    rows.map_or(Baseline::FirstRun, Baseline::Rows)
}

type Parents<'a> = Vec<(&'a Source, SqlResult<Relation>)>;

impl<'a> Judge<'a> {
    pub fn of_model(engine: &'a dyn Engine, model: &'a Model, declared: &'a [Declared], listing: &'a Listing) -> Self {
        let (own_table, privacy) = (engine.home().key_of_model(model), model.privacy(engine.dialect().lexicon()));
        Self { engine, name: &model.name, own_table, declared, privacy, listing }
    }

    pub fn judge(&self, rows: Rows, wanted: impl Fn(&Declared) -> bool) -> Judged {
        let chosen: Vec<(usize, &Declared)> =
            self.declared.iter().enumerate().filter(|(_, declared)| wanted(declared)).collect();
        let parents = self.parents(chosen.iter().map(|(_, declared)| *declared));
        let bound: Vec<Result<Check>> =
            chosen.iter().map(|(_, declared)| self.bind(declared, rows, &parents)).collect();
        let (readings, table_rows) = measure::all(self.engine, &bound.iter().flatten().collect::<Vec<_>>(), rows.table);
        let mut errors = readings.iter().filter_map(|reading| reading.as_ref().err());
        if let Some(wider) = errors.find_map(|error| rows.table.widened(&error.message, self.engine.dialect())) {
            return self.judge(Rows::all_of(&wider, rows.baseline), wanted);
        }
        let mut readings = readings.into_iter();
        let reports = chosen.iter().zip(&bound).map(|(&(index, declared), check)| {
            let report = match check.as_ref().map(|check| (check, readings.next())) {
                Ok((check, Some(Ok(measured)))) => self.report(index, check, measured, rows),
                Ok((_, reading)) => {
                    let message = reading.and_then(SqlResult::err).map(|error| reader_error(&error.message));
                    let message = message.unwrap_or_default();
                    let problem = Problem::new(evidence::without_values(message, &self.privacy));
                    let problem = match problem.message.contains("aggregate function calls cannot") {
                        true => Problem::new("a condition sees one row, so it cannot hold an aggregate or a window")
                            .help("put that in a subquery, or compute it in the model"),
                        false => problem,
                    };
                    CheckReport::of_problem(declared, problem.at(declared.place.clone()))
                }
                Err(problem) => CheckReport::of_problem(declared, problem.clone()),
            };
            (index, report)
        });
        Judged { reports: reports.collect(), table_rows }
    }

    /// The checks that hold. Nothing is gathered on the others.
    pub fn holding(&self, rows: Rows) -> Vec<&Declared> {
        let parents = self.parents(self.declared.iter());
        let bind = |declared| Some((declared, self.bind(declared, rows, &parents).ok()?));
        let (declared, checks): (Vec<&Declared>, Vec<Check>) = self.declared.iter().filter_map(bind).unzip();
        let measured = measure::all(self.engine, &checks.iter().collect::<Vec<_>>(), rows.table).0;
        let holds = |measured: &SqlResult<Measured>| measured.as_ref().is_ok_and(|measured| measured.reading.passed);
        declared.into_iter().zip(measured).filter(|(_, measured)| holds(measured)).map(|(check, _)| check).collect()
    }

    /// The distinct values, as text, that the rows which break one check have in its columns. None if the check holds.
    pub fn offending_keys(&self, index: usize, rows: Rows, limit: usize) -> Result<Vec<Row>> {
        let (declared, dialect) = (&self.declared[index], self.engine.dialect());
        let parents = self.parents(std::iter::once(declared));
        let check = self.bind(declared, rows, &parents)?;
        let measured = measure::all(self.engine, &[&check], rows.table).0.pop().transpose()?;
        if measured.is_none_or(|measured| measured.reading.passed) {
            return Ok(Vec::new());
        }
        let as_text = |name: &String| format!("CAST(__rows.{} AS {})", dialect.identifier(name), dialect.text_type());
        let key: Vec<String> = declared.rule.args.columns.iter().map(as_text).collect();
        let (key, offenders) = (key.join(", "), check.offenders_sql());
        Ok(self.engine.query(&format!("SELECT DISTINCT {key} FROM ({offenders}) AS __rows LIMIT {limit}"))?)
    }

    /// The one query that [`Self::judge`] would run for all checks.
    pub fn sql(&self, rows: Rows) -> Result<String> {
        let parents = self.parents(self.declared.iter());
        let checks: Vec<Check> =
            self.declared.iter().map(|declared| self.bind(declared, rows, &parents)).collect::<Result<_>>()?;
        Ok(Query::plan(self.engine, &checks.iter().collect::<Vec<_>>(), rows.table).sql)
    }

    fn is_own(&self, source: &Source) -> bool {
        matches!(source, Source::Table(name) if self.own_table.is_some() && self.engine.home().key(name) == self.own_table)
    }

    fn parents<'d>(&self, declared: impl Iterator<Item = &'d Declared>) -> Parents<'d> {
        let mut parents = Parents::new();
        for source in declared.filter_map(|declared| declared.rule.args.table.as_ref()) {
            if !self.is_own(source) && !parents.iter().any(|(known, _)| *known == source) {
                parents.push((source, self.engine.describe(source)));
            }
        }
        parents
    }

    fn bind<'c>(&self, declared: &'c Declared, rows: Rows<'c>, parents: &'c Parents) -> Result<Check<'c>> {
        let (rule, place) = (&declared.rule, declared.place.as_ref());
        let parent = match parents.iter().find(|(source, _)| Some(*source) == rule.args.table.as_ref()) {
            Some((_, Ok(parent))) => parent,
            Some((source, Err(error))) => {
                return Err(Problem::new(&error.message).at(place.map(|place| place.narrowed(&source.to_string()))));
            }
            None => rows.table,
        };
        let judges_batch = declared.stage == Stage::Constraint && rule.definition.family == Family::Row;
        let subject = Subject {
            relation: if judges_batch { rows.batch } else { rows.table },
            parent: Some(parent),
            baseline: rows.baseline,
            time_zone_is_chosen: self.engine.time_zone_is_chosen(),
        };
        let check =
            Check::bind(rule, subject, self.engine.dialect()).map_err(|error| Problem::in_rule(error, place))?;
        let columns = check.columns();
        let named = self.declared.iter().flat_map(|declared| &declared.rule.args.columns);
        let named = named.chain(columns.iter().map(|column| &column.name));
        let doubt = (columns.iter().find_map(|column| column.doubt.clone()))
            .or_else(|| rows.table.doubt(named.clone()))
            .or_else(|| parent.doubt(named.chain(&rule.args.parent_columns)));
        if let Some(doubt) = doubt {
            return Err(Problem::new(doubt).at(place.cloned()));
        }
        Ok(match rows.window {
            Some(window) if judges_batch => check.in_each(window),
            _ => check,
        })
    }

    fn report(&self, index: usize, check: &Check, measured: Measured, rows: Rows) -> CheckReport {
        let declared = &self.declared[index];
        let reading = evidence::masked(measured.reading, declared, check, &self.privacy);
        let mut report = CheckReport::of_reading(declared, &reading);
        report.uniqueness = measured.distinct_keys.map(|keys| keys.max(1) as f64 / reading.rows.max(1) as f64);
        report.shareable = evidence::shareable(&reading, declared);
        if !reading.passed {
            let already_there = self.already_there(check, &reading, rows);
            report.message.iter_mut().for_each(|message| message.extend(already_there.as_deref()));
            evidence::gather(self, index, check, measured.repeats, &mut report);
        }
        report
    }

    /// Says so if the old rows break the check on their own.
    fn already_there(&self, check: &Check, reading: &Reading, rows: Rows) -> Option<String> {
        let (kept, now) = (rows.kept?, reading.violations?);
        // Taking out the replaced rows can itself open gaps and shift shares, but it cannot repeat a key.
        let forbids_repeats = !check.key().is_empty() && check.rule.tolerance.is_zero();
        if check.rule.definition.family == Family::Row || rows.replaces_rows && !forbids_repeats {
            return None;
        }
        let alone = Check::bind(check.rule, Subject { relation: kept, ..check.subject }, self.engine.dialect()).ok()?;
        let before = measure::all(self.engine, &[&alone], kept).0.pop()?.ok()?.reading;
        let before = before.violations.filter(|violations| !before.passed && *violations > 0)?;
        (before == now || before < now && forbids_repeats).then(|| {
            format!(
                ". The table already holds {before} of these, before this batch. Mend those rows, or run this model \
                 alone with --full-refresh: all its old rows will then be dropped"
            )
        })
    }
}
