//! Keeps users' text from driving the terminal.

/// The text with its control characters, and those that reverse its direction, spelt out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for ch in text.chars() {
        if ch.is_control() || matches!(ch, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(ch.escape_default());
        } else {
            shown.push(ch);
        }
    }
    shown
}
