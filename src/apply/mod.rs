//! `apply`: turns current advice into edits, and makes them if asked to.

pub mod edit;
pub mod proof;
pub mod setup;

use crate::{
    advice::{Advice, Analysis, Kind, Request},
    clients::{Switch, project_root},
    model::{ClientId, Money},
    settings::Settings,
    usage::{Filter, History},
};
use anyhow::{Result, anyhow, bail, ensure};
use edit::{Backups, Plan};
use proof::Promise;
use serde::Serialize;
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Options {
    pub write: bool,
    /// Takes all advice that has no trade-off, besides any that is named.
    pub all: bool,
    /// Takes what is named even where it is not advised.
    pub force: bool,
    /// Whether files that Git tracks may be edited.
    pub allow_tracked: bool,
    pub cancellation: CancellationToken,
}

#[derive(Serialize)]
pub struct Applied {
    pub dry_run: bool,
    /// What `rollback` takes; `None` if nothing was written.
    pub backup_id: Option<u32>,
    /// Of all its edits together, over the window of the advice.
    pub saving_usd: Option<Money>,
    pub saving_tokens_per_start: Option<u64>,
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    WouldApply,
    Applied,
    Skipped,
}

#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub request: Request,
    pub status: Status,
    /// Why it was skipped.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub edit: PlannedEdit,
}

/// Empty for a skipped request.
#[derive(Default, Serialize)]
pub struct PlannedEdit {
    pub client: Option<ClientId>,
    pub project: Option<String>,
    pub file: Option<PathBuf>,
    /// What it does, and how to undo it by hand.
    pub effect: Option<String>,
    /// The new entries alone, so that nothing already in a config file is shown.
    pub adds: Vec<Value>,
    pub diff: Option<String>,
    pub tokens_per_start: Option<u64>,
    pub saving_usd: Option<Money>,
    pub is_saving_partial: bool,
    pub trade_off: Option<String>,
}

/// `filter` gives the window of the advice and, for advice about one project, which.
pub fn apply(
    history: &History,
    filter: &Filter,
    settings: &Settings,
    requests: &[Request],
    options: Options,
) -> Result<Applied> {
    ensure!(
        !options.write || settings.only_roots.is_empty(),
        "--root shows only part of your history, or someone else's, so nothing is written on its evidence; leave it out"
    );
    let needs_replays = options.all
        || requests
            .iter()
            .any(|request| matches!(request.kind, Kind::CacheTtl | Kind::CompactWindow));
    let load = if needs_replays {
        Analysis::with_replays
    } else {
        Analysis::of_blocks
    };
    let analysis = load(history, filter, settings, requests)?;
    let mut chosen: Vec<(Request, Result<&Advice>)> = Vec::new();
    for request in requests {
        match pick(&analysis, request, filter, settings, options.force) {
            Ok(picked) => chosen.extend(picked.into_iter().map(|one| (request.clone(), Ok(one)))),
            Err(reason) => chosen.push((request.clone(), Err(reason))),
        }
    }
    for one in analysis.advice().filter(|one| options.all && one.is_free()) {
        chosen.push((
            Request {
                kind: one.kind.parse()?,
                target: one.target.clone(),
            },
            Ok(one),
        ));
    }

    let mut plan = Plan::new(options.allow_tracked).cancelled_by(options.cancellation);
    let (mut outcomes, mut taken) = (Vec::<Outcome>::new(), Vec::<(usize, &Advice)>::new());
    for (request, picked) in chosen {
        let is_repeat = match &picked {
            Ok(one) => taken.iter().any(|(_, other)| std::ptr::eq(*one, *other)),
            Err(_) => outcomes.iter().any(|outcome| outcome.request == request),
        };
        if is_repeat {
            continue;
        }
        outcomes.push(
            match picked.and_then(|one| Ok((one, add_to(&mut plan, &request, one)?))) {
                Ok((one, edit)) => {
                    taken.push((outcomes.len(), one));
                    Outcome {
                        request,
                        status: if options.write {
                            Status::Applied
                        } else {
                            Status::WouldApply
                        },
                        reason: None,
                        edit,
                    }
                }
                Err(reason) => Outcome::skipped(request, format!("{reason:#}")),
            },
        );
    }
    let mut backup_id = None;
    if options.write {
        let promise = Promise::of(
            &analysis,
            taken
                .iter()
                .map(|&(index, one)| (outcomes[index].request.to_string(), one)),
        );
        let committed = plan.commit(
            &Backups::at(settings.backups_dir()),
            &filter.now.to_string(),
            serde_json::to_value(promise)?,
        )?;
        for (group, reason) in committed.refused {
            let outcome = &mut outcomes[taken[group].0];
            *outcome = Outcome::skipped(outcome.request.clone(), reason);
        }
        backup_id = committed.backup_id;
    }
    let done = taken
        .iter()
        .filter(|(index, _)| outcomes[*index].status != Status::Skipped);
    let (saving_usd, saving_tokens_per_start) = analysis.together(&Vec::from_iter(
        done.map(|&(_, one)| one).filter(|one| is_promising(one)),
    ));
    Ok(Applied {
        dry_run: !options.write,
        backup_id,
        saving_usd,
        saving_tokens_per_start,
        outcomes,
    })
}

impl Outcome {
    fn skipped(request: Request, reason: String) -> Self {
        Self {
            request,
            status: Status::Skipped,
            reason: Some(reason),
            edit: PlannedEdit::default(),
        }
    }
}

/// Nothing is promised for a switch that is taken against an objection.
fn is_promising(advice: &Advice) -> bool {
    matches!(
        advice.switch,
        Some(Ok(Switch {
            objection: None,
            ..
        }))
    )
}

/// The advice that `request` names, for each client where it is advised or can be forced.
fn pick<'a>(
    analysis: &'a Analysis,
    request: &Request,
    filter: &Filter,
    settings: &Settings,
    force: bool,
) -> Result<Vec<&'a Advice>> {
    let project = filter.project.as_deref().map(project_root);
    let is_target = |one: &&Advice| match request.kind {
        Kind::UnusedMcpServer | Kind::DeferTools => {
            one.target == settings.config.aliases.canonical(&request.target)
        }
        Kind::UnusedPlugin => {
            one.target == request.target || one.target.split('@').next() == Some(&request.target)
        }
        Kind::DuplicateInstructions => {
            let folder = project
                .as_ref()
                .map_or(&*settings.env.current_dir, Path::new);
            let typed = folder.join(&request.target).canonicalize().ok();
            typed.is_some() && Path::new(&one.target).canonicalize().ok() == typed
        }
        _ => one.target == request.target,
    };
    let named = Vec::from_iter(
        analysis
            .candidates
            .iter()
            .filter(|one| one.is(request.kind))
            .filter(is_target),
    );
    let is_here =
        |one: &&Advice| one.project == project || request.kind == Kind::DuplicateInstructions;
    let here = || named.iter().copied().filter(is_here);
    let advised = |one: &&Advice| one.refusal().is_none();
    let picked = Vec::from_iter(
        here().filter(|one| advised(one) || force && matches!(one.switch, Some(Ok(_)))),
    );
    let elsewhere = Vec::from_iter(
        named
            .iter()
            .copied()
            .filter(advised)
            .filter_map(|one| one.project.as_deref()),
    );
    let closest = here().max_by_key(|one| (matches!(one.switch, Some(Ok(_))), one.startups));
    match (&picked[..], &elsewhere[..], closest) {
        ([_, ..], ..) => Ok(picked),
        // Where a single project is all that it is advised for, that one is meant.
        ([], [_], _) if project.is_none() && !force => {
            Ok(named.iter().copied().filter(advised).collect())
        }
        ([], [_, ..], _) if project.is_none() => bail!(
            "This advice is for {}; name one with --project.",
            elsewhere.join(", ")
        ),
        (.., Some(one)) => {
            let remedy = if one.has_edits() {
                " To do it all the same, add --force."
            } else {
                ""
            };
            bail!("{}{remedy}", one.refusal().unwrap_or_default())
        }
        _ if !named.is_empty() => {
            bail!("This is a change for every project, so leave --project out.")
        }
        _ if request.kind == Kind::DuplicateInstructions => {
            bail!("No line of it is known to repeat your global instructions.")
        }
        _ => bail!(
            "No session in the window, and no config, has anything of that name.{}",
            similar_targets(analysis, request)
        ),
    }
}

/// An edit is never made on a guess, so a part of a name only gets this hint.
fn similar_targets(analysis: &Analysis, request: &Request) -> String {
    let typed = request.target.to_lowercase();
    let of_kind = analysis
        .candidates
        .iter()
        .filter(|one| one.is(request.kind));
    let similar = of_kind
        .map(|one| &*one.target)
        .filter(|target| target.to_lowercase().contains(&typed));
    match Vec::from_iter(BTreeSet::from_iter(similar)).join(" or ") {
        names if names.is_empty() => names,
        names => format!(" Did you mean {names}?"),
    }
}

fn add_to(plan: &mut Plan, request: &Request, advice: &Advice) -> Result<PlannedEdit> {
    let Some(Ok(switch)) = &advice.switch else {
        bail!("{}", advice.switch_off)
    };
    let edits = switch
        .edits
        .as_ref()
        .map_err(|reason| anyhow!("{reason} {}", switch.step))?;
    plan.add_all(&request.to_string(), edits)?;
    Ok(PlannedEdit {
        client: Some(advice.client.clone()),
        project: advice.project.clone(),
        file: edits.first().map(|edit| edit.path.clone()),
        effect: Some(switch.effect.clone()),
        adds: edits
            .iter()
            .filter_map(|edit| edit.change.to_document())
            .collect(),
        diff: advice.diff.clone(),
        tokens_per_start: advice.tokens_per_start.filter(|_| is_promising(advice)),
        saving_usd: advice.saving_usd.filter(|_| is_promising(advice)),
        is_saving_partial: advice.is_saving_partial,
        trade_off: advice.trade_off.clone(),
    })
}
