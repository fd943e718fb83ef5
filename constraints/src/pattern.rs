//! Regular expressions, which have RE2's meaning on every engine.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{
    AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSet, ClassSetItem, ErrorKind, Flag, Flags,
    FlagsItemKind, GroupKind, HexLiteralKind, Literal, LiteralKind, RepetitionKind,
    RepetitionRange,
};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::{Error, Result};

/// RE2 refuses a larger count.
const MAX_REPEAT: u32 = 1000;

/// Refuses what is certainly no pattern. RE2 accepts some text that this parser does not, so the
/// engine has the last word.
pub fn validate(pattern: &str) -> Result<()> {
    match Parser::new().parse(pattern) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::ClassUnclosed
                    | ErrorKind::GroupUnclosed
                    | ErrorKind::GroupUnopened
                    | ErrorKind::UnsupportedLookAround
            ) && !pattern.contains(r"\Q")
                && !has_bracket_in_class(pattern) =>
        {
            Err(Error::new(format!(
                "`{pattern}` is not a valid pattern: {}",
                error.kind()
            )))
        }
        _ => Ok(()),
    }
}

/// RE2 reads the second `[` of `[a[]` as a member, where this parser opens a class.
fn has_bracket_in_class(pattern: &str) -> bool {
    pattern.contains(']')
        && pattern
            .split(']')
            .any(|piece| piece.matches('[').count() > 1)
}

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

/// The same pattern for Java. It is written from the resolved tree, in which flags, case and named
/// classes have all become ranges of characters, since Java reads each of those in its own way.
pub fn for_java(pattern: &str) -> Option<String> {
    in_java(&regex_syntax::parse(&for_regex_crate(pattern)?).ok()?)
}

fn in_java(hir: &Hir) -> Option<String> {
    let each = |parts: &[Hir]| parts.iter().map(in_java).collect::<Option<Vec<_>>>();
    Some(match hir.kind() {
        HirKind::Empty => String::new(),
        HirKind::Literal(bytes) => str::from_utf8(&bytes.0)
            .ok()?
            .chars()
            .map(escaped)
            .collect(),
        HirKind::Class(Class::Unicode(class)) => {
            let ranges = class.iter().map(|range| match range.len() {
                1 => escaped(range.start()),
                _ => format!("{}-{}", escaped(range.start()), escaped(range.end())),
            });
            format!("[{}]", ranges.collect::<String>())
        }
        HirKind::Class(Class::Bytes(class)) => {
            class.ranges().is_empty().then(|| "(?!)".to_owned())?
        }
        HirKind::Look(Look::Start) => r"\A".to_owned(),
        HirKind::Look(Look::End) => r"\z".to_owned(),
        HirKind::Look(Look::StartLF) => r"(?<![^\n])".to_owned(),
        HirKind::Look(Look::EndLF) => r"(?![^\n])".to_owned(),
        HirKind::Look(Look::WordAscii) => r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))".to_owned(),
        HirKind::Look(_) => return None,
        HirKind::Repetition(repetition) => {
            let part = in_java(&repetition.sub)?;
            let most = repetition.max.map(|most| most.to_string());
            // Java repeats a bare class in a loop, and a group by recursion.
            let part = if matches!(repetition.sub.kind(), HirKind::Class(_)) {
                part
            } else {
                format!("(?:{part})")
            };
            format!("{part}{{{},{}}}", repetition.min, most.unwrap_or_default())
        }
        HirKind::Capture(group) => in_java(&group.sub)?,
        HirKind::Concat(parts) => each(parts)?.concat(),
        HirKind::Alternation(parts) => format!("(?:{})", each(parts)?.join("|")),
    })
}

fn escaped(ch: char) -> String {
    if ch.is_ascii_alphanumeric() {
        ch.to_string()
    } else {
        format!(r"\x{{{:x}}}", u32::from(ch))
    }
}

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
            Ast::Repetition(repetition) => {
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
            }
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
