//! The home folder and the variables that say where files are. The only reader of the environment.

use anyhow::{Context, Result, ensure};
use directories::{BaseDirs, ProjectDirs};
use std::{
    env,
    path::{self, Component, Path, PathBuf},
};

/// Replaces the home folder, also on Windows, where `HOME` does not.
const HOME_VARIABLE: &str = "MCP_USAGE_HOME";
/// Stands in for the top of the file system, below which administrators keep clients' config.
const SYSTEM_ROOT_VARIABLE: &str = "MCP_USAGE_SYSTEM_ROOT";
const PROGRAM: &str = "mcp-usage";

#[derive(Clone, Default)]
pub struct Environment {
    pub home: PathBuf,
    pub current_dir: PathBuf,
    /// The system's own folders for applications' settings and caches.
    pub app_config: PathBuf,
    pub app_cache: PathBuf,
    /// This program's.
    pub config_dir: PathBuf,
    pub data_dir: PathBuf,
    /// The config files that flags name, by flag.
    pub named_files: Vec<(&'static str, PathBuf)>,
    /// What stands in for the top of the file system, if anything does.
    system_root: Option<PathBuf>,
    /// Those of the variables that move files which are set.
    variables: Vec<(&'static str, String)>,
}

impl Environment {
    /// `variables` are those that move clients' files.
    pub fn read(variables: impl IntoIterator<Item = &'static str>) -> Result<Self> {
        let mut environment = match variable(HOME_VARIABLE) {
            Some(home) => Self::at(path::absolute(home)?),
            None => {
                let no_home = "cannot tell where your home folder is; set HOME";
                let base = BaseDirs::new().context(no_home)?;
                let own = ProjectDirs::from("", "", PROGRAM).context(no_home)?;
                Self {
                    home: base.home_dir().to_owned(),
                    app_config: base.config_dir().to_owned(),
                    app_cache: base.cache_dir().to_owned(),
                    config_dir: own.config_dir().to_owned(),
                    data_dir: own.data_local_dir().to_owned(),
                    ..Self::default()
                }
            }
        };
        environment.current_dir = env::current_dir().unwrap_or_else(|_| environment.home.clone());
        if let Some(root) = variable(SYSTEM_ROOT_VARIABLE) {
            environment.system_root = Some(path::absolute(root)?);
        }
        for name in [HOME_VARIABLE, "XDG_CONFIG_HOME"]
            .into_iter()
            .chain(variables)
        {
            if environment
                .variables
                .iter()
                .all(|(known, _)| *known != name)
            {
                environment
                    .variables
                    .extend(variable(name).map(|value| (name, value)));
            }
        }
        Ok(environment)
    }

    /// A home that is laid out as on Linux, with no variables and with the system's files inside it.
    pub fn at(home: PathBuf) -> Self {
        Self {
            current_dir: home.clone(),
            app_config: home.join(".config"),
            app_cache: home.join(".cache"),
            config_dir: home.join(".config").join(PROGRAM),
            data_dir: home.join(".local/share").join(PROGRAM),
            system_root: Some(home.clone()),
            home,
            ..Self::default()
        }
    }

    /// A folder for all of the machine's users, given for Linux, macOS and Windows.
    pub fn system_folder(&self, [linux, macos, windows]: [&str; 3]) -> PathBuf {
        match &self.system_root {
            Some(root) => root.join(linux.trim_start_matches('/')),
            None if cfg!(target_os = "macos") => macos.into(),
            None if cfg!(windows) => windows.into(),
            None => linux.into(),
        }
    }

    /// The path in a variable that a client has declared.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.paths(name).into_iter().next()
    }

    /// As `path`, where several may stand with commas between them.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        let Some((_, value)) = self.variables.iter().find(|(known, _)| *known == name) else {
            return Vec::new();
        };
        let absolute = |part: &str| self.absolute(Path::new(part)).ok();
        match absolute(value).filter(|whole| !value.contains(',') || whole.exists()) {
            Some(whole) => vec![whole],
            None => value
                .split(',')
                .map(str::trim)
                .filter_map(absolute)
                .collect(),
        }
    }

    /// The variables that are set, with their paths in full. Cron would not have them.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.variables.iter().map(|&(name, _)| {
            let paths: Vec<_> = self
                .paths(name)
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            (name, paths.join(","))
        })
    }

    /// For programs that follow the XDG convention on every system.
    pub fn xdg_config(&self) -> PathBuf {
        self.path("XDG_CONFIG_HOME")
            .unwrap_or_else(|| self.home.join(".config"))
    }

    pub fn named_file(&self, flag: &str) -> Option<&Path> {
        let named = self.named_files.iter().find(|(known, _)| *known == flag);
        named.map(|(_, path)| &**path)
    }

    /// Resolves `~`, `.` and `..`. A crontab, a TOML file and quotes all leave `~` as it is.
    pub fn absolute(&self, path: &Path) -> Result<PathBuf> {
        let expanded = path
            .strip_prefix("~")
            .map_or_else(|_| path.to_owned(), |rest| self.home.join(rest));
        let full = path::absolute(expanded)
            .with_context(|| format!("`{}` is not a path", path.display()))?;
        let mut resolved = PathBuf::new();
        for part in full.components() {
            match part {
                Component::ParentDir => _ = resolved.pop(),
                other => resolved.push(other),
            }
        }
        Ok(resolved)
    }

    /// As `absolute`, for a path after `--flag` that must exist.
    pub fn existing(&self, path: &Path, flag: &str) -> Result<PathBuf> {
        let path = self.absolute(path)?;
        ensure!(
            path.exists(),
            "{} does not exist; check the path after --{flag}",
            path.display()
        );
        Ok(path)
    }
}

/// An empty one counts as not set.
pub fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty());
    value.map(|value| value.to_string_lossy().into_owned())
}

/// The lines that one screen holds, if that is known.
pub fn output_height() -> Option<usize> {
    let stated = variable("LINES").and_then(|height| height.parse().ok());
    let measured =
        || terminal_size::terminal_size_of(std::io::stdout()).map(|(_, height)| height.0.into());
    stated.or_else(measured).filter(|&height| height > 0)
}

/// The width to fit text to, if the output has one.
pub fn output_width() -> Option<usize> {
    let stated = variable("COLUMNS").and_then(|width| width.parse().ok());
    let measured =
        || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    stated.or_else(measured).filter(|&width| width > 0)
}
