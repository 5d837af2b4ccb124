//! Reading files that may be anything, and writing files that are private and never half there.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
    time::SystemTime,
};
use tempfile::NamedTempFile;

/// The most that is held in memory of a config or instruction file, or of one line.
pub const MAX_BYTES: u64 = 256 << 20;

/// Opens a regular file. Opening a FIFO would wait for ever, and a device may never end.
pub fn open(path: &Path) -> io::Result<File> {
    match fs::metadata(path)?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("not a regular file")),
    }
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_BYTES {
        return Err(io::Error::other("larger than 256 MiB"));
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Only a full, local path is looked up: a transcript or a merge must not send us to a network share.
pub fn modified(path: &Path) -> Option<SystemTime> {
    let is_local = path.is_absolute()
        && !path.to_string_lossy().starts_with(r"\\")
        && !path.to_string_lossy().starts_with("//");
    is_local.then(|| path.metadata().ok()?.modified().ok())?
}

pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// New content for a file, which replaces it whole on `commit` or not at all.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    /// Only its owner can read it. A link to the file stays, and leads to the new content.
    pub fn new(path: &Path) -> io::Result<Self> {
        let target = dunce::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let file = NamedTempFile::with_prefix_in(Self::prefix(&target), target.with_file_name(""))?;
        Ok(Self { file, target })
    }

    /// What writers of `path` have left beside it when they were killed.
    pub fn leftovers(path: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(path.with_file_name(""))
            .into_iter()
            .flatten()
            .flatten();
        let prefix = Self::prefix(path);
        let drafts =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
        drafts.map(|entry| entry.path()).collect()
    }

    fn prefix(path: &Path) -> String {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        format!(".tmp{:08x}", xxhash_rust::xxh3::xxh3_64(name) as u32)
    }

    /// Takes over the mode and owner of the file that it replaces, if there is one.
    pub fn keeping_permissions(self) -> io::Result<Self> {
        if let Ok(existing) = self.target.metadata() {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away.
                _ = fchown(&self.file, Some(existing.uid()), Some(existing.gid()));
            }
            self.file
                .as_file()
                .set_permissions(existing.permissions())?;
        }
        Ok(self)
    }

    pub fn with_content(path: &Path, mut content: impl Read) -> io::Result<Self> {
        let mut draft = Self::new(path)?;
        io::copy(&mut content, draft.file.as_file_mut())?;

        draft.file.as_file().sync_all()?;
        Ok(draft)
    }

    /// For a writer that opens the file itself.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.target)?;
        sync_folder_of(&self.target)
    }
}

pub fn write(path: &Path, content: impl Read) -> io::Result<()> {
    Draft::with_content(path, content)?.commit()
}

/// As `write`, without waiting for the disk, for what can be made again.
pub fn write_cache(path: &Path, content: &[u8]) -> io::Result<()> {
    create_private_folder(&path.with_file_name(""))?;
    let mut draft = Draft::new(path)?;
    io::Write::write_all(&mut draft.file, content)?;
    Ok(draft.file.persist(&draft.target).map(drop)?)
}

/// Makes a new or renamed entry survive a power cut.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// Makes the file, if it is missing, so that only its owner can read it.
pub fn create_private(path: &Path) -> io::Result<()> {
    // An existing database must not be opened here: closing it would drop SQLite's locks.
    if path.exists() {
        return Ok(());
    }
    if let Some(parent) = path.parent().filter(|parent| !parent.exists()) {
        create_private_folder(parent)?;
    }
    let mut file = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    file.append(true).create(true).open(path).map(drop)
}

/// Makes the folder and its parents, where missing, so that only their owner can enter them.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

/// Removes the file, if there is one.
pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| {
        if is_missing(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The nearest folder, from `folder` upwards, that is the top of a Git repository or worktree.
pub fn repository_root(folder: &Path) -> Option<&Path> {
    let mut folders = folder.ancestors().filter(|folder| folder.is_absolute());
    folders.find(|folder| folder.join(".git").exists())
}
