//! Rewrites a template so that minijinja reads it as Jinja does, and so that its lists, maps and
//! operators behave as Python's.

use std::ops::Range;
use std::sync::Arc;

use minijinja::machinery::{Token, tokenize};

use super::infix;
use super::python::{mutable, operators};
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

/// Text to put in the place of a span, which may be empty.
struct Edit {
    span: Range<usize>,
    text: String,
    /// What an error in the text points to.
    token: Range<usize>,
}

impl Edit {
    fn before(token: &Range<usize>, text: String) -> Self {
        Self {
            span: token.start..token.start,
            ..Self::replacing(token, text)
        }
    }

    fn after(token: &Range<usize>, text: String) -> Self {
        Self {
            span: token.end..token.end,
            ..Self::replacing(token, text)
        }
    }

    fn replacing(token: &Range<usize>, text: String) -> Self {
        Self {
            span: token.clone(),
            text,
            token: token.clone(),
        }
    }
}

/// Rewrites a whole file. A syntax error is left in place, for the parser to report.
pub fn whole(file: &Arc<SourceFile>) -> SourceFile {
    let (tokens, _) = tokens(&file.text);
    // Where two calls open at one place, the one that is listed first is the outer.
    let mut edits = assignments(&tokens);
    edits.extend(operations(&file.text, &tokens));
    edits.extend(literals(&tokens));
    edits.extend(spellings(&file.text, &tokens));
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let mut prepared = Derived::default();
    let mut copied = 0;
    for Edit { span, text, token } in edits {
        prepared.copy(file, copied..span.start);
        prepared.write(&text, file, token);
        copied = span.end;
    }
    prepared.copy(file, copied..file.text.len());
    prepared.into_file(&file.path)
}

/// Wraps the value of each `set` in a call that makes it mutable.
fn assignments(tokens: &[Spanned]) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut is_in_set = false;
    let mut is_assigning = false;
    for [(previous, _), (token, at)] in tokens.array_windows() {
        match token {
            Token::Ident("set") if matches!(previous, Token::BlockStart) => is_in_set = true,
            Token::Pipe => is_in_set = false,
            Token::Assign if std::mem::take(&mut is_in_set) => {
                is_assigning = true;
                edits.push(Edit::after(at, format!(" {}((", mutable::OF_ASSIGNED)));
            }
            Token::BlockEnd => {
                is_in_set = false;
                if std::mem::take(&mut is_assigning) {
                    edits.push(Edit::before(at, "))".to_owned()));
                }
            }
            _ => {}
        }
    }
    edits
}

/// Turns `a + b` into a call with `a`, `'+'` and `b`.
fn operations(text: &str, tokens: &[Spanned]) -> Vec<Edit> {
    let bare: Vec<&Token> = tokens.iter().map(|(token, _)| token).collect();
    let mut edits = Vec::new();
    for operation in infix::operations(&bare) {
        let operator = &tokens[operation.operator].1;
        let (first, last) = operation.tokens.into_inner();
        edits.extend([
            Edit::before(&tokens[first].1, format!(" {}(", operators::APPLY)),
            Edit::replacing(operator, format!(", '{}', ", &text[operator.clone()])),
            Edit::after(&tokens[last].1, ")".to_owned()),
        ]);
    }
    edits
}

/// Wraps each list or map literal in a call that makes it mutable.
fn literals(tokens: &[Spanned]) -> Vec<Edit> {
    let mut edits = Vec::new();
    // For each open bracket, whether it starts a literal and not a subscript.
    let mut open_are_literals = Vec::new();
    for [(previous, _), (token, at)] in tokens.array_windows() {
        match token {
            Token::BracketOpen | Token::BraceOpen => {
                let is_literal = match previous {
                    Token::Ident(word) => BEFORE_A_VALUE.contains(word),
                    Token::Str(_) | Token::String(_) => false,
                    Token::ParenClose | Token::BracketClose | Token::BraceClose => false,
                    _ => true,
                };
                open_are_literals.push(is_literal);
                if is_literal {
                    edits.push(Edit::before(at, format!(" {}(", mutable::OF_LITERAL)));
                }
            }
            Token::BracketClose | Token::BraceClose if open_are_literals.pop() == Some(true) => {
                edits.push(Edit::after(at, ")".to_owned()));
            }
            _ => {}
        }
    }
    edits
}

/// Respells what Jinja takes, and minijinja refuses or reads in another way.
fn spellings(text: &str, tokens: &[Spanned]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for [(previous, previous_at), (token, at)] in tokens.array_windows() {
        match (previous, token) {
            // `{% if x: %}`
            (Token::Colon, Token::BlockEnd) => edits.push(Edit::replacing(previous_at, " ".into())),
            // minijinja's `do` takes nothing but a call.
            (Token::BlockStart, Token::Ident("do")) => {
                edits.push(Edit::replacing(at, "set __done =".to_owned()));
            }
            (_, Token::String(_)) => {
                let pieces = text[at.clone()].split(r"\\");
                let respelt = pieces.map(|piece| piece.replace("\\\n", "").replace(r"\/", r"\\/"));
                edits.push(Edit::replacing(at, Vec::from_iter(respelt).join(r"\\")));
            }
            _ => {}
        }
    }
    edits
}
