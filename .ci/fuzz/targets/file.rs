//! The survey and the scan of a text or JSON file. No name or value in it may break out of its place in the SQL
//! that reads it. The first byte picks how the rest is read.

#![no_main]

use std::sync::Arc;

use rowgate_constraints::file::{Extent, Input, Options, Sampled, Scan, describe};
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
    let inputs = [Input::local(path)];
    if let Ok(Sampled::Scan(scan)) = Scan::sample(&source, &inputs, &options) {
        read_all(scan);
    }
    let Ok(description) = describe(&source, &inputs, &options, extent) else {
        return;
    };
    assert_one_statement(&description.relation().from);
    assert_one_statement(&description.load_sql());
    if let Ok(sql) = description.view_sql() {
        assert_one_statement(&sql);
    }
});

/// DuckDB is handed each value unchecked, so it must lie within its batch and be UTF-8.
fn read_all(scan: Scan) {
    assert_one_statement(&scan.relation("scan").from);
    let columns: Vec<usize> = (0..scan.column_names().count()).collect();
    let pass = Arc::new(scan).pass(&columns);
    let mut cursor = pass.cursor(3);
    while let Some(batch) = pass.read(&mut cursor).ok().filter(|batch| batch.rows() > 0) {
        for column in batch.columns() {
            for span in column.spans.iter().flatten() {
                str::from_utf8(&column.bytes[span.start as usize..span.end as usize]).unwrap();
            }
        }
    }
}
