//! Claude Code: `<config>/projects/<project>/<session>.jsonl`, and subagents' files below it.

mod billing;
mod block;
mod config;
mod connections;
#[cfg(test)]
mod differential_tests;
mod drift;
mod hosting;
mod identity;
mod line;
mod message;
mod payload;
mod places;
mod repeats;
mod side_requests;
mod startup;
mod switches;
mod tools;
mod transcript;
mod wiring;

use super::{
    Client, Config, Controls, Cursor, Head, KnownProjects, Provider, ReadError, Sink, Store,
    parse::jsonl,
};
use crate::{
    environment::Environment,
    model::{ClientId, ClientInfo, names},
};
use places::Places;
use std::path::{Path, PathBuf};

pub const ID: ClientId = ClientId::new("claude-code");
const CONNECTOR_PREFIX: &str = "claude.ai ";

pub struct ClaudeCode;

pub fn folder(env: &Environment) -> PathBuf {
    Places::of(env).folder
}

impl Client for ClaudeCode {
    fn info(&self) -> &'static ClientInfo {
        static INFO: ClientInfo = ClientInfo {
            id: ID,
            label: "Claude Code",
            aliases: &["claude"],
            parser_version: 2,
            variables: &[places::HOME_VARIABLE],
            is_time_approximate: false,
        };
        &INFO
    }

    fn roots(&self, env: &Environment) -> Vec<PathBuf> {
        places::roots(env)
    }

    fn is_store(&self, path: &Path) -> bool {
        jsonl::is_named_so(path) || side_requests::is_named_so(path)
    }

    fn recognises(&self, head: &Head) -> bool {
        const KINDS: [&str; 7] = [
            "user",
            "assistant",
            "attachment",
            "progress",
            "api-request-shape",
            "queue-operation",
            "last-prompt",
        ];
        let is_own_kind = head
            .kind
            .as_deref()
            .is_some_and(|kind| KINDS.contains(&kind));
        ["parentUuid", "leafUuid", "isSidechain", "message.usage"]
            .iter()
            .any(|key| head.has(key))
            && !head.has("message.blocks")
            || is_own_kind && head.has("sessionId")
            || head.kind.as_deref() == Some("file-history-snapshot")
            || head.path.ends_with("journal.jsonl")
            || connections::Log::at(head.path).is_some()
            || side_requests::is_named_so(head.path)
    }

    fn read(
        &self,
        store: &Store,
        cursor: Option<Cursor>,
        sink: &mut Sink,
    ) -> Result<Cursor, ReadError> {
        if let Some(mut log) = connections::Log::at(store.path) {
            jsonl::read(store, cursor, &mut log, sink)
        } else if side_requests::is_named_so(store.path) {
            jsonl::read(store, cursor, &mut side_requests::Log::default(), sink)
        } else {
            jsonl::read(
                store,
                cursor,
                &mut transcript::Transcript::new(store.path, store.hasher),
                sink,
            )
        }
    }

    fn read_config(&self, env: &Environment, _: &KnownProjects, config: &mut Config) {
        for places in Places::all(env) {
            config::read(&places, config);
        }
    }

    fn controls(&self, env: &Environment, projects: &[&str]) -> Box<dyn Controls> {
        Box::new(switches::Settings::read(env, projects))
    }

    /// In a connector's name, runs of `_` collapse: `claude.ai Foo (Bar)` is `claude_ai_Foo_Bar`.
    fn server_id(&self, raw: &str) -> Option<String> {
        let plain = raw
            .starts_with(CONNECTOR_PREFIX)
            .then(|| names::normalise_server(raw))?;
        Some(Vec::from_iter(plain.split('_').filter(|word| !word.is_empty())).join("_"))
    }

    fn provider(&self, server: &str) -> Option<Provider> {
        let connector = server
            .starts_with("claude_ai_")
            .then_some(Provider::Connector);
        connector.or(server.starts_with("plugin_").then_some(Provider::Plugin))
    }

    fn repository_of<'a>(&self, directory: &'a str) -> Option<&'a str> {
        Some(directory.split_once("/.claude/worktrees/")?.0)
    }

    fn profile(&self, env: &Environment) -> Option<PathBuf> {
        places::profile(env)
    }

    fn config_flag(&self) -> Option<(&'static str, &'static str)> {
        Some((
            places::STATE_FLAG,
            "Claude Code's config file [default: ~/.claude.json]",
        ))
    }

    fn host(&self) -> Option<&'static dyn super::Host> {
        Some(&Self)
    }

    fn waits_for_person(&self, tool: &str) -> bool {
        matches!(tool, "AskUserQuestion" | "ExitPlanMode" | "EnterPlanMode")
    }
}
