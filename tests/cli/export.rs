//! The Parquet files. `tests/interop/check_warehouse.py` reads them with other programs.

use crate::{
    home::{Home, assert_has, assert_private},
    lines::*,
    stored::files_in,
};
use parquet::file::reader::SerializedFileReader;
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    fs::{self, File},
};

const SECRET: &str = "a secret that the team shares";

/// A call on each of two days, one of them naming a file.
fn two_days() -> Home {
    let home = Home::new();
    let read = call("a", "Read", json!({"file_path": "/code/app/plan.md"}));
    home.log(
        "s1",
        jsonl([
            read.at("2026-10-01T23:59:59Z"),
            search("b").usage(1, 1, 0, 0),
        ]),
    );
    home
}

/// Each value as the Parquet library shows it.
pub fn rows(home: &Home, table: &str) -> Vec<BTreeMap<String, String>> {
    let read = |path| SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    let rows = files_in(&home.path.join("out").join(table))
        .into_iter()
        .flat_map(read);
    let shown = |(name, value): (String, parquet::record::Field)| (name, value.to_string());
    rows.map(|row| row.unwrap().into_columns().into_iter().map(shown).collect())
        .collect()
}

fn export_calls(home: &Home) -> Value {
    home.json(&["export", "out"])["tables"][0].take()
}

#[test]
fn partitions_are_private_utc_days_with_every_column_of_the_views() {
    let mut home = two_days();
    home.env.insert("TZ", "Asia/Tokyo".into());
    assert_eq!(home.run(&["export", "out"]), "");

    let status = home.json(&["status"]);
    let id = status["machine_id"].as_str().unwrap();
    let expected = ["01", "02"].map(|day| {
        home.path.join(format!(
            "out/calls/day=2026-10-{day}/machine={id}/{id}.parquet"
        ))
    });
    assert_eq!(files_in(&home.path.join("out/calls")), expected);
    assert_private(&expected[0]);
    assert_private(&home.path.join("out"));

    for (table, view) in [("calls", "tool_calls"), ("responses", "responses")] {
        let exported = &rows(&home, table)[0];
        for column in home.query(&format!("SELECT * FROM {view}"))[0]
            .as_object()
            .unwrap()
            .keys()
        {
            let names_a_folder = ["day", "machine"].contains(&column.as_str());
            assert_eq!(
                exported.contains_key(column),
                !names_a_folder,
                "{table}.{column}"
            );
        }
    }
    assert_eq!(rows(&home, "calls")[0]["target"], r#""/code/app/plan.md""#);
}

#[test]
fn only_changed_partitions_are_rewritten() {
    let home = two_days();
    #[cfg(unix)]
    let identity = |file: fs::Metadata| std::os::unix::fs::MetadataExt::ino(&file);
    #[cfg(not(unix))]
    let identity = |file: fs::Metadata| file.modified().unwrap();
    let identities = || -> Vec<_> {
        let files = files_in(&home.path.join("out/calls"));
        files
            .iter()
            .map(|path| identity(path.metadata().unwrap()))
            .collect()
    };
    assert_has(&export_calls(&home), json!({"rows": 2, "files_written": 2}));
    let before = identities();
    assert_has(
        &export_calls(&home),
        json!({"files_written": 0, "files_unchanged": 2}),
    );

    home.append("s1", jsonl([result("b", tokens(5))]));
    assert_has(
        &export_calls(&home),
        json!({"files_written": 1, "files_unchanged": 1}),
    );
    assert!(identities()[0] == before[0] && identities()[1] != before[1]);
}

#[test]
fn a_prune_removes_this_databases_files_and_no_others() {
    let (home, other) = (two_days(), two_days());
    export_calls(&home);
    let own = files_in(&home.path.join("out/calls/day=2026-10-01")).remove(0);
    other.run(&["export", home.path.join("out").to_str().unwrap()]);
    fs::copy(&own, own.with_file_name("kept.parquet")).unwrap();
    let name = own.file_name().unwrap().to_str().unwrap();
    home.put(
        &format!("out/calls/day=2020-01-01/machine=x/{name}"),
        "not ours",
    );
    let mut expected = files_in(&home.path.join("out/calls"));
    expected.retain(|path| *path != own);

    home.run(&["prune", "--before", "2026-10-02", "--write"]);
    assert_has(&export_calls(&home), json!({"rows": 1, "files_removed": 1}));
    assert_eq!(files_in(&home.path.join("out/calls")), expected);
}

#[test]
fn a_strangers_file_in_the_way_is_left_alone() {
    let home = two_days();
    export_calls(&home);
    let file = files_in(&home.path.join("out/calls")).remove(0);
    fs::write(&file, "not ours").unwrap();
    assert!(home.error(&["export", "out"], 1).contains("left untouched"));
    assert_eq!(fs::read(file).unwrap(), b"not ours");
    assert!(
        home.error(&["export", "usage.db"], 1)
            .contains("name a folder")
    );
}

#[test]
fn a_machine_id_cannot_lead_out_of_the_folder() {
    let home = two_days();
    home.run(&["sync"]);
    let sql = "INSERT INTO machines VALUES ('/../../../../away', 'odd', 0)";
    rusqlite::Connection::open(home.db())
        .unwrap()
        .execute(sql, [])
        .unwrap();
    assert!(
        home.error(&["export", "out"], 1)
            .contains("damaged machine id")
    );
    assert!(!home.path.join("away").exists());
}

#[test]
fn anonymizing_hides_paths_and_names_also_in_an_earlier_export() {
    let home = two_days();
    home.configure("machine_name = 'ada-laptop'");
    home.put(
        ".claude.json",
        r#"{"projects": {"/code/app": {"mcpServers": {"gh": {}}}}}"#,
    );
    home.append(
        "s1",
        jsonl([attachment(
            json!({"type": "mcp_instructions_delta", "addedNames": ["gh"]}),
        )]),
    );
    let all = || {
        format!(
            "{:?}",
            ["calls", "responses", "loads", "configured_servers"].map(|table| rows(&home, table))
        )
    };
    for (args, is_shown) in [
        (&["export", "out"][..], true),
        (&["export", "out", "--anonymize"], false),
    ] {
        home.run(args);
        for private in ["/code", "plan.md", "ada-laptop", ".claude.json"] {
            assert_eq!(all().contains(private), is_shown, "{private}");
        }
    }
    assert_eq!(
        rows(&home, "calls")[0]["project"],
        rows(&home, "configured_servers")[0]["project"]
    );
}

#[test]
fn hashes_match_across_machines_only_with_a_shared_key() {
    let project = |key: Option<String>| {
        let home = two_days();
        let mut args = vec!["export", "out", "--anonymize"];
        if let Some(key) = key {
            home.put("clé partagée", key);
            args.extend(["--key-file", "clé partagée"]);
        }
        home.run(&args);
        rows(&home, "calls")[0]["project"].clone()
    };
    assert_ne!(project(None), project(None));
    let shared = project(Some(SECRET.into()));
    assert_eq!(shared, project(Some(format!("\u{feff}{SECRET}\r\n"))));
    assert_ne!(shared, project(Some(format!("{SECRET}!"))));

    let home = two_days();
    home.put("key", "short");
    assert!(
        home.error(&["export", "out", "--anonymize", "--key-file", "key"], 1)
            .contains("fewer than 16")
    );
    home.error(&["export", "out", "--key-file", "key"], 2);
    assert!(!home.path.join("out").exists());
}

#[test]
fn anonymizing_hides_models_that_are_paths_or_name_an_account() {
    let home = Home::new();
    let models = [
        "/Users/ada/coder.gguf",
        "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/x",
        MODEL,
    ];
    home.log(
        "s1",
        jsonl(models.map(|model| reply(model).with("message/model", model).usage(1, 1, 0, 0))),
    );
    home.run(&["export", "out", "--anonymize"]);
    let exported = format!("{:?}", rows(&home, "responses"));
    assert_eq!(
        models.map(|model| exported.contains(model)),
        [false, false, true]
    );
}
