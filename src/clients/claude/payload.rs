//! What the client adds to the context: listings, hook output, instructions and definitions.

use super::{definition::Definition, tools};
use crate::{
    clients::{
        Delivered,
        parse::json::{Json, Parsed, Text, each_field},
    },
    model::{Changes, Item, ItemKind, Key, size},
};
use std::{borrow::Cow, ops::Range};

#[derive(Default)]
pub struct Payload {
    pub items: Vec<Item>,
    pub changes: Changes,
    /// Whether it puts nothing into the conversation.
    pub is_silent: bool,
    /// Whether it shows that the session went on from earlier history.
    pub resumes: bool,
    /// The length of what the person attached.
    pub user_chars: u64,
}

/// The JSON of the fields that any kind of attachment has.
#[derive(Default)]
pub struct Fields<'a> {
    kind: Option<Text<'a>>,
    names: Vec<Text<'a>>,
    texts: Vec<Text<'a>>,
    hook: Option<Text<'a>>,
    command: Option<Text<'a>>,
    prompt: Option<Text<'a>>,
    server: Option<Text<'a>>,
    path: Option<Text<'a>>,
    content: Option<&'a [u8]>,
    /// Items that need no other field to be understood.
    items: Vec<Item>,
}

/// What bears on the reading of a payload.
#[derive(Clone, Copy)]
pub struct Circumstances {
    /// Sizes matter only then; later on, only the names of servers, tools and skills do.
    pub at_startup: bool,
    /// Whether the file logs the shape of each request, which makes its snapshots repeats.
    pub has_shapes: bool,
}

impl Payload {
    /// `rendered_chars` is the length of all that the model got of it, where that is logged.
    pub fn of(
        logged: Option<(Box<Fields>, &[u8])>,
        rendered_chars: Option<u64>,
        Circumstances {
            at_startup,
            has_shapes,
        }: Circumstances,
    ) -> Parsed<Self> {
        let mut payload = Self::default();
        let Some((mut fields, json)) = logged else {
            payload.is_silent = true;
            return Ok(payload);
        };
        let (kind, items) = (
            fields.kind.map(Text::get).unwrap_or_default(),
            &mut payload.items,
        );
        match &*kind {
            "mcp_instructions_delta" => {
                items.extend(fields.listed(ItemKind::Instructions, 0));
                payload.changes = Changes::TOOLS;
            }
            "deferred_tools_delta" => {
                items.extend(fields.listed(ItemKind::DeferredTool, 1));
                items.append(&mut fields.items);
                payload.changes = Changes::TOOLS;
            }
            "agent_listing_delta" => {
                items.extend(fields.listed(ItemKind::Agent, 1));
                payload.changes = Changes::LISTING;
            }
            "skill_listing" => {
                let listing = fields.content_text();
                let skills = skills(&listing, &fields.names).into_iter();
                items.extend(
                    skills
                        .map(|(name, entry)| Item::new(ItemKind::Skill, name, size::chars(entry))),
                );
                payload.changes = Changes::LISTING;
            }
            "instructions" => items.append(&mut fields.items),
            "deferred_tools_record" => {
                items.append(&mut fields.items);
                payload.changes = Changes::TOOLS;
            }
            "prompt_snapshot" if has_shapes => payload.is_silent = true,
            // A request shape has no type.
            "prompt_snapshot" | "" => {
                items.append(&mut fields.items);
                payload.is_silent = true;
            }
            "command_permissions" | "hook_system_message" | "hook_non_blocking_error" => {
                payload.is_silent = true
            }
            // `stdout` is left out: where it reaches the model, it does so as `content`.
            "hook_success" | "hook_additional_context" => {
                let event = fields.hook.map(Text::get).unwrap_or_default();
                let chars = fields.content_chars()?;
                payload.resumes = event.ends_with(":resume") || event.ends_with(":compact");
                payload.is_silent = chars == 0;
                let name = || hook_name(&event, fields.command.map(Text::get).as_deref());
                items.extend(
                    (at_startup && chars > 0).then(|| Item::new(ItemKind::Hook, name(), chars)),
                );
            }
            "mcp_resource" => items.extend(
                fields
                    .server
                    .map(|server| Item::new(ItemKind::Resource, server.get(), 0)),
            ),
            "queued_command" if fields.server.is_some() || !at_startup => {
                let pushed = fields
                    .server
                    .map(|server| Item::new(ItemKind::Resource, server.get(), 0));
                items.extend(pushed.or_else(|| tools::invocation(fields.prompt?)));
                payload.user_chars = fields.prompt.map_or(0, Text::chars);
            }
            "file" | "directory" | "selected_lines_in_ide" => {
                payload.user_chars = fields.content_chars()?
            }
            _ if !at_startup => {}
            "nested_memory" => {
                let path = fields.path.map(Text::get).unwrap_or_default();
                items.push(Item::new(
                    ItemKind::InstructionFile,
                    path,
                    fields.content_chars()?,
                ));
            }
            other if rendered_chars.is_none() => {
                let chars = Json::new(json).string_chars()? - size::chars(other);
                items.push(Item::new(ItemKind::Other, other, chars));
            }
            _ => {}
        }
        // All that was sent, beyond the items: their heading, or an attachment of another kind.
        if at_startup && !payload.is_silent && payload.user_chars == 0 {
            let listed: u64 = payload.items.iter().map(|item| item.chars).sum();
            let rest = rendered_chars.unwrap_or(0).saturating_sub(listed);
            payload
                .items
                .extend((rest > 0).then(|| Item::new(ItemKind::Other, &*kind, rest)));
        }
        Ok(payload)
    }
}

/// Its event, and enough of a hash of its command to find it in the config by.
pub fn hook_name(event: &str, command: Option<&str>) -> String {
    match command {
        Some(command) => format!("{event} #{:04x}", Key::of(command).0 as u16),
        None => event.to_owned(),
    }
}

/// The text that a server, a skill or a session's starting hook gives the model in an attachment.
pub fn delivered(fields: &Fields) -> Parsed<Vec<Delivered>> {
    let delivered = |kind, name: &str, text: &str| Delivered {
        kind,
        name: name.to_owned(),
        text: text.to_owned(),
    };
    let (hook, content) = (
        fields.hook.map(Text::get).unwrap_or_default(),
        fields.content_text(),
    );
    Ok(match &*fields.kind.map(Text::get).unwrap_or_default() {
        "mcp_instructions_delta" => {
            let blocks = fields.names.iter().zip(&fields.texts);
            blocks
                .map(|(name, block)| delivered(ItemKind::Instructions, &name.get(), &block.get()))
                .collect()
        }
        "skill_listing" => {
            let skills = skills(&content, &fields.names).into_iter();
            let described =
                skills.filter_map(|(name, entry)| Some((name, entry.split_once(": ")?.1)));
            described
                .map(|(name, description)| delivered(ItemKind::Skill, name, description))
                .collect()
        }
        "hook_success" | "hook_additional_context" if hook.starts_with("SessionStart") => {
            let list = fields
                .content
                .map(|content| Json::new(content).texts())
                .transpose()?;
            let texts = list.into_iter().flatten().map(Text::get).chain([content]);
            texts
                .filter(|text| !text.is_empty())
                .map(|text| delivered(ItemKind::Hook, &hook, &text))
                .collect()
        }
        _ => Vec::new(),
    })
}

impl<'a> Fields<'a> {
    pub fn read(json: &mut Json<'a>) -> Parsed<Box<Self>> {
        let mut fields = Box::<Self>::default();
        let items = &mut fields.items;
        each_field!(json {
            "type" => fields.kind = json.text()?,
            "addedNames" | "addedTypes" | "names" => fields.names = json.texts()?,
            "addedLines" | "addedBlocks" => fields.texts = json.texts()?,
            "hookName" => fields.hook = json.text()?,
            "command" => fields.command = json.text()?,
            "prompt" => fields.prompt = json.text()?,
            "server" => fields.server = json.text()?,
            "origin" => each_field!(json { "server" => fields.server = json.id()?, }),
            "path" => fields.path = json.text()?,
            "content" => fields.content = Some(json.raw()?),
            "pendingMcpServers" => servers(json, ItemKind::Pending, items)?,
            "needsAuthMcpServers" => servers(json, ItemKind::NeedsAuth, items)?,
            "failedMcpServers" => servers(json, ItemKind::Failed, items)?,
            "files" => json.each_item(|json| instruction_file(json).map(|file| items.extend(file)))?,
            "systemPrompt" | "system" => items.push(system_prompt(json)?),
            "tools" => json.each_item(|json| Definition::read(json).map(|tool| items.extend(tool.map(Definition::sent))))?,
            "entries" => json.each_item(|json| Definition::read(json).map(|tool| items.extend(tool.map(Definition::loaded))))?,
        });
        Ok(fields)
    }

    /// The added names, each with the size of its text, or of itself where there is none.
    fn listed(&self, kind: ItemKind, separator_chars: u64) -> impl Iterator<Item = Item> {
        self.names.iter().enumerate().map(move |(index, name)| {
            let text = self.texts.get(index).unwrap_or(name);
            Item::new(kind, name.get(), text.chars() + separator_chars)
        })
    }

    fn content_text(&self) -> Cow<'a, str> {
        self.content
            .and_then(Text::from_value)
            .map(Text::get)
            .unwrap_or_default()
    }

    fn content_chars(&self) -> Parsed<u64> {
        self.content
            .map_or(Ok(0), |content| Json::new(content).string_chars())
    }
}

/// A list of server names, or of objects with a `name`.
fn servers(json: &mut Json, kind: ItemKind, items: &mut Vec<Item>) -> Parsed<()> {
    json.each_item(|json| {
        let entry = json.raw()?;
        let (mut name, mut json) = (Text::from_value(entry), Json::new(entry));
        each_field!(json { "name" => name = json.text()?, });
        items.extend(name.map(|name| Item::new(kind, name.get(), 0)));
        Ok(())
    })
}

fn instruction_file(json: &mut Json) -> Parsed<Option<Item>> {
    let (mut path, mut chars) = (None, 0);
    each_field!(json {
        "path" => path = json.text()?,
        "content" => chars = json.string_chars()?,
    });
    Ok(path.map(|path| Item::new(ItemKind::InstructionFile, path.get(), chars)))
}

/// A list of strings, or of text blocks.
fn system_prompt(json: &mut Json) -> Parsed<Item> {
    let mut chars = 0;
    json.each_item(|json| {
        match json.peek()? {
            jiter::Peek::Object => each_field!(json { "text" => chars += json.string_chars()?, }),
            _ => chars += json.string_chars()?,
        }
        Ok(())
    })?;
    Ok(Item::new(ItemKind::SystemPrompt, "system prompt", chars))
}

/// Entries are `- name: text` or `- name`, and run to the next one. A description may hold a
/// bulleted list of its own, so the client's list of names decides where there is one.
fn skills<'a>(listing: &'a str, known: &[Text]) -> Vec<(&'a str, &'a str)> {
    let known: foldhash::HashSet<_> = known.iter().map(|name| name.get()).collect();
    let mut skills: Vec<(&str, Range<usize>)> = Vec::new();
    let mut end = 0;
    for line in listing.split_inclusive('\n') {
        let entry = line.strip_prefix("- ").map(str::trim_end);
        let name = entry.map(|entry| entry.split_once(": ").map_or(entry, |(name, _)| name));
        let is_skill = |name: &&str| match known.is_empty() {
            true => !name.contains([' ', '"', '`', '*']),
            false => known.contains(*name),
        };
        if let Some(name) = name.filter(is_skill) {
            skills.push((name, end..end));
        }
        end += line.len();
        if let Some((_, entry)) = skills.last_mut() {
            entry.end = end;
        }
    }
    skills
        .into_iter()
        .map(|(name, entry)| (name, &listing[entry]))
        .collect()
}
