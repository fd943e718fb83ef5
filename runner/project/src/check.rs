//! A check as a project or a command line declares it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rowgate_constraints::catalogue::Family;
use rowgate_constraints::problem::Place;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Rule, TableName};
use serde::Serialize;

use crate::data_test::DataTest;
use crate::{PII, has_pii};

/// When a check is judged: a constraint before the write, an audit after it. A warning never
/// blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Constraint,
    Audit,
    Warning,
    /// The rows that break it are set aside before the constraints are judged.
    Quarantine,
}

/// What a check's failure does in this command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Blocks,
    Warns,
    /// It only warns, because of --waive.
    Waived,
    /// A build sets the offending rows aside. On published rows, it blocks.
    Quarantines,
}

/// What a check's descriptive lines say. None of it changes a verdict.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Notes {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, serde_json::Value>,
}

impl Notes {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
    }

    /// Of a node's tags, only the one that masks values counts for its checks.
    pub fn inherit_privacy(&mut self, node_tags: &[String]) {
        if has_pii(node_tags) {
            self.make_private();
        }
    }

    pub fn make_private(&mut self) {
        if !has_pii(&self.tags) {
            self.tags.push(PII.to_owned());
        }
    }
}

/// A constraint as a project or a command line declares it.
#[derive(Debug, Clone)]
pub struct Declared {
    pub rule: Rule,
    pub stage: Stage,
    pub severity: Severity,
    /// Whether it is the primary key that a merge or a snapshot relies on.
    pub is_merge_key: bool,
    pub notes: Notes,
    pub place: Option<Place>,
    pub test: Option<Arc<DataTest>>,
}

impl Declared {
    pub fn new(rule: Rule, stage: Stage, place: Option<Place>) -> Self {
        let severity = match stage {
            Stage::Constraint | Stage::Audit => Severity::Blocks,
            Stage::Warning => Severity::Warns,
            Stage::Quarantine => Severity::Quarantines,
        };
        Self {
            rule,
            stage,
            severity,
            is_merge_key: false,
            notes: Notes::default(),
            place,
            test: None,
        }
    }

    pub fn quarantines(&self) -> bool {
        self.severity == Severity::Quarantines
    }

    /// Whether it is judged on the batch before the write, and not on the table after it.
    pub fn guards_batch(&self) -> bool {
        matches!(self.stage, Stage::Constraint | Stage::Quarantine)
    }

    /// The table that it names as an argument.
    pub fn table_argument(&self) -> Option<&TableName> {
        match &self.rule.args.table {
            Some(Source::Table(table)) => Some(table),
            _ => None,
        }
    }

    /// Whether it is a foreign key.
    pub fn is_reference(&self) -> bool {
        self.rule.definition.traits.is_foreign_key
    }

    /// Whether it judges the columns' names and types, and no rows.
    pub fn judges_schema(&self) -> bool {
        self.rule.definition.family == Family::Schema
    }

    /// Whether it compares with earlier runs.
    pub fn needs_baseline(&self) -> bool {
        self.rule.definition.traits.needs_history
    }

    /// Whether it holds SQL that could read a table. Any call may be that of a macro which does.
    pub fn may_query_tables(&self) -> bool {
        self.rule.definition.is_custom() || self.rule.expressions().any(|sql| sql.contains('('))
    }
}

/// The rules of the checks that are tagged `pii`.
pub fn private_rules<'a>(
    checks: impl IntoIterator<Item = &'a Declared>,
) -> impl Iterator<Item = &'a Rule> {
    checks
        .into_iter()
        .filter(|check| has_pii(&check.notes.tags))
        .map(|check| &check.rule)
}
