//! What the client adds to the context: listings, hook output, instructions and definitions.

use super::Delivered;
use crate::{
    clients::parse::json::{Json, Parsed, Text, each_field},
    model::{Changes, Item, ItemKind, size},
};
use std::{borrow::Cow, ops::Range};

#[derive(Default)]
pub struct Attachment {
    pub items: Vec<Item>,
    pub changes: Changes,
    /// Whether it puts nothing into the conversation.
    pub is_silent: bool,
    /// Whether it shows that the session went on from earlier history.
    pub resumes: bool,
}

/// The JSON of the fields that any kind of attachment has.
#[derive(Default)]
struct Fields<'a> {
    kind: Option<Text<'a>>,
    names: Vec<Text<'a>>,
    texts: Vec<Text<'a>>,
    hook: Option<Text<'a>>,
    server: Option<Text<'a>>,
    path: Option<Text<'a>>,
    content: Option<&'a [u8]>,
    /// Items that need no other field to be understood.
    items: Vec<Item>,
}

impl Attachment {
    /// Sizes matter only `at_startup`; later on, only the names of servers, tools and skills do.
    pub fn read(payload: &[u8], at_startup: bool) -> Parsed<Self> {
        if payload.is_empty() {
            return Ok(Self::default());
        }
        let mut fields = Fields::read(&mut Json::new(payload))?;
        let mut attachment = Self::default();
        let items = &mut attachment.items;
        match &*fields.kind.map(Text::get).unwrap_or_default() {
            "mcp_instructions_delta" => {
                items.extend(fields.listed(ItemKind::Instructions));
                attachment.changes = Changes::TOOLS;
            }
            "deferred_tools_delta" => {
                items.extend(fields.listed(ItemKind::DeferredTool));
                items.append(&mut fields.items);
                attachment.changes = Changes::TOOLS;
            }
            "agent_listing_delta" => {
                items.extend(fields.listed(ItemKind::Agent));
                attachment.changes = Changes::LISTING;
            }
            "skill_listing" => {
                let listing = fields.content_text();
                let skills = skills(&listing, &fields.names).into_iter();
                items.extend(
                    skills
                        .map(|(name, entry)| Item::new(ItemKind::Skill, name, size::chars(entry))),
                );
                attachment.changes = Changes::LISTING;
            }
            "instructions" => items.append(&mut fields.items),
            // A request shape has no type.
            "prompt_snapshot" | "deferred_tools_record" | "" => {
                items.append(&mut fields.items);
                attachment.is_silent = true;
            }
            "command_permissions" | "hook_system_message" | "hook_non_blocking_error" => {
                attachment.is_silent = true
            }
            // `stdout` is left out: where it reaches the model, it does so as `content`.
            "hook_success" | "hook_additional_context" => {
                let hook = fields.hook.map(Text::get).unwrap_or_default();
                let chars = fields.content_chars()?;
                attachment.resumes = hook.ends_with(":resume") || hook.ends_with(":compact");
                attachment.is_silent = chars == 0;
                items.extend(
                    (at_startup && chars > 0).then(|| Item::new(ItemKind::Hook, hook, chars)),
                );
            }
            "mcp_resource" => items.extend(
                fields
                    .server
                    .map(|server| Item::new(ItemKind::Resource, server.get(), 0)),
            ),
            _ if !at_startup => {}
            "nested_memory" => {
                let path = fields.path.map(Text::get).unwrap_or_default();
                items.push(Item::new(
                    ItemKind::InstructionFile,
                    path,
                    fields.content_chars()?,
                ));
            }
            other => {
                let chars = Json::new(payload).string_chars()? - size::chars(other);
                items.push(Item::new(ItemKind::Other, other, chars));
            }
        }
        Ok(attachment)
    }
}

/// The text that a server, a skill or a session's starting hook gives the model in an attachment.
pub fn delivered(payload: &[u8]) -> Parsed<Vec<Delivered>> {
    let fields = Fields::read(&mut Json::new(payload))?;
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
    fn read(json: &mut Json<'a>) -> Parsed<Self> {
        let mut fields = Self::default();
        let items = &mut fields.items;
        each_field!(json {
            "type" => fields.kind = json.text()?,
            "addedNames" | "addedTypes" | "names" => fields.names = json.texts()?,
            "addedLines" | "addedBlocks" => fields.texts = json.texts()?,
            "hookName" => fields.hook = json.text()?,
            "server" => fields.server = json.text()?,
            "path" => fields.path = json.text()?,
            "content" => fields.content = Some(json.raw()?),
            "pendingMcpServers" => servers(json, ItemKind::Pending, items)?,
            "needsAuthMcpServers" => servers(json, ItemKind::NeedsAuth, items)?,
            "failedMcpServers" => servers(json, ItemKind::Failed, items)?,
            "files" => json.each_item(|json| instruction_file(json).map(|file| items.extend(file)))?,
            "systemPrompt" | "system" => items.push(system_prompt(json)?),
            "tools" => json.each_item(|json| definition(json, false).map(|tool| items.extend(tool)))?,
            "entries" => json.each_item(|json| definition(json, true).map(|tool| items.extend(tool)))?,
        });
        Ok(fields)
    }

    /// The added names, each with the size of its text, or of itself where there is none.
    fn listed(&self, kind: ItemKind) -> impl Iterator<Item = Item> {
        self.names.iter().enumerate().map(move |(index, name)| {
            let text = self.texts.get(index).unwrap_or(name);
            Item::new(kind, name.get(), text.chars())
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

/// A deferred tool costs its name; any other, its name, description and schema.
fn definition(json: &mut Json, mut is_deferred: bool) -> Parsed<Option<Item>> {
    let mut name = None;
    let (mut description, mut input_schema, mut whole) = (0, 0, None);
    each_field!(json {
        "name" => name = json.text()?,
        "description" => description = json.string_chars()?,
        "input_schema" => input_schema = json.written_chars()?,
        // This form holds the description again.
        "schema" => {
            let (chars, schema) = json.spanned(Json::written_chars)?;
            let mut schema = Json::new(schema);
            each_field!(schema { "defer_loading" => is_deferred |= schema.is_true()?, });
            whole = Some(chars);
        },
        "defer_loading" => is_deferred = json.is_true()?,
    });
    Ok(name.map(|name| {
        if is_deferred {
            return Item::new(ItemKind::DeferredTool, name.get(), name.chars());
        }
        let chars = whole.unwrap_or(name.chars() + description + input_schema);
        Item::new(ItemKind::ToolDefinition, name.get(), chars)
    }))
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
