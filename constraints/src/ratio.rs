//! Exact shares, so that a value at a limit is never rounded over it.

use std::fmt;

/// `parts / whole`, where `whole` is a power of ten.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ratio {
    pub parts: u64,
    pub whole: u64,
}

impl Ratio {
    pub const ZERO: Self = Self { parts: 0, whole: 1 };

    /// Reads `0.995`.
    pub fn from_fraction(text: &str) -> Option<Self> {
        if text.contains(['e', 'E']) {
            return Self::from_fraction(&text.parse::<f64>().ok()?.to_string());
        }
        let (units, decimals) = text.split_once('.').unwrap_or((text, ""));
        let kept = decimals.trim_end_matches('0');
        if units.is_empty() && decimals.is_empty() {
            return None;
        }
        let parts = format!("0{units}{kept}").parse().ok()?;
        Some(Self {
            parts,
            whole: 10_u64.checked_pow(u32::try_from(kept.len()).ok()?)?,
        })
    }

    /// Reads `99.5` or `99.5%`.
    pub fn from_percent(text: &str) -> Option<Self> {
        let Self { parts, whole } =
            Self::from_fraction(text.strip_suffix('%').unwrap_or(text).trim_end())?;
        Some(Self {
            parts,
            whole: whole.checked_mul(100)?,
        })
    }

    /// One minus this, or `None` if this is above one.
    pub fn complement(self) -> Option<Self> {
        Some(Self {
            parts: self.whole.checked_sub(self.parts)?,
            ..self
        })
    }

    pub fn is_zero(self) -> bool {
        self.parts == 0
    }
}

/// As a percentage, exactly.
impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let hundredths = u128::from(self.parts) * 100;
        let whole = u128::from(self.whole);
        let width = whole.ilog10() as usize;
        let exact = format!("{}.{:0width$}", hundredths / whole, hundredths % whole);
        write!(f, "{}%", exact.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_read_and_shown_exactly() {
        for (text, shown) in [
            ("99.5%", "99.5%"),
            ("100", "100%"),
            ("0", "0%"),
            (".050 %", "0.05%"),
            ("1e-3", "0.001%"),
        ] {
            assert_eq!(Ratio::from_percent(text).unwrap().to_string(), shown);
        }
        assert_eq!(
            Ratio::from_fraction("0.995").unwrap().complement(),
            Some(Ratio {
                parts: 5,
                whole: 1000
            })
        );
    }

    #[test]
    fn other_text_is_no_share() {
        for text in [
            "",
            ".",
            "-1",
            "+1",
            "1,5",
            "nan",
            "1.2.3",
            "0.0000000000000000000001",
        ] {
            assert_eq!(Ratio::from_percent(text), None, "{text}");
        }
    }
}
