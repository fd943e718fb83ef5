//! Reads a call's arguments by what its definition's parameters are.

use std::ops::RangeInclusive;

use super::cursor::Cursor;
use super::fragment;
use super::operand::{Literal, Operator};
use crate::lexer::{Lexicon, is_quoted, unquote};
use crate::source::Source;
use crate::{Error, Ratio, Result, column_list, pattern};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Param {
    Column(&'static str),
    Columns,
    /// A name for messages that need not be a column.
    Label,
    Operator,
    Value(&'static str),
    Values,
    Count(&'static str),
    MaxPercent,
    MinRatio,
    /// A percentage that is no share of rows, and so may pass 100.
    MaxChange,
    Age,
    Table,
    ParentColumns,
    LikePattern,
    Regex,
    Expression(&'static str),
    Type,
    /// Whatever a custom macro takes.
    Rest,
}

impl Param {
    pub fn name(self) -> &'static str {
        match self {
            Self::Column(name) | Self::Value(name) | Self::Count(name) | Self::Expression(name) => {
                name
            }
            Self::Columns => "columns",
            Self::Label => "label",
            Self::Operator => "operator",
            Self::Values => "values",
            Self::MaxPercent | Self::MaxChange => "max_percent",
            Self::MinRatio => "min_ratio",
            Self::Age => "max_age",
            Self::Table => "table",
            Self::ParentColumns => "table_columns",
            Self::LikePattern | Self::Regex => "pattern",
            Self::Type => "type",
            Self::Rest => "…",
        }
    }
}

/// What a constraint takes, and what to say when a call gives it something else.
pub struct Signature {
    pub params: &'static [Param],
    /// How many arguments a custom macro takes.
    pub arity: Option<RangeInclusive<usize>>,
    pub usage: Option<String>,
    /// Replaces the usage when there are too many arguments.
    pub help_for_surplus: Option<&'static str>,
}

impl Signature {
    /// How many of the `remaining` arguments belong to the parameter at `index`. A list takes all
    /// that the later parameters do not need.
    fn items_taken(&self, index: usize, remaining: usize) -> usize {
        let spare = remaining.saturating_sub(self.params.len() - index - 1);
        match self.params[index] {
            Param::Rest => spare,
            Param::Columns if !self.params.contains(&Param::ParentColumns) => spare.max(1),
            Param::Values => spare.max(1),
            _ => 1,
        }
    }

    fn wrong_count(&self, name: &str, takes: RangeInclusive<usize>, given: usize) -> Error {
        let takes = match takes.into_inner() {
            (1, 1) => "1 argument".to_owned(),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        self.misused(name, &format!("takes {takes}, not {given}"))
    }

    pub fn misused(&self, name: &str, complaint: &str) -> Error {
        Error {
            help: self.usage.clone(),
            ..Error::new(format!("`{name}` {complaint}")).at(name)
        }
    }
}

/// A call's arguments, sorted by what they are. Each list keeps the order in which they were
/// written.
#[derive(Debug, Clone, Default)]
pub struct Args {
    pub columns: Vec<String>,
    pub label: Option<String>,
    pub operator: Operator,
    pub values: Vec<Literal>,
    pub counts: Vec<u64>,
    pub tolerance: Option<Ratio>,
    pub table: Option<Source>,
    pub parent_columns: Vec<String>,
    pub expression: Option<String>,
    /// A whole query, whose rows are failures.
    pub query: Option<String>,
    /// A pattern, a type, an age or the name of a custom macro.
    pub text: String,
}

impl Args {
    pub(crate) fn parse(cursor: &mut Cursor, name: &str, of: &Signature) -> Result<Self> {
        let items = items(cursor, of.params, name)?;
        let wrong_count = |takes: RangeInclusive<usize>| of.wrong_count(name, takes, items.len());
        if let Some(arity) = &of.arity
            && !arity.contains(&items.len())
        {
            return Err(wrong_count(arity.clone()));
        }
        let one_for_each_param = of.params.len()..=of.params.len();
        let mut args = Self::default();
        let mut rest = items.as_slice();
        for (index, &param) in of.params.iter().enumerate() {
            let Some((own, after)) = rest.split_at_checked(of.items_taken(index, rest.len()))
            else {
                return Err(wrong_count(one_for_each_param));
            };
            if index + 1 == of.params.len() && !after.is_empty() {
                let error = wrong_count(one_for_each_param);
                return Err(match of.help_for_surplus {
                    Some(help) => error.help(help),
                    None => error,
                });
            }
            for item in own {
                args.read(param, item, own.len() == 1, cursor.lexicon)?;
            }
            rest = after;
        }
        if of.params.contains(&Param::ParentColumns)
            && args.columns.len() != args.parent_columns.len()
        {
            return Err(Error::new(format!(
                "`{name}` needs as many columns in the parent as in the key"
            ))
            .at(name));
        }
        Ok(args)
    }

    fn read(&mut self, param: Param, item: &str, alone: bool, lexicon: Lexicon) -> Result<()> {
        let text = if is_quoted(item, '\'') {
            unquote(item)
        } else {
            item.to_owned()
        };
        let needs = |what: &str| {
            Error::new(format!("`{}` must be {what}, not `{item}`", param.name())).at(item)
        };
        match param {
            Param::Column(_) => self.columns.push(unquote(&text)),
            Param::Columns => self.columns.extend(columns(item)?),
            Param::ParentColumns => self.parent_columns.extend(columns(item)?),
            Param::Label => self.label = Some(unquote(&text)),
            Param::Operator => self.operator = Operator::parse(&text)?,
            Param::Value(_) => self.values.push(Literal::value(item)?),
            Param::Values => self.values.extend(values(item, alone)?),
            Param::Rest => self.values.push(Literal::parse(item)),
            Param::Count(_) => {
                let count = text
                    .parse::<i64>()
                    .ok()
                    .and_then(|count| u64::try_from(count).ok());
                self.counts
                    .push(count.ok_or_else(|| needs("a whole number"))?);
            }
            Param::MaxPercent => {
                let share = Ratio::from_percent(&text).filter(|share| share.complement().is_some());
                self.tolerance = Some(share.ok_or_else(|| needs("a number from 0 to 100"))?);
            }
            Param::MaxChange => {
                self.tolerance =
                    Some(Ratio::from_percent(&text).ok_or_else(|| needs("a percentage"))?)
            }
            Param::MinRatio => {
                let share = Ratio::from_fraction(&text).and_then(Ratio::complement);
                self.tolerance = Some(share.ok_or_else(|| needs("a number from 0 to 1"))?);
            }
            Param::Age => {
                self.counts
                    .push(seconds(&text).ok_or_else(|| needs("an age such as 30m, 24h or 7d"))?);
                self.text = text;
            }
            Param::Table => self.table = Some(Source::parse(&text)?),
            Param::LikePattern | Param::Regex if is_quoted(item, '"') => {
                let help = "put the pattern in single quotes, with any double quotes that belong to it inside them";
                return Err(Error::new(
                    "these double quotes may or may not be part of the pattern",
                )
                .at(item)
                .help(help));
            }
            Param::LikePattern => self.text = text,
            Param::Regex => {
                pattern::validate(&text).map_err(|error| error.at(item))?;
                self.text = text;
            }
            Param::Expression(_) => self.expression = Some(fragment::checked(&text, lexicon)?),
            Param::Type => self.text = fragment::checked(&text, lexicon)?,
        }
        Ok(())
    }
}

/// The text of each argument. Leaves the cursor after the closing parenthesis.
fn items<'a>(cursor: &mut Cursor<'a>, params: &[Param], name: &str) -> Result<Vec<&'a str>> {
    let mut items = Vec::new();
    while !(items.is_empty() && cursor.eat(')')) {
        let item = match params.get(items.len()) {
            Some(Param::LikePattern | Param::Regex) => cursor.pattern(),
            Some(Param::Expression(_) | Param::Type) => cursor.sql()?,
            _ => cursor.item()?,
        };
        let closed = cursor.eat(')');
        if !closed && !cursor.eat(',') {
            return Err(Error::new(format!("`{name}(` has no closing parenthesis"))
                .at(name)
                .help(
                    "an argument with a lone bracket or quote in it needs single quotes around it",
                ));
        }
        items.push(plain(item)?);
        if closed {
            break;
        }
    }
    Ok(items)
}

/// Refuses an argument that would be read as something that its writer did not mean.
fn plain(item: &str) -> Result<&str> {
    if item.is_empty() {
        return Err(Error::new("an argument is empty").help("write '' for empty text"));
    }
    if item.starts_with(['‘', '’', '“', '”', '„']) {
        return Err(Error::new("these are typographic quotes")
            .at(item)
            .help("use straight single quotes"));
    }
    Ok(item)
}

/// The members of `[a, b]` or `(a, b)`.
fn bracketed(item: &str) -> Result<Option<Vec<&str>>> {
    let inner = item
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    let Some(inner) = inner.or_else(|| item.strip_prefix('(')?.strip_suffix(')')) else {
        return Ok(None);
    };
    let mut cursor = Cursor {
        rest: inner.trim(),
        lexicon: Lexicon::default(),
    };
    let mut members = vec![plain(cursor.item()?)?];
    while cursor.eat(',') && !cursor.rest.is_empty() {
        members.push(plain(cursor.item()?)?);
    }
    if cursor.rest.is_empty() {
        Ok(Some(members))
    } else {
        Err(Error::new(format!("`{item}` is not a list")).at(item))
    }
}

fn columns(item: &str) -> Result<Vec<String>> {
    match bracketed(item)? {
        Some(members) => Ok(members
            .into_iter()
            .map(|member| unquote(&unquote(member)))
            .collect()),
        None if is_quoted(item, '\'') => column_list(&unquote(item)),
        None => column_list(item),
    }
}

fn values(item: &str, alone: bool) -> Result<Vec<Literal>> {
    let only = Literal::value(item)?;
    match bracketed(item)? {
        Some(members) => members.into_iter().map(Literal::value).collect(),
        None if alone && only.quoted => Ok(only
            .text
            .split(',')
            .map(|text| Literal {
                text: text.trim().to_owned(),
                quoted: true,
            })
            .collect()),
        None => Ok(vec![only]),
    }
}

fn seconds(age: &str) -> Option<u64> {
    let (number, unit) = age.split_at(age.find(|ch: char| !ch.is_ascii_digit())?);
    let unit = match unit.trim().to_lowercase().as_str() {
        "s" | "second" | "seconds" => 1,
        "m" | "min" | "minute" | "minutes" => 60,
        "h" | "hour" | "hours" => 3600,
        "d" | "day" | "days" => 86_400,
        "w" | "week" | "weeks" => 604_800,
        _ => return None,
    };
    Some(u64::from(number.parse::<u32>().ok()?) * unit)
}
