//! Merge JSON reports and render them.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use interop_input::{Document, InputError};
use interop_report::{Changes, FORMAT, Outputs, Progress, Report, counted, markdown, print_text};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run report shard-*.json --html matrix.html --junit matrix.xml
  acp-run report today.json --against yesterday.json

The summary is Markdown. It is also added to the file that GITHUB_STEP_SUMMARY names, if any.
The exit code is that of the merged verdict: 0 for pass, 1 for fail, 2 for blocked.")]
pub struct Args {
    /// Files from --report-json. A run in a later file replaces the same run in an earlier one
    #[arg(required = true, value_name = "FILE")]
    reports: Vec<PathBuf>,
    /// List the regressions and fixes since this report
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    #[command(flatten)]
    outputs: Outputs,
    /// Write the summary to FILE, and not to standard output
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    markdown: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let outputs = Outputs { markdown: args.markdown, ..args.outputs };
    let inputs: Vec<_> = args.reports.iter().chain(&args.against).cloned().collect();
    let line = Progress::new(format_args!("reading {}", counted(inputs.len(), "report")));
    let reports = args.reports.iter().map(|file| read(file)).collect::<Result<_, _>>()?;
    let old = args.against.as_deref().map(read).transpose()?;
    outputs.check_against(&inputs)?;

    let report = Report::merged(reports);
    let changes = old.map(|old| Changes::between(&old, &report));
    drop(line);
    outputs.write_compared(&report, changes.as_ref())?;
    let summary = markdown(&report, changes.as_ref());
    if outputs.markdown.is_none() {
        print_text(&summary)?;
    }
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| write!(file, "\n{summary}"))
            .with_context(|| format!("cannot write GITHUB_STEP_SUMMARY, {}", path.display()))?;
    }
    Ok(report.verdict.exit_code().into())
}

fn read(file: &Path) -> Result<Report, InputError> {
    Document::read_whole(file)?.parse_format(FORMAT)
}
