//! Reads a call's arguments by what its definition's parameters are.

use std::ops::RangeInclusive;

use super::cursor::Cursor;
use super::fragment;
use super::items::{bracketed, items, plain};
use super::literal::{Literal, Operator};
use super::metric::Metric;
use super::param::{Param, Signature};
use crate::lexer::{Lexicon, is_quoted, quoted_length, split_outside_quotes, unquote};
use crate::source::Source;
use crate::{Error, Ratio, Result, column_list, display_name, pattern};

#[derive(Debug, Clone)]
pub struct ExpectedColumn {
    pub name: String,
    pub sql_type: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Margin {
    /// Of the other table's sum.
    Share(Ratio),
    /// A number in plain digits.
    Amount(String),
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
    /// Those among all of the rule's columns that were written as a path or an expression. Each is
    /// one, unless the relation has a column of exactly that name.
    pub operands: Vec<String>,
    pub expected_columns: Vec<ExpectedColumn>,
    pub percentile: Option<Ratio>,
    pub margin: Option<Margin>,
    pub metric: Option<Metric>,
    pub deviations: Option<f64>,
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
        let mut args = Self::default();
        let mut rest = items.as_slice();
        for (index, &param) in of.params.iter().enumerate() {
            let Some((own, after)) = rest.split_at_checked(of.items_taken(index, rest.len()))
            else {
                return Err(wrong_count(of.usual_count()));
            };
            if index + 1 == of.params.len() && !after.is_empty() {
                let error = wrong_count(of.usual_count());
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

    /// The name by which the rule knows a column or an operand that was written so.
    pub(crate) fn column(&mut self, written: &str) -> String {
        let name = unquote(written);
        if name == written && display_name(&name) != name {
            self.operands.push(name.clone());
        }
        name
    }

    /// The names in `a, b`, `'a, b'` or `['a', 'b']`.
    pub(crate) fn column_list(&mut self, item: &str) -> Result<Vec<String>> {
        if let Some(members) = bracketed(item)? {
            let names = members.into_iter().map(without_single_quotes);
            return Ok(names.map(|name| self.column(&name)).collect());
        }
        let list = without_single_quotes(item);
        column_list(&list)?;
        let members = split_outside_quotes(&list, ',').into_iter();
        Ok(members.map(|member| self.column(member)).collect())
    }

    /// The other table, as a message names it.
    pub(crate) fn table_name(&self) -> String {
        self.table
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default()
    }

    /// One of the rule's columns as it could be written again.
    pub fn spelt(&self, name: &str) -> String {
        if self.operands.iter().any(|operand| operand == name) {
            name.to_owned()
        } else {
            display_name(name)
        }
    }

    /// Reads one argument. `alone` says that it is the only one that its parameter was given.
    fn read(&mut self, param: Param, item: &str, alone: bool, lexicon: Lexicon) -> Result<()> {
        let text = without_single_quotes(item);
        let needs = |what: &str| {
            Error::new(format!("`{}` must be {what}, not `{item}`", param.name())).at(item)
        };
        match param {
            Param::Column(_) => {
                let name = self.column(&text);
                self.columns.push(name);
            }
            Param::Columns => {
                let names = self.column_list(item)?;
                self.columns.extend(names);
            }
            Param::ParentColumn => {
                let name = self.column(&text);
                self.parent_columns.push(name);
            }
            Param::ParentColumns => {
                let names = self.column_list(item)?;
                self.parent_columns.extend(names);
            }
            Param::ExpectedColumns => {
                let members = bracketed(item)?.unwrap_or_else(|| split_outside_quotes(&text, ','));
                for member in members {
                    self.read_expected_column(plain(&without_single_quotes(member))?, lexicon)?;
                }
            }
            Param::Percentile => self.percentile = Some(percentile(&text)?),
            Param::Margin => {
                self.margin =
                    Some(margin(&text).ok_or_else(|| needs("a share such as 1%, or an amount"))?);
            }
            Param::Metric => {
                let (metric, column) = Metric::parse(&text)?;
                self.metric = Some(metric);
                if let Some(column) = column {
                    self.read(Param::Column("column"), plain(column)?, true, lexicon)?;
                }
            }
            Param::Deviations => {
                let number = text.parse::<f64>().ok();
                let positive = number.filter(|number| number.is_finite() && *number > 0.0);
                self.deviations = Some(positive.ok_or_else(|| needs("a number above zero"))?);
            }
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
            Param::LikePattern => {
                refuse_double_quotes(item)?;
                self.text = text;
            }
            Param::Regex => {
                refuse_double_quotes(item)?;
                pattern::validate(&text).map_err(|error| error.at(item))?;
                self.text = text;
            }
            Param::Expression(_) => self.expression = Some(fragment::checked(&text, lexicon)?),
            Param::Type => self.text = fragment::checked(&text, lexicon)?,
        }
        Ok(())
    }

    /// Reads `name` or `name TYPE`.
    fn read_expected_column(&mut self, item: &str, lexicon: Lexicon) -> Result<()> {
        let name_length = quoted_length(item).or_else(|| item.find(char::is_whitespace));
        let (name, sql_type) = item.split_at(name_length.unwrap_or(item.len()));
        let name = unquote(name);
        let is_same = |known: &ExpectedColumn| known.name.to_lowercase() == name.to_lowercase();
        if self.expected_columns.iter().any(is_same) {
            return Err(Error::new(format!("`{name}` is listed twice")).at(item));
        }
        let sql_type = match sql_type.trim() {
            "" => None,
            written => Some(fragment::checked(&without_single_quotes(written), lexicon)?),
        };
        self.expected_columns
            .push(ExpectedColumn { name, sql_type });
        Ok(())
    }
}

fn without_single_quotes(item: &str) -> String {
    if is_quoted(item, '\'') {
        unquote(item)
    } else {
        item.to_owned()
    }
}

fn margin(text: &str) -> Option<Margin> {
    if text.ends_with('%') {
        return Ratio::from_percent(text).map(Margin::Share);
    }
    let amount = Literal::parse(text).without_exponent();
    Ratio::from_fraction(&amount).map(|_| Margin::Amount(amount))
}

/// Refuses a pattern in double quotes, which could be meant as quotes or as its own characters.
fn refuse_double_quotes(pattern: &str) -> Result<()> {
    if !is_quoted(pattern, '"') {
        return Ok(());
    }
    let message = "these double quotes may or may not be part of the pattern";
    let help =
        "put the pattern in single quotes, with any double quotes that belong to it inside them";
    Err(Error::new(message).at(pattern).help(help))
}

fn percentile(text: &str) -> Result<Ratio> {
    let share = Ratio::from_percent(text).filter(|share| share.complement().is_some());
    let share = share.ok_or_else(|| {
        Error::new(format!(
            "`percent` must be a number from 0 to 100, not `{text}`"
        ))
        .at(text)
    })?;
    if !share.is_zero() && share.parts < share.whole / 100 && !text.ends_with('%') {
        return Err(
            Error::new(format!("`{text}` may be a fraction or a percentage"))
                .at(text)
                .help(format!(
                    "write 95 for the 95th percentile, or `{text}%` if that is meant"
                )),
        );
    }
    Ok(share)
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

/// The seconds in a time such as `30m` or `7 days`.
pub fn seconds(age: &str) -> Option<u64> {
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
