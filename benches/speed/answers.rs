//! Times each command, MCP tool and view on one home, in turns with the peer.

use crate::home::{Home, PROGRAM, RUNS, median, timed};
use anyhow::{Context, Result, ensure};
use mcp_usage::time::{DAY_MS, Time};
use rusqlite::Connection;
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Stdio},
    time::SystemTime,
};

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
const TOOLS: [(&str, &str); 9] = [
    ("get_mcp_usage", r#"{"period": "month"}"#),
    ("get_session_analytics", r#"{"period": "month"}"#),
    ("get_usage_trends", "{}"),
    ("get_session_stats", "{}"),
    ("analyze_perf", r#"{"window": "all"}"#),
    (
        "query_usage",
        r#"{"sql": "SELECT server, count(*) FROM tool_calls GROUP BY 1"}"#,
    ),
    ("get_startup_context_audit", "{}"),
    ("get_optimization_report", r#"{"period": "month"}"#),
    ("get_real_savings", r#"{"period": "month"}"#),
];
const VIEWS: [(&str, &str); 4] = [
    ("tool_calls", "server, sum(cost_usd)"),
    ("responses", "model, sum(cost_usd)"),
    ("server_loads", "server, count(DISTINCT session_id)"),
    ("sessions", "project, count(*)"),
];

pub fn run(home: &Home, peer: Option<&Path>) -> Result<()> {
    let (files, gigabytes) = (home.transcripts()?, home.gigabytes()?);
    let file = files.first().context("the home has no transcripts")?;
    println!(
        "{} files, {gigabytes:.3} GB; medians of {RUNS} runs",
        files.len()
    );
    let month_ago = Time::from(SystemTime::now()).plus_ms(-30 * DAY_MS);
    let since = month_ago.utc_date().replace('-', "");
    let report = ["claude", "daily", "--offline", "--json", "--since", &since];
    let (mut rounds, mut of_peer) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        of_peer.extend(
            peer.map(|peer| home.seconds_of(peer, &report))
                .transpose()?,
        );
        rounds.push(round(home, file)?);
    }
    let of_peer = peer.map(|_| median(of_peer));
    if let Some(seconds) = of_peer {
        println!("{:32}{:8.1} ms", "the peer", seconds * 1e3);
    }
    for (index, (step, _)) in rounds[0].iter().enumerate() {
        let seconds = median(rounds.iter().map(|round| round[index].1).collect());
        let ratio = of_peer.map(|peer| format!("{:7.1}x the peer's speed", peer / seconds));
        println!(
            "{step:32}{:8.1} ms{}",
            seconds * 1e3,
            ratio.unwrap_or_default()
        );
    }

    println!(
        "first sync: peak {} MiB",
        home.without_db().peak_mib(&["sync"])?
    );
    let peaks = QUESTIONS
        .iter()
        .map(|question| Ok((home.peak_mib(question)?, question[0])));
    if let Some((mib, command)) = peaks.collect::<Result<Vec<_>>>()?.iter().max() {
        println!("{command}, the largest of the rest: peak {mib} MiB");
    }
    let share = home.db().metadata()?.len() as f64 / 1e9 / gigabytes;
    println!("database: {:.1}% of the transcripts", share * 100.0);
    Ok(())
}

fn round(home: &Home, file: &Path) -> Result<Vec<(String, f64)>> {
    let mut steps = vec![
        ("first sync".to_owned(), home.first_sync()?),
        ("sync, nothing new".to_owned(), home.seconds(&["sync"])?),
        (
            "sync, one call appended".to_owned(),
            home.sync_after_append(file)?,
        ),
    ];
    for question in QUESTIONS {
        steps.push((question.join(" "), home.seconds(question)?));
    }
    steps.push(("--version".to_owned(), home.seconds(&["--version"])?));
    let status = home.path().join("status.json");
    std::fs::write(&status, json!({"transcript_path": file}).to_string())?;
    let mut line = home.command(PROGRAM, &["statusline"]);
    line.stdin(std::fs::File::open(status)?);
    steps.push((
        "statusline".to_owned(),
        timed(|| Ok(line.output().map(drop)?))?,
    ));
    let mut server = Server::start(home)?;
    for (name, arguments) in TOOLS {
        let call = json!({"name": name, "arguments": arguments.parse::<Value>()?});
        steps.push((
            format!("MCP {name}"),
            timed(|| server.ask("tools/call", call))?,
        ));
    }
    // Its input is closed first, which ends it.
    server.process.wait()?;
    for (view, columns) in VIEWS {
        let sql = format!("SELECT {columns} FROM {view} GROUP BY 1");
        let query = || {
            let conn = Connection::open(home.db())?;
            let mut select = conn.prepare(&sql)?;
            Ok(select
                .query_map([], |_| Ok(()))?
                .collect::<Result<(), _>>()?)
        };
        steps.push((format!("SQL {view}"), timed(query)?));
    }
    Ok(steps)
}

struct Server {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn start(home: &Home) -> Result<Self> {
        let mut command = home.command(PROGRAM, &["serve"]);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(process.stdout.take().context("no output")?);
        let mut server = Self { process, replies };
        let about = json!({"name": "benchmark", "version": "1"});
        server.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}),
        )?;
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(server)
    }

    fn send(&mut self, message: Value) -> Result<()> {
        let input = self.process.stdin.as_mut().context("no input")?;
        Ok(input.write_all(format!("{message}\n").as_bytes())?)
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<()> {
        self.send(
            json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params}),
        )?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let result = &line.parse::<Value>()?["result"];
        ensure!(result.is_object() && result["isError"] != true, "{line}");
        Ok(())
    }
}
