//! Turns one session file into events, once all of it has been read.
//!
//! A message has no id and no time, and the same one stands in the live file, in rotated ones and
//! in forks, at a place that compaction shifts. So it is dated by the prompt before it, and known
//! by its first call's id or else by its counts and how often the file has had those.

use super::{
    FOLDER, ID, SESSIONS,
    conversation::Conversation,
    file_name,
    record::{Message, Reader, Record, Role},
};
use crate::{
    clients::{
        ContentHasher,
        parse::{
            json::{Json, Parsed},
            jsonl::LineParser,
        },
        project,
    },
    model::{Events, Key, Place, Thread},
    time::Time,
};
use foldhash::HashMap;
use std::path::{Path, PathBuf};

/// Positions left free for the responses that one compaction dropped from the middle of a turn.
const POSITIONS_PER_COMPACTION: i64 = 1000;

pub struct SessionFile {
    path: PathBuf,
    hasher: ContentHasher,
    /// All records so far, as one.
    file: Record,
    unparsed_responses: u64,
}

impl LineParser for SessionFile {
    fn read_line(&mut self, line: &[u8], _: &mut Events) -> Parsed<()> {
        let directory = self.directory();
        let reader = Reader {
            hasher: self.hasher,
            directory: directory.as_deref(),
        };
        let record = Json::object(line, |json| reader.record(json))?;
        if record.header.created_at.is_some() {
            self.file.header = record.header;
        }
        self.file.compactions = self.file.compactions.max(record.compactions);
        self.file.prompts.extend(record.prompts);
        self.file.messages.extend(record.messages);
        Ok(())
    }

    fn finish(&mut self, events: &mut Events) {
        let responses = self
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
            .or(file_name::start_time(&self.path))
            .or(first_prompt);
        let is_unread = |response: &&Message| response.has_unknown_usage || start.is_none();
        self.unparsed_responses = responses.take_while(is_unread).count() as u64;
        // Starting the client writes a header, even if nothing is asked of it.
        if let Some(start) = start.filter(|_| !self.file.messages.is_empty()) {
            self.write(start, events);
        }
    }

    /// Nothing: any save may have changed earlier lines, so the file is always read whole.
    fn save(&self) -> Option<Vec<u8>> {
        None
    }

    fn restore(&mut self, _: &[u8]) -> Option<()> {
        None
    }

    fn unparsed_responses(&self) -> u64 {
        self.unparsed_responses
    }
}

impl SessionFile {
    pub fn new(path: &Path, hasher: ContentHasher) -> Self {
        Self {
            path: path.to_owned(),
            hasher,
            file: Record::default(),
            unparsed_responses: 0,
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
            .or(file_name::session_id(&self.path))
            .unwrap_or_default()
            .to_owned()
    }

    fn write(&mut self, start: Time, events: &mut Events) {
        let thread = Thread::new(ID, self.session_id(), String::new());
        events.session(&thread, start).project = self
            .directory()
            .map(|directory| project::candidate(&directory, start));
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
            let place = Place::new(thread.clone(), position, at, inherited);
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
