//! Where coding agents keep their instruction and config files.

use super::{
    ALL, Client, claude, claw,
    front_matter::FrontMatter,
    rule_files::{Reach, files_at, has_extension, is_prose},
};
use crate::{environment::Environment, text};
use std::path::{Path, PathBuf};

const CLAUDE: &str = "Claude Code";
const CODEX: &str = "Codex";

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

/// Where a project keeps its hooks' scripts, which commands name without a leading `./`.
pub const HOOK_FOLDER: &str = ".claude/";

const READ_AGENTS_MD: &[&str] = &["Amp", "Cline", "Copilot", "Cursor", "Factory", "Windsurf"];

/// A file, or a folder of rules, and the clients that load it. Instruction files are here only for
/// the clients whose `Controls` do not list them.
type Place = (&'static str, &'static [&'static str]);

const IN_CLAUDE_DIR: &[Place] = &[("settings.json", &[CLAUDE])];

const IN_CLAW_DIR: &[Place] = &[("settings.json", &["Claw Code"])];

const BESIDE_CLAW_DIR: &[Place] = &[(".claw.json", &["Claw Code"])];

const IN_HOME: &[Place] = &[
    (".config/amp/AGENTS.md", &["Amp"]),
    (".config/amp/settings.json", &["Amp"]),
    (".factory/AGENTS.md", &["Factory"]),
    (".factory/mcp.json", &["Factory"]),
    (".factory/settings.json", &["Factory"]),
    (".gemini/GEMINI.md", &["Gemini CLI"]),
];

const IN_PROJECT: &[Place] = &[
    ("CLAUDE.md", &["Claw Code"]),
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

    /// A file that this one imports, for those of its clients that `find` has not followed imports for.
    pub fn import(&self, path: PathBuf) -> Option<Self> {
        let mut clients = self.clients.clone();
        clients.retain(|client| ![CLAUDE, CODEX].contains(client));
        (!clients.is_empty()).then_some(Self {
            path,
            reach: self.reach,
            clients,
        })
    }

    /// Config is read by the client; everything else is text for the model.
    pub fn is_config(&self) -> bool {
        has_extension(&self.path, &["json", "yml"])
    }
}

/// The agent files that exist for a project, the global ones first.
pub fn find(env: &Environment, project: &Path) -> Vec<AgentFile> {
    let (claude, claw) = (claude::folder(env), claw::home(env));
    let bases = [
        (&*claude, IN_CLAUDE_DIR, Reach::Global),
        (&claw, IN_CLAW_DIR, Reach::Global),
        (
            claw.parent().unwrap_or(&env.home),
            BESIDE_CLAW_DIR,
            Reach::Global,
        ),
        (&env.home, IN_HOME, Reach::Global),
        (project, IN_PROJECT, Reach::Project),
    ];
    let mut found = Vec::new();
    for client in ALL {
        let controls = client.controls(env, &[]);
        let loaded = [
            controls.instruction_files(project, None),
            controls.conditional_instruction_files(project),
        ];
        // An import may be any file, such as a manifest.
        for (path, reach) in loaded
            .concat()
            .into_iter()
            .filter(|(path, _)| is_prose(path))
        {
            let clients = vec![short_label(client.info().label)];
            add(
                &mut found,
                AgentFile {
                    path,
                    reach,
                    clients,
                },
            );
        }
    }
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
    found.sort_by_key(|file| file.reach != Reach::Global);
    found
}

/// The tables above call Codex CLI and Copilot CLI by the names of their whole families.
fn short_label(label: &'static str) -> &'static str {
    match label {
        "Codex CLI" => CODEX,
        _ if label.contains("Copilot") => "Copilot",
        _ => label,
    }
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

/// Whether the config of another client than `own`, or an import in another agent's instructions, leads to the file.
pub fn is_wanted_by_another(
    env: &Environment,
    own: &dyn Client,
    project: &Path,
    path: &Path,
) -> bool {
    let loaded_by = |client: &dyn Client| {
        let files = client.controls(env, &[]).instruction_files(project, None);
        Vec::from_iter(
            files
                .into_iter()
                .filter_map(|(path, _)| path.canonicalize().ok()),
        )
    };
    let others = ALL
        .iter()
        .filter(|client| client.info().id != own.info().id);
    let (mut files, ours) = (
        Vec::from_iter(others.flat_map(|&client| loaded_by(client))),
        loaded_by(own),
    );
    let known = find(env, project)
        .into_iter()
        .filter_map(|file| file.path.canonicalize().ok());
    files.extend(known.filter(|file| is_prose(file) && !ours.contains(file)));
    let mut next = 0;
    while let Some(file) = files.get(next).cloned() {
        next += 1;
        let text = text::read(&file).unwrap_or_default();
        for import in text
            .split_whitespace()
            .filter_map(|word| word.strip_prefix('@'))
        {
            let imported = file.with_file_name(import).canonicalize().ok();
            files.extend(
                imported.filter(|imported| is_prose(imported) && !files.contains(imported)),
            );
        }
    }
    path.canonicalize().is_ok_and(|real| files.contains(&real))
}

/// Whether other agents, people or the agent's own memory depend on the file, under any of its names.
pub fn is_shared_by_agents(path: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_default();
    let is_named = |name| path.ends_with(name) || real.ends_with(name);
    ["AGENTS.md", "MEMORY.md", "README.md", "CONTRIBUTING.md"]
        .into_iter()
        .any(is_named)
        || !is_prose(path)
}

/// Whether a rule file is loaded only when the agent works on certain paths.
pub fn is_conditional(text: &str) -> bool {
    let head = FrontMatter::of(text);
    ["paths", "globs", "applyTo"]
        .iter()
        .any(|key| !head.get(key).is_empty())
        && head.get("alwaysApply") != [true]
}
