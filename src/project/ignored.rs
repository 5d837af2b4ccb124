//! Whether given files are a project's own, without walking all of it.

use super::walk::{found_by, is_installed, repository_of, walker};
use std::{
    collections::{HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

/// Those of some existing files that their repositories ignore or have installed.
pub fn ignored<'a>(paths: impl IntoIterator<Item = &'a Path>) -> HashSet<&'a Path> {
    let mut by_repository: HashMap<&Path, HashSet<&Path>> = HashMap::new();
    for path in paths {
        // The walk could never reach a path that goes through `..`.
        let is_direct = path.components().all(|part| part != Component::ParentDir);
        if let Some(root) = repository_of(path).filter(|_| is_direct) {
            by_repository.entry(root).or_default().insert(path);
        }
    }
    let mut ignored = HashSet::new();
    for (root, mut unreached) in by_repository {
        // Only the folders on the way to the files are entered.
        let route: HashSet<PathBuf> = unreached
            .iter()
            .flat_map(|path| path.ancestors())
            .map(Path::to_owned)
            .collect();
        let mut walker = walker(root);
        walker
            .hidden(false)
            .follow_links(true)
            .filter_entry(move |entry| route.contains(entry.path()) && !is_installed(entry));
        for file in found_by(&walker) {
            unreached.remove(file.as_path());
        }
        ignored.extend(unreached);
    }
    ignored
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::walk::sample_project;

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
