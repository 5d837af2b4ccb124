//! Servers that are probably one, under several names.

use crate::{clients, usage::naming::words};
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeSet};

/// Words that do not tell one server from another.
const FILLERS: [&str; 2] = ["mcp", "server"];
/// Fewer tools than this could have the same names by chance.
const TELLING_TOOLS: usize = 3;

/// For the `[aliases]` of `config.toml`.
#[derive(Debug, PartialEq, Serialize)]
pub struct SuggestedAlias {
    /// The name to report them under.
    pub name: String,
    pub servers: Vec<String>,
}

pub struct Candidate<'a> {
    id: &'a str,
    /// None for a server that goes by a UUID.
    words: Vec<String>,
    /// Whether a client has put its own words before the name.
    is_prefixed: bool,
    tools: BTreeSet<&'a str>,
}

impl<'a> Candidate<'a> {
    pub fn new(id: &'a str, tools: BTreeSet<&'a str>) -> Self {
        let words = if clients::is_uuid(id) {
            Vec::new()
        } else {
            words(id)
        };
        Self {
            id,
            words,
            is_prefixed: clients::provider(id).is_some(),
            tools,
        }
    }

    /// `prod-db` and `test-db` may have the same tools, so names that a person chose must agree.
    fn is_like(&self, other: &Self) -> bool {
        let shared = || self.tools.intersection(&other.tools).count();
        let fewest = self.tools.len().min(other.tools.len());
        if self.words.is_empty() || other.words.is_empty() {
            return fewest >= TELLING_TOOLS && shared() == fewest;
        }
        let is_prefixed_form =
            |long: &Self, short: &Self| long.is_prefixed && long.words.ends_with(&short.words);
        let ends_alike = self.is_prefixed
            && other.is_prefixed
            && self.telling_words().last() == other.telling_words().last();
        let is_named_alike = self.telling_words().next().is_some()
            && self.telling_words().eq(other.telling_words())
            || is_prefixed_form(self, other)
            || is_prefixed_form(other, self);
        is_named_alike && (fewest < TELLING_TOOLS || shared() > 0)
            || ends_alike && shared() > 0 && shared() * 2 >= fewest
    }

    fn telling_words(&self) -> impl Iterator<Item = &String> {
        self.words
            .iter()
            .filter(|word| !FILLERS.contains(&word.as_str()))
    }
}

pub fn suggest(servers: &[Candidate]) -> Vec<SuggestedAlias> {
    let mut groups: Vec<Vec<&Candidate>> = Vec::new();
    for server in servers {
        let is_joined =
            |group: &mut Vec<&Candidate>| group.iter().any(|other| other.is_like(server));
        let mut group = Vec::from_iter(groups.extract_if(.., is_joined).flatten());
        group.push(server);
        groups.push(group);
    }
    let mut suggestions =
        Vec::from_iter(groups.iter().filter(|group| group.len() > 1).map(|group| {
            let servers = BTreeSet::from_iter(group.iter().map(|one| one.id.to_owned()));
            SuggestedAlias {
                name: plainest_name(group),
                servers: Vec::from_iter(servers),
            }
        }));
    suggestions.sort_by(|a, b| a.name.cmp(&b.name));
    suggestions
}

/// One that a person chose, or else the words that the prefixed ones end in.
fn plainest_name(group: &[&Candidate]) -> String {
    let named = Vec::from_iter(group.iter().filter(|one| !one.words.is_empty()));
    let plainest = named
        .iter()
        .min_by_key(|one| (one.is_prefixed, one.id.len(), Reverse(one.id)));
    match plainest {
        Some(one) if one.is_prefixed && named.len() > 1 => {
            let mut endings = (0..one.words.len()).map(|start| &one.words[start..]);
            let common =
                endings.find(|ending| named.iter().all(|other| other.words.ends_with(ending)));
            common.map_or_else(|| one.id.to_owned(), |words| words.join("-"))
        }
        Some(one) => one.id.to_owned(),
        None => group[0].id.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggested(servers: &[(&str, &str)]) -> Vec<String> {
        let servers = servers
            .iter()
            .map(|(id, tools)| Candidate::new(id, tools.split_whitespace().collect()));
        let groups = suggest(&Vec::from_iter(servers)).into_iter();
        groups
            .map(|group| format!("{}: {}", group.name, group.servers.join(" ")))
            .collect()
    }

    #[test]
    fn one_server_is_found_under_a_clients_prefix_a_spelling_or_an_id() {
        let provided = [
            ("claude_ai_Atlas", "find read"),
            ("plugin_kit_atlas", "find"),
        ];
        assert_eq!(
            suggested(&provided),
            ["atlas: claude_ai_Atlas plugin_kit_atlas"]
        );
        let spelt = [
            ("Web_Kit", ""),
            ("claude_ai_Web_Kit", ""),
            ("web-kit-mcp", ""),
        ];
        assert_eq!(
            suggested(&spelt),
            ["Web_Kit: Web_Kit claude_ai_Web_Kit web-kit-mcp"]
        );
        let id = "00000000-0000-4000-8000-000000000000";
        let by_id = [(id, "a b c"), ("claude_ai_Wiki", "a b c d")];
        assert_eq!(
            suggested(&by_id),
            [format!("claude_ai_Wiki: {id} claude_ai_Wiki")]
        );
    }

    #[test]
    fn a_shared_word_or_shared_tools_alone_are_not_enough() {
        let apart = [
            ("prod-db", "query list describe"),
            ("test-db", "query list describe"),
            ("claude_ai_Work_Calendar", "list_events"),
            ("plugin_home_calendar", "agenda"),
            ("claude_ai_Docs", "read"),
            ("docs_server", ""),
            ("claude_ai_Notes", "a b c"),
            ("notes", "x y z"),
            ("00000000-0000-4000-8000-000000000000", "query"),
        ];
        assert_eq!(suggested(&apart), [""; 0]);
    }
}
