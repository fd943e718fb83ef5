//! How a text file's values are written, and what the reader skipped above them.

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
            Self::DecimalComma => {
                Some("[+-]?([0-9]+|[1-9][0-9]{0,2}([. \u{a0}\u{202f}][0-9]{3})+)(,[0-9]+)?")
            }
            _ => None,
        }
    }

    /// A number in this spelling as text that a cast reads.
    pub(crate) fn without_marks(&self, text: &str) -> String {
        match self {
            Self::DecimalComma => format!("translate({text}, ',. \u{a0}\u{202f}', '.')"),
            _ => format!("replace({text}, ',', '')"),
        }
    }
}

/// How a column's text is turned into its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Casting {
    /// Every value has been seen to fit, or is verified first.
    Plain,
    /// The file may change under a view, so a value that the cast would round stops the query.
    Guarded,
    /// The engine is not DuckDB, and has to imitate its casts.
    Imitated,
}

#[derive(Debug, Clone)]
pub(crate) struct Written {
    /// The hidden column that holds the text.
    pub column: String,
    pub spelling: Spelling,
    pub casting: Casting,
    pub skipped: Vec<Skipped>,
    /// Whether keys compare the value in its type, even if that is a number or a boolean.
    pub is_keyed_by_value: bool,
}

impl Written {
    pub(crate) fn new(spelling: Spelling, casting: Casting) -> Self {
        Self {
            column: String::new(),
            spelling,
            casting,
            skipped: Vec::new(),
            is_keyed_by_value: false,
        }
    }
}

/// Lines above a header, which no check sees.
#[derive(Debug, Clone)]
pub struct Skipped {
    pub note: String,
    /// The header's names, if it may as well be a row, and the lines above it too. A check that names one of them confirms the header.
    pub doubtful_header: Option<Vec<String>>,
}

impl Skipped {
    /// Why these lines may be rows, if none of the `named` columns confirms the header.
    pub fn doubt(&self, named: &[String]) -> Option<String> {
        let is_named = |name: &String| {
            named
                .iter()
                .any(|other| other.to_lowercase() == name.to_lowercase())
        };
        if self.doubtful_header.as_ref()?.iter().any(is_named) {
            return None;
        }
        Some(format!(
            "{}, but all these lines could be rows; delete the title, or check a column that the header names",
            self.note
        ))
    }
}
