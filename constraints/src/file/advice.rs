//! What to tell a user whose column can be read in two ways.

use super::survey::{Survey, SurveyedColumn};
use super::values::Ambiguity;
use crate::dialect::DuckDb;
use crate::source::Source;
use crate::{Class, Dialect, Spelling};

pub(super) struct Advice<'a> {
    pub source: &'a Source,
    pub survey: &'a Survey,
    pub column: &'a SurveyedColumn,
}

impl Advice<'_> {
    pub fn explain(&self, ambiguity: &Ambiguity) -> String {
        let name = &self.column.name;
        match ambiguity {
            Ambiguity::ThousandsOrFraction(value) => format!(
                "column {name} is ambiguous: '{value}' may be thousands or a decimal fraction, and no other value tells; \
                 in a model, write {} if the comma is the decimal mark, or {} if the point is",
                self.call("decimal_separator = ',', thousands = '.'", "DOUBLE"),
                self.call("thousands = ','", "DOUBLE"),
            ),
            Ambiguity::DayOrMonth(value, formats) => {
                let [day_first, month_first] = formats.map(|date| match value.split_once(' ') {
                    Some((_, time)) => self.call(
                        &format!("timestampformat = '{date} {}'", time_format(time)),
                        "TIMESTAMP",
                    ),
                    None => self.call(&format!("dateformat = '{date}'"), "DATE"),
                });
                format!(
                    "column {name} is ambiguous: '{value}' may be day first or month first, and no other value tells; \
                     in a model, write {day_first} or {month_first}"
                )
            }
            Ambiguity::MixedSpellings(first, second) => format!(
                "column {name} mixes two spellings: '{first}' and '{second}'; write all values in one, or convert them in a model"
            ),
        }
    }

    /// A call of DuckDB's reader that gives the column this type. Its options apply to every column,
    /// so the call leaves nothing to guess, and keeps as text any column that they could change.
    fn call(&self, options: &str, sql_type: &str) -> String {
        let file = DuckDb.string(&self.source.to_string());
        let mut types = Vec::new();
        for column in &self.survey.columns {
            let own_type = self.type_of(column, sql_type);
            if self.column.is_json || own_type != "VARCHAR" {
                types.push(format!(
                    "{}: '{}'",
                    DuckDb.string(&column.name),
                    own_type.replace('\'', "''")
                ));
            }
        }
        let types = types.join(", ");
        if self.column.is_json {
            return format!("read_json({file}, {options}, columns = {{{types}}})");
        }
        let layout = match self.survey.layout_options.as_str() {
            "" => String::new(),
            layout => format!("{layout}, "),
        };
        format!("read_csv({file}, {layout}{options}, all_varchar = true, types = {{{types}}})")
    }

    /// The type for a column, in a call that gives the ambiguous one `chosen_type`.
    fn type_of(&self, column: &SurveyedColumn, chosen_type: &str) -> String {
        let found = column.tally.column_type();
        let ambiguous = self.column.tally.column_type();
        let is_alike = found.sql_type == ambiguous.sql_type
            && match (&found.spelling, &ambiguous.spelling) {
                (Err(Ambiguity::DayOrMonth(_, own)), Err(Ambiguity::DayOrMonth(_, other))) => {
                    own == other
                }
                (
                    Err(Ambiguity::ThousandsOrFraction(_)),
                    Err(Ambiguity::ThousandsOrFraction(_)),
                ) => true,
                _ => false,
            };
        if is_alike {
            return chosen_type.to_owned();
        }
        if let Some(own_type) = &column.own_type {
            return own_type.clone();
        }
        let is_changed_by_options = match Class::of(&found.sql_type) {
            Class::Float | Class::Decimal => chosen_type == "DOUBLE",
            Class::Date | Class::Timestamp => chosen_type != "DOUBLE",
            _ => false,
        };
        let is_plain =
            found.spelling == Ok(Spelling::Standard) && column.tally.markers().is_empty();
        if is_plain && !is_changed_by_options {
            found.sql_type
        } else {
            "VARCHAR".to_owned()
        }
    }
}

/// The `strptime` format of a time of day that is written like this one.
fn time_format(time: &str) -> String {
    let is_twelve_hour = time.ends_with(['m', 'M']);
    let mut format = if is_twelve_hour { "%I:%M" } else { "%H:%M" }.to_owned();
    if time.matches(':').count() > 1 {
        format += ":%S";
    }
    if time.contains('.') {
        format += ".%f";
    }
    if is_twelve_hour {
        format += " %p";
    }
    format
}
