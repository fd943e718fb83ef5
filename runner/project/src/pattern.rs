//! Regular expressions that are written in the source.

use regex::Regex;

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}
