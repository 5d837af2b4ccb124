//! Everything worth changing, from every analysis, in one list.

use super::{
    Advice, Change, Kind, Removal, Request, Severity, Shortfall, deferral,
    evidence::{Corpus, Evidence},
    instructions,
    replays::{self, Recordings},
    servers, unused,
};
use crate::{
    clients::project_root,
    model::{ClientId, Money, paths},
    settings::Settings,
    usage::{Bill, Filter, History, bill, blocks::Blocks, stats::accumulate},
};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;

pub struct Analysis {
    /// The largest saving first, including the candidates that are not advised.
    pub candidates: Vec<Advice>,
    pub shortfalls: Vec<Shortfall>,
    /// Of the part of history that the filter picks.
    pub bill: Bill,
    /// The clients with requests that the bill leaves out.
    partly_priced: HashSet<ClientId>,
    pub(super) corpus: Corpus,
    recordings: Vec<Recordings>,
}

impl Analysis {
    /// Advice on the startup block alone. The filter picks whose savings count; the evidence is always
    /// all of this machine's history in the window. `asked` are weighed even if nothing points to them.
    pub fn of_blocks(
        history: &History,
        filter: &Filter,
        settings: &Settings,
        asked: &[Request],
    ) -> Result<Self> {
        Self::load(history, filter, settings, asked, false)
    }

    /// As `of_blocks`, plus advice on the settings that need a replay.
    pub fn with_replays(
        history: &History,
        filter: &Filter,
        settings: &Settings,
        asked: &[Request],
    ) -> Result<Self> {
        Self::load(history, filter, settings, asked, true)
    }

    fn load(
        history: &History,
        filter: &Filter,
        settings: &Settings,
        asked: &[Request],
        replays: bool,
    ) -> Result<Self> {
        let own = Filter {
            now: filter.now,
            window: filter.window,
            local_only: true,
            ..Filter::default()
        };
        let project = filter.project.as_deref().map(project_root);
        // `apply` takes a project as the place of a change, not as a part of history.
        let picked = Filter {
            project: filter.project.clone().filter(|_| asked.is_empty()),
            ..filter.whole()
        };
        let mut corpus = Corpus::new(Blocks::load(history, &own)?, own);
        let runs = bill::runs(history, &picked)?;
        for run in &runs {
            if let Some(cost) = run.block_cost() {
                *corpus.block_costs.entry(run.thread).or_default() += cost;
            }
        }
        if picked.project.is_some() || picked.machine.is_some() || picked.client.is_some() {
            corpus.picked = Some(runs.iter().map(|run| run.thread).collect());
        }
        let (mut candidates, mut shortfalls, mut all_recordings) =
            (Vec::new(), Vec::new(), Vec::new());
        for evidence in corpus.evidence(history, settings)? {
            let has_sessions = evidence.blocks().any(|block| corpus.is_picked(block));
            if filter
                .client
                .as_ref()
                .is_some_and(|client| client != evidence.id())
                || !has_sessions && asked.is_empty()
            {
                continue;
            }
            shortfalls.extend(evidence.shortfall());
            candidates.extend(block_candidates(
                history,
                &evidence,
                asked,
                project.as_deref(),
            )?);
            if replays && filter.server.is_none() {
                let recordings = Recordings::load(
                    history,
                    &Filter {
                        client: Some(evidence.id().clone()),
                        local_only: true,
                        ..picked.clone()
                    },
                    settings,
                )?;
                candidates.extend(replays::candidates(&evidence, &recordings, asked));
                all_recordings.push(recordings);
            }
        }
        candidates.retain(|one| {
            let is_related = |(picked, root): (&String, &String)| {
                paths::is_within(root, picked) || project.as_ref() == Some(root)
            };
            let is_carried = picked.project.is_none() || one.saving_usd.is_some();
            filter.picks(one.server.as_deref())
                && is_carried
                && picked
                    .project
                    .as_ref()
                    .zip(one.project.as_ref())
                    .is_none_or(is_related)
        });
        let unpriced = runs.iter().filter(|&run| Bill::of([run]).is_partial());
        let unpriced = HashSet::from_iter(unpriced.map(|run| run.thread));
        let blocks = corpus
            .blocks
            .all
            .iter()
            .filter(|block| unpriced.contains(&block.thread));
        let mut analysis = Self {
            partly_priced: blocks.map(|block| block.client.clone()).collect(),
            candidates: Vec::new(),
            shortfalls,
            bill: Bill::of(&runs),
            corpus,
            recordings: all_recordings,
        };
        analysis.add(candidates);
        Ok(analysis)
    }

    /// Ranks further candidates among the others.
    pub fn add(&mut self, more: Vec<Advice>) {
        self.candidates.extend(more);
        let advised = || self.candidates.iter().filter(|one| one.refusal().is_none());
        let mut clients: HashMap<_, HashSet<_>> = HashMap::default();
        advised().for_each(|one| {
            _ = clients
                .entry((one.kind, one.target.clone()))
                .or_default()
                .insert(one.client.clone())
        });
        for one in &mut self.candidates {
            one.window = self.corpus.filter.window;
            one.share = one
                .saving_usd
                .zip(self.bill.cost_usd)
                .and_then(|(saving, bill)| saving.share_of(bill));
            one.is_saving_partial |=
                !matches!(one.change, Change::Calls(_)) && self.partly_priced.contains(&one.client);
            one.severity = Severity::of(one.share);
            if let Some(clients) = clients.get(&(one.kind, one.target.clone())) {
                one.apply_command = one.command(&self.corpus.filter, clients.len() > 1);
            }
        }
        self.candidates.sort_by_cached_key(|one| {
            let tokens = one.tokens_per_start.unwrap_or(0) * one.startups.unwrap_or(0);
            (
                Reverse((one.saving_usd, tokens)),
                one.kind,
                one.target.clone(),
                one.project.clone(),
            )
        });
    }

    pub fn advice(&self) -> impl Iterator<Item = &Advice> {
        self.candidates.iter().filter(|one| one.refusal().is_none())
    }

    /// What all of `advice` together would have saved, and what it takes off a mean first prompt.
    ///
    /// The block's parts go first, each once, then the calls. Settings are replayed on what is left.
    pub fn together(&self, advice: &[&Advice]) -> (Option<Money>, Option<u64>) {
        let corpus = &self.corpus;
        let (mut saving, mut block_cuts) = (None, HashMap::default());
        // By client and project: the removals that apply there, its starts, and what the latest loses.
        let mut groups = HashMap::default();
        for block in corpus
            .blocks
            .all
            .iter()
            .filter(|block| corpus.is_picked(block))
        {
            let root = corpus.root(block);
            let (sizer, starts, latest) =
                groups.entry((&block.client, root)).or_insert_with(|| {
                    let applying = advice.iter().filter(|one| {
                        one.client == block.client
                            && one.project.as_ref().is_none_or(|project| project == root)
                    });
                    let removals = applying.filter_map(|one| {
                        if let Change::Block(removal) = &one.change {
                            Some(removal)
                        } else {
                            None
                        }
                    });
                    (
                        Removal::sizer(&Vec::from_iter(removals), &corpus.blocks),
                        0.0,
                        0.0,
                    )
                });
            let size = sizer(block, corpus.block_costs.get(&block.thread).copied());
            accumulate(&mut saving, size.cost);
            block_cuts.insert(block.thread, size.tokens as u64);
            if block.start.is_some() {
                (*starts, *latest) = (*starts + 1.0, size.first_tokens());
            }
        }
        // A client whose block loses nothing that is known would only dilute the mean.
        let shrunk = groups.iter().filter(|(_, (.., latest))| *latest > 0.0);
        let shrunk = HashSet::from_iter(shrunk.map(|((client, _), _)| *client));
        let is_on_block = advice
            .iter()
            .any(|one| matches!(one.change, Change::Block(_)));
        let (starts, tokens) = groups
            .iter()
            .filter(|((client, _), _)| !is_on_block || shrunk.contains(client))
            .fold((0.0, 0.0), |sums, (_, (_, starts, latest))| {
                (sums.0 + starts, sums.1 + starts * latest)
            });

        let mut call_cuts: HashMap<i64, Vec<(i64, u64)>> = HashMap::default();
        for one in advice {
            if let Change::Calls(cuts) = &one.change {
                accumulate(&mut saving, one.saving_usd);
                cuts.iter().for_each(|&(thread, position, tokens)| {
                    call_cuts
                        .entry(thread)
                        .or_default()
                        .push((position, tokens))
                });
            }
        }
        call_cuts.values_mut().for_each(|cuts| cuts.sort_unstable());
        for recordings in &self.recordings {
            let own = advice.iter().filter(|one| one.client == recordings.client);
            let settings = Vec::from_iter(own.filter_map(|one| {
                if let Change::Setting(setting) = one.change {
                    Some(setting)
                } else {
                    None
                }
            }));
            let cuts = |thread| {
                (
                    block_cuts.get(&thread).copied().unwrap_or(0),
                    call_cuts.get(&thread).map_or(&[][..], |cuts| cuts),
                )
            };
            accumulate(
                &mut saving,
                (!settings.is_empty()).then(|| recordings.saving(&settings, cuts).net()),
            );
        }
        let nothing = self
            .bill
            .cost_usd
            .filter(|_| advice.is_empty())
            .map(|_| Money::ZERO);
        (
            saving.or(nothing),
            (starts > 0.0).then(|| (tokens / starts).round() as u64),
        )
    }
}

fn block_candidates(
    history: &History,
    evidence: &Evidence,
    asked: &[Request],
    project: Option<&str>,
) -> Result<Vec<Advice>> {
    let mut candidates = servers::candidates(
        evidence,
        project.filter(|_| {
            asked
                .iter()
                .any(|request| request.kind == Kind::UnusedMcpServer)
        }),
    );
    candidates.extend(unused::tools(evidence, asked));
    candidates.extend(unused::skills(evidence));
    candidates.extend(unused::agents(evidence));
    candidates.extend(unused::plugins(evidence));
    unused::fold_into_plugins(&mut candidates);
    candidates.extend(instructions::candidates(evidence));
    candidates.extend(deferral::candidates(history, evidence)?);
    Ok(candidates)
}
