//! The page as a file. `tests/interop` loads it in a browser.

use crate::{
    home::Home,
    lines::*,
    mcp::Client,
    startup::{busy_home, session},
};
use serde_json::{Value, json};
use std::fs;

pub fn page(home: &Home, args: &[&str]) -> String {
    let written = home.run(&[&["dashboard", "--output", "page.html"], args].concat());
    assert_eq!(written, "Wrote ~/page.html\n");
    fs::read_to_string(home.path.join("page.html")).unwrap()
}

#[track_caller]
fn after<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark)
        .unwrap_or_else(|| panic!("no `{mark}`"))
        .1
}

/// The value of the first attribute of this name.
#[track_caller]
fn attribute(html: &str, name: &str) -> String {
    let value = after(html, &format!("{name}=\"")).split('"').next();
    value.unwrap().replace("&#34;", "\"")
}

fn dollars(amount: &Value) -> String {
    format!("${:.4}", amount.as_f64().unwrap())
}

/// The date, calls and cost of each day in the chart.
fn days_drawn(page: &str) -> Vec<Value> {
    let history: Value = serde_json::from_str(&attribute(page, "data-history")).unwrap();
    let days = history[2].as_array().unwrap().iter();
    days.map(|day| json!([day[0], day[1][0], day[1][2]]))
        .collect()
}

fn days_used(trends: &Value) -> Vec<Value> {
    let days = trends["periods"].as_array().unwrap().iter();
    let used = days.filter(|day| day["sessions"] != 0);
    used.map(|day| json!([day["date"], day["calls"], day["cost_usd"]]))
        .collect()
}

#[test]
fn the_cli_the_mcp_server_and_the_page_show_the_same_figures() {
    let home = Home::from_fixture("demo");
    let (page, mut client) = (page(&home, &[]), Client::start(&home));
    let cli = |command| {
        let output = home.output(&[command, "--period", "month", "--format", "json"]);
        let mut answer: Value = serde_json::from_str(&output.stdout).unwrap();
        answer.as_object_mut().unwrap().remove("warnings");
        answer
    };
    let (month, whole) = (
        json!({"period": "month", "max_tokens": 99_000}),
        json!({"max_tokens": 99_000}),
    );

    let (report, served) = (cli("report"), client.call("get_mcp_usage", month.clone()));
    let (records, served) = (
        report["records"].as_array().unwrap(),
        served["records"].as_array().unwrap(),
    );
    assert!(records.len() > 10 && records.len() == served.len());
    for record in records {
        assert!(served.contains(record), "{record}");
        let label = |record: &Value| {
            let name = record["name"].as_str().or(record["server"].as_str());
            name.unwrap().to_owned()
        };
        let server = records.iter().find(|one| one["server"] == record["server"]);
        let mut row = after(
            &page,
            &format!("data-server=\"{}\"", label(server.unwrap())),
        );
        match record["tool"].as_str() {
            Some(tool) => row = after(row, &format!("data-value=\"{tool}\"")),
            None => {
                let verdict = after(row, "data-field=\"verdict\"");
                assert_eq!(
                    attribute(verdict, "data-value"),
                    record["verdict"].as_str().unwrap_or("")
                );
                let reason = record["verdict_reason"].as_str().unwrap();
                assert!(after(verdict, "class=\"detail\">").starts_with(reason));
            }
        }
        for field in [
            "context_share",
            "total_cost_usd",
            "calls",
            "errors",
            "p50_ms",
            "p95_ms",
        ] {
            let shown = attribute(after(row, &format!("data-field=\"{field}\"")), "data-value");
            assert_eq!(
                shown.parse().ok(),
                record[field].as_f64(),
                "{field} of {record}"
            );
        }
    }

    let card = |label| attribute(after(&page, &format!("<dt>{label}")), "title");
    let summary = cli("summary");
    assert_eq!(client.call("get_session_analytics", month.clone()), summary);
    assert_eq!(card("Total cost"), dollars(&summary["cost_usd"]));
    assert_eq!(card("MCP cost"), dollars(&report["mcp_cost_usd"]));
    for list in ["models", "projects", "causes"] {
        let first = after(after(&page, &format!("id=\"{list}\"")), "class=\"amount\"");
        assert_eq!(
            attribute(first, "title"),
            dollars(&summary[list][0]["cost_usd"])
        );
    }

    let optimization = cli("optimize");
    assert_eq!(client.call("get_optimization_report", month), optimization);
    for list in ["advice", "findings"] {
        let first = after(after(&page, &format!("id=\"{list}\"")), "class=\"saving\"");
        assert_eq!(
            attribute(first, "title"),
            dollars(&optimization[list][0]["saving_usd"])
        );
    }

    let startup = cli("startup");
    assert_eq!(
        client.call("get_startup_context_audit", whole.clone()),
        startup
    );
    assert_eq!(
        card("Startup").replace(',', ""),
        startup["size"]["median"].to_string()
    );

    let (cost, sessions) = (
        startup["cost"]["startup_usd"].as_f64().unwrap(),
        &startup["fresh_sessions"],
    );
    assert!(page.contains(&format!(
        "in {sessions} fresh sessions of Claude Code. It cost ${cost:.2},"
    )));

    let mut trends = cli("trends");
    assert_eq!(days_drawn(&page), days_used(&trends));
    trends["periods"].as_array_mut().unwrap().reverse();
    assert_eq!(client.call("get_usage_trends", whole), trends);
}

#[test]
fn the_page_follows_the_filters_as_the_commands_do() {
    let home = Home::from_fixture("demo");
    for flags in [["--server", "github"], ["--project", "/home/dev/shop"]] {
        let trends = home.json(&[&["trends"], &flags[..]].concat());
        assert_eq!(days_drawn(&page(&home, &flags)), days_used(&trends));
    }
    assert!(page(&home, &["--days", "200"]).contains("value=\"day\" checked"));
    assert!(page(&home, &["--by", "month"]).contains("value=\"month\" checked"));
}

/// Those that can be copied.
pub fn commands(page: &str) -> Vec<String> {
    let labels = page.split("aria-label=\"Copy ").skip(1);
    let command = |label: &str| label.split('"').next().unwrap().replace("&#39;", "'");
    labels.map(command).collect()
}

#[test]
fn every_command_on_the_page_is_a_dry_run_that_works() {
    let home = busy_home();
    let skills =
        json!({"type": "skill_listing", "content": format!("- a: {0}\n- b c: {0}\n", tokens(50))});
    for day in 1..22 {
        let lines = vec![
            attachment(skills.clone()),
            reply(&format!("site-{day}")).usage(3, 10, 10_000, 0),
        ];
        session(&home, &format!("site-{day}"), "site", day, lines);
    }
    let commands = commands(&page(&home, &["--period", "all"]));
    let is_joint = |command: &String| command.matches("unusedSkill:").count() > 1;
    assert!(commands.iter().any(is_joint), "{commands:?}");
    assert!(commands.contains(&"mcp-usage apply --all --period all".to_owned()));
    for command in commands {
        let words = shlex::split(&command).unwrap();
        assert_eq!(words[..2], ["mcp-usage", "apply"]);
        let args = Vec::from_iter(words[1..].iter().map(String::as_str));
        assert!(home.run(&args).contains("--write"), "{command}");
    }
}

#[test]
fn absurd_times_and_windows_make_no_larger_page() {
    let home = Home::new();
    let times = [
        "-262143-01-01T00:00:00",
        "0001-01-01T00:00:00Z",
        "2099-12-31T00:00:00Z",
        AT,
    ];
    home.log(
        "s1",
        jsonl(times.map(|time| search(time).usage(1, 1, 0, 0).at(time))),
    );
    for window in [["--period", "all"], ["--since", "1900-01-01"]] {
        let days = days_drawn(&page(&home, &window));
        assert_eq!(
            Vec::from_iter(days.iter().map(|day| &day[0])),
            ["2026-10-02", "2099-12-31"]
        );
    }
}

#[test]
fn names_from_transcripts_stay_text() {
    let home = Home::new();
    let name = "</script><img src=x>\"'\u{202e}";
    let line = call("a", &format!("mcp__{name}__{name}"), json!({}))
        .usage(1, 1, 0, 0)
        .with("cwd", format!("/code/{name}"))
        .with("message/model", name);
    home.log("s1", jsonl([line]));
    let page = page(&home, &[]);
    assert!(page.contains("&#60;img src=x&#62;&#34;&#39;\\u202e"));
    assert!(!page.contains("<img") && !page.contains('\u{202e}'));
}

#[test]
fn the_file_is_private_and_replaces_only_an_earlier_page() {
    let home = Home::new();
    let file = home.put("page.html", page(&home, &[]));
    #[cfg(unix)]
    fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    assert!(page(&home, &[]).contains("No history yet"));
    crate::home::assert_private(&file);

    let notes = home.put("notes.html", "mine");
    let error = home.error(&["dashboard", "--output", "notes.html"], 1);
    assert!(error.contains("is not a dashboard"), "{error}");
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
    let error = home.error(&["dashboard", "--output", "no/such/page.html"], 1);
    assert!(
        error.contains("cannot write ~/no/such/page.html"),
        "{error}"
    );

    let default = home.json(&["dashboard"])["path"].take();
    assert!(
        default
            .as_str()
            .unwrap()
            .ends_with("mcp-usage/dashboard.html")
    );
}
