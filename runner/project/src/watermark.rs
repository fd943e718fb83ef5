//! Recognises a strict watermark filter, such as `WHERE seen > (SELECT max(seen) FROM {{ this }})`.
//!
//! It reads tokens and not a syntax tree, because a dbt manifest may hold any warehouse's SQL.

use std::ops::Range;

use rowgate_constraints::brackets;
use rowgate_constraints::lexer::{Token, TokenKind};

/// Stands for `{{ this }}` in the SQL that the rule reads.
pub const THIS: &str = "__rowgate_this";
/// What may stand before a parenthesis in a watermark. Any other function could move it back.
const KEEPS_THE_WATERMARK: [&str; 13] = [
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
/// A filter is judged by this many tokens on each side of its operator, which keeps the work
/// linear.
const REACH: usize = 2000;
/// A comparison inside more parentheses than this is not taken for a filter.
const MAX_NESTING: usize = 16;

/// Whether the query compares rows with the model's own table, and every such comparison keeps only
/// the rows past that table's greatest value.
pub fn has_strict_watermark(tokens: &[Token]) -> bool {
    let query = Query::new(tokens);
    let mut is_strict = false;
    for (at, operator) in tokens.iter().enumerate() {
        if !operator.is_any(&[">", ">=", "<", "<="]) {
            continue;
        }
        let left = query.start_before(at, ends_operand)..at;
        let right = at + 1..query.end_after(at, ends_operand);
        let (value, watermark) = if operator.is_any(&[">", ">="]) {
            (left, right)
        } else {
            (right, left)
        };
        if !query.reads_own_rows(watermark.clone()) {
            continue;
        }
        let is_inclusive = operator.is_any(&[">=", "<="]);
        let is_shifted = tokens[value].iter().any(|token| token.is("+"));
        if is_inclusive || is_shifted || !query.is_greatest(watermark) || !query.filters_rows(at) {
            return false;
        }
        is_strict = true;
    }
    is_strict
}

fn is_clause(token: &Token) -> bool {
    token.is_any(&FILTERS) || token.is_any(&OTHER_CLAUSES)
}

fn ends_operand(token: &Token) -> bool {
    is_clause(token) || token.is_any(&["and", "or", ","])
}

struct Query<'a> {
    tokens: &'a [Token<'a>],
    /// For each token, the number of brackets around it.
    depths: Vec<isize>,
    /// Each subquery on the model's own table, under the names of its CTE and of its columns.
    named_subqueries: Vec<(String, Range<usize>)>,
}

impl<'a> Query<'a> {
    fn new(tokens: &'a [Token<'a>]) -> Self {
        let mut query = Self {
            tokens,
            depths: brackets::depths(tokens).map(|(_, depth)| depth).collect(),
            named_subqueries: Vec::new(),
        };
        for at in (0..tokens.len())
            .filter(|at| tokens[*at].is(THIS))
            .take(REACH)
        {
            let subquery = query.start_before(at, |_| false)..query.end_after(at, |_| false);
            for name in query.names_of(subquery.clone()) {
                query.named_subqueries.push((name, subquery.clone()));
            }
        }
        query
    }

    /// The name of the CTE that a subquery defines, and the aliases of its columns.
    fn names_of(&self, subquery: Range<usize>) -> Vec<String> {
        let mut names = Vec::new();
        if let [.., cte, keyword, _open] = &self.tokens[..subquery.start]
            && keyword.is("as")
        {
            names.extend(cte.name());
        }
        for [keyword, alias, next] in self.tokens[subquery].array_windows() {
            if keyword.is("as") && next.is_any(&["from", ","]) {
                names.extend(alias.name());
            }
        }
        names
    }

    /// Where the tokens before `at` start: after the enclosing bracket, or after the nearest token
    /// outside brackets that `ends` them.
    fn start_before(&self, at: usize, ends: impl Fn(&Token) -> bool) -> usize {
        at - self.count_inside(at, (0..at).rev(), ends)
    }

    /// The counterpart of [`Self::start_before`] for the tokens after `at`.
    fn end_after(&self, at: usize, ends: impl Fn(&Token) -> bool) -> usize {
        at + 1 + self.count_inside(at, at + 1..self.tokens.len(), ends)
    }

    fn count_inside(
        &self,
        at: usize,
        outwards: impl Iterator<Item = usize>,
        ends: impl Fn(&Token) -> bool,
    ) -> usize {
        let is_inside = |&other: &usize| {
            let deeper_by = self.depths[other] - self.depths[at];
            deeper_by > 0 || (deeper_by == 0 && !ends(&self.tokens[other]))
        };
        outwards.take(REACH).take_while(is_inside).count()
    }

    /// The subqueries on the model's own table that the operand refers to by name.
    fn subqueries_named_in(&self, operand: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let names: Vec<String> = self.tokens[operand]
            .iter()
            .filter_map(Token::name)
            .collect();
        self.named_subqueries
            .iter()
            .filter(move |(own, _)| names.iter().any(|name| name.eq_ignore_ascii_case(own)))
            .map(|(_, subquery)| subquery.clone())
    }

    fn reads_own_rows(&self, operand: Range<usize>) -> bool {
        self.tokens[operand.clone()]
            .iter()
            .any(|token| token.is(THIS))
            || self.subqueries_named_in(operand).next().is_some()
    }

    /// Whether the operand is the table's greatest value, with nothing subtracted from it.
    fn is_greatest(&self, operand: Range<usize>) -> bool {
        let mut takes_maximum = false;
        for part in self.subqueries_named_in(operand.clone()).chain([operand]) {
            let tokens = &self.tokens[part];
            takes_maximum |= tokens.iter().any(|token| token.is_any(&["max", "desc"]));
            for [token, next] in tokens.array_windows() {
                let is_other_call = token.kind == TokenKind::Word
                    && next.is("(")
                    && !token.is_any(&KEEPS_THE_WATERMARK);
                // After a comma, a minus is the sign of the default for an empty table.
                let subtracts = next.is("-") && !token.is(",");
                if is_other_call || subtracts {
                    return false;
                }
            }
        }
        takes_maximum
    }

    /// Whether a row that fails the comparison is left out: the comparison is in a filter, and is
    /// neither negated nor one side of an `OR`.
    fn filters_rows(&self, comparison: usize) -> bool {
        // The ends of the condition, which widens by one pair of parentheses in each round.
        let mut first = comparison;
        let mut last = comparison;
        for _ in 0..MAX_NESTING {
            let clause = self.start_before(first, is_clause)..self.end_after(last, is_clause);
            let Some(before) = clause.start.checked_sub(1) else {
                return false;
            };
            let is_negated = self.tokens[self.start_before(first, ends_operand)].is("not");
            if is_negated || self.has_alternative(clause.clone(), first) {
                return false;
            }
            if !self.tokens[before].is("(") {
                return self.tokens[before].is_any(&FILTERS);
            }
            first = before;
            last = clause.end.min(self.tokens.len() - 1);
        }
        false
    }

    /// Whether an `OR` lets in rows that fail the condition at `at`. A branch that asks whether the
    /// table is still empty does not.
    fn has_alternative(&self, clause: Range<usize>, at: usize) -> bool {
        let mut branches = Vec::new();
        let mut start = clause.start;
        for index in clause.clone() {
            if self.depths[index] == self.depths[at] && self.tokens[index].is("or") {
                branches.push(start..index);
                start = index + 1;
            }
        }
        branches.push(start..clause.end);
        branches
            .into_iter()
            .any(|branch| !branch.contains(&at) && !self.reads_own_rows(branch))
    }
}

#[cfg(test)]
mod tests {
    use rowgate_constraints::lexer::Lexicon;

    use super::*;

    fn is_strict(filter: &str) -> bool {
        let latest = format!("(SELECT max(seen) FROM {THIS})");
        let sql = format!(
            "SELECT * FROM events WHERE {}",
            filter.replace("LATEST", &latest)
        );
        has_strict_watermark(&Lexicon::default().code(&sql).unwrap())
    }

    #[test]
    fn only_a_filter_that_no_stored_row_passes_is_strict() {
        for filter in [
            "seen > LATEST",
            "LATEST < seen",
            "(a OR b) AND (seen > LATEST)",
        ] {
            assert!(is_strict(filter), "{filter}");
        }
        for filter in [
            "seen > 0",
            "seen >= LATEST",
            "seen > LATEST - 1",
            "NOT (seen > LATEST)",
            "(seen > LATEST) OR is_late",
        ] {
            assert!(!is_strict(filter), "{filter}");
        }
    }
}
