//! `dashboard --anonymize`.

use crate::{
    dashboard::{commands, page},
    home::Home,
    lines::*,
    startup::{RULE, busy_home, session, sessions},
};
use serde_json::json;

#[test]
fn an_anonymous_page_names_no_path() {
    let home = Home::from_fixture("demo");
    let path = "/home/dev/shop";
    assert!(page(&home, &["--project", path]).contains(path));
    for filter in [&[][..], &["--project", path]] {
        let page = page(&home, &[filter, &["--anonymize"]].concat());
        assert!(page.contains("Project 1") && page.contains("playwright"));
        for part in [
            "/home",
            "shop",
            "docs-site",
            "src/",
            home.path.to_str().unwrap(),
        ] {
            assert!(!page.contains(part), "{part}");
        }
    }

    let empty = Home::new();
    let folder = empty.path.to_str().unwrap();
    assert!(page(&empty, &[]).contains(&format!("no transcripts found in {folder}")));
    assert!(!page(&empty, &["--anonymize"]).contains(folder));
}

#[test]
fn an_anonymous_page_hides_names_inside_its_sentences() {
    let home = busy_home();
    home.configure("machine_name = \"PLANTED-laptop\"");
    let project = "PLANTED by a client";
    let file = home.put(
        &format!("{project}/CLAUDE.md"),
        format!("{RULE}\n{}", "A line.\n".repeat(300)),
    );
    home.put(".claude/CLAUDE.md", RULE);
    let files = json!([{"path": file, "content": tokens(600)}]);
    let loads = json!({"type": "mcp_instructions_delta", "addedNames": ["docs", "/opt/PLANTED/server"], "addedBlocks": [tokens(99), tokens(99)]});
    let first = [json!({"type": "instructions", "files": files}), loads].map(attachment);
    sessions(&home, project, 5..28, first.to_vec());
    let models = [
        "/Users/PLANTED/my models/coder.gguf",
        r"C:\PLANTED\coder.gguf",
        "arn:aws:bedrock:us-east-1:PLANTED:application-inference-profile/a1",
        "ft:gpt-4o:PLANTED::a1",
    ];
    let replies = models.map(|model| reply(model).usage(1, 1, 0, 0).with("message/model", model));
    let read = [
        call("r", "Bash", json!({"command": "cat PLANTED.rs"})).usage(1, 1, 0, 0),
        result("r", tokens(900)),
    ];
    let used = call("d", "mcp__docs__read", json!({})).usage(1, 1, 0, 0);
    session(
        &home,
        "PLANTED-session",
        "app",
        28,
        [&replies[..], &read, &[used]].concat(),
    );

    let named = page(&home, &[]).replace(std::path::MAIN_SEPARATOR, "/");
    let stored = crate::home::with_slashes(&home.path);
    for text in [
        "Shorten ~/PLANTED by",
        "server docs in ~/PLANTED by",
        "/opt/PLANTED/server",
        "PLANTED.rs",
    ] {
        assert!(named.contains(text), "{text}");
    }
    for filter in [&[][..], &["--machine", "PLANTED-laptop"]] {
        let page = page(&home, &[filter, &["--anonymize"]].concat());
        for name in [
            "PLANTED",
            "a client",
            "coder",
            home.path.to_str().unwrap(),
            &stored,
        ] {
            assert!(!page.contains(name), "{name}");
        }
        for text in [
            "Shorten File 1",
            "server docs in Project",
            "Model 4",
            MODEL,
            "Server 1",
        ] {
            assert!(page.contains(text), "{text}");
        }
        let commands = commands(&page);
        assert!(commands.contains(&"mcp-usage apply --all".to_owned()));
        assert!(!commands.concat().contains("Project"), "{commands:?}");
    }
}
