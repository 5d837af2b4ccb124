use proptest::prelude::*;

use super::*;

const RULE: &str = "Search the index before you open a file.";

fn evidence(text: &str) -> Evidence {
    let mut evidence = Evidence::default();
    evidence.add("server", text);
    evidence
}

fn against(ours: &str, theirs: &str) -> Proposal {
    propose("CLAUDE.md", ours, &[&evidence(theirs)])
}

fn remaining(ours: &str, theirs: &str) -> String {
    let removals = against(ours, theirs).removals;
    let kept = (1..)
        .zip(ours.split_inclusive('\n'))
        .filter(|(line, _)| removals.iter().all(|gone| gone.line != *line));
    kept.map(|(_, text)| text).collect()
}

#[test]
fn sentences_that_share_their_words_but_not_their_meaning_are_only_similar() {
    for (one, other) in [
        (
            "Always use pnpm to install dependencies in this repository",
            "Always use yarn to install dependencies in this repository",
        ),
        (
            "Run the tests before you commit changes",
            "Run the tests after you commit changes",
        ),
        (
            "You mustn't delete the generated migration files",
            "You must delete the generated migration files",
        ),
        ("Use tabs instead of spaces", "Use spaces instead of tabs"),
        ("Use uv for scripts", "Use go for scripts"),
        ("Do not run tests in parallel", "Run tests in parallel"),
        (
            "Build every package with Node 22",
            "Build every package with Node 18",
        ),
        ("Never push to main", "Never push to prod"),
        (
            "Delete branches with `git branch -d`",
            "Delete branches with `git branch -D`",
        ),
        (
            "You must sign every commit you push",
            "You should sign every commit you push",
        ),
        (
            "Never commit secrets to the repository",
            "Never commit secrets to the public repository",
        ),
        (
            "Run all the tests in parallel",
            "Run all the tests in parallel, and only on CI",
        ),
    ] {
        for (ours, theirs) in [(one, other), (other, one)] {
            let proposal = against(ours, theirs);
            assert!(
                proposal.removals.is_empty(),
                "{theirs:?} delivered {ours:?}"
            );
            assert_eq!(proposal.similar.len(), 1, "{ours:?}");
        }
    }
}

#[test]
fn spelling_and_a_given_reason_do_not_matter() {
    for (ours, theirs) in [
        (
            "- **Don’t** edit the generated files\n  by hand",
            "IMPORTANT: Do not edit generated files by hand.",
        ),
        (
            "Keep every commit small and focused.",
            "Keep every commit small and focused, because reviews go faster.",
        ),
        ("Never push to main.", "never push to main"),
    ] {
        assert_eq!(remaining(ours, theirs), "");
    }
}

#[test]
fn a_heading_or_lead_in_that_changes_the_meaning_must_match_too() {
    for above in [
        "Never do this:\n- ",
        "## On Windows\n",
        "- If the build is red\n  - ",
        "Avoid this:\n\n",
    ] {
        let governed = format!("{above}{RULE}\n");
        assert_eq!(remaining(RULE, &governed), RULE);
        assert_eq!(remaining(&governed, RULE), governed);
        assert_eq!(remaining(&governed, &governed), "");
    }
}

#[test]
fn structure_is_protected() {
    for ours in [
        format!("```\n{RULE}\n```\n"),
        format!("---\nnote: {RULE}\n---\n"),
        format!("| {RULE} |\n|---|\n| x |\n"),
        format!("> {RULE}\n"),
        format!("{RULE}\r\r> Our own quote.\r"),
        format!("- {RULE}\n  - Our own child.\n"),
        format!("1. {RULE}\n2. Our own step.\n"),
        format!("{RULE} Our own sentence.\n"),
        format!("{RULE} Our own\nwrapped sentence.\n"),
        "Search the index before you open a file\nunless it is tiny.\n".into(),
        "Start the server like this:\n\n```\nserve\n```\n".into(),
        "See @docs/style.md for more.\n".into(),
        "#\r#\n\n".into(),
    ] {
        let theirs = format!("{RULE} See @docs/style.md for more. Start the server like this.");
        assert_eq!(remaining(&ours, &theirs), ours);
    }
}

#[test]
fn a_heading_goes_only_with_its_whole_body() {
    let ours =
        format!("# Top\n\n{RULE}\n\n## Gone\n\n{RULE}\n\n## Stays\n\nOur own.\n\n## Empty\n");
    assert_eq!(
        remaining(&ours, RULE),
        "# Top\n\n## Stays\n\nOur own.\n\n## Empty\n"
    );
    let crlf = ours.replace('\n', "\r\n");
    assert_eq!(against(&crlf, RULE).diff, against(&ours, RULE).diff);
}

#[test]
fn the_diff_only_deletes_and_is_capped() {
    let proposal = against(
        &format!("- One.\n- {RULE}\n- Two.\n- Three.\n- Four.\n"),
        RULE,
    );
    let hunk = format!("@@ -1,4 +1,3 @@\n - One.\n-- {RULE}\n - Two.\n - Three.\n");
    assert_eq!(
        proposal.diff,
        format!("--- CLAUDE.md\n+++ CLAUDE.md\n{hunk}")
    );
    let long = against(&format!("{RULE}\n").repeat(300), RULE);
    assert_eq!(
        (
            long.diff.lines().count(),
            long.diff_truncated,
            long.removals.len()
        ),
        (200, true, 300)
    );
}

#[test]
fn a_file_loaded_into_several_blocks_needs_the_evidence_in_each() {
    let (with, without) = (evidence(RULE), evidence("Something else."));
    assert!(propose("f", RULE, &[&with, &without]).removals.is_empty());
    assert!(propose("f", RULE, &[]).removals.is_empty());
    assert_eq!(propose("f", RULE, &[&with, &with]).removals.len(), 1);
}

#[test]
fn a_similar_sentence_is_found_among_many_that_share_its_common_words() {
    let mut theirs: String = (0..2000)
        .map(|n| format!("- Always use the tool number{n}.\n"))
        .collect();
    theirs += "- Always use the tool carefully on Fridays.\n";
    let similar = against("Always use the tool on Fridays.", &theirs).similar;
    assert_eq!(
        similar[0].citation.wording,
        "Always use the tool carefully on Fridays."
    );
}

#[test]
fn pages_without_a_full_stop_are_no_evidence() {
    let text = "one more line\n".repeat(500);
    assert!(against(&text, &text).removals.is_empty());
}

proptest! {
    /// Each word of rule N ends in N, so a deleted line tells which rules it touched.
    #[test]
    fn every_sentence_on_a_deleted_line_is_still_delivered(
        pieces in prop::collection::vec((0..6usize, 0..8usize, any::<bool>()), 1..24),
        delivered in prop::collection::btree_set(0..6usize, 0..6),
    ) {
        let rule = |n: usize| format!("Keep{n} every{n} module{n} quite{n} small{n}.");
        let joints = [" ", "\n", "\n\n", "\n- ", "\n  - ", "\n1. ", "\n\n## Title\n\n", "\n\n```\ncode\n```\n\n"];
        let ours: String = pieces.iter().map(|&(n, joint, wrap)| {
            rule(n).replacen(' ', if wrap { "\n" } else { " " }, 1) + joints[joint]
        }).collect();
        let theirs: String = delivered.iter().map(|&n| rule(n) + " ").collect();
        for removal in against(&ours, &theirs).removals {
            prop_assert!(!removal.text.contains("code") && !removal.text.contains("```"));
            for n in (0..6).filter(|&n| rule(n).split(' ').any(|word| removal.text.contains(word))) {
                prop_assert!(delivered.contains(&n));
                prop_assert!(removal.citations.iter().any(|citation| citation.wording == rule(n)));
            }
        }
        let left = remaining(&ours, &theirs);
        for n in 0..6 {
            let count = |text: &str, word: &str| text.matches(&format!("{word}{n}")).count();
            prop_assert_eq!(count(&left, "Keep"), count(&left, "small"), "half a sentence went");
            prop_assert!(delivered.contains(&n) || count(&left, "Keep") == count(&ours, "Keep"));
        }
    }

    #[test]
    fn any_markdown_is_safe_to_read(text in "([-#>|`*=:.1@a \t\n\r\\[\\]()<é]|\n\n|    ){0,60}") {
        let proposal = against(&text, &text);
        prop_assert!(proposal.tokens_after <= proposal.tokens_before);
    }
}
