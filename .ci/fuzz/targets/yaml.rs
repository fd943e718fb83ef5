//! dbt's YAML tree and its scalars, read as a profile. This is much quicker than `dbt_project`,
//! which loads the built-in macros for each input.

#![no_main]

use rowgate_fuzz::{assert_placed, write};
use rowgate_project::Config;

libfuzzer_sys::fuzz_target!(|text: &str| {
    write("dbt_project.yml", "name: p\nprofile: p");
    let mut config = Config {
        root: write("profiles.yml", text).with_file_name(""),
        ..Config::default()
    };
    let setup = rowgate_dbt::Setup::read(&mut config, false);
    assert_placed(&setup.unwrap().unwrap().problems);
});
