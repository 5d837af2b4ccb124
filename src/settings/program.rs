//! How a hook or a scheduler runs this program. Neither has the shell's variables or its `PATH`.

use super::Settings;
use crate::{environment, files};
use std::{
    env, io,
    path::{Path, PathBuf},
};

/// Where npx, pnpm dlx, yarn dlx, bunx, uvx and `pipx run` unpack what they will delete again.
const RUNNER_CACHES: [&str; 11] = [
    "/_npx/",
    "/dlx/",
    "/dlx-",
    "/bunx-",
    "/archive-v",
    "/environments-v",
    "/.cache/uv/",
    "/pipx/.cache/",
    "/.cache/pipx/",
    "/pipx/cache/",
    "/caches/pipx/",
];

pub struct Program {
    /// One that lasts.
    pub path: PathBuf,
    /// This program, if it runs from a package runner's cache, and `path` is for a copy of it.
    pub temporary: Option<PathBuf>,
}

impl Program {
    pub fn find(settings: &Settings) -> io::Result<Self> {
        let running = dunce::canonicalize(env::current_exe()?)?;
        let name = running.file_name().unwrap_or_default();
        if is_temporary(&running) {
            return Ok(Self {
                path: settings.env.data_dir.join("bin").join(name),
                temporary: Some(running),
            });
        }
        // A link on the `PATH` outlasts the versioned folder that it leads to.
        let folders = environment::variable("PATH").unwrap_or_default();
        let mut links = env::split_paths(&folders)
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join(name));
        let link = links.find(|link| {
            !is_temporary(link) && same_file::is_same_file(link, &running).unwrap_or(false)
        });
        Ok(Self {
            path: link.unwrap_or(running),
            temporary: None,
        })
    }

    /// Puts a temporary program where it lasts, unless it is there already.
    pub fn keep(&self) -> io::Result<()> {
        let Some(running) = &self.temporary else {
            return Ok(());
        };
        let status = running.metadata()?;
        if self
            .path
            .metadata()
            .is_ok_and(|copy| copy.len() == status.len())
        {
            return Ok(());
        }
        files::create_private_folder(&self.path.with_file_name(""))?;
        let copy = files::Draft::with_content(&self.path, files::open(running)?)?;
        std::fs::set_permissions(copy.path(), status.permissions())?;
        copy.commit()
    }

    /// Its arguments for `subcommand`, with every path spelt out.
    pub fn arguments(settings: &Settings, subcommand: &str) -> Vec<String> {
        let flags = settings
            .path_flags()
            .flat_map(|(name, path)| [format!("--{name}"), shown(path)]);
        std::iter::once(subcommand.to_owned())
            .chain(flags)
            .collect()
    }

    /// A line for a POSIX shell, which is also what clients run hooks in on Windows.
    pub fn command(&self, settings: &Settings, subcommand: &str) -> String {
        let quoted = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
        let variables = settings
            .env
            .variables()
            .map(|(name, value)| format!("{name}={}", quoted(&shown(value.as_ref()))));
        let words = std::iter::once(shown(&self.path)).chain(Self::arguments(settings, subcommand));
        Vec::from_iter(variables.chain(words.map(|word| quoted(&word)))).join(" ")
    }

    /// An hourly sync. Cron turns a bare `%` into a line break, and takes the backslash off an escaped one.
    pub fn crontab(&self, settings: &Settings) -> String {
        format!(
            "17 * * * * {}",
            self.command(settings, "sync").replace('%', "\\%")
        )
    }
}

fn shown(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) {
        path.replace('\\', "/")
    } else {
        path.into_owned()
    }
}

fn is_temporary(program: &Path) -> bool {
    let path = shown(program).to_lowercase();
    RUNNER_CACHES.iter().any(|cache| path.contains(cache))
}
