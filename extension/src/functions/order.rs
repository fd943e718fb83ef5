//! `rowgate_gaps` and `rowgate_overlaps`. After their two leading columns, any others are the group.

use super::encode::{Encoder, integer_at, integers};
use super::key_counts::each;
use super::limits::budget;
use crate::Result;
use crate::ffi::{Aggregate, Column, Type};
use crate::kernels::{Gaps, Overlaps};

/// The columns are the step and the value.
pub struct GapCount {
    encoder: Encoder,
    scratch: Vec<i64>,
    step: u64,
    whole: Gaps<1>,
    grouped: Gaps<3>,
}

impl Aggregate for GapCount {
    const NAME: &'static str = "rowgate_gaps";
    const RETURNS: Type = Type::Count;

    fn new(columns: &[Column]) -> Result<Self> {
        let (budget, step) =
            (budget(columns)?, integer_at(&columns[0], 0).ok_or("the step must be an integer")? as u64);
        Ok(Self {
            encoder: Encoder::default(),
            scratch: Vec::new(),
            step,
            whole: Gaps::new(budget),
            grouped: Gaps::new(budget),
        })
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let [_, column, groups @ ..] = columns else { return Err(format!("{} needs a step and a value", Self::NAME)) };
        let values = integers(column, &mut self.scratch).ok_or("the values must be integers")?;
        let rows = (0..column.len).filter(|row| column.is_valid(*row));
        if groups.is_empty() {
            return self.whole.push(rows.map(|row| (&[][..], values[row])));
        }
        let groups = self.encoder.groups(groups);
        self.grouped.push(rows.map(|row| (&groups[row][..], values[row])))
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let step = parts.first().map_or(1, |part| part.step);
        let whole = Gaps::finish(&mut each(parts, |part| &mut part.whole), step)?;
        Ok(vec![whole + Gaps::finish(&mut each(parts, |part| &mut part.grouped), step)?])
    }
}

/// The columns are the start and the end.
pub struct OverlapCount {
    encoder: Encoder,
    scratch: [Vec<i64>; 2],
    whole: Overlaps<2>,
    grouped: Overlaps<4>,
}

impl Aggregate for OverlapCount {
    const NAME: &'static str = "rowgate_overlaps";
    const RETURNS: Type = Type::Count;

    fn new(columns: &[Column]) -> Result<Self> {
        let budget = budget(columns)?;
        Ok(Self {
            encoder: Encoder::default(),
            scratch: Default::default(),
            whole: Overlaps::new(budget),
            grouped: Overlaps::new(budget),
        })
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let [start, end, groups @ ..] = columns else { return Err(format!("{} needs a start and an end", Self::NAME)) };
        let [first, second] = &mut self.scratch;
        let (starts, ends) = integers(start, first).zip(integers(end, second)).ok_or("the ends must be integers")?;
        let rows = (0..start.len).filter(|row| start.is_valid(*row));
        let end_of = |row: usize| end.is_valid(row).then_some(ends[row]);
        if groups.is_empty() {
            return self.whole.push(rows.map(|row| (&[][..], starts[row], end_of(row))));
        }
        let groups = self.encoder.groups(groups);
        self.grouped.push(rows.map(|row| (&groups[row][..], starts[row], end_of(row))))
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let whole = Overlaps::finish(&mut each(parts, |part| &mut part.whole))?;
        Ok(vec![whole + Overlaps::finish(&mut each(parts, |part| &mut part.grouped))?])
    }
}
