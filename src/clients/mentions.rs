//! The servers, tools, skills and agents that hooks and lists of tools name.

use super::{
    Reference, Subject,
    layers::{elements, members, strings},
};
use crate::{
    model::names::{self, MCP_PREFIX},
    text,
};
use serde_json::Value;
use std::path::{Path, PathBuf};

const HOOK: &str = "a hook calls it";
/// A longer script is a bundled program, whose strings say nothing.
const MAX_SCRIPT_BYTES: u64 = 256 << 10;

/// Gathers the references of one project, or of all.
#[derive(Default)]
pub struct Mentions {
    pub project: Option<String>,
    /// The variables that stand for folders in commands, and `~`.
    pub folders: Vec<(&'static str, PathBuf)>,
    pub found: Vec<Reference>,
}

impl Mentions {
    pub fn add(&mut self, subject: Subject, name: &str, reason: &'static str) {
        self.found.push(Reference {
            subject,
            name: name.to_owned(),
            project: self.project.clone(),
            reason,
        });
    }

    /// Every handler at any depth. Matchers are left out: to watch a tool is not to use it.
    pub fn add_hooks(&mut self, hooks: &Value) {
        if let Some(server) = hooks["server"].as_str() {
            self.add(Subject::Server, server, HOOK);
            if let Some(tool) = hooks["tool"].as_str() {
                self.add(Subject::Tool, &names::mcp_tool(server, tool), HOOK);
            }
        }
        self.add_command(hooks, HOOK);
        let inner = hooks.as_array().into_iter().flatten();
        for inner in inner.chain(members(hooks).map(|(_, member)| member)) {
            self.add_hooks(inner);
        }
    }

    /// What an object's `command`, `args` and `prompt` name, and the scripts that it runs.
    pub fn add_command(&mut self, runner: &Value, reason: &'static str) {
        let parts = ["command", "args", "prompt"].map(|key| &runner[key]);
        let command = Vec::from_iter(parts.into_iter().flat_map(strings)).join(" ");
        self.add_calls(&command, reason);
        for word in command
            .replace(['"', '\'', '{', '}'], "")
            .split_whitespace()
        {
            let is_small = |script: &PathBuf| {
                (script.metadata()).is_ok_and(|about| about.len() <= MAX_SCRIPT_BYTES)
            };
            let script = self.path_in(word).filter(is_small);
            if let Some(script) = script.and_then(|script| text::read(&script).ok()) {
                self.add_calls(&script, reason);
            }
        }
    }

    fn path_in(&self, word: &str) -> Option<PathBuf> {
        let below = self.folders.iter().find_map(|(variable, folder)| {
            Some(folder.join(word.strip_prefix(variable)?.strip_prefix('/')?))
        });
        below.or_else(|| {
            let project = Path::new(self.project.as_deref().unwrap_or_default());
            Some(project.join(word)).filter(|path| word.contains('/') && path.is_absolute())
        })
    }

    /// `mcp-cli call server/tool`, `--agent name`, `/skill`, and a tool's full name after any flag or in a prompt.
    fn add_calls(&mut self, text: &str, reason: &'static str) {
        let words = Vec::from_iter(words(text));
        for (at, word) in words.iter().enumerate() {
            let mut operands = words[at + 1..].iter().filter(|word| !word.starts_with('-'));
            match word.rsplit('/').next() {
                Some("mcp-cli") => {
                    let target = operands.nth(1).copied().unwrap_or_default();
                    let (server, tool) = target.split_once('/').unwrap_or((target, ""));
                    self.add_mcp_tool(&names::mcp_tool(server, tool), reason);
                }
                Some("--agent") => {
                    let agent = operands.next().copied().unwrap_or_default();
                    self.add(Subject::Agent, agent, reason);
                }
                Some(command) if word.strip_prefix('/') == Some(command) => {
                    self.add(Subject::Skill, command, reason)
                }
                _ => self.add_mcp_tool(word, reason),
            }
        }
    }

    /// `Read, mcp__gh__*, Agent(a, b), Skill(pdf)`, as one text or as a list.
    pub fn add_tools(&mut self, list: &Value, reason: &'static str) {
        for rule in strings(list).flat_map(|rules| rules.split(')')) {
            let (tools, within) = rule.split_once('(').unwrap_or((rule, ""));
            for tool in words(tools) {
                self.add(Subject::Tool, tool, reason);
                self.add_mcp_tool(tool, reason);
            }
            let subject = match words(tools).last() {
                Some("Agent" | "Task") => Subject::Agent,
                Some("Skill") => Subject::Skill,
                _ => continue,
            };
            words(within).for_each(|name| self.add(subject, name, reason));
        }
    }

    /// The names in a list, or in one text. A name may have a space in it, or a list lack its commas.
    pub fn add_names(&mut self, subject: Subject, list: &Value, reason: &'static str) {
        for name in elements(list).iter().filter_map(Value::as_str) {
            for part in name.split([',', '\n']).map(str::trim).chain(words(name)) {
                self.add(subject, part, reason);
            }
        }
    }

    /// A server's name may hold `__` too, so each place to cut counts.
    fn add_mcp_tool(&mut self, name: &str, reason: &'static str) {
        let Some(rest) = name.strip_prefix(MCP_PREFIX) else {
            return;
        };
        self.add(Subject::Tool, name, reason);
        for cut in rest
            .match_indices("__")
            .map(|(at, _)| at)
            .chain([rest.len()])
        {
            self.add(Subject::Server, &rest[..cut], reason);
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_.:/".contains(c))
        .map(|word| word.trim_end_matches(['.', ':']))
        .filter(|word| !word.is_empty())
}
