//! Plans for an engine whose rows lie on many machines. They are in Spark SQL, and they shuffle as
//! little as they can and never send all rows to one executor.

use super::interface::Strategy;
use crate::parent::PARENT;
use crate::plan::scans::Scans;
use crate::sql::{Select, has_null, named, numbered};
use crate::{Check, Class, Value};

const PLACE_BITS: usize = 6;
/// The parts of a key are named in a hint, where sealing could not rename them. No user's name is
/// in scope there.
const PART: &str = "key_part";

pub struct Cluster;

impl Strategy for Cluster {
    fn has_kernels(&self) -> bool {
        false
    }

    fn has_recursion(&self) -> bool {
        false
    }

    /// A window would move all rows to one executor.
    fn row_number(&self) -> &'static str {
        "monotonically_increasing_id()"
    }

    /// Spark keeps the least text in a slow kind of aggregate.
    fn has_slow_extremes(&self, value: &Value) -> bool {
        value.class == Class::Text
    }

    fn orphans<'a>(
        &self,
        check: &Check<'a>,
        pairs: &[(Value, Value)],
        scans: &mut Scans<'a>,
    ) -> Option<(Select, String)> {
        Some((orphans(check, pairs, scans)?, "count(*)".to_owned()))
    }

    fn notable_keys<'a>(
        &self,
        check: &Check<'a>,
        key: &[Value],
        may_repeat: bool,
        scans: &mut Scans<'a>,
    ) -> Option<Select> {
        notable_keys(check, key, may_repeat, scans).map(Select::from)
    }
}

/// Whole numbers are taken 64 at a time, as the bits of one word, which leaves far fewer rows to
/// shuffle. One number gives all six bits of the place in the word. Two give three each, since
/// either may be the one that counts up.
fn word(number: &str, bits: usize) -> String {
    format!("shiftright(CAST({number} AS BIGINT), {bits})")
}

fn bit(numbers: &[&str]) -> String {
    let bits = PLACE_BITS / numbers.len();
    let places = numbers
        .iter()
        .enumerate()
        .map(|(at, number)| format!("({number} & {}) * {}", (1 << bits) - 1, 1 << (at * bits)));
    format!(
        "shiftleft(1L, CAST({} AS INT))",
        places.collect::<Vec<_>>().join(" + ")
    )
}

/// `None` if the key has a type whose equal values may differ in their bytes.
fn notable_keys<'a>(
    check: &Check<'a>,
    key: &[Value],
    may_repeat: bool,
    scans: &mut Scans<'a>,
) -> Option<String> {
    let parts: Vec<&Value> = key.iter().chain(&check.groups).collect();
    if !parts
        .iter()
        .all(|part| part.is_native() && part.class != Class::Float)
    {
        return None;
    }
    // As in the native kernel, a text stands for itself by 128 bits of hashes, which can never hide
    // a repeat.
    let short = |part: &&Value| match part.class {
        Class::Text => vec![
            format!("xxhash64({})", part.sql),
            format!("xxhash64(1, {})", part.sql),
        ],
        _ => vec![part.sql.clone()],
    };
    let values: Vec<String> = parts.iter().flat_map(short).collect();
    let keys = scans
        .judged_rows(check)
        .list(named(PART, &values))
        .list([format!("{} AS __has_null", has_null(key))]);
    let names = numbered(PART, values.len());
    let is_number = |value: &String| {
        parts
            .iter()
            .any(|part| part.class == Class::Integer && part.sql == *value)
    };
    let numbers = values
        .iter()
        .zip(&names)
        .filter(|(value, _)| is_number(value))
        .map(|(_, name)| name.as_str());
    Some(match numbers.take(2).collect::<Vec<_>>() {
        numbers if !may_repeat && !numbers.is_empty() => {
            keys_if_any_repeats(&keys, &names, &numbers)
        }
        _ => keys_shuffled_as_they_are(&keys, &names.join(", ")),
    })
}

/// Where each word has as many bits as rows, no key repeats. The join is then with nothing, and
/// Spark skips the rest.
fn keys_if_any_repeats(keys: &Select, parts: &[String], numbers: &[&str]) -> String {
    let by_word = |part: &String| {
        if numbers.contains(&part.as_str()) {
            word(part, PLACE_BITS / numbers.len())
        } else {
            part.clone()
        }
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

/// Keys that seldom repeat gain nothing from being counted before the shuffle too, and that would
/// double the cost. The commonest key in a sample, such as NULL, is spread out, so that it does not
/// pile up on one executor.
fn keys_shuffled_as_they_are(keys: &Select, parts: &str) -> String {
    let commonest = format!("(SELECT mode(xxhash64({parts})) FROM ({keys} LIMIT 1000))");
    format!(
        "(SELECT sum(__count) AS __rows, bool_or(__has_null) AS __has_null FROM (
          SELECT {parts}, __has_null, count(*) AS __count FROM (
            SELECT /*+ REPARTITION({parts}, key_share) */ *,
              CASE WHEN xxhash64({parts}) = {commonest} THEN spark_partition_id() END AS key_share FROM ({keys})
          ) GROUP BY {parts}, __has_null, key_share HAVING count(*) > 1 OR __has_null OR key_share IS NOT NULL
        ) GROUP BY {parts}) AS __keys"
    )
}

/// A row for each orphan, if the key is one whole number. The rows themselves are shuffled only if
/// some word has a bit that the parent's lacks, and then only those between the first such word and
/// the last.
fn orphans<'a>(
    check: &Check<'a>,
    pairs: &[(Value, Value)],
    scans: &mut Scans<'a>,
) -> Option<Select> {
    let [(own, theirs)] = pairs else {
        return None;
    };
    if own.class != Class::Integer || theirs.class != Class::Integer {
        return None;
    }
    let own_word = word(&own.sql, PLACE_BITS);
    let own_bit = bit(&[&own.sql]);
    let rows = scans.judged_rows(check).clauses();
    let missing = format!(
        "SELECT __word, bit_or(__own) & ~bit_or(__theirs) AS __missing FROM (
          SELECT {own_word} AS __word, {own_bit} AS __own, 0L AS __theirs {rows}
          UNION ALL SELECT {}, 0L, {} FROM {} AS {PARENT}
        ) WHERE __word IS NOT NULL GROUP BY __word HAVING __missing <> 0",
        word(&theirs.sql, PLACE_BITS),
        bit(&[&theirs.sql]),
        scans.lookup(check.subject.parent?),
    );
    let span = format!(
        "(SELECT min(__word) AS __first, max(__word) AS __last FROM ({missing}) HAVING count(*) > 0)"
    );
    let orphans = Select::from(format!(
        "(SELECT {own_word} AS __at, {own_bit} AS __bit {rows})"
    ))
    .join("INNER", &span, "__at BETWEEN __first AND __last")
    .join("INNER", &format!("({missing})"), "__at = __word")
    .filter("__bit & __missing <> 0");
    Some(orphans)
}
