//! Advice on the lines of a project's `CLAUDE.md` files that repeat the global one.

use super::{
    blocks::{Start, Tally},
    instructions::{self, InstructionFile},
    recommendation::{Draft, Kind, MIN_STARTS, Recommendation, Remedy},
};
use crate::{
    clients::{agent_files::Reach, claude},
    model::{Edit, Line},
    project::compression::Evidence,
    settings::Settings,
    usage::Filter,
};

/// `starts` are this machine's fresh sessions in the project.
pub fn advise(
    project: &str,
    starts: &[&Start],
    own: &Filter,
    settings: &Settings,
) -> Vec<Recommendation> {
    // Most projects have too few, and their files need not be read.
    if (starts.len() as u64) < MIN_STARTS {
        return Vec::new();
    }
    let mut candidates = claude::instruction_files(project.as_ref(), None, &settings.claude_dir);
    // Other clients read AGENTS.md, and get no global CLAUDE.md to make up for a deleted line.
    candidates.retain(|(path, _)| !path.ends_with("AGENTS.md") && !path.ends_with("MEMORY.md"));
    let files = instructions::read(candidates);
    let Some((global, others)) = files
        .split_first()
        .filter(|(first, _)| first.scope == Reach::Global)
    else {
        return Vec::new();
    };
    let mut evidence = Evidence::default();
    evidence.add(&global.path.to_string_lossy(), &global.text);

    let recommend = |file: &InstructionFile| {
        let proposal = file.propose(&[&evidence]);
        if proposal.removals.is_empty() {
            return None;
        }
        let mut tally = Tally::default();
        for start in starts {
            tally.count(start, proposal.tokens_saved().min(start.tokens) as f64);
        }
        let lines: Vec<_> = (proposal.removals.into_iter())
            .map(|removal| Line {
                number: removal.line,
                text: removal.text,
            })
            .collect();
        let numbers: Vec<_> = lines.iter().map(|line| line.number.to_string()).collect();
        let (target, global) = (file.path.display().to_string(), global.path.display());
        let draft = Draft {
            kind: Kind::DuplicateInstructions,
            target: &target,
            project: Some(project),
            origin: None,
            fault: &format!("repeats {global}"),
            switch_off: format!("Delete these lines of {target}: {}.", numbers.join(", ")),
            remedy: Remedy::Deletion {
                edit: Edit::delete_lines(&file.path, lines),
                diff: proposal.diff,
                effect: format!(
                    "Deletes what {global} already says. Other people and other clients do not get that file."
                ),
            },
        };
        draft.backed_by(&tally, own)
    };
    others.iter().filter_map(recommend).collect()
}
