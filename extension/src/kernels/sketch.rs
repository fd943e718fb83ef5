//! Estimates a count of distinct keys in fixed memory, with HyperLogLog.

use super::Key;

const INDEX_BITS: u32 = 14;
const REGISTERS: usize = 1 << INDEX_BITS;

/// Each register holds the longest run of leading zeros, plus one, among the hashes that fell to
/// it.
#[derive(Clone)]
pub struct Sketch(Box<[u8; REGISTERS]>);

impl Default for Sketch {
    fn default() -> Self {
        Self(Box::new([0; REGISTERS]))
    }
}

impl Sketch {
    pub const BYTES: usize = REGISTERS;

    pub fn push<K: Key>(&mut self, keys: &[K]) {
        for hash in keys.iter().map(|key| key.hash()) {
            let register = &mut self.0[(hash >> (64 - INDEX_BITS)) as usize];
            let rank = (hash << INDEX_BITS | 1).leading_zeros() as u8 + 1;
            // Almost never true, so a repeated key does not wait for its own last store.
            if rank > *register {
                *register = rank;
            }
        }
    }

    pub fn merged(mut self, other: &Self) -> Self {
        self.0
            .iter_mut()
            .zip(other.0.iter())
            .for_each(|(own, theirs)| *own = (*own).max(*theirs));
        self
    }

    /// Ertl's estimator, whose term for the empty registers leaves no bias at small counts.
    pub fn estimate(&self) -> u64 {
        let registers = REGISTERS as f64;
        let empty = self.0.iter().filter(|rank| **rank == 0).count() as f64 / registers;
        let for_empty: f64 = empty
            + (1..32)
                .map(|k| empty.powf(2_f64.powi(k)) * 2_f64.powi(k - 1))
                .sum::<f64>();
        let filled = self.0.iter().filter(|rank| **rank > 0);
        let for_filled: f64 = filled.map(|rank| 1.0 / (1_u128 << rank) as f64).sum();
        (registers * registers
            / (2.0 * std::f64::consts::LN_2)
            / (registers * for_empty + for_filled))
            .round() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(keys: impl Iterator<Item = i64>) -> Sketch {
        let mut sketch = Sketch::default();
        sketch.push(&keys.collect::<Vec<_>>());
        sketch
    }

    #[test]
    fn the_error_is_what_theory_says_at_every_size() {
        const TRIALS: i64 = 30;
        let standard_error = 1.04 / (REGISTERS as f64).sqrt();
        for (count, step) in [
            (1000, 1),
            (20_000, 100),
            (50_000, 1),
            (100_000, 1 << 32),
            (1_000_000, 1_000_000),
        ] {
            let error = |trial: i64| {
                of((0..count).map(|key| (trial * count + key) * step)).estimate() as f64
                    / count as f64
                    - 1.0
            };
            let errors: Vec<f64> = (0..TRIALS).map(error).collect();
            let trials = TRIALS as f64;
            let bias = errors.iter().sum::<f64>() / trials;
            let spread = (errors.iter().map(|error| error * error).sum::<f64>() / trials).sqrt();
            // Each is allowed three standard errors of its own.
            assert!(
                bias.abs() < 3.0 * standard_error / trials.sqrt(),
                "{count}: the bias is {bias}"
            );
            assert!(
                spread < standard_error * (1.0 + 3.0 / (2.0 * trials).sqrt()),
                "{count}: the spread is {spread}"
            );
        }
    }

    #[test]
    fn few_keys_are_counted_exactly_and_parts_add_up() {
        assert_eq!(
            [0, 1, 7].map(|count| of((0..count).chain(0..count)).estimate()),
            [0, 1, 7]
        );
        assert_eq!(
            of(0..60_000).merged(&of(40_000..90_000)).estimate(),
            of(0..90_000).estimate()
        );
    }
}
