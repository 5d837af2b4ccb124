//! Small sums and ranks that several analyses need.

pub use crate::cost::add_known;

/// The nearest-rank percentile of values in ascending order.
pub fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    let rank = (sorted.len() * percent).div_ceil(100);
    sorted.get(rank.saturating_sub(1)).copied()
}

pub fn median(mut values: Vec<u64>) -> Option<u64> {
    values.sort_unstable();
    percentile(&values, 50)
}

/// To six places, and unknown for a whole of 0.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| six_places(part as f64 / whole as f64))
}

/// Shares are given to six places, so that the order of a sum never shows.
pub fn six_places(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// Adds `part` if it is known. A sum is unknown until one of its parts is.
pub fn accumulate<T: std::ops::Add<Output = T>>(sum: &mut Option<T>, part: Option<T>) {
    *sum = add_known(sum.take(), part);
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
