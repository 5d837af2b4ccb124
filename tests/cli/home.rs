//! A scratch home, and the binary running in it with no other environment.

use serde_json::Value;
use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    io::Write,
    path::{MAIN_SEPARATOR_STR, Path, PathBuf},
    process::{Command, Stdio},
};
use tempfile::TempDir;

/// The clock of every test: the evening of the day that `lines::AT` is on.
pub const NOW: &str = "2026-10-02T20:00:00Z";

pub struct Home {
    _folder: TempDir,
    pub path: PathBuf,
    pub env: BTreeMap<&'static str, OsString>,
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Home {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let path = dunce::canonicalize(folder.path()).unwrap();
        let mut env = BTreeMap::from([
            ("HOME", path.clone().into()),
            ("MCP_USAGE_DB", path.join("usage.db").into()),
            ("MCP_USAGE_SYSTEM_ROOT", path.clone().into()),
            ("MCP_USAGE_NOW", NOW.into()),
            ("TZ", "UTC".into()),
            ("COLUMNS", "80".into()),
        ]);
        if cfg!(windows) {
            // `HOME` moves nothing there, and these have no defaults.
            env.insert("MCP_USAGE_HOME", path.clone().into());
            for name in ["PATH", "SystemRoot", "TEMP", "TMP"] {
                env.extend(std::env::var_os(name).map(|value| (name, value)));
            }
        }
        Self {
            _folder: folder,
            path,
            env,
        }
    }

    /// A copy of `fixtures/<name>`.
    pub fn from_fixture(name: &str) -> Self {
        let home = Self::new();
        copy_tree(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("fixtures")
                .join(name),
            &home.path,
        );
        home
    }

    pub fn db(&self) -> PathBuf {
        self.path.join("usage.db")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.join(if cfg!(target_os = "macos") {
            "Library/Application Support/mcp-usage"
        } else {
            ".local/share/mcp-usage"
        })
    }

    /// A path under the home, with the system's separators.
    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name.replace('/', MAIN_SEPARATOR_STR))
    }

    /// Writes a file under the home.
    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Makes a symbolic link under the home. Windows asks for Developer Mode or an administrator.
    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        let link = self.join(name);
        let target = PathBuf::from_iter(target.as_ref().components());
        #[cfg(unix)]
        std::os::unix::fs::symlink(target, &link).unwrap();
        #[cfg(windows)]
        match link.with_file_name("").join(&target).is_dir() {
            true => std::os::windows::fs::symlink_dir(target, &link).unwrap(),
            false => std::os::windows::fs::symlink_file(target, &link).unwrap(),
        }
        assert!(link.is_symlink(), "this system makes no symbolic links");
    }

    /// Writes mcp-usage's own `config.toml`.
    pub fn configure(&self, content: impl AsRef<[u8]>) {
        self.put_config("config.toml", content);
    }

    /// Writes a file in mcp-usage's config folder.
    pub fn put_config(&self, name: &str, content: impl AsRef<[u8]>) {
        let folder = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".config"
        };
        self.put(&format!("{folder}/mcp-usage/{name}"), content);
    }

    /// Writes a Claude Code transcript.
    pub fn log(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        self.put(&log_name(name), content)
    }

    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut file = fs::File::options()
            .append(true)
            .open(self.path.join(log_name(name)))
            .unwrap();
        file.write_all(content.as_ref()).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_mcp-usage"), args)
    }

    pub fn command_of(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(args)
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.path)
            .stdin(Stdio::null());
        command
    }

    pub fn output(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// Text or JSON with the home's path as `~`, and `/` in the paths below it.
    pub fn shorten(&self, text: &str) -> String {
        let home = self.path.to_str().unwrap();
        if !cfg!(windows) {
            return text.replace(home, "~");
        }
        let mut text = text.to_owned();
        // As JSON has it, as Windows does, and as the database does.
        for separator in [r"\\", r"\", "/"] {
            let spelling = home.replace('\\', separator);
            let mut parts = text.split(&spelling);
            let mut short = parts.next().unwrap().to_owned();
            for part in parts {
                let (path, rest) = part.split_at(part.find([' ', '"', '\n']).unwrap_or(part.len()));
                short += &format!("~{}{rest}", path.replace(separator, "/"));
            }
            text = short;
        }
        text
    }

    /// What a run that must succeed prints, with the home's path as `~`.
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert_eq!(output.code, Some(0), "{args:?}: {}", output.stderr);
        self.shorten(&output.stdout)
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[args, &["--format", "json"]].concat())).unwrap()
    }

    /// The one line that a run prints as it fails with `code`.
    pub fn error(&self, args: &[&str], code: i32) -> String {
        let output = self.output(args);
        assert_eq!(output.code, Some(code), "{args:?}: {}", output.stderr);
        assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
        self.shorten(&output.stderr)
    }

    /// The report of all history.
    pub fn report(&self) -> Value {
        self.json(&["report", "--period", "all"])
    }

    /// A server's record in the report of all history; null if it has none.
    pub fn server(&self, name: &str) -> Value {
        let report = self.report();
        let mut records = report["records"].as_array().unwrap().iter();
        records
            .find(|record| record["server"] == name)
            .cloned()
            .unwrap_or_default()
    }

    pub fn query(&self, sql: &str) -> Value {
        self.json(&["query", sql])["rows"].take()
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// A path as the database and shell commands spell it.
pub fn with_slashes(path: impl AsRef<Path>) -> String {
    path.as_ref()
        .to_str()
        .unwrap()
        .replace(MAIN_SEPARATOR_STR, "/")
}

fn log_name(name: &str) -> String {
    format!(".claude/projects/app/{name}.jsonl")
}

pub fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_tree(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// Asserts that only its owner may use a file or folder. Windows has no modes.
#[track_caller]
pub fn assert_private(path: &Path) {
    assert!(path.exists(), "{path:?}");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
        if path.is_dir() { 0o700 } else { 0o600 }
    );
}

/// Asserts that `actual` has each of `expected`'s keys, with that value.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(actual.get(key), Some(value), "`{key}` of {actual:#}");
    }
}

/// Asserts that one of the answer's warnings holds `text`.
#[track_caller]
pub fn assert_warns(answer: &Value, text: &str) {
    let warnings = answer["warnings"].as_array().unwrap();
    let says_it = |warning: &Value| warning.as_str().unwrap().contains(text);
    assert!(warnings.iter().any(says_it), "no `{text}` in {warnings:?}");
}
