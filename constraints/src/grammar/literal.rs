//! The operators and values that constraints compare with.

use std::fmt;

use crate::lexer::unquote;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Operator {
    #[default]
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Operator {
    pub(super) fn parse(text: &str) -> Result<Self> {
        Ok(match text {
            "=" => Self::Equal,
            "!=" | "<>" => Self::NotEqual,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            ">" => Self::Greater,
            ">=" => Self::AtLeast,
            _ => {
                return Err(Error::new(format!("`{text}` is not an operator"))
                    .at(text)
                    .help("use = != <> < <= > or >="));
            }
        })
    }

    pub fn holds(self, left: u64, right: u64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
        })
    }
}

/// A value among the arguments. Its type comes from the column that it is compared with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Literal {
    pub text: String,
    pub quoted: bool,
}

impl Literal {
    pub(super) fn parse(item: &str) -> Self {
        let text = unquote(item);
        Self {
            quoted: text.len() != item.len(),
            text,
        }
    }

    pub(super) fn value(item: &str) -> Result<Self> {
        if item.eq_ignore_ascii_case("null") {
            let help = "use `not_null` for missing values, or write 'NULL' for the text";
            return Err(Error::new("nothing compares with NULL").at(item).help(help));
        }
        let literal = Self::parse(item);
        if !literal.quoted && item.starts_with(['\'', '"']) {
            return Err(
                Error::new(format!("`{item}` goes on after its closing quote"))
                    .at(item)
                    .help("put a comma between two values, and double a quote that is inside one"),
            );
        }
        Ok(literal)
    }

    /// The number in plain digits, if a decimal can hold it. SQL would read one with an exponent as
    /// a float, and compare with it inexactly.
    pub fn without_exponent(&self) -> String {
        const MAX_DECIMAL_DIGITS: usize = 38;
        if self.text.contains(['e', 'E'])
            && let Ok(number) = self.text.parse::<f64>()
            && number.is_finite()
            && number.to_string().len() <= MAX_DECIMAL_DIGITS
        {
            return number.to_string();
        }
        self.text.clone()
    }

    pub fn has_time_zone(&self) -> bool {
        self.text.split_once(':').is_some_and(|(_, time)| {
            time.contains(|ch: char| ch.is_alphabetic() || "+-".contains(ch))
        })
    }

    pub fn is_boolean(&self) -> bool {
        ["true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(&self.text))
    }

    pub fn is_whole_number(&self) -> bool {
        self.is_number() && !self.text.contains(['.', 'e', 'E'])
    }

    pub fn is_number(&self) -> bool {
        self.text
            .bytes()
            .all(|byte| b"0123456789.+-eE".contains(&byte))
            && self.text.parse::<f64>().is_ok()
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_number() {
            f.write_str(&self.text)
        } else {
            write!(f, "'{}'", self.text)
        }
    }
}
