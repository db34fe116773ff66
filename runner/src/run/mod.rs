//! Runs a plan: builds, then scenarios side by side, then the load scenarios alone.
//!
//! All of it is one future on one thread. An interruption stops polling that future, so nothing
//! new can start while the processes are being ended.

mod assertions;
mod changes;
mod checkout;
mod closing;
mod console;
mod conversation;
mod environment;
mod finished;
mod git;
mod job;
mod judging;
mod logs;
mod obstacles;
mod output;
mod play;
mod prepare;
mod replay;
mod rounds;
mod samples;
mod summary;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use futures::future::join_all;
use interop_process::{GRACE, raise_file_limit, stop_all, until_interrupted};
use interop_report::{Report, Run, Verdict, shell_line};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use self::console::Console;
use finished::{Failure, Finished};
pub use judging::Judge;
use logs::LogFolder;
pub use obstacles::Blocked;
use prepare::Builder;

use crate::config::variables::Variables;
use crate::{Error, Scenario, Suite};

/// What a shell reports for a program that SIGPIPE ended.
const CLOSED_PIPE: u8 = 141;

/// How a plan is run.
#[derive(Debug, Clone)]
pub struct Settings {
    /// How many light scenarios run at once.
    pub jobs: u32,
    /// How many times each scenario is played.
    pub rounds: u8,
    /// Whether to build, to run, or both.
    pub stage: Stage,
    /// The Java SDK around the suite is installed already.
    pub skip_sdk_install: bool,
    /// A blocked scenario makes the exit code 2.
    pub strict: bool,
    /// A language none of whose scenarios could run does not make the exit code 2.
    pub allow_blocked: bool,
    /// Where the search for free ports begins.
    pub port_base: Option<u16>,
    /// The binary that launch scripts find in `ACP_RUN`.
    pub acp_run: PathBuf,
    /// Judges the transcripts of cells.
    pub judge: Judge,
    /// The program and the flags with which one scenario can be run again.
    pub command: Vec<String>,
    /// Variables for every process of a scenario.
    pub env: Vec<(String, String)>,
    /// The `--steps` of this run.
    pub steps: Option<String>,
}

impl Settings {
    /// The shell command that runs one scenario, or one step of it, as these settings would.
    pub fn rerun(&self, scenario: &str, step: Option<&str>) -> String {
        let steps = step.or(self.steps.as_deref()).into_iter().flat_map(|ids| ["--steps", ids]);
        shell_line(self.command.iter().map(String::as_str).chain([scenario]).chain(steps))
    }
}

/// The part of the work that a run does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Builds, then runs.
    Both,
    /// Only builds.
    Prepare,
    /// Runs on what an earlier command built.
    Prepared,
}

/// How a run ended.
#[derive(Debug)]
pub struct Ending {
    /// A run per scenario. Those that an interruption cut off are blocked.
    pub report: Report,
    /// The exit code for the command.
    pub code: u8,
}

/// A scenario's place in this run.
struct Slot<'a> {
    scenario: &'a Scenario,
    logs: LogFolder,
    variables: Variables,
    finished: OnceCell<Finished>,
}

struct Session<'a> {
    suite: &'a Suite,
    settings: &'a Settings,
    console: Console,
    logs: LogFolder,
    slots: Vec<Slot<'a>>,
}

/// Runs the scenarios, and prints their progress and results on standard output.
pub async fn run(
    suite: &Suite,
    scenarios: &[Scenario],
    settings: &Settings,
) -> Result<Ending, Error> {
    let began = Instant::now();
    // Each scenario holds its log folder open, and the servers of load runs inherit the limit.
    raise_file_limit();
    let mut session = Session::new(suite, scenarios, settings)?;
    let work = async {
        tokio::select! {
            biased;
            () = session.work(scenarios) => return Ok(()),
            () = session.console.closed() => {}
        }
        stop_all(GRACE).await;
        Err(CLOSED_PIPE)
    };
    let interruption = until_interrupted(work).await.flatten().err();
    session.console.end_progress();
    session.fold_rounds();
    Ok(session.conclude(began.elapsed().as_secs_f64(), interruption))
}

impl<'a> Session<'a> {
    fn new(
        suite: &'a Suite,
        scenarios: &'a [Scenario],
        settings: &'a Settings,
    ) -> Result<Self, Error> {
        let claim = |name: &str, inner: &str| {
            let logs = LogFolder::claim(suite.root(), name)?;
            let inner = logs.path.join(inner);
            fs::create_dir(&inner).map_err(Error::at(&inner))?;
            Ok::<_, Error>(logs)
        };
        let logs = claim("run-all", "prepare")?;
        let slots = (0..settings.rounds).flat_map(|_| scenarios).map(|scenario| {
            let logs = claim(&scenario.name, "tmp")?;
            let variables = scenario.variables.clone().with_logs(&logs.path);
            Ok(Slot { scenario, logs, variables, finished: OnceCell::new() })
        });
        let slots = slots.collect::<Result<Vec<_>, Error>>()?;
        Ok(Self { suite, settings, console: Console::new(slots.len()), logs, slots })
    }

    async fn work(&self, scenarios: &[Scenario]) {
        let blocked = Blocked::find(self.suite, scenarios, self.settings).await;
        blocked.notices().for_each(|notice| self.console.say(&notice));
        let mut builder = Builder::new(self);
        for slot in &self.slots {
            if let Some(reasons) = blocked.reasons(&slot.scenario.name) {
                self.finish(slot, Finished::blocked(slot, self.settings, reasons.clone()));
            } else if let Err(failure) = builder.prepare(slot).await {
                self.finish(slot, Finished::broken(slot, self.settings, failure));
            }
        }
        if self.settings.stage == Stage::Prepare {
            return;
        }
        for round in self.slots.chunks(scenarios.len().max(1)) {
            self.play_round(round).await;
        }
    }

    async fn play_round(&self, slots: &[Slot<'_>]) {
        let jobs = &self.settings.jobs;
        let waiting = slots.iter().filter(|slot| slot.finished.get().is_none());
        let (alone, together): (Vec<_>, Vec<_>) =
            waiting.partition(|slot| slot.scenario.name.starts_with("load-"));
        let free = &Semaphore::new(*jobs as usize);
        join_all(together.into_iter().map(|slot| async move {
            let _jobs = free.acquire_many(slot.scenario.weight.min(*jobs)).await;
            self.play(slot).await;
        }))
        .await;
        for slot in alone {
            self.play(slot).await;
        }
    }

    async fn play(&self, slot: &Slot<'_>) {
        self.console.started(&slot.scenario.name);
        self.finish(slot, Finished::by_playing(slot, self.suite.root(), self.settings).await);
    }

    fn finish(&self, slot: &Slot<'_>, finished: Finished) {
        let details = self.record(slot, &finished);
        match (self.slots.len(), finished.run.status) {
            (1, _) => self.console.finished(&finished.run, &details),
            (_, Verdict::Blocked) => self.console.skipped(),
            _ => self.console.finished(&finished.run, ""),
        }
        let _ = slot.finished.set(finished);
    }

    /// Writes a result to the logs, and returns its details.
    fn record(&self, slot: &Slot<'_>, finished: &Finished) -> String {
        let run = &finished.run;
        let details = summary::details(finished) + &summary::failures(finished, false);
        let whole = summary::plain(&format!("{details}{}\n", summary::headline(run)));
        slot.logs.write("result.txt", &logs::result_text(run));
        self.logs.write(&format!("{}.console.log", run.name), &whole);
        let code = if finished.broke_in_setup { 2 } else { run.status.exit_code() };
        self.logs.write(&format!("{}.exit", run.name), &format!("{code}\n"));
        details
    }

    fn conclude(&self, seconds: f64, interruption: Option<u8>) -> Ending {
        let finished: Vec<_> = self.slots.iter().filter_map(|slot| slot.finished.get()).collect();
        let only_built = self.settings.stage == Stage::Prepare && interruption.is_none();
        let why = if only_built { "built, and not run" } else { "interrupted" };
        let runs = self.slots.iter().map(|slot| match slot.finished.get() {
            Some(finished) => finished.run.clone(),
            None => Finished::blocked(slot, self.settings, vec![why.to_owned()]).run,
        });
        let mut report = Report::new(runs.collect());
        if interruption.is_some() && report.verdict == Verdict::Pass {
            report.verdict = Verdict::Blocked;
        }

        let (mut table, totals) = if only_built {
            let unready: Vec<_> = finished.iter().map(|one| one.run.clone()).collect();
            let (table, totals) = summary::prepared(&unready, self.slots.len(), seconds);
            (table + &Blocked::among(&unready).listing(), totals)
        } else {
            let table = summary::peers(&report.runs)
                + &changes::summary(&finished)
                + &summary::table(&report.runs)
                + &Blocked::among(&report.runs).listing();
            (table, summary::totals(&report.runs, seconds, self.settings.jobs))
        };
        let is_blocked =
            |slot: &Slot<'_>| slot.finished.get().is_some_and(|f| f.run.status == Verdict::Blocked);
        if self.settings.strict && self.slots.iter().any(is_blocked) {
            table += "--strict lets none be blocked: give them what they need, or --exclude them\n";
        }
        let absent = match self.settings.allow_blocked || interruption.is_some() || only_built {
            true => Vec::new(),
            false => languages_that_never_ran(&report.runs),
        };
        if !absent.is_empty() && !self.settings.strict {
            table += &format!(
                "nothing ran for {}: install the tools, --exclude them, or pass --allow-blocked\n",
                absent.join(", ")
            );
        }
        if !absent.is_empty() && report.verdict == Verdict::Pass {
            report.verdict = Verdict::Blocked;
        }
        self.logs.write("summary.txt", &summary::plain(&format!("{table}{totals}\n")));
        // A long table must not scroll the failures away. Those of a lone scenario are already out.
        let is_lone = self.slots.len() == 1 && self.settings.rounds == 1;
        let failures = if is_lone { String::new() } else { summary::all_failures(&finished) };
        self.console.say(&format!("\n{table}{failures}{totals}"));

        let lacks_needed = (self.slots.iter())
            .any(|slot| is_blocked(slot) && (self.settings.strict || slot.scenario.required));
        let any_ready = finished.len() < self.slots.len();
        let any_played =
            finished.iter().any(|f| !f.broke_in_setup && f.run.status != Verdict::Blocked);
        let code = match report.verdict {
            Verdict::Fail if any_played || only_built => 1,
            _ if lacks_needed || !absent.is_empty() || !(any_played || any_ready) => 2,
            _ => 0,
        };
        Ending { report, code: interruption.unwrap_or(code) }
    }
}

/// The languages that have cells in the selection, all of which are blocked.
fn languages_that_never_ran(runs: &[Run]) -> Vec<String> {
    let languages = |are_blocked: bool| -> BTreeSet<&String> {
        // A framework is no language, and most need a checkout that the user has to name.
        let runs = runs.iter().filter(|run| !run.name.starts_with("fw-"));
        let runs = runs.filter(|run| (run.status == Verdict::Blocked) == are_blocked);
        runs.filter_map(|run| run.cell.as_ref())
            .flat_map(|cell| [&cell.client, &cell.agent])
            .collect()
    };
    languages(true).difference(&languages(false)).map(|it| (*it).clone()).collect()
}
