//! The mean and the spread of floats, in one pass and without the error of a sum of squares.

/// Sums are kept in so many lanes, which the compiler adds side by side.
const LANES: usize = 8;

#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    count: f64,
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    /// Two passes over a batch are exact enough, and it is still in the cache for the second.
    pub fn of(values: &[f64]) -> Self {
        let Some(&first) = values.first() else {
            return Self::default();
        };
        let count = values.len() as f64;
        // Counting from one of the values keeps the spread of equal ones at exactly zero.
        let mean = first + sum(values, |value| value - first) / count;
        let squares = sum(values, |value| (value - mean) * (value - mean));
        Self {
            count,
            mean,
            squares,
        }
    }

    /// By the formula of Chan, Golub and LeVeque.
    pub fn merged(self, other: Self) -> Self {
        if self.count == 0.0 {
            return other;
        }
        if other.count == 0.0 {
            return self;
        }
        let count = self.count + other.count;
        let distance = other.mean - self.mean;
        Self {
            count,
            mean: self.mean + distance * other.count / count,
            squares: self.squares
                + other.squares
                + distance * distance * self.count * other.count / count,
        }
    }

    /// NaN if a value is not finite. It means nothing for fewer than two values.
    pub fn sample_deviation(self) -> f64 {
        (self.squares / (self.count - 1.0)).sqrt()
    }
}

fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (rounds, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for round in rounds {
        for (lane, value) in lanes.iter_mut().zip(round) {
            *lane += term(*value);
        }
    }
    lanes.iter().sum::<f64>() + rest.iter().map(|value| term(*value)).sum::<f64>()
}
