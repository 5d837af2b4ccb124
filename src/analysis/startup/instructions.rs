//! The instruction files on disk, and what in them the rest of the block already says.

use super::advice::{Kind, Recommendation};
use crate::{
    analysis::{
        Filter, History,
        compression::{self, Evidence, Proposal},
    },
    model::{ItemKind, size},
    settings::Settings,
    source::{
        agent_files::Reach,
        claude::{self, Delivered},
    },
    text,
    time::Window,
};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

#[derive(Serialize)]
pub struct InstructionFile {
    pub path: PathBuf,
    pub scope: Reach,
    pub tokens_est: u64,
    #[serde(skip)]
    text: String,
}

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

/// The files that exist, each once under however many names.
fn read(candidates: Vec<(PathBuf, Reach)>) -> Vec<InstructionFile> {
    let mut seen = Vec::new();
    let files = candidates.into_iter().filter_map(|(path, scope)| {
        let real = path
            .canonicalize()
            .ok()
            .filter(|real| !seen.contains(real))?;
        seen.push(real);
        let text = text::read(&path).ok()?;
        Some(InstructionFile {
            path,
            scope,
            tokens_est: compression::tokens_of(text.lines()),
            text,
        })
    });
    files.collect()
}

fn propose(file: &InstructionFile, blocks: &[&Evidence]) -> Proposal {
    compression::propose(&file.path.to_string_lossy(), &file.text, blocks)
}

/// Each of a project's `CLAUDE.md` files that repeats the global one, with that one's path.
pub fn repeating_global(project: &Path, settings: &Settings) -> Vec<(PathBuf, PathBuf, Proposal)> {
    let mut candidates = claude::instruction_files(project, None, &settings.claude_dir);
    // Other clients read AGENTS.md, and get no global CLAUDE.md to make up for a deleted line.
    candidates.retain(|(path, _)| !path.ends_with("AGENTS.md") && !path.ends_with("MEMORY.md"));
    let files = read(candidates);
    let Some((global, own)) = files
        .split_first()
        .filter(|(first, _)| first.scope == Reach::Global)
    else {
        return Vec::new();
    };
    let mut evidence = Evidence::default();
    evidence.add(&global.path.to_string_lossy(), &global.text);
    let proposals = own.iter().map(|file| {
        (
            file.path.clone(),
            global.path.clone(),
            propose(file, &[&evidence]),
        )
    });
    proposals
        .filter(|(_, _, proposal)| !proposal.removals.is_empty())
        .collect()
}

pub struct Compressor<'a> {
    pub history: &'a History,
    /// Picks this machine's Claude Code history.
    pub own: &'a Filter,
    pub advice: &'a [Recommendation],
    /// Whether a server or skill is switched off in a project, and so proves nothing any more.
    pub is_off: &'a dyn Fn(&Delivered, &str) -> bool,
    pub settings: &'a Settings,
}

impl Compressor<'_> {
    pub fn run(&self, project: &str) -> Result<(Vec<InstructionFile>, TextCompression)> {
        let transcript = self
            .latest_transcripts(&Filter {
                window: Window::default(),
                project: Some(project.to_owned()),
                ..self.own.clone()
            })?
            .remove(project)
            .flatten();
        let delivered = transcript
            .as_deref()
            .map(claude::delivered_at_startup)
            .unwrap_or_default();
        let evidence = self.evidence(&delivered, project);
        let files = read(claude::instruction_files(
            project.as_ref(),
            transcript.as_deref(),
            &self.settings.claude_dir,
        ));
        let mut proposals = Vec::new();
        for file in &files {
            let mut proposal = propose(file, &[&evidence]);
            if file.scope == Reach::Global && !proposal.removals.is_empty() {
                let others = self.evidence_of_active_projects()?;
                proposal = propose(
                    file,
                    &[&evidence].into_iter().chain(&others).collect::<Vec<_>>(),
                );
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

    /// By project, the file of its latest fresh session, if that is still on disk.
    fn latest_transcripts(&self, filter: &Filter) -> Result<BTreeMap<String, Option<PathBuf>>> {
        let sql = "SELECT project, session_name || '.jsonl', max(r.at) FROM scope CROSS JOIN response_rows r ON r.thread = scope.thread
                AND r.position = (SELECT min(position) FROM response_rows WHERE thread = scope.thread)
            WHERE agent = '' AND project = ifnull(:project, project) AND r.opening_chars IS NOT NULL GROUP BY project";
        let latest = self.history.select(filter, sql, |row| {
            Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))
        })?;
        let paths = self.history.select(
            filter,
            "SELECT path FROM sync_state ORDER BY mtime",
            |row| row.get::<_, String>(0),
        )?;
        let by_name: HashMap<_, _> = paths
            .iter()
            .map(|path| (Path::new(path).file_name(), path))
            .collect();
        let found = latest.into_iter().map(|(project, name)| {
            (
                project,
                by_name.get(&Some(name.as_ref())).map(PathBuf::from),
            )
        });
        Ok(found.collect())
    }

    fn evidence_of_active_projects(&self) -> Result<Vec<Evidence>> {
        let window = Window {
            until: None,
            ..self.own.window
        };
        let transcripts = self
            .latest_transcripts(&Filter {
                window,
                ..self.own.clone()
            })?
            .into_iter();
        let delivered = |file: Option<PathBuf>| {
            file.as_deref()
                .map(claude::delivered_at_startup)
                .unwrap_or_default()
        };
        Ok(transcripts
            .map(|(project, file)| self.evidence(&delivered(file), &project))
            .collect())
    }

    fn evidence(&self, delivered: &[Delivered], project: &str) -> Evidence {
        let root = claude::project_root(project);
        let mut evidence = Evidence::default();
        for text in delivered
            .iter()
            .filter(|text| !self.is_advised_away(text, &root) && !(self.is_off)(text, &root))
        {
            evidence.add(&source(text), &text.text);
        }
        evidence
    }

    fn is_advised_away(&self, text: &Delivered, root: &str) -> bool {
        let (kind, target) = match text.kind {
            ItemKind::Instructions => (
                Kind::UnusedMcpServer,
                self.settings.config.aliases.canonical(&text.name),
            ),
            ItemKind::Skill => (Kind::UnusedSkill, text.name.clone()),
            _ => return false,
        };
        let applies =
            |one: &Recommendation| one.project.as_ref().is_none_or(|project| project == root);
        self.advice
            .iter()
            .any(|one| one.kind == kind && one.target == target && applies(one))
    }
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
