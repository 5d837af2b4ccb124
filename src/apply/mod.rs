//! `apply`: turns current recommendations into edits, and makes them if asked to.

pub mod edit;

use crate::{
    advice::startup::{
        recommendation::{Kind, MIN_DAYS, MIN_STARTS, Recommendation, Remedy},
        recommendations,
    },
    apply::edit::{Backups, Plan},
    clients::claude::project_root,
    model::Edit,
    settings::Settings,
    usage::{Filter, History},
};
use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;
use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};
use tokio_util::sync::CancellationToken;

/// `KIND:TARGET`, split at the first colon.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[schemars(description = "")]
pub struct Request {
    pub kind: Kind,
    pub target: String,
}

impl FromStr for Request {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let form = "expected KIND:TARGET, where KIND is unusedMcpServer, unusedSkill or duplicateInstructions";
        let (kind, target) = text
            .split_once(':')
            .filter(|(_, target)| !target.is_empty())
            .ok_or(form)?;
        Ok(Self {
            kind: kind.parse().or(Err(form))?,
            target: target.to_owned(),
        })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.kind, self.target)
    }
}

#[derive(Default)]
pub struct Options {
    pub write: bool,
    /// Whether files that Git tracks may be edited.
    pub allow_tracked: bool,
    pub cancellation: CancellationToken,
}

#[derive(Serialize)]
pub struct Applied {
    pub dry_run: bool,
    /// What `rollback` takes; `None` if nothing was written.
    pub backup_id: Option<u32>,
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
    pub project: Option<String>,
    pub file: Option<PathBuf>,
    /// What it does, and how to undo it by hand.
    pub effect: Option<String>,
    /// The new entries alone, so that nothing already in a config file is shown.
    pub adds: Vec<Value>,
    pub diff: Option<String>,
    pub tokens_per_start: Option<u64>,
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
    let advice = recommendations(history, filter, settings)?;
    let mut plan = Plan::new(options.allow_tracked).cancelled_by(options.cancellation);
    let mut outcomes: Vec<Outcome> = Vec::new();
    for request in requests {
        if outcomes.iter().any(|outcome| outcome.request == *request) {
            continue;
        }
        let planned = pick(&advice, request, filter, settings)
            .and_then(|one| add_to(&mut plan, request, one, settings));
        let (status, reason, edit) = match planned {
            Ok(edit) if options.write => (Status::Applied, None, edit),
            Ok(edit) => (Status::WouldApply, None, edit),
            Err(reason) => (
                Status::Skipped,
                Some(format!("{reason:#}")),
                PlannedEdit::default(),
            ),
        };
        outcomes.push(Outcome {
            request: request.clone(),
            status,
            reason,
            edit,
        });
    }
    if !options.write {
        return Ok(Applied {
            dry_run: true,
            backup_id: None,
            outcomes,
        });
    }
    let committed = plan.commit(
        &Backups::at(settings.backups_dir()),
        &filter.now.to_string(),
        Value::Null,
    )?;
    let mut planned: Vec<_> = outcomes
        .iter_mut()
        .filter(|outcome| outcome.status == Status::Applied)
        .collect();
    for (index, reason) in committed.refused {
        if let Some(outcome) = planned.get_mut(index) {
            (outcome.status, outcome.reason, outcome.edit) =
                (Status::Skipped, Some(reason), PlannedEdit::default());
        }
    }
    Ok(Applied {
        dry_run: false,
        backup_id: committed.backup_id,
        outcomes,
    })
}

fn pick<'a>(
    advice: &'a [Recommendation],
    request: &Request,
    filter: &Filter,
    settings: &Settings,
) -> Result<&'a Recommendation> {
    let project = filter.project.as_deref().map(project_root);
    let is_target = |one: &&Recommendation| match request.kind {
        Kind::UnusedMcpServer => one.target == settings.config.aliases.canonical(&request.target),
        Kind::UnusedSkill => one.target == request.target,
        Kind::DuplicateInstructions => {
            let folder = project.as_ref().map_or(&*settings.current_dir, Path::new);
            let typed = folder.join(&request.target).canonicalize().ok();
            typed.is_some() && Path::new(&one.target).canonicalize().ok() == typed
        }
    };
    let named: Vec<_> = advice
        .iter()
        .filter(|one| one.kind == request.kind)
        .filter(is_target)
        .collect();
    let picked: Vec<_> = named
        .iter()
        .filter(|one| project.is_none() || one.project == project)
        .collect();
    let projects: Vec<_> = named
        .iter()
        .filter_map(|one| one.project.as_deref())
        .collect();
    match picked[..] {
        [one] => Ok(one),
        _ if named.is_empty() => bail!(
            "`startup` does not recommend this: it is in use, already off, or not seen in {MIN_STARTS} startups over {MIN_DAYS} days."
        ),
        _ if projects.is_empty() => {
            bail!("This advice is for every project, so leave --project out.")
        }
        _ => bail!(
            "This advice is for {}; name one with --project.",
            projects.join(", ")
        ),
    }
}

fn add_to(
    plan: &mut Plan,
    request: &Request,
    advice: &Recommendation,
    settings: &Settings,
) -> Result<PlannedEdit> {
    let (edits, effect, diff): (Vec<Edit>, _, _) = match &advice.remedy {
        Remedy::Manual(reason) => bail!("{reason}. {}", advice.switch_off),
        Remedy::Deletion { edit, diff, effect } => {
            (vec![edit.clone()], effect.clone(), Some(diff.clone()))
        }
        Remedy::Switches(switches) => {
            let edits: Result<Vec<_>> = switches
                .iter()
                .map(|switch| switch.edits(settings))
                .collect();
            let edits = edits.or_else(|reason| bail!("{reason}. {}", advice.switch_off))?;
            (
                edits.concat(),
                switches
                    .first()
                    .context("there is nothing to switch")?
                    .effect()
                    .to_owned(),
                None,
            )
        }
    };
    plan.add_all(&request.to_string(), &edits)?;
    let adds = edits.iter().filter_map(|edit| edit.change.to_document());
    Ok(PlannedEdit {
        project: advice.project.clone(),
        file: edits.first().map(|edit| edit.path.clone()),
        effect: Some(effect),
        adds: adds.collect(),
        diff,
        tokens_per_start: Some(advice.tokens_per_start),
    })
}
