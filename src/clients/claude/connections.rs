//! The client's own logs of its connections to servers: `mcp-logs-<server>/<launch>.jsonl`.
//! They show the servers that failed, or that offer no tools, which a transcript may not.

use super::ID;
use crate::{
    clients::{
        parse::{
            json::{Json, Parsed, each_field},
            jsonl::LineParser,
        },
        project,
    },
    model::{Attachment, Events, Item, ItemKind, Key, Place, Project, Thread},
};
use std::path::Path;

pub struct Log {
    /// With `-` for all its punctuation.
    server: String,
}

impl Log {
    pub fn at(path: &Path) -> Option<Self> {
        let server = path
            .parent()?
            .file_name()?
            .to_str()?
            .strip_prefix("mcp-logs-")?;
        Some(Self {
            server: server.to_owned(),
        })
    }
}

impl LineParser for Log {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        let (mut kind, mut session, mut cwd, mut at) = (None, None, None, None);
        // Servers' own output is logged here too, so a line that cannot be read is no sign of anything.
        _ = Json::object(line, |json| {
            each_field!(json {
                "debug" | "error" => {
                    let words = json.text()?.map(|text| text.opening(32)).unwrap_or_default();
                    kind = words.starts_with("Successfully connected").then_some(ItemKind::Connected)
                        .or(words.starts_with("Connection failed").then_some(ItemKind::ConnectFailed));
                },
                "sessionId" => session = json.id()?,
                "cwd" => cwd = json.id()?,
                "timestamp" => at = json.time()?,
            });
            Ok(())
        });
        let (Some(kind), Some(session), Some(at)) = (kind, session, at) else {
            return Ok(());
        };
        let thread = Thread::new(ID, session.owned(), String::new()).fragments(String::new());
        // The transcript's own directory goes first.
        let candidate = cwd.map(|cwd| Project {
            by_subagent: true,
            ..project::candidate(&cwd.get(), at)
        });
        events.session(&thread, at).project = candidate;
        let key = Key::of(&thread.session)
            .with(&self.server)
            .with(<&str>::from(kind));
        let items = vec![Item::new(kind, &self.server, 0)];
        events.attachments.add(Attachment::new(
            key,
            Place::new(thread, 0, at, false),
            items,
        ));
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Option<()> {
        Some(())
    }

    fn unparsed_responses(&self) -> u64 {
        0
    }
}
