//! Settings and habits whose worth shows only when the logged requests are replayed under them.

use super::{Advice, Change, Kind, Request, Setting, evidence::Evidence};
use crate::{
    clients::Target,
    cost::replay::{Recording, Replayed, Scenario, SummarySize},
    db::{self, models::Models},
    model::{ClientId, Money, ResponseKind},
    settings::Settings,
    usage::{
        Filter, History,
        stats::{median, percentile},
    },
};
use anyhow::Result;

const EXPIRED_CACHE: &str = "expiredCache";
const WINDOWS: [u64; 4] = [400_000, 300_000, 200_000, 150_000];
/// A larger window keeps more detail, so it is preferred if it saves this share of the most.
const GOOD_ENOUGH: f64 = 0.8;
/// A session is long from this many tokens of context.
const LONG_CONTEXT: u64 = 100_000;
/// A setting is advised only if it would have mattered this often, and saved this share of its prompts' cost.
const MIN_OCCASIONS: u64 = 3;
const MIN_SHARE: f64 = 0.01;
/// For a person with too few compactions of their own. docs/advice.md says where they come from.
const TYPICAL_SUMMARY: SummarySize = SummarySize {
    output: 6_000,
    kept: 20_000,
};

/// One client's threads.
pub struct Recordings {
    pub client: ClientId,
    threads: Vec<Thread>,
    summary: SummarySize,
    /// Whether its output, and what it keeps, are as in the person's own compactions.
    is_summary_own: (bool, bool),
}

struct Thread {
    id: i64,
    is_main: bool,
    recording: Recording,
}

impl Recordings {
    /// `filter` picks one client.
    pub fn load(history: &History, filter: &Filter, settings: &Settings) -> Result<Self> {
        let sql = "SELECT thread, agent = '', block_tokens FROM thread_facts t WHERE is_ordered /* filter */";
        let rows: Vec<(i64, bool, Option<u64>)> =
            history.select(filter, sql, |row| row.try_into())?;
        let typical_block = median(
            rows.iter()
                .filter_map(|&(_, is_main, block)| block.filter(|_| is_main))
                .collect(),
        )
        .unwrap_or(0);
        let (mut models, mut threads) = (Models::new(&settings.config.prices), Vec::new());
        let (mut outputs, mut kept) = (Vec::new(), Vec::new());
        for (id, is_main, block) in rows {
            let (requests, block) = (
                db::requests(history.conn(), &mut models, id)?,
                block.unwrap_or(typical_block),
            );
            outputs.extend(
                requests
                    .iter()
                    .filter(|request| request.kind == ResponseKind::Compaction)
                    .map(|request| request.usage.output),
            );
            let compacted = requests
                .iter()
                .skip(1)
                .filter(|request| request.is_turn() && request.changes.compaction);
            kept.extend(compacted.map(|request| request.usage.prompt().saturating_sub(block)));
            threads.push(Thread {
                id,
                is_main,
                recording: Recording::new(&requests, block, filter.window),
            });
        }
        let own = |mut sizes: Vec<u64>| {
            sizes.sort_unstable();
            // The upper quartile errs on the side of a smaller saving.
            percentile(&sizes, 75).filter(|_| sizes.len() as u64 >= MIN_OCCASIONS)
        };
        let (output, kept) = (own(outputs), own(kept));
        let is_summary_own = (output.is_some(), kept.is_some());
        let output = output.unwrap_or(TYPICAL_SUMMARY.output);
        let summary = SummarySize {
            output,
            kept: kept.unwrap_or(TYPICAL_SUMMARY.kept).max(output),
        };
        Ok(Self {
            client: filter.client.clone().unwrap_or_default(),
            threads,
            summary,
            is_summary_own,
        })
    }

    /// What `settings` together save, once `cuts` has taken tokens off each thread's block and calls.
    pub fn saving<'a>(
        &self,
        settings: &[Setting],
        cuts: impl Fn(i64) -> (u64, &'a [(i64, u64)]),
    ) -> Saving {
        let mut saving = Saving::default();
        for thread in &self.threads {
            let (block_cut, call_cuts) = cuts(thread.id);
            let base = Scenario {
                block_cut,
                call_cuts,
                summary: self.summary,
                ..Scenario::default()
            };
            let (mut scenario, largest) = (base, thread.recording.largest_prompt());
            for &setting in settings {
                match setting {
                    Setting::CacheLife {
                        is_long,
                        of_subagents,
                    } if of_subagents != thread.is_main => scenario.is_cache_long = Some(is_long),
                    Setting::CompactAbove(tokens) if largest > tokens => {
                        scenario.compact_above = Some(tokens)
                    }
                    Setting::CompactBeforePause if thread.is_main && largest > LONG_CONTEXT => {
                        scenario.compact_before_pause = Some(LONG_CONTEXT)
                    }
                    _ => {}
                }
            }
            if scenario.is_cache_long.is_some()
                || scenario
                    .compact_above
                    .or(scenario.compact_before_pause)
                    .is_some()
            {
                let after = thread.recording.replay(&scenario);
                saving.before += thread.recording.replay(&base).cost;
                saving.after += after;
                saving.threads +=
                    u64::from(after.compactions > 0 || scenario.is_cache_long.is_some());
            }
        }
        saving
    }

    pub fn saving_of(&self, setting: Setting) -> Saving {
        self.saving(&[setting], |_| (0, &[]))
    }

    /// Whether the latest write of main threads, or of subagents, was for an hour.
    fn is_cache_long(&self, of_subagents: bool) -> Option<bool> {
        let threads = self
            .threads
            .iter()
            .filter(|thread| thread.is_main != of_subagents);
        threads
            .filter_map(|thread| thread.recording.latest_write())
            .max()
            .map(|(_, is_long)| is_long)
    }

    fn summary_assumption(&self) -> String {
        let SummarySize { output, kept } = self.summary;
        let [of_output, of_kept] = <[bool; 2]>::from(self.is_summary_own).map(|is_own| {
            if is_own {
                "as yours do"
            } else {
                "as is typical"
            }
        });
        format!(
            "Each further summary reads the context, takes {output} output tokens ({of_output}) \
             and leaves {kept} tokens ({of_kept}). The work then goes on as it did."
        )
    }
}

#[derive(Clone, Copy, Default)]
pub struct Saving {
    /// Of the prompts of the threads that the settings bear on.
    before: Money,
    after: Replayed,
    threads: u64,
}

impl Saving {
    pub fn net(&self) -> Money {
        self.before - self.after.cost
    }

    fn advice(&self, client: &ClientId, setting: Setting, occasions: u64, what: &str) -> Advice {
        let doubt = if self.net().share_of(self.before) < Some(MIN_SHARE) {
            Some(match self.net() < Money::ZERO {
                true => "Replayed on your requests, it would have cost more.".to_owned(),
                false => "Replayed on your requests, it saves nothing to speak of.".to_owned(),
            })
        } else {
            (occasions < MIN_OCCASIONS).then(|| {
                format!("There is too little evidence: {occasions} of {MIN_OCCASIONS} {what}.")
            })
        };
        Advice {
            client: client.clone(),
            saving_usd: Some(self.net()),
            cost_usd: Some(self.before),
            doubt,
            change: Change::Setting(setting),
            ..Advice::default()
        }
    }
}

/// Advice on cache lifetime and compaction, including any window size that is `asked` for.
pub fn candidates(evidence: &Evidence, recordings: &Recordings, asked: &[Request]) -> Vec<Advice> {
    let mut candidates = Vec::new();
    for (is_long, of_subagents) in [(true, false), (false, false), (true, true), (false, true)] {
        candidates.push(cache_life(evidence, recordings, is_long, of_subagents));
    }
    if let Some(reserve) = evidence.controls.compaction_reserve() {
        let asked = asked
            .iter()
            .filter(|request| request.kind == Kind::CompactWindow)
            .filter_map(|request| request.target.parse().ok());
        let windows = WINDOWS
            .into_iter()
            .chain(asked.filter(|window| !WINDOWS.contains(window)));
        let mut all = Vec::from_iter(
            windows.map(|window| compact_window(evidence, recordings, window, reserve)),
        );
        let sound = || {
            all[..WINDOWS.len()]
                .iter()
                .filter(|one| one.doubt.is_none())
        };
        let most = sound()
            .filter_map(|one| one.saving_usd)
            .max()
            .unwrap_or_default();
        if let Some(best) = sound()
            .find(|one| one.saving_usd >= Some(most.times(GOOD_ENOUGH)))
            .map(|one| one.target.clone())
        {
            for other in all.iter_mut().filter(|one| one.target != best) {
                other.doubt = Some(format!("The advice is for a window of {best}."));
            }
        }
        candidates.append(&mut all);
    }
    candidates.push(expired_cache(recordings));
    candidates
}

fn cache_life(
    evidence: &Evidence,
    recordings: &Recordings,
    is_long: bool,
    of_subagents: bool,
) -> Advice {
    let setting = Setting::CacheLife {
        is_long,
        of_subagents,
    };
    let (life, whose) = (
        if is_long { "1h" } else { "5m" },
        if of_subagents { "subagents' " } else { "the " },
    );
    let is_other = recordings.is_cache_long(of_subagents) == Some(!is_long);
    let saving = if is_other {
        recordings.saving_of(setting)
    } else {
        Saving::default()
    };
    let mut advice = match is_long {
        true => saving.advice(evidence.id(), setting, saving.after.pauses, "pauses"),
        false => saving.advice(evidence.id(), setting, saving.threads, "sessions"),
    };
    if !is_other {
        advice.doubt = Some("The latest requests did not use the other lifetime.".to_owned());
    }
    let assumption = match is_long {
        true => {
            "Every write is at the hour's higher rate, and a request after such a pause \
                 reads what the one before had cached."
        }
        false => {
            "Every write is at the lower rate, and a first request, or one after such a \
                  pause, writes everything again."
        }
    };
    let (pauses, threads) = (saving.after.pauses, saving.threads);
    Advice {
        kind: Kind::CacheTtl.into(),
        target: if of_subagents {
            format!("subagents:{life}")
        } else {
            life.to_owned()
        },
        title: format!(
            "Keep {whose}cache for {}",
            if is_long { "an hour" } else { "five minutes" }
        ),
        evidence: format!("{pauses} pauses of 5 to 60 minutes in {threads} conversations"),
        assumption: assumption.to_owned(),
        ..advice
    }
    .with_switch(evidence.controls.switch(
        &Target::CacheLife {
            is_long,
            of_subagents,
        },
        None,
    ))
}

fn compact_window(
    evidence: &Evidence,
    recordings: &Recordings,
    window: u64,
    reserve: u64,
) -> Advice {
    let above = window.saturating_sub(reserve);
    let setting = Setting::CompactAbove(above);
    let saving = recordings.saving_of(setting);
    let compactions = saving.after.compactions;
    Advice {
        kind: Kind::CompactWindow.into(),
        target: window.to_string(),
        title: format!(
            "Compact at {}k: {compactions} more summaries",
            window / 1000
        ),
        evidence: format!("{} conversations grew past {above} tokens", saving.threads),
        assumption: recordings.summary_assumption(),
        trade_off: Some(
            "A summary loses detail, and the agent may have to read files again.".to_owned(),
        ),
        ..saving.advice(evidence.id(), setting, compactions, "compactions")
    }
    .with_switch(
        evidence
            .controls
            .switch(&Target::CompactWindow(window), None),
    )
}

fn expired_cache(recordings: &Recordings) -> Advice {
    let saving = recordings.saving_of(Setting::CompactBeforePause);
    let returns = saving.after.compactions;
    Advice {
        kind: EXPIRED_CACHE,
        target: "long sessions".to_owned(),
        title: format!("Compact before long pauses: {returns} cold returns"),
        evidence: format!(
            "{returns} returns to over {LONG_CONTEXT} tokens of context after its cache had expired, in {} sessions",
            saving.threads
        ),
        assumption: recordings.summary_assumption(),
        trade_off: Some(
            "A summary loses detail, and you have to think of it before the pause.".to_owned(),
        ),
        switch_off: "Compact before a long pause, or start a new session after it.".to_owned(),
        ..saving.advice(
            &recordings.client,
            Setting::CompactBeforePause,
            returns,
            "returns",
        )
    }
}
