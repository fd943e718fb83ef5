//! What rowgate does not do, and so refuses by name.

use rowgate_constraints::problem::{Place, Problem, Problems};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Library, Macro, SearchOrder};

use crate::properties::{Properties, name_place};
use crate::reader::Reader;
use crate::setup::Setup;

/// The macros with which dbt writes and tests. rowgate never calls them, so a project's own version
/// would be ignored.
const INTERNAL_MACROS: [&str; 14] = [
    "create_table_as",
    "create_view_as",
    "get_create_table_as_sql",
    "get_create_view_as_sql",
    "create_csv_table",
    "load_csv_rows",
    "get_test_sql",
    "get_incremental_default_sql",
    "get_incremental_append_sql",
    "get_incremental_merge_sql",
    "get_incremental_delete_insert_sql",
    "snapshot_get_time",
    "snapshot_hash_arguments",
    "snapshot_merge_sql",
];
pub const LEAVE_TO_DBT: &str = "build it with dbt, and leave it out here with --exclude";

impl Setup {
    /// Why nothing in this database can be read or written.
    pub(crate) fn refusal_of_database(&self, database: &str) -> Option<Problem> {
        let is_remote = self
            .target
            .on_motherduck
            .iter()
            .any(|alias| alias.eq_ignore_ascii_case(database));
        is_remote.then(|| {
            Problem::new(format!(
                "MotherDuck, which holds `{database}`, is not supported"
            ))
        })
    }
}

pub fn refuse_own_internals(library: &Library, project: &str, problems: &mut Problems) {
    let order = SearchOrder {
        project: Some(project),
        ..SearchOrder::default()
    };
    let overrides = INTERNAL_MACROS.iter().filter_map(|name| {
        library
            .get(name)
            .or_else(|| library.dispatch(name, Some("dbt"), order))
    });
    let of_tests = ["materialization_test", "materialization_unit"].map(|name| library.get(name));
    for found in overrides.chain(of_tests.into_iter().flatten()) {
        if !found.is_built_in {
            problems.push(own_version(found));
        }
    }
}

/// A warning for each setting that nearly is a known one. As in dbt, any setting that is not known is
/// there for macros to read.
pub fn likely_typos(node_config: &NodeConfig, known: &[&str]) -> Vec<Problem> {
    let warning = |(name, near, place): (&str, Option<&str>, Place)| {
        let warning = Problem::new(format!("the setting `{name}` has no effect, in dbt either"));
        Some(warning.help(format!("did you mean `{}`?", near?)).at(place))
    };
    node_config
        .unknown(known)
        .into_iter()
        .filter_map(warning)
        .collect()
}

pub fn own_version(found: &Macro) -> Problem {
    Problem::new(format!("a project's own `{}` is not supported", found.key))
        .help("rowgate writes and checks tables itself")
        .at(found.place())
}

impl Reader<'_> {
    pub fn refuse_functions(&self, properties: &Properties, problems: &mut Problems) {
        for function in properties.under(&["functions"]) {
            let mut node_config = self.inherited("functions", &function.parts(), problems);
            node_config.extend(function.yaml.node_config(&[], self.in_properties, problems));
            if node_config.is_enabled() {
                let problem =
                    Problem::new(format!("`functions` are not supported: {}", function.name));
                let help = "make it a DuckDB macro in an `on-run-start` hook";
                problems.push(problem.help(help).at(name_place(&function.yaml)));
            }
        }
    }
}
