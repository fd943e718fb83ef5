//! Binds checks to the rows that they judge, and turns their readings into reports.

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::{Problem, Result};
use rowgate_constraints::source::Source;
use rowgate_constraints::{Baseline, Check, Privacy, Reading, Relation, Subject, TableId, Value};
use rowgate_engine::{Engine, ErrorKind, Row, SqlError, SqlResult};
use rowgate_project::{Declared, Node, Stage};

use crate::measure::{self, Measured, Query};
use crate::outcome::CheckOutcome;
use crate::{Listing, evidence};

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
        Self {
            batch: relation,
            table: relation,
            kept: None,
            replaces_rows: false,
            window: None,
            baseline,
        }
    }
}

pub struct Judge<'a> {
    pub engine: &'a dyn Engine,
    /// The model or relation, as a command line names it.
    pub name: &'a str,
    /// The table that the rows are, or will be, published as.
    pub own_table: Option<TableId>,
    /// Its checks, of which a call may judge some.
    pub declared: &'a [Declared],
    pub privacy: Privacy,
    pub listing: &'a Listing,
}

pub struct Judged {
    /// Each report, with the index of its check.
    pub reports: Vec<(usize, CheckOutcome)>,
    pub table_rows: Option<u64>,
}

impl Judged {
    pub fn blocks(&self) -> bool {
        self.reports.iter().any(|(_, report)| report.blocks())
    }

    /// In the order written.
    pub fn into_reports(mut self) -> Vec<CheckOutcome> {
        self.reports.sort_by_key(|(index, _)| *index);
        self.reports.into_iter().map(|(_, report)| report).collect()
    }
}

/// For a model whose last published run had so many rows, if it has had one.
pub fn baseline(rows: Option<u64>) -> Baseline {
    rows.map_or(Baseline::FirstRun, Baseline::Rows)
}

fn in_check(error: SqlError) -> Problem {
    if error.kind == ErrorKind::NestedAggregate {
        return Problem::new(
            "a condition sees one row, so it cannot hold an aggregate or a window",
        )
        .help("put that in a subquery, or compute it in the model");
    }
    error.into()
}

type Parents<'a> = Vec<(&'a Source, SqlResult<Relation>)>;

impl<'a> Judge<'a> {
    pub fn of_model(
        engine: &'a dyn Engine,
        model: &'a Node,
        declared: &'a [Declared],
        listing: &'a Listing,
    ) -> Self {
        let (own_table, privacy) = (
            Some(model.id(engine.search_path())),
            model.privacy(engine.dialect().lexicon()),
        );
        Self {
            engine,
            name: &model.name,
            own_table,
            declared,
            privacy,
            listing,
        }
    }

    pub fn judge(&self, rows: Rows, wanted: impl Fn(&Declared) -> bool) -> Judged {
        let chosen: Vec<(usize, &Declared)> = self
            .declared
            .iter()
            .enumerate()
            .filter(|(_, declared)| wanted(declared))
            .collect();
        let parents = self.parents(chosen.iter().map(|(_, declared)| *declared));
        let bound: Vec<Result<Check>> = chosen
            .iter()
            .map(|(_, declared)| self.bind(declared, rows, &parents))
            .collect();
        let (readings, table_rows) = measure::all(
            self.engine,
            &bound.iter().flatten().collect::<Vec<_>>(),
            rows.table,
        );
        let mut readings = readings.into_iter();
        let reports = chosen
            .iter()
            .zip(&bound)
            .map(|(&(index, declared), check)| {
                let report = check.as_ref().map_err(Problem::clone).and_then(|check| {
                    let measured = readings
                        .next()
                        .ok_or_else(|| Problem::new("this check was not measured"))?;
                    Ok(self.report(index, check, measured.map_err(in_check)?, rows))
                });
                let report = report.unwrap_or_else(|problem| {
                    CheckOutcome::of_problem(
                        declared,
                        problem.at(declared.place.clone()),
                        &self.privacy,
                    )
                });
                (index, report)
            });
        Judged {
            reports: reports.collect(),
            table_rows,
        }
    }

    /// Judges a table or file as it is. The problems are warnings about the file.
    pub fn judge_source(
        &self,
        source: &Source,
        wanted: impl Fn(&Declared) -> bool,
    ) -> Result<(Judged, Vec<Problem>)> {
        let warnings = |relation: &Relation| {
            relation
                .skipped()
                .iter()
                .map(|lines| Problem::new(&lines.note))
                .collect()
        };
        // A clean text file is read once. A failure's evidence reads columns that this does not verify.
        if let Some(sampled) = self.engine.describe_by_sample(source)
            && let Some(judged) =
                self.judge_if_all_hold(Rows::all_of(&sampled, Baseline::Unknown), &wanted)
        {
            return Ok((judged, warnings(&sampled)));
        }
        let relation = self.engine.describe(source)?;
        let baseline = self
            .published_row_count()
            .map_or(Baseline::Unknown, Baseline::Rows);
        Ok((
            self.judge(Rows::all_of(&relation, baseline), wanted),
            warnings(&relation),
        ))
    }

    /// The count of the table's last published run, if a check needs it.
    fn published_row_count(&self) -> Option<u64> {
        let table = self
            .own_table
            .as_ref()
            .filter(|_| self.declared.iter().any(Declared::needs_baseline))?;
        self.engine
            .existing(&[table.schema.clone()].into())
            .ok()?
            .remove(table)?
            .marker?
            .rows
    }

    /// `None` unless every wanted check holds, in one query.
    fn judge_if_all_hold(&self, rows: Rows, wanted: impl Fn(&Declared) -> bool) -> Option<Judged> {
        let chosen: Vec<(usize, &Declared)> = self
            .declared
            .iter()
            .enumerate()
            .filter(|(_, declared)| wanted(declared))
            .collect();
        let parents = self.parents(chosen.iter().map(|(_, declared)| *declared));
        let bound = chosen
            .iter()
            .map(|(_, declared)| self.bind(declared, rows, &parents).ok());
        let checks: Vec<Check> = bound.collect::<Option<_>>()?;
        let (readings, table_rows) =
            measure::at_once(self.engine, &checks.iter().collect::<Vec<_>>(), rows.table)?;
        if !readings.iter().all(|measured| measured.reading.passed) {
            return None;
        }
        let reports = chosen.iter().zip(&checks).zip(readings);
        let reports = reports.map(|(((index, _), check), measured)| {
            (*index, self.report(*index, check, measured, rows))
        });
        Some(Judged {
            reports: reports.collect(),
            table_rows,
        })
    }

    /// The checks that hold. Nothing is gathered on the others.
    pub fn holding(&self, rows: Rows) -> Vec<&Declared> {
        let parents = self.parents(self.declared.iter());
        let bind = |declared| Some((declared, self.bind(declared, rows, &parents).ok()?));
        let (declared, checks): (Vec<&Declared>, Vec<Check>) =
            self.declared.iter().filter_map(bind).unzip();
        let measured = measure::all(self.engine, &checks.iter().collect::<Vec<_>>(), rows.table).0;
        let holds = |measured: &SqlResult<Measured>| {
            measured
                .as_ref()
                .is_ok_and(|measured| measured.reading.passed)
        };
        declared
            .into_iter()
            .zip(measured)
            .filter(|(_, measured)| holds(measured))
            .map(|(check, _)| check)
            .collect()
    }

    /// The distinct values, as text, that the rows which break one check have in its columns. None if the check holds.
    pub fn offending_keys(&self, index: usize, rows: Rows, limit: usize) -> Result<Vec<Row>> {
        let (declared, dialect) = (&self.declared[index], self.engine.dialect());
        let parents = self.parents(std::iter::once(declared));
        let check = self.bind(declared, rows, &parents)?;
        let measured = measure::all(self.engine, &[&check], rows.table)
            .0
            .pop()
            .transpose()?;
        if measured.is_none_or(|measured| measured.reading.passed) {
            return Ok(Vec::new());
        }
        let as_text = |name: &String| {
            format!(
                "CAST(__rows.{} AS {})",
                dialect.identifier(name),
                dialect.text_type()
            )
        };
        let key: Vec<String> = declared.rule.args.columns.iter().map(as_text).collect();
        let (key, offenders) = (key.join(", "), check.offenders_sql());
        Ok(self.engine.query(&format!(
            "SELECT DISTINCT {key} FROM ({offenders}) AS __rows LIMIT {limit}"
        ))?)
    }

    /// The one query that [`Self::judge`] would run for all checks.
    pub fn sql(&self, rows: Rows) -> Result<String> {
        let parents = self.parents(self.declared.iter());
        let checks: Vec<Check> = self
            .declared
            .iter()
            .map(|declared| self.bind(declared, rows, &parents))
            .collect::<Result<_>>()?;
        Ok(Query::plan(self.engine, &checks.iter().collect::<Vec<_>>(), rows.table).sql)
    }

    fn is_own(&self, source: &Source) -> bool {
        matches!(source, Source::Table(name) if Some(self.engine.search_path().resolve(name)) == self.own_table)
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

    fn bind<'c>(
        &self,
        declared: &'c Declared,
        rows: Rows<'c>,
        parents: &'c Parents,
    ) -> Result<Check<'c>> {
        let (rule, place) = (&declared.rule, declared.place.as_ref());
        let parent = match parents
            .iter()
            .find(|(source, _)| Some(*source) == rule.args.table.as_ref())
        {
            Some((_, Ok(parent))) => parent,
            Some((source, Err(error))) => {
                return Err(Problem::from(error.clone())
                    .at(place.map(|place| place.narrowed(&source.to_string()))));
            }
            None => rows.table,
        };
        let judges_batch =
            declared.stage == Stage::Constraint && rule.definition.family == Family::Row;
        let subject = Subject {
            relation: if judges_batch { rows.batch } else { rows.table },
            parent: Some(parent),
            baseline: rows.baseline,
            time_zone_is_chosen: self.engine.time_zone_is_chosen(),
        };
        let check = Check::bind(rule, subject, self.engine.dialect())
            .map_err(|error| Problem::in_rule(error, place))?;
        let lexicon = self.engine.dialect().lexicon();
        let mut named = rule.column_names(lexicon).unwrap_or_default();
        let doubt_in = |relation: &Relation, names: &[String]| {
            names
                .iter()
                .find_map(|name| relation.find(name)?.doubt.clone())
        };
        let doubt = doubt_in(subject.relation, &named)
            .or_else(|| doubt_in(parent, &rule.args.parent_columns));
        if !rows.table.skipped().is_empty() || !parent.skipped().is_empty() {
            // Any check's column confirms the header for all.
            named.extend(
                self.declared
                    .iter()
                    .flat_map(|declared| &declared.rule.args.columns)
                    .cloned(),
            );
        }
        let doubt = doubt
            .or_else(|| rows.table.doubt(&named))
            .or_else(|| parent.doubt(&named));
        if let Some(doubt) = doubt {
            return Err(Problem::new(doubt).at(place.cloned()));
        }
        Ok(match rows.window {
            Some(window) if judges_batch => check.in_each(window),
            _ => check,
        })
    }

    fn report(&self, index: usize, check: &Check, measured: Measured, rows: Rows) -> CheckOutcome {
        let declared = &self.declared[index];
        let reading = evidence::masked(measured.reading, declared, check, &self.privacy);
        let mut report = CheckOutcome::of_reading(declared, &reading);
        report.uniqueness = measured
            .distinct_keys
            .map(|keys| keys.max(1) as f64 / reading.rows.max(1) as f64);
        report.shareable = evidence::shareable(&reading, declared);
        if !reading.passed {
            let already_there = self.already_there(check, &reading, rows);
            report
                .message
                .iter_mut()
                .for_each(|message| message.extend(already_there.as_deref()));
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
        let alone = Check::bind(
            check.rule,
            Subject {
                relation: kept,
                ..check.subject
            },
            self.engine.dialect(),
        )
        .ok()?;
        let before = measure::all(self.engine, &[&alone], kept)
            .0
            .pop()?
            .ok()?
            .reading;
        let before = before
            .violations
            .filter(|violations| !before.passed && *violations > 0)?;
        (before == now || before < now && forbids_repeats).then(|| {
            format!(
                ". The table already holds {before} of these, before this batch. Mend those rows, or run this model \
                 alone with --full-refresh: all its old rows will then be dropped"
            )
        })
    }
}
