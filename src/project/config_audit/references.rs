//! What an agent file refers to: paths, names in the code, and scripts.

use super::context::Claims;
use crate::{
    clients::agent_files::{HOOK_FOLDER, PROJECT_VARIABLES},
    project::{manifest::Ecosystem, walk},
    text::{LineIndex, mend_json},
};
use jsonc_parser::{ast::Value, common::Ranged};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Debug, PartialEq)]
pub enum Reference {
    /// A code span that looks like a path.
    Path(String),
    Link(String),
    Import(String),
    /// A program or script that a config file runs. It is a config value: never show it.
    Program(String),
    /// An MCP server that a config file defines.
    Server(String),
    Symbol(String),
    Script(Ecosystem, String),
}

/// Each reference in a Markdown text, with its line. Examples and run-time files are left out.
pub fn in_markdown(text: &str) -> Vec<(usize, Reference)> {
    let index = LineIndex::new(text);
    let (mut found, mut claims) = (Vec::new(), Claims::default());
    let mut in_block = false;
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TABLES;
    let events = Parser::new_ext(text, options).into_offset_iter();
    for (event, bytes) in pulldown_cmark::TextMergeWithOffset::new(events) {
        let line = index.line_at(bytes.start) + 1;
        let mut add = |line, references: Vec<Reference>| {
            found.extend(references.into_iter().map(|one| (line, one)))
        };
        if !(in_block && matches!(event, Event::Text(_))) {
            claims.read(&event);
        }
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => in_block = true,
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => in_block = false,
            Event::Text(code) if in_block => (line..)
                .zip(code.lines())
                .for_each(|(line, code)| add(line, scripts(code))),
            Event::Text(prose) => add(line, prose.split_whitespace().filter_map(import).collect()),
            Event::Code(code) => {
                add(line, scripts(&code));
                if let Some(path) = path(&code) {
                    claims.mention_path(path, (line, Reference::Path(path.to_owned())));
                } else if let Some(symbol) = symbol(&code) {
                    claims.mention((line, symbol));
                }
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                add(line, link(&dest_url).into_iter().collect())
            }
            _ => {}
        }
    }
    found.extend(claims.finish());
    found
}

/// The servers and programs in a JSON config, or the line at which it stops being JSON.
/// Unless `is_strict`, it may have comments and trailing commas.
pub fn in_json(text: &str, is_strict: bool) -> Result<Vec<(usize, Reference)>, usize> {
    let text = &mend_json(text);
    if is_strict && !text.trim().is_empty() {
        serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| error.line())?;
    }
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let root = parsed.map_err(|error| error.line_display())?.value;
    let index = LineIndex::new(text);
    let mut found = Vec::new();
    let mut pending: Vec<_> = root.iter().map(|root| ("", root)).collect();
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::Object(object) => {
                for member in &object.properties {
                    let name = member.name.as_str();
                    if key == "mcpServers" {
                        let line = index.line_at(member.start()) + 1;
                        found.push((line, Reference::Server(name.to_owned())));
                    }
                    pending.push((name, &member.value));
                }
            }
            Value::Array(array) => {
                pending.extend(array.elements.iter().map(|element| (key, element)))
            }
            Value::StringLit(string) if key == "command" || key == "args" => {
                let line = index.line_at(string.start()) + 1;
                found.extend(
                    program(&string.value, key == "command").map(|program| (line, program)),
                );
            }
            _ => {}
        }
    }
    Ok(found)
}

/// The script that a command line, or one argument, names by a path.
fn program(value: &str, is_command: bool) -> Option<Reference> {
    let value = PROJECT_VARIABLES
        .iter()
        .fold(value.replace(['"', '\''], ""), |value, name| {
            value.replace(name, ".")
        });
    let is_anchored = |word: &str| {
        ["/", "./", "~/", HOOK_FOLDER]
            .iter()
            .any(|start| word.starts_with(start))
    };
    let is_script =
        |word: &&str| is_anchored(word) && is_literal(word) && walk::is_source(word.as_ref());
    // A later word may be an output, or lie inside a container.
    let script = match is_command {
        true => value.split_whitespace().take(3).find(is_script),
        false => Some(value.as_str()).filter(is_script),
    };
    script.map(|script| Reference::Program(script.to_owned()))
}

/// Free of placeholders, globs and shell syntax.
fn is_literal(path: &str) -> bool {
    !path.contains(|c| "*?<>{}[]()$|=,;:%\\…".contains(c))
        && !path.contains("...")
        && !path.contains("path/to")
}

fn path(code: &str) -> Option<&str> {
    let path = code
        .split(['#', ':'])
        .next()
        .filter(|_| !code.contains("://"))?;
    let (first, _) = path.split_once('/')?;
    let is_host = first.trim_start_matches('.').contains('.');
    let is_path =
        !first.is_empty() && !is_host && !first.starts_with(['@', '-']) && !path.contains(' ');
    (is_path && is_literal(path)).then_some(path)
}

fn link(url: &str) -> Option<Reference> {
    let path = url
        .strip_prefix("mdc:")
        .unwrap_or(url)
        .split(['#', '?'])
        .next()?
        .replace("%20", " ");
    let is_local =
        !path.is_empty() && !path.starts_with("//") && !path.contains('@') && is_literal(&path);
    is_local.then_some(Reference::Link(path))
}

/// `@docs/style.md`, but not `@someone` or `@scope/package`.
fn import(word: &str) -> Option<Reference> {
    let path = word
        .strip_prefix('@')?
        .trim_end_matches(['.', ',', ';', ':', ')']);
    let is_file = [".md", ".mdc", ".txt", ".json"]
        .iter()
        .any(|end| path.ends_with(end))
        || ["./", "../", "~/"]
            .iter()
            .any(|start| path.starts_with(start));
    (is_file && is_literal(path)).then(|| Reference::Import(path.to_owned()))
}

/// The last name in `parse_line`, `UserStore`, `load()` or `Store::open`.
fn symbol(code: &str) -> Option<Reference> {
    let called = code.strip_suffix("()");
    let full = called.unwrap_or(code);
    if !full
        .chars()
        .all(|c| is_name_char(c) || c == ':' || (c == '.' && called.is_some()))
    {
        return None;
    }
    let name = full.rsplit([':', '.']).next()?;
    let names_a_style = name.to_lowercase().ends_with("case");
    let is_code = is_compound(name) || (called.is_some() && name.starts_with(char::is_alphabetic));
    (is_code && !names_a_style && !name.starts_with("mcp__"))
        .then(|| Reference::Symbol(name.to_owned()))
}

pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Several words in one, as only code writes them. Capitals alone are environment variables.
fn is_compound(name: &str) -> bool {
    let has_hump = name
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_whole = name.starts_with(char::is_alphabetic) && !name.ends_with('_');
    is_whole && (has_hump || (name.contains('_') && name.contains(char::is_lowercase)))
}

fn scripts(command: &str) -> Vec<Reference> {
    let words: Vec<&str> = command.split_whitespace().chain([""]).collect();
    let scripts = words.windows(3).filter_map(|words| match *words {
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", name] => {
            Some((Ecosystem::Npm, name))
        }
        // Without `run`, only a colon tells a script from a subcommand or a binary.
        ["pnpm" | "yarn" | "bun", name, _] if name.contains(':') => Some((Ecosystem::Npm, name)),
        ["composer", "run" | "run-script", name] => Some((Ecosystem::Composer, name)),
        _ => None,
    });
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && !name.ends_with(':')
            && name.chars().all(|c| is_name_char(c) || ":-".contains(c))
    };
    scripts
        .filter(|(_, name)| is_name(name))
        .map(|(ecosystem, name)| Reference::Script(ecosystem, name.to_owned()))
        .collect()
}
