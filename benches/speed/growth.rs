//! How time and memory grow with the transcripts, the history and the number of files.

use crate::{
    generate::Plan,
    home::{Home, compare},
};
use anyhow::Result;
use mcp_usage::time::DAY_MS;
use std::path::Path;

const MERGED_CALLS: usize = 100_000;

/// The plan as it would have been some months earlier, without the bytes that nothing reads.
fn months_ago(plan: Plan, months: u32) -> Plan {
    Plan {
        seed: plan.seed + u64::from(months),
        end: plan.end.plus_ms(-i64::from(months) * 31 * DAY_MS),
        has_ballast: false,
        ..plan
    }
}

fn with_history(plan: Plan, months: u32) -> Result<Home> {
    let home = Home::empty()?;
    for month in (0..months).rev() {
        home.live_through(months_ago(plan, month))?;
    }
    Ok(home)
}

pub fn a_year_of_history(plan: Plan) -> Result<()> {
    let (year, month) = (with_history(plan, 12)?, with_history(plan, 1)?);
    let report = ["report", "--days", "30"];
    compare(
        "30-day report, a year of history / that month alone",
        || year.seconds(&report),
        || month.seconds(&report),
    )
}

pub fn one_large_file(plan: Plan) -> Result<()> {
    let synced = |calls| {
        let home = Home::new(Plan {
            sessions: 1,
            calls,
            ..plan
        })?;
        home.first_sync()?;
        anyhow::Ok((home.transcripts()?.remove(0), home))
    };
    let ((large_file, large), (small_file, small)) =
        (synced(plan.sessions * plan.calls)?, synced(plan.calls)?);
    compare(
        &format!(
            "append, to a {:.2} GB file / a small one",
            large.gigabytes()?
        ),
        || large.sync_after_append(&large_file),
        || small.sync_after_append(&small_file),
    )
}

pub fn many_small_files(plan: Plan) -> Result<()> {
    let home = Home::new(Plan {
        sessions: 50_000,
        calls: 1,
        has_ballast: false,
        ..plan
    })?;
    home.first_sync()?;
    compare(
        "idle sync of 50,000 files / find",
        || home.seconds(&["sync"]),
        || home.seconds_of("/usr/bin/find", &[".claude", "-newer", "usage.db"]),
    )
}

pub fn ten_times_the_transcripts(plan: Plan) -> Result<()> {
    let large = Home::new(Plan {
        sessions: 10 * plan.sessions,
        ..plan
    })?;
    let small = Home::new(plan)?;
    for home in [&small, &large] {
        let peak = home.without_db().peak_mib(&["sync"])?;
        println!("first sync of {:.2} GB: peak {peak} MiB", home.gigabytes()?);
    }
    compare(
        "first sync, large / small",
        || large.first_sync(),
        || small.first_sync(),
    )
}

pub fn merges(plan: Plan) -> Result<()> {
    let plan = Plan {
        sessions: MERGED_CALLS / plan.calls,
        ..plan
    };
    let (large, small) = (with_history(plan, 10)?, with_history(plan, 1)?);
    let [large, small] = [&large, &small].map(|home| home.db().display().to_string());
    for (db, calls) in [(&small, MERGED_CALLS), (&large, 10 * MERGED_CALLS)] {
        let peak = Home::empty()?.peak_mib(&["merge", db])?;
        println!("merge of about {calls} calls: peak {peak} MiB");
    }
    let merge = |db: &str| Home::empty()?.seconds(&["merge", db]);
    compare("merge, large / small", || merge(&large), || merge(&small))
}

/// The transcripts are gone by then, or the sync would read them again with today's parser too.
pub fn upgrade(plan: Plan, earlier: &Path) -> Result<()> {
    let home = Home::new(Plan {
        sessions: 10 * MERGED_CALLS / plan.calls,
        ..plan
    })?;
    let first_sync = home.seconds_of(earlier, &["sync"])?;
    std::fs::remove_dir_all(home.path().join(".claude/projects"))?;
    let seconds = home.seconds(&["sync"])?;
    println!(
        "upgrade / that release's first sync: {:.2} ({seconds:.1} s / {first_sync:.1} s)",
        seconds / first_sync
    );
    Ok(())
}
