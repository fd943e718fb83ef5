//! Telling a template from SQL, splitting a file into macros, and mapping rendered text back to its
//! lines.

#![no_main]

use std::sync::Arc;

use rowgate_constraints::SearchPath;
use rowgate_project::template::{ConfigSpans, Globals, Library, Scope, Templates};
use rowgate_project::{Config, SourceFile};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (macros, model) = text.split_once('\u{1}').unwrap_or(("", text));
    let mut library = Library::default();
    library.add_file(
        SourceFile::new("m.sql".into(), macros.into()),
        None,
        &mut Default::default(),
    );
    let search_path = SearchPath {
        database: "warehouse".into(),
        schema: "main".into(),
    };
    let templates = Templates::new(library, Globals::of(&Config::default(), &search_path));
    templates.is_template(model, Default::default());
    ConfigSpans::of(model);
    let (rendered, _) = templates.render(
        &Arc::new(SourceFile::new("a.sql".into(), model.into())),
        Scope::default(),
    );
    let place = rendered.map_or_else(
        |problem| problem.place,
        |file| Some(file.place(file.text.len() / 2..usize::MAX).into()),
    );
    assert!(place.is_none_or(|place| place.text.get(place.span.clone()).is_some()));
});
