//! Rewrites a template so that its lists and maps behave as Python's do, and can be changed in
//! place.

use std::ops::Range;
use std::sync::Arc;

use minijinja::machinery::{Token, tokenize};

use super::mutable;
use crate::SourceFile;
use crate::file::Derived;

/// The keywords after which a bracket starts a literal. After any other name it is a subscript.
const BEFORE_A_VALUE: [&str; 7] = ["and", "or", "not", "if", "elif", "else", "do"];

pub type Spanned<'a> = (Token<'a>, Range<usize>);

/// The tokens up to any error, and that error.
pub fn tokens(text: &str) -> (Vec<Spanned<'_>>, Option<minijinja::Error>) {
    let mut tokens = Vec::new();
    for token in tokenize(text, false, Default::default()) {
        match token {
            Ok((token, span)) => {
                tokens.push((token, span.start_offset as usize..span.end_offset as usize))
            }
            Err(error) => return (tokens, Some(error)),
        }
    }
    (tokens, None)
}

/// The comma-separated pieces inside the bracket that the tokens start with.
pub fn arguments<'t, 'a>(tokens: &'t [Spanned<'a>]) -> Vec<&'t [Spanned<'a>]> {
    let mut pieces = Vec::new();
    let mut start = 1;
    let mut depth = 0;
    for (at, (token, _)) in tokens.iter().enumerate() {
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth -= 1,
            _ => {}
        }
        let is_end = depth <= 0 || matches!(token, Token::BlockEnd | Token::VariableEnd);
        if is_end || (depth == 1 && matches!(token, Token::Comma)) {
            pieces.extend(tokens.get(start..at));
            start = at + 1;
        }
        if is_end {
            break;
        }
    }
    pieces
}

/// Rewrites a whole file. A syntax error is left in place, for the parser to report.
pub fn whole(file: &Arc<SourceFile>) -> SourceFile {
    let mut prepared = Derived::default();
    copy(
        file,
        0..file.text.len(),
        &tokens(&file.text).0,
        &mut prepared,
    );
    prepared.into_file(&file.path)
}

/// Copies `span`, whose tokens are given, and wraps each list or map literal and each value of a
/// `set` in a call that makes it mutable.
pub fn copy(file: &Arc<SourceFile>, span: Range<usize>, tokens: &[Spanned], to: &mut Derived) {
    let mut copied = span.start;
    // For each open bracket, whether it starts a literal and not a subscript.
    let mut open_are_literals = Vec::new();
    let mut insert = |text: &str, at: usize, token: &Range<usize>| {
        to.copy(file, std::mem::replace(&mut copied, at)..at);
        to.write(text, file, token.clone());
    };
    let mut is_in_set = false;
    let mut is_assigning = false;
    for ((previous, _), (token, at)) in tokens.iter().zip(tokens.iter().skip(1)) {
        match token {
            Token::Ident("set") if matches!(previous, Token::BlockStart) => is_in_set = true,
            Token::Pipe => is_in_set = false,
            Token::Assign if std::mem::take(&mut is_in_set) => {
                is_assigning = true;
                insert(&format!(" {}((", mutable::OF_ASSIGNED), at.end, at);
            }
            Token::BlockEnd => {
                is_in_set = false;
                if std::mem::take(&mut is_assigning) {
                    insert("))", at.start, at);
                }
            }
            Token::BracketOpen | Token::BraceOpen => {
                let is_literal = match previous {
                    Token::Ident(word) => BEFORE_A_VALUE.contains(word),
                    Token::Str(_) | Token::String(_) => false,
                    Token::ParenClose | Token::BracketClose | Token::BraceClose => false,
                    _ => true,
                };
                open_are_literals.push(is_literal);
                if is_literal {
                    insert(&format!(" {}(", mutable::OF_LITERAL), at.start, at);
                }
            }
            Token::BracketClose | Token::BraceClose if open_are_literals.pop() == Some(true) => {
                insert(")", at.end, at)
            }
            _ => {}
        }
    }
    to.copy(file, copied..span.end);
}
