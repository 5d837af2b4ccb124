//! Codex CLI: `<home>/sessions/<year>/<month>/<day>/rollout-<time>-<thread>.jsonl`, which may later
//! be compressed or moved to `archived_sessions`.

mod calls;
mod config;
mod context;
mod counting;
mod hooks;
mod instructions;
mod limits;
mod line;
mod lineage;
mod outcome;
mod responses;
mod rollout;
mod script;
mod switches;
mod tools;

use super::{
    Client, Config, Controls, Cursor, Head, KnownProjects, Provider, ReadError, Sink, Store,
    parse::jsonl,
};
use crate::{
    environment::Environment,
    model::{ClientId, ClientInfo},
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const ID: ClientId = ClientId::new("codex");
const HOME_VARIABLE: &str = "CODEX_HOME";

const LINE_KINDS: [&str; 6] = [
    "session_meta",
    "turn_context",
    "response_item",
    "event_msg",
    "compacted",
    "token_usage_record",
];

pub struct Codex;

/// Never empty.
pub fn homes(env: &Environment) -> Vec<PathBuf> {
    Some(env.paths(HOME_VARIABLE))
        .filter(|named| !named.is_empty())
        .unwrap_or_else(|| vec![env.home.join(".codex")])
}

impl Client for Codex {
    fn info(&self) -> &'static ClientInfo {
        static INFO: ClientInfo = ClientInfo {
            id: ID,
            label: "Codex CLI",
            aliases: &["codex-cli"],
            parser_version: 2,
            variables: &[HOME_VARIABLE],
            is_time_approximate: false,
        };
        &INFO
    }

    fn roots(&self, env: &Environment) -> Vec<PathBuf> {
        homes(env)
            .iter()
            .flat_map(|home| [home.join("sessions"), home.join("archived_sessions")])
            .collect()
    }

    fn is_store(&self, path: &Path) -> bool {
        jsonl::is_named_so(path)
    }

    fn recognises(&self, head: &Head) -> bool {
        let is_named_so = head
            .path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"rollout-"));
        head.has("payload")
            && head
                .kind
                .as_deref()
                .is_some_and(|kind| LINE_KINDS.contains(&kind))
            || head.has("record_type")
            || head.has("id") && (is_named_so || head.has("instructions"))
    }

    fn read(
        &self,
        store: &Store,
        cursor: Option<Cursor>,
        sink: &mut Sink,
    ) -> Result<Cursor, ReadError> {
        jsonl::read(
            store,
            cursor,
            &mut rollout::Rollout::new(store.path, store.hasher),
            sink,
        )
    }

    fn read_config(&self, env: &Environment, projects: &KnownProjects, config: &mut Config) {
        for home in homes(env) {
            config::read(env, home, projects.own, config);
        }
    }

    fn controls(&self, env: &Environment, projects: &[&str]) -> Box<dyn Controls> {
        Box::new(switches::Settings::new(env, projects))
    }

    fn split_tool<'a>(
        &self,
        name: &'a str,
        known: &'a BTreeSet<String>,
    ) -> Option<(&'a str, &'a str)> {
        tools::split(name, known)
    }

    fn provider(&self, server: &str) -> Option<Provider> {
        server
            .starts_with(tools::CONNECTOR_PREFIX)
            .then_some(Provider::Connector)
    }

    fn waits_for_person(&self, tool: &str) -> bool {
        tool == "request_user_input"
    }
}
