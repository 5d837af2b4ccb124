//! Tells whose transcript a file is from its first readable line, and hands it to that parser.

use super::{
    ContentHasher, Parser, claude, claw, codex,
    parse::json::{self, Json, Parsed, each_field},
};
use crate::model::{Client, Events};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// A parser for the start of the file at `path`.
pub fn parser(path: &Path, hasher: ContentHasher) -> Box<dyn Parser> {
    Box::new(Detecting {
        path: path.to_owned(),
        hasher,
        known: None,
    })
}

/// A parser that goes on where `state` was taken, or `None` if the file must be read from its start.
pub fn resumed_parser(path: &Path, hasher: ContentHasher, state: &str) -> Option<Box<dyn Parser>> {
    let (client, state): (Client, Value) = serde_json::from_str(state).ok()?;
    let parser = parser_of(client, path, hasher, Some(&state.to_string()))?;
    Some(Box::new(Detecting {
        path: path.to_owned(),
        hasher,
        known: Some((client, parser)),
    }))
}

fn parser_of(
    client: Client,
    path: &Path,
    hasher: ContentHasher,
    state: Option<&str>,
) -> Option<Box<dyn Parser>> {
    Some(match (client, state) {
        (Client::ClaudeCode, _) => Box::new(claude::Transcript::new(path, hasher, state).ok()?),
        (Client::Codex, _) => Box::new(codex::Rollout::new(path, hasher, state).ok()?),
        (Client::Claw, None) => Box::new(claw::SessionFile::new(path, hasher)),
        (Client::Claw, Some(_)) => return None,
    })
}

struct Detecting {
    path: PathBuf,
    hasher: ContentHasher,
    known: Option<(Client, Box<dyn Parser>)>,
}

impl Parser for Detecting {
    fn read_line(&mut self, line: &[u8], events: &mut Events) -> Parsed<()> {
        if let Some((_, parser)) = &mut self.known {
            return parser.read_line(line, events);
        }
        let client = json::read_mending(line, |line| client_of(&mut Json::new(line)))?;
        if let Some(mut parser) = parser_of(client, &self.path, self.hasher, None) {
            parser.read_line(line, events)?;
            self.known = Some((client, parser));
        }
        Ok(())
    }

    fn finish(&mut self, events: &mut Events) {
        if let Some((_, parser)) = &mut self.known {
            parser.finish(events);
        }
    }

    fn state(&self) -> String {
        match &self.known {
            Some((client, parser)) => format!("[\"{client}\",{}]", parser.state()),
            None => Value::Null.to_string(),
        }
    }

    fn unread_replies(&self) -> u64 {
        self.known
            .as_ref()
            .map_or(0, |(_, parser)| parser.unread_replies())
    }
}

/// Stops at the first field that only one client writes.
fn client_of(json: &mut Json) -> Parsed<Client> {
    let (mut has_id, mut has_time, mut has_type) = (false, false, false);
    each_field!(json {
        "sessionId" | "parentUuid" | "uuid" | "messageId" => return Ok(Client::ClaudeCode),
        "payload" | "record_type" => return Ok(Client::Codex),
        "created_at_ms" | "timestamp_ms" | "messages" | "removed_message_count" => return Ok(Client::Claw),
        "message" => {
            has_type = true;
            each_field!(json { "blocks" => return Ok(Client::Claw), });
        },
        "id" => has_id = json.is_present()?,
        "timestamp" => has_time = json.is_present()?,
        "type" => has_type = json.is_present()?,
    });
    // Codex's oldest files start with a header that has no envelope.
    Ok(match has_id && has_time && !has_type {
        true => Client::Codex,
        false => Client::ClaudeCode,
    })
}
