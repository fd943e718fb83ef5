//! Plans the counts that a profile shows for a column, or for several together.

use crate::plan::strategy;
use crate::sql::{has_null, native_argument, sql_of};
use crate::{Class, Dialect, Plan, Relation, Value};

/// Up to this many rows, every count is exact.
pub const EXACT_ROWS: u64 = 1_000_000;
/// Values that seem at least this distinct are counted exactly. It is six of the sketch's standard
/// errors below one.
pub const COULD_BE_KEY: f64 = 0.95;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Accuracy {
    Exact,
    Estimate,
    /// Exact for few rows, and for what could be a key. An engine with no native kernels only
    /// estimates.
    AsNeeded,
}

/// SQL for each count, over the plan's measurements.
pub struct Counts {
    pub rows: String,
    /// The rows with a NULL in the key.
    pub nulls: String,
    /// The distinct keys with no NULL in them.
    pub distinct: String,
    /// All distinct keys, where NULL equals NULL.
    pub keys: String,
    pub is_estimate: String,
}

pub fn counts<'a>(
    plan: &mut Plan<'a>,
    relation: &'a Relation,
    key: &[Value],
    accuracy: Accuracy,
    dialect: &dyn Dialect,
) -> Counts {
    if accuracy == Accuracy::Exact || !key.iter().all(Value::is_native) {
        let counts = plan.key_counts(relation, key, None);
        return Counts {
            rows: counts.rows,
            nulls: counts.null_rows,
            distinct: dialect.operator(&counts.distinct_keys, "-", &counts.null_keys),
            keys: counts.distinct_keys,
            is_estimate: "false".to_owned(),
        };
    }
    if !strategy::of(dialect).has_kernels() {
        return estimated_in_sql(plan, relation, key);
    }
    let kernel = if accuracy == Accuracy::Estimate {
        "rowgate_sketch_counts"
    } else {
        "rowgate_profile_counts"
    };
    let argument = native_argument(&key.iter().collect::<Vec<_>>());
    let counts = plan.aggregate(relation, format!("{kernel}({argument})"));
    Counts {
        rows: format!("{counts}.row_count"),
        nulls: format!("{counts}.null_rows"),
        distinct: format!("{counts}.whole_keys"),
        keys: dialect.operator(
            &format!("{counts}.whole_keys"),
            "+",
            &format!("{counts}.null_keys"),
        ),
        is_estimate: format!("({counts}.is_estimate = 1)"),
    }
}

/// Whether [`most_frequent`] can list the value, which it must order and print as SQL does.
pub fn has_most_frequent(value: &Value, dialect: &dyn Dialect) -> bool {
    strategy::of(dialect).has_kernels()
        && value.is_native()
        && matches!(value.class, Class::Integer | Class::Text)
}

/// SQL for a JSON list of the values that repeat most often, each as text and with its count. All
/// distinct values are held in memory.
pub fn most_frequent<'a>(
    plan: &mut Plan<'a>,
    relation: &'a Relation,
    value: &Value,
    limit: u32,
) -> String {
    let limit = Value::new(limit.to_string(), "BIGINT");
    let kernel = format!(
        "rowgate_most_frequent({})",
        native_argument(&[&limit, value])
    );
    format!("decode({})", plan.aggregate(relation, kernel))
}

/// For an engine without the native sketch. This is Spark SQL.
fn estimated_in_sql<'a>(plan: &mut Plan<'a>, relation: &'a Relation, key: &[Value]) -> Counts {
    let mut measure = |aggregate: String| plan.aggregate(relation, aggregate);
    let has_null = has_null(key);
    let whole = format!("struct({})", sql_of(key).join(", "));
    let rows = measure("count(*)".to_owned());
    let nulls = measure(format!("count_if({has_null})"));
    let mut estimate = |test: &str| {
        measure(format!(
            "approx_count_distinct(CASE WHEN {test}{has_null} THEN xxhash64({whole}) END, 0.008)"
        ))
    };
    let distinct = format!("least({}, {rows} - {nulls})", estimate("NOT "));
    let keys = format!("({distinct} + least({}, {nulls}))", estimate(""));
    Counts {
        rows,
        nulls,
        distinct,
        keys,
        is_estimate: "true".to_owned(),
    }
}
