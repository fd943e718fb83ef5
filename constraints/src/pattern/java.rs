//! Rewrites a pattern for Java, whose regular expressions Spark runs.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::regex_crate::{escaped, for_regex_crate};

/// As [`for_regex_crate`], for Java. It is written from the resolved tree, in which flags, case and
/// named classes have all become ranges of characters, since Java reads each in its own way.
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
