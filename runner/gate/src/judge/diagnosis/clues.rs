//! What a column's name, type and values say about its part in a table.

use std::sync::LazyLock;

use regex::Regex;
use rowgate_constraints::{Class, Column, Dialect, display_name};
use rowgate_project::regex;

use super::groups::Cells;

const GONE: &str = "deleted|delete|deletion|del|isdeleted|deletedat|removed|archived|discarded|tombstone|tombstoned|\
                    voided|inactive|deactivated|disabled|retired|obsolete|superseded";
const LIVE: &str = "active|isactive|current|iscurrent|latest|live|enabled";
const ENDED: &str = "valid_to|valid_until|effective_to";
const STATUS: &str = "status|state";
const SOURCE: &str = "source|src|origin|system|sourcesystem|tenant|feed|provider|platform|instance|database|db|shard";
const MAYBE_SOURCE: &str = "region|country|market|shop|store|site|branch|channel|vendor|org|organization|organisation|\
                            company|brand|app|workspace|warehouse|environment|env";
const LOAD: &str = "file|filename|batch|run|row|line";
const VERSION: &str = "updated|update|modified|changed|edited|version|revision|loaded|synced|ingested|extracted|\
                       snapshot|valid_from|effective|as_of";
const YES: &str = "true|t|yes|y|1|x";
const NO: &str = "false|f|no|n|0";

/// Whether the name holds one of the words.
fn is_named(cells: &Cells, words: &str) -> bool {
    has_word(&in_snake_case(&cells.column.name), words)
}

/// A name in `snake_case`, `camelCase` or with spaces, with `_` before and after each word.
fn in_snake_case(name: &str) -> String {
    static JOINT: LazyLock<Regex> = LazyLock::new(|| regex(r"([a-z])([A-Z])|[\W_]+"));
    format!("_{}_", JOINT.replace_all(name, "${1}_${2}").to_lowercase())
}

fn has_word(name: &str, words: &str) -> bool {
    let is_whole = |(at, word): (usize, &str)| {
        name[..at].ends_with('_') && name[at + word.len()..].starts_with('_')
    };
    words
        .split('|')
        .any(|word| name.len() > word.len() && name.match_indices(word).any(is_whole))
}

/// Whether its name or type is of the kind that any cause looks for.
pub fn may_be_a_clue(column: &Column) -> bool {
    let name = in_snake_case(&column.name);
    let lists = [GONE, LIVE, ENDED, STATUS, SOURCE, MAYBE_SOURCE, VERSION];
    column.class().is_temporal() || lists.iter().any(|words| has_word(&name, words))
}

fn is_among(value: &str, words: &str) -> bool {
    words
        .split('|')
        .any(|word| word.eq_ignore_ascii_case(value))
}

fn holds_timestamps(cells: &Cells) -> bool {
    static DATE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\d{4}-\d\d-\d\d"));
    cells.column.class().is_temporal() || cells.values().all(|value| DATE.is_match(value))
}

pub fn names_a_source(cells: &Cells) -> bool {
    is_named(cells, SOURCE) && may_name_a_source(cells)
}

pub fn may_name_a_source(cells: &Cells) -> bool {
    (is_named(cells, SOURCE) || is_named(cells, MAYBE_SOURCE))
        && matches!(
            cells.column.class(),
            Class::Text | Class::Enum | Class::Integer | Class::Uuid
        )
        && !holds_timestamps(cells)
        && !is_named(cells, LOAD)
        && !is_named(cells, VERSION)
}

pub fn dates_a_version(cells: &Cells) -> bool {
    is_named(cells, VERSION)
        && !is_named(cells, "by")
        && (holds_timestamps(cells) || cells.column.class() == Class::Integer)
}

/// A time of day is taken for the time of a version. A bare date is as likely a fact about the
/// thing itself.
pub fn may_date_a_version(cells: &Cells) -> bool {
    holds_timestamps(cells)
        && cells.values().all(|value| value.contains(':'))
        && !is_named(cells, "birth|born")
}

/// What follows the column's name in a condition that leaves out the deleted rows, if the column
/// marks them.
pub fn live_rows(cells: &Cells, is_private: bool, dialect: &dyn Dialect) -> Option<String> {
    cells.values().next()?;
    let (marks_gone, marks_live) = (is_named(cells, GONE), is_named(cells, LIVE));
    let is_flag = cells
        .values()
        .all(|value| is_among(value, YES) || is_among(value, NO));
    let gone = match (marks_gone, marks_live) {
        _ if !is_flag && (marks_gone || is_named(cells, ENDED)) && cells.has_nulls() => {
            return Some("IS NULL".to_owned());
        }
        (true, _) if is_flag => YES,
        (_, true) if is_flag => NO,
        _ if is_named(cells, STATUS) && !is_private => GONE,
        _ => return None,
    };
    let mark = cells.values().find(|value| is_among(value, gone))?;
    Some(match cells.column.class() {
        Class::Boolean => format!("IS NOT {}", mark.to_uppercase()),
        class if class.is_number() => format!("IS DISTINCT FROM {mark}"),
        _ => format!("IS DISTINCT FROM {}", dialect.string(mark)),
    })
}

/// A column's name as a person would write it in SQL.
pub fn in_sql(name: &str, dialect: &dyn Dialect) -> String {
    if display_name(name) == name {
        name.to_owned()
    } else {
        dialect.identifier(name)
    }
}
