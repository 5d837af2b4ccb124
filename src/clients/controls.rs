//! What a client's own files say now, and the edits that would change it.

use super::Reach;
use crate::{
    model::{ConfigScope, Edit, ItemKind},
    time::Time,
};
use std::path::{Path, PathBuf};

/// Read once for an analysis. Its refusals are whole sentences, which `apply` shows as they are.
pub trait Controls {
    /// `project` is a root; without one, the change is for all projects. Fails if the client has no
    /// such switch, or if it is set already.
    fn switch(&self, target: &Target, project: Option<&str>) -> Result<Switch, String>;

    /// Every use that config declares, and that no transcript shows as a call.
    fn references(&self) -> &[Reference] {
        &[]
    }

    /// A file that could declare uses, and cannot be read, with the cause.
    fn unreadable_file(&self) -> Option<String> {
        None
    }

    /// What the client itself has counted as used since then.
    fn counted_uses(&self, _since: Time) -> Vec<Reference> {
        Vec::new()
    }

    /// The plugin that a server, skill or agent comes with, as `Target::Plugin` takes it.
    fn plugin_of(&self, _subject: Subject, _name: &str) -> Option<String> {
        None
    }

    /// Whether transcripts show which servers a session has loaded.
    fn logs_servers(&self) -> bool {
        false
    }

    /// Whether hiding some of these skills, each with its length, would only make room for others.
    fn is_listing_full(&self, _skills: &[(&str, u64)]) -> bool {
        false
    }

    /// How far below its window the client compacts, in tokens, if that window can be set.
    fn compaction_reserve(&self) -> Option<u64> {
        None
    }

    /// The length of what the client adds to each request so that tools can be searched for.
    fn tool_search_chars(&self) -> Option<u64> {
        None
    }

    /// The instruction files that a session in `project` would load, the global ones first.
    /// `store` is the transcript of one.
    fn instruction_files(&self, _project: &Path, _store: Option<&Path>) -> Vec<(PathBuf, Reach)> {
        Vec::new()
    }

    /// Those that it loads only once the agent works on certain paths.
    fn conditional_instruction_files(&self, _project: &Path) -> Vec<(PathBuf, Reach)> {
        Vec::new()
    }

    /// The number of lines that the client's makers advise an instruction file to stay under.
    fn advised_instruction_lines(&self) -> Option<u64> {
        None
    }

    /// The text that servers, skills and hooks gave a session before its first response.
    fn delivered_at_startup(&self, _store: &Path) -> Vec<Delivered> {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    Server(Server<'a>),
    /// By its name within its server.
    McpTool(Server<'a>, &'a str),
    BuiltInTool(&'a str),
    Skill(&'a str),
    Agent(&'a str),
    Plugin(&'a str),
    /// Sending only the names of one server's tools, or of all servers'.
    Deferral(Option<Server<'a>>),
    CacheLife {
        is_long: bool,
        of_subagents: bool,
    },
    /// In tokens.
    CompactWindow(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Server<'a> {
    /// As it stands in tools' names.
    pub id: &'a str,
    /// As configured. It cannot be guessed back from `id`.
    pub name: Option<&'a str>,
    /// The scope and file of the definition that wins.
    pub definition: Option<(ConfigScope, &'a Path)>,
}

#[derive(Clone)]
pub struct Switch {
    /// Or why it has to be done by hand.
    pub edits: Result<Vec<Edit>, String>,
    /// How to do it by hand, in one sentence.
    pub step: String,
    /// What the edits do.
    pub effect: String,
    /// What the person gives up.
    pub trade_off: Option<String>,
    /// Why it is never advised: it is needed, or would save nothing. `--force` takes it all the same.
    pub objection: Option<String>,
}

impl Switch {
    pub fn new(edits: Vec<Edit>, step: impl Into<String>, effect: impl Into<String>) -> Self {
        Self {
            edits: Ok(edits),
            step: step.into(),
            effect: effect.into(),
            trade_off: None,
            objection: None,
        }
    }

    pub fn by_hand(reason: impl Into<String>, step: impl Into<String>) -> Self {
        Self {
            edits: Err(reason.into()),
            ..Self::new(Vec::new(), step, "")
        }
    }

    /// With an objection, if there is one.
    pub fn unless(self, objection: Option<String>) -> Self {
        Self {
            objection: self.objection.or(objection),
            ..self
        }
    }

    /// Two switches as one. One that is refused adds nothing.
    pub fn join(first: Result<Self, String>, second: Result<Self, String>) -> Result<Self, String> {
        match (first, second) {
            (Ok(first), Ok(second)) => Ok(Self {
                edits: first
                    .edits
                    .and_then(|edits| Ok([edits, second.edits?].concat())),
                trade_off: first.trade_off.or(second.trade_off),
                objection: first.objection.or(second.objection),
                ..first
            }),
            (Err(reason), Err(_)) => Err(reason),
            (first, second) => first.or(second),
        }
    }

    /// The refusal of a client that has no such switch.
    pub fn none<T>(client: &str) -> Result<T, String> {
        Err(format!("{client} has no switch for this."))
    }
}

/// What a part of the startup block belongs to.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Server,
    /// By its full name.
    Tool,
    Skill,
    Agent,
    Plugin,
    File,
}

/// A use that config declares, or that the client keeps count of.
pub struct Reference {
    pub subject: Subject,
    /// As configured.
    pub name: String,
    /// `None` for all projects.
    pub project: Option<String>,
    /// Follows "It is in use: ", such as "a hook calls it".
    pub reason: &'static str,
}

/// Text from a startup block. It is shown as evidence and never stored.
pub struct Delivered {
    pub kind: ItemKind,
    pub name: String,
    pub text: String,
}
