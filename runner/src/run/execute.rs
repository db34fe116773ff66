//! Runs one scenario: starts its servers, runs its clients in turn, then stops everything.

use std::cell::RefCell;
use std::future::pending;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;
use interop_contract::CLIENT_LOST;
use interop_process::Ports;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{debug, info};

use super::environment::environment;
use super::job::{Job, describe_exit};
use super::output::{Matcher, Output, Seen};
use super::resume::Resumption;
use super::{Failure, RunEntry, Settings, assertions, closing, samples};
use crate::config::{Process, Ready, Sample, Trigger, Variables};
use crate::{AGENT_CMD, Scenario};

/// How long to wait for the required output of the servers after the clients have exited. A server
/// may log a request after it has answered.
const REQUIRED_OUTPUT_WAIT: Duration = Duration::from_secs(2);

/// Past its own timeout, a cell's client may go on while each step ends within this many step
/// timeouts. A run in which many steps hang then still reports them all.
const MAX_STEP_TIMEOUTS: u32 = 3;

/// What the processes of a scenario printed, by name, and what went wrong with the processes.
pub struct Execution<'a> {
    pub outputs: IndexMap<&'a str, Output>,
    pub failures: Vec<Failure>,
    /// The servers came up, so the clients ran.
    pub began: bool,
}

/// The state of one call of [`execute`].
struct Executor<'a> {
    scenario: &'a Scenario,
    root: &'a Path,
    variables: Variables,
    env: Vec<(String, String)>,
    outputs: IndexMap<&'a str, Output>,
    /// How many probes lost the client in earlier attempts.
    earlier_losses: usize,
    failures: RefCell<Vec<Failure>>,
}

/// An error means that the machine could not set the scenario up.
pub async fn execute<'a>(
    entry: &RunEntry<'a>,
    root: &'a Path,
    settings: &Settings,
    resumption: Option<&Resumption>,
) -> Result<Execution<'a>, String> {
    let scenario = entry.scenario;
    let deadline = Instant::now() + scenario.config.timeout();
    let ports = Ports::claim(settings.port_base)?;
    let mut variables = entry.variables.clone();
    variables.set("PORT", ports.free[0]);
    variables.set("TAP_PORT", ports.free[1]);

    // Programs make their `{dir}` in TMPDIR, and a directive cannot carry a path with spaces.
    let tmp = entry.logs.path.join("tmp");
    let spare = tmp.to_string_lossy().contains(char::is_whitespace).then(tempfile::tempdir);
    let spare = spare.transpose().map_err(|error| format!("no temporary folder: {error}"))?;
    let tmp = spare.as_ref().map_or(tmp, |folder| folder.path().to_owned());

    let mut outputs = IndexMap::new();
    for process in &scenario.config.processes {
        let log = entry.logs.path.join(format!("{}.log", process.name));
        let output = Output::new(Some(&log), matchers(scenario, process));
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
    let executor = Executor { scenario, root, variables, env, outputs, earlier_losses, failures };
    let began = executor.run_processes(deadline).await;
    if let Some(output) = scenario.load_generator.map(|process| &executor.outputs[process]) {
        let line =
            closing::step_line(&scenario.config.assertions.expected_failures, &output.seen());
        line.iter().for_each(|line| output.add(line));
    }
    executor.check_outputs();
    Ok(Execution { outputs: executor.outputs, failures: executor.failures.into_inner(), began })
}

fn matchers(scenario: &Scenario, process: &Process) -> Vec<Matcher> {
    let config = &scenario.config;
    let samples = config.processes.iter().flat_map(|server| &server.samples);
    let triggers = samples.filter(|s| s.on == Trigger::Line && s.process == process.name);
    let triggers = triggers.map(|sample| Matcher::Text(sample.line.clone()));
    let asserted = assertions::matchers(&config.assertions, &process.name);
    let lost = scenario.client_probes().map(|_| Matcher::Text(CLIENT_LOST.into()));
    let closes = scenario.load_generator.into_iter().flat_map(|_| closing::matchers());
    let ready = process.ready.as_ref().map(ready_matcher);
    asserted.chain(triggers).chain(lost).chain(closes).chain(ready).collect()
}

/// A process has no status if the runner stopped waiting for it.
fn describe_end(status: Option<ExitStatus>) -> String {
    status.map_or("was stopped".to_owned(), describe_exit)
}

/// How many probes have lost the client.
fn losses(seen: &Seen) -> usize {
    seen.matches(&Matcher::Text(CLIENT_LOST.into())).map_or(0, |found| found.lines)
}

/// `READY` must begin its line: "NOT READY" and "ALREADY in use" say the opposite.
fn ready_matcher(ready: &Ready) -> Matcher {
    let line = ready.line.clone();
    if line.starts_with("READY") { Matcher::Start(line) } else { Matcher::Text(line) }
}

impl Executor<'_> {
    async fn run_processes(&self, deadline: Instant) -> bool {
        let processes = &self.scenario.config.processes;
        let mut servers = Vec::new();
        let mut began = true;
        for server in processes.iter().filter(|process| process.is_server()) {
            match self.start_server(server).await {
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
            self.wait_for_required_output().await;
        }
        for (server, mut job) in servers.into_iter().rev() {
            debug!("{}: stopping {} and waiting for it to exit", self.scenario.name, server.name);
            let exited = job.exit_status();
            let was_killed = job.stop().await;
            if let Some(status) = exited {
                self.fail(server, format!("{} before the scenario ended", describe_exit(status)));
            } else if was_killed {
                self.fail(server, "ignored SIGTERM, and was killed".to_owned());
            }
        }
        began
    }

    async fn start_server(&self, server: &Process) -> Option<Job> {
        let mut job = self.start(server)?;
        if let Some(ready) = &server.ready {
            debug!(
                "{}: waiting up to {} s for {} to print {:?}",
                self.scenario.name,
                ready.timeout().as_secs(),
                server.name,
                ready.line
            );
            let matcher = ready_matcher(ready);
            let output = self.output(server);
            let outcome = timeout(ready.timeout(), async {
                tokio::select! {
                    biased;
                    () = output.until(|seen| seen.matches(&matcher).is_some()) => Ok(()),
                    status = job.wait() => Err(describe_end(status)),
                }
            });
            let late = || Err(format!("timed out after {} s", ready.timeout().as_secs()));
            if let Err(cause) = outcome.await.unwrap_or_else(|_| late()) {
                job.stop().await;
                self.fail(server, format!("{cause} before it printed {:?}", ready.line));
                return None;
            }
            debug!("{}: {} is ready", self.scenario.name, server.name);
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
            let matcher = Matcher::Text(sample.line.clone());
            let printed =
                self.outputs[&*sample.process].until(|seen| seen.matches(&matcher).is_some());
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
        debug!(
            "{}: waiting up to {} s for {} to exit",
            self.scenario.name,
            allowed.as_secs(),
            client.name
        );
        let ended = tokio::select! {
            status = job.wait() => Some(status),
            () = self.client_lost() => Some(None),
            () = self.overdue(client, began + allowed) => None,
        };
        let seconds = began.elapsed().as_secs();
        job.stop().await;
        debug!(
            "{}: {} {} after {seconds} s",
            self.scenario.name,
            client.name,
            describe_end(ended.flatten())
        );
        let wanted = client.exit_code.unwrap_or(0);
        match ended {
            None => self.fail(client, format!("timed out after {seconds} s")),
            Some(Some(status)) if status.code() != Some(wanted) => {
                self.fail(client, format!("{}; wanted exit code {wanted}", describe_exit(status)));
            }
            Some(_) => {}
        }
    }

    /// Ends when a probe has lost the client. The cell is then run again, so the client's
    /// remaining steps would only use up their timeouts.
    async fn client_lost(&self) {
        let Some(probes) = self.scenario.client_probes() else { return pending().await };
        self.outputs[probes.process].until(|seen| losses(seen) > self.earlier_losses).await;
    }

    /// Ends when the servers have printed all that is required of them, or the wait is over.
    async fn wait_for_required_output(&self) {
        let config = &self.scenario.config;
        let printed = async {
            for server in config.processes.iter().filter(|process| process.is_server()) {
                for matcher in assertions::required_matchers(&config.assertions, &server.name) {
                    self.output(server).until(|seen| seen.matches(&matcher).is_some()).await;
                }
            }
        };
        tokio::select! {
            () = printed => {}
            () = self.client_lost() => {}
            () = sleep(REQUIRED_OUTPUT_WAIT) => {}
        }
    }

    async fn overdue(&self, client: &Process, mut limit: Instant) {
        let step_limit =
            self.scenario.cell.as_ref().map(|cell| cell.step_timeout * MAX_STEP_TIMEOUTS);
        while Instant::now() < limit {
            sleep_until(limit).await;
            let stall =
                step_limit.and_then(|step_limit| self.output(client).seen().stalls_at(step_limit));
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
        info!("{}: starting {} in {}: {run}", self.scenario.name, process.name, dir.display());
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
            let exceeded_limit =
                seen.exceeded_limit.as_ref().map(|limit| format!("printed more than {limit}"));
            let invalid_utf8 =
                seen.invalid_utf8.as_ref().map(|line| format!("printed invalid UTF-8: {line}"));
            for cause in exceeded_limit.into_iter().chain(invalid_utf8) {
                let (id, detail) =
                    (format!("output {}", process.name), format!("{} {cause}", process.name));
                self.failures.borrow_mut().push(Failure::new(id, detail, None));
            }
        }
    }

    fn output(&self, process: &Process) -> &Output {
        &self.outputs[&*process.name]
    }

    fn fail(&self, process: &Process, cause: String) {
        let (id, detail) =
            (format!("process {}", process.name), format!("{} {cause}", process.name));
        self.failures.borrow_mut().push(Failure::new(id, detail, Some(self.output(process))));
    }

    fn fail_sample(&self, sample: &Sample, detail: String) {
        let id = format!("sample {}", sample.label);
        self.failures.borrow_mut().push(Failure::new(id, detail, None));
    }
}
