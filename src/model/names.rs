//! Server and tool names.

use compact_str::CompactString;
use std::collections::BTreeSet;
use strum::{EnumString, IntoStaticStr};

/// Every client's MCP tools are stored as `mcp__<server>__<tool>`.
pub const MCP_PREFIX: &str = "mcp__";
const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum NameKind {
    Tool,
    Server,
    /// A server's name that has lost its punctuation, and stands for a known one if there is any.
    LooseServer,
    /// A file, skill, hook or agent.
    Label,
}

/// A configured server name as it stands inside tool names: `plugin:kit:db` is `plugin_kit_db`.
pub fn normalise_server(raw: &str) -> String {
    let plain = |unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() || byte == b'-' => char::from(byte),
        _ => '_',
    };
    raw.encode_utf16().map(plain).collect()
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

/// The known server that `server` stands for, where `-` and `_` cannot be told apart.
pub fn known_spelling<'a>(server: &'a str, known: &'a BTreeSet<String>) -> &'a str {
    if known.contains(server) {
        return server;
    }
    let words = |name: &'a str| name.split(['-', '_']).filter(|word| !word.is_empty());
    let mut known = known.iter().map(String::as_str);
    known
        .find(|name| words(name).eq(words(server)))
        .unwrap_or(server)
}

/// The name that starts `text`, without the words after it. The model writes such fields freely,
/// so one that does not look like a name may be anything, and is not kept.
pub fn leading_name(text: &str) -> Option<&str> {
    let name = text.split_whitespace().next()?.trim_start_matches('/');
    is_name(name).then_some(name)
}

/// A model may call a built-in tool with its arguments in the name, as in `Bash(curl …)`. Cuts those off.
pub fn trim_to_tool_name(name: &mut CompactString) {
    let end = name.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    if let Some(end @ 1..) = end
        && name[end..].starts_with(['(', '{', ' '])
        && !name.starts_with(MCP_PREFIX)
    {
        name.truncate(end);
    }
}

/// Whether `text` can be the name of a skill, an agent or a server.
pub fn is_name(text: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || " -_.:/()".contains(c);
    (1..=MAX_NAME_BYTES).contains(&text.len())
        && text.chars().all(is_allowed)
        && !text.contains("//")
        && text.split(' ').count() <= 5
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_names_are_normalised_per_utf16_unit() {
        assert_eq!(normalise_server("plugin:p:s"), "plugin_p_s");
        assert_eq!(normalise_server("é 😀-x"), "____-x");
    }

    #[test]
    fn only_a_name_is_kept_of_what_the_model_wrote() {
        assert_eq!(
            leading_name("/kit:deploy to prod with hunter2"),
            Some("kit:deploy")
        );
        for other in ["https://me:pw@host/x", "key=value", "", "{\"a\":1}"] {
            assert_eq!(leading_name(other), None, "{other}");
        }
    }

    #[test]
    fn a_tools_name_ends_where_its_arguments_begin() {
        for (logged, kept) in [
            ("Bash(curl -H secret)", "Bash"),
            ("mcp__docs (2)__find", "mcp__docs (2)__find"),
            ("a.b-c", "a.b-c"),
        ] {
            let mut name = logged.into();
            trim_to_tool_name(&mut name);
            assert_eq!(name, kept);
        }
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
}
