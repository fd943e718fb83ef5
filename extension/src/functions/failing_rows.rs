//! `rowgate_failing_rows`: the rows that fail a row rule or a key, from one scan.

use super::encode::{Encoder, integer_at, integers};
use crate::Result;
use crate::ffi::{Aggregate, Column, Type, Values};
use crate::kernels::Budget;
use crate::kernels::repeated_rows::{KeyedRow, RepeatedRows, keyed_row};

const MISUSED: &str = "rowgate_failing_rows was not given what the planner gives it";
const MAX_RULES: usize = 63;

/// Takes a row's id, the number of row rules, and whether the row fails each. Then for each key it
/// takes the number of its parts, whether the key's `where` picks the row, whether the row fails
/// even if its key does not repeat, and the parts. Keys are judged among the rows that fail no row
/// rule.
///
/// It gives the failing rows in order, each with a bit for each rule that it fails. The bits are in
/// the order of the arguments.
pub struct FailingRows {
    budget: &'static Budget,
    encoder: Encoder,
    batch: Vec<KeyedRow>,
    /// A row's id and a rule's bit.
    failures: Vec<(u64, u64)>,
    /// Each key's bit and rows.
    keys: Vec<(u64, RepeatedRows)>,
}

struct KeyColumns<'c, 'a> {
    is_picked: &'c Column<'a>,
    fails_anyway: &'c Column<'a>,
    parts: &'c [Column<'a>],
}

impl Aggregate for FailingRows {
    const NAME: &'static str = "rowgate_failing_rows";
    const RETURNS: Type = Type::CountsList(&["row_id", "rule_bits"]);

    fn new(budget: &'static Budget) -> Self {
        Self {
            budget,
            encoder: Encoder::default(),
            batch: Vec::new(),
            failures: Vec::new(),
            keys: Vec::new(),
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let (ids, rest) = columns.split_first().ok_or(MISUSED)?;
        if ids.len == 0 {
            return Ok(());
        }
        let mut widened = Vec::new();
        let ids = integers(ids, &mut widened).ok_or(MISUSED)?;
        let (row_rules, keys) = read_rules(rest).ok_or(MISUSED)?;

        let mut has_failed = vec![false; ids.len()];
        for (rule, fails) in row_rules.iter().enumerate() {
            for row in true_rows(fails)? {
                has_failed[row] = true;
                self.failures.push((ids[row] as u64, 1 << rule));
            }
        }
        self.keys
            .resize_with(keys.len(), || (0, RepeatedRows::new(self.budget)));
        for (at, (key, (bit, kept))) in keys.iter().zip(&mut self.keys).enumerate() {
            *bit = 1 << (row_rules.len() + at);
            let is_picked = flags(key.is_picked)?;
            let takes_part = |row: &usize| is_picked[*row] != 0 && !has_failed[*row];
            let failing = true_rows(key.fails_anyway)?.filter(takes_part);
            self.failures
                .extend(failing.map(|row| (ids[row] as u64, *bit)));

            let fingerprints = self.encoder.groups(key.parts);
            let judged = (0..ids.len()).filter(takes_part);
            self.batch.clear();
            self.batch
                .extend(judged.map(|row| keyed_row(fingerprints[row], ids[row] as u64)));
            kept.push(&self.batch)?;
        }
        Ok(())
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let mut failures: Vec<(u64, u64)> = parts
            .iter()
            .flat_map(|part| &part.failures)
            .copied()
            .collect();
        let key_count = parts.iter().map(|part| part.keys.len()).max().unwrap_or(0);
        for at in 0..key_count {
            let keys = parts.iter_mut().filter_map(|part| part.keys.get_mut(at));
            let (bits, mut kept): (Vec<u64>, Vec<_>) = keys.map(|(bit, kept)| (*bit, kept)).unzip();
            let repeated = RepeatedRows::finish(&mut kept)?;
            failures.extend(repeated.into_iter().map(|row| (row, bits[0])));
        }
        failures.sort_unstable();
        let rows = failures.chunk_by(|left, right| left.0 == right.0);
        let bits = |row: &[(u64, u64)]| row.iter().fold(0, |bits, (_, bit)| bits | bit);
        Ok(rows.flat_map(|row| [row[0].0, bits(row)]).collect())
    }
}

fn read_rules<'c, 'a>(
    columns: &'c [Column<'a>],
) -> Option<(&'c [Column<'a>], Vec<KeyColumns<'c, 'a>>)> {
    let count = |column: &Column| usize::try_from(integer_at(column, 0)?).ok();
    let (rule_count, rest) = columns.split_first()?;
    let (row_rules, mut rest) = rest.split_at_checked(count(rule_count)?)?;
    let mut keys = Vec::new();
    while let [part_count, is_picked, fails_anyway, after @ ..] = rest {
        let parts;
        (parts, rest) = after.split_at_checked(count(part_count).filter(|parts| *parts > 0)?)?;
        keys.push(KeyColumns {
            is_picked,
            fails_anyway,
            parts,
        });
    }
    (rest.is_empty() && row_rules.len() + keys.len() <= MAX_RULES).then_some((row_rules, keys))
}

/// The values of a boolean column that has no NULL.
fn flags<'a>(column: &Column<'a>) -> Result<&'a [u8]> {
    match column.values {
        Values::U8(flags) if !column.may_have_nulls() => Ok(flags),
        _ => Err(MISUSED.to_owned()),
    }
}

/// Failures are rare, so most runs of flags are passed over at once.
fn true_rows<'a>(column: &Column<'a>) -> Result<impl Iterator<Item = usize> + use<'a>> {
    const RUN: usize = 32;
    let runs = flags(column)?.chunks(RUN).enumerate();
    let with_failures = runs.filter(|(_, run)| run.iter().fold(0, |any, flag| any | flag) != 0);
    Ok(with_failures.flat_map(|(at, run)| {
        let rows = (at * RUN..).zip(run);
        rows.filter(|(_, flag)| **flag != 0).map(|(row, _)| row)
    }))
}
