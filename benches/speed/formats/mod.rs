//! Times syncs of the same made-up sessions as each client's current release stores them.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;

use crate::{
    generate::{Plan, prose, uuid},
    home::{Home, PROGRAM, RUNS, median},
};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use mcp_usage::time::{DAY_MS, Time};
use serde_json::{Value, json};
use std::{fs, io::Write, path::Path};

pub const CLIENTS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "copilot"];
const PROJECT: &str = "/home/dev/shop";
/// Each with its server, if it has one, and the usual length of its result.
const TOOLS: [(Option<&str>, &str, usize); 6] = [
    (None, "glob", 500),
    (None, "glob", 500),
    (None, "webfetch", 2600),
    (Some("playwright"), "browser_snapshot", 5200),
    (Some("github"), "search_code", 2000),
    (Some("postgres"), "query", 600),
];

/// A response that makes one call.
struct Turn {
    id: String,
    at: Time,
    /// What the person said before it.
    said: Option<String>,
    thought: String,
    prompt_tokens: usize,
    cached_tokens: usize,
    output_tokens: usize,
    server: Option<&'static str>,
    tool: &'static str,
    input: Value,
    result: String,
}

struct Session {
    id: String,
    rng: Rng,
    now: Time,
    turns: usize,
    cached_tokens: usize,
    prompt_tokens: usize,
}

/// One client's store. Both methods return the bytes that they have added.
trait Format {
    fn start(&mut self, session: &Session) -> Result<usize>;
    fn append(&mut self, session: &Session, turns: &[Turn]) -> Result<usize>;
}

impl Session {
    fn new(mut rng: Rng, plan: Plan) -> Self {
        Self {
            id: uuid(&mut rng),
            now: plan.end.plus_ms(-rng.i64(DAY_MS / 8..plan.days * DAY_MS)),
            turns: 0,
            cached_tokens: 0,
            prompt_tokens: 15_000,
            rng,
        }
    }

    fn turn(&mut self) -> Turn {
        let rng = &mut self.rng;
        let (server, tool, chars) = TOOLS[rng.usize(..TOOLS.len())];
        let chars = rng.usize(chars / 3..=chars * 5 / 3);
        self.now = self.now.plus_ms(rng.i64(2000..20_000));
        let turn = Turn {
            id: uuid(rng),
            at: self.now,
            said: self.turns.is_multiple_of(9).then(|| prose(rng, 160)),
            thought: prose(rng, 400),
            prompt_tokens: self.prompt_tokens,
            cached_tokens: self.cached_tokens,
            output_tokens: rng.usize(80..600),
            server,
            tool,
            input: json!({"query": prose(rng, 40)}),
            result: prose(rng, chars),
        };
        (self.turns, self.cached_tokens) = (self.turns + 1, self.prompt_tokens);
        self.prompt_tokens += turn.output_tokens + chars / 3;
        turn
    }
}

fn append_lines(file: &Path, lines: impl IntoIterator<Item = Value>) -> Result<usize> {
    let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    fs::create_dir_all(file.parent().context("no folder")?)?;
    let mut file = fs::File::options().append(true).create(true).open(file)?;
    file.write_all(text.as_bytes())?;
    Ok(text.len())
}

pub fn run(plan: Plan, clients: &[String], gigabytes: f64, peer: Option<&Path>) -> Result<()> {
    for client in clients.iter().map(String::as_str) {
        let (home, mut rng) = (Home::empty()?, Rng::with_seed(plan.seed));
        let mut format: Box<dyn Format> = match client {
            "claude" => Box::new(claude::Transcripts::new(home.path(), &mut rng)),
            "codex" => Box::new(codex::Rollouts::new(home.path())),
            "gemini" => Box::new(gemini::Chats::new(home.path())?),
            "opencode" => Box::new(opencode::Database::new(home.path())?),
            _ => Box::new(copilot::Logs::new(home.path())),
        };
        let (mut bytes, mut calls) = (0, 0);
        let mut last = loop {
            let mut session = Session::new(rng.fork(), plan);
            bytes += format.start(&session)?;
            let count = rng.usize(plan.calls / 3..=plan.calls * 5 / 3);
            let turns = Vec::from_iter((0..count).map(|_| session.turn()));
            (bytes, calls) = (bytes + format.append(&session, &turns)?, calls + count);
            if bytes as f64 >= gigabytes * 1e9 {
                break session;
            }
        };
        println!("{client}: {calls} calls in {gigabytes} GB; medians of {RUNS} runs");
        let sync = || measure(&home, PROGRAM.as_ref(), &["sync"]);
        let mut rounds: [Vec<[f64; 3]>; 5] = Default::default();
        for _ in 0..RUNS {
            let report = [client, "daily", "--offline", "--json"];
            rounds[0].extend(peer.map(|it| measure(&home, it, &report)).transpose()?);
            home.without_db();
            rounds[1].push(sync()?);
            rounds[2].push(sync()?);
            let turn = last.turn();
            format.append(&last, &[turn])?;
            rounds[3].push(sync()?);
            rounds[4].push(measure(
                &home,
                PROGRAM.as_ref(),
                &["report", "--days", "30"],
            )?);
        }
        let count = "SELECT count(outcome) FROM tool_calls";
        let db = rusqlite::Connection::open(home.db())?;
        let stored: usize = db.query_row(count, [], |row| row.get(0))?;
        ensure!(stored == calls + RUNS, "{stored} calls were stored");
        let steps = [
            "peer",
            "first sync",
            "nothing new",
            "one call appended",
            "report",
        ];
        let of_peer = peer.map(|_| median(rounds[0].iter().map(|it| it[0]).collect()));
        for (step, runs) in steps.iter().zip(rounds).filter(|(_, it)| !it.is_empty()) {
            let [ms, cpu_ms, mib] =
                [0, 1, 2].map(|at| median(runs.iter().map(|it| it[at]).collect()));
            let ratio = of_peer.map(|peer| format!(", {:.1}x the peer's speed", peer / ms));
            println!(
                "  {step}: {ms:.0} ms, {cpu_ms:.0} ms of CPU, {mib:.0} MiB{}",
                ratio.unwrap_or_default()
            );
        }
        let share = home.db().metadata()?.len() as f64 / bytes as f64;
        println!("  database: {:.1}% of the stores", share * 100.0);
    }
    Ok(())
}

/// Milliseconds on the clock and of CPU, and peak memory in MiB.
fn measure(home: &Home, program: &Path, args: &[&str]) -> Result<[f64; 3]> {
    let program = program.to_str().context("the path is not UTF-8")?;
    let args = [&["-f", "%U %S %M", "-o", "used", program], args].concat();
    let seconds = (home.seconds_of("/usr/bin/time", &args)).context("GNU time is needed")?;
    let used = fs::read_to_string(home.path().join("used"))?;
    let used = used.split_whitespace().map(str::parse);
    let used: Vec<f64> = used.collect::<Result<_, _>>()?;
    Ok([seconds * 1e3, (used[0] + used[1]) * 1e3, used[2] / 1024.0])
}
