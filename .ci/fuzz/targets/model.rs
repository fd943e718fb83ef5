//! Everything that reads SQL text: directives, macro files, dependencies, the lint's watermark and
//! Spark's filters.

#![no_main]

use rowgate_constraints::analysis::tables_in_tokens;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::Problems;
use rowgate_fuzz::{assert_in_line, assert_placed};
use rowgate_project::annotations::Reader;
use rowgate_project::json_checks::filter;
use rowgate_project::keyless::Finding;
use rowgate_project::write::WriteSettings;
use rowgate_project::{Body, Macros, SourceFile};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = SourceFile::new("a.sql".into(), text.into());
    // One input in four is read as Spark's SQL.
    let lexicon = Lexicon {
        backslash_escapes: text.len() % 4 == 0,
    };
    let mut macros = Macros::default();
    let mut settings = WriteSettings::default();
    let mut problems = Problems::default();
    macros.add_file(&file, &mut problems);
    let checks = Reader {
        file: &file,
        customs: &macros.customs,
        lexicon,
    }
    .read(&mut settings, &mut problems);
    let _ = settings.write();
    assert_placed(&problems.0);
    if let Ok(body) = Body::new(file, checks, lexicon) {
        assert_in_line(&body.place(Some(text.len() / 2)));
    }
    tables_in_tokens(&lexicon.code(text).unwrap_or_default());
    Finding::of_keyless("a", Some(text), lexicon, None);
    let _ = filter::for_duckdb(text);
});
