//! Tells a template from plain SQL, which may hold braces in its strings, comments and structs.

use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::lexer::{Lexicon, Token, TokenKind};
use rowgate_constraints::problem::{Problem, Result};

use crate::{SourceFile, regex};

const OPENERS: [&str; 3] = ["{{", "{%", "{#"];

/// A struct as the key of a map, as in `MAP {{'a': 1}: 2}`.
static NESTED_STRUCT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^\{\{\s*(?:'[^']*'|"[^"]*"|\w+)\s*:"#));
/// A tag that starts with a call, or with one of the values that only a template has.
static USE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\{\{-?\s*(?:(\w+)(?:\.\w+)*\s*\(|(this|invocation_id|run_started_at)\b[\w.]*\s*[-}|~]|(target)\.\w)",
    )
});
static HIDDEN_DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)\{#-?\s*@\s*(?:constraint|audit|warning)\s*:?\s*\w+\s*\("));

pub fn has_tags(text: &str) -> bool {
    OPENERS.iter().any(|opener| text.contains(opener))
}

/// Whether a tag opens outside strings and comments, where SQL could not have one.
pub fn has_tags_in_code(text: &str, lexicon: Lexicon) -> bool {
    let opens_tag = |token: &Token| {
        let rest = &text[token.span.start..];
        OPENERS.iter().any(|opener| rest.starts_with(opener)) && !NESTED_STRUCT.is_match(rest)
    };
    // An apostrophe in a Jinja comment is an unclosed string to SQL.
    has_tags(text)
        && lexicon
            .code(text)
            .map_or(true, |tokens| tokens.iter().any(opens_tag))
}

/// In a string or a directive, only a tag that uses a known function makes a template. In a comment
/// none does.
pub fn is_template(text: &str, lexicon: Lexicon, is_known: impl Fn(&str) -> bool) -> bool {
    let uses_known_name = |token: &Token| {
        let is_directive = token.kind == TokenKind::LineComment
            && token
                .text
                .trim_start_matches(['-', ' ', '\t'])
                .starts_with('@');
        let mut uses = USE
            .captures_iter(token.text)
            .filter_map(|parts| parts.iter().skip(1).flatten().next());
        (is_directive || !token.is_comment()) && uses.any(|name| is_known(name.as_str()))
    };
    has_tags_in_code(text, lexicon)
        || lexicon
            .tokens(text)
            .unwrap_or_default()
            .iter()
            .any(uses_known_name)
}

pub fn refuse_hidden_directive(file: &SourceFile) -> Result<()> {
    let Some(found) = HIDDEN_DIRECTIVE.find(&file.text) else {
        return Ok(());
    };
    Err(Problem::new("a directive is not read in a `{# #}` comment")
        .help("write `-- @constraint: …`")
        .at(file.place(found.range())))
}
