//! The top-level `--help`. clap lists commands under one heading only, so the groups are laid out here.

use crate::environment;
use anstyle::Style;
use clap::Command;
use textwrap::Options;

const GROUPS: [(&str, &str); 5] = [
    ("Every day", "report summary optimize apply rollback setup"),
    ("Deeper", "session trends perf startup dashboard query"),
    ("Your project", "audit-config savings benchmark coverage"),
    ("The index", "sync status backup prune merge export"),
    ("For other programs", "serve statusline completions man"),
];
const MAX_WIDTH: usize = 100;
const NAME_WIDTH: usize = 14;
const DIM: Style = Style::new().dimmed();

/// `program`, with its commands listed by group, each with its first example.
pub fn grouped(program: Command) -> Command {
    let header = *program.get_styles().get_header();
    let groups = GROUPS.map(|(title, names)| {
        let commands = names
            .split(' ')
            .filter_map(|name| program.find_subcommand(name));
        let entries: String = commands.map(|command| entry(&program, command)).collect();
        format!("{header}{title}:{header:#}\n{entries}\n")
    });
    program.max_term_width(MAX_WIDTH).help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}\
         {header}Options of every command:{header:#}\n{{options}}{{after-help}}",
        groups.concat()
    ))
}

fn entry(program: &Command, command: &Command) -> String {
    let literal = program.get_styles().get_literal();
    let width = environment::output_width().map_or(MAX_WIDTH, |width| width.min(MAX_WIDTH));
    let indent = " ".repeat(2 + NAME_WIDTH);
    let name = format!("  {literal}{:NAME_WIDTH$}{literal:#}", command.get_name());
    let about = textwrap::fill(
        &command.get_about().unwrap_or_default().to_string(),
        Options::new(width)
            .initial_indent(&name)
            .subsequent_indent(&indent),
    );
    let examples = command.get_after_help().unwrap_or_default().to_string();
    let example = examples.lines().nth(1).unwrap_or_default().trim();
    format!("{about}\n{indent}{DIM}{example}{DIM:#}\n")
}

#[cfg(test)]
mod tests {
    use super::GROUPS;
    use clap::CommandFactory;

    #[test]
    fn every_command_is_in_one_group() {
        let program = crate::cli::Cli::command();
        let mut defined: Vec<_> = program.get_subcommands().map(|it| it.get_name()).collect();
        let mut listed: Vec<_> = GROUPS.iter().flat_map(|it| it.1.split(' ')).collect();
        defined.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, defined);
    }
}
