//! GitHub Copilot CLI: `<home>/session-state/<session>/events.jsonl`, with its subagents' events.

mod agent;
mod config;
mod event;
mod session;
mod switches;
mod tools;
mod totals;

use super::{
    Client, Config, Controls, Cursor, Head, KnownProjects, ReadError, Sink, Store, parse::jsonl,
};
use crate::{
    environment::Environment,
    model::{ClientId, ClientInfo},
};
use std::path::{Path, PathBuf};

const ID: ClientId = ClientId::new("copilot");
const LABEL: &str = "Copilot CLI";
const HOME_VARIABLE: &str = "COPILOT_HOME";
const SESSIONS: &str = "session-state";
const FILE: &str = "events.jsonl";

pub struct Copilot;

fn home(env: &Environment) -> PathBuf {
    env.path(HOME_VARIABLE)
        .unwrap_or_else(|| env.home.join(".copilot"))
}

impl Client for Copilot {
    fn info(&self) -> &'static ClientInfo {
        static INFO: ClientInfo = ClientInfo {
            id: ID,
            label: LABEL,
            aliases: &["copilot-cli", "github-copilot"],
            parser_version: 1,
            variables: &[HOME_VARIABLE],
            is_time_approximate: false,
        };
        &INFO
    }

    fn roots(&self, env: &Environment) -> Vec<PathBuf> {
        vec![home(env).join(SESSIONS)]
    }

    /// A session's folder also holds what the agent made. Early releases wrote `<session>.jsonl`.
    fn is_store(&self, path: &Path) -> bool {
        jsonl::is_named_so(path)
            && match path.iter().rev().position(|part| part == SESSIONS) {
                None | Some(1) => true,
                Some(depth) => depth == 2 && path.ends_with(FILE),
            }
    }

    fn recognises(&self, head: &Head) -> bool {
        let families = ["session.", "user.", "assistant.", "tool."];
        let is_own = |kind: &str| families.iter().any(|family| kind.starts_with(family));
        head.has("data") && head.kind.as_deref().is_some_and(is_own)
    }

    fn read(
        &self,
        store: &Store,
        cursor: Option<Cursor>,
        sink: &mut Sink,
    ) -> Result<Cursor, ReadError> {
        let mut log = session::Log::new(store.path, store.hasher);
        jsonl::read(store, cursor, &mut log, sink)
    }

    fn read_config(&self, env: &Environment, projects: &KnownProjects, config: &mut Config) {
        config::Settings::load(env, projects.own, config).add_to(config);
    }

    fn controls(&self, env: &Environment, projects: &[&str]) -> Box<dyn Controls> {
        Box::new(config::Settings::load(
            env,
            projects,
            &mut Config::default(),
        ))
    }

    fn logs_loads(&self) -> bool {
        false
    }

    fn waits_for_person(&self, tool: &str) -> bool {
        matches!(tool, "ask_user" | "exit_plan_mode")
    }
}
