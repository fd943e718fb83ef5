//! Reads files of JSON checks, and adds them to the nodes that they are for.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use rowgate_constraints::Parser;
use rowgate_constraints::problem::{Problem, Problems};
use rowgate_constraints::source::Source;
use serde_json::Value;
use serde_json::value::RawValue;

use super::payload::{JsonCheck, read_check};
use crate::{Config, Project, SourceFile, paths};

/// The active checks in these files.
pub fn load(paths: &[PathBuf], config: &Config, problems: &mut Problems) -> Vec<JsonCheck> {
    let mut checks = Vec::new();
    for path in paths {
        if let Some(file) = problems.note(SourceFile::read(path)) {
            checks.extend(read_file(&file, config, problems));
        }
    }
    checks
}

/// Adds the checks in the project's `checks` folder.
pub fn add_to(
    project: &mut Project,
    config: &Config,
    parser: &dyn Parser,
    problems: &mut Problems,
) {
    let paths = paths::find(&config.root.join("checks"), &["json"], problems);
    if paths.is_empty() {
        return;
    }
    for check in load(&paths, config, problems) {
        let Some(name) = problems.note(check.relation(config)).map(str::to_owned) else {
            continue;
        };
        let node = match Source::parse(&name) {
            Ok(Source::Table(table)) => project.node_of(&table, parser),
            _ => None,
        };
        match node {
            Some(node) => project.add_check(node, check.declared, parser, problems),
            None => project
                .other_checks
                .entry(name)
                .or_default()
                .push(check.declared),
        }
    }
    project.graph.sort();
    project.graph.report_cycles(&project.nodes, problems);
}

fn read_file(file: &SourceFile, config: &Config, problems: &mut Problems) -> Vec<JsonCheck> {
    let items = match parse(&file.text) {
        Ok(items) => items,
        Err(error) => {
            let lines_before = file
                .text
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1));
            let at = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            problems.push(
                Problem::new(format!("this is not valid JSON: {error}")).at(file.place(at..at + 1)),
            );
            return Vec::new();
        }
    };
    let mut checks = Vec::new();
    for (index, (item, span)) in items.iter().enumerate() {
        let place = file.place(span.clone());
        match read_check(item, config) {
            Ok(Some(mut check)) => {
                check.declared.place = Some(place);
                checks.push(check);
            }
            Ok(None) => {}
            Err(problem) if items.len() == 1 => problems.push(problem.at(place)),
            Err(problem) => problems.push(
                problem
                    .prefixed(&format!("check {}: ", index + 1))
                    .at(place),
            ),
        }
    }
    checks
}

/// The checks in a file, which holds one or a list of them, each with its span.
fn parse(text: &str) -> serde_json::Result<Vec<(Value, Range<usize>)>> {
    let (items, raw_items): (Vec<Value>, Vec<&RawValue>) = match serde_json::from_str(text)? {
        Value::Array(items) if !items.is_empty() => (items, serde_json::from_str(text)?),
        item => (vec![item], vec![serde_json::from_str(text)?]),
    };
    let spans = raw_items.into_iter().map(|item| span_of_check(text, item));
    Ok(items.into_iter().zip(spans).collect())
}

/// The span of a check's `rule`, or of the whole check if it has none. `check` borrows from `text`.
fn span_of_check(text: &str, check: &RawValue) -> Range<usize> {
    // An item that is not an object has no fields, and is refused when it is read.
    let fields: HashMap<String, &RawValue> = serde_json::from_str(check.get()).unwrap_or_default();
    let part = fields.get("rule").copied().unwrap_or(check).get();
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_placed_at_its_own_rule_and_not_at_a_nested_one() {
        let text = r#"[{"properties": {"rule": "other"}, "rule": "unique"}, {"fields": []}, 7]"#;
        let items = parse(text).unwrap();
        let found: Vec<&str> = items.into_iter().map(|(_, span)| &text[span]).collect();
        assert_eq!(found, [r#""unique""#, r#"{"fields": []}"#, "7"]);
    }
}
