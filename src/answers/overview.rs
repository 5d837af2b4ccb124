//! The other analyses side by side, from one snapshot and without reading anything twice
//! that they can share.

use super::{
    optimize::{Optimization, optimize},
    report::report,
};
use crate::{
    advice::startup::{self, Source},
    model::ClientId,
    settings::Settings,
    time::Step,
    usage::{
        ActiveSession, Bill, Filter, History,
        bill::{self, Run},
        blocks::Blocks,
        causes::Explanation,
        report::{Options, Report},
        summary::{self, MachineUse, Part},
        trends::{self, Trends},
    },
};
use anyhow::Result;
use foldhash::HashSet;

pub struct Overview {
    /// Whether anything is stored at all, in any window.
    pub has_history: bool,
    pub sessions: Vec<ActiveSession>,
    pub report: Report,
    pub bill: Bill,
    pub explanation: Explanation,
    pub models: Vec<Part>,
    pub projects: Vec<Part>,
    pub machines: Vec<MachineUse>,
    /// By day.
    pub trends: Trends,
    pub startup: StartupBlock,
    pub optimization: Optimization,
}

/// The measurements of `startup`. Its recommendations are among those of `optimize`.
pub struct StartupBlock {
    pub client: ClientId,
    pub fresh_sessions: u64,
    pub size: startup::Size,
    pub sources: Vec<Source>,
    pub cost: startup::Cost,
}

pub fn overview(history: &History, filter: &Filter, settings: &Settings) -> Result<Overview> {
    let (optimization, (report, startup, trends, explanation, runs)) = history.both(
        |history| optimize(history, filter, settings),
        |history| {
            let report = report(history, filter, settings, Options::default())?;
            let runs = bill::runs(history, filter)?;
            let calls = trends::of_calls(history, filter, Step::Day)?;
            Ok((
                report,
                startup_block(history, filter, &runs)?,
                trends::with_bill(history, filter, calls, &runs)?,
                Explanation::load(history, filter, &runs)?,
                runs,
            ))
        },
    )?;
    let sessions = history.active_sessions(filter)?;
    Ok(Overview {
        has_history: !history.is_empty()?,
        bill: Bill::of(&runs),
        models: summary::by_model(history, &runs)?,
        projects: summary::by_project(&sessions, &runs),
        machines: summary::by_machine(history, filter, &sessions, &runs)?,
        sessions,
        report,
        explanation,
        trends,
        startup,
        optimization,
    })
}

fn startup_block(history: &History, filter: &Filter, runs: &[Run]) -> Result<StartupBlock> {
    let client = startup::audited_client(history, filter)?.unwrap_or_default();
    let blocks = &Blocks::load(history, filter)?;
    let own = || blocks.all.iter().filter(|block| block.client == client);
    let threads: HashSet<_> = own().map(|block| block.thread).collect();
    let fresh = Vec::from_iter(own().filter(|block| block.start.is_some()));
    let (size, names) = (startup::Size::of(&fresh), history.server_names()?);
    Ok(StartupBlock {
        fresh_sessions: fresh.len() as u64,
        sources: (size.mean)
            .map(|mean| startup::decompose(blocks, &fresh, mean, &names))
            .unwrap_or_default(),
        size,
        cost: startup::Cost::of(runs.iter().filter(|run| threads.contains(&run.thread))),
        client,
    })
}
