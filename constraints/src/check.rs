//! A rule bound to the rows that it judges.

use crate::analysis::guarded;
use crate::clock::{Clock, Zone};
use crate::context::Context;
use crate::criterion::{Criterion, Expectation};
use crate::sql::native_argument;
use crate::{Baseline, Column, Dialect, Error, Relation, Result, Rule, Subject, Usual, Value};

pub struct Check<'a> {
    pub rule: &'a Rule,
    pub subject: Subject<'a>,
    pub(crate) dialect: &'a dyn Dialect,
    pub(crate) criterion: Criterion,
    pub(crate) groups: Vec<Value>,
    /// The columns of `keep`, in their types: in a text file, 10 comes after 9.
    pub(crate) keep_by: Vec<Value>,
    /// The user's `where`, and any further condition that keeps or drops each key whole.
    conditions: Vec<String>,
    /// The same check in UTC, if its verdict could rest on a time zone that nobody chose. The two
    /// must agree.
    pub(crate) in_utc: Option<Box<Self>>,
    /// It refers to its own rows from a list's elements, or by an operand of the parent.
    is_indirect_self_reference: bool,
}

impl<'a> Check<'a> {
    pub fn bind(rule: &'a Rule, subject: Subject<'a>, dialect: &'a dyn Dialect) -> Result<Self> {
        let clock = Clock::new(Zone::Session, dialect);
        let mut check = Self::bind_with(&clock, rule, subject, dialect)?;
        if clock.is_used() && !subject.time_zone_is_chosen {
            let utc = Clock::new(Zone::Utc, dialect);
            check.in_utc = Some(Box::new(Self::bind_with(&utc, rule, subject, dialect)?));
        }
        Ok(check)
    }

    fn bind_with(
        clock: &Clock,
        rule: &'a Rule,
        subject: Subject<'a>,
        dialect: &'a dyn Dialect,
    ) -> Result<Self> {
        let operands = subject.operands;
        let is_own_parent = rule.definition.traits.is_foreign_key
            && subject
                .parent
                .is_some_and(|parent| std::ptr::eq(parent, subject.relation));
        let subject = Subject {
            parent: operands.parent.as_ref().or(subject.parent),
            ..subject
        };
        let alias = dialect.identifier(&subject.relation.alias);
        let expression = match &rule.args.expression {
            Some(sql) => guarded(sql, subject.relation, dialect)?,
            None => String::new(),
        };
        let conditions = conditions(rule, subject.relation, dialect)?;
        let context = Context {
            args: &rule.args,
            expression,
            per: &rule.per,
            versions: rule.versions.as_ref(),
            subject,
            dialect,
            clock,
        };
        let mut criterion = (rule.definition.criterion)(&context)?;
        if let Some(list) = &operands.list {
            let parent = subject.parent.map_or("", |parent| &parent.from);
            criterion = criterion.for_any_element(list, parent, dialect);
        }
        let groups = groups(&criterion, &context)?;
        let keep_by = rule
            .keep
            .iter()
            .flat_map(|keep| &keep.by)
            .map(|name| Ok(subject.column(name)?.typed_value(&alias, dialect)))
            .collect::<Result<_>>()?;
        Ok(Self {
            rule,
            subject,
            dialect,
            criterion,
            groups,
            keep_by,
            conditions,
            in_utc: None,
            is_indirect_self_reference: is_own_parent
                && (operands.parent.is_some() || operands.list.is_some()),
        })
    }

    /// Makes a row constraint's `coverage` hold for each value of `group`, and not just for all
    /// rows together.
    pub fn in_each(mut self, group: &Value) -> Self {
        if !self.rule.tolerance.is_zero() {
            self.groups.push(group.clone());
        }
        self.in_utc = self.in_utc.map(|twin| Box::new(twin.in_each(group)));
        self
    }

    /// The columns that the verdict is about: the groups, the arguments, and those in the
    /// expression. Those of `keep` are only in [`Rule::named_columns`].
    pub fn columns(&self) -> Vec<&'a Column> {
        let names = self.rule.judged_columns(self.dialect.lexicon());
        let mut columns: Vec<&Column> = Vec::new();
        for column in names.iter().filter_map(|name| self.subject.find(name)) {
            if !columns.iter().any(|known| known.name == column.name) {
                columns.push(column);
            }
        }
        columns
    }

    /// Fails if [`crate::RowVerdicts`] could not tell which rows fall because of this check.
    pub fn require_row_verdicts(&self) -> Result<()> {
        if !self.is_indirect_self_reference {
            return Ok(());
        }
        Err(Error::new(
            "rows that refer to each other through a list or an expression cannot be judged one by one",
        )
        .help("give the key a column of its own, or judge the rows together"))
    }

    /// What the metric has been in earlier runs, for a check that compares with that.
    pub fn usual(&self) -> Option<Usual> {
        match self.subject.baseline {
            Baseline::History(metrics) => Some(Usual::of(metrics, self.rule.args.deviations)),
            _ => None,
        }
    }

    /// The key whose repeats are the violations. Empty for any other kind of constraint.
    pub fn key(&self) -> &[Value] {
        if let Criterion::Keys { key, .. } = &self.criterion {
            key
        } else {
            &[]
        }
    }

    /// How a measurement is judged, unless violations are counted.
    pub(crate) fn expectation(&self) -> Option<&Expectation> {
        match &self.criterion {
            Criterion::Distinct { expectation, .. }
            | Criterion::Aggregates { expectation, .. }
            | Criterion::Totals { expectation, .. } => Some(expectation),
            _ => None,
        }
    }

    /// Whether each group needs a verdict of its own. If no violation is allowed, the total over
    /// all groups gives the same verdict and is much cheaper.
    pub fn judges_each_group(&self) -> bool {
        !self.groups.is_empty() && (self.expectation().is_some() || !self.rule.tolerance.is_zero())
    }

    /// The user's `where`, ready to be joined with other conditions.
    pub fn filter(&self) -> Option<String> {
        (!self.conditions.is_empty()).then(|| self.conditions.join(" AND "))
    }

    /// The condition that picks the rows which the check judges, and whose key is not all NULL.
    pub fn rows_with_a_key(&self) -> String {
        let has_key: Vec<String> = self
            .key()
            .iter()
            .map(|part| format!("{} IS NOT NULL", part.sql))
            .collect();
        let mut conditions = self.conditions.clone();
        conditions.push(format!("({})", has_key.join(" OR ")));
        conditions.join(" AND ")
    }

    /// The key, and then its groups.
    pub fn key_in_groups(&self) -> Vec<Value> {
        [self.key(), &self.groups].concat()
    }

    /// The same check, narrowed to the keys that repeat or hold a NULL. `hashes`
    /// is what [`crate::KeyCounts::hashes`] gave for [`Self::key_in_groups`].
    pub fn among(&self, hashes: &str) -> Result<Self> {
        let key = native_argument(&self.key_in_groups().iter().collect::<Vec<_>>());
        let hashes = self.dialect.string(hashes);
        self.narrowed(format!("rowgate_is_among({hashes}, {key})"))
    }

    /// The same check, on the rows for which a further condition is true.
    pub(crate) fn narrowed(&self, condition: String) -> Result<Self> {
        let mut narrowed = Self::bind(self.rule, self.subject, self.dialect)?;
        narrowed.conditions.push(condition);
        Ok(narrowed)
    }
}

/// The conditions that pick the rows which the rule judges.
fn conditions(rule: &Rule, relation: &Relation, dialect: &dyn Dialect) -> Result<Vec<String>> {
    let mut conditions = Vec::new();
    if let Some(filter) = &rule.filter {
        conditions.push(guarded(filter, relation, dialect)?);
    }
    // A snapshot's batch has no such column, and all its rows are current.
    if let Some(versions) = &rule.versions
        && relation.find(&versions.valid_to).is_some()
    {
        conditions.push(versions.is_current(&dialect.identifier(&relation.alias), dialect));
    }
    Ok(conditions)
}

/// The values of `per`. Those of a reconciliation are in forms that compare with the other table's.
fn groups(criterion: &Criterion, context: &Context) -> Result<Vec<Value>> {
    match criterion {
        Criterion::Totals { groups, .. } => Ok(groups.iter().map(|(own, _)| own.clone()).collect()),
        _ => context
            .per
            .iter()
            .map(|name| context.key_part(name))
            .collect(),
    }
}
