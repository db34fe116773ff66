//! One load run: open, prompt, hold, close.

mod lines;
mod verdict;

use std::time::{Duration, Instant};

use clap::value_parser;
use interop_input::seconds;
use interop_measure::{announce_prompts, clients, showing};
use interop_report::{Measurement, Run};

use self::lines::say;
use crate::acp::SharedTotals;
use crate::{Faults, Fleet, Limit, Plan, Prompt, SetupError, Target};

/// How much load, and of what kind.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct LoadOptions {
    /// How many clients prompt at once, each in a session of its own
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clients())]
    pub clients: u32,
    /// How many prompts each client sends
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u64).range(..=u64::from(u32::MAX)))]
    pub prompts: u64,
    /// Keep prompting for this long, instead
    #[arg(long, value_name = "SECONDS", conflicts_with = "prompts", value_parser = seconds)]
    pub duration: Option<Duration>,
    /// Send this many prompts a second in all, and time each from when it was due
    #[arg(long, value_name = "N", value_parser = rate)]
    pub rate: Option<f64>,
    /// What each prompt says [default: hi]
    #[arg(long, value_name = "TEXT")]
    pub prompt: Option<String>,
    /// Fail unless each turn has exactly N message chunks
    #[arg(long, value_name = "N")]
    pub chunks: Option<u64>,
    /// Keep the connections open for this long after the last prompt
    #[arg(long, value_name = "MS", env = "HOLD_MS", default_value_t = 0)]
    pub hold_ms: u32,
    /// How many connections close at once [default: all]
    #[arg(long, value_name = "N", env = "CLOSE_PARALLELISM", value_parser = clients())]
    pub close_parallelism: Option<u32>,
    /// How many threads the generator uses
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=256))]
    pub threads: u16,
    /// Fail if the 99th percentile of a turn is longer than this
    #[arg(long, value_name = "MS", value_parser = value_parser!(u32).range(1..))]
    #[arg(help_heading = "Verdict")]
    pub max_p99_ms: Option<u32>,
    /// Fail on warnings too, such as a --rate that was not reached
    #[arg(long, help_heading = "Verdict")]
    pub strict: bool,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (0.001..=1e9).contains(rate));
    rate.ok_or("expected a number of prompts a second, from 0.001 to 1000000000")
}

impl LoadOptions {
    fn limit(&self) -> Limit {
        self.duration.map_or(Limit::Prompts(self.prompts), Limit::Time)
    }
}

/// How far a run got.
struct Progress<'a> {
    options: &'a LoadOptions,
    totals: SharedTotals,
    began: Instant,
    /// From the start until the last client had stopped prompting.
    wall: Option<Duration>,
    prompt: Option<Prompt>,
    /// What had gone wrong by the first RESULT line, once that is out.
    faults: Option<Faults>,
}

/// Runs the load, and prints its RESULT lines and markers on standard output. If `stop` ends first,
/// the run is cut short there, and has the figures so far.
pub async fn load(
    target: &Target,
    options: &LoadOptions,
    stop: impl Future<Output = ()>,
) -> Result<Run, SetupError> {
    let began = Instant::now();
    let mut fleet = Fleet::launch(target, options.clients)?;
    let totals = fleet.totals.clone();
    let mut progress = Progress { options, totals, began, wall: None, prompt: None, faults: None };
    let is_complete = tokio::select! {
        () = progress.follow(&mut fleet) => true,
        () = stop => false,
    };
    if progress.faults.is_none() {
        progress.totals.lock().tally.stop();
        progress.announce_result();
    }
    Ok(progress.run(target.name(), is_complete))
}

impl Progress<'_> {
    async fn follow(&mut self, fleet: &mut Fleet) {
        let (options, totals) = (self.options, self.totals.clone());
        let clients = options.clients;
        let opened = || format!("{} of {clients} clients have a session", totals.lock().opened);
        showing(opened, fleet.ready()).await;

        if fleet.may_cost() {
            announce_prompts(options.limit(), 1, clients);
        }
        let prompt = Prompt::choose(options.prompt.as_deref(), options.chunks, fleet.echoes());
        self.prompt = Some(prompt.clone());
        let began = Instant::now();
        let prompted = || {
            let (totals, seconds) = (totals.lock(), began.elapsed().as_secs_f64());
            let (prompts, errors) = (totals.tally.prompts(), totals.faults.count());
            let rate = prompts as f64 / seconds;
            format!("{prompts} prompts in {seconds:.0} s, {rate:.0} a second; {errors} errors")
        };
        let plan = Plan { prompt, limit: options.limit(), rate: options.rate };
        showing(prompted, fleet.prompt(plan)).await;
        self.wall = Some(self.began.elapsed());
        say("PEAK_REACHED");

        let hold = Duration::from_millis(options.hold_ms.into());
        showing(|| "holding the connections open".to_owned(), fleet.hold(hold)).await;
        self.announce_result();

        let began = Instant::now();
        let at_once = options.close_parallelism.unwrap_or(clients);
        showing(|| "closing".to_owned(), fleet.close(at_once)).await;
        lines::closed(&totals.lock(), began.elapsed());
    }

    fn announce_result(&mut self) {
        let faults = std::mem::take(&mut self.totals.lock().faults);
        lines::result(self, &self.measurement(), &faults);
        self.faults = Some(faults);
    }

    fn measurement(&self) -> Measurement {
        let totals = self.totals.lock();
        let measured = totals.tally.measurement("load", self.options.clients);
        Measurement { startup: totals.startups.distribution(), ..measured }
    }

    /// How many prompts should have been answered.
    fn expected(&self) -> u64 {
        match self.options.limit() {
            Limit::Prompts(each) => each * u64::from(self.options.clients),
            Limit::Time(_) => self.totals.lock().sent,
        }
    }
}
