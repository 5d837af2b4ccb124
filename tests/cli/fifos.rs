//! A FIFO where a project's file is expected. Opening it would wait for ever.

use crate::{
    lines::*,
    startup::{busy_home, session},
};
use serde_json::json;

#[test]
fn no_command_opens_a_fifo_in_a_project() {
    let home = busy_home();
    home.put("app/.git/info/attributes", "");
    home.put(
        "app/AGENTS.md",
        "`loadUser` is in `src/gone.py`. @notes.md\n",
    );
    let source = home.put("app/src/main.py", "def main():\n    pass\n");
    let read = |id, path| call(id, "Read", json!({"file_path": path}));
    let reads = vec![
        read("a", source.with_file_name("pipe.py")),
        read("b", source),
    ];
    session(&home, "reads", "app", 30, reads);
    let fifos = [
        ".gitignore",
        "app/.git/info/exclude",
        "app/.gitignore",
        "app/.ignore",
        "app/CLAUDE.md",
        "app/notes.md",
        "app/package.json",
        "app/src/.gitignore",
        "app/src/pipe.py",
    ];
    assert!(
        home.command_of("mkfifo", &fifos)
            .status()
            .unwrap()
            .success()
    );

    let audit = home.json(&["audit-config", "--project", "app"]);
    assert_eq!(
        audit["findings"][0]["message"],
        "`src/gone.py` does not exist"
    );
    for command in ["startup", "coverage", "optimize"] {
        home.run(&[command, "--project", "app"]);
    }
    if cfg!(feature = "outlines") {
        home.run(&["savings", "--project", "app"]);
        assert_eq!(
            home.json(&["benchmark", "--project", "app"])["source_files"],
            1
        );
    }
}
