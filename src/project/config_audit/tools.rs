//! The MCP servers and tools that are configured or have been seen.

use crate::{model::names, usage::History};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// Each server's tools, as far as a listing has shown them.
#[derive(Default)]
pub struct KnownTools(pub BTreeMap<String, BTreeSet<String>>);

impl KnownTools {
    /// Under the names that tools really have, which aliases do not change.
    pub fn load(history: &History) -> Result<Self> {
        let sql = "SELECT name, tool, id IN (SELECT name FROM listing_items) FROM names WHERE server IS NOT NULL";
        let mut select = history.conn().prepare(sql)?;
        let (mut known, mut listed) = (Self::default(), BTreeSet::new());
        for row in select.query_map([], |row| <(String, Option<String>, bool)>::try_from(row))? {
            let (name, tool, is_listed) = row?;
            let server = match &tool {
                Some(tool) => name[names::MCP_PREFIX.len()..name.len() - tool.len()]
                    .strip_suffix("__")
                    .unwrap_or_default()
                    .to_owned(),
                None => crate::clients::server_id(&name),
            };
            listed.extend((is_listed && tool.is_some()).then(|| server.clone()));
            known.0.entry(server).or_default().extend(tool);
        }
        // Calls alone show only some of a server's tools.
        known
            .0
            .iter_mut()
            .filter(|(server, _)| !listed.contains(*server))
            .for_each(|(_, tools)| tools.clear());
        Ok(known)
    }

    /// Adds a server that a config file defines, whether or not a client has loaded it.
    pub fn add_configured(&mut self, name: &str) {
        self.0.entry(crate::clients::server_id(name)).or_default();
    }

    pub fn servers(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0
            .iter()
            .any(|(server, tools)| server == name || tools.contains(name))
    }

    /// Splits `server__tool`, or a bare `server`, after the longest known server.
    pub fn split<'n>(&self, name: &'n str) -> Option<(&'n str, &'n str)> {
        let cuts = (0..name.len())
            .rev()
            .filter(|&at| name.as_bytes()[at..].starts_with(b"__"));
        let mut splits = [(name, "")]
            .into_iter()
            .chain(cuts.map(|at| (&name[..at], &name[at + 2..])));
        splits.find(|(server, _)| self.0.contains_key(*server))
    }

    pub fn listed(&self, server: &str) -> Option<&BTreeSet<String>> {
        self.0.get(server).filter(|tools| !tools.is_empty())
    }
}
