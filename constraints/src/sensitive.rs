//! Text that may quote a value from a row.

use crate::Privacy;

/// It has no `Display` and no `Serialize`, and its whole text comes out only through
/// [`Self::shown`]. So a caller that forgets about privacy shows too little, and never too much.
#[derive(Clone, PartialEq, Eq)]
pub struct Sensitive {
    /// What may be said without quoting any value.
    redacted: String,
    whole: String,
}

impl Sensitive {
    pub fn new(redacted: impl Into<String>, whole: impl Into<String>) -> Self {
        Self {
            redacted: redacted.into(),
            whole: whole.into(),
        }
    }

    /// For text that is known to hold no value.
    pub fn harmless(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(text.clone(), text)
    }

    pub fn prefixed(self, words: &str) -> Self {
        Self::new(
            format!("{words}{}", self.redacted),
            format!("{words}{}", self.whole),
        )
    }

    pub fn redacted(&self) -> &str {
        &self.redacted
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.whole.contains(text)
    }

    /// Nothing says which column a quoted value came from, so it is hidden if any is private.
    pub fn shown(&self, privacy: &Privacy) -> String {
        if *privacy == Privacy::Nothing || self.whole == self.redacted {
            return self.whole.clone();
        }
        format!(
            "{} (the details are hidden, because of the tag pii)",
            self.redacted
        )
    }
}

impl std::fmt::Debug for Sensitive {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.redacted.fmt(f)
    }
}
