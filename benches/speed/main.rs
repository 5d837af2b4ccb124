//! Times the release binary on generated homes: `cargo bench -- [--gb N] [--seed N] [--peer CCUSAGE]`.

mod answers;
mod formats;
mod generate;
mod growth;
mod home;
mod kills;

use anyhow::Result;
use clap::Parser;
use generate::{Plan, write_home};
use home::Home;
use mcp_usage::time::Time;
use std::{path::PathBuf, time::SystemTime};

const SESSIONS_PER_GB: f64 = 2300.0;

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
    /// Time a copy of this home's transcripts instead of generated ones
    #[arg(long)]
    home: Option<PathBuf>,
    /// Time first syncs of the main home and of one ten times as large instead
    #[arg(long)]
    tenfold: bool,
    /// Write the demo home to this folder instead
    #[arg(long)]
    demo: Option<PathBuf>,
    /// Time merges of 100,000 and of 1,000,000 calls instead
    #[arg(long)]
    merge: bool,
    /// Kill this many first syncs at random moments instead, and check what they leave
    #[arg(long)]
    kills: Option<u32>,
    /// Time these clients' current formats instead, each in a store of this size
    #[arg(long, num_args = 0.., value_parser = formats::CLIENTS, default_missing_values = formats::CLIENTS)]
    formats: Vec<String>,
    /// Time the upgrade of a million calls that this binary of an earlier release stored instead
    #[arg(long, value_name = "BINARY")]
    upgrade: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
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
        return growth::merges(plan);
    }
    if let Some(earlier) = options.upgrade {
        return growth::upgrade(plan, &std::path::absolute(earlier)?);
    }
    if options.tenfold {
        return growth::ten_times_the_transcripts(plan);
    }
    let peer = options.peer.map(std::path::absolute).transpose()?;
    if !options.formats.is_empty() {
        return formats::run(plan, &options.formats, options.gb, peer.as_deref());
    }
    if let Some(home) = &options.home {
        return answers::run(&Home::copy_of(home)?, peer.as_deref());
    }
    answers::run(&Home::new(plan)?, peer.as_deref())?;
    growth::a_year_of_history(plan)?;
    growth::one_large_file(plan)?;
    growth::many_small_files(plan)
}
