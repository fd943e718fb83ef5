//! The versions of packages' macros whose verdicts the catalogue is known to share.
//!
//! A test runs as a constraint only if every macro that wrote its query is built in or listed here.
//! So an edited or newer package, or a project's own version of a macro, keeps its own meaning.

use rowgate_project::template::Macro;

/// The start of each version's [`Macro::fingerprint`], in dbt_utils 1.1.0 to 1.4.1 and in
/// dbt_expectations 0.10.0 to 0.10.9.
const KNOWN: &[(&str, &str)] = &[
    ("default__test_accepted_range", "6e6cfd1a20a8"),
    (
        "default__test_at_least_one",
        "f118dec14155 f984235c46e8 ee2c5338fd50",
    ),
    ("default__test_expression_is_true", "52b89ba1e1ca"),
    ("default__test_not_accepted_values", "9c523fe3686f"),
    ("default__test_not_constant", "acc3cdcf3403"),
    ("default__test_not_empty_string", "1e3c1de0ad20"),
    (
        "default__test_unique_combination_of_columns",
        "6f052f755588 49510b7c9d9f",
    ),
    ("test_accepted_range", "d3558f5938b3"),
    ("test_at_least_one", "176db9b525d0"),
    ("test_expression_is_true", "241ae03d9312"),
    ("test_not_accepted_values", "e19be77f5d5f"),
    ("test_not_constant", "1156fcbd9413"),
    ("test_not_empty_string", "fff4dab71fda"),
    ("test_unique_combination_of_columns", "31036cef266a"),
    ("default__expression_is_true", "8f124c9fb205"),
    ("default__ignore_row_if_expression", "35a8f1172228"),
    ("default__regexp_instr", "ed5f0190a57a"),
    ("default__truth_expression", "1b34500ee81b"),
    ("duckdb__regexp_instr", "6ac3eb19d9a9"),
    ("expression_between", "4a441ad84b2e"),
    ("expression_is_true", "038f4e29a0a6"),
    ("ignore_row_if_expression", "d93f48b31002"),
    ("regexp_instr", "219e4c59c55d"),
    (
        "test_expect_column_pair_values_A_to_be_greater_than_B",
        "3846baf8f8e3",
    ),
    (
        "test_expect_column_value_lengths_to_be_between",
        "c3c460009e62",
    ),
    ("test_expect_column_value_lengths_to_equal", "31dde18d85dd"),
    ("test_expect_column_values_to_be_between", "a92bc3929fd5"),
    ("test_expect_column_values_to_be_in_set", "9b4c79b8f750"),
    ("test_expect_column_values_to_be_null", "2fff252fd103"),
    ("test_expect_column_values_to_be_unique", "1a6898aca8e0"),
    ("test_expect_column_values_to_match_regex", "2ff085cca98f"),
    ("test_expect_column_values_to_not_be_in_set", "4e7b8546748c"),
    ("test_expect_column_values_to_not_be_null", "a3fdbc79a704"),
    ("test_expect_compound_columns_to_be_unique", "d24da4fcf267"),
    ("truth_expression", "1a516fc0cf44"),
];

pub fn is_known(found: &Macro) -> bool {
    if found.is_built_in {
        return true;
    }
    let Some((_, name)) = found.key.split_once('.') else {
        return false;
    };
    let versions = KNOWN.iter().filter(|(own, _)| *own == name);
    let mut starts = versions.flat_map(|(_, starts)| starts.split(' '));
    starts.any(|start| found.fingerprint().starts_with(start))
}
