//! Reads an expression's facts from its tokens alone.

use super::facts::{BareName, Facts, Ordering, Scope, orders_arguments, passes_text_on};
use crate::brackets;
use crate::lexer::{Token, TokenKind};

/// The keywords that an operand may follow. After any other word, a name is an alias, a type or a
/// unit.
const BEFORE_OPERAND: &[&str] = &[
    "and", "between", "by", "case", "distinct", "else", "escape", "from", "glob", "having", "if",
    "ilike", "in", "like", "not", "on", "or", "qualify", "regexp", "rlike", "select", "then", "to",
    "when", "where", "zone",
];
/// What ends an operand of a comparison, outside brackets.
const AFTER_OPERAND: &[&str] = &[
    "and", "or", ",", "when", "then", "else", "select", "where", "on", "having", "if", "for", "<",
    "<=", ">", ">=",
];
/// `CASE … END` nests here as brackets do.
const OPENERS: &[&str] = &["(", "[", "case"];
const CLOSERS: &[&str] = &[")", "]", "end"];
/// An operand is looked at no further than this, so that deep brackets cannot make the work
/// quadratic.
const MAX_OPERAND_TOKENS: usize = 200;

fn is_any(token: Option<&Token>, texts: &[&str]) -> bool {
    token.is_some_and(|token| token.is_any(texts))
}

fn is_call(code: &[Token], at: usize) -> bool {
    code[at].name().is_some() && is_any(code.get(at + 1), &["("])
}

/// Every name but those of functions.
pub fn names(code: &[Token]) -> Vec<String> {
    (0..code.len())
        .filter(|at| !is_call(code, *at))
        .filter_map(|at| code[at].name())
        .collect()
}

/// Whether there is a `COLUMNS(…)`, a column given by its position, or a `*` that neither
/// multiplies nor counts rows.
pub fn reads_unnamed_columns(code: &[Token]) -> bool {
    code.iter().enumerate().any(|(at, token)| {
        let counts_rows = matches!(&code[..at], [.., function, _] if function.is("count"));
        let is_star = token.is("*") && starts_item(code, at) && !counts_rows;
        is_star || token.text.starts_with('#') || token.is("columns") && is_call(code, at)
    })
}

/// Whether no operand ends just before this token.
fn starts_item(code: &[Token], at: usize) -> bool {
    at == 0
        || is_any(
            code.get(at - 1),
            &["(", "[", ",", ".", "select", "distinct"],
        )
}

/// The first `COLUMNS(…)` that repeats the expression around it, as it does unless it is unpacked.
pub fn columns_expansion<'a>(code: &[Token<'a>]) -> Option<&'a str> {
    let mut at = 0;
    while let Some(token) = code.get(at) {
        if token.is("unpack")
            && let Some(unpacked) = brackets::group(&code[at + 1..])
        {
            at = code.len() - unpacked.rest.len();
            continue;
        }
        let has_star = is_any(code[..at].last(), &["*"]) && starts_item(code, at - 1);
        if token.is("columns") && is_call(code, at) && !has_star {
            return Some(token.text);
        }
        at += 1;
    }
    None
}

pub fn facts(code: &[Token], is_wanted: &dyn Fn(&str) -> bool) -> Facts {
    Facts {
        bare_names: bare_names(code, is_wanted),
        orderings: orderings(code),
    }
}

/// What the innermost brackets around a token hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Enclosure {
    Expression,
    Query,
    /// The list of tables in a query.
    Tables,
}

fn bare_names(code: &[Token], is_wanted: &dyn Fn(&str) -> bool) -> Vec<BareName> {
    let variables: Vec<String> = (0..code.len())
        .filter_map(|at| variable(code, at))
        .collect();
    let mut enclosures = Vec::new();
    let mut found = Vec::new();
    for (at, token) in code.iter().enumerate() {
        follow_enclosures(&mut enclosures, code, at);
        let Some(name) = token.name().filter(|name| is_wanted(name)) else {
            continue;
        };
        let enclosure = enclosures.last().copied().unwrap_or(Enclosure::Expression);
        if !is_operand(code, at, enclosure)
            || variables
                .iter()
                .any(|known| known.eq_ignore_ascii_case(&name))
        {
            continue;
        }
        let in_subquery = enclosures
            .iter()
            .any(|enclosure| *enclosure != Enclosure::Expression);
        let scope = if in_subquery {
            Scope::Tables
        } else {
            Scope::Row
        };
        found.push(BareName {
            name,
            span: token.span.clone(),
            scope,
        });
    }
    found
}

/// The name that a lambda or a list comprehension declares here.
fn variable(code: &[Token], at: usize) -> Option<String> {
    let is_json_lookup = code
        .get(at + 2)
        .is_some_and(|key| key.kind == TokenKind::String);
    let is_before_arrow = is_any(code.get(at + 1), &["->"]) && !is_json_lookup;
    code[at]
        .name()
        .filter(|_| is_before_arrow || is_any(code[..at].last(), &["for", "lambda"]))
}

/// Updates what each open bracket holds, for the token at `at`.
fn follow_enclosures(enclosures: &mut Vec<Enclosure>, code: &[Token], at: usize) {
    let token = Some(&code[at]);
    if is_any(token, &["("]) {
        let is_query = is_any(code.get(at + 1), &["select", "from", "with"]);
        enclosures.push(if is_query {
            Enclosure::Query
        } else {
            Enclosure::Expression
        });
    } else if is_any(token, &[")"]) {
        enclosures.pop();
    } else if let Some(enclosure @ (Enclosure::Query | Enclosure::Tables)) = enclosures.last_mut() {
        if is_any(token, &["from", "join"]) && !is_any(code[..at].last(), &["distinct"]) {
            *enclosure = Enclosure::Tables;
        } else if is_any(token, &["select", "on", "where", "by", "having", "qualify"]) {
            *enclosure = Enclosure::Query;
        }
    }
}

/// Whether the name stands alone where a value is expected.
fn is_operand(code: &[Token], at: usize, enclosure: Enclosure) -> bool {
    let before = code[..at].last();
    let after = code.get(at + 1);
    let may_start = match before {
        None => true,
        Some(token) if token.kind == TokenKind::Symbol => !is_any(before, &[".", "::", ")"]),
        Some(_) => is_any(before, BEFORE_OPERAND),
    };
    let has_method = is_any(after, &["."]) && is_any(code.get(at + 3), &["("]);
    let is_key = is_any(after, &[":"]) && is_any(before, &["{", ","]);
    let is_date_part = enclosure == Enclosure::Expression && is_any(after, &["from"]);
    let is_literals_type = after.is_some_and(|token| token.kind == TokenKind::String);
    let is_join_column = matches!(&code[..at], [.., keyword, _] if keyword.is("using"));
    let is_other_name = is_any(after, &[".", "(", ":=", "=>"]) && !has_method;
    let is_no_value = is_key || is_date_part || is_literals_type || is_join_column || is_other_name;
    enclosure != Enclosure::Tables && may_start && !is_no_value
}

fn orderings(code: &[Token]) -> Vec<Ordering> {
    let mut found = Vec::new();
    for (at, token) in code.iter().enumerate() {
        if is_any(Some(token), &["<", "<=", ">", ">=", "between"]) {
            let first = operand_from(code, at + 1);
            let mut right = sources(first);
            if token.is("between") {
                right.extend(sources(operand_from(code, at + first.len() + 2)));
            }
            found.push(Ordering {
                left: sources(operand_before(code, at)),
                right,
            });
        } else if orders_arguments(token.text) && is_call(code, at) {
            found.extend(among_arguments(code, at + 1));
        }
    }
    found
}

/// Each argument of the call whose bracket is at `open`, against those before it.
fn among_arguments(code: &[Token], open: usize) -> Vec<Ordering> {
    let mut found = Vec::new();
    let mut earlier = Vec::new();
    let mut separator = open;
    while is_any(code.get(separator), &["(", ","]) && separator < open + MAX_OPERAND_TOKENS {
        let argument = operand_from(code, separator + 1);
        found.push(Ordering {
            left: earlier.clone(),
            right: sources(argument),
        });
        earlier.extend(sources(argument));
        separator += argument.len() + 1;
    }
    found
}

/// The operand that ends just before `end`.
fn operand_before<'c, 'a>(code: &'c [Token<'a>], end: usize) -> &'c [Token<'a>] {
    &code[end - operand_length(code[..end].iter().rev(), CLOSERS, OPENERS)..end]
}

/// The operand that starts at `start`.
fn operand_from<'c, 'a>(code: &'c [Token<'a>], start: usize) -> &'c [Token<'a>] {
    let rest = code.get(start..).unwrap_or_default();
    &rest[..operand_length(rest.iter(), OPENERS, CLOSERS)]
}

/// How many of the tokens make one operand, read in the direction in which `enter` comes before
/// `leave`.
fn operand_length<'c, 'a: 'c>(
    tokens: impl Iterator<Item = &'c Token<'a>>,
    enter: &[&str],
    leave: &[&str],
) -> usize {
    let mut depth = 0_usize;
    let belongs = |token: &&Token| {
        let token = Some(*token);
        if depth == 0 && (is_any(token, leave) || is_any(token, AFTER_OPERAND)) {
            return false;
        }
        depth = depth + usize::from(is_any(token, enter)) - usize::from(is_any(token, leave));
        true
    };
    tokens.take(MAX_OPERAND_TOKENS).take_while(belongs).count()
}

/// The names in an operand, unless something in it may change their type.
fn sources(operand: &[Token]) -> Vec<String> {
    let converts = |at: usize| {
        let token = Some(&operand[at]);
        let is_keyword = is_any(token, BEFORE_OPERAND) || is_any(token, &["all", "any", "some"]);
        let is_converting_call =
            is_call(operand, at) && !is_keyword && !passes_text_on(operand[at].text);
        is_converting_call || is_any(token, &["::", "collate"])
    };
    if (0..operand.len()).any(converts) {
        Vec::new()
    } else {
        names(operand)
    }
}
