//! The ignore files that apply in a folder. They are read here because the `ignore` crate's own
//! walker opens whatever has such a name, and waits for ever on a FIFO.

use crate::{files, text};
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};
use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

/// In each list a later file overrides an earlier one, and `.ignore` overrides Git's files.
#[derive(Clone, Default)]
pub struct IgnoreRules {
    git: Vec<Rc<Gitignore>>,
    plain: Vec<Rc<Gitignore>>,
}

impl IgnoreRules {
    /// Ignore files above `folder` count only as far up as its repository reaches.
    pub fn in_folder(folder: &Path) -> Self {
        let top = files::repository_root(folder).unwrap_or(folder);
        let route: Vec<_> = folder
            .ancestors()
            .take_while(|above| above.starts_with(top))
            .collect();
        route
            .iter()
            .rfold(Self::default(), |rules, folder| rules.entering(folder))
    }

    pub fn entering(&self, folder: &Path) -> Self {
        let mut rules = self.clone();
        if folder.join(".git").exists() {
            rules.git = Vec::from_iter(read(folder, &excludes_of(folder)));
        }
        rules.git.extend(read(folder, &folder.join(".gitignore")));
        rules.plain.extend(read(folder, &folder.join(".ignore")));
        rules
    }

    /// What the rules say of an entry of their folder.
    pub fn verdict(&self, path: &Path, is_folder: bool) -> Match<()> {
        let files = self.git.iter().chain(&self.plain).rev();
        let mut verdicts = files.map(|file| file.matched(path, is_folder).map(drop));
        verdicts
            .find(|verdict| !verdict.is_none())
            .unwrap_or(Match::None)
    }
}

/// In a worktree or submodule, `.git` is a file that names the real folder.
fn excludes_of(repository: &Path) -> PathBuf {
    let own = match text::read(&repository.join(".git")) {
        Ok(pointer) => repository.join(pointer.trim_start_matches("gitdir:").trim()),
        Err(_) => repository.join(".git"),
    };
    let common = text::read(&own.join("commondir")).unwrap_or_default();
    own.join(common.trim()).join("info/exclude")
}

fn read(folder: &Path, file: &Path) -> Option<Rc<Gitignore>> {
    let text = text::read(file).ok()?;
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.lines() {
        // Git too passes over a pattern that makes no sense.
        _ = builder.add_line(None, line);
    }
    builder.build().ok().map(Rc::new)
}
