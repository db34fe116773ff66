//! Judge a recording.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Context;
use interop_judge::{Monitor, Schema, View};
use interop_report::{Minutes, Outputs, Report, Run, Verdict, print_findings};
use interop_transcript::{Reader, Side};

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run lint session.jsonl
  acp-run lint --side agent --strict --junit lint.xml logs/*/*.jsonl

The exit code is 0 if nothing failed, 1 if something did, and 2 if a file could not be judged.")]
pub struct Args {
    /// Recordings, as `tap`, `check` and scenario runs write them
    #[arg(required = true, value_name = "TRANSCRIPT")]
    transcripts: Vec<PathBuf>,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    outputs: Outputs,
}

/// How traffic is judged.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Judging {
    /// Report on this side only [possible values: agent, client]
    #[arg(long, value_parser = side)]
    pub side: Option<Side>,
    /// Fail on what would only warn
    #[arg(long)]
    pub strict: bool,
    /// Judge by this JSON Schema in place of the built-in one
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
}

impl Judging {
    pub fn view(&self) -> View {
        View { side: self.side, strict: self.strict }
    }

    pub fn load_schema(&self) -> anyhow::Result<Schema> {
        let Some(file) = &self.schema else { return Ok(Schema::default()) };
        Schema::new(&interop_input::read_json(file)?).with_context(|| file.display().to_string())
    }

    /// The command that judges this recording in the same way.
    pub fn rerun(&self, transcript: &Path) -> String {
        let mut words = vec!["acp-run".to_owned(), "lint".to_owned()];
        words.extend(self.side.map(|side| format!("--side={side}")));
        words.extend(self.strict.then(|| "--strict".to_owned()));
        words.extend(self.schema.iter().map(|file| format!("--schema={}", file.display())));
        let transcript = transcript.display().to_string();
        words.extend(transcript.starts_with('-').then(|| "--".to_owned()));
        shell_words::join(words.into_iter().chain([transcript]))
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let inputs: Vec<_> = args.transcripts.iter().chain(&args.judging.schema).cloned().collect();
    args.outputs.check_against(&inputs)?;
    let schema = args.judging.load_schema()?;
    let mut runs = Vec::new();
    for file in &args.transcripts {
        let run = lint(file, &schema, &args.judging).with_context(|| file.display().to_string())?;
        print_findings(&run)?;
        runs.push(run);
    }
    let mut report = Report::new(runs);
    // Each file was asked for by name, so one that could not be judged must not hide behind others.
    if report.verdict == Verdict::Pass && report.runs.iter().any(|r| r.status == Verdict::Blocked) {
        report.verdict = Verdict::Blocked;
    }
    args.outputs.write(&report)?;
    Ok(report.verdict.exit_code().into())
}

/// Judges one recording.
pub fn lint(file: &Path, schema: &Schema, judging: &Judging) -> anyhow::Result<Run> {
    let began = Instant::now();
    let mut monitor = Monitor::new(schema.clone(), []);
    let mut reader = Reader::open(file)?;
    let mut minutes = Minutes::default();
    for event in &mut reader {
        let event = event?;
        monitor.observe(&event);
        minutes.note(&event);
    }
    let judgement = monitor.finish();
    let seconds = began.elapsed().as_secs_f64();
    let mut run = judgement.run(file.display().to_string(), seconds, judging.view());
    if reader.was_cut_off() {
        run.notes.push("the recording ends in the middle of a line, which was left out".to_owned());
    }
    run.conversation = minutes.opening_and_around(&run.results);
    run.transcripts.push(file.to_owned());
    run.rerun = Some(judging.rerun(file));
    Ok(run)
}

fn side(name: &str) -> Result<Side, &'static str> {
    let mut sides = [Side::Agent, Side::Client].into_iter();
    sides.find(|side| side.to_string() == name).ok_or("expected agent or client")
}
