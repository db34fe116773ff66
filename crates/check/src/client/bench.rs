//! What all the launches of one check share: the settings, and what is known of the client.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use interop_engine::{Stop, StopKind};
use interop_judge::{Need, Requirement};
use interop_transcript::{Recorder, Side, Transport};

use super::agent::Agent;
use super::fence::{self, Fence};
use super::greeting::Greeting;
use super::launch::{Launch, Stall};
use super::target::Target;
use super::turn::{Ending, Turn};
use crate::Options;

/// What the transcript calls the launches that no case asked for.
const SET_UP: &str = "set-up";
/// The least that a person gets to start the agent, type a prompt or answer a dialog.
const PERSON: Duration = Duration::from_secs(600);
/// A client that has not exited this long after a plain turn counts as one that stays.
const LINGER: Duration = Duration::from_secs(5);
/// Time enough for a client that does not wait for its turn's end to show that.
const FIRST_TURN: Duration = Duration::from_millis(50);

pub(super) struct Bench {
    pub target: Target,
    pub recorder: Recorder,
    /// The limit on the wait for `initialize`, and again on that for the prompt.
    pub startup: Duration,
    /// The limit on every other wait.
    pub timeout: Duration,
    /// The limit on a request that the client may put to its user.
    pub patience: Duration,
    pub linger: Duration,
    /// The methods that the client has hung or died on, which no later case tries again.
    pub unanswered: Mutex<HashSet<String>>,
    plain: OnceLock<(Arc<Agent>, Ending)>,
    fence: OnceLock<Result<Fence, Stop>>,
}

impl Bench {
    /// Gets to know the client in two launches, and returns the second if its turn is still open.
    pub async fn open(
        target: Target,
        options: &Options,
        recorder: Recorder,
    ) -> Result<(Arc<Self>, Option<Turn>), Stall> {
        let least = if target.is_manual() { PERSON } else { Duration::ZERO };
        let bench = Arc::new(Self {
            target,
            recorder,
            startup: options.startup_timeout.max(least),
            timeout: options.timeout,
            patience: options.timeout.max(least),
            linger: options.timeout.min(LINGER),
            unanswered: Mutex::default(),
            plain: OnceLock::new(),
            fence: OnceLock::new(),
        });
        let plain = bench.plain_turn().await?;
        bench.plain.get_or_init(|| plain);
        let (fence, turn) = fence::find(&bench, SET_UP).await;
        bench.fence.get_or_init(|| fence);
        Ok((bench, turn))
    }

    async fn plain_turn(self: &Arc<Self>) -> Result<(Arc<Agent>, Ending), Stall> {
        let launch = Launch::start(self, Greeting::Plain, SET_UP).await;
        let unstarted = |stop| Stall { broken: Some("init.2"), stop, last_words: Vec::new() };
        let launch = Arc::new(launch.map_err(unstarted)?);
        let turn = async {
            let turn = Turn::of(self, &launch).await?;
            tokio::time::sleep(FIRST_TURN).await;
            match turn.peer.has_ended() {
                true => {
                    Err(Stop::blocked("the client hung up without waiting for its turn to end"))
                }
                false => Ok(turn),
            }
        };
        let ending = match turn.await {
            Ok(turn) => turn.finish().await.clone(),
            Err(stop) => return Err(launch.stall(stop, self.target.transport).await),
        };
        if let Some(stream) = ending.requests.unopened_stream() {
            let stop = Stop::wrong(format!("the client sent a prompt, and never opened {stream}"));
            return Err(Stall { broken: Some("http.22"), stop, last_words: launch.last_words() });
        }
        Ok((Arc::clone(&launch.agent), ending))
    }

    /// Starts the client and waits for its prompt. If none comes, the stop is `blocked` unless an
    /// odd greeting is the cause. A busy machine can stall any launch, so that takes a second
    /// failure, with a plain launch that works in between.
    pub async fn turn(self: &Arc<Self>, greeting: Greeting, case: &str) -> Result<Turn, Stop> {
        match self.attempt(greeting, case).await {
            Err(stop) if stop.kind != StopKind::Blocked => {
                self.attempt(Greeting::Plain, case).await?.finish().await;
                self.attempt(greeting, case).await
            }
            outcome => outcome,
        }
    }

    async fn attempt(self: &Arc<Self>, greeting: Greeting, case: &str) -> Result<Turn, Stop> {
        let launch = Arc::new(Launch::start(self, greeting, case).await?);
        let mut stop = match Turn::of(self, &launch).await {
            Ok(turn) => return Ok(turn),
            Err(stop) => stop,
        };
        launch.stop().await;
        stop.detail.extend(launch.last_words().last().map(|line| format!("; it said: {line}")));
        let heard = launch.agent.heard.borrow();
        let mut calls = heard.initialize.iter().chain(heard.sessions.values());
        if greeting != Greeting::Plain && calls.any(|it| it.method() == Some(greeting.shows_at())) {
            return Err(stop);
        }
        Err(failed_restart(stop))
    }

    /// How a turn with nothing odd in it ends. `None` while that is being found out.
    pub fn usual(&self) -> Option<&Ending> {
        self.plain.get().map(|(_, ending)| ending)
    }

    /// The one that the client took. One port serves both HTTP and WebSocket, so that need not be
    /// the one whose URL it was given.
    pub fn transport(&self) -> Transport {
        let taken = self.plain.get().and_then(|(agent, _)| {
            Some(agent.heard.borrow().prompt.as_ref()?.0.peer.link().transport())
        });
        taken.unwrap_or(self.target.transport)
    }

    /// How many connections the client opens for a turn with nothing odd in it.
    pub fn usual_connections(&self) -> u32 {
        self.plain.get().map_or(1, |(agent, _)| agent.heard.borrow().connections)
    }

    /// Whether the client exits by itself once its turn is over.
    pub fn is_one_shot(&self) -> bool {
        self.usual().is_some_and(|usual| usual.status.is_some())
    }

    /// Whether the client prints what the agent says.
    pub fn echoes(&self) -> bool {
        self.usual().is_some_and(Ending::shows_last_words)
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.plain.get().is_some_and(|(agent, _)| agent.heard.borrow().offers(capability))
    }

    /// A request that the client answers, or else what came of looking for one.
    pub fn fence(&self) -> Result<Fence, Stop> {
        self.fence.get().cloned().unwrap_or_else(|| Err(Stop::unexercised("not yet known")))
    }

    /// Skips a rule whose transport or capability this client lacks.
    pub fn meets(&self, rule: &Requirement) -> Result<(), Stop> {
        let is_unmet = |need: &&Need| match **need {
            Need::Transport(transport) => transport != self.transport(),
            Need::Capability(side, path) => side == Side::Client && !self.offers(path),
        };
        rule.needs
            .iter()
            .find(is_unmet)
            .map_or(Ok(()), |it| Err(Stop::skipped(format!("needs {it}"))))
    }
}

/// The client has started well before, so this says nothing about any rule.
pub(super) fn failed_restart(stop: Stop) -> Stop {
    let advice = "try --jobs 1, or a longer --startup-timeout";
    Stop::blocked(format!("a later start of the client failed ({advice}): {stop}"))
}
