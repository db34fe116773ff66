//! Plays one scenario: servers up, clients in turn, samples, everything down.

use std::cell::RefCell;
use std::future::pending;
use std::path::Path;
use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;
use interop_contract::CLIENT_LOST;
use interop_process::Ports;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::environment::environment;
use super::job::{Job, ending};
use super::output::{Needle, Output, Seen};
use super::replay::Resumption;
use super::{Failure, Settings, Slot, assertions, closing, samples};
use crate::Scenario;
use crate::config::variables::Variables;
use crate::config::{Process, Ready, Sample, Trigger};
use crate::plan::AGENT_CMD;

/// How long the servers may stay up for a line that they still owe. One logs a request after it has
/// answered, and a quick client can be gone by then.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// A cell's client may outlast its timeout while it finishes a step within this many step
/// timeouts, so that a run in which many steps hang still reports every one.
const PATIENCE_STEPS: u32 = 3;

/// What the processes of a scenario printed, by name, and what went wrong with the processes.
pub struct Played<'a> {
    pub outputs: IndexMap<&'a str, Output>,
    pub failures: Vec<Failure>,
    /// The servers came up, so the clients ran.
    pub began: bool,
}

struct Play<'a> {
    scenario: &'a Scenario,
    root: &'a Path,
    variables: Variables,
    env: Vec<(String, String)>,
    outputs: IndexMap<&'a str, Output>,
    /// The probes that lost a client in the plays before this one.
    earlier_losses: usize,
    failures: RefCell<Vec<Failure>>,
}

/// An error means that the machine could not set the scenario up.
pub async fn play<'a>(
    slot: &Slot<'a>,
    root: &'a Path,
    settings: &Settings,
    resumption: Option<&Resumption>,
) -> Result<Played<'a>, String> {
    let scenario = slot.scenario;
    let deadline = Instant::now() + scenario.config.timeout();
    let ports = Ports::claim(settings.port_base)?;
    let mut variables = slot.variables.clone();
    variables.set("PORT", ports.free[0]);
    variables.set("TAP_PORT", ports.free[1]);

    // Programs make their `{dir}` in TMPDIR, and a directive cannot carry a path with spaces.
    let tmp = slot.logs.path.join("tmp");
    let spare = tmp.to_string_lossy().contains(char::is_whitespace).then(tempfile::tempdir);
    let spare = spare.transpose().map_err(|error| format!("no temporary folder: {error}"))?;
    let tmp = spare.as_ref().map_or(tmp, |folder| folder.path().to_owned());

    let mut outputs = IndexMap::new();
    for process in &scenario.config.processes {
        let log = slot.logs.path.join(format!("{}.log", process.name));
        let output = Output::new(Some(&log), needles(scenario, process));
        outputs
            .insert(&*process.name, output.map_err(|error| format!("{}: {error}", log.display()))?);
    }
    let mut env = environment(scenario, settings, &ports, &tmp);
    if let Some(probes) = scenario.client_probes() {
        let cases = resumption.map_or(probes.ids.join(","), |from| from.remaining.clone());
        env.push(("RAW_AGENT_CASES".to_owned(), cases));
        resumption
            .iter()
            .flat_map(|from| &from.lines)
            .for_each(|line| outputs[probes.process].add(line));
    }
    let earlier_losses =
        scenario.client_probes().map_or(0, |it| losses(&outputs[it.process].seen()));
    let failures = RefCell::default();
    let play = Play { scenario, root, variables, env, outputs, earlier_losses, failures };
    let began = play.perform(deadline).await;
    if let Some(output) = scenario.closer.map(|process| &play.outputs[process]) {
        let line =
            closing::step_line(&scenario.config.assertions.expected_failures, &output.seen());
        line.iter().for_each(|line| output.add(line));
    }
    play.check_outputs();
    Ok(Played { outputs: play.outputs, failures: play.failures.into_inner(), began })
}

fn needles(scenario: &Scenario, process: &Process) -> Vec<Needle> {
    let config = &scenario.config;
    let samples = config.processes.iter().flat_map(|server| &server.samples);
    let triggers = samples.filter(|s| s.on == Trigger::Line && s.process == process.name);
    let triggers = triggers.map(|sample| Needle::Text(sample.line.clone()));
    let asserted = assertions::needles(&config.assertions, &process.name);
    let lost = scenario.client_probes().map(|_| Needle::Text(CLIENT_LOST.into()));
    let closes = scenario.closer.into_iter().flat_map(|_| closing::needles());
    let ready = process.ready.as_ref().map(ready_needle);
    asserted.chain(triggers).chain(lost).chain(closes).chain(ready).collect()
}

fn losses(seen: &Seen) -> usize {
    seen.sighting(&Needle::Text(CLIENT_LOST.into())).map_or(0, |found| found.lines)
}

/// `READY` must begin its line: "NOT READY" and "ALREADY in use" say the opposite.
fn ready_needle(ready: &Ready) -> Needle {
    let line = ready.line.clone();
    if line.starts_with("READY") { Needle::Start(line) } else { Needle::Text(line) }
}

impl Play<'_> {
    async fn perform(&self, deadline: Instant) -> bool {
        let processes = &self.scenario.config.processes;
        let mut servers = Vec::new();
        let mut began = true;
        for server in processes.iter().filter(|process| process.is_server()) {
            match self.bring_up(server).await {
                Some(job) => servers.push((server, job)),
                None => began = false,
            }
            if !began {
                break;
            }
        }
        if began {
            let pids = servers.iter().map(|(server, job)| (*server, job.pid()));
            self.run_clients(&pids.collect::<Vec<_>>(), deadline).await;
            self.last_words().await;
        }
        for (server, mut job) in servers.into_iter().rev() {
            let exited = job.exit_status();
            let was_killed = job.stop().await;
            if let Some(status) = exited {
                self.fail(server, format!("{} before the scenario ended", ending(status)));
            } else if was_killed {
                self.fail(server, "ignored SIGTERM, and was killed".to_owned());
            }
        }
        began
    }

    async fn bring_up(&self, server: &Process) -> Option<Job> {
        let mut job = self.start(server)?;
        if let Some(ready) = &server.ready {
            let needle = ready_needle(ready);
            let output = self.output(server);
            let outcome = timeout(ready.timeout(), async {
                tokio::select! {
                    biased;
                    () = output.until(|seen| seen.sighting(&needle).is_some()) => Ok(()),
                    status = job.wait() => Err(status.map_or("was stopped".to_owned(), ending)),
                }
            });
            let late = || Err(format!("timed out after {} s", ready.timeout().as_secs()));
            if let Err(cause) = outcome.await.unwrap_or_else(|_| late()) {
                job.stop().await;
                self.fail(server, format!("{cause} before it printed {:?}", ready.line));
                return None;
            }
        }
        for sample in server.samples.iter().filter(|sample| sample.on == Trigger::Ready) {
            self.sample(server, job.pid(), sample).await;
        }
        Some(job)
    }

    async fn run_clients(&self, servers: &[(&Process, u32)], deadline: Instant) {
        let samples = |trigger| {
            let all = servers
                .iter()
                .flat_map(|&(server, pid)| server.samples.iter().map(move |s| (server, pid, s)));
            all.filter(move |(_, _, sample)| sample.on == trigger)
        };
        let finished = &watch::Sender::new(false);
        let clients = async {
            for client in self.scenario.config.processes.iter().filter(|p| !p.is_server()) {
                self.run_client(client, deadline).await;
                for (server, pid, sample) in samples(Trigger::Exit) {
                    if sample.process == client.name {
                        self.sample(server, pid, sample).await;
                    }
                }
            }
            finished.send_replace(true);
        };
        let on_lines = samples(Trigger::Line).map(|(server, pid, sample)| async move {
            let needle = Needle::Text(sample.line.clone());
            let printed =
                self.outputs[&*sample.process].until(|seen| seen.sighting(&needle).is_some());
            let mut finished = finished.subscribe();
            let is_due = tokio::select! {
                biased;
                () = printed => true,
                _ = finished.wait_for(|finished| *finished) => false,
            };
            if is_due {
                self.sample(server, pid, sample).await;
            } else {
                self.fail_sample(
                    sample,
                    format!("{} never printed {:?}", sample.process, sample.line),
                );
            }
        });
        tokio::join!(clients, join_all(on_lines));
    }

    async fn run_client(&self, client: &Process, deadline: Instant) {
        let Some(mut job) = self.start(client) else { return };
        let began = Instant::now();
        let allowed = client.timeout().min(deadline - began).max(Duration::from_secs(1));
        let ended = tokio::select! {
            status = job.wait() => Some(status),
            () = self.client_lost() => Some(None),
            () = self.overdue(client, began + allowed) => None,
        };
        let seconds = began.elapsed().as_secs();
        job.stop().await;
        let wanted = client.exit_code.unwrap_or(0);
        match ended {
            None => self.fail(client, format!("timed out after {seconds} s")),
            Some(Some(status)) if status.code() != Some(wanted) => {
                self.fail(client, format!("{}; wanted exit code {wanted}", ending(status)));
            }
            Some(_) => {}
        }
    }

    /// Ends when a probe has lost the client. The cell is then played again, so the client's
    /// remaining steps would only use up their timeouts.
    async fn client_lost(&self) {
        let Some(probes) = self.scenario.client_probes() else { return pending().await };
        self.outputs[probes.process].until(|seen| losses(seen) > self.earlier_losses).await;
    }

    /// Ends when the servers have printed all that is required of them, or have had their time.
    async fn last_words(&self) {
        let config = &self.scenario.config;
        let printed = async {
            for server in config.processes.iter().filter(|process| process.is_server()) {
                for needle in assertions::required_needles(&config.assertions, &server.name) {
                    self.output(server).until(|seen| seen.sighting(&needle).is_some()).await;
                }
            }
        };
        tokio::select! {
            () = printed => {}
            () = self.client_lost() => {}
            () = sleep(LAST_WORDS) => {}
        }
    }

    async fn overdue(&self, client: &Process, mut limit: Instant) {
        let patience = self.scenario.cell.as_ref().map(|cell| cell.step_timeout * PATIENCE_STEPS);
        while Instant::now() < limit {
            sleep_until(limit).await;
            let stall =
                patience.and_then(|patience| self.output(client).seen().stalls_at(patience));
            limit = stall.unwrap_or(limit);
        }
    }

    fn start(&self, process: &Process) -> Option<Job> {
        let expand_source = |source| self.scenario.expand_source(&self.variables, source);
        let dir = self.root.join(self.variables.expand(&process.dir));
        let run = expand_source(&process.run);
        let mut env = self.env.clone();
        env.extend(process.env.iter().map(|(key, value)| {
            let value =
                if key == AGENT_CMD { expand_source(value) } else { self.variables.expand(value) };
            (key.clone(), value)
        }));
        let output = self.output(process);
        output.annotate(&format!("$ (cd {} && {run})", dir.display()));
        let job = Job::start(&format!("exec {run}"), &dir, &env, output);
        job.map_err(|cause| self.fail(process, cause)).ok()
    }

    async fn sample(&self, server: &Process, pid: u32, sample: &Sample) {
        match samples::take(sample, pid).await {
            Ok(line) => self.output(server).add(&line),
            Err(cause) => self.fail_sample(sample, cause),
        }
    }

    fn check_outputs(&self) {
        for process in &self.scenario.config.processes {
            let seen = self.output(process).seen();
            let flood = seen.flood.as_ref().map(|limit| format!("printed more than {limit}"));
            let garbled =
                seen.garbled.as_ref().map(|line| format!("printed invalid UTF-8: {line}"));
            for cause in flood.into_iter().chain(garbled) {
                let (id, detail) =
                    (format!("output {}", process.name), format!("{} {cause}", process.name));
                self.failures.borrow_mut().push(Failure { id, detail, tail: Vec::new() });
            }
        }
    }

    fn output(&self, process: &Process) -> &Output {
        &self.outputs[&*process.name]
    }

    fn fail(&self, process: &Process, cause: String) {
        self.failures.borrow_mut().push(Failure {
            id: format!("process {}", process.name),
            detail: format!("{} {cause}", process.name),
            tail: self.output(process).seen().tail.iter().cloned().collect(),
        });
    }

    fn fail_sample(&self, sample: &Sample, detail: String) {
        let id = format!("sample {}", sample.label);
        self.failures.borrow_mut().push(Failure { id, detail, tail: Vec::new() });
    }
}
