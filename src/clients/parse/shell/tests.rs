use super::*;

fn classified(command: &str) -> CallInput {
    let mut call = CallInput::default();
    classify(command, Some("/app"), &mut call);
    call
}

#[test]
fn a_plain_print_of_one_file_is_a_read() {
    for (command, path, first_line, line_count) in [
        ("cat 'my notes.md'", "/app/my notes.md", None, None),
        ("head -n 20 f", "/app/f", Some(1), Some(20)),
        ("tail -5 /x/f 2>/dev/null", "/x/f", None, Some(5)),
        ("cat a\\ b # a note", "/app/a b", None, None),
        ("sed -n 10,+4p f", "/app/f", Some(10), Some(5)),
        ("cd \"$A\" && cat /x/f", "/x/f", None, None),
        ("tail -n +7 f", "/app/f", Some(7), None),
        (
            "cd sub && sed -n '10,19p' f",
            "/app/sub/f",
            Some(10),
            Some(10),
        ),
    ] {
        let read = classified(command);
        assert_eq!(read.action, Some(Action::ShellRead), "{command}");
        assert_eq!(read.target.as_deref(), Some(path));
        assert_eq!((read.first_line, read.line_count), (first_line, line_count));
    }
}

#[test]
fn a_search_must_start_its_pipeline_and_keeps_no_pattern() {
    for command in [
        "grep -rn 'a|b > c' src | head",
        "grep -n \"$(echo \"a;b\")\" $(ls | sort) \\\n 2>&1",
        "cd x && git grep a | grep -v b",
    ] {
        let search = classified(command);
        assert_eq!(
            (search.action, search.target),
            (Some(Action::ShellSearch), None)
        );
    }
}

#[test]
fn anything_else_is_just_a_command() {
    for command in [
        "cargo test | tail",
        "cargo test | grep ok",
        "cat > f <<EOF\nx\nEOF",
        "cat a b",
        "cat f | jq .",
        "cat $FILE",
        "tail -f log",
        "sed -i s/a/b/ f",
        "grep -q a f && rm f",
        "grep -rl a . | xargs sed -i s/a/b/",
        "git log --grep a",
        "cat 'unclosed",
        "grep a f -A 2 > out",
        "cat <<EOF > \"$(echo out.txt\n)\"\nhello\nEOF",
        "mcp-cli servers",
        "mcp-cli tools | head",
        "mcp-cli grep secret",
        "mcp-cli call $SERVER/tool",
        "mcp-cli read https://me:secret@host/x",
        "echo mcp-cli call gh/search",
        "cat > notes.md <<'EOF'\nmcp-cli call gh/search\nEOF",
    ] {
        let other = classified(command);
        assert_eq!(
            (other.action, other.target),
            (Some(Action::Shell), None),
            "{command}"
        );
    }
}

#[test]
fn a_read_in_an_unknown_folder_has_no_target() {
    for command in ["cd \"$A\" && cat main.rs", "cd - && head main.rs"] {
        let read = classified(command);
        assert_eq!((read.action, read.target), (Some(Action::ShellRead), None));
    }
}

#[test]
fn a_limited_search_has_a_line_count() {
    for (command, limit) in [
        ("grep -rn a src", None),
        ("grep -rn a src | head", Some(10)),
        ("grep a f | head -n 50 | tail -5", Some(5)),
        ("grep a f | head -c 300", Some(300)),
        ("grep a f | tail -n +2", None),
        ("grep a f | head -n -2", None),
        ("grep a f | wc -l", Some(0)),
        ("grep a f | grep -c b", Some(0)),
        ("grep -rli a .", Some(0)),
        ("git grep --name-only a", Some(0)),
        ("grep -nm3 a f", Some(3)),
        ("rg --max-count 4 a", Some(4)),
        ("rg -L -tcss a", None),
        ("grep -e -l -- -c", None),
    ] {
        let search = classified(command);
        assert_eq!(search.action, Some(Action::ShellSearch), "{command}");
        assert_eq!(search.line_count, limit, "{command}");
    }
}

#[test]
fn mcp_cli_is_a_use_of_its_server() {
    let long = format!("mcp-cli call gh/search '{}'", "x".repeat(5000));
    for command in [
        "mcp-cli call gh/search '{\"q\": \"a|b\"}' | jq .",
        "echo '{}' | /usr/bin/mcp-cli call --json \"gh/search\" -",
        "cd x && DEBUG=1 timeout 30 mcp-cli info gh/search",
        "mcp-cli servers; mcp-cli tools gh",
        "mcp-cli resources gh 2>&1",
        "mcp-cli read gh file:///x",
        "found=$(mcp-cli call gh/search)",
        "cat > q <<EOF\nit's\nEOF\nmcp-cli call gh/search - < q",
        &long,
    ] {
        let call = classified(command);
        assert_eq!(call.action, Some(Action::Resource), "{command}");
        assert_eq!(call.target.as_deref(), Some("gh"));
    }
}

proptest::proptest! {
    #[test]
    fn any_command_is_classified(
        command in r#"(cat |cd |grep -|mcp-cli call )(<<|\$\(|\$\{|2>|&&| -m|[-a é/'"`\\|;()}#\n]){0,30}"#
    ) {
        assert!(tokens(&command).count() <= command.len());
        assert!(classified(&command).action.is_some());
    }
}
