//! What a rollout says of the startup block and of plan limits, as names and sizes.

use crate::{
    clients::parse::json::{Json, Parsed, each_field},
    model::{Item, ItemKind, Key, names::MCP_PREFIX, paths, size},
    time::{MINUTE_MS, Time},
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
        let Some(namespace) = namespace.filter(|name| name.starts_with(MCP_PREFIX)) else { return Ok(()) };
        Json::new(tools).each_item(|json| {
            let definition = json.raw()?;
            let (json, chars) = (&mut Json::new(definition), Json::new(definition).written_chars()?);
            each_field!(json {
                "name" => items.extend(json.str()?.map(|name| Item::new(ItemKind::LoadedTool, super::tools::in_namespace(&namespace, &name), chars))),
            });
            Ok(())
        })
    })?;
    Ok(items)
}

/// The limits that are used up. Every later line says so again until the window ends, under the same key.
pub fn limit_hits(rate_limits: &[u8], at: Time) -> Parsed<Vec<(Key, Item)>> {
    let mut hits = Vec::new();
    Json::new(rate_limits).each_member(|_, json| {
        let (mut percent, mut minutes, mut resets_at) = (0, 0, None);
        each_field!(json {
            "used_percent" => percent = json.count_or_zero()?,
            "window_minutes" => minutes = json.count_or_zero()?,
            "resets_at" => resets_at = json.count()?.map(|seconds| seconds as i64 * 1000),
            "resets_in_seconds" => resets_at = json.count()?.map(|seconds| at.0 + seconds as i64 * 1000),
        });
        if let Some(resets_at) = resets_at.filter(|_| percent >= 100 && minutes > 0) {
            // The reset time wavers by seconds from one response to the next.
            let key = Key::of("limit").with(minutes.to_le_bytes()).with((resets_at / (10 * MINUTE_MS)).to_le_bytes());
            hits.push((key, Item::new(ItemKind::LimitHit, minutes.to_string(), 0)));
        }
        Ok(())
    })?;
    Ok(hits)
}
