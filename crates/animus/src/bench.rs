//! A provider plugin as a subject of the benchmark.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use interop_engine::{CheckError, Invocation, Message, Stop, StopKind};
use interop_measure::{FaultKind, Faults, Limit, Running, Subject, Tally, Workload};
use interop_mock_model::{Scripts, marker};
use interop_transcript::{Event, Recorder};
use serde_json::Value;

use crate::cases::provider::has_result;
use crate::plugin::{Launcher, Plugin};
use crate::scenario::{Request, Response};
use crate::{Kind, PluginCheck};

/// A provider plugin to be timed against the mocks.
#[derive(Debug, Clone)]
pub struct Provider {
    /// What reports call it, if not its command.
    pub label: Option<String>,
    /// Its command line.
    pub command: Vec<String>,
    /// Its variables.
    pub env: Vec<(String, String)>,
    /// The model that it is asked for.
    pub model: Option<String>,
    /// How long one request may take.
    pub timeout: Duration,
}

/// A provider during one round: a process for each client, as only a run's answer names its session.
pub struct Round {
    plugins: Vec<Plugin>,
    model: Option<String>,
    /// Masks what faults quote. The timed traffic does not pass through it.
    masks: Recorder,
}

impl Provider {
    fn masks(&self) -> Recorder {
        // It keeps nothing, but learns which texts are secrets.
        let masks = Recorder::new(|_: &Event| {});
        self.env.iter().for_each(|(name, value)| masks.learn_variable(name, value));
        masks
    }
}

impl Subject for Provider {
    type Running = Round;
    type Error = CheckError;

    fn name(&self) -> String {
        let invocation = Invocation { command: self.command.clone(), ..Invocation::default() };
        self.label.clone().unwrap_or_else(|| invocation.name(&self.masks()))
    }

    fn launch(&self, clients: u32) -> Result<Round, CheckError> {
        let launcher = Launcher {
            settings: PluginCheck { env: self.env.clone(), ..PluginCheck::command(&self.command) },
            recorder: Recorder::default(),
            startup_timeout: self.timeout,
            timeout: self.timeout,
        };
        let plugins =
            (0..clients).map(|_| launcher.start("bench", Scripts::USUAL).map(|(plugin, _)| plugin));
        let plugins =
            plugins.collect::<Result<_, _>>().map_err(|stop| CheckError::Usage(stop.detail))?;
        Ok(Round { plugins, model: self.model.clone(), masks: self.masks() })
    }
}

impl Running for Round {
    async fn ready(&mut self) -> Result<(), Faults> {
        self.faults(join_all(self.plugins.iter().map(greet)).await).into_result()
    }

    async fn play(&mut self, workload: &Workload, limit: Limit) -> (Tally, Faults) {
        let script = match workload.chunks {
            Some(_) => format!("streaming-{}", workload.name),
            None => Scripts::USUAL.to_owned(),
        };
        // The server learns the script from the prompt.
        let prompt = format!("{} {}", workload.prompt, marker(&script));
        let request = Request { prompt, model: self.model.clone(), ..Request::default() };
        let tally = RefCell::new(Tally::default());
        if let Err(stop) = self.plugins.iter().try_for_each(|plugin| plugin.mocks.load(&script)) {
            return (tally.into_inner(), self.faults(vec![Err(stop)]));
        }
        let only = self.plugins.first().filter(|_| self.plugins.len() == 1);
        tally.borrow_mut().start(only.and_then(|plugin| plugin.peer.link().pid()));
        let began = Instant::now();
        let client = async |plugin: &Plugin| {
            let params = request.params(&script, &plugin.mocks.folder(), plugin.peer.timeout());
            let goes_on = |done: &u64| match limit {
                Limit::Prompts(count) => *done < count,
                Limit::Time(time) => *done == 0 || began.elapsed() < time,
            };
            for _ in (0..).take_while(goes_on) {
                TimedRun::take(plugin, params.clone()).await?.count(&mut tally.borrow_mut());
            }
            Ok(())
        };
        let faults = self.faults(join_all(self.plugins.iter().map(client)).await);
        let mut tally = tally.into_inner();
        tally.stop();
        (tally, faults)
    }

    async fn stop(self) -> Result<(), Faults> {
        self.faults(join_all(self.plugins.iter().map(|it| it.peer.close())).await).into_result()
    }
}

impl Round {
    fn faults(&self, outcomes: Vec<Result<(), Stop>>) -> Faults {
        let mut faults = Faults::default();
        for stop in outcomes.into_iter().filter_map(Result::err) {
            let kind = match stop.kind {
                StopKind::Timeout => FaultKind::Timeout,
                StopKind::Closed => FaultKind::Dropped,
                _ => FaultKind::Error,
            };
            faults.add(kind.because(self.masks.masked(&stop.detail)));
        }
        faults
    }
}

async fn greet(plugin: &Plugin) -> Result<(), Stop> {
    let greeting = plugin.initialize().await?;
    if greeting["result"]["plugin_info"]["plugin_kind"] != Kind::Provider.on_wire() {
        return Err(Stop::wanted("a provider", &greeting));
    }
    plugin.initialized().await
}

/// A run that has ended well.
struct TimedRun {
    began: Instant,
    updates: Vec<Arc<Message>>,
    ended: Instant,
}

impl TimedRun {
    async fn take(plugin: &Plugin, params: Value) -> Result<Self, Stop> {
        let mut watch = plugin.peer.watch();
        let began = Instant::now();
        let answer = plugin.peer.call("agent/run", params).await?;
        has_result(&answer, &Response { exit_code: Some(0), ..Response::default() })?;
        let mut updates = watch.drain();
        updates.retain(|it| {
            it.at <= answer.at && it.method().is_some_and(|it| it.starts_with("agent/"))
        });
        Ok(Self { began, updates, ended: answer.at })
    }

    fn count(self, tally: &mut Tally) {
        self.updates.iter().for_each(|update| tally.update(update.frame.bytes.len(), update.at));
        let first = self.updates.iter().find(|update| update.method() == Some("agent/output"));
        tally.turn(self.began, first.map(|output| output.at), self.ended);
    }
}
