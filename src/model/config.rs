//! What a client's config says about a server. Only names are kept.

use super::Client;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConfigEntry {
    pub client: Client,
    pub file: String,
    /// Empty when the entry applies to every project.
    pub project: String,
    pub scope: ConfigScope,
    /// As configured: `claude.ai Gmail`.
    pub server: String,
    /// Whether the entry switches the server off rather than defines it.
    pub disabled: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ConfigScope {
    User,
    /// The user's own entry for one project.
    Project,
    /// The file that a project shares with everyone who works on it.
    #[serde(rename = ".mcp.json")]
    #[strum(serialize = ".mcp.json")]
    McpJson,
}
