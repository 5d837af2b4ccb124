//! Reads that an outline and a few symbols could have replaced.

use super::{
    evidence::Evidence,
    outlines::LARGE_CHARS,
    rule::{Hit, Rule},
    toolbox::Toolbox,
};
use crate::{model::Action, project::walk, usage::activity::Step};
use std::path::Path;

const PROSE_EXTENSIONS: [&str; 6] = ["md", "mdx", "rst", "adoc", "txt", "pdf"];

pub const SERVER_READ: Rule = Rule {
    name: "server-read",
    title: "Read less of each file",
    is_modelled: true,
    description: || {
        "Files were read through an IDE or file server. The saving assumes an outline and the symbols needed would do.".to_owned()
    },
    advice: Toolbox::reading_advice,
    find: |evidence| hits(evidence, |step| evidence.is_server_read(step)),
};

pub const SHELL_READ: Rule = Rule {
    name: "shell-read",
    title: "Print less of each file",
    is_modelled: true,
    description: || {
        "Files were printed with cat, head, tail or sed. The saving assumes an outline and the symbols needed would do.".to_owned()
    },
    advice: Toolbox::reading_advice,
    find: |evidence| hits(evidence, |step| step.is(Action::ShellRead)),
};

pub const LARGE_READ: Rule = Rule {
    name: "large-file-read",
    title: "Read only the needed part of large files",
    is_modelled: true,
    description: || {
        format!(
            "Files of over {LARGE_CHARS} characters were read whole. The saving assumes an outline and the symbols needed would do."
        )
    },
    advice: Toolbox::reading_advice,
    find: |evidence| hits(evidence, is_large),
};

fn is_large(step: &Step) -> bool {
    step.is(Action::Read) && !step.is_ranged() && step.result_chars() > LARGE_CHARS
}

/// A document is written to be read whole, and no outline improves on a slice of a log.
fn is_fair_use(step: &Step, file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    let is_prose = PROSE_EXTENSIONS
        .iter()
        .any(|prose| extension.eq_ignore_ascii_case(prose));
    is_prose || (step.is_ranged() && !walk::is_source(file))
}

fn hits<'a>(evidence: &'a Evidence<'a>, test: impl Fn(&Step) -> bool) -> Vec<Hit<'a>> {
    let names = &evidence.survey.names;
    let saving = |step: &Step| evidence.outline_savings.get(&step.key).copied();
    evidence
        .successes(test)
        .filter(|step| {
            !names
                .target(step)
                .is_some_and(|file| is_fair_use(step, Path::new(file)))
        })
        .map(|step| Hit::call(evidence, step, saving(step)))
        .collect()
}
