//! Finds the custom constraints among the calling session's macros.
//!
//! The planner must know whether `constraint_NAME` is a scalar or a table macro, and cannot read
//! the catalog. `json_serialize_plan` binds a query in the caller's session and returns its error
//! as a value. So a probe tries a call of each form, and leaves what it finds on the binding
//! thread, as the probe of a relation does.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use rowgate_constraints::catalogue::{self, Custom, Family, Form};
use rowgate_constraints::dialect::DuckDb;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::{Dialect, Result, Rule};

use super::describe::noted;
use crate::ffi::{Scalar, Type};

/// The macros that may define a constraint, as a prefix and a form, in the order in which they are
/// tried. DuckDB finds a table macro under a scalar's call too, but not the other way round.
const CANDIDATES: [(&str, Form); 4] = [
    (Custom::PREFIX, Form::Table),
    (Custom::PREFIX, Form::Scalar),
    (Custom::ONDATRA_PREFIX, Form::Table),
    (Custom::ONDATRA_PREFIX, Form::Scalar),
];

thread_local! {
    /// For each name, the position among the [`CANDIDATES`] of the macro that its last probe found.
    static FOUND: RefCell<HashMap<String, usize>> = RefCell::default();
}

/// Takes a constraint's name, and what came of calling each of the [`CANDIDATES`].
pub static NOTE_MACRO: Scalar = Scalar {
    name: "rowgate_note_macro",
    parameters: &[Type::Text; 1 + CANDIDATES.len()],
    returns: Type::Text,
    call: |columns| {
        let text = |at: usize| columns[at].constant_text();
        let exists = |outcome: String| !outcome.contains(r#""MISSING_ENTRY""#);
        let name = text(0).unwrap_or_default();
        let candidate = (0..CANDIDATES.len()).find(|at| text(at + 1).is_some_and(exists));
        FOUND.with_borrow_mut(|found| match candidate {
            Some(candidate) => found.insert(name, candidate),
            None => found.remove(&name),
        });
        Ok(noted(columns))
    },
};

/// The name of the rule's constraint, unless that is built in.
pub fn name(rule: &str) -> Option<String> {
    let is_outside_word = |ch: char| !ch.is_alphanumeric() && ch != '_';
    let word = rule.trim_start().split(is_outside_word).next()?;
    (!word.is_empty() && catalogue::find(word, &[]).is_err()).then(|| word.to_ascii_lowercase())
}

/// A query that notes the macro of each name when it is bound. It need not be run.
pub fn probe(names: &BTreeSet<String>) -> String {
    let note = |name: &String| {
        let outcomes = CANDIDATES.map(|(prefix, form)| {
            let keyword = if form == Form::Table {
                "FROM"
            } else {
                "SELECT"
            };
            // No macro takes this argument, so none of a user's SQL is bound.
            let macro_name = DuckDb.identifier(&format!("{prefix}{name}"));
            let call = format!("{keyword} {macro_name}(rowgate_probe := NULL)");
            format!("json_serialize_plan({})::VARCHAR", DuckDb.string(&call))
        });
        format!(
            "getvariable(rowgate_note_macro({}, {}))",
            DuckDb.string(name),
            outcomes.join(", ")
        )
    };
    let notes: Vec<String> = names.iter().map(note).collect();
    format!("SELECT {}", notes.join(", "))
}

/// Reads a rule, after the [`probe`] of its [`name`] if it has one.
pub fn parse(rule: &str) -> Result<Rule> {
    let candidate =
        name(rule).and_then(|name| FOUND.with_borrow(|found| found.get(&name).copied()));
    parse_as(rule, candidate)
}

/// What [`parse_encoded`] needs beside the rule's text. A running query has no probe's notes.
pub fn encode(rule: &Rule) -> String {
    let Some(name) = name(&rule.text) else {
        return String::new();
    };
    let is_its_macro = |(prefix, form): &(&str, Form)| {
        rule.args.text == format!("{prefix}{name}")
            && (*form == Form::Scalar) == (rule.definition.family == Family::Row)
    };
    let candidate = CANDIDATES.iter().position(is_its_macro);
    candidate.map(|at| at.to_string()).unwrap_or_default()
}

pub fn parse_encoded(rule: &str, encoded: &str) -> Result<Rule> {
    parse_as(rule, encoded.parse().ok())
}

fn parse_as(rule: &str, candidate: Option<usize>) -> Result<Rule> {
    let candidate = candidate.and_then(|at| CANDIDATES.get(at));
    let custom = name(rule)
        .zip(candidate)
        .map(|(name, &(prefix, form))| Custom {
            macro_name: format!("{prefix}{name}"),
            name,
            form,
            // DuckDB counts the arguments when it binds the call.
            arity: usize::from(form == Form::Scalar)..=usize::MAX,
        });
    Rule::parse_with(rule, custom.as_slice(), Lexicon::default())
}
