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
    DecimalComma,
    /// A `strptime` format.
    Format(String),
    /// Reading the column as anything but text is an error, with this cause.
    Ambiguous(String),
}

#[derive(Debug, Clone)]
pub(crate) struct Written {
    /// The hidden column that holds the text.
    pub column: String,
    pub spelling: Spelling,
}

impl Relation {
    /// This relation, whose `from` reads every column as text and whose columns have the types that they seem to hold.
    pub fn into_text_file(mut self, spelling: impl Fn(&Column) -> Spelling, dialect: &dyn Dialect) -> Self {
        let mut list = Vec::new();
        for (index, column) in self.columns.iter_mut().enumerate() {
            let name = dialect.identifier(&column.name);
            let text = format!("file.{name}");
            let written = Written { column: format!("__written_{index}"), spelling: spelling(column) };
            list.push(format!("{text} AS {}", written.column));
            column.written = Some(written);
            let typed = match column.class() {
                Class::Text => text,
                _ => column.read_or_fail(&text, &column.sql_type, dialect).sql,
            };
            list.push(format!("{typed} AS {name}"));
        }
        Self {
            from: format!("(SELECT {} FROM {} AS file)", list.join(", "), self.from),
            storage: Storage::Streamed,
            ..self
        }
    }
}

impl Column {
    fn spelling(&self) -> &Spelling {
        self.written.as_ref().map_or(&Spelling::Standard, |written| &written.spelling)
    }

    pub(crate) fn ambiguity(&self) -> Option<&str> {
        if let Spelling::Ambiguous(cause) = self.spelling() { Some(cause) } else { None }
    }

    /// `text` as a value of the given type, or NULL where it is not exactly one.
    pub(crate) fn read(&self, text: &str, sql_type: &str, dialect: &dyn Dialect) -> Value {
        let class = Class::of(sql_type);
        let source = match self.spelling() {
            Spelling::DecimalComma if class.is_number() => {
                format!("CASE WHEN NOT contains({text}, '.') THEN replace({text}, ',', '.') END")
            }
            Spelling::Format(format) if class.is_moment() => {
                format!("try_strptime({text}, {})", dialect.string(format))
            }
            Spelling::Ambiguous(cause) => dialect.raise(&dialect.string(cause)),
            _ => text.to_owned(),
        };
        let cast = |to: &str| format!("TRY_CAST({source} AS {to})");
        let unless_rounded = |finer: &str| format!("CASE WHEN {0} = {1} THEN {0} END", cast(sql_type), cast(finer));
        let sql = match class {
            Class::Integer => unless_rounded("DOUBLE"),
            Class::Date => unless_rounded("TIMESTAMP"),
            _ => cast(sql_type),
        };
        Value::new(sql, sql_type)
    }

    /// As [`Self::read`], but a value that cannot be read stops the query and is named.
    pub(crate) fn read_or_fail(&self, text: &str, sql_type: &str, dialect: &dyn Dialect) -> Value {
        let message = format!(
            "concat({}, {text}, {})",
            dialect.string(&format!("column {} holds '", self.name)),
            dialect.string(&format!("', which cannot be read as {sql_type}"))
        );
        let failure = format!("CAST({} AS {sql_type})", dialect.raise(&message));
        let read = self.read(text, sql_type, dialect).sql;
        Value::new(format!("coalesce({read}, CASE WHEN {text} IS NOT NULL THEN {failure} END)"), sql_type)
    }
}
