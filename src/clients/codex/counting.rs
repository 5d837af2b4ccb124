//! Counts each response once. It has a `token_usage_record`, a `token_count`, or both.

use super::{
    line::{Counts, Line},
    lineage::Lineage,
    responses::Responses,
};
use crate::{
    clients::{UNKNOWN_MODEL, parse::json::Text},
    model::{Events, Key, Place, Response, ResponseKind, Tier, Usage},
    time::Time,
};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Counter {
    model: Option<String>,
    tier: Tier,
    total: Option<Counts>,
    latest: Option<Counted>,
    /// How many counts in a row had none of the fields that we know.
    pub not_understood: u64,
}

#[derive(Serialize, Deserialize)]
struct Counted {
    /// A hash of its id, which only a record has.
    id: Option<Key>,
    key: Key,
    counts: Counts,
    model: String,
    usage: Usage,
    position: i64,
    at: Time,
}

impl Counter {
    pub fn settings(&mut self, line: &Line) {
        self.model = line.model.map(Text::owned).or(self.model.take());
        self.tier = line.tier.unwrap_or(self.tier);
    }

    /// Stands for the response under way, whose own key is not known yet. A fork's copy gets the same.
    pub fn next_key(&self, lineage: &Lineage) -> Key {
        let scope = lineage.scope().unwrap_or_else(|| Key::of(&lineage.origin));
        self.latest
            .as_ref()
            .map_or(scope, |latest| scope.with(latest.key.0.to_le_bytes()))
    }

    pub fn record(
        &mut self,
        line: &Line,
        lineage: &Lineage,
        responses: &mut Responses,
        place: &Place,
        events: &mut Events,
    ) {
        let Some((id, counts)) = line.response.map(|id| Key::of(&*id.get())).zip(line.last) else {
            return self.not_understood += 1;
        };
        self.not_understood = 0;
        let is_repeat =
            |latest: &Counted| latest.counts == counts && latest.id.is_none_or(|own| own == id);
        if !self.latest.as_ref().is_some_and(is_repeat) || responses.is_open() {
            // A gateway may give every response the same id, so the turn and the counts go into the key.
            self.add(
                (
                    Some(id),
                    counts.key_within(
                        line.turn
                            .map_or_else(
                                || Key::of(&lineage.origin),
                                |turn| Key::of(turn.escaped()),
                            )
                            .with(id.0.to_le_bytes()),
                    ),
                ),
                line,
                responses,
                place,
                events,
            );
            responses.between(place, events);
        }
    }

    /// The same total is written again and again. Only a new one is a response.
    pub fn count(
        &mut self,
        line: &Line,
        lineage: &Lineage,
        responses: &mut Responses,
        place: &Place,
        events: &mut Events,
    ) {
        let Some((total, last)) = line.total.zip(line.last) else {
            return self.not_understood += u64::from(line.has_info);
        };
        self.not_understood = 0;
        let is_new = match self.total.replace(total) {
            Some(previous) => previous != total,
            // A file that goes on from another starts by repeating that one's total.
            None => !lineage.lacks_start || responses.is_open(),
        };
        let is_recorded = self
            .latest
            .as_ref()
            .is_some_and(|latest| latest.id.is_some() && latest.counts == last);
        if let (true, Some(scope)) = (is_new && !is_recorded, lineage.scope()) {
            self.add(
                (None, total.key_within(scope)),
                line,
                responses,
                place,
                events,
            );
        }
    }

    /// Only this line tells that the response before it wrote a summary.
    pub fn compaction(&self, line: &Line, place: &Place, events: &mut Events) {
        let id = line.response.map(|id| Key::of(&*id.get()));
        if let Some(latest) = self
            .latest
            .as_ref()
            .filter(|latest| id.is_some() && latest.id == id)
        {
            let place = Place {
                position: latest.position,
                at: latest.at,
                ..place.clone()
            };
            events.session(&place.thread, place.at);
            let response = Response::new(
                latest.key,
                place,
                ResponseKind::Compaction,
                &latest.model,
                latest.usage,
            );
            events.responses.add(Response {
                statement: 1,
                ..response
            });
        }
    }

    fn add(
        &mut self,
        (id, key): (Option<Key>, Key),
        line: &Line,
        responses: &mut Responses,
        place: &Place,
        events: &mut Events,
    ) {
        let Some((counts, usage)) = line.last.and_then(|counts| Some((counts, counts.usage()?)))
        else {
            return;
        };
        let model = line
            .model
            .map(Text::owned)
            .or_else(|| self.model.clone())
            .unwrap_or_else(|| UNKNOWN_MODEL.to_owned());
        let usage = Usage {
            tier: line.tier.unwrap_or(self.tier),
            ..usage
        };
        let (Place { position, at, .. }, usage) =
            responses.count(key, &model, usage, place, events);
        self.latest = Some(Counted {
            id,
            key,
            counts,
            model,
            usage,
            position,
            at,
        });
    }
}
