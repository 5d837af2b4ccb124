use std::{collections::BTreeMap, fs};

use anyhow::bail;
use serde_json::json;

use super::*;
use crate::model::Line;

const NOW: &str = "2026-10-02T10:00:00.000Z";
const STATE: &str = "{\n  \"count\": 1\n}";
const RULES: &[u8] = b"\xef\xbb\xbfsaid twice\r\ncaf\xe9\r\nalso twice\r\nlast";

struct Scene {
    folder: tempfile::TempDir,
    backups: Backups,
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scene = Self {
            backups: Backups::at(folder.path().join("backups")),
            folder,
        };
        fs::create_dir(scene.path("")).unwrap();
        scene.write("state.json", STATE);
        scene.write("rules.md", RULES);
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("home").join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        crate::text::read(&self.path(name)).unwrap()
    }

    /// Every file and folder, with the files' bytes.
    fn snapshot(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let walk = ignore::WalkBuilder::new(self.path(""))
            .standard_filters(false)
            .build();
        walk.map(|entry| entry.unwrap().into_path())
            .map(|path| (path.clone(), fs::read(path).ok()))
            .collect()
    }

    fn switch_off(&self, file: &str, name: &str) -> Edit {
        Edit::append(self.path(file), &["off"], json!(name))
    }

    /// Edits one JSON file twice, creates another in a new folder, and deletes lines.
    fn plan(&self) -> Plan {
        let lines = [(1, "said twice"), (3, "also twice")];
        let lines = lines.map(|(number, text)| Line {
            number,
            text: text.into(),
        });
        let mut plan = Plan::default();
        for (label, edit) in [
            ("a", self.switch_off("state.json", "a")),
            ("b", self.switch_off("state.json", "b")),
            ("c", self.switch_off("new/settings.json", "c")),
            ("d", Edit::delete_lines(self.path("rules.md"), lines.into())),
        ] {
            plan.add_all(label, &[edit]).unwrap();
        }
        plan
    }

    fn apply(&self, edit: &Edit) {
        let mut plan = Plan::default();
        plan.add("only", edit).unwrap();
        plan.commit(&self.backups, NOW, Value::Null).unwrap();
    }

    fn roll_back(&self) -> Vec<FileStatus> {
        let rollback = self.backups.roll_back(None, NOW).unwrap();
        rollback
            .files
            .iter()
            .rev()
            .map(|file| file.status)
            .collect()
    }
}

#[test]
fn an_apply_interrupted_at_any_step_rolls_back() {
    let mut half_written = 0;
    for stop_at in 1.. {
        let scene = Scene::new();
        scene.apply(&scene.switch_off("earlier.json", "stays"));
        let before = scene.snapshot();
        let mut step = 0;
        let result = scene
            .plan()
            .commit_pausing(&scene.backups, NOW, Value::Null, &mut || {
                step += 1;
                if step == stop_at {
                    bail!("interrupted")
                } else {
                    Ok(())
                }
            });
        half_written += usize::from(result.is_err() && scene.snapshot() != before);
        scene.roll_back();
        assert_eq!(scene.snapshot(), before, "stopped at step {stop_at}");
        if result.is_ok() {
            break;
        }
    }
    assert_eq!(half_written, 3);
}

#[test]
fn an_apply_cancelled_during_its_backup_leaves_nothing() {
    let (scene, cancellation) = (Scene::new(), CancellationToken::new());
    let (before, plan) = (
        scene.snapshot(),
        scene.plan().cancelled_by(cancellation.clone()),
    );
    let result = plan.commit_pausing(&scene.backups, NOW, Value::Null, &mut || {
        cancellation.cancel();
        Ok(())
    });
    assert!(result.is_err() && scene.backups.ids().unwrap().is_empty());
    assert_eq!(scene.snapshot(), before);
}

#[test]
fn a_second_rollback_does_nothing_and_an_earlier_apply_needs_its_id() {
    let scene = Scene::new();
    scene.apply(&scene.switch_off("state.json", "first"));
    let after_first = scene.snapshot();
    scene
        .plan()
        .commit(&scene.backups, NOW, Value::Null)
        .unwrap();
    assert_eq!(
        scene.roll_back(),
        [
            FileStatus::Restored,
            FileStatus::Removed,
            FileStatus::Restored
        ]
    );
    assert_eq!(scene.roll_back(), []);
    assert_eq!(scene.snapshot(), after_first);
    scene.backups.roll_back(Some(1), NOW).unwrap();
    assert_eq!(scene.read("state.json"), STATE);
    assert!(scene.backups.roll_back(Some(9), NOW).is_err());
}

#[test]
fn later_changes_survive_a_rollback() {
    let scene = Scene::new();
    scene
        .plan()
        .commit(&scene.backups, NOW, Value::Null)
        .unwrap();
    assert_eq!(
        fs::read(scene.path("rules.md")).unwrap(),
        b"\xef\xbb\xbfcaf\xe9\r\nlast"
    );
    scene.write("state.json", scene.read("state.json").replace('1', "2"));
    scene.write("new/settings.json", r#"{"off": ["c"], "mine": true}"#);
    scene.write("rules.md", b"title\r\ncaf\xe9\r\nlast\r\nmore\r\n");
    assert_eq!(scene.roll_back(), [FileStatus::EditUndone; 3]);
    assert_eq!(scene.read("state.json"), STATE.replace('1', "2"));
    assert_eq!(scene.read("new/settings.json"), r#"{"mine": true}"#);
    let rules = b"title\r\nsaid twice\r\ncaf\xe9\r\nalso twice\r\nlast\r\nmore\r\n";
    assert_eq!(fs::read(scene.path("rules.md")).unwrap(), rules);
}

#[test]
fn a_refused_rollback_changes_nothing_and_can_be_repeated() {
    let scene = Scene::new();
    scene
        .plan()
        .commit(&scene.backups, NOW, Value::Null)
        .unwrap();
    let applied = scene.read("state.json");
    scene.write("state.json", "{\"cou");
    scene.write("rules.md", "all new\n");
    assert_eq!(
        scene.roll_back(),
        [
            FileStatus::Refused,
            FileStatus::Removed,
            FileStatus::Refused
        ]
    );
    assert_eq!(scene.read("rules.md"), "all new\n");
    scene.write("state.json", applied);
    scene.write("rules.md", "said twice\nalso twice\nput back by hand\n");
    assert_eq!(
        scene.roll_back(),
        [FileStatus::Restored, FileStatus::Unchanged]
    );
}

#[test]
fn a_file_that_changed_after_planning_is_left_alone() {
    let scene = Scene::new();
    let plan = scene.plan();
    scene.write("state.json", "{}");
    let committed = plan.commit(&scene.backups, NOW, Value::Null).unwrap();
    let refused: Vec<_> = committed.refused.iter().map(|(group, _)| *group).collect();
    assert_eq!(refused, [0, 1]);
    assert_eq!(scene.read("state.json"), "{}");
    assert_eq!(
        scene.roll_back(),
        [FileStatus::Removed, FileStatus::Restored]
    );
}

#[test]
fn a_change_that_is_made_in_only_one_of_its_files_says_so() {
    let scene = Scene::new();
    let mut plan = Plan::default();
    let edits = ["new.json", "state.json"].map(|file| scene.switch_off(file, "a"));
    plan.add_all("a", &edits).unwrap();
    scene.write("state.json", "{}");
    let committed = plan.commit(&scene.backups, NOW, Value::Null).unwrap();
    let [(0, reason)] = &committed.refused[..] else {
        panic!("{committed:?}");
    };
    assert!(reason.ends_with("new.json was made, and `rollback` undoes that"));
    assert_eq!(scene.roll_back(), [FileStatus::Removed]);
}

#[test]
fn an_overwritten_value_comes_back_and_stays_out_of_the_manifest() {
    let scene = Scene::new();
    scene.write("config.toml", "mode = 'SECRET'\n");
    let edit = [Edit::set(
        scene.path("config.toml"),
        &["mode"],
        json!("off"),
    )];
    let mut plan = Plan::default();
    assert_eq!(plan.add_all("a", &edit).unwrap(), 0);
    assert!(plan.add_all("b", &edit).unwrap_err().is::<AlreadySet>());
    plan.commit(&scene.backups, NOW, json!({"promised": 7}))
        .unwrap();

    let list = scene.backups.list().unwrap();
    assert_eq!(list.backups[0].record, json!({"promised": 7}));
    assert!(!json!(list).to_string().contains("promised"));
    let manifest = fs::read_to_string(scene.backups.path(1, "manifest.json")).unwrap();
    assert!(!manifest.contains("SECRET"));

    scene.write("config.toml", scene.read("config.toml") + "mine = 1\n");
    assert_eq!(scene.roll_back(), [FileStatus::EditUndone]);
    assert_eq!(scene.read("config.toml"), "mode = 'SECRET'\nmine = 1\n");
}

#[cfg(unix)]
#[test]
fn links_and_modes_are_kept_and_backups_are_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    let scene = Scene::new();
    fs::set_permissions(scene.path("state.json"), PermissionsExt::from_mode(0o664)).unwrap();
    symlink("state.json", scene.path("link.json")).unwrap();
    scene.apply(&scene.switch_off("link.json", "a"));
    assert!(scene.path("link.json").is_symlink() && scene.read("state.json").contains("off"));
    assert_eq!(mode(scene.path("state.json")), 0o664);
    assert_eq!(mode(scene.backups.path(1, "")), 0o700);
    assert_eq!(mode(scene.backups.path(1, "0-state.json")), 0o600);
    scene.roll_back();
    assert!(scene.path("link.json").is_symlink());
    assert_eq!(scene.read("link.json"), STATE);
}

#[test]
fn a_backup_of_release_0_1_0_is_listed_and_rolled_back() {
    let frozen = |name: &str| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/backup-0.1.0");
        fs::read_to_string(folder.join(name)).unwrap()
    };
    for (model, status) in [
        ("opus", FileStatus::Restored),
        ("haiku", FileStatus::EditUndone),
    ] {
        let scene = Scene::new();
        let home = json!(scene.path("")).to_string();
        fs::create_dir_all(scene.backups.path(1, "")).unwrap();
        for name in ["manifest.json", "0-settings.json", "1-CLAUDE.md"] {
            let content = frozen(name).replace("/home/dev/", home.trim_matches('"'));
            fs::write(scene.backups.path(1, name), content).unwrap();
        }
        scene.write(
            "settings.json",
            frozen("applied-settings.json").replace("opus", model),
        );
        scene.write("CLAUDE.md", "- Our own rule.\n- A new one.\n");

        let listed = scene.backups.list().unwrap().backups.remove(0);
        assert_eq!((listed.applied.len(), listed.record), (3, Value::Null));
        assert_eq!(scene.roll_back(), [status, FileStatus::EditUndone]);
        assert_eq!(
            scene.read("settings.json"),
            frozen("0-settings.json").replace("opus", model)
        );
        assert_eq!(
            scene.read("CLAUDE.md"),
            frozen("1-CLAUDE.md") + "- A new one.\n"
        );
    }
}
