//! Whether given files are a project's own, without walking all of it.

use super::{ignore_rules::IgnoreRules, walk::is_installed};
use crate::files;
use std::{
    collections::{HashMap, HashSet},
    path::{Component, Path},
};

/// Those of some existing files that their repositories ignore or have installed.
pub fn ignored<'a>(paths: impl IntoIterator<Item = &'a Path>) -> HashSet<&'a Path> {
    let mut rules_by_folder = HashMap::new();
    let is_ignored = |path: &&'a Path| {
        // No rule could be matched against a path that goes through `..`.
        let is_direct = path.components().all(|part| part != Component::ParentDir);
        let Some(root) = files::repository_root(path).filter(|_| is_direct) else {
            return false;
        };
        let route: Vec<_> = path.ancestors().take_while(|step| *step != root).collect();
        let mut rules = IgnoreRules::default();
        route.iter().rev().any(|&step| {
            let folder = step.parent().unwrap_or(root);
            rules = (rules_by_folder.entry(folder))
                .or_insert_with(|| rules.entering(folder))
                .clone();
            step.file_name().is_some_and(is_installed)
                || rules.verdict(step, step != *path).is_ignore()
        })
    };
    paths.into_iter().filter(is_ignored).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::walk::sample_project;
    use std::path::PathBuf;

    #[test]
    fn only_the_repositorys_own_ignore_files_count() {
        let home = sample_project(&[
            (".gitignore", "*.py\n"),
            ("repo/.git/HEAD", ""),
            ("repo/.gitignore", "*.js\n"),
            ("repo/app/main.py", ""),
            ("repo/app/bundle.js", ""),
        ]);
        let paths = ["repo/app/main.py", "repo/app/bundle.js"].map(|name| home.path().join(name));
        assert_eq!(
            ignored(paths.iter().map(PathBuf::as_path)),
            HashSet::from([paths[1].as_path()])
        );
    }
}
