//! Times the release binary on generated homes: `cargo bench -- [--gb N] [--seed N] [--peer CCUSAGE]`.

mod generate;
mod kills;
mod merge;

use anyhow::{Result, ensure};
use clap::Parser;
use generate::{Plan, write_home};
use mcp_usage::time::{DAY_MS, Time};
use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Instant, SystemTime},
};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_mcp-usage");
const RUNS: usize = 7;
const SESSIONS_PER_GB: f64 = 2300.0;
const QUESTIONS: [&[&str]; 10] = [
    &["report", "--days", "30"],
    &["summary", "--days", "30"],
    &["trends"],
    &["perf", "--days", "30"],
    &["session"],
    &["status"],
    &["startup"],
    &["optimize", "--days", "30"],
    &["savings", "--days", "30"],
    &["dashboard"],
];

#[derive(Parser)]
struct Options {
    /// About how large the main home is
    #[arg(long, default_value_t = 1.0)]
    gb: f64,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// ccusage's native binary, to give each time as a ratio to its report
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Write the demo home to this folder instead
    #[arg(long)]
    demo: Option<PathBuf>,
    /// Time merges of 100,000 and of 1,000,000 calls instead; needs GNU time
    #[arg(long)]
    merge: bool,
    /// Kill this many first syncs at random moments instead, and check what they leave
    #[arg(long)]
    kills: Option<u32>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

struct Home(TempDir);

impl Home {
    fn new(plan: Plan) -> Result<(Self, u64)> {
        let home = Self(TempDir::new()?);
        let bytes = write_home(home.0.path(), plan)?;
        Ok((home, bytes))
    }

    fn projects(&self) -> PathBuf {
        self.0.path().join(".claude/projects")
    }

    fn db(&self) -> PathBuf {
        self.0.path().join("usage.db")
    }

    fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .args(args)
            .env_clear()
            .env("HOME", self.0.path())
            .env("MCP_USAGE_DB", self.db());
        command.current_dir(self.0.path());
        command
    }

    fn seconds_of(&self, program: impl AsRef<Path>, args: &[&str]) -> Result<f64> {
        let mut command = self.command(program, args);
        command.stdout(Stdio::null());
        let start = Instant::now();
        ensure!(command.status()?.success(), "{args:?} failed");
        Ok(start.elapsed().as_secs_f64())
    }

    fn seconds(&self, args: &[&str]) -> Result<f64> {
        self.seconds_of(PROGRAM, args)
    }

    fn first_sync(&self) -> Result<f64> {
        _ = fs::remove_file(self.db());
        self.seconds(&["sync"])
    }

    fn transcripts(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for project in fs::read_dir(self.projects())? {
            for file in fs::read_dir(project?.path())? {
                files.push(file?.path());
            }
        }
        Ok(files)
    }

    fn sync_after_append(&self, file: &Path) -> Result<f64> {
        let line =
            r#"{"type":"user","timestamp":"2026-10-02T10:00:00.000Z","message":{"content":"go"}}"#;
        writeln!(fs::File::options().append(true).open(file)?, "{line}")?;
        self.seconds(&["sync"])
    }
}

fn median(mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut seconds = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[RUNS / 2])
}

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(folder) = &options.demo {
        let end = Time::parse("2026-10-01T12:00:00Z").unwrap_or_default();
        write_home(
            folder,
            Plan {
                seed: 4,
                sessions: 26,
                calls: 12,
                end,
                days: 28,
                has_ballast: false,
            },
        )?;
        return Ok(());
    }
    let sessions = (options.gb * SESSIONS_PER_GB) as usize;
    let plan = Plan {
        seed: options.seed,
        sessions,
        calls: 65,
        end: SystemTime::now().into(),
        days: 28,
        has_ballast: true,
    };
    if let Some(kills) = options.kills {
        return kills::run(plan, kills);
    }
    if options.merge {
        return merge::small_and_large(plan);
    }
    commands(plan, options.peer.as_deref())?;
    a_year_of_history(plan)?;
    one_large_file(plan)?;
    many_small_files(plan)
}

fn commands(plan: Plan, peer: Option<&Path>) -> Result<()> {
    let (home, bytes) = Home::new(plan)?;
    println!(
        "{} files, {:.2} GB; medians of {RUNS} runs",
        plan.sessions,
        bytes as f64 / 1e9
    );
    let peer = peer
        .map(|peer| median(|| home.seconds_of(peer, &["claude", "daily", "--offline", "--json"])))
        .transpose()?;
    let show = |step: &str, seconds: f64| {
        let ratio = peer.map(|peer| format!("{:7.1}x the peer's speed", peer / seconds));
        println!(
            "{step:28}{:8.1} ms{}",
            seconds * 1e3,
            ratio.unwrap_or_default()
        );
    };
    show("first sync", median(|| home.first_sync())?);
    show("sync, nothing new", median(|| home.seconds(&["sync"]))?);
    let file = &home.transcripts()?[0];
    show(
        "sync, one line appended",
        median(|| home.sync_after_append(file))?,
    );
    for question in QUESTIONS {
        show(&question.join(" "), median(|| home.seconds(question))?);
    }
    println!(
        "database: {:.1}% of the transcripts",
        home.db().metadata()?.len() as f64 / bytes as f64 * 100.0
    );
    Ok(())
}

fn compare(what: &str, seconds: f64, baseline: f64) {
    println!(
        "{what}: {:.2} ({:.1} ms / {:.1} ms)",
        seconds / baseline,
        seconds * 1e3,
        baseline * 1e3
    );
}

fn a_year_of_history(plan: Plan) -> Result<()> {
    let plan = Plan {
        has_ballast: false,
        ..plan
    };
    let ((month, _), year) = (Home::new(plan)?, Home(TempDir::new()?));
    for months_ago in (0..12).rev() {
        _ = fs::remove_dir_all(year.projects());
        let end = plan.end.plus_ms(-months_ago * 31 * DAY_MS);
        write_home(
            year.0.path(),
            Plan {
                seed: plan.seed + months_ago as u64,
                end,
                ..plan
            },
        )?;
        year.seconds(&["sync"])?;
    }
    let report = |home: &Home| median(|| home.seconds(QUESTIONS[0]));
    compare(
        "30-day report, a year of history / that month alone",
        report(&year)?,
        report(&month)?,
    );
    Ok(())
}

fn one_large_file(plan: Plan) -> Result<()> {
    let append = |calls| {
        let (home, _) = Home::new(Plan {
            sessions: 1,
            calls,
            ..plan
        })?;
        let file = &home.transcripts()?[0];
        home.first_sync()?;
        anyhow::Ok((
            median(|| home.sync_after_append(file))?,
            file.metadata()?.len(),
        ))
    };
    let ((large, bytes), (small, _)) = (append(plan.sessions * plan.calls)?, append(plan.calls)?);
    compare(
        &format!(
            "append, to a {:.2} GB file / a small one",
            bytes as f64 / 1e9
        ),
        large,
        small,
    );
    Ok(())
}

fn many_small_files(plan: Plan) -> Result<()> {
    let (home, _) = Home::new(Plan {
        sessions: 50_000,
        calls: 1,
        has_ballast: false,
        ..plan
    })?;
    home.first_sync()?;
    let find = median(|| home.seconds_of("/usr/bin/find", &[".claude", "-newer", "usage.db"]))?;
    compare(
        "idle sync of 50,000 files / find",
        median(|| home.seconds(&["sync"]))?,
        find,
    );
    Ok(())
}
