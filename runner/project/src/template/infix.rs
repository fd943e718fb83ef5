//! Finds each binary operator in a template's tokens, with its two operands.

use std::ops::RangeInclusive;

use minijinja::machinery::Token;

/// The words that part expressions. They all bind more loosely than any operator.
const KEYWORDS: [&str; 7] = ["and", "or", "not", "if", "else", "in", "recursive"];
const COMPARISON: u8 = 1;

pub struct Operation {
    /// The position of the operator among the tokens.
    pub operator: usize,
    /// From the first token of the left operand to the last of the right.
    pub tokens: RangeInclusive<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Opens,
    Closes,
    /// No operand reaches past it.
    Parts,
    /// A binary operator, and how tightly it binds.
    Binary(u8),
    /// A value, or a name that ends one.
    Value,
    /// Something inside an operand that a value must follow, such as a dot or a sign.
    Prefix,
}

pub fn operations(tokens: &[&Token]) -> Vec<Operation> {
    let roles = roles(tokens);
    let mut operations = Vec::new();
    for (operator, role) in roles.iter().enumerate() {
        let Role::Binary(strength) = *role else {
            continue;
        };
        let before = roles[..operator].iter().rev().copied();
        let after = roles[operator + 1..].iter().copied();
        // Operators of one strength group to the left.
        let left = operand(before, Role::Closes, strength.max(COMPARISON + 1) - 1);
        let right = operand(after, Role::Opens, strength);
        if left == 0 || right == 0 {
            continue;
        }
        // `a < b < c` is not `(a < b) < c`, so a chain is left as it is.
        let is_comparison =
            |at: Option<usize>| at.and_then(|at| roles.get(at)) == Some(&Role::Binary(COMPARISON));
        let is_in_chain = is_comparison((operator - left).checked_sub(1))
            || is_comparison(Some(operator + right + 1));
        if strength > COMPARISON || !is_in_chain {
            operations.push(Operation {
                operator,
                tokens: operator - left..=operator + right,
            });
        }
    }
    operations
}

/// How many of the tokens make up the operand. It ends at an operator no stronger than `weakest`.
fn operand(roles: impl Iterator<Item = Role>, enters: Role, weakest: u8) -> usize {
    let mut depth = 0_usize;
    let is_inside = |role: &Role| match *role {
        role if role == enters => {
            depth += 1;
            true
        }
        Role::Opens | Role::Closes => depth.checked_sub(1).inspect(|less| depth = *less).is_some(),
        _ if depth > 0 => true,
        Role::Parts => false,
        Role::Binary(strength) => strength > weakest,
        Role::Value | Role::Prefix => true,
    };
    roles.take_while(is_inside).count()
}

fn roles(tokens: &[&Token]) -> Vec<Role> {
    let mut roles = Vec::<Role>::new();
    for (at, token) in tokens.iter().enumerate() {
        let previous = at.checked_sub(1).map(|at| tokens[at]);
        let follows_value = matches!(roles.last(), Some(Role::Value | Role::Closes));
        let binary = |strength| {
            if follows_value {
                Role::Binary(strength)
            } else {
                Role::Prefix
            }
        };
        roles.push(match (previous, token) {
            (_, Token::ParenOpen | Token::BracketOpen | Token::BraceOpen) => Role::Opens,
            (_, Token::ParenClose | Token::BracketClose | Token::BraceClose) => Role::Closes,
            (Some(Token::BlockStart), Token::Ident(_)) => Role::Parts,
            (Some(Token::Dot | Token::Pipe), Token::Ident(_)) => Role::Value,
            (Some(Token::Ident("is")), Token::Ident("not")) => Role::Prefix,
            // The name of a test, as in `is in`.
            (Some(Token::Ident("is" | "not")), Token::Ident(_))
                if roles.last() == Some(&Role::Prefix) =>
            {
                Role::Value
            }
            (_, Token::Ident("is") | Token::Dot | Token::Pipe | Token::Pow) => Role::Prefix,
            (_, Token::Ident(word)) if KEYWORDS.contains(word) => Role::Parts,
            (_, Token::Ident(_) | Token::Str(_) | Token::String(_)) => Role::Value,
            (_, Token::Int(_) | Token::Int128(_) | Token::Float(_)) => Role::Value,
            (_, Token::Eq | Token::Ne | Token::Lt | Token::Lte | Token::Gt | Token::Gte) => {
                binary(COMPARISON)
            }
            (_, Token::Plus | Token::Minus) => binary(2),
            (_, Token::Tilde) => binary(3),
            (_, Token::Mul | Token::Div | Token::FloorDiv | Token::Mod) => binary(4),
            _ => Role::Parts,
        });
    }
    roles
}
