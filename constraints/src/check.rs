//! A rule bound to the rows that it judges.

use crate::context::Context;
use crate::lexer::{Kind, Token};
use crate::test::Test;
use crate::{Class, Column, Dialect, Error, Relation, Result, Rule, Value};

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
    /// False if the session's time zone is merely the machine's, so that no verdict may rest on it.
    pub time_zone_is_chosen: bool,
}

pub struct Check<'a> {
    pub rule: &'a Rule,
    pub subject: Subject<'a>,
    pub(crate) dialect: &'a dyn Dialect,
    pub(crate) test: Test,
    pub(crate) groups: Vec<Value>,
    /// A further condition on the rows, which keeps or drops each key whole.
    narrowing: Option<String>,
}

impl<'a> Check<'a> {
    pub fn bind(rule: &'a Rule, subject: Subject<'a>, dialect: &'a dyn Dialect) -> Result<Self> {
        let context = Context { args: &rule.args, subject, dialect };
        for expression in rule.expressions() {
            let tokens = dialect.lexicon().code(expression).unwrap_or_default();
            refuse_stand_ins(&tokens, subject.relation)?;
            refuse_misreadings(&tokens, subject.relation)?;
        }
        let test = (rule.definition.test)(&context)?;
        let groups = rule.per.iter().map(|name| context.named(name)).collect::<Result<_>>()?;
        Ok(Self { rule, subject, dialect, test, groups, narrowing: None })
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
        let conditions: Vec<_> = self.rule.filter.iter().chain(&self.narrowing).map(|sql| format!("({sql})")).collect();
        (!conditions.is_empty()).then(|| conditions.join(" AND "))
    }

    /// The condition that picks the rows which the check judges, and whose key is not all NULL.
    pub fn rows_with_a_key(&self) -> String {
        let has_key: Vec<String> = self.key().iter().map(|part| format!("{} IS NOT NULL", part.sql)).collect();
        self.filter().into_iter().chain([format!("({})", has_key.join(" OR "))]).collect::<Vec<_>>().join(" AND ")
    }

    /// The key, and then its groups.
    pub fn key_in_groups(&self) -> Vec<Value> {
        [self.key(), &self.groups].concat()
    }

    /// The same check on little more than the keys with a NULL, and the repeated ones that [`crate::KeyCounts::hashes`]
    /// gave for [`Self::key_in_groups`].
    pub fn among(&self, hashes: &str) -> Result<Self> {
        let key = crate::plan::native_argument(&self.key_in_groups().iter().collect::<Vec<_>>());
        let narrowing = Some(format!("rowgate_is_among({}, {key})", self.dialect.string(hashes)));
        Ok(Self { narrowing, ..Self::bind(self.rule, self.subject, self.dialect)? })
    }
}

/// SQL reads a missing column called `user` as the login name, and one called like its table as the whole row. Either
/// would let a condition on it pass.
fn refuse_stand_ins(tokens: &[Token], relation: &Relation) -> Result<()> {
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

/// Expressions that run, but judge less than their writer means.
fn refuse_misreadings(tokens: &[Token], relation: &Relation) -> Result<()> {
    let is_file_text = |token: &Token| {
        let column = token.name().and_then(|name| relation.find(&name));
        column.is_some_and(|column| column.is_from_text_file() && column.class() == Class::Text)
    };
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| &tokens[at]), tokens.get(at + 1));
        let is_unpacked =
            || before.is_some_and(|before| before.is("*")) || tokens.iter().any(|token| token.is("unpack"));
        if token.is("columns") && after.is_some_and(|after| after.is("(")) && !is_unpacked() {
            return Err(Error::new("`COLUMNS(…)` makes several conditions of one")
                .at(token.text)
                .help("name each column"));
        }
        if let (Some(left), Some(right)) = (before, after)
            && ["<", "<=", ">", ">=", "between"].iter().any(|operator| token.is(operator))
            && is_file_text(left)
            && is_file_text(right)
        {
            let (left, right) = (left.text, right.text);
            return Err(Error::new(format!(
                "`{left}` and `{right}` hold values that are no numbers or dates, and as text 100 is below 20"
            ))
            .at(left)
            .help(format!("say what is meant, as in `TRY_CAST({left} AS DOUBLE)` or `{left}::VARCHAR`")));
        }
    }
    Ok(())
}
