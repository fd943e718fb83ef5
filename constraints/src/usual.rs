//! What is usual for a metric, by statistics that a few odd runs do not move.

use std::ops::RangeInclusive;

/// Makes the median absolute deviation of normally distributed values their standard deviation.
const DEVIATIONS_IN_MAD: f64 = 1.4826;
const DEFAULT_DEVIATIONS: f64 = 3.0;
/// The share by which a metric may move if most runs had just the same.
const FLAT_ALLOWANCE: f64 = 0.01;

#[derive(Debug, Clone, PartialEq)]
pub struct Usual {
    pub runs: usize,
    /// Absent while there are too few runs.
    pub range: Option<RangeInclusive<f64>>,
}

impl Usual {
    pub const MIN_RUNS: usize = 7;
    pub const MAX_RUNS: usize = 30;

    /// `metrics` has one for each earlier run.
    pub fn of(metrics: &[f64], deviations: Option<f64>) -> Self {
        let range = (metrics.len() >= Self::MIN_RUNS).then(|| {
            let middle = median(metrics.to_vec());
            let distances = metrics.iter().map(|metric| (metric - middle).abs());
            let deviation = DEVIATIONS_IN_MAD * median(distances.collect());
            let allowed = if deviation > 0.0 {
                deviation * deviations.unwrap_or(DEFAULT_DEVIATIONS)
            } else {
                middle.abs() * FLAT_ALLOWANCE
            };
            middle - allowed..=middle + allowed
        });
        Self {
            runs: metrics.len(),
            range,
        }
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::in_short;

    fn range(metrics: &[f64], deviations: Option<f64>) -> Option<[String; 2]> {
        let range = Usual::of(metrics, deviations).range?;
        Some([*range.start(), *range.end()].map(in_short))
    }

    #[test]
    fn an_outlier_among_the_earlier_runs_does_not_widen_the_range() {
        let metrics = [990.0, 1000.0, 1010.0, 980.0, 1020.0, 1000.0, 9e9];
        assert_eq!(range(&metrics, None).unwrap(), ["955.52", "1044.5"]);
        assert_eq!(range(&metrics, Some(1.0)).unwrap(), ["985.17", "1014.8"]);
        assert_eq!(range(&metrics[1..], None), None);
    }

    #[test]
    fn a_flat_history_allows_one_percent() {
        assert_eq!(range(&[-200.0; 8], None).unwrap(), ["-202", "-198"]);
        assert_eq!(range(&[0.0; 7], None).unwrap(), ["0", "0"]);
    }
}
