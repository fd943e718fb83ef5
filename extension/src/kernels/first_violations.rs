//! Finds the stretch of a sorted column that shows its first violations.

/// As many as a failure shows.
const KEPT: usize = 5;

/// Each is a violating value, and the lowest value that it takes to see why. They are in order.
#[derive(Clone, Default)]
pub struct FirstViolations(Vec<[i64; 2]>);

impl FirstViolations {
    #[inline]
    pub fn add(&mut self, value: i64, from: i64) {
        let violation = [value, from];
        if self.0.get(KEPT - 1).is_none_or(|last| violation < *last) {
            let place = self.0.partition_point(|known| *known < violation);
            self.0.insert(place, violation);
            self.0.truncate(KEPT);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for &[value, from] in &other.0 {
            self.add(value, from);
        }
    }

    /// The lowest and the highest value of the stretch. If nothing violates, it has all values.
    pub fn bounds(&self) -> [i64; 2] {
        let lowest = self.0.iter().map(|[_, from]| *from).min();
        let highest = self.0.last().map(|[value, _]| *value);
        [lowest.unwrap_or(i64::MIN), highest.unwrap_or(i64::MAX)]
    }
}
