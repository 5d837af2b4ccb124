//! Chooses the journal mode that is safe on the database's file system.

use rusqlite::{Connection, Result};
use std::path::Path;

/// With the write-ahead log, readers and the writer never wait for each other. A power cut may undo
/// its last commits, but never corrupts it, and the next sync reads those lines again. It needs
/// memory that all users of the file share, so it does not work over a network.
pub fn choose(conn: &Connection, path: &Path) -> Result<()> {
    set(conn, is_on_network(path))
}

fn set(conn: &Connection, is_on_network: bool) -> Result<()> {
    // Only macOS heeds `fullfsync`, and only with it does a write there reach the disk itself.
    conn.execute_batch(match is_on_network {
        true => "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON",
        false => "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON",
    })
}

#[cfg(target_os = "linux")]
fn is_on_network(path: &Path) -> bool {
    /// From statfs(2): NFS, SMB, CIFS, SMB2, 9P, AFS twice, Ceph, Coda, Lustre, GPFS, and FUSE, which
    /// is how sshfs and containers' shared folders appear.
    const KINDS: [u32; 12] = [
        0x6969,
        0x517B,
        0xFF53_4D42,
        0xFE53_4D42,
        0x0102_1997,
        0x5346_414F,
        0x6B41_4653,
        0x00C3_6400,
        0x7375_7245,
        0x0BD0_0BD0,
        0x4750_4653,
        0x6573_5546,
    ];
    rustix::fs::statfs(path).is_ok_and(|status| KINDS.contains(&(status.f_type as u32)))
}

#[cfg(target_os = "macos")]
fn is_on_network(path: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(path).is_ok_and(|status| status.f_flags & MNT_LOCAL == 0)
}

/// On Windows, a mapped drive resolves to its share.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn is_on_network(path: &Path) -> bool {
    path.canonicalize()
        .is_ok_and(|real| real.to_string_lossy().starts_with(r"\\?\UNC\"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_changes_its_journal_when_it_moves_to_a_network_and_back() {
        let folder = tempfile::tempdir().unwrap();
        for (is_on_network, journal, synchronous) in
            [(false, "wal", 1), (true, "delete", 3), (false, "wal", 1)]
        {
            let conn = Connection::open(folder.path().join("usage.db")).unwrap();
            set(&conn, is_on_network).unwrap();
            let sql = "SELECT * FROM pragma_journal_mode, pragma_synchronous";
            let found: (String, i64) = conn.query_row(sql, [], |row| row.try_into()).unwrap();
            assert_eq!(found, (journal.to_owned(), synchronous));
        }
    }
}
