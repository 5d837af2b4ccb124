//! Tools, skills, agents and plugins that go unused.

use super::{
    Advice, Change, Kind, Removal, Request,
    evidence::{Carried, Evidence, in_use},
    item::counted,
    subjects,
};
use crate::{
    clients::{self, Subject, Switch, Target},
    model::ItemKind,
    usage::blocks::{Block, Part},
};
use foldhash::HashMap;
use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

/// A candidate for each tool whose schema is sent, and for any that is `asked` for.
pub fn tools(evidence: &Evidence, asked: &[Request]) -> Vec<Advice> {
    let sent = evidence.survey(|part| {
        (part.kind == ItemKind::ToolDefinition).then_some((part.name, part.server, part.tool?))
    });
    let mut candidates = Vec::from_iter(
        sent.iter()
            .map(|(&key, carried)| tool_candidate(evidence, key, Some(carried))),
    );
    let servers = BTreeSet::from_iter(evidence.configs.keys().cloned());
    let unsent = asked.iter().filter(|request| {
        request.kind == Kind::UnusedTool && sent.keys().all(|(name, ..)| *name != request.target)
    });
    for Request { target, .. } in unsent {
        let configured = clients::split_tool(evidence.id(), target, &servers)
            .filter(|(server, _)| servers.contains(*server));
        let listed = || {
            evidence
                .corpus
                .blocks
                .first_parts(evidence.latest_start()?)
                .find(|part| part.name == target)
        };
        let known = configured
            .map(|(server, tool)| (Some(server), tool))
            .or_else(|| listed().and_then(|part| Some((part.server, part.tool?))));
        candidates.extend(
            known.map(|(server, tool)| tool_candidate(evidence, (target, server, tool), None)),
        );
    }
    candidates
}

fn tool_candidate(
    evidence: &Evidence,
    (name, server, tool): (&str, Option<&str>, &str),
    carried: Option<&Carried>,
) -> Advice {
    let mut advice = evidence.unused(
        Kind::UnusedTool,
        (Subject::Tool, name),
        carried.unwrap_or(&Carried::default()),
        "never called",
    );
    if carried.is_none() && evidence.uses.of(Subject::Tool, name).is_none() {
        advice.doubt =
            Some("No transcript shows that its schema was sent, so no saving is known.".to_owned());
    } else if server.is_some_and(|server| evidence.uses.of(Subject::Server, server).is_none()) {
        advice.doubt.get_or_insert_with(|| {
            "None of its server's tools is used; switch the server off instead.".to_owned()
        });
    }
    let switch = |target| evidence.controls.switch(&target, None);
    let of_server = server.and_then(|server| {
        evidence
            .server(server, None)
            .into_iter()
            .map(|named| switch(Target::McpTool(named, tool)))
            .reduce(Switch::join)
    });
    let title = server.map_or_else(
        || format!("Hide built-in tool {tool}"),
        |server| format!("Hide tool {tool} of {server}"),
    );
    Advice {
        title,
        server: server.map(str::to_owned),
        ..advice
    }
    .with_switch(of_server.unwrap_or_else(|| switch(Target::BuiltInTool(tool))))
}

pub fn skills(evidence: &Evidence) -> Vec<Advice> {
    let is_full = is_listing_full(evidence);
    let candidate = |(skill, carried): (&str, Carried)| {
        let advice = evidence.unused(
            Kind::UnusedSkill,
            (Subject::Skill, skill),
            &carried,
            "never invoked",
        );
        let mut switch = evidence.controls.switch(&Target::Skill(skill), None);
        if let (Ok(switch), true) = (&mut switch, is_full) {
            switch.objection = Some(
                "The skill listing is full, so other skills' descriptions would take its room."
                    .to_owned(),
            );
        }
        Advice {
            title: format!("Hide skill {skill}"),
            ..advice
        }
        .with_switch(switch)
    };
    of_kind(evidence, ItemKind::Skill)
        .into_iter()
        .map(candidate)
        .collect()
}

pub fn agents(evidence: &Evidence) -> Vec<Advice> {
    let candidate = |(agent, carried): (&str, Carried)| {
        let advice = evidence.unused(
            Kind::UnusedAgent,
            (Subject::Agent, agent),
            &carried,
            "never started",
        );
        Advice {
            title: format!("Hide agent {agent}"),
            ..advice
        }
        .with_switch(evidence.controls.switch(&Target::Agent(agent), None))
    };
    of_kind(evidence, ItemKind::Agent)
        .into_iter()
        .map(candidate)
        .collect()
}

fn of_kind<'a>(evidence: &Evidence<'a>, kind: ItemKind) -> BTreeMap<&'a str, Carried<'a>> {
    evidence.survey(|part| (part.kind == kind).then_some(part.name))
}

/// Whether the skill listing is full in the latest session, or in over a tenth of the starts.
fn is_listing_full(evidence: &Evidence) -> bool {
    // `None` where the client logged no listing.
    let is_full = |block: &&Block| {
        let parts = evidence.corpus.blocks.first_parts(block);
        let skills = parts.filter(|part| part.kind == ItemKind::Skill);
        let skills = Vec::from_iter(skills.map(|part| (part.name, part.chars)));
        (!skills.is_empty()).then(|| evidence.controls.is_listing_full(&skills))
    };
    let (mut full, mut all) = (0, 0);
    for starts in evidence.starts.values() {
        let listings = Vec::from_iter(starts.iter().filter_map(is_full));
        all += listings.len();
        // Where the latest has room again, the earlier ones tell nothing of the next.
        if listings.last() == Some(&true) {
            full += listings.iter().filter(|&&is_full| is_full).count();
        }
    }
    full * 10 > all || evidence.latest_start().as_ref().and_then(is_full) == Some(true)
}

/// A plugin is unused only if all its parts are.
pub fn plugins<'a>(evidence: &Evidence<'a>) -> Vec<Advice> {
    let is_full = is_listing_full(evidence);
    // Each plugin with its parts, and by part the index of its plugin.
    let (plugins, indexes) = (
        RefCell::new(Vec::<(String, Vec<(Subject, &str)>)>::new()),
        RefCell::new(HashMap::default()),
    );
    let index_of = |part: Part<'a>| {
        let key = subjects(part).next().filter(|(subject, _)| {
            matches!(subject, Subject::Server | Subject::Skill | Subject::Agent)
        })?;
        let index = *indexes.borrow_mut().entry(key).or_insert_with(|| {
            let (plugin, mut plugins) = (
                evidence.controls.plugin_of(key.0, key.1)?,
                plugins.borrow_mut(),
            );
            let index = plugins
                .iter()
                .position(|(known, _)| *known == plugin)
                .unwrap_or(plugins.len());
            if index == plugins.len() {
                plugins.push((plugin, Vec::new()));
            }
            plugins[index].1.push(key);
            Some(index)
        });
        index.filter(|_| !(is_full && key.0 == Subject::Skill))
    };
    let (carried, plugins) = (evidence.survey(index_of), plugins.borrow());
    let candidate = |(index, carried): (usize, Carried)| {
        let (plugin, parts) = &plugins[index];
        let mut advice = evidence.unused(
            Kind::UnusedPlugin,
            (Subject::Plugin, plugin),
            &carried,
            &format!("none of it used ({})", census(parts)),
        );
        let mut used_servers = evidence
            .uses
            .all(Subject::Server)
            .map(|server| (Subject::Server, server));
        let used = parts
            .iter()
            .copied()
            .find(|&(subject, name)| evidence.uses.of(subject, name).is_some());
        if let Some((_, name)) = used.or_else(|| {
            used_servers.find(|&(subject, name)| {
                evidence.controls.plugin_of(subject, name).as_ref() == Some(plugin)
            })
        }) {
            advice.doubt = Some(in_use(&format!("{name} is used")));
        }
        let saved = parts
            .iter()
            .filter(|(subject, _)| !(is_full && *subject == Subject::Skill));
        let removal = Removal {
            parts: saved
                .map(|&(subject, name)| (subject, name.to_owned(), 1.0))
                .collect(),
            unlogged_tokens: 0,
        };
        Advice {
            title: format!("Switch off plugin {plugin}: {}", census(parts)),
            change: Change::Block(removal),
            ..advice
        }
        .with_switch(evidence.controls.switch(&Target::Plugin(plugin), None))
    };
    carried.into_iter().map(candidate).collect()
}

/// `1 server, 27 agents`
fn census(parts: &[(Subject, &str)]) -> String {
    let count = |(subject, noun)| match parts.iter().filter(|part| part.0 == subject).count() {
        0 => None,
        count => Some(counted(count as u64, noun)),
    };
    Vec::from_iter(
        [
            (Subject::Server, "server"),
            (Subject::Skill, "skill"),
            (Subject::Agent, "agent"),
        ]
        .into_iter()
        .filter_map(count),
    )
    .join(", ")
}

/// People switch a plugin off whole, so its advice stands for that on its parts.
pub fn fold_into_plugins(candidates: &mut [Advice]) {
    let mut plugin_of = HashMap::default();
    for plugin in candidates
        .iter()
        .filter(|one| one.is(Kind::UnusedPlugin) && one.is_free())
    {
        if let Change::Block(removal) = &plugin.change {
            plugin_of.extend(
                removal
                    .parts
                    .iter()
                    .map(|(subject, name, _)| ((*subject, name.clone()), plugin.target.clone())),
            );
        }
    }
    for one in candidates
        .iter_mut()
        .filter(|one| !one.is(Kind::UnusedPlugin) && one.doubt.is_none())
    {
        if let Change::Block(Removal { parts, .. }) = &one.change
            && let [(subject, name, _)] = &parts[..]
            && let Some(plugin) = plugin_of.get(&(*subject, name.clone()))
        {
            one.doubt = Some(format!(
                "All of its plugin is unused; take unusedPlugin:{plugin} instead."
            ));
        }
    }
}
