//! The instruction files that a session loads.

use super::{
    config::{Files, View},
    places::FOLDER,
};
use crate::{
    clients::{
        Reach,
        front_matter::FrontMatter,
        layers::{project_name, strings},
        rule_files,
    },
    text,
};
use globset::{GlobBuilder, GlobSet};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const MAX_IMPORT_DEPTH: usize = 4;
const NOT_TEXT: [&str; 7] = ["gif", "jpeg", "jpg", "pdf", "png", "webp", "zip"];
/// The built-in plugin that reads `AGENTS.md` has had both ids.
const AGENTS_MD_PLUGIN: [&str; 2] = ["cc-plugin-agents-md@builtin", "agents-md@builtin"];

#[derive(Default)]
pub struct Found {
    pub at_startup: Vec<(PathBuf, Reach)>,
    /// Rules that wait for the agent to touch certain paths.
    pub conditional: Vec<(PathBuf, Reach)>,
}

struct Search<'a> {
    home: &'a Path,
    /// Unless the user has allowed more, a project's files import nothing from outside this folder.
    boundary: Option<PathBuf>,
    excluded: GlobSet,
    /// With links resolved.
    seen: BTreeSet<PathBuf>,
    found: Found,
}

/// The global ones first. `transcript` is that of a session in `project`.
pub fn find(files: &Files, project: &Path, transcript: Option<&Path>) -> Found {
    let (view, places) = (files.view(Some(&project_name(project))), &files.places);
    if view.has_flag("CLAUDE_CODE_DISABLE_CLAUDE_MDS") {
        return Found::default();
    }
    let may_import_any = (view.entries.iter())
        .any(|(_, entry)| entry.settings["hasClaudeMdExternalIncludesApproved"] == true);
    let mut search = Search {
        home: &places.home,
        boundary: project.canonicalize().ok().filter(|_| !may_import_any),
        excluded: excluded(&view),
        seen: BTreeSet::new(),
        found: Found::default(),
    };
    let mode = AGENTS_MD_PLUGIN.iter().find_map(|id| {
        (view
            .layers
            .get(&["pluginConfigs", id, "options", "instructionFiles"]))
        .as_str()
    });
    let is_managed_only = mode == Some("managed-only");
    if !is_managed_only {
        search.add(&places.folder.join("CLAUDE.md"), Reach::Global, 0);
        search.add_rules(&places.folder, Reach::Global);
    }
    let excluded = std::mem::take(&mut search.excluded);
    search.add(&places.managed.join("CLAUDE.md"), Reach::Global, 0);
    search.excluded = excluded;
    if !is_managed_only && project.is_absolute() {
        search.add_project(project, &places.folder, mode);
    }
    let memory = memory_file(files, &view, transcript);
    search
        .found
        .at_startup
        .extend(memory.map(|file| (file, Reach::Local)));
    search.found
}

impl Search<'_> {
    fn add_project(&mut self, project: &Path, user_folder: &Path, mode: Option<&str>) {
        let folders = Vec::from_iter(project.ancestors());
        let own_files = |folder: &Path| {
            ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"].map(|name| folder.join(name))
        };
        let has_own = (folders.iter().flat_map(|folder| own_files(folder)))
            .any(|file| file.parent() != Some(user_folder) && file.is_file());
        let reads_agents_md = match mode {
            Some("claude-md") => false,
            Some("claude-md-and-agents-md") => true,
            _ => !has_own,
        };
        for folder in folders.into_iter().rev() {
            let [shared, nested, local] = own_files(folder);
            self.add(&shared, Reach::Project, 0);
            self.add(&nested, Reach::Project, 0);
            self.add_rules(&folder.join(FOLDER), Reach::Project);
            self.add(&local, Reach::Local, 0);
            for name in ["AGENTS.md", ".claude/AGENTS.md"]
                .iter()
                .filter(|_| reads_agents_md)
            {
                self.add(&folder.join(name), Reach::Project, 0);
            }
        }
    }

    fn add_rules(&mut self, folder: &Path, reach: Reach) {
        for rule in rule_files::files_at(&folder.join("rules")) {
            if rule.extension().is_none_or(|extension| extension != "md") {
                continue;
            }
            if !is_conditional(&text::read(&rule).unwrap_or_default()) {
                self.add(&rule, reach, 0);
            } else if self.is_new(&rule) {
                self.found.conditional.push((rule, reach));
            }
        }
    }

    fn is_new(&mut self, file: &Path) -> bool {
        let real = file.canonicalize().ok().filter(|real| real.is_file());
        real.is_some_and(|real| {
            !self.excluded.is_match(file)
                && !self.excluded.is_match(&real)
                && self.seen.insert(real)
        })
    }

    /// Adds a file, and then what it imports.
    fn add(&mut self, file: &Path, reach: Reach, depth: usize) {
        if !self.is_new(file) {
            return;
        }
        self.found.at_startup.push((file.to_owned(), reach));
        if depth == MAX_IMPORT_DEPTH {
            return;
        }
        for import in imports(&text::read(file).unwrap_or_default()) {
            let path = match import.strip_prefix("~/") {
                Some(below_home) => self.home.join(below_home),
                None => file.with_file_name("").join(&import),
            };
            let is_text = path
                .extension()
                .is_none_or(|it| !NOT_TEXT.iter().any(|kind| it == *kind));
            let Some(real) = path.canonicalize().ok().filter(|_| is_text) else {
                continue;
            };
            let path = if import.contains("./") {
                dunce::simplified(&real)
            } else {
                &path
            };
            if reach == Reach::Global {
                self.add(path, reach, depth + 1);
            } else if self.boundary.as_ref().is_none_or(|it| real.starts_with(it)) {
                // What a private file imports need not be private.
                self.add(path, Reach::Project, depth + 1);
            }
        }
    }
}

fn excluded(view: &View) -> GlobSet {
    let patterns = view
        .layers
        .all(&["claudeMdExcludes"])
        .flat_map(|(_, list)| strings(list));
    let globs = patterns.filter_map(|it| GlobBuilder::new(it).literal_separator(true).build().ok());
    GlobSet::new(globs).unwrap_or_default()
}

/// Paths that cover everything, or that run over several lines without being YAML, are as none.
fn is_conditional(rule: &str) -> bool {
    let lists = FrontMatter::of(rule).get("paths");
    let mut patterns = lists.iter().flat_map(strings);
    patterns.any(|pattern| !matches!(pattern, "" | "**") && !pattern.contains('\n'))
}

/// Each word of prose that starts with `@`. Code and comments import nothing.
fn imports(markdown: &str) -> Vec<String> {
    let (mut found, mut in_block) = (Vec::new(), false);
    let events = Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    for event in TextMergeStream::new(events) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)) => in_block = true,
            Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => in_block = false,
            Event::Text(prose) if !in_block => {
                // A backslash keeps a space inside a path.
                let prose = prose.replace("\\ ", "\0");
                let paths = prose.split_whitespace().filter_map(|word| {
                    let path = word.strip_prefix('@')?.split('#').next()?;
                    Some(
                        path.trim_end_matches(['.', ',', ';', ':'])
                            .replace('\0', " "),
                    )
                });
                found.extend(paths);
            }
            _ => {}
        }
    }
    found
}

/// The index of what the agent has noted about the repository.
fn memory_file(files: &Files, view: &View, transcript: Option<&Path>) -> Option<PathBuf> {
    if view.layers.get(&["autoMemoryEnabled"]) == false
        || view.has_flag("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    {
        return None;
    }
    let folders = match view.layers.get(&["autoMemoryDirectory"]).as_str() {
        Some(folder) => vec![files.places.home.join(folder.trim_start_matches("~/"))],
        None => {
            let name = view.root.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            let of_root = files
                .places
                .folder
                .join("projects")
                .join(name)
                .join("memory");
            // A long path's folder has a hash in its name, which only a transcript tells.
            let beside = transcript.map(|transcript| transcript.with_file_name("memory"));
            [of_root].into_iter().chain(beside).collect()
        }
    };
    let mut indexes = folders.into_iter().map(|folder| folder.join("MEMORY.md"));
    indexes.find(|file| file.is_file())
}
