//! Judges a client by playing its agent.
//!
//! The client is started several times. Each [`launch`] lasts until its first prompt is answered,
//! and the [`cases`] probe the client while that [`turn`] is open. A first, plain turn shows how the
//! client behaves when nothing is odd, which is what the [`bench`] compares the others with.

mod agent;
mod bench;
mod cases;
mod door;
mod fence;
mod greeting;
mod lane;
mod launch;
mod process;
mod target;
mod turn;

use std::path::PathBuf;
use std::sync::Arc;

use futures::{StreamExt, stream};
use interop_engine::{Stop, StopKind};
use interop_report::Run;
use interop_transcript::Side;

use self::bench::Bench;
use self::lane::{ClientCase, Context, Lane};
use self::launch::Stall;
use self::target::Target;
use crate::trial::Trial;
use crate::{CheckError, Options, lock};

/// The client to judge.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ClientCheck {
    /// The command that makes the client send one prompt. It must hold {agent} (the path of an
    /// executable), {url} (Streamable HTTP) or {ws-url}
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "manual")]
    pub command: Vec<String>,
    /// Start the client in DIR [default: an empty scratch folder]
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Start no client; wait for one that you operate. ADDRESS is a path for the agent's
    /// executable, or a URL such as http://127.0.0.1:8080/acp or ws://127.0.0.1:8080/acp
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["command", "cwd"])]
    pub manual: Option<String>,
}

impl ClientCheck {
    /// The client that this command line starts.
    pub fn command(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { command: words.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// Judges a client. What the client does wrong is in the results; an error is about the settings.
pub async fn check_client(client: &ClientCheck, options: &Options) -> Result<Run, CheckError> {
    let target = Target::new(client)?;
    let mut trial = Trial::begin(options, Side::Client, target::invocation(client))?;
    let lanes = select(&mut trial)?;
    let jobs = if target.is_manual() { 1 } else { options.jobs.get() };

    let opening = Bench::open(target, options, trial.recorder.clone());
    let Some(opened) = trial.unless_interrupted(opening).await else { return trial.finish() };
    if !client.command.is_empty() {
        trial.advise("With --manual, a person can answer dialogs and cancel a turn.");
    }
    let (bench, mut first_turn) = match opened {
        Ok(opened) => opened,
        // A client that seems to say nothing may have said it in a way that the monitor has faulted.
        Err(stall) if stall.stop.kind != StopKind::Wrong && trial.has_findings() => {
            return blocked(trial, &lanes, stall);
        }
        Err(Stall { broken: Some(rule), stop, last_words }) => {
            return Ok(trial.abandon(rule, stop, &last_words));
        }
        Err(stall) => return blocked(trial, &lanes, stall),
    };
    let all_cases = lanes.iter().flatten();
    let lanes: Vec<_> =
        lanes.iter().map(|cases| (Lane::new(&bench, first_turn.take()), cases)).collect();
    let cases = lanes.iter().map(|(_, cases)| cases.len()).sum();
    let bar = trial.progress(if bench.target.is_manual() { 0 } else { cases });
    let running = stream::iter(lanes).for_each_concurrent(jobs, |(lane, cases)| {
        let (trial, bar) = (&trial, &bar);
        async move {
            for case in cases {
                trial.run_one(case, |verdicts| Context { lane: Arc::clone(&lane), verdicts }).await;
                bar.inc(1);
            }
            lane.close().await;
        }
    });
    trial.unless_interrupted(running).await;
    bar.finish_and_clear();
    let play_alone = async |case| {
        // A method that got no answer in company gets another chance.
        lock(&bench.unanswered).clear();
        let lane = Lane::new(&bench, None);
        trial.run_one(case, |verdicts| Context { lane: Arc::clone(&lane), verdicts }).await;
        trial.unless_interrupted(lane.close()).await;
    };
    // A person starts one client at a time anyway.
    trial.confirm(all_cases.filter(|_| !bench.target.is_manual()), play_alone).await;
    let mut run = trial.finish()?;
    let (given, taken) = (bench.target.transport, bench.transport());
    let note =
        format!("the client was given a URL for {given}, and used {taken}, which was judged");
    run.notes.extend((taken != given).then_some(note));
    Ok(run)
}

/// The id of each case of the client check, with the ids of the rules that it provokes.
pub fn client_cases() -> Vec<(String, Vec<&'static str>)> {
    let rules = |case: &ClientCase| case.rules.iter().map(|rule| rule.id).collect();
    cases::lanes().iter().flatten().map(|case| (case.id().to_owned(), rules(case))).collect()
}

/// The lanes, with only the cases that the options leave.
fn select(trial: &mut Trial) -> Result<Vec<Vec<ClientCase>>, CheckError> {
    let all = trial.select(cases::lanes().into_iter().flatten().collect())?;
    let mut lanes = cases::lanes();
    for lane in &mut lanes {
        lane.retain(|case| all.iter().any(|selected| selected.id() == case.id()));
    }
    lanes.retain(|lane| !lane.is_empty());
    Ok(lanes)
}

/// The run of a client that shook hands but sent no prompt. What it did send is still judged.
fn blocked(mut trial: Trial, lanes: &[Vec<ClientCase>], stall: Stall) -> Result<Run, CheckError> {
    for case in lanes.iter().flatten() {
        trial.leave_out(case, Stop::blocked(&stall.stop));
    }
    let mut run = trial.finish()?;
    run.notes.extend(stall.last_words.iter().map(|line| format!("client stderr: {line}")));
    Ok(run)
}
