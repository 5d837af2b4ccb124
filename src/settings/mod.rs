//! Paths, clock and the user's `config.toml`, resolved once and passed down.

mod aliases;
mod program;
mod user_config;

pub use aliases::Aliases;
pub use program::Program;
pub use user_config::UserConfig;

use crate::{
    clients,
    environment::{self, Environment},
    model::Key,
    time::Time,
};
use anyhow::{Context, Result, ensure};
use std::{
    path::{Path, PathBuf},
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
    /// Clients' config files, by flag.
    pub named_files: Vec<(&'static str, PathBuf)>,
}

#[derive(Clone)]
pub struct Settings {
    fixed_now: Option<Time>,
    pub env: Environment,
    /// This profile's own folder for data.
    pub data_dir: PathBuf,
    pub db: PathBuf,
    /// Holds the database of a try-out, and goes when the program ends.
    scratch: Option<Arc<TempDir>>,
    /// When not empty, the only folders to read transcripts from.
    pub only_roots: Vec<PathBuf>,
    pub config: Arc<UserConfig>,
}

impl Settings {
    pub fn resolve(overrides: Overrides) -> Result<Self> {
        let mut env = Environment::read(
            clients::ALL
                .iter()
                .flat_map(|client| client.info().variables)
                .copied(),
        )?;
        for (flag, file) in overrides.named_files {
            env.named_files.push((flag, env.existing(&file, flag)?));
        }
        let profile = clients::ALL.iter().find_map(|client| client.profile(&env));
        let data_dir = profile.map_or_else(
            || env.data_dir.clone(),
            |profile| profile_data_dir(&env, &profile),
        );
        let named_db = overrides
            .db
            .or(environment::variable("MCP_USAGE_DB").map(PathBuf::from));
        let is_try_out = named_db.is_none() && !overrides.roots.is_empty();
        let scratch = is_try_out.then(TempDir::new).transpose()?;
        let db = match named_db {
            Some(db) => env.absolute(&db)?,
            None => scratch
                .as_ref()
                .map_or(&*data_dir, TempDir::path)
                .join(DATABASE_FILE),
        };
        Ok(Self {
            fixed_now: fixed_now()?,
            config: UserConfig::read(&env)?.into(),
            only_roots: overrides
                .roots
                .iter()
                .map(|root| env.existing(root, "root"))
                .collect::<Result<_>>()?,
            env,
            data_dir,
            db,
            scratch: scratch.map(Arc::new),
        })
    }

    #[cfg(test)]
    pub fn at(home: PathBuf) -> Self {
        let env = Environment::at(home);
        let (data_dir, config) = (env.data_dir.clone(), UserConfig::empty().into());
        Self {
            fixed_now: None,
            db: data_dir.join(DATABASE_FILE),
            env,
            data_dir,
            scratch: None,
            only_roots: Vec::new(),
            config,
        }
    }

    /// With `config.toml` as it is now, for a process that outlives edits to it.
    pub fn reread(&self) -> Result<Self> {
        Ok(Self {
            config: UserConfig::read(&self.env)?.into(),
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

    /// The flags that give these paths again, together with the environment's variables.
    pub fn path_flags(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let db = (!self.is_try_out()).then_some(("db", &*self.db));
        let roots = self.only_roots.iter().map(|root| ("root", &**root));
        let files = self
            .env
            .named_files
            .iter()
            .map(|(flag, file)| (*flag, &**file));
        db.into_iter().chain(roots).chain(files)
    }

    pub fn config_file(&self) -> PathBuf {
        self.env.config_dir.join(CONFIG_FILE)
    }

    /// Where `apply` keeps the files that it changes.
    pub fn backups_dir(&self) -> PathBuf {
        self.data_dir.join("backups")
    }

    /// Where `statusline` keeps how far it has read each session.
    pub fn status_line_dir(&self) -> PathBuf {
        self.data_dir.join("statusline")
    }

    pub fn default_dashboard(&self) -> PathBuf {
        self.data_dir.join("dashboard.html")
    }

    /// The source tree that `--project` names.
    pub fn folder_named(&self, path: &Path) -> Result<PathBuf> {
        let folder = self.env.existing(path, "project")?;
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
            true => clients::project_of(&typed),
            false => clients::project_of(&self.env.absolute(path)?.to_string_lossy()),
        })
    }
}

fn fixed_now() -> Result<Option<Time>> {
    let remedy = "MCP_USAGE_NOW is not a time; unset it, or write one like 2026-10-01T12:00:00Z";
    (environment::variable("MCP_USAGE_NOW").map(|now| Time::parse(&now).context(remedy)))
        .transpose()
}

/// Each of a client's profiles has a history of its own.
fn profile_data_dir(env: &Environment, profile: &Path) -> PathBuf {
    let name = profile.file_name().unwrap_or_default().to_string_lossy();
    let hash = Key::of(profile.as_os_str().as_encoded_bytes()).0 as u32;
    env.data_dir
        .join("profiles")
        .join(format!("{}-{hash:08x}", name.trim_start_matches('.')))
}
