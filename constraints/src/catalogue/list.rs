//! The list of built-in constraints, in the order of the reference.

use super::{
    Custom, Definition, history, keys, measures, order, reconcile, references, rows, schema, sets,
    spread, sums, text,
};
use crate::{Error, Result};

pub static ALL: &[&Definition] = &[
    &rows::NOT_NULL,
    &text::NOT_EMPTY,
    &rows::COMPARE,
    &rows::BETWEEN,
    &rows::IN_LIST,
    &rows::NOT_IN,
    &text::LIKE,
    &text::NOT_LIKE,
    &text::MATCHES,
    &text::EMAIL,
    &text::UUID,
    &text::LENGTH_BETWEEN,
    &text::LENGTH_EQ,
    &references::REFERENCES,
    &rows::CHECK,
    &rows::REQUIRED_IF,
    &rows::VALID_TYPE,
    &rows::NO_NAN,
    &rows::FINITE,
    &keys::UNIQUE,
    &keys::COMPOSITE_UNIQUE,
    &keys::PRIMARY_KEY,
    &keys::DUPLICATE_PERCENT,
    &keys::UNIQUENESS,
    &sets::NULL_PERCENT,
    &sets::AT_LEAST_ONE,
    &sets::NOT_CONSTANT,
    &sets::DISTINCT_COUNT,
    &order::SEQUENTIAL,
    &order::SEQUENTIAL_STEP,
    &order::NO_OVERLAP,
    &measures::ROW_COUNT,
    &measures::MIN,
    &measures::MAX,
    &sums::MEAN,
    &sums::SUM,
    &spread::MEDIAN,
    &spread::PERCENTILE,
    &spread::STDDEV,
    &measures::FRESHNESS,
    &reconcile::RECONCILE_COUNT,
    &reconcile::RECONCILE_SUM,
    &history::ROW_COUNT_DELTA,
    &history::NO_ANOMALY,
    &schema::COLUMNS,
    &schema::HAS_COLUMNS,
];

/// The built-in constraint of that name. `customs` only add to the suggestions.
pub fn find(name: &str, customs: &[Custom]) -> Result<&'static Definition> {
    ALL.iter()
        .copied()
        .find(|definition| definition.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let known = ALL
                .iter()
                .map(|definition| definition.name)
                .chain(customs.iter().map(|custom| custom.name.as_str()));
            Error::new(format!("there is no constraint called `{name}`"))
                .at(name)
                .help("`rowgate explain` lists the constraints")
                .suggest(name, known)
        })
}
