//! Where Claude Code keeps its files.

use crate::environment::Environment;
use std::path::{Path, PathBuf};

pub const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";
pub const STATE_FLAG: &str = "claude-json";
pub const PLUGINS_VARIABLE: &str = "CLAUDE_CODE_PLUGIN_CACHE_DIR";
pub const FOLDER: &str = ".claude";
const MANAGED: [&str; 3] = [
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    r"C:\Program Files\ClaudeCode",
];
/// A Cowork task's folder lies below those of its account and its organisation.
const COWORK_DEPTH: usize = 4;

/// One config folder, and the files that go with it.
pub struct Places {
    pub folder: PathBuf,
    /// `.claude.json`
    pub state: PathBuf,
    pub settings: PathBuf,
    pub plugins: PathBuf,
    /// The administrator's folder.
    pub managed: PathBuf,
    /// What `~` stands for.
    pub home: PathBuf,
}

impl Places {
    /// Those that `apply` edits.
    pub fn of(env: &Environment) -> Self {
        Self::all(env).swap_remove(0)
    }

    /// Never empty.
    pub fn all(env: &Environment) -> Vec<Self> {
        let within = |folder: PathBuf, state_in: &Path| Self {
            state: state_in.join(".claude.json"),
            settings: folder.join("settings.json"),
            plugins: env
                .path(PLUGINS_VARIABLE)
                .unwrap_or_else(|| folder.join("plugins")),
            managed: env.system_folder(MANAGED),
            home: env.home.clone(),
            folder,
        };
        let mut all: Vec<_> = env
            .paths(HOME_VARIABLE)
            .iter()
            .map(|folder| within(folder.clone(), folder))
            .collect();
        if all.is_empty() {
            all.push(within(env.home.join(FOLDER), &env.home));
        }
        if let Some(state) = env.named_file(STATE_FLAG) {
            let beside = state.parent().unwrap_or(&env.home);
            let nested = Some(beside.join(FOLDER)).filter(|nested| nested.is_dir());
            all[0].settings = nested.as_deref().unwrap_or(beside).join("settings.json");
            all[0].state = state.to_owned();
        }
        all
    }
}

pub fn profile(env: &Environment) -> Option<PathBuf> {
    let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
    env.path(HOME_VARIABLE)
        .map(real)
        .filter(|folder| *folder != real(env.home.join(FOLDER)))
}

pub fn roots(env: &Environment) -> Vec<PathBuf> {
    let mut roots: Vec<_> = Places::all(env)
        .iter()
        .map(|places| places.folder.join("projects"))
        .collect();
    // The rest belong to no config folder, so they count for the usual one.
    if profile(env).is_none() {
        roots.push(env.xdg_config().join("claude/projects"));
        for app in desktop_apps(env) {
            add_cowork_tasks(
                &app.join("local-agent-mode-sessions"),
                COWORK_DEPTH,
                &mut roots,
            );
        }
        roots.push(env.app_cache.join("claude-cli-nodejs"));
    }
    roots
}

/// From the Microsoft Store, the app's data lies in its package's folder.
fn desktop_apps(env: &Environment) -> impl Iterator<Item = PathBuf> {
    let packages = subfolders(&env.app_cache.join("Packages"));
    let own = packages.filter(|package| {
        package
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("Claude_"))
    });
    own.map(|package| package.join("LocalCache/Roaming/Claude"))
        .chain([env.app_config.join("Claude")])
}

/// Each task has a config folder of its own. Beside it lie its outputs and `audit.jsonl`, a partial copy.
fn add_cowork_tasks(folder: &Path, depth: usize, roots: &mut Vec<PathBuf>) {
    for below in subfolders(folder) {
        if below.join(FOLDER).is_dir() {
            roots.push(below.join(FOLDER).join("projects"));
        } else if depth > 1 {
            add_cowork_tasks(&below, depth - 1, roots);
        }
    }
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
}
