//! What `--anonymize` does to a text. The templates' escaper puts every value through it, so a
//! new field is hidden without anyone's thinking of it.

use crate::{
    advice::startup::SourceKind, answers::overview::Overview, render::units, usage::Filter,
};
use aho_corasick::{AhoCorasick, Match};
use anyhow::Result;
use foldhash::HashMap;
use std::cmp::Reverse;

/// Stands for a path that has no number, and for all that follows it.
const HIDDEN: &str = "(path hidden)";
/// Model names that hold an account: an ARN, and a fine-tuned model.
const ACCOUNT_PREFIXES: [&str; 2] = ["arn:", "ft:"];

pub struct Mask {
    names: AhoCorasick,
    /// What stands for each name: `Project 2`.
    labels: Vec<String>,
    /// Projects' last folders are often common words, so they count only as a whole text.
    short_names: HashMap<String, String>,
}

impl Mask {
    /// Each kind is numbered in the order in which the page lists it.
    pub fn of(overview: &Overview, filter: &Filter) -> Result<Self> {
        let Overview {
            sessions, startup, ..
        } = overview;
        let advice = || overview.optimization.advice.iter();
        let parts = |kind| {
            let sources = startup.sources.iter().filter(move |one| one.source == kind);
            sources.flat_map(|one| one.parts.iter().map(|part| &*part.label))
        };
        let projects = (overview.projects.iter().map(|part| &part.name))
            .chain(advice().map(|one| &one.project))
            .chain([&filter.project]);
        let files = advice().map(|one| &*one.target).filter(|one| is_path(one));
        let models = overview.models.iter().filter_map(|one| one.name.as_deref());
        let servers = overview.report.records.iter().map(|one| &one.server);
        let servers = servers.chain(overview.report.unavailable.iter().map(|one| &one.server));

        let mut names = Names::default();
        names.number("Project", projects.filter_map(Option::as_deref));
        names.number("File", parts(SourceKind::InstructionFiles).chain(files));
        names.number("Hook", parts(SourceKind::Hooks));
        names.number("Model", models.filter(|name| is_path(name)));
        let machines = || overview.machines.iter().map(|one| &one.machine);
        names.number("Machine", machines().map(|one| &*one.name));
        machines().for_each(|one| names.alias(&one.id, &one.name));
        names.number("Other machine", filter.machine.as_deref());
        names.number("Session", sessions.iter().map(|one| &*one.session_id));
        for session in sessions {
            let id = &session.session_id;
            names.alias(&units::session_id(id).short, id);
        }
        // A server's id is its name with other punctuation, and hides a path no better.
        let servers = servers.map(|server| (server.to_string(), &**server));
        let servers = Vec::from_iter(servers.filter(|(label, _)| is_path(label)));
        names.number("Server", servers.iter().map(|(label, _)| &**label));
        servers
            .iter()
            .for_each(|(label, id)| names.alias(id, label));
        let short_names = names.of_last_folders(overview);
        names.into_mask(short_names)
    }

    /// Known names become their labels. Where a path is left over, nothing tells where it ends or
    /// whether a known one was only its start, so the text is cut at its first path.
    pub fn hide(&self, text: &str) -> String {
        if let Some(label) = self.short_names.get(text) {
            return label.clone();
        }
        let labelled = self.label(text);
        match first_path(&labelled).and(first_path(text)) {
            Some(start) => self.label(&text[..start]) + HIDDEN,
            None => labelled,
        }
    }

    fn label(&self, text: &str) -> String {
        let whole = self.names.find_overlapping_iter(text);
        let mut found = Vec::from_iter(whole.filter(|one| stands_alone(text, one)));
        found.sort_by_key(|one| (one.start(), Reverse(one.end())));
        let (mut labelled, mut done) = (String::new(), 0);
        for one in found {
            if one.start() >= done {
                labelled.extend([&text[done..one.start()], &self.labels[one.pattern()]]);
                done = one.end();
            }
        }
        labelled + &text[done..]
    }
}

/// The label of each name.
#[derive(Default)]
struct Names(HashMap<String, String>);

impl Names {
    fn number<'a>(&mut self, kind: &str, names: impl IntoIterator<Item = &'a str>) {
        let before = self.0.len();
        for name in names {
            let label = format!("{kind} {}", self.0.len() - before + 1);
            self.0.entry(name.to_owned()).or_insert(label);
        }
    }

    fn alias(&mut self, alias: &str, name: &str) {
        let label = self.0[name].clone();
        self.0.entry(alias.to_owned()).or_insert(label);
    }

    /// A server or tool keeps its name, even if a project shares it.
    fn of_last_folders(&self, overview: &Overview) -> HashMap<String, String> {
        let projects = overview
            .projects
            .iter()
            .filter_map(|one| one.name.as_deref());
        let short = |project| (units::project(Some(project)).short, self.0[project].clone());
        let mut labels = HashMap::from_iter(projects.map(short));
        labels.retain(|name, _| !is_figure(name));
        for record in &overview.report.records {
            labels.remove(&record.label());
        }
        labels
    }

    fn into_mask(self, short_names: HashMap<String, String>) -> Result<Mask> {
        let telling = self.0.into_iter().filter(|(name, _)| !is_figure(name));
        let (names, labels): (Vec<_>, _) = telling.unzip();
        Ok(Mask {
            names: AhoCorasick::new(names)?,
            labels,
            short_names,
        })
    }
}

/// A name like `1` or `null` tells nothing, and would take the page's own figures with it.
fn is_figure(name: &str) -> bool {
    name == "null" || name.len() < 5 && name.chars().all(|c| c.is_ascii_digit())
}

/// Whether a match is a whole name, not a part of a longer word or number.
fn stands_alone(text: &str, found: &Match) -> bool {
    fn goes_on(mut chars: impl Iterator<Item = char>) -> bool {
        match chars.next() {
            Some('.' | '-' | '_') => chars.next().is_some_and(char::is_alphanumeric),
            next => next.is_some_and(char::is_alphanumeric),
        }
    }
    !goes_on(text[..found.start()].chars().rev()) && !goes_on(text[found.end()..].chars())
}

/// URLs and account names count as paths.
fn is_path(name: &str) -> bool {
    name.contains(['/', '\\']) || ACCOUNT_PREFIXES.iter().any(|one| name.starts_with(one))
}

/// Where the first word that is a path starts.
fn first_path(text: &str) -> Option<usize> {
    let mut start = 0;
    for word in text.split(' ') {
        let name = word.trim_end_matches([',', '.']).strip_prefix('/');
        let is_slash_command = text[..start].ends_with("run ")
            && name.is_some_and(|name| name.chars().all(|c| c.is_ascii_lowercase()));
        if is_path(word) && !is_slash_command {
            return Some(start);
        }
        start += word.len() + 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hide(text: &str) -> String {
        let mut names = Names::default();
        names.number("Project", ["/code/app", "/code/app two", "/code/app"]);
        names.number("Machine", ["ann", "7"]);
        let short_names = HashMap::from_iter([("app".to_owned(), "Project 1".to_owned())]);
        names.into_mask(short_names).unwrap().hide(text)
    }

    #[test]
    fn known_names_are_numbered_wherever_they_stand() {
        assert_eq!(
            hide("idle in /code/app two and /code/app, on ann."),
            "idle in Project 2 and Project 1, on Machine 1."
        );
        assert_eq!(hide("app"), "Project 1");
        for text in [
            "7 calls to planner",
            "the app",
            "run /mcp and disable ann_tools.",
        ] {
            assert_eq!(hide(text), text);
        }
    }

    #[test]
    fn a_text_ends_at_a_path_that_nobody_declared() {
        for path in [
            "/Users/Ann Lee/notes",
            "/code/app/secret plan.md",
            "/code/app-secret",
            "/code/app secret plan/notes.md",
            r"C:\Users\Ann Lee",
            "~/secret",
            "/secret",
            "https://host/?key=secret",
            "arn:aws:bedrock:us-east-1:123456789012:model",
        ] {
            let text = format!("on ann, repeats {path} twice");
            assert_eq!(hide(&text), "on Machine 1, repeats (path hidden)");
        }
    }
}
