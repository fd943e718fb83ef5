//! `--select` on the first line, and `--exclude` on the others.

#![no_main]

use rowgate_project::{Project, Selectors};

const PROPERTIES: &str = "
models: [{name: a, config: {tags: [daily]}, columns: [{name: id, tests: [unique]}]}]
sources: [{name: raw, tables: [{name: t, columns: [{name: id, tests: [not_null]}]}]}]
exposures: [{name: board, depends_on: [\"ref('b')\"]}]";
const SELECTORS: &str = "
selectors: [{name: nightly, definition: tag:daily+}, {name: loop, definition: selector:loop}]";

fn project() -> Project {
    let files = [
        ("models/schema.yml", PROPERTIES),
        ("selectors.yml", SELECTORS),
    ];
    let (project, problems) = rowgate_fuzz::dbt_project(&files);
    problems.or(project).unwrap().unwrap()
}

thread_local! {
    static PROJECT: Project = project();
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines().map(str::to_owned);
    let selectors = Selectors {
        select: Vec::from_iter(lines.next()),
        exclude: lines.collect(),
    };
    // A run of nothing would pass as one in which every check held.
    if let Ok(chosen) = PROJECT.with(|project| selectors.choose(project)) {
        assert!(!chosen.nodes.is_empty() || !chosen.tests.is_empty());
    }
});
