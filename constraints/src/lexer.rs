//! Splits SQL into tokens with byte ranges, so that comments, strings and names are never mistaken
//! for each other.

use std::any::TypeId;
use std::ops::Range;

use sqlparser::dialect::BigQueryDialect;
use sqlparser::tokenizer::{Location, Token as Raw, Tokenizer, Whitespace};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    QuotedName,
    String,
    Number,
    LineComment,
    BlockComment,
    Symbol,
}

#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub span: Range<usize>,
}

impl Token<'_> {
    /// Whether this is the given keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol)
            && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.kind, TokenKind::LineComment | TokenKind::BlockComment)
    }

    /// The identifier that this token spells, if it is one.
    pub fn name(&self) -> Option<String> {
        match self.kind {
            TokenKind::Word => Some(self.text.to_owned()),
            TokenKind::QuotedName => Some(unquote(self.text)),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct LexError {
    pub message: String,
    pub offset: usize,
}

/// The lexical rules in which the engines differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Lexicon {
    /// Spark's strings: a backslash escapes in either kind of quotes, unless an `r` comes before
    /// them.
    pub backslash_escapes: bool,
}

impl sqlparser::dialect::Dialect for Lexicon {
    /// The tokenizer knows raw strings only as BigQuery's.
    fn dialect(&self) -> TypeId {
        if self.backslash_escapes {
            TypeId::of::<BigQueryDialect>()
        } else {
            TypeId::of::<Self>()
        }
    }

    fn is_delimited_identifier_start(&self, ch: char) -> bool {
        ch == '`' || ch == '"' && !self.backslash_escapes
    }

    fn is_identifier_start(&self, ch: char) -> bool {
        ch.is_ascii_alphabetic() || ch == '_' || (!ch.is_ascii() && !ch.is_whitespace())
    }

    fn is_identifier_part(&self, ch: char) -> bool {
        self.is_identifier_start(ch) || ch.is_ascii_digit() || ch == '$'
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        self.backslash_escapes
    }
}

impl Lexicon {
    /// Every token of `sql` but white space.
    pub fn tokens(self, sql: &str) -> Result<Vec<Token<'_>>, LexError> {
        // A lone carriage return ends a comment too. The swap keeps every offset.
        let lines = sql.replace('\r', "\n");
        let mut offsets = Offsets {
            rest: &lines,
            offset: 0,
            location: Location::new(1, 1),
        };
        let raw = Tokenizer::new(&self, &lines)
            .tokenize_with_location()
            .map_err(|error| LexError {
                message: error.message.to_lowercase(),
                offset: offsets.advance_to(error.location),
            })?;
        let mut tokens = Vec::new();
        for token in raw {
            let start = offsets.advance_to(token.span.start);
            let end = offsets.advance_to(token.span.end);
            let text = sql[start..end].trim_end_matches(['\r', '\n']);
            let kind = match token.token {
                Raw::Whitespace(Whitespace::SingleLineComment { .. }) => TokenKind::LineComment,
                Raw::Whitespace(Whitespace::MultiLineComment(_)) => TokenKind::BlockComment,
                Raw::Whitespace(_) => continue,
                Raw::Word(word) if word.quote_style.is_some() => TokenKind::QuotedName,
                // A constraint's own grammar names columns this way on every engine.
                Raw::DoubleQuotedString(_) => TokenKind::QuotedName,
                Raw::Word(_) => TokenKind::Word,
                Raw::Number(..) => TokenKind::Number,
                Raw::DollarQuotedString(_) => TokenKind::String,
                _ if text.ends_with('\'') => TokenKind::String,
                _ => TokenKind::Symbol,
            };
            tokens.push(Token {
                kind,
                text,
                span: start..start + text.len(),
            });
        }
        Ok(tokens)
    }

    /// The tokens of `sql` that are not comments.
    pub fn code(self, sql: &str) -> Result<Vec<Token<'_>>, LexError> {
        Ok(self
            .tokens(sql)?
            .into_iter()
            .filter(|token| !token.is_comment())
            .collect())
    }
}

/// Turns the tokenizer's rising lines and columns into byte offsets.
struct Offsets<'a> {
    rest: &'a str,
    offset: usize,
    location: Location,
}

impl Offsets<'_> {
    fn advance_to(&mut self, target: Location) -> usize {
        while self.location < target
            && let Some(ch) = self.rest.chars().next()
        {
            self.rest = &self.rest[ch.len_utf8()..];
            self.offset += ch.len_utf8();
            let Location { line, column } = self.location;
            self.location = if ch == '\n' {
                Location::new(line + 1, 1)
            } else {
                Location::new(line, column + 1)
            };
        }
        self.offset
    }
}

/// The byte offset of a line and column that the tokenizer gave for `sql`.
pub(crate) fn offset_of(sql: &str, location: Location) -> usize {
    Offsets {
        rest: sql,
        offset: 0,
        location: Location::new(1, 1),
    }
    .advance_to(location)
}

/// The length of the quoted piece that `text` starts with, where a doubled quote stands for one.
pub fn quoted_length(text: &str) -> Option<usize> {
    let quote = text
        .chars()
        .next()
        .filter(|ch| matches!(ch, '\'' | '"' | '`'))?;
    let mut end = 1;
    loop {
        end += text[end..].find(quote)? + 1;
        if !text[end..].starts_with(quote) {
            return Some(end);
        }
        end += 1;
    }
}

/// Whether all of `text` is one piece in the given quotes.
pub fn is_quoted(text: &str, quote: char) -> bool {
    text.starts_with(quote) && quoted_length(text) == Some(text.len())
}

/// `text` between two of `mark`, with each `mark` in it doubled. [`unquote`] undoes this.
pub fn quote(text: &str, mark: char) -> String {
    let escaped = text.replace(mark, &format!("{mark}{mark}"));
    format!("{mark}{escaped}{mark}")
}

/// A name as it is written in a constraint: in double quotes only where it needs them.
pub fn display_name(name: &str) -> String {
    let plain = name.starts_with(|ch: char| ch.is_alphabetic() || ch == '_')
        && name.chars().all(|ch| ch.is_alphanumeric() || ch == '_');
    if plain {
        name.to_owned()
    } else {
        quote(name, '"')
    }
}

/// The contents of `text` if it is one quoted piece, and otherwise `text` itself.
pub fn unquote(text: &str) -> String {
    if quoted_length(text) != Some(text.len()) {
        return text.to_owned();
    }
    let quote = &text[..1];
    text[1..text.len() - 1].replace(&quote.repeat(2), quote)
}

/// Splits `text` at each `separator` that is outside quotes and brackets, and trims the pieces.
pub fn split_outside_quotes(text: &str, separator: char) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut quoted_until = 0;
    for (at, ch) in text.char_indices() {
        match ch {
            _ if at < quoted_until => {}
            '\'' | '"' | '`' => {
                quoted_until = at + quoted_length(&text[at..]).unwrap_or(text.len())
            }
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ if ch == separator && depth == 0 => {
                pieces.push(text[start..at].trim());
                start = at + ch.len_utf8();
            }
            _ => {}
        }
    }
    pieces.push(text[start..].trim());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn comments(sql: &str) -> Vec<&str> {
        let tokens = Lexicon::default().tokens(sql).unwrap();
        tokens
            .into_iter()
            .filter(|token| token.kind == TokenKind::LineComment)
            .map(|token| token.text)
            .collect()
    }

    #[test]
    fn dashes_in_strings_and_names_are_no_comment() {
        let sql = r#"SELECT '-- a', "-- b", $$ -- c $$, $t$ ' -- d $t$, E'\' -- e', '\' /* /* */ -- f */ -- é"#;
        assert_eq!(comments(sql), ["-- é"]);
    }

    #[test]
    fn quoted_text_is_one_piece_and_reads_back() {
        let quoted = quote("a\", (b", '"');
        assert_eq!(unquote(&quoted), "a\", (b");
        let list = format!("{quoted}, f(c, d), 'open, e");
        assert_eq!(
            split_outside_quotes(&list, ','),
            [&quoted, "f(c, d)", "'open, e"]
        );
    }

    #[test]
    fn every_line_ending_ends_a_comment() {
        assert_eq!(
            comments("-- a\r-- b\r\n1+-- c\n2<-- d"),
            ["-- a", "-- b", "-- c", "-- d"]
        );
    }

    #[test]
    fn an_open_string_is_reported_where_it_starts() {
        assert_eq!(
            Lexicon::default()
                .tokens("SELECT\n é, 'x")
                .unwrap_err()
                .offset,
            12
        );
    }
}
