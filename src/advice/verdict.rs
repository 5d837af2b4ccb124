//! One word on each server, from the same evidence as the advice.

use super::{Advice, DEFAULT_PERIOD, Kind, evidence::Corpus, servers, unused, waste};
use crate::{
    clients::Subject,
    settings::Settings,
    time::Window,
    usage::{
        Filter, History,
        report::{Kind as RecordKind, Record, Report, Verdict},
    },
};
use anyhow::Result;

/// A shorter window than that of advice could never hold enough evidence, so it is stretched to that.
pub fn add_verdicts(
    history: &History,
    filter: &Filter,
    settings: &Settings,
    report: &mut Report,
) -> Result<()> {
    if report.records.is_empty() {
        return Ok(());
    }
    let usual = DEFAULT_PERIOD.window(filter.now.min(filter.window.end()));
    let window = Window {
        since: filter.window.since.min(usual.since),
        ..filter.window
    };
    let corpus = Corpus::load(
        history,
        Filter {
            window,
            project: None,
            only_mcp: true,
            ..filter.whole()
        },
    )?;
    let (mut candidates, mut signs) = (Vec::new(), Vec::new());
    for evidence in corpus.evidence(history, settings)? {
        candidates.extend(servers::candidates(&evidence, None));
        candidates.extend(unused::tools(&evidence, &[]));
        signs.extend(report.records.iter().filter_map(|record| {
            Some((
                record.server.clone(),
                evidence.uses.of(Subject::Server, &record.server)?,
            ))
        }));
    }
    for record in report
        .records
        .iter_mut()
        .filter(|record| record.kind == RecordKind::Server)
    {
        let own = Vec::from_iter(
            candidates
                .iter()
                .filter(|one| one.server.as_deref() == Some(&record.server)),
        );
        let sign = signs
            .iter()
            .find(|(server, _)| *server == record.server)
            .map(|(_, reason)| *reason);
        let (verdict, reason) = judge(record, &own, sign);
        (record.verdict, record.verdict_reason) = (verdict, Some(reason));
    }
    Ok(())
}

fn judge(record: &Record, candidates: &[&Advice], sign: Option<&str>) -> (Option<Verdict>, String) {
    let of_kind = |kind| candidates.iter().copied().filter(move |one| one.is(kind));
    let sound = |kind| of_kind(kind).filter(|one| one.doubt.is_none());
    if record.disabled_everywhere == Some(true) {
        return (None, "already off".to_owned());
    }
    if let Some(trouble) = trouble(record) {
        return (Some(Verdict::Fix), trouble);
    }
    let Some(sign) = sign.or((record.figures.calls > 0).then_some("it was called")) else {
        let startups = sound(Kind::UnusedMcpServer)
            .filter_map(|one| one.startups)
            .sum::<u64>();
        let doubt = of_kind(Kind::UnusedMcpServer)
            .max_by_key(|one| (one.startups, one.project.is_some()))
            .and_then(|one| one.doubt.as_deref());
        return match startups {
            0 => (
                None,
                doubt.map_or("no session has shown it".to_owned(), clause),
            ),
            _ => (
                Some(Verdict::Drop),
                format!("unused in {startups} startups"),
            ),
        };
    };
    let (sent, idle) = (
        of_kind(Kind::UnusedTool).count(),
        sound(Kind::UnusedTool).count(),
    );
    match sound(Kind::UnusedMcpServer).count() {
        _ if idle * 2 > sent => (
            Some(Verdict::Trim),
            format!("{idle} of {sent} tools unused"),
        ),
        0 if record.figures.calls > 0 => (
            Some(Verdict::Keep),
            format!("called in {} of your sessions", record.sessions),
        ),
        0 => (Some(Verdict::Keep), sign.to_owned()),
        1 => {
            let idle = sound(Kind::UnusedMcpServer).next().map(|one| {
                one.project
                    .as_deref()
                    .unwrap_or(crate::clients::label(&one.client))
            });
            (
                Some(Verdict::Scope),
                format!("idle in {}", idle.unwrap_or_default()),
            )
        }
        places => (Some(Verdict::Scope), format!("idle in {places} projects")),
    }
}

fn trouble(record: &Record) -> Option<String> {
    let figures = &record.figures;
    let (failed, answered) = (
        figures.errors - figures.denied,
        figures.calls - figures.denied,
    );
    let connected = record.loaded_sessions?.max(record.sessions);
    let unconnected = [
        (record.failed_sessions?, "failed"),
        (record.needs_auth_sessions?, "needed sign-in"),
    ]
    .into_iter()
    .max()?;
    if unconnected.0 > connected {
        return Some(format!(
            "{} in {} of your sessions",
            unconnected.1, unconnected.0
        ));
    }
    let (most, fault) = [(failed, "failed"), (figures.oversized, "overflowed")]
        .into_iter()
        .max()?;
    waste::keeps_failing(most, answered).then(|| format!("{most} of {answered} calls {fault}"))
}

/// `There is too little evidence: 7 of 20 startups.` as `too little evidence: 7 of 20 startups`.
fn clause(sentence: &str) -> String {
    let mut clause = sentence
        .trim_start_matches("There is ")
        .trim_end_matches('.')
        .to_owned();
    clause.get_mut(..1).map(str::make_ascii_lowercase);
    clause
}
