//! The one unit of money.

use serde::{Serialize, Serializer};
use std::{
    iter::Sum,
    ops::{Add, AddAssign, Sub},
};

/// Whole nanodollars, which add up to the same in any order. Answers give dollars to six places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(pub i64);

impl Money {
    pub const ZERO: Self = Self(0);

    pub fn from_usd(usd: f64) -> Self {
        Self((usd * 1e9).round() as i64)
    }

    /// At a rate in nanodollars per 1,000 tokens.
    pub fn of_tokens(tokens: u64, rate: i64) -> Self {
        Self((tokens as i64).saturating_mul(rate) / 1000)
    }

    pub fn usd(self) -> f64 {
        (self.0 as f64 / 1e3).round() / 1e6
    }

    pub fn times(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as i64)
    }

    /// What falls to `part` of `whole`.
    pub fn portion(self, part: u64, whole: u64) -> Self {
        match part == whole {
            true => self,
            false => Self((self.0 as f64 * part as f64 / whole.max(1) as f64) as i64),
        }
    }

    /// To six places, and unknown for a whole of nothing.
    pub fn share_of(self, whole: Self) -> Option<f64> {
        (whole.0 > 0).then(|| (self.0 as f64 / whole.0 as f64 * 1e6).round() / 1e6)
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// Dollars in an answer, and exact in a saved state.
impl Serialize for Money {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_f64(self.usd()),
            false => serializer.serialize_i64(self.0),
        }
    }
}

impl<'de> serde::Deserialize<'de> for Money {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => f64::deserialize(deserializer).map(Self::from_usd),
            false => i64::deserialize(deserializer).map(Self),
        }
    }
}
