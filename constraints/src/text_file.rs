//! A text file's columns, each in two forms: as written, for keys, and as a number or date, for everything else.
//!
//! The file is read as text, because a reader that converts as it goes makes `1.10` and `1.1` one key, and rounds a
//! `1.5` that follows many whole numbers.

use crate::relation::InFile;
use crate::{Casting, Class, Column, Dialect, Relation, Skipped, Spelling, Value};

impl Relation {
    /// This relation, whose `from` gives a text file's columns as text, with each of them in its type too.
    pub fn with_typed_columns(mut self, dialect: &dyn Dialect) -> Self {
        for (index, column) in self.columns.iter_mut().enumerate() {
            if let Some(written) = &mut column.written {
                written.column = format!("__written_{index}");
            }
        }
        Self {
            from: in_both_forms(
                &self.columns.iter().collect::<Vec<_>>(),
                &self.from,
                dialect,
            ),
            ..self
        }
    }

    /// As `from`, but a file may leave out the columns that are not used. DuckDB would drop them too, but only after
    /// binding them, which in a wide file takes longer than reading it.
    pub(crate) fn narrowed_from(
        &self,
        is_used: impl Fn(&Column) -> bool,
        dialect: &dyn Dialect,
    ) -> String {
        let mut used: Vec<&Column> = self
            .columns
            .iter()
            .filter(|column| is_used(column))
            .collect();
        if used.is_empty() {
            used.extend(self.columns.first());
        }
        // Whoever has built on the file's own `from` has kept its columns.
        let is_whole_file = |file: &InFile| {
            let rest = self.from.strip_suffix(" AS file) AS __file)");
            rest.is_some_and(|rest| rest.ends_with(&*file.reader))
        };
        let file = used.first().and_then(|column| column.in_file.as_ref());
        match stored_columns(&used, dialect).filter(|_| file.is_some_and(is_whole_file)) {
            Some(stored) => in_both_forms(&used, &stored, dialect),
            None => self.from.clone(),
        }
    }

    /// Makes `1.10` and `1.1` one key. That is right for rows which go on in their types, where
    /// nothing tells the two apart.
    pub fn key_by_value(&mut self) {
        let columns = self.columns.iter_mut();
        for written in columns.filter_map(|column| column.written.as_mut()) {
            written.is_keyed_by_value = true;
        }
    }

    pub fn skipped(&self) -> &[Skipped] {
        self.columns
            .first()
            .and_then(|column| column.written.as_ref())
            .map_or(&[], |written| &written.skipped)
    }

    pub fn note_skipped(&mut self, skipped: Vec<Skipped>) {
        if let Some(written) = self
            .columns
            .first_mut()
            .and_then(|column| column.written.as_mut())
        {
            written.skipped = skipped;
        }
    }

    /// Why checks that name only these columns may not see all rows.
    pub fn doubt(&self, named: &[String]) -> Option<String> {
        self.skipped().iter().find_map(|lines| lines.doubt(named))
    }
}

/// A subquery for these columns of one file, as they are stored. `None` unless all are a file's.
pub(crate) fn stored_columns(columns: &[&Column], dialect: &dyn Dialect) -> Option<String> {
    let reader = &columns.first()?.in_file.as_ref()?.reader;
    let item = |column: &&Column| {
        let stored = &column.in_file.as_ref()?.stored;
        Some(format!("{stored} AS {}", dialect.identifier(&column.name)))
    };
    let list: Vec<String> = columns.iter().map(item).collect::<Option<_>>()?;
    Some(format!(
        "(SELECT {} FROM {reader} AS file)",
        list.join(", ")
    ))
}

/// A subquery for the columns as they are written and in their types, where `from` gives them as they are stored.
fn in_both_forms(columns: &[&Column], from: &str, dialect: &dyn Dialect) -> String {
    let mut list = Vec::new();
    for column in columns {
        let name = dialect.identifier(&column.name);
        let stored = format!("__file.{name}");
        if let Some(written) = &column.written {
            list.push(format!("{stored} AS {}", written.column));
        }
        list.push(format!("{} AS {name}", column.typed(&stored, dialect)));
    }
    format!("(SELECT {} FROM {from} AS __file)", list.join(", "))
}

/// A cast would take `13/01/26` for a day of the year 13.
const SHORT_YEAR_FIRST: &str = " *[0-9]{1,3}[^0-9].*";

impl Column {
    /// The column in its own type, from `stored`, which is text if the column is a text file's.
    pub(crate) fn typed(&self, stored: &str, dialect: &dyn Dialect) -> String {
        if self.written.is_none() || self.class() == Class::Text {
            return stored.to_owned();
        }
        match self.ambiguity() {
            Some(cause) => {
                let failure = dialect.raise(&dialect.string(cause));
                format!(
                    "CASE WHEN {stored} IS NOT NULL THEN CAST({failure} AS {}) END",
                    self.sql_type
                )
            }
            None => self.read_or_fail(stored, &self.sql_type, dialect).sql,
        }
    }

    pub fn spelling(&self) -> &Spelling {
        self.written
            .as_ref()
            .map_or(&Spelling::Standard, |written| &written.spelling)
    }

    /// Whether it holds numbers or dates that can be read in two ways.
    pub fn is_ambiguous(&self) -> bool {
        self.ambiguity().is_some() && self.class() != Class::Text
    }

    pub(crate) fn ambiguity(&self) -> Option<&str> {
        if let Spelling::Ambiguous(cause) = self.spelling() {
            Some(cause)
        } else {
            None
        }
    }

    /// `text` as a value of the given type, or NULL where it is not exactly one.
    pub(crate) fn read(&self, text: &str, sql_type: &str, dialect: &dyn Dialect) -> Value {
        if self.casting_as(sql_type) == Some(Casting::Plain) {
            return Value::new(self.cast(text, sql_type, dialect), sql_type);
        }
        let class = Class::of(sql_type);
        let source = self.respelt(text, class, dialect);
        let is_parsed = class.is_temporal() && matches!(self.spelling(), Spelling::Formats(_));
        let cast = |to: &str| {
            if is_parsed {
                format!("TRY_CAST({source} AS {to})")
            } else {
                dialect.read_text(&source, to)
            }
        };
        let unless_rounded = |finer: &str| {
            format!(
                "CASE WHEN {0} = {1} THEN {0} END",
                cast(sql_type),
                cast(finer)
            )
        };
        let sql = match class {
            Class::Integer => unless_rounded("DOUBLE"),
            Class::Date => unless_rounded("TIMESTAMP"),
            _ => cast(sql_type),
        };
        if class.is_temporal() && *self.spelling() == Spelling::Standard {
            let is_short = dialect.matches(text, SHORT_YEAR_FIRST).unwrap_or_default();
            return Value::new(
                format!("CASE WHEN NOT ({is_short}) THEN {sql} END"),
                sql_type,
            );
        }
        Value::new(sql, sql_type)
    }

    /// `text` without the column's own spelling, ready for a cast to a type of the `class`. It is
    /// NULL where the spelling does not fit.
    fn respelt(&self, text: &str, class: Class, dialect: &dyn Dialect) -> String {
        let trimmed = format!("trim({text})");
        match self.spelling() {
            spelling @ (Spelling::Thousands | Spelling::DecimalComma) if class.is_number() => {
                let pattern = spelling.number_pattern().unwrap_or_default();
                let fits = dialect.matches(&trimmed, pattern).unwrap_or_default();
                format!("CASE WHEN {fits} THEN {} END", spelling.without_marks(text))
            }
            Spelling::Formats(formats) if class.is_temporal() => {
                dialect.read_timestamp(&trimmed, formats)
            }
            Spelling::Ambiguous(cause) => {
                let failure = dialect.raise(&dialect.string(cause));
                format!("CAST({failure} AS {})", dialect.text_type())
            }
            _ if class == Class::Boolean => trimmed,
            _ => text.to_owned(),
        }
    }

    /// As [`Self::read`], but a value that cannot be read stops the query and is named.
    pub(crate) fn read_or_fail(&self, text: &str, sql_type: &str, dialect: &dyn Dialect) -> Value {
        let failure = || {
            let before = dialect.string(&format!("column {} holds '", self.name));
            let after = dialect.string(&format!("', which cannot be read as {sql_type}"));
            format!(
                "CAST({} AS {sql_type})",
                dialect.raise(&format!("concat({before}, {text}, {after})"))
            )
        };
        let sql = match self.casting_as(sql_type) {
            Some(Casting::Plain) => self.cast(text, sql_type, dialect),
            Some(Casting::Guarded) => format!(
                "CASE WHEN {text} IS NOT NULL THEN coalesce(CASE WHEN {} THEN {} END, {}) END",
                self.is_exact(text, dialect),
                self.cast(text, sql_type, dialect),
                failure()
            ),
            Some(Casting::Imitated) | None => {
                let read = self.read(text, sql_type, dialect).sql;
                format!(
                    "coalesce({read}, CASE WHEN {text} IS NOT NULL THEN {} END)",
                    failure()
                )
            }
        };
        Value::new(sql, sql_type)
    }

    /// `None` unless the type is the column's own, or one that holds all values of that.
    fn casting_as(&self, sql_type: &str) -> Option<Casting> {
        let written = self
            .written
            .as_ref()
            .filter(|_| self.ambiguity().is_none() && self.class() != Class::Text)?;
        let is_wider = match sql_type {
            "DOUBLE" => self.class().is_number(),
            "TIMESTAMP" => self.class() == Class::Date,
            _ => false,
        };
        (sql_type == self.sql_type || is_wider && written.casting == Casting::Plain)
            .then_some(written.casting)
    }

    /// The plain cast of text that fits the column's spelling.
    fn cast(&self, text: &str, sql_type: &str, dialect: &dyn Dialect) -> String {
        let source = match self.spelling() {
            Spelling::Formats(formats) => dialect.read_timestamp(&format!("trim({text})"), formats),
            Spelling::Thousands | Spelling::DecimalComma => self.spelling().without_marks(text),
            _ if self.class() == Class::Boolean => format!("trim({text})"),
            _ => text.to_owned(),
        };
        format!("CAST({source} AS {sql_type})")
    }

    /// Whether [`Self::cast`] would keep the value, or fail. It calls no function of the extension.
    fn is_exact(&self, text: &str, dialect: &dyn Dialect) -> String {
        match (self.spelling().number_pattern(), self.class()) {
            (Some(pattern), _) => format!(
                "regexp_full_match(trim({text}), {})",
                dialect.string(pattern)
            ),
            (_, Class::Integer) => format!("NOT contains({text}, '.')"),
            (_, Class::Date) => format!(
                "NOT contains({text}, ':') AND {}",
                self.has_whole_year(text)
            ),
            (_, Class::Timestamp) => self.has_whole_year(text),
            _ => "true".to_owned(),
        }
    }

    /// Where a year of four digits is expected, `26` would be read as the year 26.
    fn has_whole_year(&self, text: &str) -> String {
        match self.spelling() {
            Spelling::Formats(formats) if formats.iter().any(|format| format.contains("%y")) => {
                "true".to_owned()
            }
            _ => format!("regexp_matches({text}, '^[^:]*[0-9]{{4}}')"),
        }
    }
}
