//! Servers that go unused, everywhere or in one project.

use super::{
    Advice, Kind, Removal,
    evidence::{Carried, Evidence, in_use},
};
use crate::{
    clients::{Subject, Switch, Target},
    files,
    model::ConfigState,
    time::Time,
    usage::{
        blocks::Size,
        server_config::{Origin, ServerConfig},
    },
};

/// For every server, and for every project that carried it. `asked` is a project to cover in any case.
pub fn candidates(evidence: &Evidence, asked: Option<&str>) -> Vec<Advice> {
    let mut carried = evidence.survey(|part| part.server);
    for (server, config) in &evidence.configs {
        carried
            .entry(server)
            .or_insert_with(|| configured(evidence, config));
    }
    let mut candidates = Vec::new();
    for (server, carried) in &carried {
        let everywhere = candidate(evidence, server, carried, None);
        let is_idle_everywhere = everywhere.doubt.is_none();
        candidates.push(everywhere);
        let projects = carried
            .by_project
            .keys()
            .copied()
            .filter(|&root| !root.is_empty() && Some(root) != asked);
        for project in projects.chain(asked) {
            let mut one = candidate(evidence, server, carried, Some(project));
            if is_idle_everywhere {
                one.doubt =
                    Some("This advice is for every project, so leave --project out.".to_owned());
            }
            candidates.push(one);
        }
    }
    candidates
}

/// Where no transcript shows a server, it counts as loaded since its definition is known to stand.
fn configured<'a>(evidence: &Evidence<'a>, config: &ServerConfig) -> Carried<'a> {
    let mut carried = Carried::default();
    let is_defined = config
        .entries
        .iter()
        .any(|entry| entry.state == ConfigState::Defined);
    for (&root, starts) in evidence
        .starts
        .iter()
        .filter(|_| is_defined && !evidence.controls.logs_servers())
    {
        let definition = config
            .definition(Some(root))
            .filter(|_| !config.is_disabled(Some(root)));
        let Some(entry) = definition else { continue };
        let modified = files::modified(entry.file.as_ref()).map(Time::from);
        let Some(since) = modified.into_iter().chain(entry.since).min() else {
            continue;
        };
        for block in starts.iter().filter(|block| block.start >= Some(since)) {
            carried.all.add(block, Size::new(0.0, None));
            carried
                .by_project
                .entry(root)
                .or_default()
                .add(block, Size::new(0.0, None));
        }
    }
    carried
}

fn candidate(
    evidence: &Evidence,
    server: &str,
    carried: &Carried,
    project: Option<&str>,
) -> Advice {
    let (config, names) = (
        evidence.configs.get(server),
        evidence.server(server, project),
    );
    let is_off = config.is_some_and(|config| config.is_disabled(project));
    let used = match project {
        Some(project) => evidence.uses.of_server_in(server, project, &evidence.home),
        None => evidence.uses.of(Subject::Server, server),
    };
    let is_per_project = project.is_none() && config.is_some_and(ServerConfig::is_per_project);
    let doubt = (is_off.then(|| ALREADY_OFF.to_owned()))
        .or(used.map(in_use))
        .or_else(|| evidence.doubt(carried, project))
        .or_else(|| {
            is_per_project
                .then(|| "Only single projects define it; name one with --project.".to_owned())
        });
    let switches = names
        .iter()
        .map(|&named| evidence.controls.switch(&Target::Server(named), project));
    let switch = switches
        .reduce(Switch::join)
        .filter(|_| !is_off)
        .unwrap_or_else(|| Err(ALREADY_OFF.to_owned()));
    let (tally, label) = (carried.tally(project), names[0].name.unwrap_or(server));
    let fault = project.map_or("never used", |_| "never used in this project");
    let advice = evidence.advice(
        Kind::UnusedMcpServer.into(),
        server,
        &tally,
        fault,
        Removal::of(Subject::Server, server),
    );
    Advice {
        title: format!(
            "Switch off server {label}{}",
            project
                .map(|project| format!(" in {project}"))
                .unwrap_or_default()
        ),
        project: project.map(str::to_owned),
        origin: Origin::of(
            names[0].definition.map(|(scope, _)| scope),
            &crate::clients::server_id(label),
        ),
        server: Some(server.to_owned()),
        tokens_per_start: advice.tokens_per_start.filter(|&tokens| tokens > 0),
        doubt,
        ..advice
    }
    .with_switch(switch)
}

pub const ALREADY_OFF: &str = "It is already off.";
