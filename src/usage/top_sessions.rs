//! The sessions that cost the most.

use super::{Bill, History, bill::Run, causes::causes};
use crate::{
    cost::Cause,
    model::{ClientId, Money},
    time::Time,
};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;

/// A session's part of a bill.
#[derive(Default, Serialize)]
pub struct SessionUse {
    pub id: String,
    pub client: ClientId,
    pub project: Option<String>,
    pub ended_at: Time,
    pub responses: u64,
    pub api_tokens: Option<u64>,
    pub cost_usd: Option<Money>,
    pub is_cost_partial: bool,
    pub share: Option<f64>,
    /// Modelled: the dearest of its causes.
    pub main_cause: Option<Cause>,
}

/// The `most` costliest of the sessions that `runs` are from.
pub fn top_sessions(history: &History, runs: &[Run], most: usize) -> Result<Vec<SessionUse>> {
    let mut by_session: HashMap<i64, Vec<&Run>> = HashMap::default();
    runs.iter()
        .for_each(|run| by_session.entry(run.session).or_default().push(run));
    let mut bills = Vec::from_iter(
        by_session
            .iter()
            .map(|(&session, runs)| (session, Bill::of(runs.iter().copied()))),
    );
    bills.sort_by(|(_, a), (_, b)| b.by_cost(a));
    // Row numbers depend on the order of syncs, so ties stay in until their ids can settle them.
    if let Some((_, least)) = bills.get(most - 1).cloned() {
        bills.retain(|(_, bill)| bill.by_cost(&least).is_ge());
    }
    let whole: Money = runs.iter().filter_map(|run| run.cost).sum();
    let mut select = history.conn().prepare_cached(
        "SELECT session_id, client, project, ended_at FROM session_rows WHERE id = ?1",
    )?;
    let describe = |(session, bill): (i64, Bill)| {
        let (id, client, project, ended_at) = select.query_row([session], |row| row.try_into())?;
        Ok(SessionUse {
            id,
            client,
            project,
            ended_at,
            responses: bill.responses,
            api_tokens: bill.api_tokens(),
            cost_usd: bill.cost_usd,
            is_cost_partial: bill.is_partial(),
            share: bill.cost_usd.and_then(|cost| cost.share_of(whole)),
            main_cause: causes(by_session[&session].iter().copied())
                .first()
                .map(|one| one.cause),
        })
    };
    let mut sessions: Vec<_> = bills.into_iter().map(describe).collect::<Result<_>>()?;
    sessions.sort_by(|a, b| {
        (b.cost_usd, b.api_tokens, &a.id, &a.client).cmp(&(
            a.cost_usd,
            a.api_tokens,
            &b.id,
            &b.client,
        ))
    });
    sessions.truncate(most);
    Ok(sessions)
}
