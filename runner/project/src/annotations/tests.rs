use rowgate_constraints::catalogue;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Problem, Problems};

use super::Reader;
use crate::write::WriteSettings;
use crate::{Declared, SourceFile, Stage};

fn read(comments: &str) -> (Vec<Declared>, Vec<Problem>) {
    let file = SourceFile::new("model.sql".to_owned(), format!("{comments}\nSELECT 1"));
    let mut problems = Problems::default();
    let reader = Reader {
        file: &file,
        customs: &[],
        lexicon: Lexicon::default(),
    };
    let checks = reader.read(&mut WriteSettings::default(), &mut problems);
    (checks, problems.0)
}

/// The comments must have one problem, on their last line.
#[track_caller]
fn assert_refused(comments: &str, advice: &str) {
    let (_, problems) = read(comments);
    let [problem] = problems.as_slice() else {
        panic!("{comments}\ngave {problems:?}")
    };
    assert_eq!(
        problem.place.as_ref().map(|place| place.line),
        Some(comments.lines().count()),
        "{comments}"
    );
    assert!(
        problem
            .help
            .as_ref()
            .is_some_and(|help| help.contains(advice)),
        "{comments}\ngave {problem:?}"
    );
}

#[test]
fn every_constraint_s_name_is_refused_as_a_directive() {
    for definition in catalogue::ALL {
        assert_refused(
            &format!("-- @{}: id", definition.name),
            &format!("@constraint: {}(", definition.name),
        );
    }
}

#[test]
fn the_advice_for_a_constraint_as_a_directive_is_the_line_to_write() {
    for (comment, advice) in [
        ("@unique: id", "`-- @constraint: unique(id)`"),
        ("@Unique: id where id > 0", "unique(id) where id > 0`"),
        ("@unique: a, b", "unique(a, b)`"),
        ("@unique", "unique(…)`"),
        ("@uniqe: id", "unique(id)`"),
        (
            "@not_null: a, b",
            "not_null(a)` and `-- @constraint: not_null(b)`",
        ),
        ("@not_null(a)", "not_null(a)`"),
        ("@notnull: a", "not_null(a)`"),
        ("@NOT NULL: a", "not_null(a)`"),
        ("@primary_key id", "primary_key(id)`"),
        ("@primary key id", "primary_key(id)`"),
        ("@pk: id", "primary_key(id)`"),
        ("@references: customers.id", "references(…)`"),
        ("@check: not_null(id)", "@constraint: not_null(id)`"),
        ("@uniquekey: id", "@unique_key"),
    ] {
        assert_refused(&format!("-- {comment}"), advice);
    }
}

#[test]
fn an_option_below_a_check_is_refused_wherever_it_stands() {
    for (option, advice) in [
        ("severity: error", "`@warning`"),
        ("Severty: error  # blocks the run", "`@warning`"),
        ("severity = warn", "`@warning`"),
        ("@severity: error", "`@warning`"),
        ("enabled: false", "comment it out"),
        ("where: email IS NOT NULL", "`where …`"),
        ("filter: kind in ('a', 'b')", "`where …`"),
        ("group-by: shop", "`per column`"),
        ("threshold: 5%", "`coverage 99%`"),
        ("error_if: >10", "`coverage 99%`"),
        ("not_null: id", "not_null(id)"),
    ] {
        for above in [
            "-- ",
            "--   ",
            "--   owner: growth\n--   ",
            "--   description: One each\n--     ",
        ] {
            assert_refused(&format!("-- @warning: unique(id)\n{above}{option}"), advice);
        }
    }
}

#[test]
fn prose_goes_on_with_a_description() {
    for prose in [
        "where: the shop first saw it",
        "see: the wiki",
        "severity is up to the owner",
        "average: 5",
    ] {
        let (checks, problems) = read(&format!(
            "-- @warning: unique(id)\n--   description: One each,\n--     {prose}"
        ));
        assert_eq!(problems, [], "{prose}");
        assert_eq!(
            checks[0].notes.description,
            Some(format!("One each, {prose}"))
        );
    }
}

#[test]
fn unrelated_tags_and_comments_are_legal() {
    for comments in [
        "-- @author: Ann\n-- @email: ann@example.com\n-- @link: wiki\n-- @main: yes",
        "-- @references: https://example.com/orders\n-- @references: DATA-12\n-- @see the wiki",
        "-- severity: high\n-- unique: id",
        "-- @constraint: unique(id)\n-- filter: we keep only paid orders",
        "-- @constraint: unique(id)\n--   ticket: DATA-12\n--   email: ann@example.com",
        "-- @constraint: unique(id)\n\n-- threshold: 5",
        "-- -- @unique: id",
    ] {
        assert_eq!(read(comments).1, [], "{comments}");
    }
}

#[test]
fn a_check_has_its_stage_its_notes_and_the_span_of_its_rule() {
    let (checks, problems) = read(
        "-- @audit: unique(id)\n--   owner: growth\n--\n--   tags: a, b\n-- @warning:  not_null(id)\n\n--   owner: nobody",
    );
    assert_eq!(problems, []);
    let [audit, warning] = checks.as_slice() else {
        panic!("{checks:?}")
    };
    assert_eq!([audit.stage, warning.stage], [Stage::Audit, Stage::Warning]);
    assert_eq!(audit.notes.owner.as_deref(), Some("growth"));
    assert_eq!(audit.notes.tags, ["a", "b"]);
    assert_eq!(warning.notes.owner, None);
    let place = warning.place.as_ref().unwrap();
    assert_eq!(&place.text[place.span.clone()], "not_null(id)");
}

#[test]
fn a_directive_that_would_not_be_read_is_refused() {
    for (comments, advice) in [
        ("-- @constriant: unique(id)", "@constraint"),
        ("-- constraint: unique(id)", "@constraint"),
        ("-- @constraint unique(id)", "@constraint: unique(id)"),
        ("/* @constraint: unique(id) */", "`-- @constraint"),
        ("-- @materialized: incremental", "@kind"),
        (
            "-- @audit: unique(a)\n-- unique(b)",
            "@constraint: unique(b)",
        ),
    ] {
        assert_refused(comments, advice);
    }
}
