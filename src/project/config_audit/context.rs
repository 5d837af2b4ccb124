//! Tells from the words around a code span whether it claims that something exists.

use crate::project::walk;
use pulldown_cmark::{Event, Tag, TagEnd};
use std::{mem::take, path::Path};

const EXAMPLE_CUES: &str = "e.g,eg,example,examples,for instance,such as,like,say";
/// Before a file, these say that the reader or a program is yet to make it.
const MAKING_CUES: &str = "create,creates,creating,add a,add an,a new";
/// These say that a file is there only sometimes.
const TRANSIENT_CUES: &str = "generates,generated,exists,present,optional,optionally,gitignored";
/// Said of a data file, these mean that a program makes it. Of code, they only say what it does.
const RUN_TIME_CUES: &str = "run time,runtime,created,writes,written,saves,saved,stores,stored,\
    persists,persisted,caches,cached,output,outputs,produces,emits,downloads,downloaded";
const PLACEHOLDERS: &str = "foo bar baz my your xxx xxxx nnn nnnn yyyy";
const RUN_TIME_EXTENSIONS: &str = "db log pid sock sqlite sqlite3 tmp";
const RUN_TIME_FOLDERS: &str = ".cache logs temp tmp";

/// Follows a Markdown text, and keeps those of its mentions that claim that something exists.
pub struct Claims<T> {
    kept: Vec<T>,
    sentence: Sentence<T>,
    /// Whether the section's heading, or the line that leads into a list, announces examples.
    in_example_section: bool,
    in_example_list: bool,
    follows_example_lead: bool,
}

struct Sentence<T> {
    cues: Cues,
    ends_with_colon: bool,
    mentions: Vec<(Subject, T)>,
}

/// The kinds of cue that a sentence has had so far.
#[derive(Default)]
struct Cues {
    example: bool,
    making: bool,
    transient: bool,
    run_time: bool,
}

enum Subject {
    Name,
    File,
    DataFile,
}

impl<T> Default for Sentence<T> {
    fn default() -> Self {
        Self {
            cues: Cues::default(),
            ends_with_colon: false,
            mentions: Vec::new(),
        }
    }
}

impl<T> Default for Claims<T> {
    fn default() -> Self {
        Self {
            kept: Vec::new(),
            sentence: Sentence::default(),
            in_example_section: false,
            in_example_list: false,
            follows_example_lead: false,
        }
    }
}

impl<T> Claims<T> {
    pub fn read(&mut self, event: &Event) {
        match event {
            Event::Text(prose) => prose
                .split_inclusive(". ")
                .for_each(|part| self.read_prose(part)),
            Event::Start(Tag::List(_)) => {
                self.end_sentence();
                self.in_example_list |= take(&mut self.follows_example_lead);
            }
            Event::End(TagEnd::List(_)) => self.in_example_list = false,
            Event::End(TagEnd::Heading(_)) => {
                self.in_example_section = self.sentence.cues.example;
                self.end_sentence();
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::TableRow | TagEnd::TableHead) => {
                self.end_sentence()
            }
            Event::Start(Tag::Paragraph | Tag::Item | Tag::CodeBlock(_) | Tag::Heading { .. }) => {
                self.follows_example_lead = false
            }
            _ => {}
        }
    }

    pub fn mention(&mut self, name: T) {
        self.add(Subject::Name, name);
    }

    pub fn mention_path(&mut self, path: &str, mention: T) {
        if !self.sentence.cues.making && !is_placeholder_or_run_time(path) {
            self.add(
                if is_data(path) {
                    Subject::DataFile
                } else {
                    Subject::File
                },
                mention,
            );
        }
    }

    pub fn finish(mut self) -> Vec<T> {
        self.end_sentence();
        self.kept
    }

    fn add(&mut self, subject: Subject, mention: T) {
        if !(self.sentence.cues.example || self.in_example_section || self.in_example_list) {
            self.sentence.mentions.push((subject, mention));
        }
    }

    fn read_prose(&mut self, prose: &str) {
        let words = prose.split(|c: char| !c.is_alphanumeric() && c != '.');
        let words: Vec<_> = words.map(|word| word.trim_matches('.')).collect();
        let spaced = format!(" {} ", words.join(" ").to_lowercase());
        let has = |cues: &str| {
            cues.split(',')
                .any(|cue| spaced.contains(&format!(" {cue} ")))
        };
        let cues = &mut self.sentence.cues;
        cues.example |= has(EXAMPLE_CUES);
        cues.making |= has(MAKING_CUES);
        cues.transient |= has(TRANSIENT_CUES);
        cues.run_time |= has(RUN_TIME_CUES);
        let prose = prose.trim_end();
        self.sentence.ends_with_colon = prose.ends_with(':');
        if prose.ends_with('.') && !spaced.trim_end().ends_with(" e.g") {
            self.end_sentence();
        }
    }

    fn end_sentence(&mut self) {
        let Sentence {
            cues,
            ends_with_colon,
            mentions,
        } = take(&mut self.sentence);
        self.follows_example_lead |= cues.example && ends_with_colon;
        let claims = mentions.into_iter().filter(|(subject, _)| match subject {
            Subject::Name => true,
            Subject::File => !cues.transient,
            Subject::DataFile => !cues.transient && !cues.run_time,
        });
        self.kept.extend(claims.map(|(_, mention)| mention));
    }
}

/// Neither code nor documentation.
pub fn is_data(path: &str) -> bool {
    !walk::is_source(Path::new(path)) && !path.ends_with(".md")
}

/// Whether the path itself shows that it is made up, or made by a running program.
fn is_placeholder_or_run_time(path: &str) -> bool {
    let among = |list: &str, word: &str| {
        list.split(' ')
            .any(|listed| listed.eq_ignore_ascii_case(word))
    };
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let mut starts = path
        .split('/')
        .filter_map(|part| part.split(['-', '_', '.']).next());
    // `YYYYMMDD`, `ComponentName`
    let is_pattern = |start: &str| {
        start.starts_with("YYYY")
            || start.ends_with("Name") && start.starts_with(char::is_uppercase)
    };
    starts.any(|start| among(PLACEHOLDERS, start) || is_pattern(start))
        || name
            .rsplit_once('.')
            .is_some_and(|(_, extension)| among(RUN_TIME_EXTENSIONS, extension))
        || is_data(path)
            && folders
                .split('/')
                .any(|folder| among(RUN_TIME_FOLDERS, folder))
}
