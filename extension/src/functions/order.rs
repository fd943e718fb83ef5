//! `rowgate_gaps` and `rowgate_overlaps`. After their two leading columns, any others are the
//! group.
//!
//! Each has a kernel for every width of group: none, one integer, or a fingerprint. With `LOCATE`,
//! each gives the bounds of its first violations, for `rowgate_is_within`, in place of their count.

use super::encode::{Encoder, integer_at, integers};
use super::parts::each;
use crate::Result;
use crate::ffi::{Aggregate, Column, Output, Scalar, Type};
use crate::kernels::{Budget, Fingerprint, FirstViolations, Gaps, Overlaps};

/// `rowgate_is_within(value, low, high)` compares a value as it is stored, whatever its type.
pub static IS_WITHIN: Scalar = Scalar {
    name: "rowgate_is_within",
    parameters: &[Type::Any, Type::Count, Type::Count],
    returns: Type::Boolean,
    call: |columns| {
        let mut scratch = Vec::new();
        let values = integers(&columns[0], &mut scratch).ok_or("the values must be integers")?;
        let bound = |at: usize| values.first().and_then(|_| integer_at(&columns[at], 0));
        let bounds = bound(1).unwrap_or(i64::MIN)..=bound(2).unwrap_or(i64::MAX);
        let flags = values.iter().map(|value| bounds.contains(value));
        Ok(Output::Flags(flags.collect()))
    },
};

const fn result_type(locate: bool) -> Type {
    if locate {
        Type::Counts(&["low", "high"])
    } else {
        Type::Count
    }
}

fn bounds(first: &FirstViolations) -> Vec<u64> {
    first.bounds().map(|bound| bound as u64).to_vec()
}

/// Sorts a batch's rows by the width of their group.
#[derive(Default)]
struct Groups {
    encoder: Encoder,
    scratch: Vec<i64>,
    /// The rows that have no group, or whose one integer is NULL: either way, a single group.
    bare: Vec<usize>,
    by_integer: Vec<([u64; 1], usize)>,
    by_fingerprint: Vec<(Fingerprint, usize)>,
}

impl Groups {
    /// Takes the rows in which `value` is not NULL.
    fn read(&mut self, value: &Column, groups: &[Column]) {
        self.bare.clear();
        self.by_integer.clear();
        self.by_fingerprint.clear();
        let rows = (0..value.len).filter(|row| value.is_valid(*row));
        match groups {
            [] if !value.may_have_nulls() => self.bare.extend(0..value.len),
            [] => self.bare.extend(rows),
            [only] if !only.is_wide() => {
                let groups = integers(only, &mut self.scratch).unwrap_or_default();
                self.bare.extend(
                    rows.clone()
                        .take_while(|_| only.may_have_nulls())
                        .filter(|row| !only.is_valid(*row)),
                );
                self.by_integer.extend(
                    rows.filter(|row| only.is_valid(*row))
                        .map(|row| ([groups[row] as u64], row)),
                );
            }
            _ => {
                let groups = self.encoder.groups(groups);
                self.by_fingerprint
                    .extend(rows.map(|row| (groups[row], row)));
            }
        }
    }
}

/// The columns are the step and the value.
pub struct GapCount<const LOCATE: bool> {
    groups: Groups,
    scratch: Vec<i64>,
    kernels: (Gaps<1>, Gaps<2>, Gaps<3>),
}

impl<const LOCATE: bool> Aggregate for GapCount<LOCATE> {
    const NAME: &'static str = if LOCATE {
        "rowgate_first_gaps"
    } else {
        "rowgate_gaps"
    };
    const RETURNS: Type = result_type(LOCATE);

    fn new(budget: &'static Budget) -> Self {
        Self {
            groups: Groups::default(),
            scratch: Vec::new(),
            kernels: (Gaps::new(budget), Gaps::new(budget), Gaps::new(budget)),
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let [step, column, groups @ ..] = columns else {
            return Err(format!("{} needs a step and a value", Self::NAME));
        };
        let step = integer_at(step, 0).ok_or("the step must be an integer")? as u64;
        let values = integers(column, &mut self.scratch).ok_or("the values must be integers")?;
        self.groups.read(column, groups);
        self.kernels
            .0
            .push(step, self.groups.bare.iter().map(|&row| ([], values[row])))?;
        self.kernels.1.push(
            step,
            self.groups
                .by_integer
                .iter()
                .map(|&(group, row)| (group, values[row])),
        )?;
        self.kernels.2.push(
            step,
            self.groups
                .by_fingerprint
                .iter()
                .map(|&(group, row)| (group, values[row])),
        )
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        if LOCATE {
            let mut first = FirstViolations::default();
            Gaps::locate(&mut each(parts, |part| &mut part.kernels.0), &mut first)?;
            Gaps::locate(&mut each(parts, |part| &mut part.kernels.1), &mut first)?;
            Gaps::locate(&mut each(parts, |part| &mut part.kernels.2), &mut first)?;
            return Ok(bounds(&first));
        }
        let gaps = Gaps::finish(&mut each(parts, |part| &mut part.kernels.0))?
            + Gaps::finish(&mut each(parts, |part| &mut part.kernels.1))?
            + Gaps::finish(&mut each(parts, |part| &mut part.kernels.2))?;
        Ok(vec![gaps])
    }
}

/// The columns are the start and the end.
pub struct OverlapCount<const LOCATE: bool> {
    groups: Groups,
    scratch: [Vec<i64>; 2],
    kernels: (Overlaps<2>, Overlaps<3>, Overlaps<4>),
}

impl<const LOCATE: bool> Aggregate for OverlapCount<LOCATE> {
    const NAME: &'static str = if LOCATE {
        "rowgate_first_overlaps"
    } else {
        "rowgate_overlaps"
    };
    const RETURNS: Type = result_type(LOCATE);

    fn new(budget: &'static Budget) -> Self {
        let kernels = (
            Overlaps::new(budget),
            Overlaps::new(budget),
            Overlaps::new(budget),
        );
        Self {
            groups: Groups::default(),
            scratch: Default::default(),
            kernels,
        }
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let [start, end, groups @ ..] = columns else {
            return Err(format!("{} needs a start and an end", Self::NAME));
        };
        let [first, second] = &mut self.scratch;
        let (starts, ends) = integers(start, first)
            .zip(integers(end, second))
            .ok_or("the ends must be integers")?;
        let interval = |row: usize| (starts[row], end.is_valid(row).then_some(ends[row]));
        self.groups.read(start, groups);
        self.kernels
            .0
            .push(self.groups.bare.iter().map(|&row| ([], interval(row))))?;
        self.kernels.1.push(
            self.groups
                .by_integer
                .iter()
                .map(|&(group, row)| (group, interval(row))),
        )?;
        self.kernels.2.push(
            self.groups
                .by_fingerprint
                .iter()
                .map(|&(group, row)| (group, interval(row))),
        )
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        if LOCATE {
            let mut first = FirstViolations::default();
            Overlaps::locate(&mut each(parts, |part| &mut part.kernels.0), &mut first)?;
            Overlaps::locate(&mut each(parts, |part| &mut part.kernels.1), &mut first)?;
            Overlaps::locate(&mut each(parts, |part| &mut part.kernels.2), &mut first)?;
            return Ok(bounds(&first));
        }
        let overlaps = Overlaps::finish(&mut each(parts, |part| &mut part.kernels.0))?
            + Overlaps::finish(&mut each(parts, |part| &mut part.kernels.1))?
            + Overlaps::finish(&mut each(parts, |part| &mut part.kernels.2))?;
        Ok(vec![overlaps])
    }
}
