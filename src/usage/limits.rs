//! The times that a plan's limit was hit, and what had filled its window.

use super::{
    Bill, Filter, History, ServerName, bill,
    causes::{CauseCost, causes},
    top_sessions::{SessionUse, top_sessions},
};
use crate::{
    db::row::row,
    model::{ClientId, Money},
    time::{HOUR_MS, MINUTE_MS, Time, Window},
};
use anyhow::Result;
use serde::Serialize;
use std::cmp::Reverse;

/// How far back to look where a client does not say how long its window is.
const USUAL_WINDOW_MS: i64 = 5 * HOUR_MS;
/// A window may start anew soon after a hit. It counts as full again only after this long,
/// and with this fraction of the tokens that filled it before.
const REFILL: (i64, f64) = (HOUR_MS, 0.25);
const SESSIONS_LISTED: usize = 5;

#[derive(Default, Serialize)]
pub struct LimitHit {
    /// The first refusal, and the session that met it.
    pub at: Time,
    pub session: String,
    pub client: ClientId,
    pub machine: String,
    pub window_minutes: Option<i64>,
    pub refusals: u64,
    pub last_refusal_at: Time,
    /// Estimated: the earliest that the window can have begun. The rest is what this client spent on
    /// this machine from then to the hit, in any project and on any model.
    pub since: Time,
    pub cost_usd: Option<Money>,
    pub is_cost_partial: bool,
    pub api_tokens: Option<u64>,
    /// In each of these lists, the dearest first.
    pub sessions: Vec<SessionUse>,
    pub causes: Vec<CauseCost>,
    pub servers: Vec<ServerCost>,
}

/// Modelled: the calls to one server.
#[derive(Serialize)]
pub struct ServerCost {
    pub server: ServerName,
    pub calls: u64,
    pub cost_usd: Option<Money>,
    pub is_cost_partial: bool,
}

row! {
    struct Refusal {
        session_id: String,
        client: ClientId,
        machine: String,
        at: Time,
        window_minutes: Option<i64>,
    }
}

/// The latest first.
pub fn limit_hits(history: &History, filter: &Filter) -> Result<Vec<LimitHit>> {
    let refusals: Vec<Refusal> = history.rows(filter, include_str!("sql/limit_hits.sql"))?;
    let is_same_limit = |a: &Refusal, b: &Refusal| {
        (&a.client, &a.machine, a.window_minutes) == (&b.client, &b.machine, b.window_minutes)
    };
    let mut all = Vec::new();
    for refusals in refusals.chunk_by(is_same_limit) {
        let mut hits: Vec<LimitHit> = Vec::new();
        for refusal in refusals {
            match hits.last_mut() {
                Some(hit) if refusal.repeats(hit, history)? => {
                    (hit.refusals, hit.last_refusal_at) = (hit.refusals + 1, refusal.at);
                }
                earlier => {
                    let was_full_at = earlier.map(|hit| hit.last_refusal_at);
                    hits.push(refusal.explain(history, was_full_at)?);
                }
            }
        }
        all.append(&mut hits);
    }
    all.sort_by_key(|hit| Reverse(hit.at));
    Ok(all)
}

impl Refusal {
    fn window_ms(&self) -> i64 {
        self.window_minutes
            .map_or(USUAL_WINDOW_MS, |minutes| minutes.saturating_mul(MINUTE_MS))
    }

    /// All that counted towards its limit from `since`.
    fn lead_up(&self, since: Time) -> Filter {
        Filter {
            window: Window {
                since: Some(since),
                until: Some(self.at.plus_ms(1)),
            },
            client: Some(self.client.clone()),
            machine: Some(self.machine.clone()),
            ..Filter::default()
        }
    }

    fn repeats(&self, hit: &LimitHit, history: &History) -> Result<bool> {
        let (least_ms, least_share) = REFILL;
        match self.at - hit.at {
            later if later >= self.window_ms() => return Ok(false),
            later if later < least_ms => return Ok(true),
            _ => {}
        }
        let between = bill::runs(history, &self.lead_up(hit.last_refusal_at.plus_ms(1)))?;
        let tokens = Bill::of(&between).api_tokens().unwrap_or(0);
        Ok(tokens as f64 <= hit.api_tokens.unwrap_or(0) as f64 * least_share)
    }

    /// `was_full_at` is when an earlier window last refused a request.
    fn explain(&self, history: &History, was_full_at: Option<Time>) -> Result<LimitHit> {
        let earliest = self.at.plus_ms(-self.window_ms());
        let since = was_full_at.map_or(earliest, |full| earliest.max(full.plus_ms(1)));
        let lead_up = self.lead_up(since);
        let runs = bill::runs(history, &lead_up)?;
        let bill = Bill::of(&runs);
        let machine = "SELECT name FROM machines WHERE id = :machine";
        Ok(LimitHit {
            at: self.at,
            session: self.session_id.clone(),
            client: self.client.clone(),
            machine: history.select_one(&lead_up, machine, |row| row.get(0))?,
            window_minutes: self.window_minutes,
            refusals: 1,
            last_refusal_at: self.at,
            since,
            cost_usd: bill.cost_usd,
            is_cost_partial: bill.is_partial(),
            api_tokens: bill.api_tokens(),
            sessions: top_sessions(history, &runs, SESSIONS_LISTED)?,
            causes: causes(&runs),
            servers: server_costs(history, &lead_up)?,
        })
    }
}

fn server_costs(history: &History, filter: &Filter) -> Result<Vec<ServerCost>> {
    let names = history.server_names()?;
    history.select(filter, include_str!("sql/server_costs.sql"), |row| {
        let (server, calls, cost_usd, calls_without_cost): (String, _, _, u64) = row.try_into()?;
        Ok(ServerCost {
            server: names.of(&server),
            calls,
            cost_usd,
            is_cost_partial: calls_without_cost > 0,
        })
    })
}
