//! Paths, clock and the user's `config.toml`, resolved once and passed down.
//! The only module that reads the environment.

mod user_config;

pub use user_config::UserConfig;

use crate::{
    model::{Key, names},
    time::Time,
};
use anyhow::{Context, Result, ensure};
use std::{
    env,
    path::{self, Component, Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};
use tempfile::TempDir;

const DATABASE_FILE: &str = "usage.db";
const CONFIG_FILE: &str = "config.toml";

/// The paths that a person names on the command line.
#[derive(Default)]
pub struct Overrides {
    pub db: Option<PathBuf>,
    pub roots: Vec<PathBuf>,
    pub claude_json: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Settings {
    fixed_now: Option<Time>,
    pub home: PathBuf,
    pub current_dir: PathBuf,
    pub config_dir: PathBuf,
    /// This profile's own folder for data.
    pub data_dir: PathBuf,
    pub db: PathBuf,
    /// Holds the database of a try-out, and goes when the program ends.
    scratch: Option<Arc<TempDir>>,
    /// When not empty, the only folders to read transcripts from.
    pub only_roots: Vec<PathBuf>,
    pub claude_dir: PathBuf,
    pub claude_json: PathBuf,
    is_claude_json_named: bool,
    pub claude_settings: PathBuf,
    pub claw_dir: PathBuf,
    pub codex_dir: PathBuf,
    /// The variables that shaped these paths. Cron would not have them.
    pub variables: Vec<(&'static str, PathBuf)>,
    pub config: Arc<UserConfig>,
}

impl Settings {
    pub fn resolve(overrides: Overrides) -> Result<Self> {
        let no_home = "cannot tell where your home folder is; set HOME";
        let home = directories::BaseDirs::new()
            .context(no_home)?
            .home_dir()
            .to_owned();
        let own = directories::ProjectDirs::from("", "", "mcp-usage").context(no_home)?;
        let mut variables = Vec::new();
        let mut variable = |name| -> Result<Option<PathBuf>> {
            let value = env::var_os(name).filter(|value| !value.is_empty());
            let path = value
                .map(|value| absolute(Path::new(&value), &home))
                .transpose()?;
            variables.extend(path.clone().map(|path| (name, path)));
            Ok(path)
        };
        variable("XDG_CONFIG_HOME")?;
        let profile = variable("CLAUDE_CONFIG_DIR")?;
        let claw_dir = variable("CLAW_CONFIG_HOME")?.unwrap_or_else(|| home.join(".claw"));
        let codex_dir = variable("CODEX_HOME")?.unwrap_or_else(|| home.join(".codex"));

        let default_dir = home.join(".claude");
        let claude_dir = profile.clone().unwrap_or_else(|| default_dir.clone());
        let data_dir = profile_data_dir(own.data_local_dir(), &claude_dir, &default_dir);
        let is_claude_json_named = overrides.claude_json.is_some();
        let (claude_json, settings_dir) = match overrides.claude_json {
            Some(file) => {
                let file = existing(&file, &home, "--claude-json")?;
                let folder = file.parent().unwrap_or(&home);
                let nested = Some(folder.join(".claude")).filter(|nested| nested.is_dir());
                (file.clone(), nested.unwrap_or_else(|| folder.to_owned()))
            }
            None => (
                profile.as_ref().unwrap_or(&home).join(".claude.json"),
                claude_dir.clone(),
            ),
        };

        let from_variable = env::var_os("MCP_USAGE_DB").filter(|value| !value.is_empty());
        let named_db = overrides.db.or(from_variable.map(PathBuf::from));
        let is_try_out = named_db.is_none() && !overrides.roots.is_empty();
        let scratch = is_try_out.then(TempDir::new).transpose()?;
        let db = match named_db {
            Some(db) => absolute(&db, &home)?,
            None => scratch
                .as_ref()
                .map_or(&*data_dir, TempDir::path)
                .join(DATABASE_FILE),
        };

        Ok(Self {
            fixed_now: fixed_now()?,
            current_dir: env::current_dir().unwrap_or_else(|_| home.clone()),
            config: UserConfig::read(own.config_dir(), &home)?.into(),
            config_dir: own.config_dir().to_owned(),
            only_roots: (overrides.roots.iter())
                .map(|root| existing(root, &home, "--root"))
                .collect::<Result<_>>()?,
            claude_settings: settings_dir.join("settings.json"),
            home,
            data_dir,
            db,
            scratch: scratch.map(Arc::new),
            claude_dir,
            claude_json,
            is_claude_json_named,
            claw_dir,
            codex_dir,
            variables,
        })
    }

    /// With `config.toml` as it is now, for a process that outlives edits to it.
    pub fn reread(&self) -> Result<Self> {
        Ok(Self {
            config: UserConfig::read(&self.config_dir, &self.home)?.into(),
            ..self.clone()
        })
    }

    pub fn now(&self) -> Time {
        self.fixed_now.unwrap_or_else(|| SystemTime::now().into())
    }

    /// Whether the database is a temporary one, because other roots were named without `--db`.
    pub fn is_try_out(&self) -> bool {
        self.scratch.is_some()
    }

    /// The flags that give these paths again, together with `variables`.
    pub fn path_flags(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let db = (!self.is_try_out()).then_some(("--db", &*self.db));
        let roots = self.only_roots.iter().map(|root| ("--root", &**root));
        let claude_json = self
            .is_claude_json_named
            .then_some(("--claude-json", &*self.claude_json));
        db.into_iter().chain(roots).chain(claude_json)
    }

    pub fn config_file(&self) -> PathBuf {
        self.config_dir.join(CONFIG_FILE)
    }

    /// Where `apply` keeps the files that it changes.
    pub fn backups_dir(&self) -> PathBuf {
        self.data_dir.join("backups")
    }

    /// A file to write, which need not exist.
    pub fn file_named(&self, path: &Path) -> Result<PathBuf> {
        absolute(path, &self.home)
    }

    /// The source tree that `--project` names.
    pub fn folder_named(&self, path: &Path) -> Result<PathBuf> {
        let folder = existing(path, &self.home, "--project")?;
        ensure!(
            folder.is_dir(),
            "{} is not a folder; check the path after --project",
            folder.display()
        );
        Ok(folder)
    }

    pub fn machine_name(&self) -> String {
        let host = || gethostname::gethostname().to_string_lossy().into_owned();
        self.config.machine_name.clone().unwrap_or_else(host)
    }

    /// The project that a typed path names. It need not exist, or be a path of this system.
    pub fn project_named(&self, path: &Path) -> Result<String> {
        let typed = path.to_string_lossy();
        let is_from_another_system =
            matches!(typed.as_bytes(), [b'/', ..] | [_, b':', ..]) && !path.is_absolute();
        Ok(match is_from_another_system {
            true => names::project_of(&typed),
            false => names::project_of(&absolute(path, &self.home)?.to_string_lossy()),
        })
    }
}

fn fixed_now() -> Result<Option<Time>> {
    let stated = env::var("MCP_USAGE_NOW").ok().filter(|now| !now.is_empty());
    let remedy = "MCP_USAGE_NOW is not a time; unset it, or write one like 2026-10-01T12:00:00Z";
    (stated.map(|now| Time::parse(&now).context(remedy))).transpose()
}

/// The width to fit text to, if the output has one.
pub fn output_width() -> Option<usize> {
    let stated = env::var("COLUMNS")
        .ok()
        .and_then(|width| width.parse().ok());
    let measured =
        || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    stated.or_else(measured).filter(|&width| width > 0)
}

/// Each Claude Code profile has a history of its own.
fn profile_data_dir(data_dir: &Path, claude_dir: &Path, default_dir: &Path) -> PathBuf {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let profile = real(claude_dir);
    if profile == real(default_dir) {
        return data_dir.to_owned();
    }
    let name = profile.file_name().unwrap_or_default().to_string_lossy();
    let hash = Key::of(profile.as_os_str().as_encoded_bytes()).0 as u32;
    let folder = format!("{}-{hash:08x}", name.trim_start_matches('.'));
    data_dir.join("profiles").join(folder)
}

/// Resolves `~`, `.` and `..`. A crontab, a TOML file and `--db=~/x` all leave `~` as it is.
fn absolute(path: &Path, home: &Path) -> Result<PathBuf> {
    let expanded = path
        .strip_prefix("~")
        .map_or_else(|_| path.to_owned(), |rest| home.join(rest));
    let full =
        path::absolute(expanded).with_context(|| format!("`{}` is not a path", path.display()))?;
    let mut resolved = PathBuf::new();
    for part in full.components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    Ok(resolved)
}

fn existing(path: &Path, home: &Path, flag: &str) -> Result<PathBuf> {
    let path = absolute(path, home)?;
    ensure!(
        path.exists(),
        "{} does not exist; check the path after {flag}",
        path.display()
    );
    Ok(path)
}
