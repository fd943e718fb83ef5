//! The lint rule `incremental-without-unique-key`, for a model that appends only because it names no key.

use std::ops::Range;

use rowgate_constraints::lexer::{Kind, Lexicon, Token};
use rowgate_constraints::problem::{Place, Problem, Problems};
use serde::Serialize;

/// Stands for `{{ this }}` in the SQL that the rule reads.
pub const THIS: &str = "__rowgate_this";
const RULE: &str = "incremental-without-unique-key";
const FIXES: &str = "name the columns that identify a row, as in `config(unique_key='id')`, or declare that rows are \
                     only ever added, with `config(incremental_strategy='append')`";
/// What may stand before a parenthesis in a watermark. Any other function could move it back.
const KEEPS_THE_MARK: [&str; 13] = [
    "max",
    "coalesce",
    "ifnull",
    "nvl",
    "greatest",
    "cast",
    "try_cast",
    "timestamp",
    "decimal",
    "select",
    "from",
    "where",
    "as",
];
const FILTERS: [&str; 4] = ["where", "on", "having", "qualify"];
const OTHER_CLAUSES: [&str; 15] = [
    "select",
    "from",
    "join",
    "group",
    "order",
    "limit",
    "window",
    "union",
    "except",
    "intersect",
    "case",
    "when",
    "then",
    "else",
    ";",
];
/// A filter is judged by this many tokens on each side of its operator, which keeps the work linear.
const REACH: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Medium,
    High,
}

/// What the lint found in a project.
#[derive(Default)]
pub struct Linted {
    pub models: usize,
    pub findings: Vec<Finding>,
    pub problems: Problems,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub model: String,
    pub severity: Severity,
    /// Why it matters, the fix and the place.
    #[serde(flatten)]
    pub problem: Problem,
}

impl Finding {
    /// `query` is what an incremental run of the model executes, if that is known.
    pub fn of_keyless(
        model: &str,
        query: Option<&str>,
        lexicon: Lexicon,
        place: Option<Place>,
    ) -> Self {
        let tokens = query
            .and_then(|query| lexicon.code(query).ok())
            .unwrap_or_default();
        let (severity, consequence) = match has_strict_watermark(&tokens) {
            true => (
                Severity::Medium,
                "only its strict `>` filter stands between a re-run and doubled rows, a row that changes is stored \
                 again, and one that arrives late is lost",
            ),
            false => (Severity::High, "a re-run would store the same rows twice"),
        };
        let message = format!(
            "{model} is incremental with no `unique_key` and no `append` strategy declared: {consequence}"
        );
        Self {
            rule: RULE,
            model: model.to_owned(),
            severity,
            problem: Problem::new(message).help(FIXES).at(place),
        }
    }

    pub fn refusal(&self) -> Option<Problem> {
        let message = format!("{RULE}: {}", self.problem.message);
        (self.severity == Severity::High).then(|| Problem {
            message,
            ..self.problem.clone()
        })
    }
}

/// Whether every comparison with the table's own rows keeps just those past its greatest value, and there is one.
fn has_strict_watermark(tokens: &[Token]) -> bool {
    let query = Query::new(tokens);
    let mut is_strict = false;
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = match token.text {
            ">" | ">=" | "<" | "<=" => (
                query.extent(at, false, is_joint),
                query.extent(at, true, is_joint),
            ),
            _ => continue,
        };
        let (value, mark) = if token.text.starts_with('>') {
            (before, after)
        } else {
            (after, before)
        };
        if !query.reads_own_rows(mark.clone()) {
            continue;
        }
        let is_shifted = tokens[value].iter().any(|token| token.is("+"));
        if token.text.len() > 1 || is_shifted || !query.is_greatest(mark) || !query.decides(at) {
            return false;
        }
        is_strict = true;
    }
    is_strict
}

fn is_any(token: &Token, words: &[&str]) -> bool {
    words.iter().any(|word| token.is(word))
}

fn is_clause(token: &Token) -> bool {
    is_any(token, &FILTERS) || is_any(token, &OTHER_CLAUSES)
}

fn is_joint(token: &Token) -> bool {
    is_clause(token) || is_any(token, &["and", "or", ","])
}

struct Query<'a> {
    tokens: &'a [Token<'a>],
    /// The names under which a subquery on the table itself is read elsewhere, each with that subquery.
    marks: Vec<(String, Range<usize>)>,
}

impl<'a> Query<'a> {
    fn new(tokens: &'a [Token<'a>]) -> Self {
        let mut query = Self {
            tokens,
            marks: Vec::new(),
        };
        for at in (0..tokens.len())
            .filter(|at| tokens[*at].is(THIS))
            .take(REACH)
        {
            let inner =
                query.extent(at, false, |_| false).start..query.extent(at, true, |_| false).end;
            let expression = inner
                .start
                .checked_sub(3)
                .filter(|name| tokens[name + 1].is("as"));
            let columns = inner
                .clone()
                .filter(|at| *at > 0 && tokens[at - 1].is("as"));
            let columns = columns.filter(|at| {
                tokens
                    .get(at + 1)
                    .is_some_and(|next| is_any(next, &["from", ","]))
            });
            let names = expression
                .into_iter()
                .chain(columns)
                .filter_map(|at| tokens[at].name());
            query.marks.extend(names.map(|name| (name, inner.clone())));
        }
        query
    }

    /// The tokens on one side of `at`, up to an enclosing parenthesis or to one outside parentheses that `ends` them.
    fn extent(&self, at: usize, is_forward: bool, ends: impl Fn(&Token) -> bool) -> Range<usize> {
        let (open, close) = if is_forward { ("(", ")") } else { (")", "(") };
        let mut depth = 0;
        let mut is_inside = |token: &&Token| {
            depth += i32::from(token.is(open)) - i32::from(token.is(close));
            depth > 0 || depth == 0 && !ends(token)
        };
        if is_forward {
            at + 1
                ..at + 1
                    + self.tokens[at + 1..]
                        .iter()
                        .take(REACH)
                        .take_while(&mut is_inside)
                        .count()
        } else {
            at - self.tokens[..at]
                .iter()
                .rev()
                .take(REACH)
                .take_while(&mut is_inside)
                .count()..at
        }
    }

    fn marks_in(&self, operand: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let names: Vec<String> = self.tokens[operand]
            .iter()
            .filter_map(Token::name)
            .collect();
        let is_named =
            move |mark: &&(String, _)| names.iter().any(|name| name.eq_ignore_ascii_case(&mark.0));
        self.marks
            .iter()
            .filter(is_named)
            .map(|(_, subquery)| subquery.clone())
    }

    fn reads_own_rows(&self, operand: Range<usize>) -> bool {
        self.tokens[operand.clone()]
            .iter()
            .any(|token| token.is(THIS))
            || self.marks_in(operand).next().is_some()
    }

    /// Whether the operand is the table's greatest value, with nothing taken off it.
    fn is_greatest(&self, operand: Range<usize>) -> bool {
        let parts: Vec<&[Token]> = self
            .marks_in(operand.clone())
            .chain([operand])
            .map(|part| &self.tokens[part])
            .collect();
        let moves_back = |pair: &[Token]| {
            let is_call = pair[0].kind == Kind::Word && pair[1].is("(");
            // After a comma, a minus is the sign of the default for an empty table.
            is_call && !is_any(&pair[0], &KEEPS_THE_MARK) || pair[1].is("-") && !pair[0].is(",")
        };
        parts
            .iter()
            .any(|part| part.iter().any(|token| is_any(token, &["max", "desc"])))
            && !parts.iter().any(|part| part.windows(2).any(moves_back))
    }

    /// Whether a row that fails the comparison at `at` is left out: it is in a filter, and has no alternative.
    fn decides(&self, mut at: usize) -> bool {
        let mut last = at;
        for _ in 0..16 {
            let clause =
                self.extent(at, false, is_clause).start..self.extent(last, true, is_clause).end;
            let Some(before) = clause.start.checked_sub(1) else {
                return false;
            };
            let is_negated = self
                .extent(at, false, is_joint)
                .next()
                .is_some_and(|first| self.tokens[first].is("not"));
            if is_negated || self.has_alternative(clause.clone(), at) {
                return false;
            }
            if !self.tokens[before].is("(") {
                return is_any(&self.tokens[before], &FILTERS);
            }
            (at, last) = (before, clause.end.min(self.tokens.len() - 1));
        }
        false
    }

    /// Whether an `OR` lets other rows in. One that asks whether the table is still empty does not.
    fn has_alternative(&self, clause: Range<usize>, at: usize) -> bool {
        let (mut depth, mut start, mut branches) = (0, clause.start, Vec::new());
        for index in clause.clone() {
            let token = &self.tokens[index];
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            if depth == 0 && token.is("or") {
                branches.push(std::mem::replace(&mut start, index + 1)..index);
            }
        }
        branches.push(start..clause.end);
        branches
            .into_iter()
            .any(|branch| !branch.contains(&at) && !self.reads_own_rows(branch))
    }
}
