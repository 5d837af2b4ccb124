//! Markdown as sentences, and the rules by which its lines may be deleted.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use xxhash_rust::xxh3::xxh3_128;

use super::words::Words;
use crate::text::LineIndex;

/// A sentence this short ("Required.") means nothing away from its heading.
const FRAGMENT: usize = 3;

/// Stands for some words, so that a long heading is not copied into each sentence below it.
pub type Fingerprint = u128;

#[derive(Debug)]
pub struct Sentence {
    pub text: String,
    pub words: Words,
    /// The headings and lead-ins above it that change its meaning ("Never:", "On Windows").
    pub context: Vec<Fingerprint>,
    /// Indexes of the lines that it touches.
    pub lines: Range<usize>,
}

/// `lines` may only be deleted if every line of `needs` is deleted or blank.
#[derive(Debug)]
pub struct Tie {
    pub lines: Range<usize>,
    pub needs: Range<usize>,
}

/// Code, tables, quotes, HTML and front matter yield no sentence, so they are never deleted and
/// never evidence.
#[derive(Debug, Default)]
pub struct Document {
    pub sentences: Vec<Sentence>,
    /// Each heading's lines, tied to the body of its section.
    pub headings: Vec<Tie>,
    pub ties: Vec<Tie>,
}

struct Token {
    text: String,
    lines: Range<usize>,
}

/// A list item, or the document itself.
#[derive(Default)]
struct Container {
    lines: Range<usize>,
    /// The last sentence directly inside it, which may introduce the next block.
    lead: Option<usize>,
    /// What the sentence that introduces the current list adds to the context of its items.
    context: Option<Fingerprint>,
}

struct Section {
    level: usize,
    words: Option<Fingerprint>,
    governs: bool,
    /// Its index in `Document::headings`.
    heading: usize,
}

#[derive(Default)]
struct Reader {
    document: Document,
    tokens: Vec<Token>,
    token_is_open: bool,
    containers: Vec<Container>,
    /// Those that are open, outermost first.
    sections: Vec<Section>,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        // A lone carriage return ends a line in Markdown, but not for whoever deletes lines.
        let parts: Vec<_> = text
            .split("\r\n")
            .map(|part| part.replace('\r', " "))
            .collect();
        let text = &parts.join("\r\n");
        let index = LineIndex::new(text);
        let mut reader = Reader {
            containers: vec![Container::default()],
            ..Reader::default()
        };
        let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        let mut opaque_until = 0;
        for (event, bytes) in Parser::new_ext(text, options).into_offset_iter() {
            if bytes.end <= opaque_until {
                continue;
            }
            let end = bytes.start + text[bytes.clone()].trim_end().len();
            let lines = index.line_at(bytes.start)
                ..index.line_at(end.saturating_sub(1).max(bytes.start)) + 1;
            if let Event::Start(
                Tag::CodeBlock(_)
                | Tag::Table(_)
                | Tag::BlockQuote(_)
                | Tag::HtmlBlock
                | Tag::MetadataBlock(_),
            ) = event
            {
                reader.end_paragraph();
                reader.introduce(lines, false);
                opaque_until = bytes.end;
            } else {
                reader.read(event, lines);
            }
        }
        reader.close_sections(0, text.lines().count());
        reader.document
    }
}

impl Reader {
    fn container(&mut self) -> &mut Container {
        self.containers
            .last_mut()
            .expect("the document is always open")
    }

    fn tie(&mut self, lines: Range<usize>, needs: Range<usize>) {
        self.document.ties.push(Tie { lines, needs });
    }

    fn read(&mut self, event: Event, lines: Range<usize>) {
        match event {
            Event::Text(text) => {
                for (index, piece) in text.split(char::is_whitespace).enumerate() {
                    self.token_is_open &= index == 0;
                    self.push(piece, &lines);
                }
            }
            Event::Code(code) | Event::InlineHtml(code) => self.push(&format!("`{code}`"), &lines),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.push(&format!("`{dest_url}`"), &lines);
                self.token_is_open = false;
            }
            Event::SoftBreak | Event::HardBreak => self.token_is_open = false,
            Event::Start(Tag::Paragraph) => {
                self.end_paragraph();
                self.introduce(lines, false);
            }
            Event::Start(Tag::List(first_number)) => {
                self.end_paragraph();
                self.introduce(lines.clone(), true);
                // Numbered steps make sense only together.
                if first_number.is_some() {
                    self.tie(lines.clone(), lines);
                }
            }
            Event::Start(Tag::Item) => {
                // The line with the bullet holds the rest of the item in place.
                self.tie(lines.start..lines.start + 1, lines.clone());
                self.containers.push(Container {
                    lines,
                    ..Container::default()
                });
            }
            Event::End(TagEnd::Item) => {
                self.end_paragraph();
                self.containers.pop();
            }
            Event::End(TagEnd::List(_)) => self.container().context = None,
            Event::End(TagEnd::Heading(level)) => self.end_heading(level as usize, lines),
            Event::End(TagEnd::Paragraph) | Event::Start(Tag::Heading { .. }) | Event::Rule => {
                self.end_paragraph()
            }
            _ => {}
        }
    }

    fn push(&mut self, piece: &str, lines: &Range<usize>) {
        match self.tokens.last_mut() {
            _ if piece.is_empty() => return,
            Some(token) if self.token_is_open => {
                token.text.push_str(piece);
                token.lines.end = token.lines.end.max(lines.end);
            }
            _ => self.tokens.push(Token {
                text: piece.to_owned(),
                lines: lines.clone(),
            }),
        }
        self.token_is_open = true;
    }

    /// Ties the sentence before a block to it, if that sentence introduces the block.
    fn introduce(&mut self, block: Range<usize>, is_list: bool) {
        let Some(lead) = self.container().lead.take() else {
            return;
        };
        let is_parent = !self.container().lines.is_empty();
        let lead = &self.document.sentences[lead];
        if !is_parent && lead.text.ends_with(['.', '!']) {
            return;
        }
        let (lines, context) = (
            lead.lines.clone(),
            fingerprint(&lead.words).filter(|_| lead.words.governs()),
        );
        let introduces = is_list || lead.text.ends_with(':');
        self.tie(lines, block);
        if introduces {
            self.container().context = context;
        }
    }

    fn take_tokens(&mut self) -> Vec<Token> {
        self.token_is_open = false;
        std::mem::take(&mut self.tokens)
    }

    fn end_paragraph(&mut self) {
        let tokens = self.take_tokens();
        if tokens.is_empty() {
            return;
        }
        // Sentences that share a line stand or fall together.
        let mut group = 0..0;
        for tokens in tokens.split_inclusive(|token| ends_sentence(&token.text)) {
            let sentence = self.sentence(tokens);
            if sentence.lines.start >= group.end {
                self.tie(group.clone(), group);
                group = sentence.lines.clone();
            }
            group.end = group.end.max(sentence.lines.end);
            self.container().lead = Some(self.document.sentences.len());
            self.document.sentences.push(sentence);
        }
        self.tie(group.clone(), group);
        self.container().context = None;
    }

    fn sentence(&self, tokens: &[Token]) -> Sentence {
        let texts = || tokens.iter().map(|token| token.text.as_str());
        let words = Words::of(texts());
        let sections = self.sections.iter();
        let headings = sections.filter(|section| section.governs || words.0.len() < FRAGMENT);
        let leads = self.containers.iter().map(|container| container.context);
        let context = headings
            .map(|section| section.words)
            .chain(leads)
            .flatten()
            .collect();
        let end = tokens
            .iter()
            .map(|token| token.lines.end)
            .max()
            .unwrap_or(0);
        Sentence {
            text: texts().collect::<Vec<_>>().join(" "),
            context,
            lines: tokens[0].lines.start..end,
            words,
        }
    }

    fn end_heading(&mut self, level: usize, lines: Range<usize>) {
        let tokens = self.take_tokens();
        let words = Words::of(tokens.iter().map(|token| token.text.as_str()));
        self.close_sections(level, lines.start);
        self.container().lead = None;
        self.sections.push(Section {
            level,
            words: fingerprint(&words),
            governs: words.governs(),
            heading: self.document.headings.len(),
        });
        self.document.headings.push(Tie {
            needs: lines.end..lines.end,
            lines,
        });
    }

    fn close_sections(&mut self, level: usize, end: usize) {
        while let Some(section) = self.sections.pop_if(|open| open.level >= level) {
            self.document.headings[section.heading].needs.end = end;
        }
    }
}

fn fingerprint(words: &Words) -> Option<Fingerprint> {
    (!words.0.is_empty()).then(|| xxh3_128(words.key().as_bytes()))
}

fn ends_sentence(token: &str) -> bool {
    let token = token.trim_end_matches([')', '"', '”']);
    token.ends_with(['.', '!', '?', '。'])
        && !["e.g.", "i.e.", "vs.", "etc."]
            .iter()
            .any(|short| token.ends_with(short))
}
