//! The checks that look at one file.

use super::{
    Category, Finding, KnownTools, Loaded, Places, context, hints,
    project::Project,
    references::{Reference, is_name_char},
};
use crate::{
    clients::{Reach, agent_files::AGENT_VOCABULARY},
    project::compression,
};
use std::path::Path;

/// Past this many tokens a file, or one section, is worth splitting.
const BLOAT_TOKENS: u64 = 2_000;

pub struct Checks<'a> {
    pub places: &'a Places<'a>,
    pub project: Project<'a>,
    pub tools: &'a KnownTools,
}

/// A category, what is wrong, and its fix.
type Fault = (Category, String, String);

impl Checks<'_> {
    pub fn run(&self, file: &Loaded) -> Vec<Finding> {
        let lines: Vec<&str> = file.text.lines().collect();
        let negated: Vec<_> = lines
            .iter()
            .map(|line| compression::is_negated(line))
            .collect();
        let references = file.references.iter().filter_map(|(line, reference)| {
            let is_negated = negated.get(line - 1) == Some(&true);
            Some((*line, self.reference(file, reference, is_negated)?))
        });
        let by_line = (1..).zip(&lines).flat_map(|(line, text)| {
            self.stale_tools(text)
                .chain(scope_leak(file, text))
                .map(move |fault| (line, fault))
        });
        let faults = references.chain(by_line).chain(bloat(file));
        faults
            .map(|(line, (category, message, fix))| file.finding(line, category, message, fix))
            .collect()
    }

    fn reference(&self, file: &Loaded, reference: &Reference, is_negated: bool) -> Option<Fault> {
        // A global file speaks of every project, and "never use X" expects X to be absent.
        let is_global = file.agent.reach == Reach::Global;
        let is_about_project = || !is_global && !is_negated;
        match reference {
            // A project's file speaks of the home of whoever runs the project.
            Reference::Path(path) if !is_negated && path.starts_with("~/") == is_global => {
                self.mentioned_path(file, path)
            }
            Reference::Link(path) | Reference::Import(path) => self.dead_path(file, path),
            Reference::Program(path) => self.dead_program(file, path),
            Reference::Symbol(name) if is_about_project() => self.stale_symbol(name),
            Reference::Script(ecosystem, name) if is_about_project() => {
                let scripts = self.project.manifests().script_names(*ecosystem)?;
                let message = format!("no manifest has a script `{name}`");
                (!scripts.contains(name.as_str()))
                    .then(|| (Category::StaleScript, message, rename(name, scripts)))
            }
            _ => None,
        }
    }

    /// A code span may be a branch, a package or a media type, so it needs more to count.
    fn mentioned_path(&self, file: &Loaded, path: &str) -> Option<Fault> {
        let (top, _) = path.split_once('/')?;
        let has_extension = Path::new(path)
            .extension()
            .is_some_and(|found| found.to_string_lossy().starts_with(char::is_alphabetic));
        // Data in a folder that the project lacks is a program's, or another project's.
        let is_path = has_extension && (top == "~" || !context::is_data(path))
            || top == "skills"
            || self.project.root.join(top).is_dir();
        let beside_skills =
            crate::clients::agent_files::skill_homes(self.places.env, self.project.root);
        if !is_path
            || beside_skills.iter().any(|base| base.join(path).exists())
            || self.project.has_path_ending(path)
        {
            return None;
        }
        self.dead_path(file, path)
    }

    fn dead_path(&self, file: &Loaded, path: &str) -> Option<Fault> {
        let in_root = self.project.root.join(path.trim_start_matches('/'));
        if self.places.resolve(file.folder(), path).exists()
            || in_root.exists()
            || self.project.is_generated(path)
        {
            return None;
        }
        let moved = hints::moved_to(path, self.project.namesakes(path));
        let fix = moved.map_or("correct the path or delete the mention".into(), |moved| {
            format!("did you mean `{moved}`?")
        });
        Some((Category::DeadPath, format!("`{path}` does not exist"), fix))
    }

    fn dead_program(&self, file: &Loaded, path: &str) -> Option<Fault> {
        let program = self.places.resolve(self.project.root, path);
        let depends_on_project = file.agent.reach == Reach::Global && path.starts_with('.');
        let is_built = path.starts_with('.') && self.project.is_generated(path);
        (!program.exists() && !depends_on_project && !is_built).then(|| {
            let fix = "correct the path or delete the entry";
            (
                Category::DeadPath,
                "the script that this line runs does not exist".into(),
                fix.into(),
            )
        })
    }

    fn stale_symbol(&self, name: &str) -> Option<Fault> {
        if AGENT_VOCABULARY.split(' ').any(|known| known == name) || self.tools.has_name(name) {
            return None;
        }
        let names = self.project.names();
        (!names.is_empty() && !names.contains(name)).then(|| {
            let fix = rename(name, names.iter().map(String::as_str));
            (
                Category::StaleSymbol,
                format!("`{name}` is nowhere in the source"),
                fix,
            )
        })
    }

    fn stale_tools(&self, line: &str) -> impl Iterator<Item = Fault> {
        let words = line.split(|c| !is_name_char(c) && !"-*<{".contains(c));
        words.filter_map(|word| {
            self.stale_tool(
                word.trim_matches('*').strip_prefix("mcp__")?,
                word.ends_with('*'),
            )
        })
    }

    fn stale_tool(&self, name: &str, is_prefix: bool) -> Option<Fault> {
        let (server, _) = name.split_once("__").unwrap_or((name, ""));
        if name.contains(['*', '<', '{'])
            || server.is_empty()
            || server == "server"
            || (is_prefix && server == name)
        {
            return None;
        }
        let Some((server, tool)) = self.tools.split(name) else {
            let message = format!("no MCP server `{server}` is configured or has been seen");
            return Some((
                Category::StaleTool,
                message,
                rename(server, self.tools.servers()),
            ));
        };
        let listed = self
            .tools
            .listed(server)
            .filter(|_| !is_prefix && !tool.is_empty())?;
        let message = format!("the server `{server}` has not offered a tool `{tool}`");
        (!listed.contains(tool)).then(|| {
            (
                Category::StaleTool,
                message,
                rename(tool, listed.iter().map(String::as_str)),
            )
        })
    }
}

fn rename<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    match hints::respelled(name, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "update the name or delete the mention".into(),
    }
}

/// The path itself is not shown: in a config file it is a value.
fn scope_leak(file: &Loaded, line: &str) -> Option<Fault> {
    let line = line.replace("\\\\", "/").replace('\\', "/");
    let words = line.split(|c: char| c.is_whitespace() || "`\"'()[]=,".contains(c));
    let mut below_home = words.filter_map(|word| {
        let path = word
            .get(1..)
            .and_then(|rest| rest.strip_prefix(':'))
            .unwrap_or(word);
        let path = path.strip_prefix('/')?.trim_start_matches('/');
        let (user, rest) = path
            .strip_prefix("Users/")
            .or(path.strip_prefix("home/"))?
            .split_once('/')?;
        user.starts_with(char::is_alphanumeric).then_some(rest)
    });
    let (message, fix) = match file.agent.reach {
        // Tools live in dot-folders, and any project may need them.
        Reach::Global if below_home.any(|rest| !rest.starts_with('.')) => (
            "a file loaded in every project names one folder of yours",
            "move the line to that project's own file",
        ),
        Reach::Project if below_home.next().is_some() => (
            "a shared file names a path in one person's home",
            "make the path relative, or move the line to a local file",
        ),
        _ => return None,
    };
    Some((Category::ScopeLeak, message.into(), fix.into()))
}

fn bloat(file: &Loaded) -> Vec<(usize, Fault)> {
    let Some(tokens) = file.tokens().filter(|&tokens| tokens > BLOAT_TOKENS) else {
        return Vec::new();
    };
    let fault = |what: &str, tokens: u64, fix: &str| {
        (
            Category::Bloat,
            format!("this {what} is about {tokens} tokens, over {BLOAT_TOKENS}"),
            fix.to_owned(),
        )
    };
    let lines: Vec<&str> = file.text.lines().collect();
    let sections =
        compression::sections(&file.text).filter(|section| lines[section.start].starts_with("## "));
    let large_sections = sections.filter_map(|section| {
        let tokens = compression::tokens_of(lines[section.clone()].iter().copied());
        (tokens > BLOAT_TOKENS).then(|| {
            (
                section.start + 1,
                fault(
                    "section",
                    tokens,
                    "move it to a skill or a page that is read on demand",
                ),
            )
        })
    });
    [(
        1,
        fault(
            "file",
            tokens,
            "keep what every task needs and link to the rest",
        ),
    )]
    .into_iter()
    .chain(large_sections)
    .collect()
}
