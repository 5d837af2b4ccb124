//! The report's figures on one server or tool.

use crate::{
    clients,
    cost::add_known,
    model::{ClientId, Money},
    time::Time,
    usage::{
        ServerName, ToolFigures,
        blocks::Tally,
        presence::{Config, Presence},
        server_config::Origin,
    },
};
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Default, PartialEq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Server,
    Tool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Keep,
    /// Most of its tools are unused, and cost something.
    Trim,
    /// It is idle in some projects.
    Scope,
    /// It fails, overflows or cannot connect.
    Fix,
    Drop,
}

#[derive(Default, Serialize)]
pub struct Record {
    pub kind: Kind,
    pub server: ServerName,
    pub tool: Option<String>,
    #[serde(flatten)]
    pub figures: ToolFigures,
    pub input_tokens_est: u64,
    pub result_tokens_est: u64,
    pub sessions: u64,
    pub first: Option<Time>,
    pub last: Option<Time>,
    pub context_share: f64,
    // From here to `startup_cost_usd`, on server records only.
    pub config: Option<Config>,
    pub loaded_sessions: Option<u64>,
    pub never_called: Option<bool>,
    /// As configured, where that is known.
    pub name: Option<String>,
    pub origin: Option<Origin>,
    pub disabled_projects: Option<u64>,
    pub disabled_everywhere: Option<bool>,
    pub tools_called: Option<u64>,
    pub tools_offered: Option<u64>,
    pub failed_sessions: Option<u64>,
    pub needs_auth_sessions: Option<u64>,
    /// Estimated: what the server adds to each fresh session that loads it.
    pub startup_tokens: Option<u64>,
    /// Modelled: what the window's requests paid for its schemas, names and instructions.
    pub startup_cost_usd: Option<Money>,
    /// Its calls, and what it adds to every request. For a tool, its calls alone.
    pub total_cost_usd: Option<Money>,
    /// Whether `total_cost_usd` leaves out calls or requests whose cost is unknown.
    pub is_cost_partial: bool,
    /// Advice fills these in. With too little evidence there is only a reason.
    pub verdict: Option<Verdict>,
    pub verdict_reason: Option<String>,
    /// The clients that called it, or loaded the server.
    pub clients: BTreeSet<ClientId>,
    pub machines_calling: u64,
    /// A machine that called a server had loaded it, whether or not that was logged.
    pub machines_loading: Option<u64>,
    /// Unknown where no session listed the server's tools.
    pub unused_tools: Option<Vec<String>>,
    /// Only where the filter picks a server.
    #[serde(flatten)]
    pub detail: Option<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous>,
    /// The ids of the machines that called it.
    #[serde(skip)]
    pub machines: BTreeSet<String>,
    /// Whether the server has stopped connecting, or seldom does.
    #[serde(skip)]
    pub is_down: bool,
}

#[derive(Clone, Default, Serialize)]
pub struct Previous {
    pub calls: u64,
    pub context_share: f64,
    pub cost_usd: Option<Money>,
    pub total_cost_usd: Option<Money>,
    pub is_cost_partial: bool,
    pub p50_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    #[serde(flatten)]
    pub rates: Option<Rates>,
}

/// A server known only from failing to connect or asking for sign-in.
#[derive(Serialize)]
pub struct Unavailable {
    pub server: ServerName,
    pub name: Option<String>,
    pub origin: Option<Origin>,
    pub failed_sessions: u64,
    pub needs_auth_sessions: u64,
    /// Advice fills these in.
    pub verdict: Option<Verdict>,
    pub verdict_reason: Option<String>,
}

impl Record {
    pub fn tokens_est(&self) -> u64 {
        self.input_tokens_est + self.result_tokens_est
    }

    /// The tool or the server, as people see it.
    pub fn label(&self) -> String {
        self.tool.clone().unwrap_or_else(|| self.server.to_string())
    }

    /// Since the window before. Unknown where either sum is partial.
    pub fn cost_change(&self) -> Option<Money> {
        let before = self
            .previous
            .as_ref()
            .filter(|before| !before.is_cost_partial && !self.is_cost_partial)?;
        // A server that was neither called nor seen in any prompt has no total.
        Some(self.total_cost_usd.unwrap_or_default() - before.total_cost_usd.unwrap_or_default())
    }

    /// Completes a server's record. `tools` are the records of those that were called.
    pub(super) fn describe(&mut self, presence: &Presence, tools: &[Self]) {
        let called = BTreeSet::from_iter(tools.iter().filter_map(|record| record.tool.as_ref()));
        let unused = presence.tools.iter().filter(|tool| !called.contains(tool));
        self.unused_tools = (!presence.tools.is_empty()).then(|| unused.cloned().collect());
        self.tools_called = Some(tools.len() as u64);
        self.tools_offered =
            (self.unused_tools.as_ref()).map(|unused| (unused.len() + tools.len()) as u64);
        self.never_called = Some(tools.is_empty());

        self.config = Some(presence.config());
        self.name.clone_from(&presence.name);
        self.origin = presence.origin(&self.server);
        self.disabled_projects = Some(presence.disabled_projects().len() as u64);
        self.disabled_everywhere = Some(presence.is_disabled_everywhere());

        let configuring = presence.configs.keys().map(|(client, _)| client);
        let is_logged = (self.clients.iter().chain(configuring))
            .any(|id| clients::find(id).is_none_or(|client| client.logs_loads()));
        [
            self.loaded_sessions,
            self.failed_sessions,
            self.needs_auth_sessions,
        ] = [
            &presence.loaded_sessions,
            &presence.failed_sessions,
            &presence.needs_auth_sessions,
        ]
        .map(|sessions| is_logged.then_some(sessions.len() as u64));
        self.is_down = presence.is_down(self.last, self.sessions);
        self.clients.extend(presence.clients.iter().cloned());
        self.machines_loading = Some(presence.machines.union(&self.machines).count() as u64);
    }

    pub(super) fn add_startup(&mut self, tally: Tally, is_partial: bool) {
        (self.startup_tokens, self.startup_cost_usd) = (tally.tokens_per_start(), tally.cost);
        self.total_cost_usd = add_known(self.total_cost_usd, tally.cost);
        self.is_cost_partial |= is_partial;
    }
}

impl Previous {
    /// Without a record, nothing was called or paid.
    pub(super) fn of(record: Option<&Record>) -> Self {
        let Some(record) = record else {
            return Self {
                cost_usd: Some(Money::ZERO),
                total_cost_usd: Some(Money::ZERO),
                ..Self::default()
            };
        };
        Self {
            calls: record.figures.calls,
            context_share: record.context_share,
            cost_usd: record.figures.cost_usd,
            total_cost_usd: record.total_cost_usd,
            is_cost_partial: record.is_cost_partial,
            p50_ms: record.figures.p50_ms,
            p95_ms: record.figures.p95_ms,
            rates: record.detail.as_ref().map(|detail| detail.rates.clone()),
        }
    }
}

impl Unavailable {
    pub(super) fn of(server: ServerName, presence: &Presence) -> Self {
        Self {
            name: presence.name.clone(),
            origin: presence.origin(&server),
            failed_sessions: presence.failed_sessions.len() as u64,
            needs_auth_sessions: presence.needs_auth_sessions.len() as u64,
            verdict: None,
            verdict_reason: None,
            server,
        }
    }
}

/// Figures that do not grow with the number of calls.
#[derive(Clone, Default, Serialize)]
pub struct Rates {
    /// A refusal is not the server's fault, so these two leave the denied calls out.
    pub failure_rate: Option<f64>,
    pub overflow_rate: Option<f64>,
    /// Of a call and its result.
    pub p50_tokens: Option<u64>,
    pub p95_tokens: Option<u64>,
}

#[derive(Default, Serialize)]
pub struct Detail {
    #[serde(flatten)]
    pub rates: Rates,
    /// The commonest first.
    pub error_kinds: Vec<ErrorKind>,
}

#[derive(Serialize)]
pub struct ErrorKind {
    /// A class or a code. Unknown for an error in the tool's own words.
    pub kind: Option<String>,
    pub calls: u64,
}
