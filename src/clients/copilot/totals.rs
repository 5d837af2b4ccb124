//! Releases before `session.usage_record` log tokens only at a shutdown, as totals by model. Some
//! count from the start of the session, and earlier ones from the start of the run.

use super::event::{Counts, Record};
use crate::{
    clients::parse::json::{Json, Parsed, each_field},
    model::{Events, Key, Place, Response, ResponseKind},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// More requests than this in one run share this many rows.
const MAX_ROWS: u64 = 10_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Totals {
    /// By model, at the last shutdown.
    previous: BTreeMap<String, Total>,
    /// The responses since then.
    pub responses: u64,
    /// Whether any of them had a record of its own, so that totals add nothing.
    pub has_records: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Total {
    requests: u64,
    counts: Counts,
}

impl Totals {
    /// Adds what the run that ends at `place` has spent. Says whether the totals could be read.
    pub fn shut_down(&mut self, totals: &[u8], key: Key, place: &Place, out: &mut Events) -> bool {
        let totals = read(totals).unwrap_or_default();
        if totals.is_empty() {
            return false;
        }
        let requests = |totals: &BTreeMap<_, Total>| totals.values().map(|it| it.requests).sum();
        let (now, before): (u64, u64) = (requests(&totals), requests(&self.previous));
        let has_only_grown = self.previous.iter().all(|(model, before)| {
            (totals.get(model)).is_some_and(|now| now.counts.input >= before.counts.input)
        });
        let runs_on =
            has_only_grown && now.abs_diff(before + self.responses) <= now.abs_diff(self.responses);
        for (model, total) in totals.iter().filter(|_| !self.has_records) {
            let before = self.previous.get(model).filter(|_| runs_on);
            let spent = total.less(before.copied().unwrap_or_default());
            spent.share_out(key.with(model), model, place, out);
        }
        *self = Self {
            previous: totals,
            ..Self::default()
        };
        true
    }
}

impl Total {
    fn less(self, other: Self) -> Self {
        let (ours, theirs) = (self.counts, other.counts);
        Self {
            requests: self.requests.saturating_sub(other.requests),
            counts: Counts {
                input: ours.input.saturating_sub(theirs.input),
                cache_read: ours.cache_read.saturating_sub(theirs.cache_read),
                cache_write: ours.cache_write.saturating_sub(theirs.cache_write),
                output: ours.output.saturating_sub(theirs.output),
            },
        }
    }

    /// In equal parts, since one row would be priced as one enormous prompt.
    fn share_out(self, key: Key, model: &str, place: &Place, events: &mut Events) {
        let Some(whole) = self.counts.usage() else {
            return;
        };
        let rows = self.requests.clamp(1, MAX_ROWS);
        for row in 0..rows {
            let part = |count: u64| count / rows + u64::from(row < count % rows);
            let mut usage = whole;
            (usage.input, usage.output) = (part(whole.input), part(whole.output));
            usage.cache_read = part(whole.cache_read);
            usage.cache_write_5m = part(whole.cache_write_5m);
            let (key, kind) = (key.with(row.to_le_bytes()), ResponseKind::Aside);
            let response = Response::new(key, place.clone(), kind, model, usage);
            events.responses.add(response);
        }
    }
}

fn read(totals: &[u8]) -> Parsed<BTreeMap<String, Total>> {
    let mut by_model = BTreeMap::new();
    Json::new(totals).each_member(|model, json| {
        let (mut requests, mut counts) = (0, None);
        each_field!(json {
            "requests" => each_field!(json { "count" => requests = json.count_or_zero()?, }),
            "usage" => counts = Record::read(json)?.counts,
        });
        by_model.extend(counts.map(|counts| (model.to_owned(), Total { requests, counts })));
        Ok(())
    })?;
    Ok(by_model)
}
