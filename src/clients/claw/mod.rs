//! Claw Code: `<project>/.claw/sessions/<fingerprint>/<session>.jsonl`, rewritten at each save.

mod config;
mod conversation;
mod file_name;
mod record;
mod session;
mod tools;

use super::{
    Client, Config, Controls, Cursor, Head, KnownProjects, ReadError, Sink, Store, Switch, Target,
    parse::jsonl,
};
use crate::{
    environment::Environment,
    model::{ClientId, ClientInfo},
};
use std::path::{Path, PathBuf};

const ID: ClientId = ClientId::new("claw");
const HOME_VARIABLE: &str = "CLAW_CONFIG_HOME";
const FOLDER: &str = ".claw";
const SESSIONS: &str = "sessions";

pub struct ClawCode;

pub fn home(env: &Environment) -> PathBuf {
    env.path(HOME_VARIABLE)
        .unwrap_or_else(|| env.home.join(FOLDER))
}

impl Client for ClawCode {
    fn info(&self) -> &'static ClientInfo {
        static INFO: ClientInfo = ClientInfo {
            id: ID,
            label: "Claw Code",
            aliases: &["claw-code"],
            parser_version: 2,
            variables: &[HOME_VARIABLE],
            is_time_approximate: true,
        };
        &INFO
    }

    fn roots(&self, env: &Environment) -> Vec<PathBuf> {
        vec![home(env).join(SESSIONS)]
    }

    fn is_store(&self, path: &Path) -> bool {
        let is_document = path
            .extension()
            .is_some_and(|extension| extension == "json");
        jsonl::is_named_so(path) || is_document && file_name::start_time(path).is_some()
    }

    fn recognises(&self, head: &Head) -> bool {
        let keys = [
            "created_at_ms",
            "timestamp_ms",
            "removed_message_count",
            "message.blocks",
        ];
        keys.iter().any(|key| head.has(key))
            || head.has("messages") && file_name::start_time(head.path).is_some()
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
            &mut session::SessionFile::new(store.path, store.hasher),
            sink,
        )
    }

    fn read_config(&self, env: &Environment, projects: &KnownProjects, config: &mut Config) {
        config::read(env, projects, config);
    }

    fn controls(&self, _: &Environment, _: &[&str]) -> Box<dyn Controls> {
        Box::new(Self)
    }
}

impl Controls for ClawCode {
    fn switch(&self, target: &Target, _: Option<&str>) -> Result<Switch, String> {
        let Target::Server(server) = target else {
            return Switch::none(self.info().label);
        };
        let step = format!(
            "In Claw Code's settings, move {} out of mcpServers, and keep the entry to put back.",
            server.name.unwrap_or(server.id)
        );
        Ok(Switch::by_hand(
            "Claw Code cannot switch a server off without removing it.",
            step,
        ))
    }
}
