//! What one client's sessions have carried and used. Advice rests on a long enough stretch of
//! non-use, never on size.

use super::{Advice, Change, Kind, Removal, uses::Uses};
use crate::{
    clients::{self, Client, Controls, Server, Subject, project_root},
    environment::Environment,
    model::{ClientId, Money, paths},
    settings::Settings,
    usage::{
        Filter, History,
        blocks::{Block, Blocks, Part, Size, Sizer, Tally},
        server_config::{ServerConfig, configs},
    },
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    hash::Hash,
    path::Path,
    sync::Arc,
};

/// Advice against something needs this many fresh sessions, over this many days.
pub const MIN_STARTS: u64 = 20;
pub const MIN_DAYS: i64 = 7;

/// What all clients' evidence is drawn from.
pub struct Corpus {
    /// The window, and whose history counts.
    pub filter: Filter,
    /// Where a client has both, only a person's sessions count as starts, not a script's.
    pub blocks: Blocks,
    /// Each project's root, by project.
    roots: HashMap<Arc<str>, String>,
    /// The threads whose savings count, if not all.
    pub picked: Option<HashSet<i64>>,
    /// By thread: what its block cost in the window.
    pub block_costs: HashMap<i64, Money>,
}

pub struct Evidence<'a> {
    pub corpus: &'a Corpus,
    pub client: &'static dyn Client,
    pub controls: Box<dyn Controls>,
    pub uses: Uses,
    /// By server.
    pub configs: BTreeMap<String, ServerConfig>,
    /// By server: its names as the client has listed them.
    listed_names: HashMap<&'a str, BTreeSet<&'a str>>,
    /// By project root, which is empty where it is unknown. The oldest first.
    pub starts: BTreeMap<&'a str, Vec<&'a Block>>,
    pub home: String,
    pub env: Environment,
}

/// What sessions have carried of one thing.
#[derive(Default)]
pub struct Carried<'a> {
    pub all: Tally,
    pub by_project: BTreeMap<&'a str, Tally>,
}

/// A client with too few sessions for anything to be called unused.
#[derive(Clone, Serialize)]
pub struct Shortfall {
    pub client: ClientId,
    pub startups: u64,
    pub days: i64,
    /// `7 of 20 startups`
    pub evidence: String,
}

impl Corpus {
    /// `blocks` must have been loaded with `filter`.
    pub fn new(mut blocks: Blocks, filter: Filter) -> Self {
        let by_hand: HashSet<_> = blocks
            .all
            .iter()
            .filter(|block| block.start.is_some() && !block.is_automated)
            .map(|block| block.client.clone())
            .collect();
        let mut roots = HashMap::default();
        for block in &mut blocks.all {
            block
                .start
                .take_if(|_| block.is_automated && by_hand.contains(&block.client));
            if let Some(project) = block
                .project
                .as_ref()
                .filter(|project| !roots.contains_key(*project))
            {
                roots.insert(project.clone(), project_root(project));
            }
        }
        Self {
            filter,
            blocks,
            roots,
            picked: None,
            block_costs: HashMap::default(),
        }
    }

    pub fn root(&self, block: &Block) -> &str {
        block
            .project
            .as_ref()
            .map_or("", |project| &self.roots[project])
    }

    pub fn is_picked(&self, block: &Block) -> bool {
        self.picked
            .as_ref()
            .is_none_or(|picked| picked.contains(&block.thread))
    }

    /// For each client that has sessions or config.
    pub fn evidence(&self, history: &History, settings: &Settings) -> Result<Vec<Evidence<'_>>> {
        let mut by_client: HashMap<ClientId, BTreeMap<String, ServerConfig>> = HashMap::default();
        for (server, of_server) in configs(history, &self.filter)? {
            for ((client, _), mut config) in of_server {
                by_client
                    .entry(client)
                    .or_default()
                    .entry(server.clone())
                    .or_default()
                    .entries
                    .append(&mut config.entries);
            }
        }
        let mut all = Vec::new();
        for client in clients::ALL {
            let blocks = || {
                self.blocks
                    .all
                    .iter()
                    .filter(|block| block.client == client.info().id)
            };
            let configs = by_client.remove(&client.info().id).unwrap_or_default();
            if configs.is_empty() && blocks().next().is_none() {
                continue;
            }
            let folders: BTreeSet<_> = blocks()
                .filter_map(|block| Some([block.project.as_deref()?, self.root(block)]))
                .flatten()
                .collect();
            let controls = client.controls(&settings.env, &Vec::from_iter(folders));
            let mut uses = Uses::gather(history, &self.filter, client, settings)?;
            uses.add_references(controls.references(), settings);
            uses.add_references(&controls.counted_uses(self.filter.window.start()), settings);
            let mut starts: BTreeMap<_, Vec<_>> = BTreeMap::new();
            blocks()
                .filter(|block| block.start.is_some())
                .for_each(|block| starts.entry(self.root(block)).or_default().push(block));
            let listings: HashSet<_> = blocks()
                .flat_map(|block| &block.attachments)
                .map(|attached| attached.listing)
                .collect();
            let mut listed_names: HashMap<_, BTreeSet<_>> = HashMap::default();
            for part in listings
                .into_iter()
                .flat_map(|listing| self.blocks.parts(listing))
            {
                if let Some(server) = part
                    .server
                    .filter(|_| part.kind.name_kind() == crate::model::names::NameKind::Server)
                {
                    listed_names.entry(server).or_default().insert(part.name);
                }
            }
            let home = paths::normalise(&settings.env.home.to_string_lossy());
            all.push(Evidence {
                corpus: self,
                client,
                controls,
                uses,
                configs,
                listed_names,
                starts,
                home,
                env: settings.env.clone(),
            });
        }
        Ok(all)
    }
}

impl<'a> Evidence<'a> {
    pub fn id(&self) -> &'static ClientId {
        &self.client.info().id
    }

    /// The startup blocks of all this client's threads.
    pub fn blocks(&self) -> impl Iterator<Item = &'a Block> + use<'a> {
        let id = self.id();
        self.corpus
            .blocks
            .all
            .iter()
            .filter(move |block| block.client == *id)
    }

    pub fn latest_start(&self) -> Option<&'a Block> {
        self.starts
            .values()
            .filter_map(|starts| starts.last().copied())
            .max_by_key(|block| block.start)
    }

    pub fn survey<K: Hash + Ord + Copy>(
        &self,
        key: impl Fn(Part<'a>) -> Option<K>,
    ) -> BTreeMap<K, Carried<'a>> {
        let mut sizer = Sizer::whole(&self.corpus.blocks, key);
        let mut all = HashMap::<usize, Tally>::default();
        let mut by_project = HashMap::<&str, HashMap<usize, Tally>>::default();
        for block in self.blocks().filter(|block| !block.attachments.is_empty()) {
            let of_project = by_project.entry(self.corpus.root(block)).or_default();
            let is_picked = self.corpus.is_picked(block);
            for (number, mut size) in sizer.numbered_sizes(block) {
                size.cost.take_if(|_| !is_picked);
                all.entry(number).or_default().add(block, size);
                of_project.entry(number).or_default().add(block, size);
            }
        }
        let mut carried = BTreeMap::<K, Carried>::new();
        for (root, tallies) in by_project {
            for (number, tally) in tallies {
                let one = carried.entry(sizer.key(number)).or_default();
                one.all = all[&number];
                one.by_project.insert(root, tally);
            }
        }
        carried
    }

    /// Why what was carried, in one project or all, is no ground for advice.
    pub fn doubt(&self, carried: &Carried, project: Option<&str>) -> Option<String> {
        let tally = carried.tally(project);
        let roots = carried.by_project.iter().filter(|(root, tally)| {
            tally.starts > 0 && project.is_none_or(|project| project == **root)
        });
        let latest_chance = roots
            .filter_map(|(root, _)| self.starts.get(root)?.last()?.start)
            .max();
        if tally.last() < latest_chance {
            return Some("The latest session no longer loads it.".to_owned());
        }
        let unreadable = || {
            Some(format!(
                "A hook in a file that cannot be read may use it ({}).",
                self.controls.unreadable_file()?
            ))
        };
        too_little(&tally)
            .map(|evidence| format!("There is too little evidence: {evidence}."))
            .or_else(unreadable)
    }

    /// Advice to take `removal` out of the block, which came to `tally` there.
    pub fn advice(
        &self,
        kind: &'static str,
        target: &str,
        tally: &Tally,
        fault: &str,
        removal: Removal,
    ) -> Advice {
        Advice {
            kind,
            target: target.to_owned(),
            client: self.id().clone(),
            saving_usd: tally.cost,
            cost_usd: tally.cost,
            tokens_per_start: tally.tokens_per_start(),
            evidence: format!(
                "in {} startups over {} days, and {fault}",
                tally.starts,
                tally.days()
            ),
            assumption:
                "Every request that carried it is replayed without it, at the rates that it paid."
                    .to_owned(),
            startups: Some(tally.starts),
            first: tally.span.map(|(first, _)| first),
            last: tally.last(),
            change: Change::Block(removal),
            ..Advice::default()
        }
    }

    /// Advice against something, for all projects, unless it is used or has not been carried long enough.
    pub fn unused(
        &self,
        kind: Kind,
        (subject, name): (Subject, &str),
        carried: &Carried,
        fault: &str,
    ) -> Advice {
        Advice {
            doubt: self
                .uses
                .of(subject, name)
                .map(in_use)
                .or_else(|| self.doubt(carried, None)),
            ..self.advice(
                kind.into(),
                name,
                &carried.all,
                fault,
                Removal::of(subject, name),
            )
        }
    }

    /// The server once for each of its names: it has several if the user has given it aliases.
    pub fn server<'s>(&'s self, id: &'s str, project: Option<&str>) -> Vec<Server<'s>> {
        let config = self.configs.get(id);
        let definition = config
            .and_then(|config| config.definition(project))
            .map(|entry| (entry.scope, Path::new(&entry.file)));
        let mut names = config.map(ServerConfig::names).unwrap_or_default();
        names.extend(self.listed_names.get(id).into_iter().flatten());
        let named = Vec::from_iter(names.into_iter().map(|name| Server {
            id,
            name: Some(name),
            definition,
        }));
        if named.is_empty() {
            vec![Server {
                id,
                name: None,
                definition,
            }]
        } else {
            named
        }
    }

    pub fn shortfall(&self) -> Option<Shortfall> {
        self.blocks().next()?;
        let mut tally = Tally::default();
        self.blocks()
            .for_each(|block| tally.add(block, Size::new(0.0, None)));
        Some(Shortfall {
            client: self.id().clone(),
            startups: tally.starts,
            days: tally.days(),
            evidence: too_little(&tally)?,
        })
    }
}

impl Carried<'_> {
    pub fn tally(&self, project: Option<&str>) -> Tally {
        project.map_or(self.all, |project| {
            self.by_project.get(project).copied().unwrap_or_default()
        })
    }
}

pub fn in_use(reason: &str) -> String {
    format!("It is in use: {reason}.")
}

fn too_little(tally: &Tally) -> Option<String> {
    if tally.starts < MIN_STARTS {
        return Some(format!("{} of {MIN_STARTS} startups", tally.starts));
    }
    (tally.days() < MIN_DAYS).then(|| {
        format!(
            "{} startups, but over {} of {MIN_DAYS} days",
            tally.starts,
            tally.days()
        )
    })
}
