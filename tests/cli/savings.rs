//! Reads against outlines, and sessions with a server against those without.

use crate::{
    home::{Home, assert_has},
    lines::tokens,
    thread::{Thread, python_module},
};
use serde_json::{Value, json};
use std::{fs::File, time::SystemTime};

/// Puts a file that is older than every read of it.
fn put_old(home: &Home, name: &str, text: &str) -> String {
    let path = home.put(name, text);
    File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    path.display().to_string()
}

fn file<'a>(answer: &'a Value, name: &str) -> &'a Value {
    let mut files = answer["files"].as_array().unwrap().iter();
    files
        .find(|file| file["path"].as_str().unwrap().ends_with(name))
        .unwrap()
}

/// `def one` is 2 lines, `def two` 3 and `def six` 7.
const SMALL: &str = "def one():\n    a\ndef two():\n    a\n    b\ndef six():\n    a\n    b\n    c\n    d\n    e\n    f\n";

#[test]
fn the_range_is_counted_from_the_outline_and_the_symbols_needed() {
    let saving = |edited_line: Option<u64>| {
        let home = Home::new();
        let path = put_old(&home, "my é/a.py", SMALL);
        let mut thread = Thread::new("s1");
        thread.read(&path, &tokens(500));
        if let Some(line) = edited_line {
            thread.edit(&path, line);
        }
        thread.save(&home);
        let answer = home.json(&["savings"]);
        let figure = |key: &str| answer["total"][key].as_i64().unwrap();
        assert_has(
            &answer["files"][0],
            json!({"status": "outlined", "changed_since": false}),
        );
        (
            figure("current_tokens") - 500,
            figure("saving_tokens_low"),
            figure("saving_tokens_high"),
        )
    };
    // With line numbers, the outline has 46 characters and the symbols 21, 29 and 64.
    let (outline, one, two, six) = (12, 6, 8, 16);
    let (call, low, high) = saving(None);
    assert_eq!(
        (low, high),
        (500 - outline - call - six, 500 - outline - call - two)
    );
    let (call, low, high) = saving(Some(2));
    assert_eq!(
        (low, high),
        (
            500 - outline - 2 * call - one - six,
            500 - outline - call - one
        )
    );
}

#[test]
fn losses_count_and_files_without_an_outline_have_no_saving() {
    let home = Home::new();
    home.put("app/.git/HEAD", "");
    home.put("app/.gitignore", "dist\n");
    let (mut thread, module) = (Thread::new("s1"), python_module());
    for (name, text) in [
        ("tiny.py", "def f():\n    pass\n"),
        ("notes.md", "# Notes"),
        ("dist/built.py", SMALL),
    ] {
        thread.read(&put_old(&home, &format!("app/{name}"), text), text);
    }
    put_old(&home, "app/big.py", &module);
    thread
        .shell(
            &format!("cat '{}/app/big.py'", home.path.display()),
            &module,
        )
        .read("/gone/a.py", SMALL)
        .save(&home);

    let answer = home.json(&["savings"]);
    let high = |figures: &Value| figures["saving_tokens_high"].as_i64().unwrap();
    let (big, tiny) = (file(&answer, "big.py"), file(&answer, "tiny.py"));
    assert!(high(big) > 0 && high(tiny) < 0);
    assert_eq!(high(&answer["total"]), high(big) + high(tiny));
    assert_has(
        &answer["tools"][0],
        json!({"tool": "Bash", "saving_tokens_high": high(big)}),
    );
    for (name, status) in [
        ("notes.md", "unsupported"),
        ("built.py", "ignored"),
        ("gone/a.py", "missing"),
    ] {
        assert_has(
            file(&answer, name),
            json!({"status": status, "saving_tokens_low": null, "reads": 1}),
        );
    }
    assert_eq!(
        home.json(&["optimize"])["total"]["saving_tokens"],
        big["saving_tokens_low"]
    );

    let windows = format!("\u{feff}{}", module.replace('\n', "\r\n"));
    let rewritten = File::options()
        .write(true)
        .open(home.put("app/big.py", windows))
        .unwrap();
    rewritten
        .set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1 << 32))
        .unwrap();
    assert_has(
        file(&home.json(&["savings"]), "big.py"),
        json!({"changed_since": true, "saving_tokens_high": high(big)}),
    );
    assert!(home.run(&["savings"]).contains("big.py *"));
}

#[test]
fn a_comparison_needs_ten_sessions_a_side() {
    let home = Home::new();
    let add = |n: usize, tool: &str, size: usize| {
        Thread::new(&format!("{tool}{n}"))
            .call(tool, json!({}), &tokens(size + 2 * n))
            .save(&home);
    };
    (0..10).for_each(|n| add(n, "Grep", 999));
    (0..9).for_each(|n| add(n, "mcp__serena__find_symbol", 199));
    let args = ["savings", "--server", "serena"];
    let declined =
        json!({"sessions_with": 9, "sessions_without": 10, "tool_tokens_per_turn": null});
    assert_has(&home.json(&args)["comparison"]["projects"][0], declined);
    assert!(home.run(&args).contains("Too few sessions"));

    add(9, "mcp__serena__find_symbol", 199);
    let tokens = &home.json(&args)["comparison"]["projects"][0]["tool_tokens_per_turn"];
    assert_has(
        tokens,
        json!({"median_with": 104.5, "median_without": 504.5, "difference": -400.0}),
    );
    insta::assert_snapshot!(home.run(&args));
}
