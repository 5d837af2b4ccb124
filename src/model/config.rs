//! What a client's config says about a server. Only names are kept.

use super::ClientId;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConfigEntry {
    pub client: ClientId,
    pub file: String,
    /// Empty when the entry applies to every project.
    pub project: String,
    pub scope: ConfigScope,
    /// As configured: `My Docs`.
    pub server: String,
    pub state: ConfigState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ConfigState {
    Defined,
    Disabled,
    /// Switches it on again in a project, though it is off for the user.
    Reenabled,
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
    Plugin,
    /// Set by an administrator.
    Managed,
    /// Applies only when the client is started with that profile.
    Profile,
}
