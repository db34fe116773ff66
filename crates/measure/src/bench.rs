//! Times programs in interleaved rounds, so that a busy moment of the machine falls on all alike.
//! What a program is, and how it is prompted, is up to its [`Subject`].

use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, RangedI64ValueParser, TypedValueParser};
use clap::value_parser;
use interop_input::seconds;
use interop_report::notice;
use interop_report::{Measurement, Outcome, Run, Status};

use crate::progress::showing;
use crate::{Faults, Tally, Timings};

/// A program that can be timed.
pub trait Subject {
    /// The program, while it runs.
    type Running: Running;
    /// Why it cannot be started at all.
    type Error;

    /// What reports call it.
    fn name(&self) -> String;

    /// Starts it for this many clients.
    fn launch(&self, clients: u32) -> Result<Self::Running, Self::Error>;
}

/// A [`Subject`] during one round.
pub trait Running {
    /// Waits until it can take prompts.
    fn ready(&mut self) -> impl Future<Output = Result<(), Faults>>;

    /// Whether its prompts may go to a real model.
    fn may_cost(&self) -> bool {
        false
    }
    /// Prompts it up to the limit, as one stretch of a new tally.
    fn play(&mut self, workload: &Workload, limit: Limit) -> impl Future<Output = (Tally, Faults)>;

    /// Ends it in good order.
    fn stop(self) -> impl Future<Output = Result<(), Faults>>;
}

/// When a client stops prompting.
#[derive(Debug, Clone, Copy)]
pub enum Limit {
    /// After this many prompts.
    Prompts(u64),
    /// After this long. A turn that is running is waited for.
    Time(Duration),
}

impl Limit {
    /// The count if there is one, or else the time.
    pub fn of(prompts: Option<u64>, time: Duration) -> Self {
        prompts.map_or(Self::Time(time), Self::Prompts)
    }
}

/// Tells the user how many prompts are about to go to an agent that may pay for each: every client
/// plays so many `stretches` up to this limit.
pub fn announce_prompts(limit: Limit, stretches: u64, clients: u32) {
    let least = stretches.saturating_mul(clients.into());
    let amount = match limit {
        Limit::Prompts(each) => format!("{} prompts", least.saturating_mul(each)),
        Limit::Time(time) => {
            let seconds = time.as_secs_f64() * stretches as f64;
            format!("at least {least} prompts, and as many as fit into {seconds:.1} s,")
        }
    };
    notice(&format!("Sending {amount} to the agent's own model; --mock-model costs nothing."));
}

/// One kind of turn.
#[derive(Debug, Clone)]
pub struct Workload {
    /// What reports call it.
    pub name: String,
    /// What a model is asked.
    pub prompt: String,
    /// How many chunks to order instead, from a program that takes orders.
    pub chunks: Option<u64>,
}

const STREAMS: [(&str, u64); 3] = [("short", 3), ("medium", 40), ("long", 400)];

fn stream(name: String) -> Workload {
    let chunks = STREAMS.iter().find(|(known, _)| *known == name).map(|(_, chunks)| *chunks);
    let last = chunks.unwrap_or_default();
    let prompt = format!("Count from 1 to {last} in words, one number per line. Use no tools.");
    Workload { name, prompt, chunks }
}

/// Parses a number of clients.
pub fn clients() -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=100_000)
}

/// What is timed, and for how long.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct BenchOptions {
    /// The streams to time
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "short,medium,long")]
    #[arg(value_parser = PossibleValuesParser::new(STREAMS.map(|it| it.0)).map(stream))]
    pub stream: Vec<Workload>,
    /// Time this prompt instead
    #[arg(long, value_name = "TEXT", conflicts_with = "stream")]
    pub prompt: Option<String>,
    /// How often each agent is started and timed
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// How long each stream is timed in a round; at least one prompt is sent
    #[arg(long, value_name = "SECONDS", default_value = "0.3", value_parser = seconds)]
    pub duration: Duration,
    /// Time this many prompts of each stream in a round, instead
    #[arg(long, value_name = "N", conflicts_with = "duration")]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    pub prompts: Option<u64>,
    /// Prompts of each stream that go untimed first [default: as much as is timed]
    #[arg(long, value_name = "N")]
    pub warmup: Option<u64>,
    /// How many clients prompt at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clients())]
    pub clients: u32,
}

impl BenchOptions {
    fn workloads(&self) -> Vec<Workload> {
        match self.prompt.clone() {
            Some(prompt) => vec![Workload { name: "custom".to_owned(), prompt, chunks: None }],
            None => self.stream.clone(),
        }
    }
}

/// What one subject's rounds have shown so far.
#[derive(Default)]
struct Record {
    startups: Timings,
    /// One for each workload that it has reached.
    tallies: Vec<Tally>,
    seconds: f64,
    faults: Option<Faults>,
}

/// Times the subjects, and returns a run for each. One that fails takes no further part.
pub async fn bench<S: Subject>(
    subjects: &[S],
    options: &BenchOptions,
) -> Result<Vec<Run>, S::Error> {
    let mut records: Vec<_> = subjects.iter().map(|_| Record::default()).collect();
    for round in 0..options.rounds as usize {
        // Each round begins with another subject, since the first place has its own luck.
        for index in (0..subjects.len()).map(|place| (round + place) % subjects.len()) {
            let (subject, record) = (&subjects[index], &mut records[index]);
            if record.faults.is_some() {
                continue;
            }
            let name = interop_report::printable(&subject.name()).into_owned();
            let status = || format!("round {} of {}: {name}", round + 1, options.rounds);
            let began = Instant::now();
            let mut running = subject.launch(options.clients)?;
            let played = showing(status, record.round(&mut running, began, options)).await;
            record.faults = played.and(running.stop().await).err();
            record.seconds += began.elapsed().as_secs_f64();
        }
    }
    Ok(subjects.iter().zip(records).map(|(it, record)| record.run(it.name(), options)).collect())
}

impl Record {
    async fn round(
        &mut self,
        running: &mut impl Running,
        began: Instant,
        options: &BenchOptions,
    ) -> Result<(), Faults> {
        running.ready().await?;
        self.startups.record(began.elapsed());
        let limit = Limit::of(options.prompts, options.duration);
        if self.tallies.is_empty() && running.may_cost() {
            let stretches = u64::from(options.rounds) * options.workloads().len() as u64;
            match (limit, options.warmup) {
                (Limit::Prompts(timed), warmup) => {
                    let each = timed.saturating_add(warmup.unwrap_or(timed));
                    announce_prompts(Limit::Prompts(each), stretches, options.clients);
                }
                (_, warmup) => announce_prompts(
                    limit,
                    stretches * (1 + u64::from(warmup != Some(0))),
                    options.clients,
                ),
            }
        }
        for (index, workload) in options.workloads().iter().enumerate() {
            let warmup = options.warmup.map_or(limit, Limit::Prompts);
            running.play(workload, warmup).await.1.into_result()?;
            let (tally, faults) = running.play(workload, limit).await;
            match self.tallies.get_mut(index) {
                Some(earlier) => earlier.add(tally),
                None => self.tallies.push(tally),
            }
            faults.into_result()?;
        }
        Ok(())
    }

    fn run(self, name: String, options: &BenchOptions) -> Run {
        let measure = |(tally, workload): (&Tally, Workload)| Measurement {
            startup: self.startups.distribution(),
            ..tally.measurement(&workload.name, options.clients)
        };
        let results = match &self.faults {
            Some(faults) => faults.outcomes().collect(),
            None => vec![Outcome::new("prompts", Status::Pass, "every prompt was answered")],
        };
        Run {
            measurements: self.tallies.iter().zip(options.workloads()).map(measure).collect(),
            ..Run::new(name, self.seconds, results)
        }
    }
}
