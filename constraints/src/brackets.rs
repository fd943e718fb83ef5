//! Finds where brackets close in a list of SQL tokens. Round, square and curly ones all count.

use crate::lexer::Token;

pub const OPENING: &[&str] = &["(", "[", "{"];
pub const CLOSING: &[&str] = &[")", "]", "}"];

/// Each token with the number of brackets that are open around it. A bracket is outside itself.
pub fn depths<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (&'t Token<'a>, isize)> {
    tokens.iter().scan(0, |open, token| {
        *open -= isize::from(token.is_any(CLOSING));
        let depth = *open;
        *open += isize::from(token.is_any(OPENING));
        Some((token, depth))
    })
}

/// The position of the bracket that closes the one which the tokens are inside.
pub fn closing(tokens: &[Token]) -> Option<usize> {
    depths(tokens).position(|(_, depth)| depth < 0)
}

/// Whether every bracket that opens is closed by one of its kind, and no other is closed.
pub fn are_balanced(tokens: &[Token]) -> bool {
    let kind = |token: &Token, brackets: &[&str]| brackets.iter().position(|one| token.is(one));
    let mut open = Vec::new();
    for token in tokens {
        open.extend(kind(token, OPENING));
        if kind(token, CLOSING).is_some_and(|closed| open.pop() != Some(closed)) {
            return false;
        }
    }
    open.is_empty()
}

/// A pair of parentheses and what follows it.
pub struct Group<'t, 'a> {
    pub inside: &'t [Token<'a>],
    pub close: &'t Token<'a>,
    pub rest: &'t [Token<'a>],
}

/// The parentheses that the tokens start with.
pub fn group<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<Group<'t, 'a>> {
    let (_, after_open) = tokens.split_first().filter(|(open, _)| open.is("("))?;
    let (inside, from_close) = after_open.split_at(closing(after_open)?);
    let (close, rest) = from_close.split_first()?;
    Some(Group {
        inside,
        close,
        rest,
    })
}

/// The pieces between the commas that are outside all brackets. Empty pieces are left out.
pub fn split_at_commas<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, (token, depth)) in depths(tokens).enumerate() {
        if depth == 0 && token.is(",") {
            pieces.push(&tokens[start..at]);
            start = at + 1;
        }
    }
    pieces.push(&tokens[start..]);
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lexer::Lexicon;

    fn text(tokens: &[Token]) -> String {
        tokens.iter().map(|token| token.text).collect()
    }

    #[test]
    fn a_group_ends_at_its_own_bracket_and_splits_at_its_own_commas() {
        let tokens = Lexicon::default()
            .code("(f(a, ')'), [b, c], {d: 1, e: 2},) rest)")
            .unwrap();
        let group = group(&tokens).unwrap();
        let arguments: Vec<String> = split_at_commas(group.inside)
            .into_iter()
            .map(text)
            .collect();
        assert_eq!(arguments, ["f(a,')')", "[b,c]", "{d:1,e:2}"]);
        assert_eq!(
            (text(group.rest).as_str(), closing(group.rest)),
            ("rest)", Some(1))
        );
    }

    #[test]
    fn a_bracket_is_closed_only_by_its_own_kind() {
        let balances = |sql| are_balanced(&Lexicon::default().code(sql).unwrap());
        assert!(balances("f([a], {b: ')'})"));
        assert!(!balances("(a}") && !balances("[(a])") && !balances("a)(") && !balances("(a"));
    }

    #[test]
    fn an_open_bracket_is_no_group() {
        assert!(group(&Lexicon::default().code("(a, (b)").unwrap()).is_none());
    }
}
