//! The ways in which one piece of text can be read.

bitflags::bitflags! {
    /// What a value can be read as, and details of its spelling. A value with none of these is plain text.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Forms: u64 {
        /// A marker such as `NA`, or only spaces.
        const MISSING = 1;
        const BOOLEAN = 1 << 1;
        /// `T`, which alone may as well be a code.
        const TRUE_OR_CODE = 1 << 2;
        /// `F` or `NO`, which alone may as well be a code.
        const FALSE_OR_CODE = 1 << 3;
        const UUID = 1 << 4;

        /// A number that a cast reads.
        const NUMBER = 1 << 5;
        /// A number if commas mark thousands, as in `1,234.5`.
        const THOUSANDS = 1 << 6;
        /// A number if a comma marks the fraction, as in `1.234,5`.
        const DECIMAL_COMMA = 1 << 7;
        const BIGINT = 1 << 8;
        const HUGEINT = 1 << 9;
        /// Written with an exponent, or NaN or infinite, so that only a float holds it.
        const FLOAT_ONLY = 1 << 10;
        /// A DOUBLE would lose some of its digits.
        const TOO_PRECISE = 1 << 11;
        const HAS_POINT = 1 << 12;
        const HAS_COMMA = 1 << 13;
        const HAS_PLUS = 1 << 14;
        const HAS_MINUS = 1 << 15;

        /// A date or a timestamp that a cast reads.
        const ISO_DATE = 1 << 16;
        /// A time of day with no date.
        const TIME = 1 << 17;
        const HAS_TIME = 1 << 18;
        const HAS_ZONE = 1 << 19;
        const HAS_NANOSECONDS = 1 << 20;
        /// Too early or too late for a timestamp with nanoseconds.
        const IS_DISTANT = 1 << 21;
        /// A timestamp that DuckDB's JSON reader leaves as text.
        const IS_TEXT_IN_JSON = 1 << 22;

        /// One bit for each of [`dates::DATE_FORMATS`].
        const DATE_FORMATS = 0x3fff << 32;
        /// One bit for each of [`dates::TIME_FORMATS`].
        const TIME_FORMATS = 0x3f << 48;

        const ANY_NUMBER = Self::NUMBER.bits() | Self::THOUSANDS.bits() | Self::DECIMAL_COMMA.bits();
        const ANY_DATE = Self::ISO_DATE.bits() | Self::DATE_FORMATS.bits();
    }
}

/// How many digits a number has before and after its decimal mark.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Digits {
    pub whole: usize,
    pub fraction: usize,
}

impl Forms {
    pub(super) fn date_format(index: usize) -> Self {
        Self::from_bits_retain(1 << (32 + index))
    }

    pub(super) fn time_format(index: usize) -> Self {
        Self::from_bits_retain(1 << (48 + index))
    }
}
