//! Counts rows whose parts are all whole numbers from narrow ranges, with a cell for each combination.

use super::vectorised;

/// So many cells fit the processor's nearer caches.
const MAX_CELL_BITS: u32 = 14;

/// One part's range, whose length is a power of two.
struct Axis {
    least: i64,
    bits: u32,
}

pub struct Grid {
    axes: Vec<Axis>,
    cells: Vec<u64>,
    /// The cell of each row of a batch.
    places: Vec<u64>,
}

impl Grid {
    /// A grid for the ranges that these columns span, unless that takes too many cells.
    pub fn around(columns: &[&[i64]]) -> Option<Self> {
        let axis = |values: &&[i64]| {
            let (least, most) = (*values.iter().min()?, *values.iter().max()?);
            Some(Axis {
                least,
                bits: u64::BITS - most.abs_diff(least).leading_zeros(),
            })
        };
        let axes: Vec<Axis> = columns.iter().map(axis).collect::<Option<_>>()?;
        let bits: u32 = axes.iter().map(|axis| axis.bits).sum();
        (bits <= MAX_CELL_BITS).then(|| Self {
            axes,
            cells: vec![0; 1 << bits],
            places: Vec::new(),
        })
    }

    /// Counts all the rows, or none if one lies outside the grid. Says which.
    pub fn push(&mut self, columns: &[&[i64]]) -> bool {
        self.places.clear();
        self.places.resize(columns[0].len(), 0);
        for (axis, values) in self.axes.iter().zip(columns) {
            let places = self.places.iter_mut().zip(*values);
            let all_offsets = vectorised(|| {
                places.fold(0, |all, (place, value)| {
                    let offset = value.wrapping_sub(axis.least) as u64;
                    *place = *place << axis.bits | offset;
                    all | offset
                })
            });
            if all_offsets >> axis.bits != 0 {
                return false;
            }
        }
        for place in &self.places {
            self.cells[*place as usize] += 1;
        }
        true
    }

    /// The parts of each combination that was met, and its rows.
    pub fn counted(&self) -> impl Iterator<Item = (Vec<i64>, u64)> {
        let met = self.cells.iter().enumerate().filter(|(_, rows)| **rows > 0);
        met.map(|(mut place, rows)| {
            let mut parts = vec![0; self.axes.len()];
            for (part, axis) in parts.iter_mut().zip(&self.axes).rev() {
                *part = axis.least.wrapping_add((place % (1 << axis.bits)) as i64);
                place >>= axis.bits;
            }
            (parts, *rows)
        })
    }
}
