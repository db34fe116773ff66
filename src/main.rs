//! The `acp-run` binary: arguments and wiring only.

mod commands;
mod diagnostics;
mod embedded;
#[cfg(test)]
mod examples;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Parser, Subcommand};

/// The SDK allocates for every member of every message, which this does faster than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tests programs that speak the Agent Client Protocol, against the spec and against each other.
///
/// With no command, runs the scenarios that the arguments select.
#[derive(Debug, Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    suite: commands::suite::Args,
    /// Tell on standard error what is started, awaited, skipped and repeated; twice for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Diagnostics")]
    verbose: u8,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Judge any agent, client or Animus plugin
    Check(commands::check::Args),
    /// Search for faults that no case provokes, with long seeded conversations
    Explore(commands::explore::Args),
    /// Stand between a client and an agent; record and judge what passes
    Tap(commands::tap::Args),
    /// Judge a recording, or another tool's log
    Lint(commands::lint::Args),
    /// Print a conversation: what happened, then the timeline
    Show(commands::show::Args),
    /// Follow a conversation in a browser, or drive an agent from there
    Inspect(commands::inspect::Args),
    /// Turn a recording into an agent script or a scenario file
    Convert(commands::convert::Args),
    /// Send an agent many clients at once, and check that nothing is lost
    Load(commands::load::Args),
    /// Time one agent, or compare several
    Bench(commands::bench::Args),
    /// Merge JSON reports, compare them, and render them
    Report(commands::report::Args),
    /// Show a requirement or step: the rule, its source, and how it is tested
    Explain(commands::explain::Args),
    /// List the matrix cells, write them as config files, or check written ones
    #[command(name = "gen")]
    Generate(commands::generate::Args),
    /// Compare each pinned SDK with its newest release
    Drift(commands::drift::Args),
    /// Run the reference agent, as a mock for client authors
    Agent(commands::agent::Args),
    /// Run the reference client
    Client(commands::client::Args),
    /// Run the raw JSON-RPC driver
    Raw(commands::raw::Args),
    /// Serve a scripted model API, so that real agents run with no key
    MockModel(commands::mock_model::Args),
    /// Send one prompt to an agent with its real model and your credentials
    Live(commands::live::Args),
    /// Print a completion script for a shell
    Completions(commands::completions::Args),
}

fn main() -> ExitCode {
    interop_stand_in::run_if_asked();
    let cli = Cli::try_parse_from(arguments())
        .unwrap_or_else(|error| without_secrets(with_tip(error)).exit());
    diagnostics::start(cli.verbose);
    let outcome = match cli.command {
        None => commands::suite::run(cli.suite),
        Some(Command::Check(args)) => commands::check::run(args),
        Some(Command::Explore(args)) => commands::explore::run(args),
        Some(Command::Tap(args)) => commands::tap::run(args),
        Some(Command::Lint(args)) => commands::lint::run(args),
        Some(Command::Show(args)) => commands::show::run(args),
        Some(Command::Inspect(args)) => commands::inspect::run(args),
        Some(Command::Convert(args)) => commands::convert::run(args),
        Some(Command::Load(args)) => commands::load::run(args),
        Some(Command::Bench(args)) => commands::bench::run(args),
        Some(Command::Report(args)) => commands::report::run(args),
        Some(Command::Explain(args)) => commands::explain::run(args),
        Some(Command::Generate(args)) => commands::generate::run(args),
        Some(Command::Drift(args)) => commands::drift::run(args),
        Some(Command::Agent(args)) => commands::agent::run(args),
        Some(Command::Client(args)) => commands::client::run(args),
        Some(Command::Raw(args)) => commands::raw::run(args),
        Some(Command::MockModel(args)) => commands::mock_model::run(args),
        Some(Command::Live(args)) => commands::live::run(args),
        Some(Command::Completions(args)) => commands::completions::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

/// After a flag, the parser would take a command for a scenario's name. So a leading `-v` moves behind it.
fn arguments() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if let [_, flag, next, ..] = &mut words[..]
        && ["-v", "-vv", "--verbose"].iter().any(|it| flag == it)
        && !next.as_encoded_bytes().starts_with(b"-")
    {
        std::mem::swap(flag, next);
    }
    words
}

/// A malformed header or variable is likely to be a credential, so it is not repeated.
fn without_secrets(mut error: clap::Error) -> clap::Error {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    if error.kind() == ErrorKind::ValueValidation
        && ["--header", "--env"].iter().any(|it| flag.starts_with(it))
    {
        error.insert(ContextKind::InvalidValue, ContextValue::String("***".to_owned()));
    }
    error
}

/// The commonest mistake is to leave out the `--` before the program under test.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let text = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let word = text(ContextKind::InvalidArg);
    let takes_program = text(ContextKind::Usage).contains("-- <COMMAND>");
    if error.kind() == ErrorKind::UnknownArgument && takes_program && !word.starts_with('-') {
        let tip = format!("the program to run goes last, after two dashes: '-- {word} ...'");
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
