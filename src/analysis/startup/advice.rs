//! Recommendations. Each rests on a long enough stretch of non-use, never on size.

use super::{
    blocks::{Blocks, Part, Start, Tally},
    instructions,
    switches::{Setup, switch_off},
    uses::Uses,
};
use crate::{
    analysis::{Filter, servers::Origin},
    edit::{Change, Edit, Line},
    model::ItemKind,
    settings::Settings,
    source::claude::{Switch, project_root},
    time::{DAY_MS, Time, Window},
};
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

pub const MIN_STARTS: u64 = 20;
pub const MIN_DAYS: i64 = 7;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::EnumString,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Kind {
    UnusedMcpServer,
    UnusedSkill,
    DuplicateInstructions,
}

#[derive(Serialize)]
pub struct Recommendation {
    pub kind: Kind,
    /// A server's reported name, a skill, or a file.
    pub target: String,
    /// The one project that it is for; `None` for all.
    pub project: Option<String>,
    pub origin: Option<Origin>,
    pub evidence: String,
    pub window: Window,
    /// The fresh sessions that carried it, and the first and last of them.
    pub startups: u64,
    pub first: Time,
    pub last: Time,
    /// Estimated.
    pub tokens_per_start: u64,
    /// Modelled: its share of the block's cost in the window.
    pub cost_usd: Option<f64>,
    /// How to switch it off by hand.
    pub switch_off: String,
    /// The dry run of doing so; `None` where `apply` cannot.
    pub apply_command: Option<String>,
    #[serde(skip)]
    pub(super) remedy: Remedy,
}

pub(super) enum Remedy {
    /// One for each of a server's names.
    Switches(Vec<Switch>),
    Deletion {
        edit: Edit,
        diff: String,
        effect: String,
    },
    /// Why it has to be done by hand.
    Manual(&'static str),
}

/// The fresh sessions of this machine, by project root.
type ByProject<'a> = BTreeMap<String, Vec<&'a Start>>;

struct Adviser<'a> {
    blocks: &'a Blocks,
    starts: Vec<&'a Start>,
    by_project: ByProject<'a>,
    uses: &'a Uses,
    own: &'a Filter,
    settings: &'a Settings,
}

/// The dearest first. `own` picks this machine's Claude Code history.
pub fn advise(
    own: &Filter,
    blocks: &Blocks,
    uses: &Uses,
    setups: &HashMap<String, Setup>,
    settings: &Settings,
) -> Vec<Recommendation> {
    let starts: Vec<_> = blocks
        .starts
        .iter()
        .filter(|start| start.is_local)
        .collect();
    let (mut roots, mut by_project) = (HashMap::default(), ByProject::new());
    for &start in &starts {
        let project = start.project.as_deref().unwrap_or_default();
        let root = roots
            .entry(project)
            .or_insert_with(|| project_root(project));
        by_project.entry(root.clone()).or_default().push(start);
    }
    let adviser = Adviser {
        blocks,
        starts,
        by_project,
        uses,
        own,
        settings,
    };
    let mut advice = adviser.servers(setups);
    advice.extend(adviser.skills());
    advice.extend(adviser.duplicates());
    advice.sort_by_cached_key(|one| {
        let size = (
            one.cost_usd.map(|usd| (usd * 1e6) as u64),
            one.tokens_per_start * one.startups,
        );
        (
            Reverse(size),
            one.kind,
            one.target.clone(),
            one.project.clone(),
        )
    });
    advice
}

fn is_long_enough(tally: &Tally) -> bool {
    tally.starts >= MIN_STARTS
        && tally
            .span
            .is_some_and(|(first, last)| last - first >= MIN_DAYS * DAY_MS)
}

/// An end of a window as people type it: at midnight, the day of the moment `inside` it.
fn bound(time: Time, inside: Time) -> String {
    match time.local_day().start() == time {
        true => inside.local_day().to_string(),
        false => time.to_string(),
    }
}

fn skill(part: Part<'_>) -> Option<&str> {
    (part.kind == ItemKind::Skill).then_some(part.name)
}

fn latest(starts: &[&Start]) -> Option<Time> {
    starts
        .iter()
        .rev()
        .find(|start| start.is_in_window)
        .map(|start| start.at)
}

impl<'a> Adviser<'a> {
    /// What `key` names that has been carried long enough over all projects, and is still there in
    /// the latest session of the projects that have had it.
    fn carried_everywhere(&self, key: fn(Part<'a>) -> Option<&'a str>) -> Vec<(&'a str, Tally)> {
        let mut latest_chance: HashMap<&str, Option<Time>> = HashMap::default();
        for starts in self.by_project.values() {
            for name in self.blocks.tally(starts.iter().copied(), key).into_keys() {
                let chance = latest_chance.entry(name).or_default();
                *chance = latest(starts).max(*chance);
            }
        }
        let tallies = self
            .blocks
            .tally(self.starts.iter().copied(), key)
            .into_iter();
        tallies
            .filter(|(name, tally)| {
                is_long_enough(tally) && tally.span.map(|(_, last)| last) == latest_chance[name]
            })
            .collect()
    }

    fn servers(&self, setups: &HashMap<String, Setup>) -> Vec<Recommendation> {
        let unknown = Setup::default();
        let setup = |server: &str| setups.get(server).unwrap_or(&unknown);
        let (mut advice, mut advised) = (Vec::new(), HashSet::default());
        for (server, tally) in self.carried_everywhere(|part| part.server) {
            if !self.uses.has_server(server) && !setup(server).is_per_project() {
                advised.insert(server);
                advice.extend(self.server(server, setup(server), None, &tally));
            }
        }
        for (project, starts) in self
            .by_project
            .iter()
            .filter(|(project, _)| !project.is_empty())
        {
            for (server, tally) in self
                .blocks
                .tally(starts.iter().copied(), |part| part.server)
            {
                let is_carried =
                    is_long_enough(&tally) && tally.span.map(|(_, last)| last) == latest(starts);
                if is_carried
                    && !advised.contains(server)
                    && !self
                        .uses
                        .has_server_in(server, project, &self.settings.home)
                {
                    advice.extend(self.server(server, setup(server), Some(project), &tally));
                }
            }
        }
        advice
    }

    fn server(
        &self,
        server: &str,
        setup: &Setup,
        project: Option<&str>,
        tally: &Tally,
    ) -> Option<Recommendation> {
        if setup.is_disabled(project) {
            return None;
        }
        let origin = setup.origin(server, project);
        let switch = |name: &String| match (name.clone(), project.map(str::to_owned)) {
            (server, None) => Switch::Deny { server },
            (server, Some(project)) if origin == Some(Origin::McpJson) => {
                Switch::RejectShared { server, project }
            }
            (server, Some(project)) => Switch::DisableIn { server, project },
        };
        let remedy = match setup.names.is_empty() {
            true => Remedy::Manual(
                "Its configured name is unknown, and cannot be guessed from its tools' names",
            ),
            false => Remedy::Switches(setup.names.iter().map(switch).collect()),
        };
        let name = setup.names.first().map(String::as_str);
        let mut step = switch_off(server, name, origin)?.step;
        if let Some(project) = project.filter(|_| origin != Some(Origin::McpJson)) {
            step = format!(
                "In {project}, run /mcp and disable {}.",
                name.unwrap_or(server)
            );
        }
        let finding = project.map_or("never used", |_| "never used in this project");
        let advice = self.recommend(
            (Kind::UnusedMcpServer, server, project),
            tally,
            finding,
            step,
            remedy,
        )?;
        Some(Recommendation { origin, ..advice })
    }

    fn skills(&self) -> Vec<Recommendation> {
        let unused = self
            .carried_everywhere(skill)
            .into_iter()
            .filter(|(name, _)| !self.uses.wants_skill(name));
        let advise = |(name, tally): (&str, Tally)| {
            let (step, remedy) = match name.split_once(':') {
                Some((plugin, _)) => (
                    format!("If you need nothing else from {plugin}, turn it off with /plugin."),
                    Remedy::Manual(
                        "It is a plugin's skill, and one unused skill is no reason to disable its plugin",
                    ),
                ),
                None => (
                    format!(
                        "Set {} to \"user-invocable-only\" under skillOverrides in settings.json.",
                        serde_json::json!(name)
                    ),
                    Remedy::Switches(vec![Switch::HideSkill {
                        skill: name.to_owned(),
                    }]),
                ),
            };
            self.recommend(
                (Kind::UnusedSkill, name, None),
                &tally,
                "never invoked",
                step,
                remedy,
            )
        };
        unused.filter_map(advise).collect()
    }

    fn duplicates(&self) -> Vec<Recommendation> {
        let mut advice = Vec::new();
        for (project, starts) in self
            .by_project
            .iter()
            .filter(|(project, starts)| !project.is_empty() && starts.len() as u64 >= MIN_STARTS)
        {
            for (path, global, proposal) in
                instructions::repeating_global(project.as_ref(), self.settings)
            {
                let mut tally = Tally::default();
                starts.iter().for_each(|start| {
                    tally.count(start, proposal.tokens_saved().min(start.tokens) as f64)
                });
                if !is_long_enough(&tally) {
                    continue;
                }
                let lines: Vec<_> = proposal
                    .removals
                    .into_iter()
                    .map(|removal| Line {
                        number: removal.line,
                        text: removal.text,
                    })
                    .collect();
                let numbers: Vec<_> = lines.iter().map(|line| line.number.to_string()).collect();
                let (target, global) = (path.display().to_string(), global.display());
                let step = format!("Delete these lines of {target}: {}.", numbers.join(", "));
                let effect = format!(
                    "Deletes what {global} already says. Other people and other clients do not get that file."
                );
                let edit = Edit {
                    path,
                    change: Change::DeleteLines(lines),
                };
                let remedy = Remedy::Deletion {
                    edit,
                    diff: proposal.diff,
                    effect,
                };
                let subject = (Kind::DuplicateInstructions, &*target, Some(&**project));
                advice.extend(self.recommend(
                    subject,
                    &tally,
                    &format!("repeats {global}"),
                    step,
                    remedy,
                ));
            }
        }
        advice
    }

    fn recommend(
        &self,
        subject: (Kind, &str, Option<&str>),
        tally: &Tally,
        finding: &str,
        step: String,
        remedy: Remedy,
    ) -> Option<Recommendation> {
        let ((kind, target, project), (first, last)) = (subject, tally.span?);
        let days = (last - first) / DAY_MS;
        let can_apply = !matches!(remedy, Remedy::Manual(_));
        Some(Recommendation {
            kind,
            target: target.to_owned(),
            project: project.map(str::to_owned),
            origin: None,
            evidence: format!(
                "in {} startups over {days} days, and {finding}",
                tally.starts
            ),
            window: self.own.window,
            startups: tally.starts,
            first,
            last,
            tokens_per_start: tally.tokens_per_start()?,
            cost_usd: tally.cost.get(),
            switch_off: step,
            apply_command: can_apply
                .then(|| self.command(kind, target, project))
                .flatten(),
            remedy,
        })
    }

    /// It names the window unless that is the default, since `apply` takes only current advice.
    fn command(&self, kind: Kind, target: &str, project: Option<&str>) -> Option<String> {
        let mut words = vec![
            "mcp-usage".to_owned(),
            "apply".to_owned(),
            format!("{kind}:{target}"),
        ];
        let mut flag = |name: &str, value: Option<String>| {
            words.extend(value.into_iter().flat_map(|value| [name.to_owned(), value]))
        };
        flag(
            "--project",
            project
                .filter(|_| kind == Kind::UnusedMcpServer)
                .map(str::to_owned),
        );
        match self.own.window {
            window if window == super::DEFAULT_PERIOD.window(self.own.now) => {}
            Window {
                since: None,
                until: None,
            } => flag("--period", Some("all".to_owned())),
            Window { since, until } => {
                flag("--since", since.map(|time| bound(time, time)));
                flag("--until", until.map(|time| bound(time, time.plus_ms(-1))));
            }
        }
        shlex::try_join(words.iter().map(String::as_str)).ok()
    }
}
