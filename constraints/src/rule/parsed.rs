//! The grammar `name(args) [per col, …] [keep first|last by col, …] [coverage N%] [where SQL]`.

use crate::catalogue::{self, Custom, Definition, Family};
use crate::grammar::{Args, Cursor, Param, Signature, fragment};
use crate::lexer::{Lexicon, Token, unquote};
use crate::{Error, Ratio, Result};

/// Far above any constraint that a person writes, and small enough to refuse a runaway one at once.
const MAX_RULE_BYTES: usize = 1 << 20;

/// One constraint as a user wrote it.
#[derive(Debug, Clone)]
pub struct Rule {
    pub text: String,
    pub definition: &'static Definition,
    pub args: Args,
    pub per: Vec<String>,
    /// The share of rows that may violate, from `coverage` or from a limit among the arguments.
    pub tolerance: Ratio,
    has_coverage: bool,
    pub filter: Option<String>,
    pub keep: Option<Keep>,
}

/// Which row of a repeated key is not flagged. A verdict ignores it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Keep {
    /// `keep last`, and not `keep first`.
    pub last: bool,
    pub by: Vec<String>,
}

impl Rule {
    /// A rule with no clauses.
    pub(super) fn new(text: String, definition: &'static Definition, args: Args) -> Self {
        let tolerance = args.tolerance.unwrap_or(Ratio::ZERO);
        Self {
            text,
            definition,
            args,
            per: Vec::new(),
            tolerance,
            has_coverage: false,
            filter: None,
            keep: None,
        }
    }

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

    /// Whether a failure is the fault of certain rows, so that the rest would pass without them.
    pub fn names_rows(&self) -> bool {
        matches!(self.definition.family, Family::Row | Family::Key)
    }

    /// The tolerance, unless the rule says nothing about one.
    pub fn stated_tolerance(&self) -> Option<Ratio> {
        (self.has_coverage || !self.tolerance.is_zero()).then_some(self.tolerance)
    }

    /// The SQL expressions that the user wrote into this rule.
    pub fn expressions(&self) -> impl Iterator<Item = &str> {
        self.args
            .expression
            .iter()
            .chain(&self.filter)
            .map(String::as_str)
    }

    fn read_clauses(&mut self, text: &str, name: &str, lexicon: Lexicon) -> Result<()> {
        let tokens = fragment::tokens(text, lexicon)?;
        let mut rest = tokens.as_slice();
        if rest.last().is_some_and(|last| last.is(";")) {
            rest = &rest[..rest.len() - 1];
        }
        while let [keyword, after @ ..] = rest {
            rest = if keyword.is("per") && self.per.is_empty() {
                self.read_per(after, name)?
            } else if keyword.is("coverage") && !self.has_coverage {
                self.has_coverage = true;
                self.read_coverage(after, name)?
            } else if keyword.is("keep") && self.keep.is_none() {
                self.read_keep(after, name)?
            } else if keyword.is("where") {
                if self.definition.params.contains(&Param::MaxChange) {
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
                    .help("a line holds one constraint: `name(args) [per col, …] [coverage N%] [where SQL]`")
                    .suggest(keyword.text, ["per", "keep", "coverage", "where"].into_iter().filter(|word| !keyword.is(word))));
            };
        }
        Ok(())
    }

    fn read_per<'t, 'a>(&mut self, tokens: &'t [Token<'a>], name: &str) -> Result<&'t [Token<'a>]> {
        if matches!(self.definition.family, Family::Row | Family::Whole) {
            return Err(Error::new(format!("`{name}` does not take `per`"))
                .at("per")
                .help("`per` judges a set constraint, such as `unique` or `sequential`, inside each group"));
        }
        let (columns, rest) = read_columns(tokens, "per")?;
        self.per = columns;
        Ok(rest)
    }

    fn read_keep<'t, 'a>(
        &mut self,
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
        let (by, rest) = read_columns(&tokens[2..], "keep")?;
        let last = tokens[0].is("last");
        self.keep = Some(Keep { last, by });
        Ok(rest)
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

/// The columns of a `clause`, and the tokens after them.
fn read_columns<'t, 'a>(
    mut tokens: &'t [Token<'a>],
    clause: &str,
) -> Result<(Vec<String>, &'t [Token<'a>])> {
    let mut columns = Vec::new();
    loop {
        let [column, rest @ ..] = tokens else {
            return Err(Error::new(format!("`{clause}` needs a column")).at(clause));
        };
        match column.name() {
            Some(name) => columns.push(name),
            None if column.text.starts_with('\'') => {
                columns.extend(crate::column_list(&unquote(column.text))?)
            }
            None => {
                let message = format!("`{clause}` needs a column, not `{}`", column.text);
                return Err(Error::new(message).at(clause));
            }
        }
        match rest {
            [comma, more @ ..] if comma.is(",") => tokens = more,
            _ => return Ok((columns, rest)),
        }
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
