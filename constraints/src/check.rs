//! A rule bound to the rows that it judges.

use crate::context::Context;
use crate::lexer::{Kind, Token};
use crate::test::Test;
use crate::{Column, Dialect, Relation, Result, Rule, Value};

/// The row count that `row_count_delta` compares with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    /// The relation is no model, so it has no runs.
    Unknown,
    FirstRun,
    Rows(u64),
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub relation: &'a Relation,
    /// The relation that the rule's `table` argument names.
    pub parent: Option<&'a Relation>,
    pub baseline: Baseline,
}

pub struct Check<'a> {
    pub rule: &'a Rule,
    pub subject: Subject<'a>,
    pub(crate) dialect: &'a dyn Dialect,
    pub(crate) test: Test,
    pub(crate) groups: Vec<Value>,
}

impl<'a> Check<'a> {
    pub fn bind(rule: &'a Rule, subject: Subject<'a>, dialect: &'a dyn Dialect) -> Result<Self> {
        let context = Context { args: &rule.args, subject, dialect };
        for expression in rule.expressions() {
            refuse_stand_ins(expression, subject.relation, dialect)?;
        }
        let test = (rule.definition.test)(&context)?;
        let groups = rule.per.iter().map(|name| context.named(name)).collect::<Result<_>>()?;
        Ok(Self { rule, subject, dialect, test, groups })
    }

    /// Makes a row constraint's `coverage` hold for each value of `group`, and not just for all rows together.
    pub fn in_each(mut self, group: &Value) -> Self {
        if !self.rule.tolerance.is_zero() {
            self.groups.push(group.clone());
        }
        self
    }

    /// The columns that the rule names: its groups, its arguments, and those in its expression.
    pub fn columns(&self) -> Vec<&'a Column> {
        let args = &self.rule.args;
        let tokens = args.expression.iter().flat_map(|sql| self.dialect.lexicon().code(sql).unwrap_or_default());
        let names = self.rule.per.iter().chain(&args.columns).chain(&args.label).cloned();
        let mut columns: Vec<&Column> = Vec::new();
        for column in
            names.chain(tokens.filter_map(|token| token.name())).filter_map(|name| self.subject.relation.find(&name))
        {
            if !columns.iter().any(|known| known.name == column.name) {
                columns.push(column);
            }
        }
        columns
    }

    /// The key whose repeats are the violations. Empty for any other kind of constraint.
    pub fn key(&self) -> &[Value] {
        if let Test::Keys { key, .. } = &self.test { key } else { &[] }
    }

    /// The user's `where`, ready to be joined with other conditions.
    pub fn filter(&self) -> Option<String> {
        self.rule.filter.as_ref().map(|filter| format!("({filter})"))
    }
}

/// SQL reads a missing column called `user` as the login name, and one called like its table as the whole row. Either
/// would let a condition on it pass.
fn refuse_stand_ins(expression: &str, relation: &Relation, dialect: &dyn Dialect) -> Result<()> {
    let tokens = dialect.lexicon().code(expression).unwrap_or_default();
    if tokens.iter().any(|token| token.is("select")) {
        return Ok(());
    }
    let is_any =
        |token: Option<&Token>, texts: &[&str]| token.is_some_and(|token| texts.iter().any(|text| token.is(text)));
    for (at, token) in
        tokens.iter().enumerate().filter(|(_, token)| matches!(token.kind, Kind::Word | Kind::QuotedName))
    {
        let name = token.name().unwrap_or_default();
        let stands_in = name.eq_ignore_ascii_case("user") || name.eq_ignore_ascii_case(&relation.alias);
        let next = tokens.get(at + 1);
        let is_column = !is_any(next, &[".", "(", "from"])
            && next.is_none_or(|next| next.kind != Kind::String)
            && !is_any(at.checked_sub(1).map(|before| &tokens[before]), &[".", "::", "as", "from", "join"]);
        if stands_in && is_column {
            relation.column(&name)?;
        }
    }
    Ok(())
}
