//! Server, tool and project names.

use std::collections::{BTreeMap, BTreeSet};
use strum::{EnumString, IntoStaticStr};

pub const MCP_PREFIX: &str = "mcp__";
pub const CONNECTOR_PREFIX: &str = "claude.ai ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum NameKind {
    Tool,
    Server,
    Label,
}

/// A configured server name as it stands inside tool names: `claude.ai Gmail` is `claude_ai_Gmail`.
pub fn normalise_server(raw: &str) -> String {
    let plain: String = raw
        .encode_utf16()
        .map(|unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() || byte == b'-' => char::from(byte),
            _ => '_',
        })
        .collect();
    if raw.starts_with(CONNECTOR_PREFIX) {
        let words: Vec<_> = plain.split('_').filter(|word| !word.is_empty()).collect();
        words.join("_")
    } else {
        plain
    }
}

/// Splits `mcp__<server>__<tool>` after the longest known server, else at the first `__`.
pub fn split_tool<'a>(name: &'a str, known: &BTreeSet<String>) -> Option<(&'a str, &'a str)> {
    let rest = name.strip_prefix(MCP_PREFIX)?;
    let cuts = || (0..rest.len()).filter(|&at| rest.as_bytes()[at..].starts_with(b"__"));
    let cut = cuts()
        .rfind(|&at| known.contains(&rest[..at]))
        .or_else(|| cuts().next());
    Some(cut.map_or((rest, ""), |at| (&rest[..at], &rest[at + 2..])))
}

/// The full name of a server's tool.
pub fn mcp_tool(raw_server: &str, tool: &str) -> String {
    format!("{MCP_PREFIX}{}__{tool}", normalise_server(raw_server))
}

/// The known server that `server` stands for. Codex writes `my-db` as `my_db` in tool names.
pub fn known_spelling<'a>(server: &'a str, known: &'a BTreeSet<String>) -> &'a str {
    if known.contains(server) {
        return server;
    }
    let unhyphenated = |byte| if byte == b'-' { b'_' } else { byte };
    let is_meant = |name: &&String| name.bytes().map(unhyphenated).eq(server.bytes());
    known.iter().find(is_meant).map_or(server, String::as_str)
}

/// The user's word that two names are one server.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Aliases(BTreeMap<String, String>);

impl Aliases {
    /// The name that a normalised server name is reported under.
    pub fn resolve<'a>(&'a self, server: &'a str) -> &'a str {
        self.0.get(server).map_or(server, String::as_str)
    }

    /// The name that a server is reported under, from any spelling of it.
    pub fn canonical(&self, raw: &str) -> String {
        self.resolve(&normalise_server(raw)).to_owned()
    }
}

impl TryFrom<BTreeMap<String, String>> for Aliases {
    type Error = String;

    fn try_from(pairs: BTreeMap<String, String>) -> Result<Self, String> {
        let steps: BTreeMap<_, _> = pairs
            .iter()
            .map(|(from, to)| (normalise_server(from), normalise_server(to)))
            .filter(|(from, to)| from != to)
            .collect();
        if let Some((from, _)) = steps.iter().find(|(_, to)| to.is_empty()) {
            return Err(format!("the alias of `{from}` is empty"));
        }
        let last_of_chain = |from: &String| {
            std::iter::successors(Some(from), |name| steps.get(*name))
                .take(steps.len() + 1)
                .find(|name| !steps.contains_key(*name))
                .map(|to| (from.clone(), to.clone()))
                .ok_or_else(|| format!("the aliases from `{from}` lead in a circle"))
        };
        steps
            .keys()
            .map(last_of_chain)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// One spelling for a path from any system: `c:\x\` is `C:/x`.
pub fn normalise_path(path: &str) -> String {
    let mut path = path.to_owned();
    if let [b'a'..=b'z' | b'A'..=b'Z', b':', ..] | [b'\\', b'\\', ..] = path.as_bytes() {
        path = path.replace('\\', "/");
        path[..1].make_ascii_uppercase();
    }
    while path.len() > 1 && path.ends_with('/') {
        path.pop();
    }
    path
}

/// The project that a working directory belongs to: a worktree counts as its parent.
pub fn project_of(directory: &str) -> String {
    let mut path = normalise_path(directory);
    if let Some(worktree) = path.find("/.claude/worktrees/") {
        path.truncate(worktree);
    }
    path
}

/// A file's full path, given the directory that it was named in.
pub fn full_path(file: &str, directory: Option<&str>) -> String {
    let file = normalise_path(file);
    let is_absolute = matches!(file.as_bytes(), [b'/' | b'~', ..] | [_, b':', ..]);
    match directory {
        Some(directory) if !is_absolute => {
            let relative = file.trim_start_matches("./");
            normalise_path(&format!("{}/{relative}", normalise_path(directory)))
        }
        _ => file,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_names_are_normalised_per_utf16_unit() {
        assert_eq!(normalise_server("plugin:p:s"), "plugin_p_s");
        assert_eq!(normalise_server("é 😀-x"), "____-x");
        assert_eq!(normalise_server("claude.ai Foo (Bar)"), "claude_ai_Foo_Bar");
    }

    #[test]
    fn tools_split_after_the_longest_known_server() {
        let known = BTreeSet::from(["my".to_owned(), "my__db".to_owned(), "a_".to_owned()]);
        let split = |name| split_tool(name, &known);
        assert_eq!(split("mcp__my__db__query"), Some(("my__db", "query")));
        assert_eq!(split("mcp__a___t"), Some(("a_", "t")));
        assert_eq!(split("mcp__s____T"), Some(("s", "__T")));
        assert_eq!(split("mcp___x__t"), Some(("_x", "t")));
        assert_eq!(split("Bash"), None);
    }

    #[test]
    fn aliases_follow_chains_and_refuse_circles() {
        let aliases = |pairs: &[(&str, &str)]| {
            let owned = pairs.iter().map(|&(from, to)| (from.into(), to.into()));
            Aliases::try_from(owned.collect::<BTreeMap<_, _>>())
        };
        let chain = aliases(&[("claude.ai Docs", "b"), ("b", "docs")]).unwrap();
        assert_eq!(chain.canonical("claude_ai_Docs"), "docs");
        assert!(aliases(&[("a", "b"), ("b", "a")]).is_err());
        assert!(aliases(&[("a", "")]).is_err());
    }

    #[test]
    fn projects_have_one_spelling() {
        assert_eq!(project_of(r"c:\code\app\"), "C:/code/app");
        assert_eq!(project_of("/app/.claude/worktrees/fix/src"), "/app");
        assert_eq!(full_path("./src/a.rs", Some("/app/")), "/app/src/a.rs");
    }
}
