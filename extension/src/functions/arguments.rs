//! Reads the arguments of a `rowgate.` table function as a relation and rules.

use rowgate_constraints::profile::Accuracy;
use rowgate_constraints::source::Source;
use rowgate_constraints::{Rule, column_list, display_name};

use crate::Result;

pub struct Call {
    pub function: String,
    pub relation: Source,
    pub rules: Vec<Rule>,
    pub top: Option<u64>,
    pub accuracy: Accuracy,
}

impl Call {
    /// The texts are the function's name, the relation, the subject's type, the subject, a filter and an amount.
    pub fn read(texts: &[Option<String>]) -> Result<Self> {
        let function = texts[0].clone().unwrap_or_default();
        let given = |at: usize, what: &str| {
            texts[at]
                .as_deref()
                .ok_or_else(|| format!("rowgate.{function} needs {what}, not NULL"))
        };
        let relation =
            Source::parse(given(1, "a table or a file")?).map_err(|error| error.to_string())?;
        if function == "profile" {
            let accuracy = match texts[5].as_deref() {
                None => Accuracy::AsNeeded,
                Some("true") => Accuracy::Exact,
                Some(_) => Accuracy::Estimate,
            };
            return Ok(Self {
                function,
                relation,
                rules: Vec::new(),
                top: None,
                accuracy,
            });
        }
        let takes_rules = matches!(function.as_str(), "validate" | "enforce" | "violations");
        let what = if takes_rules {
            "constraints"
        } else {
            "column names"
        };
        let subject = given(3, what)?;
        let items: Vec<String> = match given(2, what)?.ends_with(']') {
            true => list(subject)
                .filter(|items| !items.is_empty())
                .ok_or_else(|| format!("rowgate.{function} needs {what}, not {subject}"))?,
            false if takes_rules => vec![subject.to_owned()],
            false => column_list(subject).map_err(|error| error.to_string())?,
        };
        let columns = || {
            items
                .iter()
                .map(|name| display_name(&rowgate_constraints::lexer::unquote(name)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let filter = texts[4]
            .as_ref()
            .map(|filter| format!(" where {filter}"))
            .unwrap_or_default();
        let mut top = None;
        let rules = match function.as_str() {
            _ if takes_rules => items.clone(),
            "duplicate_percent" => {
                vec![format!(
                    "duplicate_percent({}, {}){filter}",
                    columns(),
                    number(given(5, "a max_percent")?)?
                )]
            }
            "duplicates" => {
                top = texts[5]
                    .as_ref()
                    .map(|top| {
                        top.parse()
                            .map_err(|_| format!("top must be a whole number, not {top}"))
                    })
                    .transpose()?;
                vec![format!("composite_unique({}){filter}", columns())]
            }
            _ => vec![format!(
                "composite_unique({}) coverage {}%{filter}",
                columns(),
                coverage(given(5, "a coverage")?)?
            )],
        };
        let rules = rules
            .iter()
            .map(|text| Rule::parse(text).map_err(|error| format!("{text}: {error}")))
            .collect::<Result<_>>()?;
        Ok(Self {
            function,
            relation,
            rules,
            top,
            accuracy: Accuracy::Exact,
        })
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

/// The members of a list as DuckDB casts it to text, or `None` if one is NULL. A member that holds punctuation is in
/// single quotes, with a backslash before each quote or backslash of its own.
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
