//! The figures of calls, by tool and by server.

use super::{
    Filter, History, ServerName, ToolName,
    stats::{percentile, share},
};
use crate::{db::row::row, model::Money, time::Time};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// The figures of a set of calls. A sum is that of the calls for which it is known.
#[derive(Clone, Default, Serialize)]
pub struct ToolFigures {
    pub calls: u64,
    pub errors: u64,
    /// The errors that were a refusal or a cancellation.
    pub denied: u64,
    pub oversized: u64,
    pub input_tokens: u64,
    pub result_tokens: u64,
    /// How much of `result_tokens` is measured rather than estimated.
    pub measured_share: Option<f64>,
    pub carried_tokens: Option<u64>,
    pub cost_usd: Option<Money>,
    pub calls_without_cost: u64,
    pub p50_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    pub max_ms: Option<u64>,
    /// For the report, whose records have them under the same names.
    #[serde(skip)]
    pub input_tokens_est: u64,
    #[serde(skip)]
    pub result_tokens_est: u64,
    #[serde(skip)]
    pub span: Option<(Time, Time)>,
}

#[derive(Default, Serialize)]
pub struct ToolUse {
    #[serde(flatten)]
    pub name: ToolName,
    #[serde(flatten)]
    pub figures: ToolFigures,
}

#[derive(Default, Serialize)]
pub struct ServerUse {
    /// `None` for the built-in tools.
    pub server: Option<ServerName>,
    #[serde(flatten)]
    pub figures: ToolFigures,
}

/// The calls to the servers that a filter picks. In each list, the most tokens come first.
pub struct Breakdown {
    pub all: ToolFigures,
    pub servers: Vec<ServerUse>,
    pub tools: Vec<ToolUse>,
}

row! {
    struct Sums {
        level: String,
        server: Option<String>,
        tool: Option<String>,
        calls: u64,
        errors: u64,
        denied: u64,
        oversized: u64,
        input_tokens_est: u64,
        result_tokens_est: u64,
        input_tokens: u64,
        result_tokens: u64,
        measured_tokens: u64,
        carried_tokens: Option<u64>,
        cost: Option<Money>,
        calls_without_cost: u64,
        first: Time,
        last: Time,
    }
}

/// Durations and sessions by tool, read call by call: SQLite has no percentiles, and counts of
/// distinct sessions do not add up. Aliases give several tools the same name.
pub struct Samples(pub Vec<(ToolName, ToolSamples)>);

#[derive(Default)]
pub struct ToolSamples {
    durations: Vec<u64>,
    /// The sessions that called the tool, some more than once.
    pub sessions: Vec<i64>,
}

impl Samples {
    pub fn load(history: &History, filter: &Filter) -> Result<Self> {
        let sql = include_str!("sql/samples.sql");
        // SQLite takes a partial index only if its condition is spelt out.
        let sql = match filter.only_mcp || filter.server.is_some() {
            true => &sql.replace("/* is_mcp */", "AND is_mcp"),
            false => sql,
        };
        let mut by_tool: HashMap<i64, ToolSamples> = HashMap::default();
        history.select(filter, sql, |row| {
            let (tool, session, duration): (_, _, Option<u64>) = row.try_into()?;
            let samples = by_tool.entry(tool).or_default();
            samples.durations.extend(duration);
            if samples.sessions.last() != Some(&session) {
                samples.sessions.push(session);
            }
            Ok(())
        })?;
        let named = history.tools()?.into_iter();
        let named = named.filter_map(|(tool, name)| Some((name, by_tool.remove(&tool)?)));
        Ok(Self(named.collect()))
    }
}

impl Breakdown {
    /// Without percentiles.
    pub fn sums(history: &History, filter: &Filter) -> Result<Self> {
        let mut breakdown = Self {
            all: ToolFigures::of_no_calls(),
            servers: Vec::new(),
            tools: Vec::new(),
        };
        let names = history.server_names()?;
        history.for_each(filter, include_str!("sql/calls.sql"), |sums: Sums| {
            let (server, figures) = (
                sums.server.as_deref().map(|server| names.of(server)),
                sums.figures(),
            );
            match (&*sums.level, sums.tool) {
                (_, Some(tool)) => breakdown.tools.push(ToolUse {
                    name: ToolName { server, tool },
                    figures,
                }),
                ("server", _) => breakdown.servers.push(ServerUse { server, figures }),
                _ => breakdown.all = figures,
            }
        })?;
        Ok(breakdown)
    }

    pub fn load(history: &History, filter: &Filter) -> Result<Self> {
        let samples = Samples::load(history, filter)?;
        Ok(Self::sums(history, filter)?.with_percentiles(filter, &samples))
    }

    pub fn with_percentiles(mut self, filter: &Filter, samples: &Samples) -> Self {
        let (mut all, mut servers, mut tools) = (
            Vec::new(),
            HashMap::<_, Vec<_>>::default(),
            HashMap::<_, Vec<_>>::default(),
        );
        for (name, samples) in &samples.0 {
            if filter.picks(name.server.as_deref()) {
                for group in [
                    &mut all,
                    servers.entry(&name.server).or_default(),
                    tools.entry(name).or_default(),
                ] {
                    group.extend(&samples.durations);
                }
            }
        }
        self.all.rank(all);
        self.servers.iter_mut().for_each(|one| {
            one.figures
                .rank(servers.remove(&one.server).unwrap_or_default())
        });
        for one in &mut self.tools {
            one.figures
                .rank(tools.remove(&one.name).unwrap_or_default());
        }
        self
    }
}

/// How many of the window's calls went to each server.
pub fn calls_by_server(history: &History, filter: &Filter) -> Result<BTreeMap<String, u64>> {
    let servers = Breakdown::sums(
        history,
        &Filter {
            only_mcp: true,
            ..filter.whole()
        },
    )?
    .servers;
    Ok(servers
        .into_iter()
        .filter_map(|one| Some((str::to_owned(&one.server?), one.figures.calls)))
        .collect())
}

impl Sums {
    fn figures(&self) -> ToolFigures {
        let Self {
            calls,
            errors,
            denied,
            oversized,
            input_tokens_est,
            result_tokens_est,
            input_tokens,
            result_tokens,
            carried_tokens,
            calls_without_cost,
            ..
        } = *self;
        ToolFigures {
            calls,
            errors,
            denied,
            oversized,
            input_tokens,
            result_tokens,
            carried_tokens,
            calls_without_cost,
            input_tokens_est,
            result_tokens_est,
            measured_share: share(self.measured_tokens, result_tokens),
            cost_usd: self.cost,
            span: Some((self.first, self.last)),
            ..ToolFigures::default()
        }
    }
}

impl ToolFigures {
    /// With no calls, nothing was carried or paid: that is known.
    pub fn of_no_calls() -> Self {
        Self {
            carried_tokens: Some(0),
            cost_usd: Some(Money::ZERO),
            ..Self::default()
        }
    }

    /// Of the calls' inputs and results, each counted once.
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.result_tokens
    }

    fn rank(&mut self, mut durations: Vec<u64>) {
        durations.sort_unstable();
        [self.p50_ms, self.p95_ms, self.max_ms] =
            [50, 95, 100].map(|percent| percentile(&durations, percent));
    }
}
