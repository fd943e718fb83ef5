//! The grammar `name(args) [on batch] [per col, …] [keep first|last by col, …] [coverage N%]
//! [where SQL]`.

use super::parsed::{Keep, Rule};
use crate::catalogue::{self, Custom, Definition, Family};
use crate::grammar::{Args, Cursor, Param, Signature, fragment};
use crate::lexer::{Lexicon, Token, TokenKind};
use crate::{Error, Ratio, Result, brackets};

/// Far above any constraint that a person writes, and small enough to refuse a runaway one at once.
const MAX_RULE_BYTES: usize = 1 << 20;

impl Rule {
    /// Reads a built-in constraint written for DuckDB.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with(text, &[], Lexicon::default())
    }

    pub fn parse_with(text: &str, customs: &[Custom], lexicon: Lexicon) -> Result<Self> {
        if text.len() > MAX_RULE_BYTES {
            return Err(Error::new("a constraint may be at most 1 MiB long"));
        }
        let text = text.trim();
        let mut cursor = Cursor {
            rest: text,
            lexicon,
        };
        let name = cursor.word();
        if name.is_empty() {
            return Err(
                Error::new("a constraint is missing here").help("write one such as `not_null(id)`")
            );
        }
        let custom = customs
            .iter()
            .find(|custom| custom.name.eq_ignore_ascii_case(name));
        let definition = match custom {
            Some(custom) => custom.definition(),
            None => catalogue::find(name, customs)?,
        };
        let signature = signature(definition, custom);
        if !cursor.eat('(') {
            return Err(signature.misused(name, "needs its arguments in parentheses"));
        }
        let mut args = Args::parse(&mut cursor, name, &signature)?;
        if let Some(custom) = custom {
            args.text.clone_from(&custom.macro_name);
        }
        let mut rule = Self::new(text.to_owned(), definition, args);
        rule.read_clauses(cursor.rest, name, lexicon)?;
        Ok(rule)
    }

    fn read_clauses(&mut self, text: &str, name: &str, lexicon: Lexicon) -> Result<()> {
        let tokens = fragment::tokens(text, lexicon)?;
        let mut rest = tokens.as_slice();
        if rest.last().is_some_and(|last| last.is(";")) {
            rest = &rest[..rest.len() - 1];
        }
        while let [keyword, after @ ..] = rest {
            if self.definition.family == Family::Schema {
                return Err(
                    Error::new(format!("`{name}` judges no rows, so it takes no clause"))
                        .at(&text[keyword.span.start..]),
                );
            }
            rest = if keyword.is("per") && self.per.is_empty() {
                self.read_per(text, after, name)?
            } else if keyword.is("on") && !self.on_batch {
                self.read_on_batch(after, name)?
            } else if keyword.is("coverage") && !self.has_coverage {
                self.has_coverage = true;
                self.read_coverage(after, name)?
            } else if keyword.is("keep") && self.keep.is_none() {
                self.read_keep(text, after, name)?
            } else if keyword.is("where") {
                if !self.definition.takes_filter() {
                    return Err(Error::new(format!(
                        "`{name}` compares whole tables, so it takes no `where`"
                    ))
                    .at("where"));
                }
                self.filter = Some(read_filter(text, after, lexicon)?);
                &[]
            } else {
                return Err(Error::new(format!("unexpected `{}` after `{name}(…)`", keyword.text))
                    .at(&text[keyword.span.start..])
                    .help("a line holds one constraint: `name(args) [on batch] [per col, …] [coverage N%] [where SQL]`")
                    .suggest(keyword.text, ["per", "keep", "coverage", "where"].into_iter().filter(|word| !keyword.is(word))));
            };
        }
        Ok(())
    }

    fn read_on_batch<'t, 'a>(
        &mut self,
        tokens: &'t [Token<'a>],
        name: &str,
    ) -> Result<&'t [Token<'a>]> {
        let Some((_, rest)) = tokens.split_first().filter(|(word, _)| word.is("batch")) else {
            return Err(Error::new("`on` needs `batch`")
                .at("on")
                .help("write `on batch`"));
        };
        if self.definition.family == Family::Row {
            return Err(Error::new(format!("`{name}` does not take `on batch`"))
                .at("on")
                .help("as a `@constraint`, a row constraint judges the batch already"));
        }
        self.on_batch = true;
        Ok(rest)
    }

    fn read_per<'t, 'a>(
        &mut self,
        text: &str,
        tokens: &'t [Token<'a>],
        name: &str,
    ) -> Result<&'t [Token<'a>]> {
        if matches!(self.definition.family, Family::Row | Family::Whole) {
            return Err(Error::new(format!("`{name}` does not take `per`"))
                .at("per")
                .help("`per` judges a set constraint, such as `unique` or `sequential`, inside each group"));
        }
        let (columns, rest) = self.read_columns(text, tokens, "per")?;
        self.per = columns;
        Ok(rest)
    }

    fn read_keep<'t, 'a>(
        &mut self,
        text: &str,
        tokens: &'t [Token<'a>],
        name: &str,
    ) -> Result<&'t [Token<'a>]> {
        if self.definition.family != Family::Key {
            return Err(Error::new(format!("`{name}` does not take `keep`"))
                .at("keep")
                .help("it applies to `unique`, `composite_unique` and `primary_key`"));
        }
        if !starts_keep(tokens) {
            return Err(
                Error::new("`keep` needs `first by` or `last by`, and columns")
                    .at("keep")
                    .help("write `keep last by updated_at`"),
            );
        }
        let (by, rest) = self.read_columns(text, &tokens[2..], "keep")?;
        let last = tokens[0].is("last");
        self.keep = Some(Keep { last, by });
        Ok(rest)
    }

    /// The columns of a `clause`, and the tokens after them.
    fn read_columns<'t, 'a>(
        &mut self,
        text: &str,
        mut tokens: &'t [Token<'a>],
        clause: &str,
    ) -> Result<(Vec<String>, &'t [Token<'a>])> {
        let mut columns = Vec::new();
        loop {
            let Some(first) = tokens.first() else {
                return Err(Error::new(format!("`{clause}` needs a column")).at(clause));
            };
            let length = match first.kind {
                TokenKind::String => 1,
                _ => operand_length(tokens),
            };
            let Some(last) = tokens[..length].last() else {
                let message = format!("`{clause}` needs a column, not `{}`", first.text);
                return Err(Error::new(message).at(clause));
            };
            let written = &text[first.span.start..last.span.end];
            columns.extend(self.args.column_list(written)?);
            match &tokens[length..] {
                [comma, more @ ..] if comma.is(",") => tokens = more,
                rest => return Ok((columns, rest)),
            }
        }
    }

    fn read_coverage<'t, 'a>(
        &mut self,
        tokens: &'t [Token<'a>],
        name: &str,
    ) -> Result<&'t [Token<'a>]> {
        if !matches!(self.definition.family, Family::Row | Family::Key) {
            return Err(Error::new(format!("`{name}` does not take `coverage`"))
                .at("coverage")
                .help(
                    "it applies to row constraints, `unique`, `composite_unique` and `primary_key`",
                ));
        }
        // The sign is required: `coverage 0.99` could mean 99% as well as 0.99%.
        if let [number, sign, rest @ ..] = tokens
            && sign.is("%")
            && let Some(tolerance) = Ratio::from_percent(number.text).and_then(Ratio::complement)
        {
            self.tolerance = tolerance;
            return Ok(rest);
        }
        Err(Error::new("`coverage` needs a percentage from 0% to 100%")
            .at("coverage")
            .help("write `coverage 99.5%`"))
    }
}

/// Whether these are the words that follow `keep`.
fn starts_keep(tokens: &[Token]) -> bool {
    matches!(tokens, [end, by, ..] if end.is_any(&["first", "last"]) && by.is("by"))
}

/// How many of the tokens make up the operand that they start with: a name or brackets, and then
/// any fields, subscripts and arguments.
fn operand_length(tokens: &[Token]) -> usize {
    let mut length = usize::from(tokens.first().is_some_and(|first| first.name().is_some()));
    loop {
        length += match &tokens[length..] {
            [dot, field, ..]
                if length > 0 && dot.is_any(&[".", "::"]) && field.name().is_some() =>
            {
                2
            }
            [open, inside @ ..] if open.is_any(&["(", "["]) => match brackets::closing(inside) {
                Some(close) => close + 2,
                None => return length,
            },
            _ => return length,
        };
    }
}

fn read_filter(text: &str, tokens: &[Token], lexicon: Lexicon) -> Result<String> {
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
        return Err(Error::new("`where` needs a condition").at("where"));
    };
    if let [.., keyword, _, sign] = tokens
        && keyword.is("coverage")
        && sign.is("%")
    {
        return Err(Error::new("`coverage` must come before `where`")
            .at(&text[keyword.span.start..sign.span.end]));
    }
    if let [.., before, keyword, column] = tokens
        && keyword.is("per")
        && column.name().is_some()
        && !column.is_any(&["isnull", "notnull"])
        && !fragment::needs_operand(before)
    {
        return Err(Error::new("`per` must come before `where`").at(&text[keyword.span.start..]));
    }
    if let [.., on, batch] = tokens
        && on.is("on")
        && batch.is("batch")
    {
        return Err(Error::new("`on batch` must come before `where`").at(&text[on.span.start..]));
    }
    let is_keep = |at: &usize| tokens[*at].is("keep") && starts_keep(&tokens[at + 1..]);
    if let Some(at) = (0..tokens.len()).find(is_keep) {
        return Err(
            Error::new("`keep` must come before `where`").at(&text[tokens[at].span.start..])
        );
    }
    fragment::checked(&text[first.span.start..last.span.end], lexicon)
}

fn signature(definition: &'static Definition, custom: Option<&Custom>) -> Signature {
    let usage = match definition.example.call {
        "" => None,
        call => Some(format!(
            "the form is `{}`, as in `{call}`",
            definition.signature()
        )),
    };
    let is_single_key =
        definition.family == Family::Key && matches!(definition.params, [Param::Column(_)]);
    Signature {
        params: definition.params,
        arity: custom.map(|custom| custom.arity.clone()),
        usage,
        help_for_surplus: is_single_key
            .then_some("use `composite_unique` for a key of several columns"),
    }
}
