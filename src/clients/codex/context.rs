//! What a rollout says of the startup block and of loaded tools, as names and sizes.

use crate::{
    clients::parse::json::{Json, Parsed, Text, each_field},
    model::{Item, ItemKind, names::MCP_PREFIX, paths, size},
};

/// What a server's line has besides its name and its description: `- name: description`.
const LINE_CHARS: u64 = 5;

/// The `state` of a `world_state` line. In a patch, what has been removed is null.
pub fn world_state(state: &[u8]) -> Parsed<Vec<Item>> {
    let (json, mut items) = (&mut Json::new(state), Vec::new());
    each_field!(json {
        "tools" => json.each_member(|namespace, json| {
            if let Some((server, (_, chars))) = namespace.strip_prefix(MCP_PREFIX).zip(json.sized_text()?) {
                items.push(Item::new(ItemKind::Namespace, server, size::chars(namespace) + chars + LINE_CHARS));
            }
            Ok(())
        })?,
        "agents_md" => {
            let (mut directory, mut text) = (None, None);
            each_field!(json { "directory" => directory = json.str()?, "text" => text = json.sized_text()?, });
            let file = paths::resolve("AGENTS.md", directory.as_deref());
            items.extend(file.zip(text).map(|(file, (_, chars))| Item::new(ItemKind::InstructionFile, file, chars)));
        },
        "host_skills" => each_field!(json {
            "body" => items.extend(json.sized_text()?.map(|(_, chars)| Item::new(ItemKind::Other, "skills", chars))),
        }),
    });
    Ok(items)
}

/// The MCP tools' definitions among those that a search has found.
pub fn loaded_tools(namespaces: &[u8]) -> Parsed<Vec<Item>> {
    let mut items = Vec::new();
    Json::new(namespaces).each_item(|json| {
        let (mut namespace, mut tools) = (None, &b"[]"[..]);
        each_field!(json { "name" => namespace = json.str()?, "tools" => tools = json.raw()?, });
        let Some(namespace) = namespace.filter(|name| name.starts_with(MCP_PREFIX)) else {
            return Ok(());
        };
        Json::new(tools).each_item(|json| {
            let mut name = None;
            let chars = json.written_chars_visiting(
                |key| key == b"name",
                |is_name, value| name = name.or(Text::from_value(value).filter(|_| is_name)),
            )?;
            items.extend(name.map(|name| {
                Item::new(
                    ItemKind::LoadedTool,
                    super::tools::in_namespace(&namespace, &name.get()),
                    chars,
                )
            }));
            Ok(())
        })
    })?;
    Ok(items)
}
