//! A session's context over time, and what happened to it.

use super::{Filter, History, ToolName, limits::LimitHit};
use crate::{cost::RebuildCause, db::row::row, model::Money, time::Time};
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
pub struct Context {
    pub peak_tokens: Option<u64>,
    /// In the order of their requests.
    pub marks: Vec<Mark>,
    /// Measured: the size of each prompt of the main line.
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Point {
    /// Counted from 1.
    pub request: usize,
    pub at: Time,
    pub tokens: u64,
}

#[derive(Serialize)]
pub struct Mark {
    /// The first request that the event affected; for a limit hit, the last before it.
    pub request: usize,
    pub at: Time,
    #[serde(flatten)]
    pub event: Event,
    /// The tokens dropped, written again or added.
    pub tokens: Option<u64>,
    pub cost_usd: Option<Money>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Event {
    Compaction,
    Rebuild {
        cause: RebuildCause,
    },
    LimitHit,
    LargeResult {
        #[serde(flatten)]
        name: ToolName,
        target: Option<String>,
    },
}

row! {
    struct Request {
        position: i64,
        at: Time,
        tokens: u64,
        after_compaction: bool,
        rebuild_cause: Option<RebuildCause>,
        rebuild_tokens: Option<u64>,
        rebuild_cost: Option<Money>,
    }
}

row! {
    struct LargeResult {
        position: i64,
        server: Option<String>,
        tool: String,
        target: Option<String>,
        tokens: u64,
        cost: Option<Money>,
    }
}

impl Context {
    /// `filter` picks one session, and `hits` are its own.
    pub fn load(history: &History, filter: &Filter, hits: &[LimitHit]) -> Result<Self> {
        let requests: Vec<Request> = history.rows(filter, include_str!("sql/context.sql"))?;
        let mut marks = Vec::new();
        if !requests.is_empty() {
            marks.extend(of_requests(&requests));
            marks.extend(of_results(history, filter, &requests)?);
            marks.extend(hits.iter().map(|hit| {
                Mark {
                    request: requests
                        .iter()
                        .rposition(|one| one.at <= hit.at)
                        .unwrap_or(0)
                        + 1,
                    at: hit.at,
                    event: Event::LimitHit,
                    tokens: None,
                    cost_usd: None,
                }
            }));
        }
        marks.sort_by_key(|mark| (mark.request, mark.at));
        let points = (1..)
            .zip(&requests)
            .map(|(request, &Request { at, tokens, .. })| Point {
                request,
                at,
                tokens,
            });
        Ok(Self {
            peak_tokens: requests.iter().map(|request| request.tokens).max(),
            marks,
            points: points.collect(),
        })
    }

    /// Keeps at most `most` points: of each stretch, the highest.
    pub fn thin_out(&mut self, most: usize) {
        let stretches = self.points.chunks(self.points.len().div_ceil(most).max(1));
        let highest =
            stretches.filter_map(|stretch| stretch.iter().max_by_key(|point| point.tokens));
        self.points = highest.copied().collect();
    }
}

fn of_requests(requests: &[Request]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (index, one) in requests.iter().enumerate() {
        let mark = |event, tokens, cost_usd| Mark {
            request: index + 1,
            at: one.at,
            event,
            tokens,
            cost_usd,
        };
        if one.after_compaction {
            let dropped = requests[..index]
                .last()
                .map(|before| before.tokens.saturating_sub(one.tokens));
            marks.push(mark(Event::Compaction, dropped, None));
        }
        if let Some(cause) = one.rebuild_cause {
            marks.push(mark(
                Event::Rebuild { cause },
                one.rebuild_tokens,
                one.rebuild_cost,
            ));
        }
    }
    marks
}

fn of_results(history: &History, filter: &Filter, requests: &[Request]) -> Result<Vec<Mark>> {
    let servers = history.server_names()?;
    let results: Vec<LargeResult> =
        history.rows(filter, include_str!("sql/largest_results.sql"))?;
    let mark = |result: LargeResult| {
        let next = requests.partition_point(|request| request.position <= result.position);
        let index = next.min(requests.len() - 1);
        let name = ToolName {
            server: result.server.map(|server| servers.of(&server)),
            tool: result.tool,
        };
        Mark {
            request: index + 1,
            at: requests[index].at,
            event: Event::LargeResult {
                name,
                target: result.target,
            },
            tokens: Some(result.tokens),
            cost_usd: result.cost,
        }
    };
    Ok(results.into_iter().map(mark).collect())
}
