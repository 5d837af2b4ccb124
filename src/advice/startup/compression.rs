//! The instruction files on disk, and what in them the rest of the block already says.

use crate::{
    advice::{Analysis, Kind, instructions::InstructionFile, servers::ALREADY_OFF},
    clients::{self, Delivered, Reach, Target, project_root},
    model::{ItemKind, size},
    project::compression::{self, Evidence, Proposal},
    settings::Settings,
    time::Window,
    usage::{Filter, History},
};
use anyhow::Result;
use serde::Serialize;
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Serialize)]
pub struct TextCompression {
    pub project: String,
    /// The one transcript that the evidence was read from; `None` if the project has none on disk.
    pub transcript: Option<PathBuf>,
    pub invariant: &'static str,
    /// Estimated, for each session.
    pub tokens_saved: u64,
    /// The files with something to delete, or something similar to look at.
    pub files: Vec<FileProposal>,
    pub not_compressible: Vec<ThirdPartyText>,
}

#[derive(Serialize)]
pub struct FileProposal {
    pub path: PathBuf,
    #[serde(flatten)]
    pub proposal: Proposal,
}

#[derive(Serialize)]
pub struct ThirdPartyText {
    pub source: String,
    pub tokens_est: u64,
    pub reason: &'static str,
}

/// `filter` picks one client.
pub fn propose(
    history: &History,
    filter: &Filter,
    settings: &Settings,
    analysis: &Analysis,
    project: &str,
) -> Result<(Vec<InstructionFile>, TextCompression)> {
    let controls = filter
        .client
        .as_ref()
        .and_then(clients::find)
        .map(|client| client.controls(&settings.env, &[project]));
    let own = |window, project| Filter {
        client: filter.client.clone(),
        local_only: true,
        window,
        project,
        ..Filter::default()
    };
    let delivered_in = |store: Option<&PathBuf>| {
        controls
            .as_ref()
            .zip(store)
            .map_or_else(Vec::new, |(controls, store)| {
                controls.delivered_at_startup(store)
            })
    };
    // What is switched off, or advised to be, proves nothing.
    let is_going = |text: &Delivered, root: &str| {
        let (kind, target) = match text.kind {
            ItemKind::Instructions => (
                Kind::UnusedMcpServer,
                settings.config.aliases.canonical(&text.name),
            ),
            ItemKind::Skill => (Kind::UnusedSkill, text.name.clone()),
            _ => return false,
        };
        let mut named = analysis.candidates.iter().filter(|one| {
            one.is(kind)
                && one.target == target
                && one.project.as_ref().is_none_or(|project| project == root)
        });
        let is_hidden = || {
            controls
                .as_ref()
                .is_some_and(|controls| controls.switch(&Target::Skill(&target), None).is_err())
        };
        named.any(|one| {
            one.doubt
                .as_deref()
                .is_none_or(|doubt| doubt == ALREADY_OFF)
        }) || kind == Kind::UnusedSkill && is_hidden()
    };
    let evidence_of = |delivered: &[Delivered], project: &str| {
        let (root, mut evidence) = (project_root(project), Evidence::default());
        delivered
            .iter()
            .filter(|text| !is_going(text, &root))
            .for_each(|text| evidence.add(&source(text), &text.text));
        evidence
    };
    let transcript =
        latest_transcripts(history, &own(Window::default(), Some(project.to_owned())))?
            .remove(project)
            .flatten();
    let delivered = delivered_in(transcript.as_ref());
    let evidence = evidence_of(&delivered, project);
    let files = InstructionFile::read_all(
        controls
            .iter()
            .flat_map(|controls| {
                controls.instruction_files(project.as_ref(), transcript.as_deref())
            })
            .collect(),
    );
    let mut proposals = Vec::new();
    for file in &files {
        let mut proposal = file.propose(&[&evidence]);
        if file.scope == Reach::Global && !proposal.removals.is_empty() {
            let active = latest_transcripts(
                history,
                &own(
                    Window {
                        until: None,
                        ..filter.window
                    },
                    None,
                ),
            )?;
            let others = Vec::from_iter(
                active
                    .iter()
                    .map(|(project, store)| evidence_of(&delivered_in(store.as_ref()), project)),
            );
            proposal = file.propose(&Vec::from_iter([&evidence].into_iter().chain(&others)));
        }
        if !proposal.removals.is_empty() || !proposal.similar.is_empty() {
            proposals.push(FileProposal {
                path: file.path.clone(),
                proposal,
            });
        }
    }
    let compression = TextCompression {
        project: project.to_owned(),
        transcript,
        invariant: compression::INVARIANT,
        tokens_saved: proposals
            .iter()
            .map(|file| file.proposal.tokens_saved())
            .sum(),
        files: proposals,
        not_compressible: third_party(&delivered),
    };
    Ok((files, compression))
}

/// By project, the file that its latest fresh session was read from, if that is still on disk.
fn latest_transcripts(
    history: &History,
    filter: &Filter,
) -> Result<BTreeMap<String, Option<PathBuf>>> {
    let sql = "SELECT project, (SELECT path FROM sync_state WHERE thread = latest.thread ORDER BY size DESC) FROM (
                   SELECT project, thread, max(block_at) FROM thread_facts t
                   WHERE agent = '' AND block_at IS NOT NULL AND project = ifnull(:project, project) /* filter */ GROUP BY project) latest";
    let latest = history.select(filter, sql, |row| {
        Ok((
            row.get(0)?,
            row.get::<_, Option<String>>(1)?.map(PathBuf::from),
        ))
    })?;
    Ok(latest.into_iter().collect())
}

fn source(text: &Delivered) -> String {
    match text.kind {
        ItemKind::Instructions => format!("MCP server {}", text.name),
        ItemKind::Skill => format!("skill {}", text.name),
        _ => format!("hook {}", text.name),
    }
}

fn third_party(delivered: &[Delivered]) -> Vec<ThirdPartyText> {
    let mut chars: BTreeMap<_, u64> = BTreeMap::new();
    for text in delivered {
        let entry = match text.kind {
            ItemKind::Instructions => (source(text), "the server's author writes it"),
            ItemKind::Skill => ("skill listing".to_owned(), "each skill's author writes it"),
            _ => (source(text), "a program prints it"),
        };
        *chars.entry(entry).or_default() += size::chars(&text.text);
    }
    let texts = chars
        .into_iter()
        .map(|((source, reason), chars)| ThirdPartyText {
            source,
            tokens_est: size::estimate_tokens(chars),
            reason,
        });
    texts.collect()
}
