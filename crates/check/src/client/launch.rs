//! One start of the client, with an agent of its own.

use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_engine::{Stop, StopKind, waiting_for};
use interop_transcript::{Recorder, Transport};
use tempfile::TempDir;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::agent::{Agent, Received};
use super::greeting::{Greeting, Opening};
use super::listener::{Listener, RequestLog, Requests};
use super::process::{Process, brief};
use super::subject::ClientUnderTest;
use crate::lock;

/// How long the last frames of a client that has exited may still be on their way.
const IN_FLIGHT: Duration = Duration::from_millis(250);

pub(super) struct Launch {
    pub agent: Arc<Agent>,
    /// `None` if a person starts the client.
    process: Option<Arc<Process>>,
    requests: Arc<RequestLog>,
    serving: Mutex<JoinSet<()>>,
    recorder: Recorder,
    _cwd: TempDir,
}

/// Why a launch did not get as far as it should have.
pub(super) struct LaunchFailure {
    /// The rule to report it under, if it ends the whole check with one result.
    pub broken: Option<&'static str>,
    pub stop: Stop,
    pub last_words: Vec<String>,
}

impl Launch {
    pub async fn start(
        subject: &ClientUnderTest,
        opening: Opening,
        case: &str,
    ) -> Result<Self, Stop> {
        let is_first = subject.usual().is_none();
        subject.stop_kept().await;
        let (target, requests) = (&subject.target, Arc::<RequestLog>::default());
        let cannot = |what: String| move |cause| Stop::blocked(format!("cannot {what}: {cause}"));
        let making = match &target.path {
            Some(path) => format!("create {}", path.display()),
            None => "open the agent's endpoint".to_owned(),
        };
        let listener = Listener::open(target, &subject.recorder, Arc::clone(&requests)).await;
        let listener = listener.map_err(cannot(making))?;
        let cwd = TempDir::with_prefix("acp-run-").map_err(cannot("make a folder".to_owned()))?;
        let process = match target.command(&listener.address(), cwd.path()) {
            Some(command) => {
                let starting = format!("start {}", command.get_program().display());
                Some(Arc::new(Process::start(command).map_err(cannot(starting))?))
            }
            None => {
                let (address, then) = (
                    listener.address(),
                    match opening.greeting {
                        Greeting::Locked => "log in when it asks, and send any prompt",
                        Greeting::Returning => {
                            "open the session \"An earlier check\" if you can, and send any prompt"
                        }
                        _ => "and send any prompt",
                    },
                );
                let verb = if is_first { "Start it" } else { "Start it anew" };
                subject.instruct(&format!(
                    "The agent is at {address}. {verb} from the client, {then}."
                ));
                None
            }
        };
        let agent = Agent::new(subject, opening, case);
        let mut serving = JoinSet::new();
        serving.spawn(serve(listener, Arc::clone(&agent)));
        if let Some(process) = process.clone() {
            let agent = Arc::clone(&agent);
            serving.spawn(async move {
                process.exited().await;
                sleep(IN_FLIGHT).await;
                agent.end_http_connections();
            });
        }
        let (serving, recorder) = (Mutex::new(serving), subject.recorder.clone());
        Ok(Self { agent, process, requests, serving, recorder, _cwd: cwd })
    }

    /// Waits until `find` finds something in what the client has said, or the client has exited.
    pub async fn receives<T>(
        &self,
        wanted: &str,
        limit: Duration,
        find: impl Fn(&Received) -> Option<T>,
    ) -> Result<T, Stop> {
        let mut received = self.agent.received.subscribe();
        let awaited = wanted.replacen("its ", "the client's ", 1);
        tracing::debug!("waiting up to {limit:?} for {awaited}");
        let _wait = waiting_for(awaited);
        let found = async { drop(received.wait_for(|received| find(received).is_some()).await) };
        let gone = async {
            let status = self.exited().await;
            sleep(IN_FLIGHT).await;
            Stop::new(StopKind::Closed, format!("the client ended ({status}) before {wanted}"))
        };
        let stop = tokio::select! {
            () = found => None,
            stop = timeout(limit, gone) => stop.ok(),
            _ = self.requests.is_shut_out.wait(), if !self.is_manual() && !self.is_connected() => Some(Stop::blocked("its page was refused")),
        };
        find(&self.agent.received.borrow())
            .ok_or_else(|| stop.unwrap_or(Stop::timeout(wanted, limit)))
    }

    /// Waits for the client to exit by itself, which one that a person starts never does.
    pub async fn exited(&self) -> ExitStatus {
        match &self.process {
            Some(process) => process.exited().await,
            None => std::future::pending().await,
        }
    }

    pub async fn exit_within(&self, limit: Duration) -> Option<ExitStatus> {
        let _wait = waiting_for("the client to exit");
        timeout(limit, self.process.as_ref()?.exited_unless_stopped()).await.ok()?
    }

    /// Whether the client is computing, and not waiting. This takes a moment to find out.
    pub async fn is_working(&self) -> bool {
        let Some(process) = &self.process else { return false };
        let before = process.cpu();
        sleep(IN_FLIGHT).await;
        process.cpu().saturating_sub(before) > IN_FLIGHT / 10
    }

    /// All that the client has printed so far.
    pub fn output(&self) -> String {
        self.process.as_ref().map(|process| process.output()).unwrap_or_default()
    }

    /// The exceptions that the client has logged since the last call, masked.
    pub fn take_exceptions(&self) -> Vec<String> {
        let lines = self.process.iter().flat_map(|process| process.take_exceptions());
        lines.map(|line| brief(&self.recorder.masked(&line))).collect()
    }

    /// Whether a person starts the client.
    pub fn is_manual(&self) -> bool {
        self.process.is_none()
    }

    /// Waits for the client to exit, or to begin anew, once `act` has been done to it.
    pub async fn gives_up_after(&self, act: impl FnOnce(), limit: Duration) -> bool {
        let mut received = self.agent.received.subscribe();
        let before = received.borrow().handshakes;
        act();
        tokio::select! {
            status = self.exit_within(limit) => status.is_some(),
            _ = received.wait_for(|received| received.handshakes > before) => true,
        }
    }

    pub fn is_connected(&self) -> bool {
        let received = self.agent.received.borrow();
        received.hang_ups < received.connections
    }

    pub fn requests(&self) -> Requests {
        lock(&self.requests.seen).clone()
    }

    /// Ends the agent as a crash would. Its port closes with it.
    pub fn kill_agent(&self, transport: Transport) {
        self.agent.die();
        if transport != Transport::Stdio {
            drop(std::mem::take(&mut *lock(&self.serving)));
        }
    }

    /// Keeps a person's launch for their next prompt if its greeting allows, and stops any other.
    pub async fn put_aside(self: &Arc<Self>, subject: &ClientUnderTest) -> String {
        let is_ordinary =
            matches!(self.agent.greeting, Greeting::Plain | Greeting::Shaped | Greeting::Returning);
        if self.is_manual() && is_ordinary && !lock(&self.serving).is_empty() {
            *lock(&subject.kept) = Some(Arc::clone(self));
            return String::new();
        }
        self.stop().await
    }

    /// Ends both sides, and returns all that the client printed.
    pub async fn stop(&self) -> String {
        self.agent.tidy();
        if let Some(process) = &self.process {
            process.stop().await;
        } else {
            self.agent.hang_up(IN_FLIGHT * 4).await;
        }
        self.agent.die();
        let mut serving = std::mem::take(&mut *lock(&self.serving));
        serving.shutdown().await;
        self.output()
    }

    /// The last lines that the client printed, masked.
    pub fn last_words(&self) -> Vec<String> {
        let lines = self.process.iter().flat_map(|process| process.last_words());
        lines.map(|line| brief(&self.recorder.masked(&line))).collect()
    }

    /// Ends a first launch that brought no prompt, and says where it got stuck.
    pub async fn failure(&self, mut stop: Stop, transport: Transport) -> LaunchFailure {
        self.stop().await;
        let (received, requests) = (self.agent.received.borrow(), self.requests());
        let broken = match (&received.initialize, &received.first_frame) {
            (Some(_), _) => None,
            (None, None) if received.connections == 0 => {
                stop = Stop::blocked(format!("the client never connected to the agent: {stop}"));
                Some("init.2")
            }
            (None, None) => Some("init.2"),
            (None, Some(frame)) => {
                stop = Stop::wanted("`initialize`", frame);
                Some(match transport {
                    _ if frame.method().is_some() => "init.2",
                    Transport::Stdio => "stdio.2",
                    Transport::Http | Transport::Ws => "rpc.1",
                })
            }
        };
        let unopened = requests.unopened_stream();
        stop.detail.extend(requests.refused.map(|refusal| format!("; {refusal}")));
        stop.detail.extend(unopened.map(|stream| format!("; it never opened {stream}")));
        let broken = broken.or(unopened.map(|_| "http.22"));
        LaunchFailure { broken, stop, last_words: self.last_words() }
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        self.agent.tidy();
    }
}

async fn serve(mut listener: Listener, agent: Arc<Agent>) {
    let mut connections = JoinSet::new();
    loop {
        let (connection, process) = listener.accept().await;
        connections.spawn(Arc::clone(&agent).host(connection, process));
    }
}
