//! Everything that reads SQL text: directives, macro files, dependencies, the lint's watermark and Spark's filters.

#![no_main]

// These are private to the program, and only parts of them are used here.
#[allow(dead_code)]
#[path = "../../../runner/src/json_checks/filter.rs"]
mod filter;
#[allow(dead_code)]
#[path = "../../../runner/src/problem.rs"]
mod problem;
#[allow(dead_code)]
#[path = "../../../runner/src/engine/tokens.rs"]
mod tokens;

use rowgate::project::annotations::Reader;
use rowgate::project::keyless::Finding;
use rowgate::project::settings::Settings;
use rowgate::project::{self, Body, Macros, SourceFile};
use rowgate_constraints::lexer::Lexicon;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (file, lexicon) =
        (SourceFile::new("a.sql".into(), text.into()), Lexicon { backslash_escapes: text.len() % 4 == 0 });
    let (mut macros, mut settings, mut problems) = (Macros::default(), Settings::default(), Default::default());
    macros.add_file(&file, &mut problems);
    let checks = Reader { file: &file, customs: &macros.customs, lexicon }.read(&mut settings, &mut problems);
    let _ = settings.write();
    let mut places: Vec<_> = problems.0.iter().filter_map(|problem| problem.place.as_deref().cloned()).collect();
    places.extend(Body::new(file, checks, lexicon).map(|body| body.place(Some(text.len() / 2))));
    assert!(places.iter().all(|place| place.text.get(place.span.clone()).is_some()));
    tokens::tables_in_tokens(&lexicon.code(text).unwrap_or_default());
    Finding::of_keyless("a", Some(text), lexicon, None);
    let _ = filter::for_duckdb(text);
});
