use super::{
    discover::{Found, walk},
    read::{Job, Message, Read},
};
use crate::{
    clients::{
        self, Client, Config, ContentHasher, Controls, Cursor, Head, KnownProjects, ReadError,
        Sink, Store,
    },
    db::sync_state::SyncState,
    environment::Environment,
    model::ClientInfo,
};
use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::LazyLock,
};

const LINE: &str = concat!(
    r#"{"type":"user","sessionId":"s","timestamp":"2026-10-02T10:00:00Z","message":{"content":"hi"}}"#,
    "\n"
);

/// The first client, as a later release has it. A file named `faulty.jsonl` makes it panic.
struct Newer;

impl Client for Newer {
    fn info(&self) -> &'static ClientInfo {
        static INFO: LazyLock<ClientInfo> = LazyLock::new(|| {
            let info = clients::ALL[0].info();
            ClientInfo {
                id: info.id.clone(),
                parser_version: info.parser_version + 1,
                ..*info
            }
        });
        &INFO
    }

    fn roots(&self, _: &Environment) -> Vec<PathBuf> {
        Vec::new()
    }

    fn is_store(&self, _: &Path) -> bool {
        true
    }

    fn recognises(&self, _: &Head) -> bool {
        true
    }

    fn read(
        &self,
        store: &Store,
        cursor: Option<Cursor>,
        sink: &mut Sink,
    ) -> Result<Cursor, ReadError> {
        assert!(!store.path.ends_with("faulty.jsonl"));
        clients::ALL[0].read(store, cursor, sink)
    }

    fn read_config(&self, _: &Environment, _: &KnownProjects, _: &mut Config) {}

    fn controls(&self, env: &Environment, projects: &[&str]) -> Box<dyn Controls> {
        clients::ALL[0].controls(env, projects)
    }
}

fn found(client: &'static dyn Client, path: &Path) -> Found {
    walk(vec![(Some(client), path.to_owned())]).files.remove(0)
}

fn read(file: Found, stored: Option<SyncState>) -> Box<Read> {
    let (job, mut last) = (
        Job {
            file,
            stored: stored.map(Box::new),
        },
        None,
    );
    let mut keep = |message| {
        last = Some(message);
        Ok(())
    };
    assert!(
        job.run(ContentHasher(0), &mut Vec::new(), &mut keep)
            .is_ok()
    );
    match last {
        Some(Message::Read(read)) => read,
        _ => panic!("nothing was read"),
    }
}

#[test]
fn a_newer_parser_reads_a_store_again_from_its_start() {
    let mut file = tempfile::NamedTempFile::with_suffix(".jsonl").unwrap();
    let (path, current) = (file.path().to_owned(), clients::ALL[0]);
    file.write_all(LINE.as_bytes()).unwrap();
    assert_ne!(found(current, &path).stamp, found(&Newer, &path).stamp);
    for client in [current, &Newer] {
        let stored = read(found(current, &path), None).state;
        file.write_all(LINE.as_bytes()).unwrap();
        let expected = if client.info().parser_version == current.info().parser_version {
            1
        } else {
            3
        };
        assert_eq!(
            read(found(client, &path), Some(stored)).bytes,
            expected * LINE.len() as u64
        );
    }
}

#[test]
fn a_parser_that_panics_costs_only_its_store() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("faulty.jsonl");
    fs::write(&path, LINE).unwrap();
    let cause = read(found(&Newer, &path), None).state.cursor.first_skipped;
    assert!(cause.unwrap().contains("a fault in mcp-usage"));
}

/// Listing a file once for each link that leads to it would make an idle sync quadratic.
#[cfg(unix)]
#[test]
fn folders_that_link_to_each_other_are_walked_once() {
    let folder = tempfile::tempdir().unwrap();
    let (root, mut nested) = (folder.path().join("root"), folder.path().join("elsewhere"));
    fs::create_dir(&root).unwrap();
    for number in 0..40 {
        nested.push("a");
        fs::create_dir_all(&nested).unwrap();
        fs::write(nested.join("s.jsonl"), "").unwrap();
        std::os::unix::fs::symlink(&nested, root.join(number.to_string())).unwrap();
        std::os::unix::fs::symlink(&root, nested.join("back")).unwrap();
    }
    assert_eq!(
        walk(vec![(None, root.clone()), (None, root)]).files.len(),
        40
    );
}
