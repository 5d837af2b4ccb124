//! OpenCode's database, and the files that came before it.

use crate::{
    home::{Home, assert_has, assert_warns},
    lines::{Line, tokens},
    opencode_rows::*,
};
use serde_json::json;
use std::{collections::BTreeMap, fs, path::Path};

fn with_session(home: &Home) -> Database {
    let database = Database::open(home, DATABASE);
    database.session("s1", None, 0);
    database
}

fn search(database: &Database, session: &str, id: &str, second: u32) {
    let message = response(second, 100 * u64::from(second), 5);
    database.respond(session, message, &[call(id, "gh_search", &tokens(10))]);
}

#[test]
fn calls_have_their_outcomes_sizes_and_own_durations() {
    let home = Home::new();
    let calls = [
        call("a", "gh_search", &tokens(10)).with("state/metadata/truncated", true),
        error("b", "gh_search", "MCP error -32603"),
        error(
            "c",
            "gh_search",
            "The user rejected permission to use this.",
        ),
        call("d", "bash", "").with("state/metadata/exit", 2),
        call("e", "read", "")
            .with("state/input/filePath", "a.png")
            .with("state/attachments", json!([{}])),
        call("f", "fs_read_text_file", "").with("state/input/path", "/b.rs"),
        running("g", "made_up").with("state/status", "pending"),
    ];
    with_session(&home).respond("s1", response(1, 100, 5), &calls);
    assert_eq!(
        home.table("SELECT server, tool, outcome, error_kind, oversized, result_tokens_est, duration_ms, target FROM tool_calls ORDER BY id"),
        [
            "gh,search,ok,,1,10,250,",
            "gh,search,error,mcp -32603,0,4,,",
            "gh,search,denied,,0,11,,",
            ",bash,error,,0,0,250,",
            ",read,ok,,0,1500,250,/code/app/a.png",
            "fs,read_text_file,ok,,0,0,250,/b.rs",
        ]
    );
}

#[test]
fn reasoning_counts_once_and_a_cost_of_zero_is_free_only_at_the_clients_own_provider() {
    let home = Home::new();
    let database = with_session(&home);
    let billed = |second| {
        response(second, 100, 30)
            .with("tokens/reasoning", 20)
            .with("tokens/cache", json!({"read": 7, "write": 3}))
            .with("modelID", "unlisted")
    };
    for message in [
        billed(1).with("tokens/total", 160).with("cost", 0.5),
        billed(2).with("tokens/total", 140),
        billed(3).with("providerID", "opencode"),
        billed(4).with("modelID", "gemini-unlisted"),
    ] {
        database.respond("s1", message, &[]);
    }
    assert_eq!(
        home.table("SELECT input_tokens, cache_read_input_tokens, cache_creation_input_tokens, output_tokens, CAST(cost_usd * 10 AS INT) FROM responses"),
        ["100,7,3,50,5", "100,7,3,30,", "100,7,3,30,0", "100,7,3,50,"]
    );
}

#[test]
fn subagents_forks_and_compactions_count_once_and_where_they_belong() {
    let home = Home::new();
    let database = Database::open(&home, DATABASE);
    let task = call("call_0", "task", "Found.").with("state/metadata/sessionId", "sub");
    database
        .session("z", None, 0)
        .respond("z", response(1, 100, 5), &[task]);
    // Alike down to their time, their counts and their calls' ids.
    for (agent, parent) in [("sub", "z"), ("twin", "sub")] {
        search(database.session(agent, Some(parent), 2), agent, "call_0", 2);
    }
    database.respond("z", response(3, 135, 1), &[]).respond(
        "z",
        response(4, 50, 9).with("summary", true),
        &[],
    );
    search(database.fork("z", "fork", 20), "fork", "call_0", 21);
    assert_eq!(
        home.table("SELECT session_id, agent, subagent, measured_tokens FROM call_facts JOIN thread_facts USING (thread) ORDER BY at, agent"),
        ["z,,sub,30", "z,sub,,", "z,twin,,", "fork,,,"]
    );
    assert_eq!(
        home.table("SELECT session_id, agent, kind, after_compaction FROM response_facts JOIN thread_facts USING (thread) ORDER BY at, agent"),
        ["z,,,0", "z,sub,,0", "z,twin,,0", "z,,,0", "z,,compaction,0", "fork,,,1"]
    );
}

#[test]
fn a_scripts_calls_share_what_it_returned() {
    let home = Home::new();
    let inner = json!([{"tool": "gh.search", "status": "completed"}, {"tool": "gh.get", "status": "error"}]);
    let script = call("call_0", "execute", &tokens(10)).with("state/metadata/toolCalls", inner);
    with_session(&home).respond("s1", response(1, 100, 5), &[script]);
    assert_eq!(
        home.table("SELECT server, tool, outcome, result_tokens_est, duration_ms FROM tool_calls ORDER BY id"),
        [",execute,ok,0,250", "gh,search,ok,10,", "gh,get,error,0,"]
    );
}

#[test]
fn only_what_is_new_is_read_even_if_only_the_log_has_changed() {
    let home = Home::new();
    let database = with_session(&home);
    (1..200).for_each(|second| search(&database, "s1", &format!("c{second}"), second));
    database.run("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA wal_autocheckpoint = 0");
    let read = || home.json(&["sync"])["bytes_read"].as_u64().unwrap();
    assert!(read() > 90_000);
    let main_file = || {
        home.path
            .join(DATABASE)
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = main_file();
    database.put(
        "s1",
        "open",
        &unfinished(200),
        &[running("slow", "gh_search")],
    );
    search(database.session("s2", None, 201), "s2", "later", 201);
    assert!((1..1200).contains(&read()));
    assert_eq!(read(), 0);
    database.put(
        "s1",
        "open",
        &unfinished(200),
        &[call("slow", "gh_search", "")],
    );
    assert!((1..600).contains(&read()));
    assert_eq!(
        home.table("SELECT count(*), count(outcome) FROM tool_calls"),
        ["201,201"]
    );
    // The next message gets the row number of one that is deleted.
    database.run("DELETE FROM session WHERE id = 's2'");
    search(&database, "s1", "reused", 202);
    assert!((1..2400).contains(&read()));
    assert_eq!(home.table("SELECT count(*) FROM tool_calls"), ["202"]);
    assert_eq!(main_file(), before);
}

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let content = |path: &Path| {
        if cfg!(windows) {
            return fs::read(path).unwrap();
        }
        // Closing a file would drop this process's locks on it.
        std::process::Command::new("cat")
            .arg(path)
            .output()
            .unwrap()
            .stdout
    };
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| {
            (
                path.file_name().unwrap().display().to_string(),
                content(&path),
            )
        })
        .collect()
}

#[test]
fn nothing_is_changed_or_left_behind_whether_the_client_runs_has_crashed_or_has_ended() {
    let home = Home::new();
    let database = with_session(&home);
    search(&database, "s1", "a", 1);
    let live = home.path.join(DATABASE).with_file_name("");
    for (name, bytes) in contents(&live) {
        home.put(&format!("crashed/{name}"), &bytes);
        if !name.ends_with("-shm") {
            home.put(&format!("copied/{name}"), &bytes);
        }
    }
    let check = |folder: &Path| {
        let before = contents(folder);
        let args = ["report", "--root", folder.to_str().unwrap()];
        let mut own = Home::new();
        own.env.remove("MCP_USAGE_DB");
        assert_has(&own.json(&args), json!({"total_calls": 1, "warnings": []}));
        assert!(contents(folder) == before, "{folder:?} has changed");
    };
    // A writer in the middle of a transaction neither stops the reading nor shows in it.
    search(database.run("BEGIN IMMEDIATE"), "s1", "uncommitted", 2);
    check(&live);
    database.run("ROLLBACK");
    drop(database);
    assert_eq!(contents(&live).len(), 1);
    [live, home.path.join("crashed"), home.path.join("copied")]
        .iter()
        .for_each(|it| check(it));
}

#[test]
fn files_from_before_the_database_count_once_with_their_copies_in_it() {
    let home = Home::new();
    let put = |name: &str, row: serde_json::Value| {
        home.put(
            &format!(".local/share/opencode/storage/{name}.json"),
            format!("{row:#}"),
        )
    };
    let session = json!({"id": "ses_1", "directory": "/code/app", "time": {"created": ms(0)}});
    put("session/global/ses_1", session.clone());
    put(
        "session/global/ses_2",
        session.with("id", "ses_2").with("parentID", "ses_1"),
    );
    put("message/ses_2/msg_2", response(2, 7, 7));
    // One message held all steps of a turn.
    let (first, last) = (response(1, 100, 5), response(1, 135, 1));
    let parts = [call("a", "gh_search", "x"), step(&first), step(&last)];
    put("message/ses_1/msg_1", last.clone());
    (0..3).for_each(|index| _ = put(&format!("part/msg_1/prt_{index}"), parts[index].clone()));
    let check = || {
        assert_eq!(
            home.table("SELECT session_id, project, result_tokens FROM tool_calls"),
            ["ses_1,/code/app,30"]
        );
        assert_eq!(
            home.table("SELECT agent_id, input_tokens FROM responses ORDER BY 2"),
            ["ses_2,7", ",100", ",135"]
        );
    };
    check();
    Database::open(&home, DATABASE)
        .session("ses_1", None, 0)
        .put("ses_1", "msg_1", &last, &parts);
    check();
}

#[test]
fn a_changed_format_is_noticed() {
    for (change, warning) in [
        (
            "UPDATE part SET data = replace(data, 'callID', 'id')",
            "recent assistant lines",
        ),
        (
            "UPDATE message SET data = replace(data, 'tokens', 'usage'); DELETE FROM part",
            "recent assistant lines",
        ),
        ("UPDATE part SET data = 'text'", "could not be parsed"),
        (
            "CREATE TABLE session_message AS SELECT 'assistant' AS type, time_created FROM message; DELETE FROM message",
            "recent assistant lines",
        ),
        (
            "ALTER TABLE part RENAME TO piece",
            "format may have changed",
        ),
    ] {
        let home = Home::new();
        let database = with_session(&home);
        for second in 1..13 {
            let message = response(second, 100, 5).with("finish", "tool-calls");
            database.respond(
                "s1",
                message,
                &[call(&format!("c{second}"), "gh_search", "")],
            );
        }
        database.run(change);
        assert_warns(&home.report(), warning);
    }
}
