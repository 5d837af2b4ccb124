//! The text with which Gemini CLI opens a conversation, as names and sizes.

use crate::{
    clients::parse::json::Text,
    model::{Item, ItemKind, names, paths, size},
};

const TAGS: [&str; 2] = ["<session_context>", "\\n<loaded_context>"];
const DIRECTORIES: &str = "**Workspace Directories:**\n  - ";
const SERVER_START: &str = "The following are instructions provided by the tool server '";
const SERVER_END: &str = "---[end of server instructions]---";
const FILE_START: &str = "--- Context from: ";

pub struct Context {
    pub directory: Option<String>,
    pub items: Vec<Item>,
}

impl Context {
    /// `None` for any other text.
    pub fn read(text: Text) -> Option<Self> {
        let is_context = (TAGS.iter()).any(|tag| text.escaped().starts_with(tag.as_bytes()));
        let text = is_context.then(|| text.get())?;
        let directory = text.split_once(DIRECTORIES);
        let directory = directory.and_then(|(_, rest)| rest.lines().next());
        let (mut items, mut rest) = (Vec::new(), &*text);
        while let Some((_, after)) = rest.split_once('\n') {
            let section = section(after, directory);
            rest = section.as_ref().map_or(after, |(_, rest)| rest);
            items.extend(section.map(|(item, _)| item));
        }
        let other = size::chars(&text) - items.iter().map(|item| item.chars).sum::<u64>();
        items.push(Item::new(ItemKind::Other, "session context", other));
        Some(Self {
            directory: directory.map(str::to_owned),
            items,
        })
    }
}

/// A server's instructions or an instruction file, if one starts `text`, and what follows it.
fn section<'a>(text: &'a str, directory: Option<&str>) -> Option<(Item, &'a str)> {
    let line = text.lines().next()?;
    let (kind, name, end) = match line.strip_prefix(SERVER_START) {
        Some(rest) => {
            let server = rest
                .strip_suffix("':")
                .filter(|name| names::is_name(name))?;
            let end = SERVER_END.to_owned();
            (ItemKind::Instructions, server.to_owned(), end)
        }
        None => {
            let file = line.strip_prefix(FILE_START)?.strip_suffix(" ---")?;
            let end = format!("--- End of Context from: {file} ---");
            let path = paths::resolve(file, directory)?;
            (ItemKind::InstructionFile, path, end)
        }
    };
    let (whole, rest) = text.split_at(text.find(&end)? + end.len());
    Some((Item::new(kind, name, size::chars(whole)), rest))
}
