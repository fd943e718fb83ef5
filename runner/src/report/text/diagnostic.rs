//! A message with its place in the user's file, in the style of a compiler's.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rowgate_constraints::problem::{Place, Problem};

use crate::printable::printable;

pub fn error(problem: &Problem) -> String {
    diagnostic(
        Level::ERROR,
        &problem.message,
        problem.place.as_deref(),
        [("help", problem.help.clone())],
    )
}

pub fn warning(problem: &Problem) -> String {
    diagnostic(
        Level::WARNING,
        &problem.message,
        problem.place.as_deref(),
        [("help", problem.help.clone())],
    )
}

/// A message, the user's line with the place underlined, and each footer that has a text.
pub fn diagnostic<'a>(
    level: Level<'a>,
    message: &str,
    place: Option<&Place>,
    footers: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> String {
    let mut group = Group::with_title(level.secondary_title(printable_lines(message)));
    if let Some(Place {
        file,
        line,
        text,
        span,
    }) = place
    {
        let shown = |text: &str| printable(&text.replace('\t', " "));
        let span = shown(&text[..span.start]).len()..shown(&text[..span.end]).len();
        let snippet = Snippet::source(shown(text))
            .path(printable(file))
            .line_start(*line);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
    }
    let footers = footers
        .into_iter()
        .filter_map(|(name, text)| Some(Level::NOTE.with_name(name).message(printable(&text?))));
    Renderer::styled().render(&[group.elements(footers)]) + "\n\n"
}

fn printable_lines(text: &str) -> String {
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(printable)
        .collect::<Vec<_>>()
        .join("\n")
}
