//! Rewrites a pattern for the `regex` crate, which the native kernel runs.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{
    AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSet, ClassSetItem, Flag, Flags,
    FlagsItemKind, GroupKind, HexLiteralKind, Literal, LiteralKind, Repetition, RepetitionKind,
    RepetitionRange,
};

/// RE2 refuses a larger count.
const MAX_REPEAT: u32 = 1000;

/// The pattern as the `regex` crate must read it to match whole values as RE2 does, or `None` where
/// it uses anything on which the two might differ.
pub fn for_regex_crate(pattern: &str) -> Option<String> {
    let mut rewrite = Rewrite {
        pattern,
        out: String::from(r"\A(?:"),
    };
    rewrite.node(&Parser::new().parse(pattern).ok()?)?;
    Some(rewrite.out + r")\z")
}

/// The character in a form that is a literal anywhere in a pattern, for Java too.
pub fn escaped(ch: char) -> String {
    if ch.is_ascii_alphanumeric() {
        ch.to_string()
    } else {
        format!(r"\x{{{:x}}}", u32::from(ch))
    }
}

/// Each method appends to `out`, or gives `None` where the two libraries might differ.
struct Rewrite<'a> {
    pattern: &'a str,
    out: String,
}

impl Rewrite<'_> {
    fn keep(&mut self, span: &regex_syntax::ast::Span) {
        self.out += &self.pattern[span.start.offset..span.end.offset];
    }

    fn node(&mut self, ast: &Ast) -> Option<()> {
        match ast {
            Ast::Empty(_) => {}
            Ast::Dot(span) => self.keep(span),
            Ast::Literal(literal) => self.literal(literal)?,
            Ast::Flags(set) => self.out += &format!("(?{})", self.flags(&set.flags)?),
            Ast::Assertion(assertion) => match assertion.kind {
                AssertionKind::StartLine
                | AssertionKind::EndLine
                | AssertionKind::StartText
                | AssertionKind::EndText => {
                    self.keep(&assertion.span);
                }
                AssertionKind::WordBoundary => self.out += r"(?-u:\b)",
                _ => return None,
            },
            Ast::ClassPerl(class) => self.perl_class(class),
            // The two libraries follow different versions of Unicode, and name its classes
            // differently.
            Ast::ClassUnicode(_) => return None,
            Ast::ClassBracketed(class) => {
                let ClassSet::Item(item) = &class.kind else {
                    return None;
                };
                self.out += if class.negated { "[^" } else { "[" };
                self.class_item(item)?;
                self.out.push(']');
            }
            Ast::Repetition(repetition) => self.repetition(repetition)?,
            Ast::Group(group) => {
                let flags = if let GroupKind::NonCapturing(flags) = &group.kind {
                    self.flags(flags)?
                } else {
                    String::new()
                };
                self.out += &format!("(?{flags}:");
                self.node(&group.ast)?;
                self.out.push(')');
            }
            Ast::Alternation(alternation) => {
                for (index, branch) in alternation.asts.iter().enumerate() {
                    self.out += if index > 0 { "|" } else { "" };
                    self.node(branch)?;
                }
            }
            Ast::Concat(concat) => concat.asts.iter().try_for_each(|part| self.node(part))?,
        }
        Some(())
    }

    fn repetition(&mut self, repetition: &Repetition) -> Option<()> {
        let operator =
            &self.pattern[repetition.op.span.start.offset..repetition.op.span.end.offset];
        let too_many = matches!(repetition.op.kind, RepetitionKind::Range(
            RepetitionRange::Exactly(n) | RepetitionRange::AtLeast(n) | RepetitionRange::Bounded(_, n)
        ) if n > MAX_REPEAT);
        let read_as_text = operator.contains(char::is_whitespace)
            || operator
                .as_bytes()
                .windows(3)
                .any(|at| matches!(at, [b'{' | b',', b'0', b'0'..=b'9']));
        if too_many || read_as_text || matches!(*repetition.ast, Ast::Repetition(_)) {
            return None;
        }
        self.node(&repetition.ast)?;
        self.out += operator;
        Some(())
    }

    fn flags(&self, flags: &Flags) -> Option<String> {
        let shared = flags.items.iter().all(|item| {
            matches!(
                item.kind,
                FlagsItemKind::Negation
                    | FlagsItemKind::Flag(
                        Flag::CaseInsensitive | Flag::MultiLine | Flag::DotMatchesNewLine
                    )
            )
        });
        shared.then(|| self.pattern[flags.span.start.offset..flags.span.end.offset].to_owned())
    }

    fn literal(&mut self, literal: &Literal) -> Option<()> {
        match literal.kind {
            LiteralKind::HexFixed(HexLiteralKind::UnicodeShort | HexLiteralKind::UnicodeLong)
            | LiteralKind::HexBrace(HexLiteralKind::UnicodeShort | HexLiteralKind::UnicodeLong)
            | LiteralKind::Octal => return None,
            _ => self.out += &escaped(literal.c),
        }
        Some(())
    }

    fn perl_class(&mut self, class: &ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Space => r"\t\n\f\r\x20",
            ClassPerlKind::Word => "0-9A-Za-z_",
        };
        self.out += &format!("[{}{members}]", if class.negated { "^" } else { "" });
    }

    fn class_item(&mut self, item: &ClassSetItem) -> Option<()> {
        match item {
            // The libraries disagree on whether these can begin a range.
            ClassSetItem::Literal(literal) if self.begins_range(literal) => return None,
            ClassSetItem::Literal(literal) => self.literal(literal)?,
            ClassSetItem::Range(range) => {
                self.literal(&range.start)?;
                self.out.push('-');
                self.literal(&range.end)?;
            }
            ClassSetItem::Ascii(class) => self.keep(&class.span),
            ClassSetItem::Perl(class) => self.perl_class(class),
            ClassSetItem::Union(union) => union
                .items
                .iter()
                .try_for_each(|item| self.class_item(item))?,
            ClassSetItem::Empty(_) | ClassSetItem::Unicode(_) | ClassSetItem::Bracketed(_) => {
                return None;
            }
        }
        Some(())
    }

    fn begins_range(&self, literal: &Literal) -> bool {
        let after = &self.pattern[literal.span.end.offset..];
        after.starts_with('-') && !after.starts_with("-]")
    }
}
