//! A scratch home, and timing programs in it.

use crate::generate::{Plan, write_home};
use anyhow::{Context, Result, ensure};
use mcp_usage::time::Time;
use serde_json::json;
use std::{
    ffi::OsStr,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Instant, SystemTime},
};
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_mcp-usage");
pub const RUNS: usize = 7;

pub struct Home(TempDir);

impl Home {
    pub fn empty() -> Result<Self> {
        Ok(Self(TempDir::new()?))
    }

    pub fn new(plan: Plan) -> Result<Self> {
        let home = Self::empty()?;
        write_home(home.path(), plan)?;
        Ok(home)
    }

    /// Only the copy is read and written.
    pub fn copy_of(other: &Path) -> Result<Self> {
        let home = Self::empty()?;
        let config = Some(other.join(".claude.json")).filter(|config| config.exists());
        for file in transcripts_in(other)?.into_iter().chain(config) {
            let copy = home.path().join(file.strip_prefix(other)?);
            fs::create_dir_all(copy.parent().context("no folder")?)?;
            fs::copy(file, copy)?;
        }
        Ok(home)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn db(&self) -> PathBuf {
        self.path().join("usage.db")
    }

    pub fn transcripts(&self) -> Result<Vec<PathBuf>> {
        transcripts_in(self.path())
    }

    pub fn gigabytes(&self) -> Result<f64> {
        let size = |file: &PathBuf| Ok(file.metadata()?.len() as f64 / 1e9);
        self.transcripts()?.iter().map(size).sum()
    }

    /// Replaces the transcripts by those of `plan`, and adds them to the database.
    pub fn live_through(&self, plan: Plan) -> Result<()> {
        _ = fs::remove_dir_all(self.path().join(".claude/projects"));
        write_home(self.path(), plan)?;
        self.seconds(&["sync"]).map(drop)
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(self.path()).env_clear();
        command
            .env("HOME", self.path())
            .env("MCP_USAGE_SYSTEM_ROOT", self.path())
            .env("TZ", "UTC")
            .env("MCP_USAGE_DB", self.db());
        command
    }

    pub fn seconds_of(&self, program: impl AsRef<Path>, args: &[&str]) -> Result<f64> {
        let mut command = self.command(program, args);
        command.stdout(Stdio::null());
        timed(|| {
            ensure!(command.status()?.success(), "{args:?} failed");
            Ok(())
        })
    }

    pub fn seconds(&self, args: &[&str]) -> Result<f64> {
        self.seconds_of(PROGRAM, args)
    }

    pub fn peak_mib(&self, args: &[&str]) -> Result<u64> {
        let args = [&["-f", "%M", "-o", "peak", PROGRAM], args].concat();
        self.seconds_of("/usr/bin/time", &args)
            .context("GNU time is needed")?;
        let kib: u64 = fs::read_to_string(self.path().join("peak"))?
            .trim()
            .parse()?;
        Ok(kib / 1024)
    }

    pub fn without_db(&self) -> &Self {
        _ = fs::remove_file(self.db());
        self
    }

    pub fn first_sync(&self) -> Result<f64> {
        self.without_db().seconds(&["sync"])
    }

    pub fn sync_after_append(&self, file: &Path) -> Result<f64> {
        let (id, session) = (
            fastrand::u64(..).to_string(),
            file.file_stem().and_then(OsStr::to_str),
        );
        let call = json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": "mcp__github__search_code", "input": {}});
        let usage = json!({"input_tokens": 9000, "output_tokens": 90});
        let message = json!({"id": format!("msg_{id}"), "model": "claude-opus-5", "content": [call], "usage": usage});
        let now = Time::from(SystemTime::now()).to_string();
        let line = json!({"type": "assistant", "sessionId": session, "timestamp": now, "requestId": id, "message": message});
        writeln!(fs::File::options().append(true).open(file)?, "{line}")?;
        self.seconds(&["sync"])
    }
}

fn transcripts_in(home: &Path) -> Result<Vec<PathBuf>> {
    let mut walk = ignore::WalkBuilder::new(home.join(".claude/projects"));
    let paths = walk
        .standard_filters(false)
        .build()
        .map(|entry| Ok(entry?.into_path()));
    let mut files = paths.collect::<Result<Vec<_>>>()?;
    files.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "jsonl")
    });
    Ok(files)
}

pub fn timed(run: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    run()?;
    Ok(start.elapsed().as_secs_f64())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Times the two in turns, so that a busy moment slows both, and prints the ratio of their medians.
pub fn compare(
    what: &str,
    run: impl Fn() -> Result<f64>,
    baseline: impl Fn() -> Result<f64>,
) -> Result<()> {
    let pairs = (0..RUNS).map(|_| Ok((run()?, baseline()?)));
    let (ours, theirs) = pairs.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let (ms, baseline_ms) = (median(ours) * 1e3, median(theirs) * 1e3);
    println!(
        "{what}: {:.2} ({ms:.1} ms / {baseline_ms:.1} ms)",
        ms / baseline_ms
    );
    Ok(())
}
