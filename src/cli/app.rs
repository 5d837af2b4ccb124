//! The flags that every command takes, and printing an answer.

use super::{WrongUsage, filter::Filters, progress};
use crate::{
    answers::index::Index,
    clients,
    db::{Progress, Writable},
    render::{self, Format, Screen, Shown, View},
    settings::{Overrides, Settings},
    usage::{Filter, History},
};
use anyhow::{Result, bail};
use std::{
    io::{IsTerminal, Write, stdout},
    path::PathBuf,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct GlobalArgs {
    /// How to print the answer
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// Short for --format json
    #[arg(long, global = true, conflicts_with = "format")]
    json: bool,
    /// Answer from the database as it is, without a sync first
    #[arg(long, global = true)]
    no_sync: bool,
    /// The database [default: MCP_USAGE_DB, else usage.db in your data folder]
    #[arg(long, global = true, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Read only this folder of transcripts, into a temporary database unless one is named (repeatable)
    #[arg(long, global = true, value_name = "DIR")]
    root: Vec<PathBuf>,
    #[command(flatten)]
    named_files: NamedFiles,
}

/// The flags with which clients let their config file be named.
struct NamedFiles(Vec<(&'static str, PathBuf)>);

fn config_flags() -> impl Iterator<Item = (&'static str, &'static str)> {
    clients::ALL
        .iter()
        .filter_map(|client| client.config_flag())
}

impl clap::Args for NamedFiles {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(config_flags().map(|(flag, help)| {
            clap::Arg::new(flag)
                .long(flag)
                .help(help)
                .global(true)
                .value_name("FILE")
                .value_parser(clap::value_parser!(PathBuf))
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for NamedFiles {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(
            config_flags()
                .filter_map(|(flag, _)| Some((flag, matches.get_one::<PathBuf>(flag)?.clone())))
                .collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|named| *self = named)
    }
}

/// For an answer that a terminal shows only the most important part of.
#[derive(clap::Args)]
pub struct ScreenArgs {
    /// Show all of the answer, not one screen of it
    #[arg(long)]
    full: bool,
}

impl ScreenArgs {
    pub fn show<V: View>(&self, view: V) -> Shown<V> {
        Shown {
            view,
            is_full: self.full,
        }
    }
}

pub struct App {
    pub settings: Settings,
    pub format: Format,
    pub no_sync: bool,
    pub is_db_named: bool,
}

impl App {
    pub fn new(args: GlobalArgs) -> Result<Self> {
        let is_db_named = args.db.is_some();
        let overrides = Overrides {
            db: args.db,
            roots: args.root,
            named_files: args.named_files.0,
        };
        Ok(Self {
            settings: Settings::resolve(overrides)?,
            format: if args.json { Format::Json } else { args.format },
            no_sync: args.no_sync,
            is_db_named,
        })
    }

    /// The database, after a sync unless that is turned off.
    pub fn index(&self) -> Result<Index> {
        progress::shown(|progress| Index::open(&self.settings, (!self.no_sync).then_some(progress)))
    }

    /// For a command whose only effect is on the database.
    pub fn write<T>(&self, job: impl FnOnce(&mut Writable, Progress) -> Result<T>) -> Result<T> {
        self.ensure_lasting_db()?;
        progress::shown(|progress| {
            job(
                &mut Writable::open(
                    &self.settings.db,
                    &self.settings.config,
                    Writable::PATIENCE,
                    progress,
                )?,
                progress,
            )
        })
    }

    /// Syncs, analyses and prints.
    pub fn answer<V: View>(&self, analyse: impl FnOnce(&History) -> Result<V>) -> Result<()> {
        let index = self.index()?;
        self.print(&analyse(&index.history)?, index.warnings)
    }

    /// As `answer`, about the part of history that the flags pick.
    pub fn answer_about<V: View>(
        &self,
        flags: impl Filters,
        analyse: impl FnOnce(&History, &Filter) -> Result<V>,
    ) -> Result<()> {
        let mut filter = flags.resolve(&self.settings)?;
        let index = self.index()?.asked_with(&mut filter)?;
        self.print(&analyse(&index.history, &filter)?, index.warnings)
    }

    pub fn ensure_lasting_db(&self) -> Result<()> {
        if self.settings.is_try_out() {
            bail!(WrongUsage(
                "--root keeps out of your own history, so name a database for it with --db"
                    .to_owned()
            ));
        }
        Ok(())
    }

    /// Without a terminal, text is cut to its warnings, since cron mails whatever a job prints.
    pub fn print_unless_scripted(&self, view: &impl View, mut warnings: Vec<String>) -> Result<()> {
        if self.format == Format::Text && !stdout().is_terminal() {
            warnings.extend(view.warnings());
            warn(&warnings);
            return Ok(());
        }
        self.print(view, warnings)
    }

    pub fn print(&self, view: &impl View, mut warnings: Vec<String>) -> Result<()> {
        warnings.extend(view.warnings());
        let output = render::render(
            view,
            &warnings,
            self.format,
            self.settings.now(),
            Screen::of_output(),
        )?;
        anstream::stdout().lock().write_all(output.as_bytes())?;
        // JSON holds its warnings. Otherwise they come last, where they are seen.
        if self.format != Format::Json {
            warn(&warnings);
        }
        Ok(())
    }
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        anstream::eprintln!("warning: {}", render::plain(warning));
    }
}
