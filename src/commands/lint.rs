//! Judge a recording.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Context;
use interop_check::Tap;
use interop_judge::{Judgement, Monitor, Schema, View};
use interop_logs::{Recording, in_two_stages};
use interop_report::{
    Excerpt, Outcome, Outputs, Progress, Report, Run, Status, Verdict, print_findings, shell_line,
};
use interop_transcript::Side;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  acp-run lint session.jsonl
  pbpaste | acp-run lint -
  acp-run lint --side agent --strict --junit lint.xml logs/*/*.jsonl

The exit code is 1 if something failed, else 2 if a file could not be judged, and else 0.")]
pub struct Args {
    /// Recordings of `tap`, `check` or a scenario, or logs of other tools; - for standard input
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

    /// The run of a recording, headed by what happened in it.
    pub fn run(
        &self,
        name: String,
        seconds: f64,
        judgement: &mut Judgement,
        happened: Vec<String>,
    ) -> Run {
        // What happened tells who is left waiting.
        judgement.unanswered.clear();
        let run = judgement.run(name, seconds, self.view());
        let happened = if judgement.frames > 0 { happened } else { Vec::new() };
        Run { not_shown: Tap::not_shown(&run, judgement), happened, ..run }
    }

    /// The command that judges this recording in the same way.
    pub fn rerun(&self, transcript: &Path) -> String {
        let mut words = vec!["acp-run".to_owned(), "lint".to_owned()];
        words.extend(self.side.map(|side| format!("--side={side}")));
        words.extend(self.strict.then(|| "--strict".to_owned()));
        words.extend(self.schema.iter().map(|file| format!("--schema={}", file.display())));
        let transcript = transcript.display().to_string();
        words.extend((transcript.starts_with('-') && transcript != "-").then(|| "--".to_owned()));
        shell_line(words.into_iter().chain([transcript]))
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let inputs: Vec<_> = args.transcripts.iter().chain(&args.judging.schema).cloned().collect();
    args.outputs.check_against(&inputs)?;
    let schema = args.judging.load_schema()?;
    let mut runs = Vec::new();
    for file in &args.transcripts {
        let run = lint(file, &schema, &args.judging);
        print_findings(&run)?;
        runs.push(run);
    }
    let mut report = Report::new(runs);
    let count = |verdict| report.runs.iter().filter(|run| run.status == verdict).count();
    let [failed, blocked, passed] = [Verdict::Fail, Verdict::Blocked, Verdict::Pass].map(count);
    // Each file was asked for by name, so one that could not be judged must not hide behind others.
    if failed == 0 && blocked > 0 {
        report.verdict = Verdict::Blocked;
    }
    if report.runs.len() > 1 {
        let counts = format!("{failed} failed, {blocked} blocked, {passed} passed");
        let _ = writeln!(io::stdout(), "\n{} transcripts: {counts}", report.runs.len());
    }
    args.outputs.write(&report)?;
    Ok(report.verdict.exit_code().into())
}

/// Judges one recording, as far as it can be read. One that cannot be read to its end does not pass.
pub fn lint(file: &Path, schema: &Schema, judging: &Judging) -> Run {
    let (name, began) = (file.display().to_string(), Instant::now());
    tracing::debug!("reading {name}");
    let mut monitor = Monitor::new(schema.clone(), []);
    let mut excerpt = Excerpt::default();
    let opening = Progress::new(format_args!("reading {name}"));
    let notes = Recording::open(file).and_then(|mut recording| {
        drop(opening);
        monitor = recording.monitor(schema.clone());
        recording.unheard.inspect(|&side| excerpt.timeline.lacks_responses_of(side));
        let events = Progress::counting(format!("judging {name}"), &mut recording);
        in_two_stages(events, |event| excerpt.note(event), |event, ()| monitor.observe(&event))?;
        Ok(recording.notes())
    });
    let mut judgement = monitor.finish();
    tracing::debug!("judged {} frames of {name}", judgement.frames);
    let (seconds, happened) = (began.elapsed().as_secs_f64(), excerpt.timeline.happened(None));
    let mut run = judging.run(name.clone(), seconds, &mut judgement, happened.lines());
    match notes {
        Ok(notes) => {
            run.notes.extend(notes);
            run.transcripts.extend((name != "-").then(|| file.to_owned()));
        }
        Err(error) => {
            run.results.retain(|result| judgement.frames > 0 && result.status != Status::Blocked);
            run.results.push(Outcome::new("set-up", Status::Blocked, format!("{name}: {error}")));
            if run.status == Verdict::Pass {
                run.status = Verdict::Blocked;
            }
        }
    }
    run.conversation = excerpt.opening_and_around(&run.results);
    run.rerun = Some(judging.rerun(file));
    run
}

fn side(name: &str) -> Result<Side, &'static str> {
    let mut sides = [Side::Agent, Side::Client].into_iter();
    sides.find(|side| side.to_string() == name).ok_or("expected agent or client")
}
