//! What to advise. Advice rests on a long enough stretch of non-use, never on size.

use super::{
    blocks::{Blocks, Part, Start, Tally},
    duplicates,
    recommendation::{Draft, Kind, Recommendation, Remedy},
    switches::{Setup, switch_off},
    uses::Uses,
};
use crate::{
    clients::claude::{Switch, project_root},
    model::ItemKind,
    settings::Settings,
    time::Time,
    usage::{Filter, report::Origin},
};
use foldhash::{HashMap, HashSet};
use std::{cmp::Reverse, collections::BTreeMap};

/// The fresh sessions of this machine, by project root. The root is empty where it is unknown.
type ByProject<'a> = BTreeMap<String, Vec<&'a Start>>;

pub struct Adviser<'a> {
    /// Picks this machine's Claude Code history.
    pub own: &'a Filter,
    pub blocks: &'a Blocks,
    pub uses: &'a Uses,
    pub setups: &'a HashMap<String, Setup>,
    pub settings: &'a Settings,
}

impl<'a> Adviser<'a> {
    /// The dearest first.
    pub fn advise(&self) -> Vec<Recommendation> {
        let by_project = self.starts_by_project();
        let mut advice = self.servers(&by_project);
        advice.extend(self.skills(&by_project));
        for (project, starts) in known_projects(&by_project) {
            advice.extend(duplicates::advise(project, starts, self.own, self.settings));
        }
        advice.sort_by_cached_key(|one| {
            let cost = one.cost_usd.map(|usd| (usd * 1e6) as u64);
            let size = Reverse((cost, one.tokens_per_start * one.startups));
            (size, one.kind, one.target.clone(), one.project.clone())
        });
        advice
    }

    fn own_starts(&self) -> impl Iterator<Item = &'a Start> + use<'a> {
        self.blocks.starts.iter().filter(|start| start.is_local)
    }

    fn starts_by_project(&self) -> ByProject<'a> {
        let (mut roots, mut by_project) = (HashMap::default(), ByProject::new());
        for start in self.own_starts() {
            let project = start.project.as_deref().unwrap_or_default();
            let root = roots
                .entry(project)
                .or_insert_with(|| project_root(project));
            by_project.entry(root.clone()).or_default().push(start);
        }
        by_project
    }

    /// What `key` names, over all projects, if it is still there in the latest session of the
    /// projects that have had it.
    fn still_carried(
        &self,
        by_project: &ByProject<'a>,
        key: fn(Part<'a>) -> Option<&'a str>,
    ) -> HashMap<&'a str, Tally> {
        let mut latest_chance: HashMap<&str, Option<Time>> = HashMap::default();
        for starts in by_project.values() {
            for name in self.blocks.tally(starts.iter().copied(), key).into_keys() {
                let chance = latest_chance.entry(name).or_default();
                *chance = latest(starts).max(*chance);
            }
        }
        let mut tallies = self.blocks.tally(self.own_starts(), key);
        tallies.retain(|name, tally| tally.last() == latest_chance[name]);
        tallies
    }

    fn servers(&self, by_project: &ByProject<'a>) -> Vec<Recommendation> {
        let unknown = Setup::default();
        let setup = |server: &str| self.setups.get(server).unwrap_or(&unknown);
        let recommend = |server: &str, project: Option<&str>, tally: &Tally| {
            server_draft(server, setup(server), project)?.backed_by(tally, self.own)
        };
        let (mut advice, mut advised) = (Vec::new(), HashSet::default());
        for (server, tally) in self.still_carried(by_project, |part| part.server) {
            if !self.uses.has_server(server) && !setup(server).is_per_project() {
                advised.insert(server);
                advice.extend(recommend(server, None, &tally));
            }
        }
        for (project, starts) in known_projects(by_project) {
            for (server, tally) in self
                .blocks
                .tally(starts.iter().copied(), |part| part.server)
            {
                if tally.last() == latest(starts)
                    && !advised.contains(server)
                    && !self
                        .uses
                        .has_server_in(server, project, &self.settings.home)
                {
                    advice.extend(recommend(server, Some(project), &tally));
                }
            }
        }
        advice
    }

    fn skills(&self, by_project: &ByProject<'a>) -> Vec<Recommendation> {
        let skill = |part: Part<'a>| (part.kind == ItemKind::Skill).then_some(part.name);
        (self.still_carried(by_project, skill).into_iter())
            .filter(|(name, _)| !self.uses.wants_skill(name))
            .filter_map(|(name, tally)| skill_draft(name).backed_by(&tally, self.own))
            .collect()
    }
}

fn known_projects<'p, 'a>(
    by_project: &'p ByProject<'a>,
) -> impl Iterator<Item = (&'p String, &'p Vec<&'a Start>)> {
    by_project.iter().filter(|(root, _)| !root.is_empty())
}

fn latest(starts: &[&Start]) -> Option<Time> {
    let start = starts.iter().rfind(|start| start.is_in_window)?;
    Some(start.at)
}

/// `None` for a server that is off already, or cannot be switched off.
fn server_draft<'a>(server: &'a str, setup: &Setup, project: Option<&'a str>) -> Option<Draft<'a>> {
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
    Some(Draft {
        kind: Kind::UnusedMcpServer,
        target: server,
        project,
        origin,
        fault: project.map_or("never used", |_| "never used in this project"),
        switch_off: step,
        remedy,
    })
}

fn skill_draft(skill: &str) -> Draft<'_> {
    let (switch_off, remedy) = match skill.split_once(':') {
        Some((plugin, _)) => (
            format!("If you need nothing else from {plugin}, turn it off with /plugin."),
            Remedy::Manual(
                "It is a plugin's skill, and one unused skill is no reason to disable its plugin",
            ),
        ),
        None => (
            format!(
                "Set {} to \"user-invocable-only\" under skillOverrides in settings.json.",
                serde_json::json!(skill)
            ),
            Remedy::Switches(vec![Switch::HideSkill {
                skill: skill.to_owned(),
            }]),
        ),
    };
    Draft {
        kind: Kind::UnusedSkill,
        target: skill,
        project: None,
        origin: None,
        fault: "never invoked",
        switch_off,
        remedy,
    }
}
