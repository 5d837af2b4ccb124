//! Turns one session file into events, once all of it has been read.
//!
//! A message has no id and no time, and the same one stands in the live file, in rotated ones and
//! in forks, at a place that compaction shifts. So it is dated by the prompt before it, and known
//! by its first call's id or else by its counts and how often the file has had those.

use super::{
    FOLDER, SESSIONS, id_in_name,
    record::{Header, Message, Reader, Record, Role},
    time_in_name,
};
use crate::{
    clients::{
        ContentHasher, Parser, UNKNOWN_MODEL,
        parse::{
            json::{self, Json, Parsed},
            timeline::{Reply, Timeline},
        },
    },
    model::{Call, Changes, Client, Events, Key, Place, Project, Request, Thread, names},
    time::Time,
};
use foldhash::HashMap;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// Positions left free for the responses that one compaction dropped from the middle of a turn.
const POSITIONS_PER_COMPACTION: i64 = 1000;

pub struct SessionFile {
    path: PathBuf,
    hasher: ContentHasher,
    /// All records so far, as one.
    file: Record,
    unread_replies: u64,
}

impl Parser for SessionFile {
    fn read_line(&mut self, line: &[u8], _: &mut Events) -> Parsed<()> {
        let directory = self.directory();
        let reader = Reader {
            hasher: self.hasher,
            directory: directory.as_deref(),
        };
        let record =
            json::read_mending(line, |line| Json::object(line, |json| reader.record(json)))?;
        if record.header.created_at.is_some() {
            self.file.header = record.header;
        }
        self.file.compactions = self.file.compactions.max(record.compactions);
        self.file.prompts.extend(record.prompts);
        self.file.messages.extend(record.messages);
        Ok(())
    }

    fn finish(&mut self, events: &mut Events) {
        let replies = self
            .file
            .messages
            .iter()
            .rev()
            .filter(|message| message.role == Role::Assistant);
        let first_prompt = self.file.prompts.first().map(|prompt| prompt.at);
        let start = self
            .file
            .header
            .created_at
            .or(time_in_name(&self.path))
            .or(first_prompt);
        let is_unread = |reply: &&Message| reply.has_unknown_usage || start.is_none();
        self.unread_replies = replies.take_while(is_unread).count() as u64;
        // Starting the client writes a header, even if nothing is asked of it.
        if let Some(start) = start.filter(|_| !self.file.messages.is_empty()) {
            self.write(start, events);
        }
    }

    /// Nothing: any save may have changed earlier lines, so the file is always read whole.
    fn state(&self) -> String {
        "null".to_owned()
    }

    fn unread_replies(&self) -> u64 {
        self.unread_replies
    }
}

impl SessionFile {
    pub fn new(path: &Path, hasher: ContentHasher) -> Self {
        Self {
            path: path.to_owned(),
            hasher,
            file: Record::default(),
            unread_replies: 0,
        }
    }

    /// Older files do not name their workspace, but lie in it.
    fn directory(&self) -> Option<String> {
        let sessions = Path::new(FOLDER).join(SESSIONS);
        self.file.header.workspace.clone().or_else(|| {
            let folder = self
                .path
                .ancestors()
                .find(|folder| folder.ends_with(&sessions))?;
            Some(folder.parent()?.parent()?.to_string_lossy().into_owned())
        })
    }

    fn session_id(&self) -> String {
        // A legacy file that is resumed keeps its name, but gets a header with a new id.
        let is_legacy = self
            .path
            .extension()
            .is_some_and(|extension| extension == "json");
        let in_header = self.file.header.id.as_deref().filter(|_| !is_legacy);
        in_header
            .or(id_in_name(&self.path))
            .unwrap_or_default()
            .to_owned()
    }

    fn write(&mut self, start: Time, events: &mut Events) {
        let thread = Arc::new(Thread {
            client: Client::Claw,
            session: self.session_id(),
            agent: String::new(),
            is_ordered: true,
        });
        events.session(&thread, start).project = self.directory().map(|directory| Project {
            by_subagent: false,
            at: start,
            path: names::project_of(&directory),
        });
        let times = prompt_times(&self.file);
        let Record {
            header,
            compactions,
            messages,
            ..
        } = std::mem::take(&mut self.file);
        events.session(&thread, header.updated_at.unwrap_or(start));

        let mut conversation = Conversation::new(&header, compactions > 0);
        if let (1.., Some(first)) = (compactions, times.first()) {
            let first = first
                .unwrap_or(start)
                .plus_ms(compactions as i64 * POSITIONS_PER_COMPACTION);
            conversation.timeline.skip_to(first.0);
        }
        for (message, prompt_at) in messages.into_iter().zip(times) {
            let inherited = header.is_fork && prompt_at.is_none_or(|at| at < start);
            // A copy keeps the fork's own time, so that the fork does not seem older than it is.
            let at = prompt_at.filter(|_| !inherited).unwrap_or(start);
            events.session(&thread, at);
            let position = conversation.timeline.position();
            let place = Place {
                thread: thread.clone(),
                position,
                at,
                inherited,
            };
            conversation.add(message, place, events);
        }
    }
}

/// For each message, the time of the prompt that led to it.
///
/// Prompts outlive compaction and messages do not, so they are paired from the end.
fn prompt_times(file: &Record) -> Vec<Option<Time>> {
    let mut unpaired: HashMap<Key, Vec<usize>> = HashMap::default();
    for (index, prompt) in file.prompts.iter().enumerate() {
        unpaired.entry(prompt.text).or_default().push(index);
    }
    let mut times = vec![None; file.messages.len()];
    let (mut next_prompt, mut undated) = (file.prompts.len(), times.len());
    for (index, message) in file.messages.iter().enumerate().rev() {
        let text = message.text.filter(|_| message.role == Role::User);
        let Some(same_text) = text.and_then(|(text, _)| unpaired.get_mut(&text)) else {
            continue;
        };
        if let Some(prompt) = std::iter::from_fn(|| same_text.pop()).find(|&at| at < next_prompt) {
            times[index..undated].fill(Some(file.prompts[prompt].at));
            (next_prompt, undated) = (prompt, index);
        }
    }
    if file.compactions > 0 {
        // What compaction kept of a turn whose prompt it dropped.
        times[..undated].fill(file.prompts[..next_prompt].last().map(|prompt| prompt.at));
    }
    times
}

struct Conversation<'a> {
    model: Option<&'a str>,
    timeline: Timeline,
    /// Whether the response that followed the latest compaction is still to come.
    awaits_compaction: bool,
    previous_prompt: u64,
    occurrences: HashMap<Key, u64>,
    /// The calls that results may answer, by id.
    calls: HashMap<String, Key>,
}

impl<'a> Conversation<'a> {
    fn new(header: &'a Header, is_compacted: bool) -> Self {
        let mut timeline = Timeline::default();
        if is_compacted || header.is_fork {
            timeline.mark_continued();
        }
        Self {
            model: header.model.as_deref(),
            timeline,
            awaits_compaction: is_compacted,
            previous_prompt: 0,
            occurrences: HashMap::default(),
            calls: HashMap::default(),
        }
    }

    fn add(&mut self, mut message: Message, place: Place, events: &mut Events) {
        for (id, result) in std::mem::take(&mut message.results) {
            if let Some(key) = self.calls.get(&id).copied().or(unique_key(&id)) {
                self.timeline.result(key, result.weight());
                events.calls.add(Call {
                    result: Some(result),
                    ..Call::new(key, place.clone())
                });
            }
        }
        match message.role {
            Role::Assistant => self.reply(message, place, events),
            Role::User => self
                .timeline
                .user_content(|| message.text.map_or(0, |(_, chars)| chars)),
            Role::Tool => {}
            Role::Other => self.timeline.other_content(),
        }
    }

    fn reply(&mut self, message: Message, mut place: Place, events: &mut Events) {
        let key = match message.calls.iter().find_map(|call| unique_key(&call.id)) {
            Some(call) => call.with("response"),
            // Nothing ties this copy to its original, which counts from the parent's file.
            None if place.inherited => return self.timeline.other_content(),
            None => self.key_within(&place.thread.session, &message),
        };
        if let Some(usage) = message.usage {
            // The summary stands before the messages that were kept, but came after them.
            if self.awaits_compaction && usage.prompt() < self.previous_prompt {
                self.awaits_compaction = false;
                self.timeline.change(Changes::COMPACTION);
            }
            self.previous_prompt = usage.prompt();
        }
        let reply = Reply {
            key,
            model: self.model.unwrap_or(UNKNOWN_MODEL),
            usage: message.usage,
            has_stopped: true,
            ran_server_tool: false,
        };
        self.timeline.reply(&reply, &mut place, events);
        for request in message.calls {
            let call = unique_key(&request.id).unwrap_or(key.with(&request.id));
            self.calls.insert(request.id.clone(), call);
            self.timeline.call(call);
            let model = self.model.map(str::to_owned);
            events.calls.add(Call {
                request: Some(Request { model, ..request }),
                ..Call::new(call, place.clone())
            });
        }
    }

    /// Keys are the same in every database, so none is made from what was said.
    fn key_within(&mut self, session: &str, message: &Message) -> Key {
        let usage = message.usage.unwrap_or_default();
        let counts = [
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write_5m,
        ];
        let key = Key::of(session).with(counts.map(u64::to_le_bytes).as_flattened());
        let key = message.calls.iter().fold(key, |key, call| {
            key.with(&call.id)
                .with(&call.tool)
                .with(call.chars.to_le_bytes())
        });
        let occurrence = self.occurrences.entry(key).or_default();
        *occurrence += 1;
        key.with(occurrence.to_le_bytes())
    }
}

/// `None` for a counter such as `call_0`, which some providers start again with each response.
fn unique_key(call_id: &str) -> Option<Key> {
    (!Key::is_counter(call_id)).then(|| Key::of(call_id))
}
