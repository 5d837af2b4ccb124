//! What a project really holds, read only once a file refers to it.

use super::references::is_name_char;
use crate::project::{ignore_rules::IgnoreRules, manifest::Manifests, walk};
use rayon::prelude::*;
use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

/// Folders that a fresh checkout lacks.
const BUILT: [&str; 7] = [
    "build",
    "coverage",
    "dist",
    "node_modules",
    "out",
    "target",
    "vendor",
];

pub struct Project<'a> {
    pub root: &'a Path,
    files: OnceCell<Vec<PathBuf>>,
    by_stem: OnceCell<HashMap<String, HashSet<String>>>,
    names: OnceCell<HashSet<String>>,
    manifests: OnceCell<Manifests>,
    ignore_rules: IgnoreRules,
}

impl<'a> Project<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self {
            root,
            files: OnceCell::new(),
            by_stem: OnceCell::new(),
            names: OnceCell::new(),
            manifests: OnceCell::new(),
            ignore_rules: IgnoreRules::in_folder(root),
        }
    }

    fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| walk::files(self.root))
    }

    pub fn manifests(&self) -> &Manifests {
        self.manifests.get_or_init(|| Manifests::read(self.root))
    }

    /// The files and folders whose name is that of `path`, but for the extension.
    pub fn namesakes(&self, path: &str) -> impl Iterator<Item = &str> {
        let by_stem = self.by_stem.get_or_init(|| {
            let mut by_stem = HashMap::<_, HashSet<_>>::new();
            for path in self
                .files()
                .iter()
                .flat_map(|file| file.ancestors().take_while(|path| *path != self.root))
            {
                by_stem
                    .entry(stem(path))
                    .or_default()
                    .insert(walk::relative_name(self.root, path));
            }
            by_stem
        });
        by_stem
            .get(&stem(path.as_ref()))
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// Whether `path` is the end of some path in the project, as people shorten them.
    pub fn has_path_ending(&self, path: &str) -> bool {
        let path = path.trim_start_matches("./");
        self.namesakes(path)
            .map(Path::new)
            .any(|known| known.ends_with(path) || known.with_extension("").ends_with(path))
    }

    /// Whether `path` would be made by a build or by the user, so that its absence says nothing.
    pub fn is_generated(&self, path: &str) -> bool {
        let (mut rules, mut reached) = (self.ignore_rules.clone(), self.root.to_owned());
        let mut parts = Path::new(path)
            .components()
            .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
        parts.any(|part| {
            reached.push(part);
            let is_ignored = rules.verdict(&reached, true).is_ignore();
            rules = rules.entering(&reached);
            is_ignored || BUILT.iter().any(|built| part.as_os_str() == *built)
        })
    }

    /// Every name in the project's code, data and file names; empty if it has no code.
    pub fn names(&self) -> &HashSet<String> {
        self.names.get_or_init(|| {
            let files = self.files();
            if !files.iter().any(|file| walk::is_source(file)) {
                return HashSet::new();
            }
            let root = self.root;
            files
                .par_iter()
                .fold(HashSet::new, |mut names, file| {
                    let texts = [walk::relative_name(root, file), searchable_text(file)];
                    for name in texts
                        .iter()
                        .flat_map(|text| text.split(|c| !is_name_char(c)))
                    {
                        if !names.contains(name) {
                            names.insert(name.to_owned());
                        }
                    }
                    names
                })
                .flatten()
                .collect()
        })
    }
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Prose is left out: it goes stale together with the instructions.
fn searchable_text(file: &Path) -> String {
    let is_prose = file.extension().is_some_and(|extension| extension == "md");
    let is_small = file
        .metadata()
        .is_ok_and(|about| about.len() <= walk::MAX_SOURCE_BYTES);
    let text = (is_small && !is_prose)
        .then(|| crate::text::read(file).ok())
        .flatten();
    text.filter(|text| !text.contains('\0')).unwrap_or_default()
}
