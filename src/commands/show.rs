//! Print a conversation.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use interop_check::Tap;
use interop_inspector::{Filter, Show, show};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run show session.jsonl
  acp-run show --follow
  acp-run show zed.json --method session/prompt
  acp-run show session.jsonl --finding=prompt.1 --frames

Findings do not change the exit code; `acp-run lint` gives a verdict.")]
pub struct Args {
    /// A recording, or another tool's log; - for standard input [default: the newest in the cache folder]
    file: Option<PathBuf>,
    /// Keep up with a recording that is still being made, until Ctrl-C
    #[arg(long, short)]
    follow: bool,
    /// Print each frame whole
    #[arg(long)]
    frames: bool,
    /// Only the session whose id begins so
    #[arg(long, value_name = "ID", help_heading = "Filters")]
    session: Option<String>,
    /// Only this method with its answers, this kind of update, `stderr` or `model`
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    method: Option<String>,
    /// Only the frames of findings: of any, or of this rule or area
    #[arg(long, value_name = "RULE", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    #[arg(help_heading = "Filters")]
    finding: Option<String>,
    /// Leave out the agent's standard error
    #[arg(long, help_heading = "Filters")]
    no_stderr: bool,
}

pub fn run(
    Args { file, follow, frames, session, method, finding, no_stderr }: Args,
) -> anyhow::Result<ExitCode> {
    let file = file_or_newest(file)?;
    let filter = Filter { session, method, finding, http: frames, no_stderr };
    show(&file, &Show { filter, frames, follow }).with_context(|| file.display().to_string())?;
    Ok(ExitCode::SUCCESS)
}

/// The file that was named, or else the newest recording in the cache folder.
pub fn file_or_newest(file: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    if let Some(file) = file {
        return Ok(file);
    }
    let newest = Tap::newest()?
        .context("the cache folder has no recording; name a file, or - for standard input")?;
    eprintln!("reading {}", newest.display());
    Ok(newest)
}
