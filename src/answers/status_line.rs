//! What fills one session's context now. A client asks after every message, so this leaves the
//! database alone: it keeps a small file for each session, and reads only what is new.

use crate::{
    clients::{self, Batch, Client, ContentHasher, Cursor, Sink, Store},
    cost::{CallSize, Request},
    files,
    model::{
        Attachment, Events, ItemKind, Key, Money, ResponseKind, Thread, names::MCP_PREFIX, size,
    },
    settings::Settings,
    time::{DAY_MS, Time},
};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// A session's file goes when it has not been used for this long.
const KEPT_MS: i64 = 2 * DAY_MS;

#[derive(Serialize)]
pub struct Context {
    /// The latest prompt, measured, and what has been added since.
    pub tokens: u64,
    /// Servers and built-in tools, the largest first.
    pub parts: Vec<Part>,
    /// Modelled: reading all of it from the cache.
    pub cost_per_request_usd: Option<Money>,
}

#[derive(Serialize)]
pub struct Part {
    pub name: String,
    pub tokens: u64,
}

/// What the main thread has held since it was last compacted.
#[derive(Default, Serialize, Deserialize)]
struct State {
    cursor: Cursor,
    mtime: Time,
    /// With its model's name.
    latest: Option<(String, Request)>,
    calls: BTreeMap<Key, HeldCall>,
    /// The lengths of servers' schemas, which each new list replaces, and of their other parts, by name.
    schemas: BTreeMap<String, u64>,
    listed: BTreeMap<(ItemKind, String), u64>,
    /// Where the client logs no tools, its listings are estimated as in the startup block.
    has_tools: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct HeldCall {
    position: i64,
    tool: CompactString,
    input_chars: u64,
    result: Option<(u64, u64)>,
    measured_tokens: Option<u64>,
}

/// `input` is what the client gives its status line. `None` without a transcript that has a response.
pub fn context(settings: &Settings, input: &[u8]) -> Option<Context> {
    let input = serde_json::from_slice(crate::text::without_bom(input)).ok()?;
    let (client, path) =
        clients::hosts().find_map(|(client, host)| Some((client, host.transcript_in(&input)?)))?;
    let status = path.metadata().ok()?;
    let identity = Key::of(env!("CARGO_PKG_VERSION"))
        .with(client.info().parser_version.to_le_bytes())
        .with(path.as_os_str().as_encoded_bytes());
    let file = settings
        .status_line_dir()
        .join(format!("{:016x}", identity.0));
    let saved: Option<State> = files::read(&file)
        .ok()
        .and_then(|bytes| postcard::from_bytes(&bytes).ok());
    if saved.is_none() {
        remove_old(
            &settings.status_line_dir(),
            std::time::SystemTime::now().into(),
        );
    }
    let (mut state, mtime) = (saved.unwrap_or_default(), status.modified().ok()?.into());
    if (state.cursor.size, state.mtime) != (status.len(), mtime) {
        state.read(
            client,
            &Store {
                path: &path,
                file: &files::open(&path).ok()?,
                size: status.len(),
                identity,
                hasher: ContentHasher(0),
            },
        )?;
        state.mtime = mtime;
        // Without it the next line only takes longer.
        _ = files::write_cache(&file, &postcard::to_stdvec(&state).ok()?);
    }
    state.context(client, settings)
}

fn remove_old(folder: &Path, now: Time) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry
            .metadata()
            .and_then(|status| status.modified())
            .is_ok_and(|at| now - Time::from(at) > KEPT_MS)
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

impl State {
    fn read(&mut self, client: &dyn Client, store: &Store) -> Option<()> {
        let cursor = Some(self.cursor.clone());
        let mut send = |batch| {
            self.add(batch);
            Ok(())
        };
        let mut sink = Sink {
            events: Events::default(),
            bytes_read: 0,
            continues: false,
            skipped: (0, None),
            buffer: &mut Vec::new(),
            send: &mut send,
        };
        let cursor = client.read(store, cursor, &mut sink).ok()?;
        sink.flush(cursor).ok()
    }

    fn add(
        &mut self,
        Batch {
            events,
            cursor,
            continues,
            ..
        }: Batch,
    ) {
        if !continues {
            *self = Self::default();
        }
        self.cursor = cursor;
        let is_main = |thread: &Thread| thread.is_ordered && thread.agent.is_empty();
        for call in events
            .calls
            .as_slice()
            .iter()
            .filter(|call| is_main(&call.place.thread))
        {
            if let Some(input) = &call.input {
                let held = self.calls.entry(call.key).or_default();
                (held.position, held.tool, held.input_chars) =
                    (call.place.position, input.tool.clone(), input.chars);
            }
            if let Some(held) = self.calls.get_mut(&call.key) {
                held.result = call
                    .result
                    .as_ref()
                    .map(|result| (result.chars, result.images))
                    .or(held.result);
                held.measured_tokens = call.measured_tokens.or(held.measured_tokens);
            }
        }
        for attachment in events
            .attachments
            .as_slice()
            .iter()
            .filter(|one| is_main(&one.place.thread))
        {
            if attachment
                .items
                .iter()
                .any(|item| item.kind == ItemKind::ToolDefinition)
            {
                self.schemas.clear();
                self.has_tools = true;
            }
            for item in attachment.items.iter().filter(|item| {
                item.kind == ItemKind::Instructions || item.name.starts_with(MCP_PREFIX)
            }) {
                match item.kind {
                    ItemKind::ToolDefinition => self.schemas.insert(item.name.clone(), item.chars),
                    _ if item.chars > 0 => self
                        .listed
                        .insert((item.kind, item.name.clone()), item.chars),
                    _ => None,
                };
            }
        }
        for response in events.responses.as_slice().iter().filter(|one| {
            is_main(&one.place.thread) && one.kind == ResponseKind::Turn && one.usage.prompt() > 0
        }) {
            let request = Request {
                position: response.place.position,
                at: response.place.at,
                usage: response.usage,
                changes: response.changes,
                ..Request::default()
            };
            if self.latest.as_ref().is_some_and(|(_, latest)| {
                latest.position < request.position && request.restarts_after(latest)
            }) {
                self.calls
                    .retain(|_, call| call.position >= request.position);
            }
            self.latest = Some((response.model.to_string(), request));
        }
        // What a compaction leaves is unknown until the next response.
        let is_after_latest = |one: &Attachment| {
            (self.latest.as_ref()).is_some_and(|(_, latest)| one.place.position >= latest.position)
        };
        let is_compaction = |one: &&Attachment| {
            is_main(&one.place.thread)
                && one
                    .items
                    .iter()
                    .any(|item| item.kind == ItemKind::Compaction)
        };
        if events
            .attachments
            .as_slice()
            .iter()
            .filter(is_compaction)
            .any(is_after_latest)
        {
            (self.latest, self.calls) = Default::default();
        }
    }

    fn context(&self, client: &dyn Client, settings: &Settings) -> Option<Context> {
        let (model, latest) = self.latest.as_ref()?;
        let price = settings.config.prices.find(model);
        let chars_per_token = price.as_ref().and_then(|price| price.chars_per_token);
        let known = BTreeSet::from_iter(
            self.listed
                .keys()
                .filter(|(kind, _)| *kind == ItemKind::Instructions)
                .map(|(_, name)| clients::server_id(name)),
        );
        let owner = |tool: &str| {
            client
                .split_tool(tool, &known)
                .map_or(tool, |(server, _)| settings.config.aliases.resolve(server))
                .to_owned()
        };
        let (mut parts, mut tokens) = (
            BTreeMap::<String, u64>::new(),
            latest.usage.prompt() + latest.usage.output,
        );
        for held in self.calls.values() {
            let HeldCall {
                input_chars,
                result,
                measured_tokens,
                ..
            } = *held;
            let call = CallSize {
                input_chars,
                result,
                measured_tokens,
                chars_per_token,
                ..CallSize::default()
            };
            *parts.entry(owner(&held.tool)).or_default() += call.tokens();
            if held.position >= latest.position {
                tokens += call.tokens() - call.input_tokens();
            }
        }
        let schemas = self
            .schemas
            .iter()
            .map(|(tool, chars)| (owner(tool), chars));
        let listed = self.listed.iter().map(|((kind, name), chars)| {
            (
                if *kind == ItemKind::Instructions {
                    settings.config.aliases.canonical(name)
                } else {
                    owner(name)
                },
                chars,
            )
        });
        for (name, &chars) in schemas.chain(listed) {
            *parts.entry(name).or_default() +=
                size::tokens(chars, chars_per_token.filter(|_| self.has_tools));
        }
        if parts.values().sum::<u64>() > tokens {
            size::share_out(tokens, &mut Vec::from_iter(parts.values_mut()));
        }
        let mut parts = Vec::from_iter(parts.into_iter().map(|(name, tokens)| Part {
            name: clients::server_label(&name).unwrap_or(name),
            tokens,
        }));
        parts.sort_by_key(|part| Reverse(part.tokens));
        let rates = price.and_then(|price| {
            price.rates(
                latest.at,
                latest.usage.tier,
                tokens,
                latest.usage.is_us_only,
            )
        });
        Some(Context {
            tokens,
            parts,
            cost_per_request_usd: rates.map(|rates| Money::of_tokens(tokens, rates.cache_read)),
        })
    }
}
