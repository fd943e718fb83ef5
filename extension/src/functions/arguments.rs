//! Reads the arguments of a `rowgate.` table function as a relation and rules.

use std::collections::BTreeSet;

use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::unquote;
use rowgate_constraints::profile::Accuracy;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Rule, column_list, display_name};

use super::customs;
use crate::Result;

/// How many texts [`Call::read`] takes.
pub const ARGUMENTS: usize = 7;

pub struct Call {
    /// The function's name, for messages.
    pub function: String,
    pub relation: Source,
    pub rules: Vec<Rule>,
    pub request: Request,
    /// In a call from the Python package, the tables that are data frames in memory.
    pub frames: Option<Vec<Source>>,
}

/// What a call returns.
#[derive(Clone, Copy)]
pub enum Request {
    Profile(Accuracy),
    Verdicts,
    /// The verdicts, or an error if any is a failure.
    EnforcedVerdicts,
    /// Every row, with the rules that it fails.
    FlaggedRows,
    /// The same, with each row's position.
    NumberedRows,
    /// The ids of the rows that fail, with the rules that each fails.
    FailingIds,
    /// Every row, unchecked.
    Rows,
    /// Every row, or an error if any verdict is a failure.
    CheckedRows,
    Violations,
    RepeatedKeys {
        top: Option<u64>,
    },
    KeySummary,
}

impl Call {
    /// The texts are the function's name, the relation, the subject's type, the subject, a filter,
    /// an amount and the frames. The probe of the [`Self::custom_names`] must have been bound.
    pub fn read(texts: &[Option<String>]) -> Result<Self> {
        let arguments = Arguments::read(texts)?;
        let relation = arguments.required(arguments.relation, "a table or a file")?;
        let relation = Source::parse(relation).map_err(|error| error.to_string())?;
        let (request, rules) = arguments.request()?;
        let parse =
            |text: &String| customs::parse(text).map_err(|error| format!("{text}: {error}"));
        Ok(Self {
            function: arguments.function.to_owned(),
            relation,
            rules: rules.iter().map(parse).collect::<Result<_>>()?,
            request,
            frames: arguments.frames.map(read_frames).transpose()?,
        })
    }

    /// The relation, and then each other table that the rules name.
    pub fn sources(&self) -> Vec<&Source> {
        let mut sources = vec![&self.relation];
        for parent in self
            .rules
            .iter()
            .filter_map(|rule| rule.args.table.as_ref())
        {
            if !sources.iter().any(|source| is_same(source, parent)) {
                sources.push(parent);
            }
        }
        sources
    }

    /// The names of the call's constraints that are not built in.
    pub fn custom_names(texts: &[Option<String>]) -> Result<BTreeSet<String>> {
        let (_, rules) = Arguments::read(texts)?.request()?;
        Ok(rules
            .iter()
            .filter_map(|rule| customs::name(rule))
            .collect())
    }
}

/// DuckDB ignores the case of a table's name.
pub fn is_same(left: &Source, right: &Source) -> bool {
    match (left, right) {
        (Source::Table(left), Source::Table(right)) => {
            left.sql(&DuckDb).eq_ignore_ascii_case(&right.sql(&DuckDb))
        }
        _ => left == right,
    }
}

fn read_frames(names: &str) -> Result<Vec<Source>> {
    let names = list(names).ok_or("the frames must be a list of names")?;
    let parse = |name: &String| Source::parse(name).map_err(|error| error.to_string());
    names.iter().map(parse).collect()
}

/// A call's arguments as text. `None` is NULL.
struct Arguments<'a> {
    function: &'a str,
    relation: Option<&'a str>,
    subject_type: Option<&'a str>,
    /// The constraints or the key's columns.
    subject: Option<&'a str>,
    filter: Option<&'a str>,
    /// The function's one further argument, such as `coverage` or `top`.
    amount: Option<&'a str>,
    frames: Option<&'a str>,
}

impl<'a> Arguments<'a> {
    fn read(texts: &'a [Option<String>]) -> Result<Self> {
        let [
            function,
            relation,
            subject_type,
            subject,
            filter,
            amount,
            frames,
        ] = texts
        else {
            return Err(format!("a call has {ARGUMENTS} arguments"));
        };
        Ok(Self {
            function: function.as_deref().unwrap_or_default(),
            relation: relation.as_deref(),
            subject_type: subject_type.as_deref(),
            subject: subject.as_deref(),
            filter: filter.as_deref(),
            amount: amount.as_deref(),
            frames: frames.as_deref(),
        })
    }

    /// What is asked for, and the text of the rules that it takes. A function on a key gets text
    /// too, because `rowgate_message` is given its rule as text.
    fn request(&self) -> Result<(Request, Vec<String>)> {
        match self.function {
            "profile" => Ok((Request::Profile(self.accuracy()), Vec::new())),
            "validate" => Ok((Request::Verdicts, self.constraints()?)),
            "enforce" => Ok((Request::EnforcedVerdicts, self.constraints()?)),
            "flag" => Ok((Request::FlaggedRows, self.constraints()?)),
            "numbered_rows" => Ok((Request::NumberedRows, self.constraints()?)),
            "failing_ids" => Ok((Request::FailingIds, self.constraints()?)),
            "rows" => Ok((Request::Rows, Vec::new())),
            "checked" => Ok((Request::CheckedRows, self.constraints()?)),
            "violations" => Ok((Request::Violations, self.constraints()?)),
            "duplicates" => {
                let rule = format!("composite_unique({})", self.key()?);
                Ok((
                    Request::RepeatedKeys { top: self.top()? },
                    self.filtered(rule),
                ))
            }
            "duplicate_percent" => {
                let key = self.key()?;
                let limit = number(self.required(self.amount, "a max_percent")?)?;
                let rule = format!("duplicate_percent({key}, {limit})");
                Ok((Request::KeySummary, self.filtered(rule)))
            }
            _ => {
                let key = self.key()?;
                let percent = coverage(self.required(self.amount, "a coverage")?)?;
                let rule = format!("composite_unique({key}) coverage {percent}%");
                Ok((Request::KeySummary, self.filtered(rule)))
            }
        }
    }

    fn required<'t>(&self, text: Option<&'t str>, what: &str) -> Result<&'t str> {
        text.ok_or_else(|| format!("rowgate.{} needs {what}, not NULL", self.function))
    }

    /// The members of the subject if it is a list, and otherwise what `read_text` makes of it.
    fn items(&self, what: &str, read_text: fn(&str) -> Result<Vec<String>>) -> Result<Vec<String>> {
        let subject = self.required(self.subject, what)?;
        if !self.required(self.subject_type, what)?.ends_with(']') {
            return read_text(subject);
        }
        list(subject)
            .filter(|items| !items.is_empty())
            .ok_or_else(|| format!("rowgate.{} needs {what}, not {subject}", self.function))
    }

    fn constraints(&self) -> Result<Vec<String>> {
        self.items("constraints", |text| Ok(vec![text.to_owned()]))
    }

    /// The key's columns, as a constraint lists them.
    fn key(&self) -> Result<String> {
        let names = self.items("column names", |text| {
            column_list(text).map_err(|error| error.to_string())
        })?;
        let names: Vec<String> = names
            .iter()
            .map(|name| display_name(&unquote(name)))
            .collect();
        Ok(names.join(", "))
    }

    fn filtered(&self, rule: String) -> Vec<String> {
        match self.filter {
            Some(filter) => vec![format!("{rule} where {filter}")],
            None => vec![rule],
        }
    }

    fn accuracy(&self) -> Accuracy {
        match self.amount {
            None => Accuracy::AsNeeded,
            Some("true") => Accuracy::Exact,
            Some(_) => Accuracy::Estimate,
        }
    }

    fn top(&self) -> Result<Option<u64>> {
        let Some(top) = self.amount else {
            return Ok(None);
        };
        top.parse()
            .map(Some)
            .map_err(|_| format!("top must be a whole number, not {top}"))
    }
}

fn number(text: &str) -> Result<&str> {
    text.parse::<f64>()
        .map(|_| text)
        .map_err(|_| format!("`{text}` is not a number"))
}

fn coverage(text: &str) -> Result<&str> {
    match number(text)?.parse::<f64>() {
        Ok(share) if share > 0.0 && share <= 1.0 => Err(format!(
            "coverage is a percentage, so {text} would let almost every row repeat; write 100 for all rows"
        )),
        _ => Ok(text),
    }
}

/// The members of a list as DuckDB casts it to text, or `None` if one is NULL. A member that holds
/// punctuation is in single quotes, with a backslash before each quote or backslash of its own.
fn list(text: &str) -> Option<Vec<String>> {
    let mut rest = text
        .strip_prefix('[')?
        .strip_suffix(']')?
        .chars()
        .peekable();
    let mut members = Vec::new();
    while rest.peek().is_some() {
        let mut member = String::new();
        if rest.next_if_eq(&'\'').is_some() {
            while let Some(ch) = rest.next().filter(|ch| *ch != '\'') {
                member.push(if ch == '\\' { rest.next()? } else { ch });
            }
            rest.next();
        } else {
            member.extend(rest.by_ref().take_while(|ch| *ch != ','));
            if member == "NULL" {
                return None;
            }
        }
        rest.next_if_eq(&' ');
        members.push(member);
    }
    Some(members)
}
