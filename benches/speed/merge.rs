//! How a merge's time and memory grow with the other database.

use super::{Home, Plan, RUNS, compare, median, write_home};
use anyhow::Result;
use mcp_usage::time::DAY_MS;
use rusqlite::Connection;
use std::fs;
use tempfile::TempDir;

const STEP_CALLS: usize = 100_000;

pub fn small_and_large(plan: Plan) -> Result<()> {
    let other = Home(TempDir::new()?);
    // A month at a time, so that only one month's transcripts are on disk.
    let add_month = |month: i64| {
        let plan = Plan {
            seed: plan.seed + month as u64,
            sessions: STEP_CALLS / plan.calls,
            end: plan.end.plus_ms((month - 9) * 31 * DAY_MS),
            has_ballast: false,
            ..plan
        };
        write_home(other.0.path(), plan)?;
        other.seconds(&["sync"])?;
        anyhow::Ok(fs::remove_dir_all(other.projects())?)
    };
    println!("merges into an empty database; medians of {RUNS} runs");
    add_month(0)?;
    let small = time_merge(&other)?;
    (1..10).try_for_each(add_month)?;
    compare("merge, large / small", time_merge(&other)?, small);
    Ok(())
}

fn time_merge(other: &Home) -> Result<f64> {
    let (program, path) = (env!("CARGO_BIN_EXE_mcp-usage"), other.db());
    let args = [
        "-f",
        "%M",
        "-o",
        "kib",
        program,
        "merge",
        &path.to_string_lossy(),
    ];
    let mut peak_kib: u64 = 0;
    let seconds = median(|| {
        let hub = Home(TempDir::new()?);
        let seconds = hub.seconds_of("/usr/bin/time", &args)?;
        peak_kib = peak_kib.max(
            fs::read_to_string(hub.0.path().join("kib"))?
                .trim()
                .parse()?,
        );
        Ok(seconds)
    })?;
    let count = "SELECT (SELECT count(*) FROM tool_calls), (SELECT count(*) FROM responses)";
    let (calls, responses): (u64, u64) =
        Connection::open(&path)?.query_row(count, [], |row| row.try_into())?;
    println!(
        "{calls} calls, {responses} responses, {} MB: {seconds:.2} s, peak {} MiB",
        path.metadata()?.len() / 1_000_000,
        peak_kib / 1024
    );
    Ok(seconds)
}
