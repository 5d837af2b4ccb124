//! Small sums and ranks that several analyses need.

pub use crate::cost::add_known;
use crate::cost::carry::nanodollars;

/// The nearest-rank percentile of values in ascending order.
pub fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    let rank = (sorted.len() * percent).div_ceil(100);
    sorted.get(rank.saturating_sub(1)).copied()
}

/// To six places, and unknown for a whole of 0.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| six_places(part as f64 / whole as f64))
}

/// Dollars and shares are given to six places, so that the order of a sum never shows.
pub fn six_places(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// An amount of money in whole nanodollars, which add up to the same in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(Option<i128>);

impl Usd {
    /// Adds an amount if it is known. The sum is unknown until one is.
    pub fn add(&mut self, usd: Option<f64>) {
        self.merge(Self(usd.map(|usd| nanodollars(usd).into())));
    }

    pub fn merge(&mut self, other: Self) {
        self.0 = add_known(self.0, other.0);
    }

    pub fn get(self) -> Option<f64> {
        self.0
            .map(|nanodollars| ((nanodollars + 500) / 1000) as f64 / 1e6)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_values_that_occurred() {
        let values: Vec<u32> = (1..=20).collect();
        let ranked = [0, 50, 95, 100].map(|percent| percentile(&values, percent));
        assert_eq!(ranked, [Some(1), Some(10), Some(19), Some(20)]);
        assert_eq!(percentile::<u32>(&[], 50), None);
    }
}
