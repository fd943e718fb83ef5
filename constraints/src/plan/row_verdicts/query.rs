//! Puts the steps in order: row rules, self-references, keys, and self-references again.

use super::split::{self, Split};
use super::steps::{Flag, Kind, Steps, any};
use super::{keys, one_scan, rows, self_references};
use crate::plan::query::RESTS_ON_TIME_ZONE;
use crate::sql::{Select, seal};
use crate::{Check, Dialect, Relation, Storage};

/// The column that lists the text of each rule that a row fails.
pub const FAILED_RULES: &str = "_failed_rules";
/// The last column of [`RowVerdicts::failing_rows_sql`], if it is given a row's id.
pub const ROW_ID: &str = "_rowgate_row_id";

/// The rules that each row fails. `coverage` plays no part.
pub struct RowVerdicts<'c, 'a> {
    pub dialect: &'a dyn Dialect,
    pub rows: &'a Relation,
    /// Each is bound to `rows`, and [names rows](crate::Rule::names_rows). A reference whose parent
    /// is `rows` itself is a self-reference. Spark judges one round of those.
    pub checks: &'c [Check<'a>],
    /// Rows that are there already. Their keys are taken, and they are parents in a
    /// self-reference.
    pub published: Option<&'a Relation>,
}

impl<'c, 'a> RowVerdicts<'c, 'a> {
    /// A query for every row: the relation's columns in their types, and then [`FAILED_RULES`].
    pub fn all_rows_sql(&self) -> String {
        self.sql(false, None)
    }

    /// As [`Self::all_rows_sql`], with each row's place in the relation's own order as [`ROW_ID`].
    pub fn numbered_rows_sql(&self) -> String {
        self.sql(false, Some("row_number() OVER ()"))
    }

    /// As [`Self::all_rows_sql`], for the rows that fail. `row_id` is SQL over the relation, such
    /// as `rowid`, and comes last as [`ROW_ID`].
    pub fn failing_rows_sql(&self, row_id: Option<&str>) -> String {
        self.sql(true, row_id)
    }

    /// A query for [`ROW_ID`] and [`FAILED_RULES`] of the rows that fail, in the order of `row_id`.
    /// It gathers them in memory. `None` if the rules need [`Self::failing_rows_sql`].
    pub fn failing_ids_sql(&self, row_id: &str) -> Option<String> {
        let steps = self.steps();
        let query = one_scan::failing(&steps, row_id)?
            .list([format!("__row_id AS {}", self.dialect.identifier(ROW_ID))])
            .list([self.failed_rules(&self.failures(&steps))]);
        Some(self.statement(&[], &query))
    }

    fn sql(&self, only_failing: bool, row_id: Option<&str>) -> String {
        let dialect = self.dialect;
        let mut steps = self.steps();
        let source = match row_id {
            Some(row_id) => {
                let with_id = ["*".to_owned(), format!("{row_id} AS __row_id")];
                format!("({})", steps.read(&self.rows.from).list(with_id))
            }
            None => self.rows.from.clone(),
        };
        let flagged = flagged(&mut steps, &source);

        let failures = self.failures(&steps);
        let has_failed = any(&failures);
        let query = flagged
            .list(self.rows.typed_columns(dialect))
            .list([self.failed_rules(&failures)])
            .list(row_id.map(|_| format!("__row_id AS {}", dialect.identifier(ROW_ID))))
            .filter_if_some(only_failing.then_some(has_failed));
        self.statement(&steps.ctes, &query)
    }

    fn steps(&self) -> Steps<'c, 'a> {
        let flags = self
            .checks
            .iter()
            .enumerate()
            .flat_map(|(position, check)| {
                let flag = Flag::new(check, position, self.rows);
                let twin = flag.twin();
                std::iter::once(flag).chain(twin)
            });
        Steps {
            dialect: self.dialect,
            relation: self.rows,
            published: self.published,
            flags: flags.collect(),
            ctes: Vec::new(),
        }
    }

    /// For each check, whether the row fails it. It is an error if the twin in UTC disagrees.
    fn failures(&self, steps: &Steps) -> Vec<String> {
        let refusal = self.dialect.raise(&self.dialect.string(RESTS_ON_TIME_ZONE));
        let flags = steps.flags.iter().filter(|flag| !flag.is_twin);
        let failures = flags.map(|flag| {
            let here = flag.fails();
            match flag.twin().map(|twin| twin.fails()) {
                Some(in_utc) => {
                    format!("CASE WHEN {here} = {in_utc} THEN {here} ELSE {refusal} END")
                }
                None => here,
            }
        });
        failures.collect()
    }

    fn failed_rules(&self, failures: &[String]) -> String {
        let dialect = self.dialect;
        let texts = self.checks.iter().zip(failures).map(|(check, fails)| {
            format!(
                "CASE WHEN {fails} THEN {} END",
                dialect.string(&check.rule.text)
            )
        });
        // Most rows fail nothing, and need no list of their own.
        format!(
            "CASE WHEN {} THEN {} ELSE {} END AS {}",
            any(failures),
            dialect.text_list(&texts.collect::<Vec<_>>()),
            dialect.text_list(&[]),
            dialect.identifier(FAILED_RULES)
        )
    }

    fn statement(&self, ctes: &[String], query: &Select) -> String {
        let parents = self.checks.iter().filter_map(|check| check.subject.parent);
        let relations: Vec<&Relation> = parents.chain([self.rows]).chain(self.published).collect();
        let sql = match ctes {
            [] => query.to_string(),
            _ => format!("WITH {}\n{query}", ctes.join(",\n")),
        };
        seal(&sql, &relations, self.dialect)
    }
}

/// The rows of the table expression `source`, with every flag.
fn flagged(steps: &mut Steps, source: &str) -> Select {
    if !steps.of_kind(Kind::SelfReference).is_empty() {
        return with_self_references(steps, source);
    }
    let has_failed = any(&steps.failures(Kind::Row));
    let judge = |steps: &Steps, rows| keys::flagged(steps, rows::flagged(steps, rows), &has_failed);
    let is_stable = steps.relation.storage != Storage::Streamed;
    match split::of(steps, source, is_stable, &[Kind::Row, Kind::Key]) {
        Some(Split { suspects, cleared }) => {
            let cleared = keys::cleared(steps, rows::cleared(steps, cleared));
            split::rejoined(steps, &judge(steps, suspects), &cleared)
        }
        None => judge(steps, steps.read(source)),
    }
}

/// Any row's fate may rest on any other's here, so only the keys' step can be narrowed.
fn with_self_references(steps: &mut Steps, source: &str) -> Select {
    let mut failures = steps.failures(Kind::Row);
    let mut rows = rows::flagged(steps, steps.read(source));
    if !steps.of_kind(Kind::Key).is_empty() {
        // An orphan must not take a key from a row that has a parent.
        let early = |flag: &Flag| format!("{}_early", flag.fails());
        rows = self_references::flagged(steps, rows, &any(&failures), early);
        let references = steps.of_kind(Kind::SelfReference);
        failures.extend(references.iter().filter(|flag| !flag.is_twin).map(early));

        let has_failed = any(&failures);
        rows = match split::of(steps, &format!("({rows})"), false, &[Kind::Key]) {
            Some(Split { suspects, cleared }) => {
                let suspects = keys::flagged(steps, suspects, &has_failed);
                split::rejoined(steps, &suspects, &keys::cleared(steps, cleared))
            }
            None => keys::flagged(steps, rows, &has_failed),
        };
        failures.extend(steps.failures(Kind::Key));
    }
    self_references::flagged(steps, rows, &any(&failures), |flag| flag.fails())
}
