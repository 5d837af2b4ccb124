//! OpenCode: one SQLite database, `<data>/opencode/opencode.db`, whose rows are updated in place.
//! Earlier releases kept the same JSON in files below `storage`.

mod config;
mod connection;
mod conversation;
mod database;
mod message;
mod progress;
mod storage;
mod switches;
mod tools;

use super::{Client, Config, Controls, Cursor, Head, KnownProjects, ReadError, Sink, Store};
use crate::{
    environment::Environment,
    files,
    model::{ClientId, ClientInfo},
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const ID: ClientId = ClientId::new("opencode");
const LABEL: &str = "OpenCode";
const DATA_VARIABLE: &str = "XDG_DATA_HOME";
const DATABASE_VARIABLE: &str = "OPENCODE_DB";

pub struct OpenCode;

impl Client for OpenCode {
    fn info(&self) -> &'static ClientInfo {
        static INFO: ClientInfo = ClientInfo {
            id: ID,
            label: LABEL,
            aliases: &["open-code"],
            parser_version: 1,
            variables: &[
                DATA_VARIABLE,
                DATABASE_VARIABLE,
                config::FILE_VARIABLE,
                config::FOLDER_VARIABLE,
            ],
            is_time_approximate: false,
        };
        &INFO
    }

    /// Not the whole folder, which also holds snapshots and worktrees of every project.
    fn roots(&self, env: &Environment) -> Vec<PathBuf> {
        let data = env.path(DATA_VARIABLE);
        let data = data.unwrap_or_else(|| env.home.join(".local/share"));
        let folder = data.join("opencode");
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut others: BTreeSet<_> = entries.map(|entry| entry.path()).collect();
        // Other channels have their own, and a relative OPENCODE_DB names one here.
        others.retain(|path| path.extension().is_some_and(|extension| extension == "db"));
        others.extend(env.path(DATABASE_VARIABLE).filter(|path| path.is_file()));
        others.extend(Some(folder.join("storage/session")).filter(|path| path.is_dir()));
        let usual = folder.join("opencode.db");
        others.remove(&usual);
        std::iter::once(usual).chain(others).collect()
    }

    fn is_store(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.starts_with(b"opencode") && name.ends_with(b".db") || storage::is_session(path)
    }

    fn companion(&self, store: &Path) -> Option<PathBuf> {
        match storage::is_session(store) {
            true => storage::messages_of(store),
            false => Some(files::with_suffix(store, "-wal")),
        }
    }

    fn recognises(&self, head: &Head) -> bool {
        head.bytes.starts_with(b"SQLite format 3\0")
            || storage::is_session(head.path) && head.has("id")
    }

    fn read(
        &self,
        store: &Store,
        cursor: Option<Cursor>,
        sink: &mut Sink,
    ) -> Result<Cursor, ReadError> {
        match storage::is_session(store.path) {
            true => storage::read(store, sink),
            false => database::read(store, cursor, sink),
        }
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

    fn split_tool<'a>(
        &self,
        name: &'a str,
        known: &'a BTreeSet<String>,
    ) -> Option<(&'a str, &'a str)> {
        tools::split(name, known)
    }

    fn logs_loads(&self) -> bool {
        false
    }

    fn waits_for_person(&self, tool: &str) -> bool {
        matches!(tool, "question" | "plan_enter" | "plan_exit")
    }
}
