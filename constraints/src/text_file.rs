//! A text file's columns, each in two forms: as written, for keys, and as a number or date, for everything else.
//!
//! The file is read as text, because a reader that converts as it goes makes `1.10` and `1.1` one key, and rounds a
//! `1.5` that follows many whole numbers.

use crate::{Class, Column, Dialect, Relation, Storage, Value};

/// How a column's numbers or dates are written.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Spelling {
    #[default]
    Standard,
    /// As in 1,234.5
    Thousands,
    /// As in 1.234,5 or 1234,5
    DecimalComma,
    /// `strptime` formats, of which one must fit.
    Formats(Vec<String>),
    /// Reading the column as anything but text is an error, with this cause.
    Ambiguous(String),
}

impl Spelling {
    /// The whole of a number that is written in this way.
    pub fn number_pattern(&self) -> Option<&'static str> {
        match self {
            Self::Thousands => Some(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?"),
            Self::DecimalComma => Some("[+-]?([0-9]+|[1-9][0-9]{0,2}([. \u{a0}\u{202f}][0-9]{3})+)(,[0-9]+)?"),
            _ => None,
        }
    }
}

/// An error of DuckDB's CSV reader, without its advice to set options that drop rows.
pub fn reader_error(message: &str) -> String {
    if !message.contains("CSV") {
        return message.to_owned();
    }
    let cause = message.split("Possible fixes").next().and_then(|start| start.split("Possible Solution").next());
    let cause = cause.unwrap_or_default().trim();
    let file = message.lines().find_map(|line| line.strip_prefix("  file = ")).unwrap_or("the file");
    if let Some(line) = cause.lines().next().filter(|_| cause.contains("Invalid unicode")) {
        format!("{line}: {file} is not UTF-8 text; save it as UTF-8")
    } else if cause.contains("invalid state") {
        format!("CSV Error: {file} mixes kinds of line ending, or has a stray quote; save it again")
    } else if message.contains("  file = ") {
        format!("{cause}\nin {file}")
    } else {
        cause.to_owned()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Written {
    /// The hidden column that holds the text.
    pub column: String,
    pub spelling: Spelling,
    pub skipped: Vec<Skipped>,
}

/// Lines above a header, which no check sees.
#[derive(Debug, Clone)]
pub struct Skipped {
    pub note: String,
    /// The header's names, if it may as well be a row, and the lines above it too. Whoever uses one knows that it is not.
    pub doubtful_header: Option<Vec<String>>,
}

impl Relation {
    /// This relation, whose `from` reads every column as text and whose columns have the types that they seem to hold.
    pub fn into_text_file(self, spelling: impl Fn(&Column) -> Spelling, dialect: &dyn Dialect) -> Self {
        self.with_text_columns(|column| Some(spelling(column)), dialect)
    }

    /// As [`Self::into_text_file`], where `from` reads as text only the columns that have a spelling.
    pub fn with_text_columns(mut self, spelling: impl Fn(&Column) -> Option<Spelling>, dialect: &dyn Dialect) -> Self {
        let mut list = Vec::new();
        for (index, column) in self.columns.iter_mut().enumerate() {
            let name = dialect.identifier(&column.name);
            let text = format!("file.{name}");
            let Some(spelling) = spelling(column) else {
                list.push(text);
                continue;
            };
            let written = Written { column: format!("__written_{index}"), spelling, skipped: Vec::new() };
            list.push(format!("{text} AS {}", written.column));
            column.written = Some(written);
            list.push(format!("{} AS {name}", column.typed(&text, dialect)));
        }
        Self {
            from: format!("(SELECT {} FROM {} AS file)", list.join(", "), self.from),
            storage: Storage::Streamed,
            ..self
        }
    }

    pub fn skipped(&self) -> &[Skipped] {
        self.columns.first().and_then(|column| column.written.as_ref()).map_or(&[], |written| &written.skipped)
    }

    pub fn note_skipped(&mut self, skipped: Vec<Skipped>) {
        if let Some(written) = self.columns.first_mut().and_then(|column| column.written.as_mut()) {
            written.skipped = skipped;
        }
    }

    /// Why checks that name only these columns may not see all rows.
    pub fn doubt<'a>(&self, named: impl Iterator<Item = &'a String> + Clone) -> Option<String> {
        let is_named = |name: &String| named.clone().any(|other| other.to_lowercase() == name.to_lowercase());
        let is_doubtful =
            |lines: &&Skipped| lines.doubtful_header.as_ref().is_some_and(|names| !names.iter().any(is_named));
        let Skipped { note, .. } = self.skipped().iter().find(is_doubtful)?;
        Some(format!(
            "{note}, but all these lines could be rows; delete the title, or check a column that the header names"
        ))
    }

    /// This text file with a wider type for one column, if `error` says that a late value did not fit its first type.
    pub fn widened(&self, error: &str, dialect: &dyn Dialect) -> Option<Self> {
        let mut wider = self.clone();
        let (column, value) = wider.columns.iter_mut().find_map(|column| {
            let (_, rest) = error.split_once(&column.before_misfit())?;
            let (value, _) = rest.rsplit_once(AFTER_MISFIT)?;
            (column.class() != Class::Text).then_some((column, value.trim()))
        })?;
        let text = format!("file.{}", column.written.as_ref()?.column);
        let wider_type = match column.class() {
            Class::Integer if value.parse::<f64>().is_ok() => "DOUBLE",
            Class::Date if value.contains(':') => "TIMESTAMP",
            // It may be a number or date in another spelling, which is no reason to call it a violation.
            _ if value.contains(|ch: char| ch.is_ascii_digit()) && value.contains([',', '.', '/']) => return None,
            class if class.is_moment() && value.find('-').is_some_and(|at| (1..4).contains(&at)) => return None,
            _ => "VARCHAR",
        };
        wider_type.clone_into(&mut column.sql_type);
        let (typed, name) = (column.typed(&text, dialect), dialect.identifier(&column.name));
        Some(Self {
            from: format!("(SELECT * EXCEPT ({name}), {typed} AS {name} FROM {} AS file)", self.from),
            ..wider
        })
    }
}

/// A cast would take `13/01/26` for a day of the year 13.
const SHORT_YEAR_FIRST: &str = " *[0-9]{1,3}[^0-9].*";
const AFTER_MISFIT: &str = "', which cannot be read as ";

impl Column {
    /// An aggregate over the column's `text` that fails if a value does not fit the type that was guessed for it.
    pub fn type_test(&self, text: &str, dialect: &dyn Dialect) -> Option<String> {
        let is_guessed = self.written.is_some() && self.class() != Class::Text && self.ambiguity().is_none();
        is_guessed.then(|| format!("count({})", self.typed(text, dialect)))
    }

    fn typed(&self, text: &str, dialect: &dyn Dialect) -> String {
        if self.class() == Class::Text { text.to_owned() } else { self.read_or_fail(text, &self.sql_type, dialect).sql }
    }

    fn before_misfit(&self) -> String {
        format!("column {} holds '", self.name)
    }

    pub fn spelling(&self) -> &Spelling {
        self.written.as_ref().map_or(&Spelling::Standard, |written| &written.spelling)
    }

    pub(crate) fn ambiguity(&self) -> Option<&str> {
        if let Spelling::Ambiguous(cause) = self.spelling() { Some(cause) } else { None }
    }

    /// `text` as a value of the given type, or NULL where it is not exactly one.
    pub(crate) fn read(&self, text: &str, sql_type: &str, dialect: &dyn Dialect) -> Value {
        let class = Class::of(sql_type);
        let number = |plain: String| {
            let fits = dialect.matches(&format!("trim({text})"), self.spelling().number_pattern().unwrap_or_default());
            format!("CASE WHEN {} THEN {plain} END", fits.unwrap_or_default())
        };
        let source = match self.spelling() {
            Spelling::Thousands if class.is_number() => number(format!("replace({text}, ',', '')")),
            Spelling::DecimalComma if class.is_number() => {
                number(format!("translate({text}, ',. \u{a0}\u{202f}', '.')"))
            }
            Spelling::Formats(formats) if class.is_moment() => dialect.read_moment(&format!("trim({text})"), formats),
            Spelling::Ambiguous(cause) => {
                format!("CAST({} AS {})", dialect.raise(&dialect.string(cause)), dialect.text_type())
            }
            _ if class == Class::Boolean => format!("trim({text})"),
            _ => text.to_owned(),
        };
        let is_moment = class.is_moment() && matches!(self.spelling(), Spelling::Formats(_));
        let cast =
            |to: &str| if is_moment { format!("TRY_CAST({source} AS {to})") } else { dialect.read_text(&source, to) };
        let unless_rounded = |finer: &str| format!("CASE WHEN {0} = {1} THEN {0} END", cast(sql_type), cast(finer));
        let sql = match class {
            Class::Integer => unless_rounded("DOUBLE"),
            Class::Date => unless_rounded("TIMESTAMP"),
            _ => cast(sql_type),
        };
        if class.is_moment() && *self.spelling() == Spelling::Standard {
            let is_short = dialect.matches(text, SHORT_YEAR_FIRST).unwrap_or_default();
            return Value::new(format!("CASE WHEN NOT ({is_short}) THEN {sql} END"), sql_type);
        }
        Value::new(sql, sql_type)
    }

    /// As [`Self::read`], but a value that cannot be read stops the query and is named.
    pub(crate) fn read_or_fail(&self, text: &str, sql_type: &str, dialect: &dyn Dialect) -> Value {
        let message = format!(
            "concat({}, {text}, {})",
            dialect.string(&self.before_misfit()),
            dialect.string(&format!("{AFTER_MISFIT}{sql_type}"))
        );
        let failure = format!("CAST({} AS {sql_type})", dialect.raise(&message));
        let read = self.read(text, sql_type, dialect).sql;
        Value::new(format!("coalesce({read}, CASE WHEN {text} IS NOT NULL THEN {failure} END)"), sql_type)
    }
}
