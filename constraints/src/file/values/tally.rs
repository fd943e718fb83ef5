//! The forms that a column's values have, and the type that holds them all.

use super::classify::classify;
use super::dates::{DATE_FORMATS, TIME_FORMATS};
use super::forms::{Digits, Forms};
use super::numbers::MAX_DECIMAL_DIGITS;
use crate::Spelling;

const MAX_EXAMPLE_CHARS: usize = 40;

#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Each set of forms that was seen, with its first value. A column has only a few.
    seen: Vec<(Forms, String)>,
    /// The markers of a missing value that were seen, as they were written.
    markers: Vec<String>,
    most_digits: Digits,
    /// Set where semicolons separate the values, which they do because a comma is the decimal mark.
    may_have_decimal_commas: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnType {
    pub sql_type: String,
    /// Text with a stray word among its numbers or dates keeps their spelling, for the checks that read them.
    pub spelling: Result<Spelling, Ambiguity>,
}

/// Why a column's numbers or dates cannot be read for certain, with values that show it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ambiguity {
    ThousandsOrFraction(String),
    /// The formats are the day-first one and the month-first one.
    DayOrMonth(String, [&'static str; 2]),
    MixedSpellings(String, String),
}

impl Tally {
    pub fn new(may_have_decimal_commas: bool) -> Self {
        Self {
            may_have_decimal_commas,
            ..Self::default()
        }
    }

    pub fn add(&mut self, text: &str) {
        let (forms, digits) = classify(text);
        self.add_digits(digits);
        self.add_as(forms, text);
    }

    pub fn add_as(&mut self, forms: Forms, text: &str) {
        if forms == Forms::MISSING {
            if !self.markers.iter().any(|marker| marker == text) {
                self.markers.push(text.to_owned());
            }
        } else if !self.has_seen(forms) {
            self.seen
                .push((forms, text.chars().take(MAX_EXAMPLE_CHARS).collect()));
        }
    }

    fn add_digits(&mut self, digits: Digits) {
        self.most_digits.whole = self.most_digits.whole.max(digits.whole);
        self.most_digits.fraction = self.most_digits.fraction.max(digits.fraction);
    }

    pub fn merge(&mut self, other: &Self) {
        other
            .seen
            .iter()
            .for_each(|(forms, example)| self.add_as(*forms, example));
        other
            .markers
            .iter()
            .for_each(|marker| self.add_as(Forms::MISSING, marker));
        self.add_digits(other.most_digits);
        self.may_have_decimal_commas |= other.may_have_decimal_commas;
    }

    /// The tally of a whole file, before it is merged with those of others. If nothing in the file
    /// hints at decimal commas, its `1.234` is a fraction whatever the other files hold.
    pub fn settled(mut self) -> Self {
        let has_comma = self
            .seen
            .iter()
            .any(|(forms, _)| forms.contains(Forms::HAS_COMMA));
        if !has_comma && !self.may_have_decimal_commas {
            for (forms, _) in &mut self.seen {
                if forms.contains(Forms::HAS_POINT | Forms::NUMBER) {
                    forms.remove(Forms::DECIMAL_COMMA);
                }
            }
        }
        self
    }

    pub fn markers(&self) -> &[String] {
        &self.markers
    }

    /// Whether any value was seen, other than markers.
    pub fn has_values(&self) -> bool {
        !self.seen.is_empty()
    }

    fn has_seen(&self, forms: Forms) -> bool {
        self.seen.iter().any(|(seen, _)| *seen == forms)
    }

    /// Whether some value is plain text, after which no other can change the type.
    pub fn has_plain_text(&self) -> bool {
        self.has_seen(Forms::empty())
    }

    /// Whether the column's type would be as it is now, had a value with these forms been seen too. A new marker is not
    /// admitted.
    #[inline]
    pub fn admits(&mut self, forms: Forms) -> bool {
        self.has_seen(forms) || forms != Forms::MISSING && self.admits_new(forms)
    }

    #[cold]
    fn admits_new(&mut self, forms: Forms) -> bool {
        let before = self.column_type();
        self.add_as(forms, "");
        self.column_type() == before
    }

    /// What [`Self::admits`] needs, as text that can be passed through SQL.
    pub fn encode(&self) -> String {
        let forms = self
            .seen
            .iter()
            .map(|(forms, _)| format!(" {:x}", forms.bits()));
        self.may_have_decimal_commas.to_string() + &forms.collect::<String>()
    }

    pub fn decode(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let mut tally = Self::new(words.next()?.parse().ok()?);
        for word in words {
            tally.add_as(Forms::from_bits(u64::from_str_radix(word, 16).ok()?)?, "");
        }
        Some(tally)
    }

    pub fn column_type(&self) -> ColumnType {
        let (numbers, dates) = (
            self.with_any(Forms::ANY_NUMBER),
            self.with_any(Forms::ANY_DATE),
        );
        let everything = Values(self.seen.iter().collect());
        let is_all = |values: &Values| self.has_values() && values.0.len() == self.seen.len();
        let number_spelling = numbers.number_spelling(self.may_have_decimal_commas);
        let spelling = if number_spelling == Ok(Spelling::Standard) {
            dates.date_spelling()
        } else {
            number_spelling
        };
        let sql_type = match &spelling {
            Err(Ambiguity::MixedSpellings(..)) => None,
            _ if is_all(&numbers) => numbers.number_type(self.most_digits),
            _ if is_all(&dates) => dates.date_type().map(str::to_owned),
            _ if self.has_values() => everything.other_type().map(str::to_owned),
            _ => None,
        };
        ColumnType {
            sql_type: sql_type.unwrap_or_else(|| "VARCHAR".to_owned()),
            spelling,
        }
    }

    fn with_any(&self, wanted: Forms) -> Values<'_> {
        Values(
            self.seen
                .iter()
                .filter(|(forms, _)| forms.intersects(wanted))
                .collect(),
        )
    }
}

/// Some of a column's forms, each with a value.
struct Values<'a>(Vec<&'a (Forms, String)>);

impl Values<'_> {
    fn all(&self, wanted: Forms) -> bool {
        self.0.iter().all(|(forms, _)| forms.contains(wanted))
    }

    fn any(&self, wanted: Forms) -> bool {
        self.example(wanted).is_some()
    }

    fn example(&self, wanted: Forms) -> Option<String> {
        self.0
            .iter()
            .find(|(forms, _)| forms.intersects(wanted))
            .map(|(_, example)| example.clone())
    }

    /// Two values that have none of the `spellings` in common, or failing that the first and the last.
    fn mixed(&self, spellings: Forms) -> Ambiguity {
        let mut pairs = self
            .0
            .iter()
            .flat_map(|first| self.0.iter().map(move |second| (first, second)));
        let apart = pairs.find(|(first, second)| !(first.0 & second.0).intersects(spellings));
        let (first, second) = apart.unwrap_or((&self.0[0], &self.0[self.0.len() - 1]));
        Ambiguity::MixedSpellings(first.1.clone(), second.1.clone())
    }

    fn number_spelling(&self, may_have_decimal_commas: bool) -> Result<Spelling, Ambiguity> {
        let unclear_marks = if may_have_decimal_commas {
            Forms::HAS_COMMA | Forms::HAS_POINT
        } else {
            Forms::HAS_COMMA
        };
        if self.all(Forms::THOUSANDS | Forms::DECIMAL_COMMA)
            && let Some(example) = self.example(unclear_marks)
        {
            return Err(Ambiguity::ThousandsOrFraction(example));
        }
        let spellings = [
            (Forms::NUMBER, Spelling::Standard),
            (Forms::THOUSANDS, Spelling::Thousands),
            (Forms::DECIMAL_COMMA, Spelling::DecimalComma),
        ];
        let shared = spellings.into_iter().find(|(forms, _)| self.all(*forms));
        shared
            .map(|(_, spelling)| spelling)
            .ok_or_else(|| self.mixed(Forms::ANY_NUMBER))
    }

    fn date_spelling(&self) -> Result<Spelling, Ambiguity> {
        if self.all(Forms::ISO_DATE) {
            return Ok(Spelling::Standard);
        }
        let shared = (0..DATE_FORMATS.len()).filter(|index| self.all(Forms::date_format(*index)));
        match shared.map(|index| DATE_FORMATS[index]).collect::<Vec<_>>()[..] {
            [] => Err(self.mixed(Forms::ANY_DATE)),
            [dates] => {
                let times =
                    (0..TIME_FORMATS.len()).filter(|index| self.any(Forms::time_format(*index)));
                let formats = times.flat_map(|time| {
                    dates
                        .iter()
                        .map(move |date| [date, TIME_FORMATS[time]].concat())
                });
                Ok(Spelling::Formats(formats.collect()))
            }
            [day_first, month_first, ..] => Err(Ambiguity::DayOrMonth(
                self.0[0].1.clone(),
                [day_first[0], month_first[0]],
            )),
        }
    }

    /// `None` if only text keeps every value as it is.
    fn number_type(&self, Digits { whole, fraction }: Digits) -> Option<String> {
        // Unless others are signed or have fractions, `+46` is more likely a part of a phone number.
        if self.any(Forms::HAS_PLUS)
            && !self.any(Forms::HAS_MINUS | Forms::HAS_POINT | Forms::HAS_COMMA)
        {
            return None;
        }
        if self.all(Forms::BIGINT) {
            return Some("BIGINT".to_owned());
        }
        if self.all(Forms::HUGEINT) {
            return Some("HUGEINT".to_owned());
        }
        if !self.any(Forms::TOO_PRECISE) {
            return Some("DOUBLE".to_owned());
        }
        let fits_decimal = !self.any(Forms::FLOAT_ONLY) && whole + fraction <= MAX_DECIMAL_DIGITS;
        fits_decimal.then(|| format!("DECIMAL({MAX_DECIMAL_DIGITS},{fraction})"))
    }

    fn date_type(&self) -> Option<&'static str> {
        match (self.any(Forms::HAS_NANOSECONDS), self.any(Forms::HAS_ZONE)) {
            (true, _) if self.any(Forms::IS_DISTANT) => None,
            (true, true) => Some("TIMESTAMPTZ_NS"),
            (true, false) => Some("TIMESTAMP_NS"),
            // With nanoseconds it cannot stay text, because a check would read that as a TIMESTAMP and round it.
            (false, _) if self.any(Forms::IS_TEXT_IN_JSON) => None,
            (false, true) => Some("TIMESTAMP WITH TIME ZONE"),
            (false, false) if self.any(Forms::HAS_TIME) => Some("TIMESTAMP"),
            (false, false) => Some("DATE"),
        }
    }

    fn other_type(&self) -> Option<&'static str> {
        if self.all(Forms::BOOLEAN)
            && !self.all(Forms::TRUE_OR_CODE)
            && !self.all(Forms::FALSE_OR_CODE)
        {
            return Some("BOOLEAN");
        }
        if self.all(Forms::TIME) && !self.any(Forms::HAS_NANOSECONDS) {
            return Some("TIME");
        }
        self.all(Forms::UUID).then_some("UUID")
    }
}
