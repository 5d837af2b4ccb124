//! The entries of `deniedMcpServers` and `allowedMcpServers`, which name a server, its command or its URL.

use crate::clients::layers::strings;
use serde_json::Value;
use wildmatch::WildMatchPattern;

const NAME: &str = "serverName";
const COMMAND: &str = "serverCommand";
const URL: &str = "serverUrl";

/// Only `*` is special.
pub type Wildcard = WildMatchPattern<'*', '\0'>;

pub fn named_by(rule: &Value) -> Option<&str> {
    rule[NAME].as_str()
}

/// `entry` is the server's definition, or null.
pub fn matches(rule: &Value, name: &str, entry: &Value) -> bool {
    let urls = rule[URL].as_str().zip(entry["url"].as_str());
    named_by(rule) == Some(name)
        || entry["command"].is_string() && strings(&rule[COMMAND]).eq(command(entry))
        || urls.is_some_and(|(pattern, url)| matches_url(pattern, url))
}

/// A name is enough only if no rule is about the commands, or the URLs, of such servers.
pub fn allows(rules: &[&Value], name: &str, entry: &Value) -> bool {
    let exact = if entry["url"].is_string() {
        URL
    } else {
        COMMAND
    };
    let mut exact_rules = rules
        .iter()
        .filter(|rule| !rule[exact].is_null())
        .peekable();
    if exact_rules.peek().is_none() {
        return rules.iter().any(|rule| named_by(rule) == Some(name));
    }
    // The client expands variables from its own environment, so these may match.
    let has_variable = |value: &Value| strings(value).any(|text| text.contains("${"));
    ["command", "args", "url"]
        .iter()
        .any(|key| has_variable(&entry[key]))
        || exact_rules.any(|rule| has_variable(&rule[exact]) || matches(rule, name, entry))
}

/// Whether two definitions start the same program or reach the same address.
pub fn is_same_server(one: &Value, other: &Value) -> bool {
    match one["url"].is_string() {
        true => one["url"] == other["url"],
        false => one["command"].is_string() && command(one).eq(command(other)),
    }
}

fn command(entry: &Value) -> impl Iterator<Item = &str> {
    strings(&entry["command"]).chain(strings(&entry["args"]))
}

/// Hosts are compared without case. A pattern without a path is for every path.
fn matches_url(pattern: &str, url: &str) -> bool {
    fn split(url: &str) -> (&str, &str) {
        let host = url.find("://").map_or(0, |at| at + 3);
        url.split_at(url[host..].find('/').map_or(url.len(), |at| host + at))
    }
    let ((origins, paths), (origin, path)) = (split(pattern), split(url));
    let path = if path.is_empty() { "/" } else { path };
    Wildcard::new_case_insensitive(origins).matches(origin.trim_end_matches('.'))
        && (paths.is_empty() || Wildcard::new(paths).matches(path))
}
