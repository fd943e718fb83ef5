//! Fills the page's template.

use std::collections::HashMap;

use rowgate_constraints::problem::{Problem, Result};
use serde::Serialize;

use super::card::{Card, NOT_RUN, card};
use super::graph;
use super::subjects::Subject;

#[derive(Serialize)]
struct Page<'a> {
    title: &'a str,
    latest: Option<&'a str>,
    totals: Vec<(&'static str, usize)>,
    graph: graph::Drawing<'a>,
    cards: Vec<Card<'a>>,
}

/// From worst to best.
const STATUSES: [&str; 7] = [
    "error",
    "failed",
    "skipped",
    "quarantined",
    "warned",
    "passed",
    NOT_RUN,
];

/// Each subject must come after its parents.
pub fn page(title: &str, subjects: &[Subject]) -> Result<String> {
    let mut cards: Vec<Card> = subjects
        .iter()
        .enumerate()
        .map(|(id, subject)| card(id, subject))
        .collect();
    let ids: HashMap<&str, usize> = cards.iter().map(|card| (card.name, card.id)).collect();
    let nodes = subjects
        .iter()
        .zip(&cards)
        .map(|(subject, card)| graph::Model {
            name: subject.name,
            status: card.status,
            parents: subject
                .parents
                .iter()
                .filter_map(|parent| ids.get(parent).copied())
                .filter(|id| *id < card.id)
                .collect(),
        });
    let graph = graph::draw(&nodes.collect::<Vec<_>>());
    cards.sort_by_key(|card| STATUSES.iter().position(|status| *status == card.status));
    let page = Page {
        title,
        latest: subjects
            .iter()
            .flat_map(|subject| subject.records)
            .map(|record| record.recorded_at.as_str())
            .max(),
        totals: cards
            .chunk_by(|card, next| card.status == next.status)
            .map(|same| (same[0].status, same.len()))
            .collect(),
        graph,
        cards,
    };
    // The `.html` in the template's name turns escaping on.
    minijinja::Environment::new()
        .render_named_str(
            "page.html",
            include_str!("page.html"),
            minijinja::value::Serde(&page),
        )
        .map_err(|error| Problem::new(format!("a bug in rowgate's report: {error}")))
}
