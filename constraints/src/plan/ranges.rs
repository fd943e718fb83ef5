//! Shares out rows that must be ordered, so that they never all go to one executor. This is Spark
//! SQL.

use crate::sql::Select;

/// Two neighbouring ranges differ in width by this root of two, so evenly spread rows put about 2%
/// in the widest.
const RANGES_IN_EACH_DOUBLING: u32 = 32;

/// The `rows`, under their alias, each with the `__range` that its position lies in, and with what
/// all lower ranges hold of `reach`: the greatest value as `__reached`, and whether any is NULL as
/// `__open`.
///
/// Ranges widen with their distance from one value that is picked by its hash. So a far outlier
/// cannot crowd the other rows into one range, and the ranges are the same each time that Spark
/// computes them.
pub fn in_ranges(rows: &Select, alias: &str, position: &str, reach: &str) -> Select {
    let rows = rows.clauses();
    let position = format!("greatest(least({position}, 1e30D), -1e30D)");
    let distance = format!(
        "({position} - (SELECT min(struct(xxhash64({position}), {position})).col2 {rows}))"
    );
    let range = format!(
        "CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * {RANGES_IN_EACH_DOUBLING} AS INT)"
    );
    let ranged = format!(
        "(SELECT *, {range} AS __range FROM (SELECT *, {distance} AS __distance {rows})) AS {alias}"
    );
    let ends = format!(
        "(SELECT __range, max({reach}) AS __reached, bool_or({reach} IS NULL) AS __open FROM {ranged} GROUP BY __range)"
    );
    let carried = format!(
        "(SELECT __own.__range AS __above, max(__lower.__reached) AS __reached, bool_or(__lower.__open) AS __open
          FROM {ends} AS __own JOIN {ends} AS __lower ON __lower.__range < __own.__range GROUP BY __own.__range
        ) AS __carried"
    );
    Select::from(ranged).join("LEFT", &carried, "__range = __above")
}
