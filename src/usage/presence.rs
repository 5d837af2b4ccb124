//! Where each server is configured, and in how many sessions it was there to be called.

use super::{
    Filter, History,
    blocks::Blocks,
    server_config::{Origin, ServerConfig, configs},
};
use crate::{
    model::{ClientId, ConfigScope, ItemKind},
    time::Time,
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A server that used to connect is down once this many sessions in a row have had trouble with it.
const FAILURES_IN_A_ROW: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Config {
    Enabled,
    /// In at least one project.
    Disabled,
    None,
}

#[derive(Default)]
pub struct Presence {
    /// As configured: `claude.ai Gmail`. It cannot be guessed back from a tool's name.
    pub name: Option<String>,
    /// By client and machine. One that has only loaded it has no entries.
    pub configs: BTreeMap<(ClientId, String), ServerConfig>,
    pub loaded_sessions: HashSet<i64>,
    pub failed_sessions: HashSet<i64>,
    pub needs_auth_sessions: HashSet<i64>,
    /// The tools that sessions listed for it.
    pub tools: BTreeSet<String>,
    /// The clients that loaded the server.
    pub clients: BTreeSet<ClientId>,
    pub machines: BTreeSet<String>,
    last_load: Option<Time>,
    /// When each session failed to connect it or was asked for sign-in.
    troubles: Vec<(i64, Time)>,
}

impl Presence {
    pub fn config(&self) -> Config {
        if self.is_disabled_everywhere() || !self.disabled_projects().is_empty() {
            Config::Disabled
        } else if self.scope().is_some() {
            Config::Enabled
        } else {
            Config::None
        }
    }

    /// In every client and on every machine that has it.
    pub fn is_disabled_everywhere(&self) -> bool {
        !self.configs.is_empty() && self.configs.values().all(|config| config.is_disabled(None))
    }

    pub fn disabled_projects(&self) -> BTreeSet<&str> {
        self.configs
            .values()
            .flat_map(ServerConfig::disabled_projects)
            .collect()
    }

    fn scope(&self) -> Option<ConfigScope> {
        self.configs.values().filter_map(ServerConfig::scope).min()
    }

    pub fn origin(&self, server: &str) -> Option<Origin> {
        Origin::of(
            self.scope(),
            &self
                .name
                .as_deref()
                .map_or_else(|| server.to_owned(), crate::clients::server_id),
        )
    }

    pub(super) fn is_available(&self) -> bool {
        !self.loaded_sessions.is_empty() || self.config() != Config::None
    }

    pub(super) fn has_had_trouble(&self) -> bool {
        self.failed_sessions.len() + self.needs_auth_sessions.len() > 0
    }

    /// Whether it has not worked since its latest trouble, and that was no single mishap.
    pub(super) fn is_down(&self, last_call: Option<Time>, calling_sessions: u64) -> bool {
        // A server that needs sign-in is listed with its tool for that, which is no sign that it works.
        let since_working = self
            .troubles
            .iter()
            .filter(|&&(_, at)| Some(at) >= self.last_load.max(last_call));
        let in_a_row = HashSet::from_iter(since_working.map(|&(session, _)| session)).len();
        let troubled = &self.failed_sessions | &self.needs_auth_sessions;
        let sound = self
            .loaded_sessions
            .difference(&troubled)
            .count()
            .max(calling_sessions as usize);
        in_a_row >= FAILURES_IN_A_ROW || in_a_row > 0 && troubled.len() > sound
    }

    /// `listings` are the sessions that listed it as `kind`, each with the time of that.
    fn add(&mut self, kind: ItemKind, client: &ClientId, machine: &str, listings: &[(i64, Time)]) {
        self.configs
            .entry((client.clone(), machine.to_owned()))
            .or_default();
        let sessions = listings.iter().map(|&(session, _)| session);
        match kind {
            ItemKind::Pending => {}
            ItemKind::NeedsAuth => {
                self.needs_auth_sessions.extend(sessions);
                self.troubles.extend(listings);
            }
            ItemKind::Failed | ItemKind::ConnectFailed => {
                self.failed_sessions.extend(sessions);
                self.troubles.extend(listings);
            }
            _ => {
                self.loaded_sessions.extend(sessions);
                self.last_load = self.last_load.max(listings.iter().map(|&(_, at)| at).max());
                self.clients.insert(client.clone());
                self.machines.insert(machine.to_owned());
            }
        }
    }
}

/// For every server, under its reported name. `blocks` must have been loaded with `filter`.
pub fn presence(
    history: &History,
    filter: &Filter,
    blocks: &Blocks,
) -> Result<BTreeMap<String, Presence>> {
    let mut servers: BTreeMap<String, Presence> = BTreeMap::new();
    for (server, configs) in configs(history, filter)? {
        let name = configs
            .values()
            .flat_map(ServerConfig::names)
            .min()
            .map(str::to_owned);
        servers.insert(
            server,
            Presence {
                name,
                configs,
                ..Presence::default()
            },
        );
    }
    add_loads(blocks, &mut servers);
    let raw_names =
        "SELECT server, name FROM names WHERE kind = 'server' ORDER BY name = server, name";
    for (server, name) in history.select(filter, raw_names, |row| row.try_into())? {
        servers.entry(server).or_default().name.get_or_insert(name);
    }
    Ok(servers)
}

fn add_loads(blocks: &Blocks, servers: &mut BTreeMap<String, Presence>) {
    // Most sessions share their listings, so each is looked into once.
    let mut sessions_of: HashMap<_, Vec<_>> = HashMap::default();
    for block in &blocks.all {
        for attached in block
            .attachments
            .iter()
            .filter(|attached| attached.is_in_window)
        {
            sessions_of
                .entry((attached.listing, &block.client, &block.machine))
                .or_default()
                .push((block.session, attached.at));
        }
    }
    for ((listing, client, machine), sessions) in sessions_of {
        let mut seen = HashSet::default();
        for part in blocks
            .parts(listing)
            .filter(|part| part.kind != ItemKind::Command)
        {
            let Some(server) = part.server else { continue };
            if !servers.contains_key(server) {
                servers.insert(server.to_owned(), Presence::default());
            }
            let Some(presence) = servers.get_mut(server) else {
                continue;
            };
            if let Some(tool) = part.tool.filter(|tool| !presence.tools.contains(*tool)) {
                presence.tools.insert(tool.to_owned());
            }
            if seen.insert((server, part.kind)) {
                presence.add(part.kind, client, machine, &sessions);
            }
        }
    }
}
