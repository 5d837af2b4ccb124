//! The instruction files on disk, and what in them the rest of the block already says.

use super::{
    advice::Adviser,
    recommendation::{Kind, Recommendation},
};
use crate::{
    clients::{
        agent_files::Reach,
        claude::{self, Delivered},
    },
    model::{ItemKind, size},
    project::compression::{self, Evidence, Proposal},
    text,
    time::{Time, Window},
    usage::{Filter, History},
};
use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

#[derive(Serialize)]
pub struct InstructionFile {
    pub path: PathBuf,
    pub scope: Reach,
    pub tokens_est: u64,
    #[serde(skip)]
    pub(super) text: String,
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
pub fn read(candidates: Vec<(PathBuf, Reach)>) -> Vec<InstructionFile> {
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

impl InstructionFile {
    pub(super) fn propose(&self, blocks: &[&Evidence]) -> Proposal {
        compression::propose(&self.path.to_string_lossy(), &self.text, blocks)
    }
}

pub struct Compressor<'a> {
    pub history: &'a History,
    pub adviser: &'a Adviser<'a>,
    pub advice: &'a [Recommendation],
}

impl Compressor<'_> {
    pub fn run(&self, project: &str) -> Result<(Vec<InstructionFile>, TextCompression)> {
        let transcript = self
            .latest_transcripts(&Filter {
                window: Window::default(),
                project: Some(project.to_owned()),
                ..self.adviser.own.clone()
            })?
            .remove(project)
            .flatten();
        let delivered = delivered_in(transcript.as_deref());
        let evidence = self.evidence(&delivered, project);
        let files = read(claude::instruction_files(
            project.as_ref(),
            transcript.as_deref(),
            &self.adviser.settings.claude_dir,
        ));
        let mut proposals = Vec::new();
        for file in &files {
            let mut proposal = file.propose(&[&evidence]);
            if file.scope == Reach::Global && !proposal.removals.is_empty() {
                let others = self.evidence_of_active_projects()?;
                proposal =
                    file.propose(&[&evidence].into_iter().chain(&others).collect::<Vec<_>>());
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
        let latest: Vec<(String, OsString)> = self.history.select(filter, sql, |row| {
            Ok((row.get(0)?, row.get::<_, String>(1)?.into()))
        })?;
        let mut paths: HashMap<&OsStr, Option<(Time, PathBuf)>> =
            latest.iter().map(|(_, name)| (&**name, None)).collect();
        self.history
            .select(filter, "SELECT path, mtime FROM sync_state", |row| {
                let path = Path::new(row.get_ref(0)?.as_str()?);
                if let Some(newest) = path.file_name().and_then(|name| paths.get_mut(name)) {
                    *newest = newest.take().max(Some((row.get(1)?, path.to_owned())));
                }
                Ok(())
            })?;
        let path_of = |name: &OsStr| paths[name].clone().map(|(_, path)| path);
        Ok(latest
            .iter()
            .map(|(project, name)| (project.clone(), path_of(name)))
            .collect())
    }

    fn evidence_of_active_projects(&self) -> Result<Vec<Evidence>> {
        let window = Window {
            until: None,
            ..self.adviser.own.window
        };
        let transcripts = self
            .latest_transcripts(&Filter {
                window,
                ..self.adviser.own.clone()
            })?
            .into_iter();
        Ok(transcripts
            .map(|(project, file)| self.evidence(&delivered_in(file.as_deref()), &project))
            .collect())
    }

    fn evidence(&self, delivered: &[Delivered], project: &str) -> Evidence {
        let root = claude::project_root(project);
        let mut evidence = Evidence::default();
        for text in delivered.iter().filter(|text| !self.is_going(text, &root)) {
            evidence.add(&source(text), &text.text);
        }
        evidence
    }

    /// Whether its server or skill is switched off, or recommended for that, and so proves nothing.
    fn is_going(&self, text: &Delivered, root: &str) -> bool {
        let Adviser {
            uses,
            setups,
            settings,
            ..
        } = self.adviser;
        let is_advised = |kind, target: &str| {
            self.advice.iter().any(|one| {
                (one.kind, &*one.target) == (kind, target)
                    && one.project.as_ref().is_none_or(|project| project == root)
            })
        };
        match text.kind {
            ItemKind::Instructions => {
                let server = settings.config.aliases.canonical(&text.name);
                setups
                    .get(&server)
                    .is_some_and(|setup| setup.is_disabled(Some(root)))
                    || is_advised(Kind::UnusedMcpServer, &server)
            }
            ItemKind::Skill => {
                uses.has_settled(&text.name) || is_advised(Kind::UnusedSkill, &text.name)
            }
            _ => false,
        }
    }
}

fn delivered_in(transcript: Option<&Path>) -> Vec<Delivered> {
    transcript.map_or_else(Vec::new, claude::delivered_at_startup)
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
