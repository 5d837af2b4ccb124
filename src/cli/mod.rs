//! Arguments and exit codes, with a short file per command.

mod app;
mod apply;
mod audit_config;
mod backup;
mod benchmark;
mod completions;
mod coverage;
mod dashboard;
mod export;
mod filter;
mod help;
mod man;
mod merge;
mod optimize;
mod perf;
mod progress;
mod prune;
mod query;
mod report;
mod rollback;
mod savings;
mod serve;
mod session;
mod setup;
mod startup;
mod status;
mod statusline;
mod summary;
mod sync;
mod trends;

use crate::{db, render, settings::Program};
use anyhow::Result;
use app::{App, GlobalArgs};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind};
use std::{ffi::OsString, io, process::ExitCode};

/// Which MCP servers and tools your coding agents use, what each costs, and what to switch off
#[derive(Parser)]
#[command(
    name = "mcp-usage",
    version,
    override_usage = "mcp-usage [COMMAND] [OPTIONS]",
    after_help = "Without a command, it runs `report`. `mcp-usage help COMMAND` lists a command's own options."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Task(Box<Task>),
    Statusline(statusline::Args),
    // These two describe the program itself, so they need no home and no valid settings.
    Completions(completions::Args),
    Man(man::Args),
}

#[derive(Subcommand)]
enum Task {
    Report(report::Args),
    Summary(summary::Args),
    Trends(trends::Args),
    Session(session::Args),
    Perf(perf::Args),
    Dashboard(dashboard::Args),
    Startup(startup::Args),
    Apply(apply::Args),
    Rollback(rollback::Args),
    AuditConfig(audit_config::Args),
    Optimize(optimize::Args),
    Savings(savings::Args),
    Benchmark(benchmark::Args),
    Coverage(coverage::Args),
    Setup(setup::Args),
    Sync(sync::Args),
    Status(status::Args),
    Query(query::Args),
    Backup(backup::Args),
    Prune(prune::Args),
    Merge(merge::Args),
    Export(export::Args),
    Serve(serve::Args),
}

impl Task {
    fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Report(args) => args.run(app),
            Self::Summary(args) => args.run(app),
            Self::Trends(args) => args.run(app),
            Self::Session(args) => args.run(app),
            Self::Perf(args) => args.run(app),
            Self::Dashboard(args) => args.run(app),
            Self::Startup(args) => args.run(app),
            Self::Apply(args) => args.run(app),
            Self::Rollback(args) => args.run(app),
            Self::AuditConfig(args) => args.run(app),
            Self::Optimize(args) => args.run(app),
            Self::Savings(args) => args.run(app),
            Self::Benchmark(args) => args.run(app),
            Self::Coverage(args) => args.run(app),
            Self::Setup(args) => args.run(app),
            Self::Sync(args) => args.run(app),
            Self::Status(args) => args.run(app),
            Self::Query(args) => args.run(app),
            Self::Backup(args) => args.run(app),
            Self::Prune(args) => args.run(app),
            Self::Merge(args) => args.run(app),
            Self::Export(args) => args.run(app),
            Self::Serve(args) => args.run(app),
        }
    }
}

/// A mistake in the arguments that only shows once they are put together.
#[derive(Debug)]
struct WrongUsage(String);

impl std::fmt::Display for WrongUsage {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(not(all(feature = "outlines", feature = "parquet")))]
fn needs_feature(command: &str, feature: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "`{command}` needs the `{feature}` feature; reinstall with `--features {feature}`"
    )
}

pub fn main() -> ExitCode {
    // A panic's own message may quote a transcript.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        anstream::eprintln!("error: mcp-usage has a fault at {place}; please report it");
    }));
    let Err(error) = run() else {
        return ExitCode::SUCCESS;
    };
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    anstream::eprintln!("error: {}", render::plain(&format!("{error:#}")));
    ExitCode::from(if error.is::<WrongUsage>() { 2 } else { 1 })
}

fn run() -> Result<()> {
    let cli = parse(std::env::args_os().collect())?;
    match cli.command {
        Command::Statusline(args) => args.run(cli.global),
        Command::Completions(args) => args.run(Cli::command()),
        Command::Man(args) => args.run(Cli::command()),
        Command::Task(task) => {
            let app = App::new(cli.global)?;
            // The copy that `setup` made could not open a database that this release has upgraded.
            if let Ok(program) = Program::find(&app.settings)
                && program.temporary.is_some()
                && program.path.exists()
            {
                _ = program.keep();
            }
            task.run(&app)
                .map_err(|error| db::explain(error, &app.settings.db))
        }
    }
}

/// Without a command, the arguments are the report's.
fn parse(args: Vec<OsString>) -> Result<Cli> {
    let mut definition = help::grouped(Cli::command());
    let error = match definition.try_get_matches_from_mut(&args) {
        Ok(matches) => return Ok(Cli::from_arg_matches(&matches)?),
        Err(error) if !error.use_stderr() => error.exit(),
        Err(error) => error,
    };
    let mut of_report = args.clone();
    of_report.insert(args.len().min(1), "report".into());
    // A command's name may stand as a flag's value, as in `--server status`.
    if let Ok(matches) = definition.try_get_matches_from_mut(&of_report) {
        return Ok(Cli::from_arg_matches(&matches)?);
    }
    let command = args
        .iter()
        .skip(1)
        .find_map(|arg| definition.find_subcommand(arg));
    if command.is_none() && error.kind() != ErrorKind::InvalidSubcommand {
        // The mistake is in the report's flags, so its message is the one to give.
        return parse(of_report);
    }
    let command = (command.map(clap::Command::get_name))
        .filter(|&name| name != "help")
        .map(|name| format!("{name} "));
    let usage = format!(
        "{}; see `mcp-usage {}--help`",
        one_line(&error),
        command.unwrap_or_default()
    );
    Err(anyhow::Error::msg(WrongUsage(usage)))
}

/// clap's message and tips, without its usage block.
fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text.trim_start_matches("error: ").lines().map(str::trim);
    let message = lines.take_while(|line| {
        !line.starts_with("Usage:") && !line.starts_with("For more information")
    });
    let message: Vec<_> = message.filter(|line| !line.is_empty()).collect();
    message.join(" ").replace(" tip: ", "; ")
}
