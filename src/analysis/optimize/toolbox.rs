//! The tools that a person has, which are the only ones that advice may name.

use crate::{analysis::activity::Activity, model::Action};
use foldhash::HashMap;

pub struct Toolbox {
    /// A server that gives outlines and symbols.
    pub navigation: Option<String>,
    /// The built-in tool that reads files.
    pub reader: Option<String>,
    /// The built-in tool that searches their text.
    pub searcher: Option<String>,
}

impl Toolbox {
    pub fn of(activity: &Activity, navigation: Option<String>) -> Self {
        let most_called = |action, name_part: &str| {
            let mut calls: HashMap<i64, u64> = HashMap::default();
            for step in activity.steps().filter(|step| step.is(action)) {
                *calls.entry(step.call.tool).or_default() += 1;
            }
            let named = calls
                .into_iter()
                .map(|(tool, calls)| (calls, &activity.tools[&tool]));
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
        let search = self
            .searcher
            .as_ref()
            .map_or(String::new(), |tool| format!(" with {tool}"));
        let read = self
            .reader
            .as_ref()
            .map_or(String::new(), |tool| format!(" with {tool}"));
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
