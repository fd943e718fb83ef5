//! What a definition uses to turn its arguments into SQL: columns in the form it needs, and values
//! of their type.

use crate::clock::Clock;
use crate::grammar::Literal;
use crate::{
    Args, Class, Column, Dialect, Error, Relation, Result, Spelling, Subject, Value, Versions,
};

/// A number with a digit beyond the 18th decimal place, or with an exponent that may put one there.
const BEYOND_18_DECIMALS: &str = "(?s).*([.,][0-9]{18}0*[1-9]|[eE]-0*[1-9][0-9]|[0-9]{10}[eE]-).*";

pub struct Context<'a> {
    pub args: &'a Args,
    /// The expression among the arguments, guarded and in brackets.
    pub expression: String,
    /// The columns of `per`.
    pub per: &'a [String],
    pub versions: Option<&'a Versions>,
    pub subject: Subject<'a>,
    pub dialect: &'a dyn Dialect,
    /// Every conversion to or from a time zone goes through it.
    pub clock: &'a Clock<'a>,
}

/// A column in the form in which it compares with the call's values.
pub struct Comparable {
    pub value: Value,
    /// The text that the value was read from, if it was.
    pub text: Option<Value>,
    pub literals: Vec<String>,
}

impl<'a> Context<'a> {
    pub fn column(&self, index: usize) -> Result<&'a Column> {
        self.column_named(&self.args.columns[index])
    }

    /// A column or an operand. For a list's elements, it is one element.
    pub fn column_named(&self, name: &str) -> Result<&'a Column> {
        let mut elements = self.subject.operands.elements.iter();
        let element = elements.find(|element| element.name == name);
        element.map_or_else(|| self.subject.column(name), Ok)
    }

    pub fn named(&self, name: &str) -> Result<Value> {
        let column = self.column_named(name)?;
        Ok(self.subject.relation.value(column, self.dialect))
    }

    /// The first column, as it is stored.
    pub fn value(&self) -> Result<Value> {
        self.named(&self.args.columns[0])
    }

    /// A column of the relation called `alias`, as keys compare it, in the clock's zone.
    pub fn key_in(&self, alias: &str, column: &Column) -> Result<Value> {
        let key = column.key(alias, self.dialect);
        if !(column.has_typed_key() && column.class().is_temporal()) {
            return Ok(key);
        }
        self.in_zone(column, key, &column.stored(alias, self.dialect))
    }

    /// One of the judged columns, as keys and groups compare it.
    pub fn key_part(&self, name: &str) -> Result<Value> {
        let relation = self.subject.relation;
        self.key_in(
            &self.dialect.identifier(&relation.alias),
            self.column_named(name)?,
        )
    }

    pub fn key(&self) -> Result<Vec<Value>> {
        self.args
            .columns
            .iter()
            .map(|name| self.key_part(name))
            .collect()
    }

    /// The first column's text form.
    pub fn text(&self) -> Result<String> {
        Ok(self.clock.text_form(&self.value()?)?.sql)
    }

    pub fn parent(&self) -> Result<&'a Relation> {
        self.subject
            .parent
            .ok_or_else(|| Error::new("the table that this constraint names was not looked up"))
    }

    /// A column as a value of `sql_type` if it holds text, and otherwise as it is. Text that is no
    /// such value is an error.
    pub fn typed(&self, index: usize, sql_type: &str) -> Result<Value> {
        let column = self.column(index)?;
        let stored = self.named(&column.name)?;
        if stored.class != Class::Text {
            return Ok(stored);
        }
        refuse_ambiguous(column)?;
        self.in_zone(
            column,
            column.read_or_fail(&stored.sql, sql_type, self.dialect),
            &stored,
        )
    }

    /// A value that was read from the column's `text`, in the clock's zone.
    fn in_zone(&self, column: &Column, value: Value, text: &Value) -> Result<Value> {
        // Only a text file's column of plain timestamps is known to have no offsets in it.
        let may_mix_forms = column.class() == Class::Text || value.has_time_zone();
        self.clock.reread(value, &text.sql, may_mix_forms)
    }

    /// The first column's text as a decimal of `digits` digits, 18 of them after the point. It is
    /// NULL where that would not be exact.
    pub fn exact_decimal(&self, digits: u8) -> Result<Value> {
        let text = self.value()?.sql;
        let decimal = self
            .column(0)?
            .read(&text, &format!("DECIMAL({digits}, 18)"), self.dialect);
        let would_round = self.dialect.matches(&text, BEYOND_18_DECIMALS)?;
        Ok(Value {
            sql: format!("CASE WHEN NOT {would_round} THEN {} END", decimal.sql),
            ..decimal
        })
    }

    /// The first column in a form that a cast can read. A cast knows no spelling such as
    /// `13.02.2026` or `1.234,5`, so a text file's column that has one is given in its type.
    pub fn castable(&self) -> Result<Value> {
        let column = self.column(0)?;
        let has_own_spelling = !matches!(
            column.spelling(),
            Spelling::Standard | Spelling::Ambiguous(_)
        );
        if !has_own_spelling || column.class() == Class::Text {
            return self.value();
        }
        let alias = self.dialect.identifier(&self.subject.relation.alias);
        Ok(column.typed_value(&alias, self.dialect))
    }

    /// The first column as numbers. Text that is none is an error.
    pub fn numbers(&self) -> Result<Value> {
        let column = self.column(0)?;
        let sql_type = if column.class().is_number() {
            &column.sql_type
        } else {
            "DOUBLE"
        };
        let value = self.typed(0, sql_type)?;
        if !value.class.is_number() {
            return Err(self.wrong_type(&value, "not a number"));
        }
        Ok(value)
    }

    /// The first column as a user's own SQL sees it.
    pub fn typed_as_it_seems(&self) -> Result<Value> {
        let column = self.column(0)?;
        if column.class() == Class::Text {
            self.value()
        } else {
            self.typed(0, &column.sql_type)
        }
    }

    /// The type to read the first column's text as, so that it is ordered as its writer meant: '10'
    /// comes after '9'.
    pub fn type_to_read(&self, for_equality: bool) -> Result<Option<String>> {
        let column = self.column(0)?;
        let values = &self.args.values;
        if self.value()?.class != Class::Text || (for_equality && column.class() == Class::Text) {
            return Ok(None);
        }
        Ok(match column.class() {
            // A file that holds only `yes` and `no` today may be allowed `maybe` too.
            Class::Boolean if !values.iter().all(Literal::is_boolean) => None,
            Class::Timestamp | Class::Time | Class::Boolean => Some(column.sql_type.clone()),
            Class::Decimal if values.iter().all(Literal::is_number) => {
                Some(column.sql_type.clone())
            }
            Class::Date => Some("TIMESTAMP".to_owned()),
            // A DOUBLE cannot tell whole numbers of more than 15 digits apart.
            _ if values.iter().all(Literal::is_number) => {
                let long = values
                    .iter()
                    .any(|value| value.text.len() > 15 && value.text.parse::<i128>().is_ok());
                Some(if long { "DECIMAL(38, 9)" } else { "DOUBLE" }.to_owned())
            }
            _ if values.iter().all(|value| starts_with_date(&value.text)) => {
                Some("TIMESTAMP".to_owned())
            }
            _ => None,
        })
    }

    /// The first column as a number, if the call's values are numbers but a stray word has made a
    /// text file's column text.
    pub fn stray_numbers(&self) -> Result<Option<Value>> {
        let column = self.column(0)?;
        let stored = self.value()?;
        let applies = column.is_from_text_file()
            && column.class() == Class::Text
            && self.args.values.iter().all(Literal::is_number);
        Ok(applies.then(|| column.read(&stored.sql, "DOUBLE", self.dialect)))
    }

    pub fn comparable(&self, for_equality: bool) -> Result<Comparable> {
        let column = self.column(0)?;
        let stored = self.value()?;
        let (value, text) = match self.type_to_read(for_equality)? {
            Some(sql_type) if column.class() == Class::Text => {
                refuse_ambiguous(column)?;
                let read = column.read(&stored.sql, &sql_type, self.dialect);
                (self.in_zone(column, read, &stored)?, Some(stored))
            }
            // The file's column has this type, so a value that does not fit may only be spelt in an
            // unknown way.
            Some(sql_type) => (self.typed(0, &sql_type)?, Some(stored)),
            // A word that is not among an enum's members is unequal to all of them, and no error.
            None if for_equality && stored.class == Class::Enum => {
                (stored.text(self.dialect), None)
            }
            None => (stored, None),
        };
        Ok(Comparable {
            literals: self.literals(&value)?,
            value,
            text,
        })
    }

    /// The call's values as SQL that compares with `value` and is not rounded to its type on the
    /// way.
    pub fn literals(&self, value: &Value) -> Result<Vec<String>> {
        let literal = |literal: &Literal| {
            let string = self.dialect.string(&literal.text);
            match value.class {
                Class::Float => Ok(format!("CAST({string} AS {})", value.sql_type)),
                // DuckDB would round a fraction to a BIGNUM, and compare a long number with one as
                // floats.
                Class::Decimal if value.sql_type == "BIGNUM" && literal.is_whole_number() => {
                    Ok(format!("CAST({string} AS BIGNUM)"))
                }
                Class::Integer | Class::Decimal if literal.is_number() => {
                    Ok(literal.without_exponent())
                }
                Class::Integer | Class::Decimal => Err(self
                    .wrong_type(value, &format!("so it cannot be compared with {literal}"))
                    .at(&literal.text)
                    .help(
                        "to compare with a column or an expression, use `check(label, expression)`",
                    )),
                Class::Date | Class::Timestamp => Ok(self.timestamp_literal(literal, value)),
                Class::Enum | Class::Boolean => Ok(format!("CAST({string} AS {})", value.sql_type)),
                _ => Ok(string),
            }
        };
        self.args.values.iter().map(literal).collect()
    }

    /// A literal that has a time zone exactly if `value` has one, so that no row needs converting.
    fn timestamp_literal(&self, literal: &Literal, value: &Value) -> String {
        let string = self.dialect.string(&literal.text);
        let is_coarse = matches!(value.sql_type.as_str(), "TIMESTAMP_S" | "TIMESTAMP_MS")
            || value.class == Class::Date && literal.text.contains(':');
        match (literal.has_time_zone(), value.has_time_zone()) {
            (true, false) => {
                self.clock
                    .local_time(&format!(
                        "CAST({string} AS {})",
                        self.dialect.instant_type()
                    ))
                    .sql
            }
            (false, true) => self.clock.instant_of_text(&string, &value.sql_type),
            _ if is_coarse => format!("CAST({string} AS TIMESTAMP)"),
            _ => string,
        }
    }

    pub fn wrong_type(&self, value: &Value, consequence: &str) -> Error {
        let name = &self.args.columns[0];
        Error::new(format!("`{name}` is {}, {consequence}", value.sql_type)).at(name)
    }
}

fn refuse_ambiguous(column: &Column) -> Result<()> {
    let Some(cause) = column.ambiguity() else {
        return Ok(());
    };
    let redacted = Some(format!("column {} can be read in two ways", column.name));
    Err(Error {
        redacted,
        ..Error::new(cause).at(&column.name)
    })
}

fn starts_with_date(text: &str) -> bool {
    text.len() >= 10
        && text
            .bytes()
            .zip(b"0000-00-00")
            .all(|(byte, &form)| byte == form || form == b'0' && byte.is_ascii_digit())
}
