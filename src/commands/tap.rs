//! Stand between a client and an agent; record and judge what passes.

use std::ffi::OsString;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use interop_check::Tap;
use interop_process::{Watchdog, block_on, interrupted, raise_file_limit};
use interop_report::{
    Excerpt, Outputs, Report, Run, Verdict, counted, print_lines, resolved, write_findings,
};
use interop_transcript::Output;
use interop_wire::{ClientOptions, Disturbance, Endpoint, Proxy, ProxyOptions, pass_stdio};

use super::lint::{Judging, lint};

/// Names the recording of a tap that was killed, to the process that reports in its place.
const KILLED: &str = "ACP_RUN_KILLED_TAP";

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run tap --transcript session.jsonl -- my-agent --acp
  acp-run tap --url http://127.0.0.1:8080/acp --port 8081
  acp-run tap --disturb split,cut@session/prompt -- my-agent --acp
  acp-run tap --prune

The report goes to standard error, and to the transcript's name with .txt added.
With a command, the exit code is the agent's. With --url, it is the verdict's.")]
pub struct Args {
    /// The agent, which the tap starts and stands in for
    #[arg(last = true, value_name = "COMMAND", required_unless_present_any = ["url", "prune"])]
    command: Vec<OsString>,
    /// The agent's HTTP or WebSocket endpoint; the tap prints a local URL for the client
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,
    /// The tap's port on 127.0.0.1 [default: any free one]
    #[arg(long, conflicts_with = "command")]
    port: Option<u16>,
    /// Let pages of this origin connect, besides those on this machine; may be repeated
    #[arg(long, value_name = "ORIGIN", value_parser = interop_wire::parse_origin, conflicts_with = "command")]
    allow_origin: Vec<String>,
    #[arg(long, value_name = "SPEC", help = Disturbance::HELP)]
    disturb: Option<Disturbance>,
    /// Record in FILE; an earlier recording there moves to a numbered name [default: a new file in the cache folder]
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Delete the recordings in the cache folder that are older than DAYS, and do nothing else
    #[arg(long, value_name = "DAYS", num_args = 0..=1, default_missing_value = "7", exclusive = true)]
    prune: Option<u16>,
    /// Only record
    #[arg(long, conflicts_with_all = ["Judging", "Outputs"])]
    no_judge: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(days) = args.prune {
        let age = Duration::from_hours(24 * u64::from(days));
        print_lines([format!("deleted {}", amount(Tap::stored(age, true)?))])?;
        return Ok(ExitCode::SUCCESS);
    }
    let schema = (!args.no_judge).then(|| args.judging.load_schema()).transpose()?;
    if let Some(transcript) = Watchdog::woken(KILLED).map(PathBuf::from) {
        if let Some(schema) = schema {
            let mut run = lint(&transcript, &schema, &args.judging);
            run.notes.push("the tap was killed, so this is from its recording".to_owned());
            report(&args, &transcript, run)?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let agent = args.url.as_ref().map(|url| Endpoint::new(url, ClientOptions::default()));
    let agent = agent.transpose()?;

    let inputs: Vec<_> = args.judging.schema.iter().chain(&args.transcript).cloned().collect();
    let is_schema = matches!(&inputs[..], [schema, file] if resolved(schema) == resolved(file));
    ensure!(!is_schema, "--transcript names the schema's file");
    args.outputs.check_against(&inputs)?;
    let began = Instant::now();
    let tap = Tap::new(args.transcript.as_deref(), schema)?;
    let transcript = tap.transcript().to_owned();
    let watchdog = Watchdog::start(KILLED, transcript.as_os_str())
        .context("cannot start the process that reports if the tap is killed")?;
    // Inside the runtime to the end, where signals are caught and connections are still open.
    let code = block_on(async {
        let stop = interrupted();
        say(format_args!("acp-run tap: recording to {}", transcript.display()));
        if args.transcript.is_none()
            && let Ok(stored) = Tap::stored(Duration::ZERO, false)
        {
            let advice = "`acp-run tap --prune` deletes those older than 7 days";
            say(format_args!("acp-run tap: that folder holds {}; {advice}", amount(stored)));
        }
        args.disturb.iter().for_each(|it| say(format_args!("acp-run tap: --disturb {it}")));
        let disturbance = args.disturb.clone().unwrap_or_default();
        let agents_code = if let Some(agent) = agent {
            raise_file_limit();
            let port = args.port.unwrap_or_default();
            let (recorder, origins) = (tap.recorder().clone(), args.allow_origin.clone());
            let proxy = Proxy::bind(port, agent, ProxyOptions { recorder, origins, disturbance })
                .with_context(|| format!("cannot listen on port {port}"))?;
            say(format_args!("READY {}\n{}", proxy.port(), proxy.url()));
            stop.await;
            None
        } else {
            let mut command = interop_process::command(&args.command[0]);
            command.args(&args.command[1..]);
            pass_stdio(command, tap.recorder(), &disturbance, stop).await?.shell_code()
        };
        let mut verdict = Verdict::Pass;
        if let Some(mut judgement) = tap.finish() {
            let (name, seconds) = (transcript.display().to_string(), began.elapsed().as_secs_f64());
            let mut run = args.judging.run(name, seconds, &mut judgement, tap.happened());
            if args.url.is_some() && judgement.frames == 0 {
                run.notes.push("only requests for the path of --url are recorded".to_owned());
            }
            run.notes.extend(
                args.disturb
                    .iter()
                    .map(|it| format!("the connection was disturbed on purpose: {it}")),
            );
            run.transcripts.push(transcript.clone());
            if args.outputs.keep_conversation() && transcript.is_file() {
                run.conversation = Excerpt::of(&run.transcripts).opening_and_around(&run.results);
            }
            run.rerun = Some(args.judging.rerun(&transcript));
            verdict = report(&args, &transcript, run)?;
        }
        anyhow::Ok(agents_code.unwrap_or(verdict.exit_code().into()))
    })?;
    drop(watchdog);
    Ok(super::exit_with(code))
}

/// Files come first, since nobody may be reading standard error any more.
fn report(args: &Args, transcript: &Path, run: Run) -> anyhow::Result<Verdict> {
    let report = Report::new(vec![run]);
    let run = &report.runs[0];
    args.outputs.write(&report)?;
    // Editors seldom show an agent's standard error.
    if let Some(page) = Tap::findings_file(transcript) {
        let mut text = Vec::new();
        write_findings(&mut text, run, false)?;
        match Output::Findings.write(&page, &text) {
            Ok(()) => say(format_args!("acp-run tap: the report is in {}", page.display())),
            Err(error) => say(format_args!("cannot write {}: {error}", page.display())),
        }
    }
    let _ = write_findings(&mut io::stderr().lock(), run, io::stderr().is_terminal());
    Ok(report.verdict)
}

fn amount((files, bytes): (usize, u64)) -> String {
    format!("{}, {:.1} MB", counted(files, "file"), bytes as f64 / 1e6)
}

/// One write, so that the agent's own lines cannot cut into it.
fn say(text: std::fmt::Arguments<'_>) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
