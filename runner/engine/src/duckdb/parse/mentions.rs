//! Finds where a query spells the names of its tables and files, so that they can be replaced.

use std::ops::Range;

use rowgate_constraints::analysis;
use rowgate_constraints::lexer::Token;

use super::tree::{self, Mention};
use crate::SqlResult;
use crate::duckdb::session::Session;

/// What the query reads by name, in the order of its text. `tokens` are the query's.
pub fn mentions(session: &Session, query: &str, tokens: &[Token]) -> SqlResult<Vec<Mention>> {
    let Some(Ok(reads)) = tree::parse(session, &[query])?.pop() else {
        // A PIVOT that finds its own columns has no tree.
        return Ok(mentions_in_tokens(tokens));
    };
    let mut mentions = Vec::new();
    for mention in reads.mentions {
        if let Some(span) = name_span(&mention, tokens) {
            mentions.push(Mention { span, ..mention });
        }
    }
    // The tree may hold a part of the query twice.
    mentions.sort_by_key(|mention| mention.span.start);
    mentions.dedup_by_key(|mention| mention.span.start);
    Ok(mentions)
}

/// The tree gives only where a table reference starts, which is at the alias in `alias: name`.
fn name_span(mention: &Mention, tokens: &[Token]) -> Option<Range<usize>> {
    let start = tokens.partition_point(|token| token.span.start < mention.span.start);
    let name = match &tokens[start..] {
        [_alias, colon, name @ ..] if colon.is(":") => name,
        name => name,
    };
    // A dot stands between each two parts.
    let last_part = name.get(2 * mention.name.parts.len() - 2)?;
    Some(name.first()?.span.start..last_part.span.end)
}

fn mentions_in_tokens(tokens: &[Token]) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for (name, span) in analysis::mentions(tokens) {
        let next = tokens.iter().find(|token| token.span.start >= span.end);
        let has_alias = next.is_some_and(analysis::starts_alias);
        mentions.push(Mention {
            name,
            span,
            has_alias,
        });
    }
    mentions
}
