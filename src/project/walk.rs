//! The files that belong to a project.

use super::ignore_rules::IgnoreRules;
use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

/// Larger files are generated, bundled or data, and no agent reads them whole.
pub const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// Other people's code, left out even where no `.gitignore` says so.
const INSTALLED_FOLDERS: [&str; 4] = ["node_modules", "site-packages", "vendor", "__pycache__"];

const SOURCE_EXTENSIONS: &[&str] = &[
    "astro", "bash", "c", "cc", "cjs", "clj", "cpp", "cs", "css", "cts", "cxx", "dart", "erl",
    "ex", "exs", "fs", "go", "graphql", "groovy", "h", "hpp", "hs", "html", "java", "jl", "js",
    "jsx", "kt", "kts", "lua", "m", "mjs", "ml", "mm", "mts", "nix", "php", "pl", "prisma",
    "proto", "ps1", "py", "pyi", "r", "rb", "rs", "scala", "scss", "sh", "sol", "sql", "svelte",
    "swift", "tf", "ts", "tsx", "vue", "zig",
];

/// Every file under `root` that is not hidden, ignored or installed, sorted.
///
/// Links are not followed, and folders that cannot be read are passed over.
pub fn files(root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut pending = vec![(root.to_owned(), IgnoreRules::in_folder(root))];
    while let Some((folder, rules)) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (Ok(kind), path, name) = (entry.file_type(), entry.path(), entry.file_name())
            else {
                continue;
            };
            let verdict = rules.verdict(&path, kind.is_dir());
            let is_hidden = name.as_encoded_bytes().starts_with(b".") && !verdict.is_whitelist();
            if is_hidden || verdict.is_ignore() || is_installed(&name) || name == ".git" {
                continue;
            }
            if kind.is_dir() {
                let inner = rules.entering(&path);
                pending.push((path, inner));
            } else if kind.is_file() {
                files.push(path);
            }
        }
    }
    files.sort();
    files
}

pub(super) fn is_installed(name: &OsStr) -> bool {
    INSTALLED_FOLDERS.iter().any(|installed| name == *installed)
}

/// Whether a file is code, going by its extension.
pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        SOURCE_EXTENSIONS
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    })
}

/// `path` as seen from `root`, with forward slashes on every system.
pub fn relative_name(root: &Path, path: &Path) -> String {
    let relative = path.strip_prefix(root).unwrap_or(path);
    relative
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// A temporary project made of (path, text) pairs.
#[cfg(test)]
pub fn sample_project(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(root: &Path) -> Vec<String> {
        files(root)
            .iter()
            .filter(|path| is_source(path))
            .map(|path| relative_name(root, path))
            .collect()
    }

    #[test]
    fn ignored_hidden_and_installed_files_are_left_out() {
        let project = sample_project(&[
            (".gitignore", "dist/\r\n*.gen.ts\r\n"),
            ("src/b é.ts", ""),
            ("src/A.java", ""),
            ("src/api.gen.ts", ""),
            ("dist/out.js", ""),
            (".venv/lib.py", ""),
            ("web/node_modules/left-pad/index.js", ""),
            ("README.md", ""),
        ]);
        assert_eq!(sources(project.path()), ["src/A.java", "src/b é.ts"]);
    }

    #[test]
    fn the_nearest_rule_wins_and_a_worktree_has_its_repositorys_excludes() {
        let home = sample_project(&[
            ("repo/.git/info/exclude", "*.go\n"),
            ("repo/.git/worktrees/w/commondir", "../..\n"),
            ("w/.git", "gitdir: ../repo/.git/worktrees/w\n"),
            ("w/.gitignore", "*.js\n"),
            ("w/.ignore", "b.js\n"),
            ("w/a.go", ""),
            ("w/a.js", ""),
            ("w/web/.gitignore", "!*.js\n"),
            ("w/web/a.js", ""),
            ("w/web/b.js", ""),
        ]);
        assert_eq!(sources(&home.path().join("w")), ["web/a.js"]);
    }

    #[test]
    fn an_ignore_file_above_the_project_counts_only_inside_its_repository() {
        let home = sample_project(&[
            (".gitignore", "*.py\n"),
            ("repo/.git/HEAD", ""),
            ("repo/.gitignore", "*.js\n"),
            ("repo/app/main.py", ""),
            ("repo/app/bundle.js", ""),
        ]);
        assert_eq!(sources(&home.path().join("repo/app")), ["main.py"]);
    }
}
