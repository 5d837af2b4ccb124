//! A server's two names: the one in its tools' names and in data, and the one that people see.

use crate::clients::{server_id, server_label};
use anyhow::Result;
use foldhash::HashMap;
use rusqlite::Connection;
use serde::Serialize;
use std::{fmt, ops::Deref};

/// Derefs and serialises as `claude_ai_Linear`, and displays as `claude.ai Linear`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct ServerName {
    id: String,
    #[serde(skip)]
    label: Option<String>,
}

impl Deref for ServerName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.id
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.label.as_ref().unwrap_or(&self.id))
    }
}

/// The configured spelling of each server that has one of its own. Any other is told from its id.
pub struct ServerNames(HashMap<String, String>);

impl ServerNames {
    pub fn of(&self, server: &str) -> ServerName {
        ServerName {
            id: server.to_owned(),
            label: (self.0.get(server).cloned()).or_else(|| server_label(server)),
        }
    }

    pub fn load(conn: &Connection) -> Result<Self> {
        let sql = "SELECT server, name FROM names WHERE kind = 'server' AND name <> server ORDER BY name DESC";
        let mut select = conn.prepare_cached(sql)?;
        let names = select.query_map([], |row| row.try_into())?;
        let mut names: Vec<(String, String)> = names.collect::<Result<_, _>>()?;
        // An alias is there to replace a name, so the name replaced is never shown.
        names.retain(|(server, name)| server_id(name) == *server);
        Ok(Self(names.into_iter().collect()))
    }
}
