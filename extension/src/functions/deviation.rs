//! `rowgate_deviation`: the sample standard deviation of doubles.

use crate::Result;
use crate::ffi::{Aggregate, Column, Type, Values};
use crate::kernels::Budget;
use crate::kernels::moments::Moments;

pub struct Deviation(Moments);

impl Aggregate for Deviation {
    const NAME: &'static str = "rowgate_deviation";
    const RETURNS: Type = Type::Float;

    fn new(_: &'static Budget) -> Self {
        Self(Moments::default())
    }

    fn update(&mut self, columns: &[Column]) -> Result<()> {
        let [
            column @ Column {
                values: Values::F64(values),
                ..
            },
        ] = columns
        else {
            return Err(format!("{} takes one DOUBLE", Self::NAME));
        };
        let batch = if column.may_have_nulls() {
            let rows = (0..column.len).filter(|row| column.is_valid(*row));
            Moments::of(&rows.map(|row| values[row]).collect::<Vec<_>>())
        } else {
            Moments::of(values)
        };
        self.0 = self.0.merged(batch);
        Ok(())
    }

    fn finish(parts: &mut [&mut Self]) -> Result<Vec<u64>> {
        let all = parts
            .iter()
            .fold(Moments::default(), |all, part| all.merged(part.0));
        Ok(vec![all.sample_deviation().to_bits()])
    }
}
