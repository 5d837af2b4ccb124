//! What a client adds to the context besides the conversation, as names and sizes.

use super::{
    Key, Place, Record,
    names::{MCP_PREFIX, NameKind},
};
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    pub key: Key,
    pub place: Place,
    /// Sorted, and unique by kind and name.
    pub items: Vec<Item>,
    /// A hash of the items. Most sessions get the same lists, which are stored once.
    pub listing: Key,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    pub name: String,
    pub chars: u64,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ItemKind {
    /// A server's instructions, by its raw name.
    Instructions,
    /// A tool listed by name only.
    DeferredTool,
    /// A tool sent with its description and schema.
    ToolDefinition,
    /// A server still connecting.
    Pending,
    NeedsAuth,
    Failed,
    Skill,
    Agent,
    Hook,
    SystemPrompt,
    InstructionFile,
    /// A slash command that the user typed: a skill, or an MCP prompt (`mcp__server__prompt`).
    Command,
    /// A resource that the user attached, or a message that a server pushed, by the server's raw name.
    Resource,
    /// A deferred tool whose schema a search has loaded into the conversation.
    LoadedTool,
    /// A server's line in a list of servers, by a name that has lost its punctuation.
    Namespace,
    /// From the client's own log of connections, by a name that has lost its punctuation.
    Connected,
    /// Likewise.
    ConnectFailed,
    /// Marks that the attachments before it were dropped from the context.
    Compaction,
    /// A plan's limit was hit. Its name is the length of the limit's window in minutes.
    LimitHit,
    /// The agent that the session itself ran as.
    MainAgent,
    /// Any other attachment, by its type.
    Other,
}

impl Item {
    pub fn new(kind: ItemKind, name: impl Into<String>, chars: u64) -> Self {
        let name = name.into();
        Self { kind, name, chars }
    }

    pub fn is_mcp(&self) -> bool {
        match self.kind.name_kind() {
            NameKind::Server | NameKind::LooseServer => true,
            NameKind::Tool => self.name.starts_with(MCP_PREFIX),
            NameKind::Label => false,
        }
    }
}

impl ItemKind {
    pub fn name_kind(self) -> NameKind {
        match self {
            Self::Instructions
            | Self::Pending
            | Self::NeedsAuth
            | Self::Failed
            | Self::Resource => NameKind::Server,
            Self::Namespace | Self::Connected | Self::ConnectFailed => NameKind::LooseServer,
            Self::DeferredTool | Self::ToolDefinition | Self::LoadedTool | Self::Command => {
                NameKind::Tool
            }
            _ => NameKind::Label,
        }
    }

    /// Whether it records something that happened, which answers look up by time.
    pub fn is_event(self) -> bool {
        matches!(
            self,
            Self::Command | Self::Resource | Self::LimitHit | Self::MainAgent
        )
    }

    /// Whether it stands before the conversation, where each new version replaces the last.
    pub fn is_in_front(self) -> bool {
        matches!(self, Self::SystemPrompt | Self::ToolDefinition)
    }
}

impl Attachment {
    pub fn new(key: Key, place: Place, mut items: Vec<Item>) -> Self {
        items.sort_unstable();
        items.dedup_by(|later, kept| {
            let is_repeat = later.kind == kept.kind && later.name == kept.name;
            kept.chars += if is_repeat { later.chars } else { 0 };
            is_repeat
        });
        let listing = items
            .iter()
            .fold(Key::of(&*place.thread.client.0), |hash, item| {
                let kind: &str = item.kind.into();
                hash.with(kind)
                    .with(&item.name)
                    .with(item.chars.to_le_bytes())
            });
        Self {
            key,
            place,
            items,
            listing,
        }
    }
}

impl Record for Attachment {
    fn key(&self) -> Key {
        self.key
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn stamp(&mut self, parser_version: u32) {
        self.place.parser_version = parser_version;
    }

    fn merge(&mut self, other: Self) {
        match self.place.supersedes(&other.place) {
            Some(true) => return,
            Some(false) => return *self = other,
            None => {}
        }
        self.place.merge(other.place);
        if other.items > self.items {
            (self.items, self.listing) = (other.items, other.listing);
        }
    }
}
