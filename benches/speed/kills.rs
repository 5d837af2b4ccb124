//! Kills first syncs at random moments, and checks what they leave.

use crate::{
    generate::Plan,
    home::{Home, PROGRAM},
};
use anyhow::{Result, ensure};
use std::{fs, thread, time::Duration};

pub fn run(plan: Plan, kills: u32) -> Result<()> {
    let home = Home::new(plan)?;
    let output = |args: &[&str]| anyhow::Ok(home.command(PROGRAM, args).output()?.stdout);
    let report = || output(&["report", "--period", "all", "--no-sync", "--format", "json"]);
    let whole_run = home.first_sync()?;
    let expected = report()?;
    let mut rng = fastrand::Rng::with_seed(plan.seed);
    let (mut killed, mut databases) = (0, 0);
    while killed < kills {
        fs::remove_file(home.db())?;
        databases += 1;
        loop {
            let mut sync = home.command(PROGRAM, &["sync"]).spawn()?;
            thread::sleep(Duration::from_secs_f64(rng.f64() * whole_run));
            sync.kill()?;
            let status = sync.wait()?;
            let verdict = output(&[
                "query",
                "--no-sync",
                "--format",
                "csv",
                "PRAGMA integrity_check",
            ])?;
            ensure!(
                verdict == b"integrity_check\nok\n",
                "damaged by kill {killed}"
            );
            if status.success() {
                break;
            }
            ensure!(status.code().is_none(), "a sync failed after kill {killed}");
            killed += 1;
        }
        ensure!(report()? == expected, "another report after kill {killed}");
    }
    let gb = home.gigabytes()?;
    println!(
        "{killed} kills while filling {databases} databases from {gb:.2} GB: all sound, all reports the same"
    );
    Ok(())
}
