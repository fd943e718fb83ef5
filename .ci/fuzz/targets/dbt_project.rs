//! A dbt project's YAML files, from the tree to the tests and settings that they declare. The first
//! character picks the file.

#![no_main]

use rowgate_fuzz::{assert_placed, dbt_project};
use rowgate_project::Selectors;

const FILES: [&str; 3] = ["models/schema.yml", "dbt_project.yml", "selectors.yml"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut chars = text.chars();
    let Some(pick) = chars.next() else { return };
    let (file, yaml) = (FILES[pick as usize % FILES.len()], chars.as_str());
    // These settings name folders, which could then be anywhere on this machine.
    if file == "dbt_project.yml" && (yaml.contains("path") || yaml.contains('\\')) {
        return;
    }
    let (project, problems) = dbt_project(&[(file, yaml)]);
    assert_placed(&problems.0);
    if let Some(project) = project {
        assert_placed(project.node_problems().chain(&project.warnings));
        let _ = Selectors::default().choose(&project);
    }
});
