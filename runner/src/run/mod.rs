//! The order of a run: builds, then scenarios side by side, then those that run alone.
//!
//! All of it is one future on one thread. An interruption stops polling that future, so nothing
//! new can start while the processes are being ended.

mod assertions;
mod blocked;
mod build;
mod changes;
mod closing;
mod console;
mod conversation;
mod environment;
mod execute;
mod finished;
mod job;
mod judging;
mod logs;
mod output;
mod resume;
mod rounds;
mod samples;
mod summary;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use futures::future::join_all;
use interop_process::{GRACE, Jobs, raise_file_limit, stop_all, until_interrupted};
use interop_report::{Report, Run, Verdict, shell_line};

use tokio::time::Instant;
use tracing::{debug, info};

pub use self::console::Console;
pub use blocked::Blocked;
pub use build::{BuildCommand, Builder};
pub use changes::BaselineUse;
pub(crate) use changes::mark_fixed;
pub use finished::Failure;
use finished::Finished;
pub use judging::Judge;
use logs::LogFolder;
pub use logs::lock_folder;
pub use output::Output;

use crate::config::Variables;
use crate::{Error, Scenario};

/// What a shell reports for a program that SIGPIPE ended.
const CLOSED_PIPE: u8 = 141;

/// How the scenarios are run.
#[derive(Debug, Clone)]
pub struct Settings {
    /// How many light scenarios run at once.
    pub jobs: u32,
    /// How many more may run while the processors are idle.
    pub spare_jobs: u32,
    /// How many times each scenario is run.
    pub rounds: u8,
    /// Whether to build, to run, or both.
    pub stage: Stage,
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
    /// What the results are compared with, besides their expectations.
    pub baseline: Option<BaselineUse>,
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
pub struct RunResult {
    /// A run per scenario. Those that an interruption cut off are blocked.
    pub report: Report,
    /// The exit code for the command.
    pub code: u8,
}

/// One round of one scenario, with its log folder and, later, its result.
struct RunEntry<'a> {
    scenario: &'a Scenario,
    logs: LogFolder,
    variables: Variables,
    finished: OnceCell<Finished>,
}

/// The state of one call of [`run`].
struct Runner<'a> {
    root: &'a Path,
    settings: &'a Settings,
    console: Console,
    logs: LogFolder,
    entries: Vec<RunEntry<'a>>,
    /// The outcome of each build that has been run.
    built: RefCell<HashMap<BuildCommand, Result<(), Failure>>>,
}

/// Runs the scenarios, and prints their progress and results on standard output. Their paths
/// and logs are relative to `root`.
pub async fn run(
    root: &Path,
    scenarios: &[Scenario],
    settings: &Settings,
) -> Result<RunResult, Error> {
    let began = Instant::now();
    // Each scenario holds its log folder open, and the servers of load runs inherit the limit.
    raise_file_limit();
    let mut runner = Runner::new(root, scenarios, settings)?;
    let work = async {
        tokio::select! {
            biased;
            () = runner.work(scenarios) => return Ok(()),
            () = runner.console.closed() => {}
        }
        stop_all(GRACE).await;
        Err(CLOSED_PIPE)
    };
    let interruption = until_interrupted(work).await.flatten().err();
    runner.console.end_progress();
    runner.merge_rounds();
    Ok(runner.conclude(began.elapsed().as_secs_f64(), interruption))
}

impl<'a> Runner<'a> {
    fn new(
        root: &'a Path,
        scenarios: &'a [Scenario],
        settings: &'a Settings,
    ) -> Result<Self, Error> {
        let claim = |name: &str, inner: &str| {
            let logs = LogFolder::claim(root, name)?;
            let inner = logs.path.join(inner);
            fs::create_dir(&inner).map_err(Error::at(&inner))?;
            Ok::<_, Error>(logs)
        };
        let logs = claim("run-all", "prepare")?;
        let entries = (0..settings.rounds).flat_map(|_| scenarios).map(|scenario| {
            let logs = claim(&scenario.name, "tmp")?;
            let variables = scenario.variables.clone().with_logs(&logs.path);
            Ok(RunEntry { scenario, logs, variables, finished: OnceCell::new() })
        });
        let entries = entries.collect::<Result<Vec<_>, Error>>()?;
        Ok(Self {
            root,
            settings,
            console: Console::new(entries.len()),
            logs,
            entries,
            built: RefCell::default(),
        })
    }

    async fn work(&self, scenarios: &[Scenario]) {
        let blocked = Blocked::find(self.root, scenarios, self.settings).await;
        blocked.notices().for_each(|notice| self.console.say(&notice));
        for entry in &self.entries {
            if let Some(reasons) = blocked.reasons(&entry.scenario.name) {
                self.finish(entry, Finished::blocked(entry, self.settings, reasons.clone()));
            } else if let Err(failure) = Builder::new(self, entry).prepare().await {
                info!("{}: not run, because {}", entry.scenario.name, failure.detail);
                self.finish(entry, Finished::setup_failure(entry, self.settings, failure));
            }
        }
        if self.settings.stage == Stage::Prepare {
            return;
        }
        for (index, round) in self.entries.chunks(scenarios.len().max(1)).enumerate() {
            if index > 0 {
                info!(
                    "repeating the scenarios for --repeat: round {} of {}",
                    index + 1,
                    self.settings.rounds
                );
            }
            self.run_round(round).await;
        }
    }

    async fn run_round(&self, entries: &[RunEntry<'_>]) {
        let waiting = entries.iter().filter(|entry| entry.finished.get().is_none());
        let (alone, together): (Vec<_>, Vec<_>) =
            waiting.partition(|entry| entry.scenario.runs_alone);
        let jobs = &Jobs::new(self.settings.jobs as usize, self.settings.spare_jobs as usize);
        join_all(together.into_iter().map(|entry| async move {
            let weight = entry.scenario.weight;
            let _job = jobs.admit(weight as usize).await;
            debug!("{}: takes {weight} of the {} jobs", entry.scenario.name, self.settings.jobs);
            self.run_scenario(entry).await;
        }))
        .await;
        for entry in alone {
            self.run_scenario(entry).await;
        }
    }

    async fn run_scenario(&self, entry: &RunEntry<'_>) {
        info!("{}: starting, with logs in {}", entry.scenario.name, entry.logs.path.display());
        self.console.started(&entry.scenario.name);
        self.finish(entry, Finished::by_running(entry, self.root, self.settings).await);
    }

    fn finish(&self, entry: &RunEntry<'_>, finished: Finished) {
        let details = self.record(entry, &finished);
        match (self.entries.len(), finished.run.status) {
            (1, _) => self.console.finished(&finished.run, &details),
            (_, Verdict::Blocked) => self.console.skipped(),
            _ => self.console.finished(&finished.run, ""),
        }
        let _ = entry.finished.set(finished);
    }

    /// Writes a result to the logs, and returns its details.
    fn record(&self, entry: &RunEntry<'_>, finished: &Finished) -> String {
        let run = &finished.run;
        let details = summary::details(finished) + &summary::failures(finished, false);
        let whole = summary::plain(&format!("{details}{}\n", summary::headline(run)));
        entry.logs.write("result.txt", &logs::result_text(run));
        self.logs.write(&format!("{}.console.log", run.name), &whole);
        let code = if finished.failed_in_setup { 2 } else { run.status.exit_code() };
        self.logs.write(&format!("{}.exit", run.name), &format!("{code}\n"));
        details
    }

    fn conclude(&self, seconds: f64, interruption: Option<u8>) -> RunResult {
        let finished: Vec<_> =
            self.entries.iter().filter_map(|entry| entry.finished.get()).collect();
        let only_built = self.settings.stage == Stage::Prepare && interruption.is_none();
        let why = if only_built { "built, and not run" } else { "interrupted" };
        let runs = self.entries.iter().map(|entry| match entry.finished.get() {
            Some(finished) => finished.run.clone(),
            None => Finished::blocked(entry, self.settings, vec![why.to_owned()]).run,
        });
        let mut report = Report::new(runs.collect());
        if interruption.is_some() && report.verdict == Verdict::Pass {
            report.verdict = Verdict::Blocked;
        }

        let (mut table, totals) = if only_built {
            let unready: Vec<_> = finished.iter().map(|one| one.run.clone()).collect();
            let (table, totals) = summary::prepared(&unready, self.entries.len(), seconds);
            (table + &Blocked::among(&unready).listing(), totals)
        } else {
            let table = summary::peers(&report.runs)
                + &changes::summary(&finished, self.settings.baseline.as_ref())
                + &summary::table(&report.runs)
                + &Blocked::among(&report.runs).listing();
            (table, summary::totals(&report.runs, seconds, self.settings.jobs))
        };
        let is_blocked = |entry: &RunEntry<'_>| {
            entry.finished.get().is_some_and(|f| f.run.status == Verdict::Blocked)
        };
        if self.settings.strict && self.entries.iter().any(is_blocked) {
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
        // Failures come after the table, to stay in view. A single scenario has printed its own.
        let is_lone = self.entries.len() == 1 && self.settings.rounds == 1;
        let failures = if is_lone { String::new() } else { summary::all_failures(&finished) };
        self.console.say(&format!("\n{table}{failures}{totals}"));

        let required_is_blocked = (self.entries.iter())
            .any(|entry| is_blocked(entry) && (self.settings.strict || entry.scenario.required));
        let any_ready = finished.len() < self.entries.len();
        let any_ran =
            finished.iter().any(|f| !f.failed_in_setup && f.run.status != Verdict::Blocked);
        let code = match report.verdict {
            Verdict::Fail if any_ran || only_built => 1,
            _ if required_is_blocked || !absent.is_empty() || !(any_ran || any_ready) => 2,
            _ => 0,
        };
        RunResult { report, code: interruption.unwrap_or(code) }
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
