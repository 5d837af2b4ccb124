//! `--help`, completions, the man pages and the docs agree with the program.

use crate::home::Home;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use std::{collections::BTreeSet, fs, path::Path};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PROGRAM: &str = "mcp-usage";

/// The commands that the top-level help lists, each above its example.
fn commands(home: &Home) -> Vec<String> {
    let help = home.run(&["--help"]);
    let entries = help.lines().filter_map(|line| line.strip_prefix("  "));
    entries
        .filter(|entry| entry.starts_with(char::is_alphabetic))
        .map(|entry| entry.split(' ').next().unwrap().to_owned())
        .collect()
}

fn flags(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_lowercase() && c != '-')
        .filter(|word| word.starts_with("--") && !word.ends_with('-'))
        .collect()
}

fn declared_flags(help: &str) -> BTreeSet<&str> {
    let is_declaration = |line: &&str| line.starts_with("  -") || line.starts_with("      --");
    let names = help.lines().filter(is_declaration);
    names
        .flat_map(|line| flags(line.trim().split("  ").next().unwrap()))
        .collect()
}

#[test]
fn the_commands_page_has_every_command_with_exactly_its_flags() {
    let home = Home::new();
    let page = fs::read_to_string(Path::new(ROOT).join("docs/commands.md")).unwrap();
    let section = |title: &str| {
        page.split("\n## ")
            .find(|it| it.starts_with(title))
            .unwrap()
    };
    let table_flags = |title| -> BTreeSet<_> {
        let rows = section(title).lines();
        rows.flat_map(|row| {
            flags(
                row.split(" | ")
                    .next()
                    .filter(|_| row.starts_with('|'))
                    .unwrap_or(""),
            )
        })
        .collect()
    };
    let (global, filters) = (
        table_flags("Options of every"),
        table_flags("Window and filters"),
    );
    assert_eq!(global, declared_flags(&home.run(&["--help"])));

    let rows = section("Commands")
        .lines()
        .filter(|row| row.starts_with("| `"));
    let mut documented = Vec::new();
    for row in rows {
        let name = row.split(['`', ' ']).nth(2).unwrap();
        let options = row.rsplit(" | ").next().unwrap();
        let mut expected = &flags(options) | &global;
        expected.remove("--version");
        if options.contains("filters") {
            expected.extend(&filters);
        } else if options.contains("window") {
            expected.extend(["--days", "--since", "--until", "--period"]);
        }
        assert_eq!(
            expected,
            declared_flags(&home.run(&[name, "--help"])),
            "{name}"
        );
        documented.push(name);
    }
    assert_eq!(documented, commands(&home));
}

#[test]
fn help_fits_80_columns() {
    let home = Home::new();
    let helps = commands(&home)
        .into_iter()
        .map(|name| home.run(&[&name, "--help"]));
    for help in helps.chain([home.run(&["--help"])]) {
        assert_eq!(help.lines().find(|line| line.chars().count() > 80), None);
    }
}

/// The arguments of each call of the program in a line of shell or crontab.
fn calls(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line).unwrap_or_default();
    let ends_a_command = |word: &String| ["&&", "||", "|"].contains(&&**word);
    let call = |words: &[String]| {
        let at = words
            .iter()
            .rposition(|word| word.rsplit('/').next() == Some(PROGRAM))?;
        let leads_in = |word: &String| word.contains(['=', '*', '$', '@']) || word == "--";
        let args = words[at + 1..]
            .iter()
            .take_while(|word| !word.starts_with('>') && !word.starts_with("2>"));
        words[..at]
            .last()
            .is_none_or(leads_in)
            .then(|| args.cloned().collect())
    };
    words.split(ends_a_command).filter_map(call).collect()
}

fn is_placeholder(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_uppercase())
}

fn calls_in_markdown(text: &str) -> Vec<Vec<String>> {
    let (mut found, mut language) = (Vec::new(), String::new());
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                language = name.to_string()
            }
            Event::End(_) => language.clear(),
            Event::Text(code) if ["sh", "bash", "console", "cron", "ini"].contains(&&*language) => {
                let joined = code.replace("\\\n", " ");
                let typed = joined
                    .lines()
                    .filter(|line| language != "console" || line.starts_with('$'));
                found.extend(typed.flat_map(calls));
            }
            // Prose may name a command without the arguments that it needs, or with placeholders.
            Event::Code(code) if code.starts_with("mcp-usage ") => {
                found.extend(calls(&code).into_iter().map(|mut args| {
                    if args.len() == 1 || args.iter().any(|arg| is_placeholder(arg)) {
                        args.push("--help".to_owned());
                    }
                    args
                }));
            }
            _ => {}
        }
    }
    found
}

/// Runs the calls in order, in the demo home, with the files that examples name.
fn run_all(source: &str, calls: Vec<Vec<String>>) {
    let home = Home::from_fixture("demo");
    home.put("code/app/main.rs", "fn main() {}\n");
    home.put("code/shop/package.json", "{}");
    home.put(
        "team.key",
        "a secret that the whole team shares, and nobody else",
    );
    crate::home::copy_tree(&Path::new(ROOT).join("fixtures"), &home.join("fixtures"));
    home.run(&["sync"]);
    home.run(&["sync", "--db", "inbox/ada.db"]);
    for mut args in calls {
        // These need a browser, a client or another machine, so they are only parsed.
        if args
            .iter()
            .any(|arg| ["--open", "serve", "--machine"].contains(&&**arg))
        {
            args.push("--help".to_owned());
        }
        let expand = |arg: &String| {
            let arg = arg.replace("*.db", "ada.db");
            arg.strip_prefix("~/").unwrap_or(&arg).to_owned()
        };
        let args: Vec<_> = args.iter().map(expand).collect();
        let output = home.output(&Vec::from_iter(args.iter().map(String::as_str)));
        assert!(
            output.code == Some(0) || output.stderr.contains("reinstall with `--features"),
            "{source}: {args:?}: {}",
            output.stderr
        );
    }
}

#[test]
fn every_command_has_examples_that_run() {
    let home = Home::new();
    let top = home.run(&["--help"]);
    let mut all = Vec::new();
    for name in commands(&home) {
        let help = home.run(&[&name, "--help"]);
        let examples: Vec<_> = help
            .split("\nExample")
            .nth(1)
            .unwrap()
            .lines()
            .skip(1)
            .collect();
        assert!(top.contains(examples[0]), "{name}");
        let calls: Vec<_> = examples.into_iter().flat_map(calls).collect();
        assert_eq!(calls[0][0], name);
        all.extend(calls);
    }
    run_all("--help", all);
}

#[test]
fn every_example_in_the_docs_runs() {
    let in_folder = |folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
    let files = in_folder("")
        .chain(in_folder("docs"))
        .map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in files.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let calls = calls_in_markdown(&fs::read_to_string(&page).unwrap());
        count += calls.len();
        run_all(&page.to_string_lossy(), calls);
    }
    assert!(count > 20, "only {count} examples were found");
}

#[test]
fn completions_and_man_pages_need_no_settings() {
    let mut home = Home::new();
    home.configure("[broken");
    for _ in ["a broken config.toml", "no home"] {
        for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
            let script = home.run(&["completions", shell]);
            assert!(
                script.contains("audit-config") && script.contains("no-sync"),
                "{shell}"
            );
        }
        assert!(home.run(&["man"]).contains(".TH mcp-usage 1"));
        home.run(&["man", "man1"]);
        for name in commands(&home) {
            assert!(
                home.path.join(format!("man1/mcp-usage-{name}.1")).is_file(),
                "{name}"
            );
        }
        home.env.clear();
    }
}

#[test]
fn the_readmes_output_is_the_demos() {
    let mut home = Home::from_fixture("demo");
    home.env
        .insert("MCP_USAGE_NOW", "2026-10-01T12:00:00Z".into());
    let shown = include_str!("../../README.md").split("```").nth(1).unwrap();
    let examples = Vec::from_iter(shown.split("\n$ mcp-usage ").skip(1));
    assert_eq!(examples.len(), 3);
    for example in examples {
        let (command, excerpt) = example.split_once('\n').unwrap();
        let args = shlex::split(command).unwrap();
        let answer = home.run(&Vec::from_iter(args.iter().map(String::as_str)));
        for line in excerpt.lines().filter(|line| !["", "…"].contains(line)) {
            assert!(answer.lines().any(|printed| printed == line), "{line}");
        }
    }
}
