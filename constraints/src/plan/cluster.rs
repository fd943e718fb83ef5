//! Plans for an engine whose rows lie on many machines. They are in Spark SQL, and they shuffle as little as they can
//! and never send all rows to one executor.

use super::PARENT;
use super::keys::has_null;
use super::scans::{Scans, named};
use crate::{Check, Class, Value};

/// Two neighbouring ranges differ in width by this root of two, so evenly spread rows put about 2% in the widest.
const RANGES_IN_EACH_DOUBLING: u32 = 32;
const PLACE_BITS: usize = 6;

/// Whole numbers are taken 64 at a time, as the bits of one word, which leaves far fewer rows to shuffle. One number
/// gives all six bits of the place in the word. Two give three each, since either may be the one that counts up.
fn word(number: &str, bits: usize) -> String {
    format!("shiftright(CAST({number} AS BIGINT), {bits})")
}

fn bit(numbers: &[&str]) -> String {
    let bits = PLACE_BITS / numbers.len();
    let places = numbers
        .iter()
        .enumerate()
        .map(|(at, number)| format!("({number} & {}) * {}", (1 << bits) - 1, 1 << (at * bits)));
    format!("shiftleft(1L, CAST({} AS INT))", places.collect::<Vec<_>>().join(" + "))
}

/// What follows `FROM` to give `__rows` and `__has_null` for each key, but for some or all of those that occur once and
/// have no NULL. `None` if the key has a type whose equal values may differ in their bytes.
pub fn notable_keys<'a>(check: &Check<'a>, key: &[Value], may_repeat: bool, scans: &mut Scans<'a>) -> Option<String> {
    let parts: Vec<&Value> = key.iter().chain(&check.groups).collect();
    if !parts.iter().all(|part| part.is_native() && part.class != Class::Float) {
        return None;
    }
    let rows = scans.rows(check.subject.relation, check.filter().as_deref());
    // As in the native kernel, a text stands for itself by 128 bits of hashes, which can never hide a repeat.
    let short = |part: &&Value| match part.class {
        Class::Text => vec![format!("xxhash64({})", part.sql), format!("xxhash64(1, {})", part.sql)],
        _ => vec![part.sql.clone()],
    };
    let values: Vec<String> = parts.iter().flat_map(short).collect();
    let keys = format!("SELECT {}, {} AS __has_null FROM {rows}", named("__part", &values).join(", "), has_null(key));
    let names: Vec<String> = (0..values.len()).map(|at| format!("__part{at}")).collect();
    let is_number = |value: &String| parts.iter().any(|part| part.class == Class::Integer && part.sql == *value);
    let numbers = values.iter().zip(&names).filter(|(value, _)| is_number(value)).map(|(_, name)| name.as_str());
    Some(match numbers.take(2).collect::<Vec<_>>() {
        numbers if !may_repeat && !numbers.is_empty() => keys_if_any_repeats(&keys, &names, &numbers),
        _ => keys_shuffled_as_they_are(&keys, &names.join(", ")),
    })
}

/// Where each word has as many bits as rows, no key repeats. The join is then with nothing, and Spark skips the rest.
fn keys_if_any_repeats(keys: &str, parts: &[String], numbers: &[&str]) -> String {
    let by_word = |part: &String| match numbers.contains(&part.as_str()) {
        true => word(part, PLACE_BITS / numbers.len()),
        false => part.clone(),
    };
    format!(
        "(SELECT count(*) AS __rows, bool_or(__has_null) AS __has_null FROM ({keys}) CROSS JOIN (
          SELECT count(*) AS __doubts FROM (
            SELECT 1 FROM ({keys}) GROUP BY {} HAVING bool_or(__has_null) OR count(*) <> coalesce(bit_count(bit_or({})), 0)
          ) HAVING count(*) > 0
        ) GROUP BY {}) AS __keys",
        parts.iter().map(by_word).collect::<Vec<_>>().join(", "),
        bit(numbers),
        parts.join(", ")
    )
}

/// Keys that seldom repeat gain nothing from being counted before the shuffle too, and that would double the cost. The
/// commonest key in a sample, such as NULL, is spread out, so that it does not pile up on one executor.
fn keys_shuffled_as_they_are(keys: &str, parts: &str) -> String {
    let commonest = format!("(SELECT mode(xxhash64({parts})) FROM ({keys} LIMIT 1000))");
    format!(
        "(SELECT sum(__count) AS __rows, bool_or(__has_null) AS __has_null FROM (
          SELECT {parts}, __has_null, count(*) AS __count FROM (
            SELECT /*+ REPARTITION({parts}, __share) */ *,
              CASE WHEN xxhash64({parts}) = {commonest} THEN spark_partition_id() END AS __share FROM ({keys})
          ) GROUP BY {parts}, __has_null, __share HAVING count(*) > 1 OR __has_null OR __share IS NOT NULL
        ) GROUP BY {parts}) AS __keys"
    )
}

/// What follows `FROM` to give a row for each orphan, if the key is one whole number. The rows themselves are shuffled
/// only if some word has a bit that the parent's lacks, and then only those between the first such word and the last.
pub fn orphans<'a>(check: &Check<'a>, pairs: &[(Value, Value)], scans: &mut Scans<'a>) -> Option<String> {
    let [(own @ Value { class: Class::Integer, .. }, theirs @ Value { class: Class::Integer, .. })] = pairs else {
        return None;
    };
    let (own_word, own_bit) = (word(&own.sql, PLACE_BITS), bit(&[&own.sql]));
    let rows = scans.rows(check.subject.relation, check.filter().as_deref());
    let missing = format!(
        "SELECT __word, bit_or(__own) & ~bit_or(__theirs) AS __missing FROM (
          SELECT {own_word} AS __word, {own_bit} AS __own, 0L AS __theirs FROM {rows}
          UNION ALL SELECT {}, 0L, {} FROM {} AS {PARENT}
        ) WHERE __word IS NOT NULL GROUP BY __word HAVING __missing <> 0",
        word(&theirs.sql, PLACE_BITS),
        bit(&[&theirs.sql]),
        scans.source(check.subject.parent?),
    );
    Some(format!(
        "(SELECT {own_word} AS __at, {own_bit} AS __bit FROM {rows})
        JOIN (SELECT min(__word) AS __first, max(__word) AS __last FROM ({missing}) HAVING count(*) > 0)
          ON __at BETWEEN __first AND __last
        JOIN ({missing}) ON __at = __word WHERE __bit & __missing <> 0"
    ))
}

/// The `rows`, under their alias, each with the `__range` that its position lies in, and with what all lower ranges hold
/// of `reach`: the greatest value as `__reached`, and whether any is NULL as `__open`.
///
/// Ranges widen with their distance from one value that is picked by its hash. So a far outlier cannot crowd the other
/// rows into one range, and the ranges are the same each time that Spark computes them.
pub fn in_ranges(rows: &str, alias: &str, position: &str, reach: &str) -> String {
    let position = format!("greatest(least({position}, 1e30D), -1e30D)");
    let distance = format!("({position} - (SELECT min(struct(xxhash64({position}), {position})).col2 FROM {rows}))");
    let range =
        format!("CAST(signum(__distance) * log2(1 + 1e3D * abs(__distance)) * {RANGES_IN_EACH_DOUBLING} AS INT)");
    let ranged =
        format!("(SELECT *, {range} AS __range FROM (SELECT *, {distance} AS __distance FROM {rows})) AS {alias}");
    let ends = format!(
        "(SELECT __range, max({reach}) AS __reached, bool_or({reach} IS NULL) AS __open FROM {ranged} GROUP BY __range)"
    );
    format!(
        "{ranged} LEFT JOIN (
          SELECT __own.__range AS __above, max(__lower.__reached) AS __reached, bool_or(__lower.__open) AS __open
          FROM {ends} AS __own JOIN {ends} AS __lower ON __lower.__range < __own.__range GROUP BY __own.__range
        ) AS __carried ON __range = __above"
    )
}
