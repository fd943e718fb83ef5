//! The survey of a text or JSON file. No name or value in it may break out of its place in the SQL
//! that reads it. The first byte picks how the rest is read.

#![no_main]

use rowgate_constraints::file::{Extent, Input, Options, describe};
use rowgate_constraints::source::Source;
use rowgate_fuzz::assert_one_statement;

const NAMES: [&str; 4] = ["rows.csv", "rows.tsv", "rows.json", "rows.jsonl"];
const ENCODINGS: [&str; 4] = ["utf-8", "windows-1252", "utf-16le", "shift_jis"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [pick, contents @ ..] = bytes else { return };
    let pick = usize::from(*pick);
    let path = rowgate_fuzz::write(NAMES[pick % 4], contents);
    let path = path.display().to_string();
    let options = Options::new(Some(ENCODINGS[pick / 4 % 4]), Vec::new(), 1).unwrap();
    let extent = [Extent::AllRows, Extent::Sample][pick / 16 % 2];
    let source = Source::parse(&path).unwrap();
    let Ok(description) = describe(&source, &[Input::local(path)], &options, extent) else {
        return;
    };
    assert_one_statement(&description.relation().from);
    assert_one_statement(&description.load_sql());
    if let Ok(sql) = description.view_sql() {
        assert_one_statement(&sql);
    }
});
