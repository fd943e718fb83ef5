//! Tries each known cause of a repeated key against the examined rows, the surest first.

use rowgate_constraints::{Check, Column, Plan, Privacy, count, display_name};
use rowgate_engine::Engine;
use rowgate_project::Declared;
use rowgate_project::write::ModelKind;

use super::clues;
use super::examine::examine;
use super::groups::{Cells, Groups};
use crate::outcome::{Cause, Diagnosis};

/// How the rows come to be in their table, which decides the fixes that can apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Write {
    /// They are a file's, or a table's that someone else loads.
    Unknown,
    /// One query gives them all.
    Whole,
    /// Batches add to them.
    Batches,
    /// The key is the one by which batches are merged, so the model's query is at fault.
    MergeKey,
}

impl Write {
    pub fn of(kind: Option<ModelKind>, check: &Declared) -> Self {
        match kind {
            _ if check.is_merge_key => Self::MergeKey,
            Some(kind) if kind.is_incremental() && !check.rule.on_batch => Self::Batches,
            Some(_) => Self::Whole,
            None => Self::Unknown,
        }
    }
}

/// `None` if no key repeats but the NULL one, which the check's message explains.
pub fn diagnose(
    engine: &dyn Engine,
    check: &Check,
    repeats: Option<(&Check, u64)>,
    privacy: &Privacy,
    write: Write,
) -> Option<Diagnosis> {
    let groups = examine(engine, check, repeats)?;
    let case = Case {
        engine,
        check,
        groups: &groups,
        write,
    };
    let finding = case
        .reload()
        .or_else(|| case.soft_delete(privacy))
        .or_else(|| case.id_collision(clues::names_a_source))
        .or_else(|| case.versions(clues::dates_a_version))
        .or_else(|| case.id_collision(clues::may_name_a_source))
        .or_else(|| case.versions(clues::may_date_a_version))
        .unwrap_or_else(|| case.unknown());
    Some(Diagnosis {
        cause: finding.cause,
        evidence: finding.evidence,
        fix: finding.fix,
        column: finding.column.map(|column| column.name.clone()),
        constraint: finding.constraint,
        repeated_keys: groups.total,
        examined_keys: groups.len(),
        identical_keys: groups.identical(),
    })
}

struct Finding<'a> {
    cause: Cause,
    evidence: String,
    fix: String,
    column: Option<&'a Column>,
    constraint: Option<String>,
}

struct Case<'a> {
    engine: &'a dyn Engine,
    check: &'a Check<'a>,
    groups: &'a Groups<'a>,
    write: Write,
}

impl<'a> Case<'a> {
    fn reload(&self) -> Option<Finding<'a>> {
        (self.groups.identical() == self.groups.len()).then(|| Finding {
            cause: Cause::Reload,
            evidence: format!(
                "the rows are identical for {}",
                self.share(self.groups.len())
            ),
            fix: match self.write {
                Write::Whole | Write::MergeKey => {
                    "the source or a join repeats the rows; mend that, or SELECT DISTINCT"
                }
                Write::Unknown | Write::Batches => {
                    "clear the earlier load first or merge on the key; if a join repeats the rows, \
                     mend it or SELECT DISTINCT"
                }
            }
            .to_owned(),
            column: None,
            constraint: None,
        })
    }

    fn soft_delete(&self, privacy: &Privacy) -> Option<Finding<'a>> {
        let dialect = self.engine.dialect();
        self.groups.columns().find_map(|cells| {
            let live = clues::live_rows(&cells, privacy.hides(&cells.column.name), dialect)?;
            let name = clues::in_sql(&cells.column.name, dialect);
            let condition = format!("{name} {live}");
            let alias = dialect.identifier(&self.check.subject.relation.alias);
            let qualified = format!("{alias}.{} {live}", dialect.identifier(&cells.column.name));
            self.is_unique(None, Some(&qualified)).then(|| {
                let constraint = self.may_change_rule().then(|| self.with_condition(&condition));
                Finding {
                    cause: Cause::SoftDelete,
                    evidence: format!("{} in all rows, and none where {condition}", self.repeats()),
                    fix: match &constraint {
                        Some(constraint) => format!("judge the live rows only: {constraint}"),
                        None => format!("give the batch one row for each key, as with WHERE {condition} in the model's query"),
                    },
                    column: Some(cells.column),
                    constraint,
                }
            })
        })
    }

    fn id_collision(&self, is_source: fn(&Cells) -> bool) -> Option<Finding<'a>> {
        let mut sources = self
            .groups
            .columns()
            .filter(|cells| is_source(cells) && cells.tell_all_rows_apart());
        let column = sources
            .find(|cells| self.is_unique(Some(cells.column), None))?
            .column;
        let rule = self.check.rule;
        let name = if rule.definition.traits.refuses_null_keys {
            "primary_key"
        } else {
            "composite_unique"
        };
        let filter = rule
            .filter
            .as_ref()
            .map(|filter| format!(" where {filter}"))
            .unwrap_or_default();
        let key = format!("{}, {}", display_name(&column.name), self.key());
        let constraint = self
            .may_change_rule()
            .then(|| format!("{name}({key}){filter}"));
        let line = constraint
            .clone()
            .unwrap_or_else(|| format!("-- @unique_key: {key}"));
        Some(Finding {
            cause: Cause::IdCollision,
            evidence: format!(
                "{}, and none within one {}",
                self.repeats(),
                display_name(&column.name)
            ),
            fix: format!("each source has ids of its own, so make it a part of the key: {line}"),
            column: Some(column),
            constraint,
        })
    }

    fn versions(&self, is_version: fn(&Cells) -> bool) -> Option<Finding<'a>> {
        let mut versions = self
            .groups
            .columns()
            .filter(|cells| is_version(cells) && !cells.has_nulls());
        let column = versions.find(Cells::tell_all_rows_apart)?.column;
        let dialect = self.engine.dialect();
        let key: Vec<String> = self
            .check
            .columns()
            .iter()
            .map(|part| {
                if part.is_computed() {
                    part.spelt()
                } else {
                    clues::in_sql(&part.name, dialect)
                }
            })
            .collect();
        let key = key.join(", ");
        let name = clues::in_sql(&column.name, dialect);
        let keep_latest = format!(
            "keep the latest with QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY {name} DESC) = 1"
        );
        Some(Finding {
            cause: Cause::WrongMergeKey,
            evidence: format!(
                "each row has another {name} for {}",
                self.share(self.groups.len())
            ),
            fix: match self.write {
                Write::Whole | Write::MergeKey => {
                    format!("the query gives several versions of a row; {keep_latest}")
                }
                Write::Unknown | Write::Batches => {
                    format!(
                        "new versions are added beside the old; merge on {key} alone, and {keep_latest}"
                    )
                }
            },
            column: Some(column),
            constraint: None,
        })
    }

    fn unknown(&self) -> Finding<'a> {
        const SHOWN: usize = 5;
        let mut differing: Vec<_> = self
            .groups
            .columns()
            .map(|cells| (cells.differing_groups(), cells.column))
            .collect();
        differing.retain(|(groups, _)| *groups > 0);
        differing.sort_by_key(|(groups, _)| std::cmp::Reverse(*groups));
        let columns: Vec<String> = (differing.iter().take(SHOWN))
            .map(|(groups, column)| format!("{} ({groups})", display_name(&column.name)))
            .collect();
        let identical = self.groups.identical();
        let mut evidence = format!(
            "the rows differ for {}",
            self.share(self.groups.len() - identical)
        );
        if columns.is_empty() {
            evidence += ", though not the first ones";
        } else {
            evidence += &format!(", in {}", columns.join(", "));
        }
        if identical > 0 {
            evidence += &format!("; for the other {identical} they are identical");
        }
        Finding {
            cause: Cause::Unknown,
            evidence,
            fix: "look at the rows; if they are all meant to be there, `rowgate profile` finds \
                  their key"
                .to_owned(),
            column: None,
            constraint: None,
        }
    }

    /// The key of a merge is implied, so no other rule can be written in its place.
    fn may_change_rule(&self) -> bool {
        self.write != Write::MergeKey
    }

    /// Whether no key repeats in the whole relation, once it has a further part or condition.
    fn is_unique(&self, part: Option<&Column>, condition: Option<&str>) -> bool {
        let relation = self.check.subject.relation;
        let dialect = self.engine.dialect();
        let key: Vec<_> = self
            .check
            .columns()
            .into_iter()
            .chain(part)
            .map(|column| relation.key(column, dialect))
            .collect();
        let filter = [Some(self.groups.picked.as_str()), condition]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>();
        let mut plan = Plan::new(dialect);
        let counts = plan.key_counts(relation, &key, Some(&filter.join(" AND ")));
        let sql = plan.select(&format!(
            "{} = 0 AND {} > 0",
            counts.repeated_keys, counts.rows
        ));
        self.engine
            .query(&sql)
            .is_ok_and(|rows| rows == [[Some("true".to_owned())]])
    }

    fn with_condition(&self, condition: &str) -> String {
        let text = self.check.rule.text.trim_end_matches(';');
        match self
            .check
            .rule
            .filter
            .as_ref()
            .and_then(|filter| Some((text.rfind(filter.as_str())?, filter)))
        {
            Some((at, filter)) => format!("{}({filter}) AND {condition}", &text[..at]),
            None => format!("{text} where {condition}"),
        }
    }

    fn key(&self) -> String {
        self.check
            .columns()
            .iter()
            .map(|column| column.spelt())
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn repeats(&self) -> String {
        count(self.groups.total, "repeated key")
    }

    /// "3 of 20 repeated keys"
    fn share(&self, groups: u64) -> String {
        match self.groups.len() {
            examined if examined < self.groups.total => {
                format!("{groups} of {examined} examined among {}", self.repeats())
            }
            1 => "the one repeated key".to_owned(),
            examined if examined == groups => format!("all {}", self.repeats()),
            _ => format!("{groups} of {}", self.repeats()),
        }
    }
}
