//! Tests of a text's form. The text is valid UTF-8.

/// Whether the text is empty or all spaces, in the sense of SQL's `trim`: Unicode's space
/// separators.
#[inline]
pub fn is_blank(text: &[u8]) -> bool {
    !text.first().is_some_and(u8::is_ascii_graphic) && is_all_spaces(text)
}

fn is_all_spaces(text: &[u8]) -> bool {
    let is_space =
        |ch: char| ch.is_whitespace() && !ch.is_control() && !matches!(ch, '\u{2028}' | '\u{2029}');
    match text.iter().position(|byte| *byte != b' ') {
        None => true,
        Some(at) => {
            !text[at].is_ascii() && String::from_utf8_lossy(&text[at..]).chars().all(is_space)
        }
    }
}

/// One `@` between a local part and two or more dot-separated labels, none of them empty, with no
/// white space.
pub fn is_email(text: &[u8]) -> bool {
    const WIDTH: usize = 64;
    let Some(mut marks) = text.chunks(WIDTH).next().map(Marks::of) else {
        return false;
    };
    if text.len() > WIDTH || marks.unusual != 0 {
        return is_unusual_email(&String::from_utf8_lossy(text));
    }
    // Only the dots after the `@` matter. A label is empty where one follows the `@` or a dot, or
    // ends the text.
    marks.dots &= !marks.ats.wrapping_sub(1);
    let ends = marks.dots | marks.ats;
    marks.ats.is_power_of_two()
        && marks.ats > 1
        && marks.dots != 0
        && ends & (ends << 1 | 1 << (text.len() - 1)) == 0
}

fn is_unusual_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(local, domain)| {
        let has_labels = domain.contains('.') && domain.split('.').all(|label| !label.is_empty());
        !local.is_empty()
            && has_labels
            && !domain.contains('@')
            && !text.contains(char::is_whitespace)
    })
}

/// A bit for each byte of up to 64.
#[derive(Default)]
struct Marks {
    ats: u64,
    dots: u64,
    /// Not zero if any byte is a space, a control or not ASCII.
    unusual: u64,
}

impl Marks {
    /// Looks at eight bytes at a time, as the lanes of one integer.
    fn of(text: &[u8]) -> Self {
        const LANES: u64 = 0x0101_0101_0101_0101;
        const HIGH: u64 = LANES * 0x80;
        let mut marks = Self::default();
        let mut look = |at: usize, word: [u8; 8]| {
            let word = u64::from_le_bytes(word);
            let equal = |byte: u8| {
                let lanes = !((word ^ (LANES * u64::from(byte)) | HIGH) - LANES) & HIGH;
                ((lanes >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << at
            };
            marks.ats |= equal(b'@');
            marks.dots |= equal(b'.');
            marks.unusual |= (word | !((word | HIGH) - LANES * 0x21)) & HIGH;
        };
        text.as_chunks()
            .0
            .iter()
            .enumerate()
            .for_each(|(index, word)| look(index * 8, *word));
        match text.last_chunk() {
            Some(last) => look(text.len() - 8, *last),
            None => look(
                0,
                std::array::from_fn(|at| text.get(at).copied().unwrap_or(b'a')),
            ),
        }
        marks
    }
}

/// 8-4-4-4-12 hex digits.
pub fn is_uuid(text: &[u8]) -> bool {
    const FORM: &[u8; 36] = b"00000000-0000-0000-0000-000000000000";
    let Ok(text) = <&[u8; 36]>::try_from(text) else {
        return false;
    };
    // No early exit, so that the compiler tests many bytes at once.
    text.iter().zip(FORM).fold(true, |fits, (&byte, &form)| {
        let is_hex = (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 6);
        fits & if form == b'-' { byte == b'-' } else { is_hex }
    })
}
