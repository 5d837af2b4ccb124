//! Gemini CLI: `<home>/tmp/<project>/chats/session-*.jsonl`, and subagents' files in a folder beside
//! it. Older releases wrote one `.json` document for each session.

mod chat;
mod config;
mod context;
mod extensions;
mod line;
mod origin;
mod switches;
mod tools;

use super::{
    Client, Config, Controls, Cursor, Head, KnownProjects, ReadError, Sink, Store, parse::jsonl,
};
use crate::{
    environment::Environment,
    model::{ClientId, ClientInfo},
};
use std::path::{Path, PathBuf};

const ID: ClientId = ClientId::new("gemini");
const LABEL: &str = "Gemini CLI";
/// Replaces the home folder, not `.gemini` within it.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const FOLDER: &str = ".gemini";
const PROJECTS: &str = "tmp";
const CHATS: &str = "chats";

pub struct Gemini;

fn folder(env: &Environment) -> PathBuf {
    let home = env.path(HOME_VARIABLE);
    home.as_ref().unwrap_or(&env.home).join(FOLDER)
}

impl Client for Gemini {
    fn info(&self) -> &'static ClientInfo {
        static INFO: ClientInfo = ClientInfo {
            id: ID,
            label: LABEL,
            aliases: &["gemini-cli"],
            parser_version: 1,
            variables: &[HOME_VARIABLE, config::SYSTEM_VARIABLE],
            is_time_approximate: false,
        };
        &INFO
    }

    fn roots(&self, env: &Environment) -> Vec<PathBuf> {
        vec![folder(env).join(PROJECTS)]
    }

    /// Beside `chats` lie logs, checkpoints and tools' outputs.
    fn is_store(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_document = name.starts_with(b"session-") && name.ends_with(b".json");
        let is_beside_chats = || {
            let parts = path.iter().skip_while(|part| *part != FOLDER);
            let below = Vec::from_iter(parts.skip(1).take(3));
            matches!(below[..], [projects, _, kind] if projects == PROJECTS && kind != CHATS)
        };
        (is_document || jsonl::is_named_so(path)) && !is_beside_chats()
    }

    fn recognises(&self, head: &Head) -> bool {
        head.has("projectHash") || head.has("$set") || head.kind.as_deref() == Some("gemini")
    }

    fn read(
        &self,
        store: &Store,
        cursor: Option<Cursor>,
        sink: &mut Sink,
    ) -> Result<Cursor, ReadError> {
        let mut chat = chat::Chat::new(store.path, store.hasher);
        jsonl::read(store, cursor, &mut chat, sink)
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

    fn waits_for_person(&self, tool: &str) -> bool {
        matches!(tool, "ask_user" | "enter_plan_mode" | "exit_plan_mode")
    }
}
