//! Instruction files that repeat the global one, or that are long.

use super::{
    Advice, Kind, MIN_STARTS, Removal,
    evidence::{Carried, Evidence},
};
use crate::{
    clients::{Reach, Subject, Switch, agent_files},
    model::{Edit, ItemKind, Line},
    project::compression::{self, Proposal},
    text,
    usage::blocks::Tally,
};
use serde::Serialize;
use std::path::{Path, PathBuf};

const LARGE: &str = "largeInstructions";

#[derive(Serialize)]
pub struct InstructionFile {
    pub path: PathBuf,
    pub scope: Reach,
    pub tokens_est: u64,
    #[serde(skip)]
    text: String,
}

impl InstructionFile {
    /// The files that exist, each once under however many names.
    pub fn read_all(candidates: Vec<(PathBuf, Reach)>) -> Vec<Self> {
        let mut seen = Vec::new();
        let files = candidates.into_iter().filter_map(|(path, scope)| {
            seen.push(
                path.canonicalize()
                    .ok()
                    .filter(|real| !seen.contains(real))?,
            );
            let text = text::read(&path).ok()?;
            Some(Self {
                // On Windows, a stored project has `/` where the rest has `\`.
                path: path.components().collect(),
                scope,
                tokens_est: compression::tokens_of(text.lines()),
                text,
            })
        });
        files.collect()
    }

    pub fn propose(&self, blocks: &[&compression::Evidence]) -> Proposal {
        compression::propose(&self.path.to_string_lossy(), &self.text, blocks)
    }
}

pub fn candidates(evidence: &Evidence) -> Vec<Advice> {
    let logged =
        evidence.survey(|part| (part.kind == ItemKind::InstructionFile).then_some(part.name));
    let mut candidates = Vec::from_iter(
        logged
            .iter()
            .filter_map(|(file, carried)| large(evidence, file, carried)),
    );
    // Most projects have too few sessions, and their files need not be read.
    for (project, _) in evidence
        .starts
        .iter()
        .filter(|(root, starts)| !root.is_empty() && starts.len() as u64 >= MIN_STARTS)
    {
        let files = evidence.controls.instruction_files(project.as_ref(), None);
        if let [global, others @ ..] = &InstructionFile::read_all(files)[..]
            && global.scope == Reach::Global
        {
            let mut said = compression::Evidence::default();
            said.add(&global.path.to_string_lossy(), &global.text);
            for file in others.iter().filter(|file| file.scope != Reach::Global) {
                // Compared as paths: on Windows, clients log either separator.
                let mut names = logged.keys().map(|name| -> &str { name });
                let logged_as = names.find(|name| Path::new(name) == file.path);
                candidates.extend(duplicate(
                    evidence,
                    project,
                    (file, logged_as),
                    file.propose(&[&said]),
                    &global.path,
                ));
            }
        }
    }
    candidates
}

fn duplicate(
    evidence: &Evidence,
    project: &str,
    (file, logged_as): (&InstructionFile, Option<&str>),
    proposal: Proposal,
    global: &Path,
) -> Option<Advice> {
    let (target, global) = (file.path.display().to_string(), global.display());
    let tokens = Some(proposal.tokens_saved()).filter(|_| !proposal.removals.is_empty())?;
    let removal = match logged_as {
        Some(name) => Removal {
            parts: vec![(
                Subject::File,
                name.to_owned(),
                (tokens as f64 / file.tokens_est.max(1) as f64).min(1.0),
            )],
            unlogged_tokens: 0,
        },
        None => Removal {
            parts: Vec::new(),
            unlogged_tokens: tokens,
        },
    };
    let tally = tally(evidence, &removal, Some(project));
    let lines = Vec::from_iter(proposal.removals.into_iter().map(|removal| Line {
        number: removal.line,
        text: removal.text,
    }));
    let numbers = Vec::from_iter(lines.iter().map(|line| line.number.to_string())).join(", ");
    let switch = Switch::new(
        vec![Edit::delete_lines(&file.path, lines)],
        format!("Delete these lines of {target}: {numbers}."),
        format!("Deletes what {global} already says."),
    );
    let advice = Advice {
        title: format!("Delete the lines of {target} that are said twice"),
        project: Some(project.to_owned()),
        trade_off: (file.scope == Reach::Project)
            .then(|| "Other people and other clients do not get your global file.".to_owned()),
        doubt: evidence.doubt(
            &Carried {
                all: tally,
                ..Carried::default()
            },
            None,
        ),
        diff: Some(proposal.diff),
        ..evidence.advice(
            Kind::DuplicateInstructions.into(),
            &target,
            &tally,
            &format!("repeats {global}"),
            removal,
        )
    };
    let is_shared = agent_files::is_shared_by_agents(&file.path)
        || agent_files::is_wanted_by_another(
            &evidence.env,
            evidence.client,
            project.as_ref(),
            &file.path,
        );
    Some(
        advice.with_switch(match is_shared {
            true => Err(
                "It is a file that other agents may read, or people, without your global one."
                    .to_owned(),
            ),
            false => Ok(switch),
        }),
    )
}

fn large(evidence: &Evidence, file: &str, carried: &Carried) -> Option<Advice> {
    let advised = evidence.controls.advised_instruction_lines()?;
    let lines = text::read(Path::new(file)).ok()?.lines().count() as u64;
    let excess = lines.checked_sub(advised).filter(|&excess| excess > 0)?;
    let removal = Removal {
        parts: vec![(Subject::File, file.to_owned(), excess as f64 / lines as f64)],
        unlogged_tokens: 0,
    };
    let fault = format!(
        "has {lines} lines and {} tokens",
        carried.all.tokens_per_start()?
    );
    Some(Advice {
        title: format!("Shorten {file}"),
        assumption: format!(
            "It is cut to the {advised} lines that {}'s manual advises, and nothing is read in their place.",
            evidence.client.info().label
        ),
        trade_off: Some("What you move out is there only when the model loads it.".to_owned()),
        switch_off: "Move what only some tasks need into skills, or into rules for certain paths."
            .to_owned(),
        cost_usd: carried.all.cost,
        ..evidence.advice(
            LARGE,
            file,
            &tally(evidence, &removal, None),
            &fault,
            removal,
        )
    })
}

fn tally(evidence: &Evidence, removal: &Removal, project: Option<&str>) -> Tally {
    let corpus = evidence.corpus;
    let (mut sizer, mut tally) = (Removal::sizer(&[removal], &corpus.blocks), Tally::default());
    for block in evidence
        .blocks()
        .filter(|block| project.is_none_or(|project| corpus.root(block) == project))
    {
        let mut size = sizer(block, corpus.block_costs.get(&block.thread).copied());
        size.cost.take_if(|_| !corpus.is_picked(block));
        tally.add(block, size);
    }
    tally
}
