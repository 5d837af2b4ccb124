//! The tools that a person has, which are the only ones that advice may name.

use crate::{
    model::Action,
    usage::{
        ServerName,
        activity::{NameLookup, Step},
    },
};
use foldhash::HashMap;

pub struct Toolbox {
    /// A server that gives outlines and symbols.
    pub navigation: Option<ServerName>,
    /// The built-in tool that reads files.
    pub reader: Option<String>,
    /// The built-in tool that searches their text.
    pub searcher: Option<String>,
}

/// How often each tool was called, and to do what.
#[derive(Default)]
pub struct CallCounts(HashMap<(i64, Option<Action>), u64>);

impl CallCounts {
    pub fn count(&mut self, step: &Step) {
        *self.0.entry((step.tool, step.action)).or_default() += 1;
    }

    pub fn merge(&mut self, other: Self) {
        for (kind, calls) in other.0 {
            *self.0.entry(kind).or_default() += calls;
        }
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }
}

impl Toolbox {
    pub fn of(calls: &CallCounts, names: &NameLookup, navigation: Option<ServerName>) -> Self {
        let most_called = |action, name_part: &str| {
            let named = (calls.0.iter())
                .filter(|((_, done), _)| *done == Some(action))
                .map(|((tool, _), calls)| (calls, &names.tools[tool]));
            let fitting = named.filter(|(_, name)| {
                name.server.is_none() && name.tool.to_lowercase().contains(name_part)
            });
            fitting.max().map(|(_, name)| name.tool.clone())
        };
        Self {
            navigation,
            reader: most_called(Action::Read, "read"),
            searcher: most_called(Action::Search, "grep"),
        }
    }

    /// How to read less of a file.
    pub fn reading_advice(&self) -> String {
        let with = |tool: &Option<String>| {
            let tool = tool.as_ref();
            tool.map_or(String::new(), |tool| format!(" with {tool}"))
        };
        let (search, read) = (with(&self.searcher), with(&self.reader));
        match &self.navigation {
            Some(server) => {
                format!("Ask {server} for the file's outline, then for the symbols needed.")
            }
            None => format!("Find the place first{search}, then read only those lines{read}."),
        }
    }

    /// How to get fewer matches.
    pub fn searching_advice(&self) -> String {
        match (&self.navigation, &self.searcher) {
            (Some(server), _) => {
                format!("Ask {server} for definitions and references, and limit other searches.")
            }
            (None, Some(tool)) => {
                format!("List the matching files first with {tool}, and limit the matches shown.")
            }
            (None, None) => {
                "List the matching files first, and limit the matches shown.".to_owned()
            }
        }
    }
}
