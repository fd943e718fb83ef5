//! A file of JSON checks.

#![no_main]

use rowgate_constraints::problem::Problems;
use rowgate_fuzz::{assert_in_line, assert_placed};
use rowgate_project::{Config, json_checks};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = rowgate_fuzz::write("checks.json", bytes);
    let (config, mut problems) = (Config::default(), Problems::default());
    for check in json_checks::load(&[path], &config, &mut problems) {
        check.declared.place.iter().for_each(assert_in_line);
        problems.note(check.relation(&config));
    }
    assert_placed(&problems.0);
});
