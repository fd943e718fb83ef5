//! Turns a node's dbt settings into those that rowgate writes by, or finds that it cannot.

use minijinja::{Value, context};
use rowgate_constraints::problem::{Problem, Problems, Result};
use rowgate_project::loader::DiscoveredNode;
use rowgate_project::node_config::MODEL_SETTINGS;
use rowgate_project::write::{ModelKind, WriteSettings};

use super::snapshot;
use crate::package::Folder;
use crate::reader::Reader;
use crate::unsupported::{LEAVE_TO_DBT, likely_typos, own_version};

/// The settings that are read besides those which any project's models have.
const OWN_SETTINGS: &str = "column_types delimiter quote_columns fast \
    strategy updated_at check_cols hard_deletes invalidate_hard_deletes snapshot_meta_column_names \
    dbt_valid_to_current target_schema target_database \
    location format options csv_read_options json_read_options parquet_read_options \
    incremental_predicates predicates merge_update_columns merge_exclude_columns merge_update_condition \
    merge_insert_condition merge_update_set_expressions merge_on_using_columns merge_returning_columns";
/// The settings that change what dbt-duckdb writes, and that rowgate does not follow.
const UNSUPPORTED: [&str; 4] = [
    "merge_clauses",
    "plugin",
    "glue_register",
    "table_properties",
];

pub fn resource_type(folder: Folder) -> &'static str {
    match folder {
        Folder::Seeds => "seed",
        Folder::Snapshots => "snapshot",
        _ => "model",
    }
}

/// The settings that a node of this kind has in dbt even where nothing sets them.
pub fn defaults(folder: Folder) -> Value {
    let no_hooks = || Value::from(Vec::<Value>::new());
    let common = context! {
        materialized => "view",
        incremental_strategy => (), unique_key => (), full_refresh => (),
        batch_size => (), begin => (), event_time => (), lookback => 1,
        on_schema_change => "ignore",
        on_configuration_change => "apply",
        contract => context! { enforced => false, alias_types => true },
        docs => context! { show => true, node_color => () },
        persist_docs => context! {}, quoting => context! {}, column_types => context! {}, grants => context! {},
        ..Value::from_pairs([("pre-hook", no_hooks()), ("post-hook", no_hooks())])
    };
    match folder {
        Folder::Seeds => context! { delimiter => ",", quote_columns => (), ..common },
        Folder::Snapshots => common,
        _ => context! { access => "protected", ..common },
    }
}

pub fn translate(
    node: &mut DiscoveredNode,
    reader: &Reader,
    warnings: &mut Vec<Problem>,
    problems: &mut Problems,
) {
    node.node_config.refuse_bad_flags(problems);
    if !reader.package.is_installed {
        let known = [
            Vec::from_iter(OWN_SETTINGS.split_whitespace()),
            MODEL_SETTINGS.into(),
            UNSUPPORTED.into(),
        ];
        warnings.extend(likely_typos(&node.node_config, &known.concat()));
    }
    if let Err(problem) = choose_kind(node, reader) {
        node.unsupported.push(problem);
        node.snapshot = None;
        // It is never built, but what reads it must still find it.
        node.node_config
            .set("materialized", "table".into(), node.file.place(0..0));
    }
}

fn choose_kind(node: &mut DiscoveredNode, reader: &Reader) -> Result<()> {
    let settings = &mut node.node_config;
    let is_set = |name: &&str| settings.get(name).is_some_and(Value::is_true);
    if let Some(name) = UNSUPPORTED.into_iter().find(is_set) {
        let problem = Problem::new(format!("the setting `{name}` is not supported"));
        return Err(problem.help(LEAVE_TO_DBT).at(settings.place(name)));
    }
    let materialized = settings.text("materialized").unwrap_or("view".to_owned());
    let place = settings
        .place("materialized")
        .unwrap_or(node.file.place(0..0));
    if let Some(own) = reader
        .loader
        .templates
        .library()
        .get(&format!("materialization_{materialized}"))
    {
        return Err(own_version(own).help(LEAVE_TO_DBT));
    }
    match materialized.as_str() {
        "seed" | "external" => settings.set("materialized", "table".into(), place),
        "snapshot" => {
            node.snapshot = Some(snapshot::read(settings, &place)?);
            settings.set("on_schema_change", "append_new_columns".into(), place);
        }
        "incremental" => {
            let columns = settings
                .get("merge_on_using_columns")
                .filter(|columns| columns.is_true());
            if let Some(columns) = columns.filter(|_| settings.is("incremental_strategy", "merge"))
            {
                settings.set("unique_key", columns.clone(), place);
            }
        }
        "table" | "view" | "ephemeral" => {}
        other => {
            let known = ["table", "view", "incremental", "ephemeral", "external"];
            let problem = Problem::new(format!("`materialized: {other}` is not supported"));
            return Err(problem.help(LEAVE_TO_DBT).suggest(other, known).at(place));
        }
    }
    settings
        .fill(&mut WriteSettings::default(), Some(ModelKind::View))
        .map(drop)
}
