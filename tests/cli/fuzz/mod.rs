//! Damaged stores of every client, from their bytes to the answers over them.
//!
//! The binary runs with overflow checks, a limit on its memory and a deadline. A short run is an
//! ordinary test; docs/reliability.md says how to start a long one.

mod mutate;
mod seeds;

use crate::home::Home;
use mutate::Mutator;
use seeds::Seed;
use std::{
    env, fs,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

const SHORT_ROUNDS: u64 = 2;
const STORES_PER_ROUND: usize = 24;
const DEADLINE: Duration = Duration::from_secs(120);
const MAX_KIB: u64 = 2 << 20;
const ANSWERS: [&[&str]; 9] = [
    &["report", "--period", "all"],
    &["summary", "--period", "all"],
    &["trends", "--period", "all"],
    &["perf", "--period", "all"],
    &["optimize", "--period", "all"],
    &["startup", "--period", "all"],
    &["dashboard", "--period", "all"],
    &["session"],
    &["status"],
];

fn number(variable: &str) -> Option<u64> {
    env::var(variable)
        .ok()
        .map(|value| value.parse().expect(variable))
}

#[test]
fn no_store_stops_a_sync_or_an_answer() {
    let (seconds, first) = (number("FUZZ_SECONDS"), number("FUZZ_ROUND").unwrap_or(0));
    let only = env::var("FUZZ_CLIENT").ok();
    for (client, seeds) in seeds::by_client() {
        assert!(!seeds.is_empty(), "no fixture is a store of {client}");
        if only.as_ref().is_some_and(|only| *only != client) {
            continue;
        }
        let (start, mut round) = (Instant::now(), first);
        while round == first
            || seconds.map_or(round < first + SHORT_ROUNDS, |seconds| {
                start.elapsed().as_secs() < seconds
            })
        {
            let home = Home::new();
            if let Err(fault) = play(&home, &seeds, round) {
                let kept = tempfile::tempdir().unwrap().keep();
                crate::home::copy_tree(&home.path, &kept);
                panic!(
                    "FUZZ_CLIENT={client} FUZZ_ROUND={round}, kept in {}: {fault}",
                    kept.display()
                );
            }
            round += 1;
        }
        eprintln!(
            "{client}: {} rounds of {STORES_PER_ROUND} stores",
            round - first
        );
    }
}

/// Syncs the starts of some damaged stores, then the whole of them, and asks every question.
fn play(home: &Home, seeds: &[Seed], round: u64) -> Result<(), String> {
    let mut mutator = Mutator::new(round, seeds);
    let mut stores = Vec::new();
    for number in 0..STORES_PER_ROUND {
        let (seed, bytes) = mutator.next_store();
        let path = home.put(
            &format!("stores/{number}/{}", seed.name),
            mutator.start_of(&bytes),
        );
        stores.push((path, bytes));
    }
    home.configure("roots = ['~/stores']");
    run(home, &["sync"])?;
    for (path, bytes) in stores {
        fs::write(path, bytes).unwrap();
    }
    run(home, &["sync"])?;
    for answer in ANSWERS {
        let format = ["text", "json"][round as usize % 2];
        run(home, &[answer, &["--no-sync", "--format", format]].concat())?;
    }
    match round % 4 {
        0 => run(home, &["sync", "--full"]),
        1 => run(home, &["merge", "usage.db", "--db", "hub.db"]),
        2 => run(
            home,
            &["prune", "--before", "2026-10-02T10:00:05Z", "--write"],
        ),
        _ if cfg!(feature = "parquet") => run(home, &["export", "out", "--anonymize"]),
        _ => Ok(()),
    }?;
    match home.json(&["status"])["is_key_index_complete"] == true {
        true => Ok(()),
        false => Err("the key index does not match the rows".to_owned()),
    }
}

fn run(home: &Home, args: &[&str]) -> Result<(), String> {
    // macOS refuses this limit, and Windows has no shell to set it.
    let script = format!("ulimit -d {MAX_KIB} 2>/dev/null; exec \"$0\" \"$@\"");
    let shell = ["-c", &script, env!("CARGO_BIN_EXE_mcp-usage")];
    let mut command = match cfg!(unix) {
        true => home.command_of("/bin/sh", &[&shell, args].concat()),
        false => home.command(args),
    };
    let mut child = command
        .stdout(Stdio::null())
        .stderr(fs::File::create(home.path.join("errors")).unwrap())
        .spawn()
        .unwrap();
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < DEADLINE {
        thread::sleep(Duration::from_millis(2));
    }
    _ = child.kill();
    let status = child.wait().unwrap();
    let errors = fs::read_to_string(home.path.join("errors")).unwrap();
    // A sync survives a parser's panic, but its message is printed all the same.
    let is_sound = status.success() || errors.contains("no session");
    match is_sound && !errors.contains("has a fault at") {
        true => Ok(()),
        false => {
            let said = errors.lines().filter(|line| !line.starts_with("warning:"));
            Err(format!(
                "{args:?} ended with {status}: {}",
                Vec::from_iter(said).join("\n")
            ))
        }
    }
}
