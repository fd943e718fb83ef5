//! Keeps the generated reference page in step with the catalogue.

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/constraints.md");
    let page = rowgate_constraints::manual::reference();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "docs/constraints.md is stale: run `make docs`"
    );
}
