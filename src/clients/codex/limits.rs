//! The plan's limits, as each count of tokens states them.

use crate::{
    clients::parse::json::{Json, Parsed, each_field},
    model::{Item, ItemKind, Key},
    time::{MINUTE_MS, Time},
};

/// A limit that has been reached.
#[derive(Default)]
pub struct UsedUp {
    window_minutes: u64,
    resets_at_seconds: Option<u64>,
    resets_in_seconds: Option<u64>,
}

impl UsedUp {
    pub fn read(json: &mut Json) -> Parsed<Option<Self>> {
        let (mut percent, mut limit) = (0, Self::default());
        each_field!(json {
            "used_percent" => percent = json.count_or_zero()?,
            "window_minutes" => limit.window_minutes = json.count_or_zero()?,
            "resets_at" => limit.resets_at_seconds = json.count()?,
            "resets_in_seconds" => limit.resets_in_seconds = json.count()?,
        });
        Ok((percent >= 100 && limit.window_minutes > 0).then_some(limit))
    }

    /// Every later line tells of it again until the window ends, under the same key.
    pub fn hit(&self, at: Time) -> Option<(Key, Item)> {
        let ms = |seconds: u64| seconds as i64 * 1000;
        let from_now = self.resets_in_seconds.map(|seconds| at.0 + ms(seconds));
        let resets_at = self.resets_at_seconds.map(ms).or(from_now)?;
        // The reset time wavers by seconds from one response to the next.
        let key = Key::of("limit")
            .with(self.window_minutes.to_le_bytes())
            .with((resets_at / (10 * MINUTE_MS)).to_le_bytes());
        let name = self.window_minutes.to_string();
        Some((key, Item::new(ItemKind::LimitHit, name, 0)))
    }
}
