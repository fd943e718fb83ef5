//! Telling a template from SQL, splitting a file into macros, and mapping rendered text back to its
//! lines.

#![no_main]

use rowgate_project::SourceFile;
use rowgate_project::template::{ConfigSpans, Library, Scope};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (macros, model) = text.split_once('\u{1}').unwrap_or(("", text));
    let mut library = Library::default();
    library.add_file(
        SourceFile::new("m.sql".into(), macros.into()),
        None,
        &mut Default::default(),
    );
    let templates = rowgate_fuzz::templates(library);
    templates.is_template(model, Default::default());
    ConfigSpans::of(model);
    rowgate_fuzz::render(&templates, model, Scope::default());
});
