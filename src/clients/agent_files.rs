//! Where coding agents keep their instruction and config files.

use super::{claude, claw, codex};
use crate::environment::Environment;
use serde::Serialize;
use std::path::{Path, PathBuf};

const CLAUDE: &str = "Claude Code";

/// Names that agents themselves define, which instructions mention and source code does not.
pub const AGENT_VOCABULARY: &str = "AskUserQuestion BashOutput EnterPlanMode EnterWorktree \
    ExitPlanMode MultiEdit NotebookEdit PostToolUse PreCompact PreToolUse SendMessage SessionEnd \
    SessionStart SubagentStop TaskCreate TaskList TaskUpdate TodoWrite ToolSearch UserPromptSubmit \
    WebFetch WebSearch alwaysApply apply_patch mcpServers run_in_background subagent_type";

/// Stands for the project's root in a hook's command.
pub const PROJECT_VARIABLES: [&str; 3] = [
    "$CLAUDE_PROJECT_DIR",
    "${CLAUDE_PROJECT_DIR}",
    "${workspaceFolder}",
];

const READ_AGENTS_MD: &[&str] = &[
    "Amp", "Cline", "Codex", "Copilot", "Cursor", "Factory", "Windsurf",
];

/// A file, or a folder of rules, and the clients that load it.
type Place = (&'static str, &'static [&'static str]);

const IN_CLAUDE_DIR: &[Place] = &[
    ("CLAUDE.md", &[CLAUDE]),
    ("rules", &[CLAUDE]),
    ("settings.json", &[CLAUDE]),
];

const IN_CLAW_DIR: &[Place] = &[("settings.json", &["Claw Code"])];

const BESIDE_CLAW_DIR: &[Place] = &[(".claw.json", &["Claw Code"])];

const IN_CODEX_DIR: &[Place] = &[("AGENTS.md", &["Codex"])];

const IN_HOME: &[Place] = &[
    (".config/amp/AGENTS.md", &["Amp"]),
    (".config/amp/settings.json", &["Amp"]),
    (".factory/AGENTS.md", &["Factory"]),
    (".factory/mcp.json", &["Factory"]),
    (".factory/settings.json", &["Factory"]),
    (".gemini/GEMINI.md", &["Gemini CLI"]),
];

const IN_PROJECT: &[Place] = &[
    ("CLAUDE.md", &[CLAUDE, "Claw Code"]),
    (".claude/CLAUDE.md", &[CLAUDE]),
    ("CLAUDE.local.md", &[CLAUDE]),
    (".claude/rules", &[CLAUDE]),
    (".claude/settings.json", &[CLAUDE]),
    (".claude/settings.local.json", &[CLAUDE]),
    (".mcp.json", &[CLAUDE]),
    ("AGENTS.md", READ_AGENTS_MD),
    (".aider.conf.yml", &["Aider"]),
    (".amp/settings.json", &["Amp"]),
    ("CLAW.md", &["Claw Code"]),
    (".claw.json", &["Claw Code"]),
    (".claw/settings.json", &["Claw Code"]),
    (".claw/settings.local.json", &["Claw Code"]),
    (".clinerules", &["Cline"]),
    (".continue/config.json", &["Continue"]),
    (".continue/rules", &["Continue"]),
    (".continuerules", &["Continue"]),
    (".cursorrules", &["Cursor"]),
    (".cursor/rules", &["Cursor"]),
    (".cursor/mcp.json", &["Cursor"]),
    (".factory/mcp.json", &["Factory"]),
    (".factory/settings.json", &["Factory"]),
    ("GEMINI.md", &["Gemini CLI"]),
    (".github/copilot-instructions.md", &["Copilot"]),
    (".github/instructions", &["Copilot"]),
    (".windsurfrules", &["Windsurf"]),
    (".windsurf/rules", &["Windsurf"]),
];

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// Loaded in every project.
    Global,
    /// Loaded in one project, for everyone who works on it.
    Project,
    /// Loaded in one project, for this user only.
    Local,
}

#[derive(Debug, Clone)]
pub struct AgentFile {
    pub path: PathBuf,
    pub reach: Reach,
    pub clients: Vec<&'static str>,
}

/// The folders that hold skills, whose files instructions name from there.
pub fn skill_homes(env: &Environment, project: &Path) -> [PathBuf; 2] {
    [project.join(".claude"), claude::folder(env)]
}

impl AgentFile {
    /// Claude Code discards a file with a comment or a trailing comma. Other clients allow them.
    pub fn is_strict_json(&self) -> bool {
        self.clients.contains(&CLAUDE)
    }

    /// Config is read by the client; everything else is text for the model.
    pub fn is_config(&self) -> bool {
        has_extension(&self.path, &["json", "yml"])
    }
}

/// The agent files that exist for a project, the global ones first.
pub fn find(env: &Environment, project: &Path) -> Vec<AgentFile> {
    let (claude, claw, codex) = (
        claude::folder(env),
        claw::home(env),
        codex::homes(env).swap_remove(0),
    );
    let bases = [
        (&*claude, IN_CLAUDE_DIR, Reach::Global),
        (&claw, IN_CLAW_DIR, Reach::Global),
        (
            claw.parent().unwrap_or(&env.home),
            BESIDE_CLAW_DIR,
            Reach::Global,
        ),
        (&codex, IN_CODEX_DIR, Reach::Global),
        (&env.home, IN_HOME, Reach::Global),
        (project, IN_PROJECT, Reach::Project),
    ];
    let mut found = Vec::new();
    for (base, places, reach) in bases {
        for (name, clients) in places {
            let reach = if name.contains(".local.") {
                Reach::Local
            } else {
                reach
            };
            for path in files_at(&base.join(name)) {
                add(
                    &mut found,
                    AgentFile {
                        path,
                        reach,
                        clients: clients.to_vec(),
                    },
                );
            }
        }
    }
    found
}

/// Adds a file; one that is there already under any name only gains the clients.
pub fn add(files: &mut Vec<AgentFile>, file: AgentFile) {
    let real = file.path.canonicalize().ok();
    let Some(known) = files
        .iter_mut()
        .find(|known| known.path.canonicalize().ok() == real)
    else {
        return files.push(file);
    };
    known.clients.extend(file.clients);
    known.clients.sort_unstable();
    known.clients.dedup();
}

/// Whether other agents, or the agent's own memory, depend on the file, under any of its names.
pub fn is_shared_by_agents(path: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_default();
    [path, &real]
        .iter()
        .any(|name| name.ends_with("AGENTS.md") || name.ends_with("MEMORY.md"))
}

/// The file itself, or the Markdown files anywhere below a folder.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return path
            .is_file()
            .then(|| path.to_owned())
            .into_iter()
            .collect();
    }
    let walk = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .follow_links(true)
        .sort_by_file_path(Path::cmp)
        .build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path);
    paths
        .filter(|path| has_extension(path, &["md", "mdc", "txt"]) && path.is_file())
        .collect()
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|known| found == *known))
}

/// The lines between the `---` fences that open a file.
pub fn front_matter(text: &str) -> impl Iterator<Item = &str> {
    let is_fence = |line: &&str| line.trim_end() == "---";
    let lines = text
        .lines()
        .next()
        .filter(is_fence)
        .map(|_| text.lines().skip(1));
    lines
        .into_iter()
        .flatten()
        .take_while(move |line| !is_fence(line))
}

/// Whether a rule file is loaded only when the agent works on certain paths.
pub fn is_conditional(text: &str) -> bool {
    let has = |prefix: &str| front_matter(text).any(|line| line.starts_with(prefix));
    ["paths:", "globs:", "applyTo:"].into_iter().any(has) && !has("alwaysApply: true")
}
