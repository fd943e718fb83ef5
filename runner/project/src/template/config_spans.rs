//! Finds where a template's `config()` calls name their settings.

use std::collections::HashMap;
use std::ops::Range;

use minijinja::machinery::Token;

use super::prepare::{self, Spanned};

#[derive(Default)]
pub struct ConfigSpans {
    first_call: Option<Range<usize>>,
    by_name: HashMap<String, Range<usize>>,
}

impl ConfigSpans {
    /// Reads as far as any syntax error, which is reported when the template is rendered.
    pub fn of(template: &str) -> Self {
        let (tokens, _) = prepare::tokens(template);
        let mut spans = Self::default();
        for at in 0..tokens.len() {
            if let [(Token::Ident("config"), call), (Token::ParenOpen, _), ..] = &tokens[at..] {
                spans.first_call.get_or_insert(call.clone());
                spans.add_call(prepare::arguments(&tokens[at + 1..]));
            }
        }
        spans
    }

    fn add_call(&mut self, arguments: Vec<&[Spanned]>) {
        for argument in arguments {
            match argument {
                [(Token::Ident(name), span), (Token::Assign, _), ..] => self.add(name, span),
                [(Token::BraceOpen, _), ..] => {
                    for entry in prepare::arguments(argument) {
                        if let [(Token::Str(name), span), ..] = entry {
                            self.add(name, span);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, name: &str, span: &Range<usize>) {
        self.by_name.entry(name.to_owned()).or_insert(span.clone());
    }

    /// The span of a setting's name. For one that is not written out, as when a macro sets it, this
    /// is the span of the first call, or else the start of the file.
    pub fn span(&self, setting: &str) -> Range<usize> {
        let span = self.by_name.get(setting).or(self.first_call.as_ref());
        span.cloned().unwrap_or(0..0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_found_in_the_call_and_not_in_a_comment_or_a_value() {
        let text = "-- config(schema)\n{{ config (alias='schema', meta=dict(schema=1), schema='a') }}{{ config({'tags': []}) }}";
        let spans = ConfigSpans::of(text);
        assert!(text[spans.span("schema").start..].starts_with("schema='a'"));
        assert_eq!(&text[spans.span("tags")], "'tags'");
        assert!(text[spans.span("enabled").start..].starts_with("config ("));
    }
}
