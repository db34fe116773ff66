//! What all the launches of one check share: the settings, and what is known of the client.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use interop_engine::Stop;
use interop_judge::{Need, Requirement};
use interop_protocol::{Capability, Version};
use interop_transcript::{Recorder, Side, Transport};

use super::agent::Agent;
use super::ending::Ending;
use super::fence::Fence;
use super::target::Target;

use crate::Options;

/// The least that a person gets to start the agent, type a prompt or answer a dialog.
const PERSON: Duration = Duration::from_secs(600);
/// A client that has not exited this long after a plain turn counts as one that stays.
const LINGER: Duration = Duration::from_secs(5);
pub(super) struct ClientUnderTest {
    /// The version that our agent speaks.
    pub version: Version,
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
    /// The version that the client asked for in its first launch.
    pub asked: OnceLock<u64>,
    /// The agent of the first, plain launch, and how that ended.
    pub plain: OnceLock<(Arc<Agent>, Ending)>,
    pub fence: OnceLock<Result<Fence, Stop>>,
}

impl ClientUnderTest {
    pub fn new(version: Version, target: Target, options: &Options, recorder: Recorder) -> Self {
        let least = if target.is_manual() { PERSON } else { Duration::ZERO };
        Self {
            version,
            target,
            recorder,
            startup: options.startup_timeout.max(least),
            timeout: options.timeout,
            patience: options.timeout.max(least),
            linger: options.timeout.min(LINGER),
            unanswered: Mutex::default(),
            asked: OnceLock::new(),
            plain: OnceLock::new(),
            fence: OnceLock::new(),
        }
    }

    /// How a turn with nothing odd in it ends. `None` while that is being found out.
    pub fn usual(&self) -> Option<&Ending> {
        self.plain.get().map(|(_, ending)| ending)
    }

    /// The one that the client took. One port serves both HTTP and WebSocket, so that need not be
    /// the one whose URL it was given.
    pub fn transport(&self) -> Transport {
        let taken = self.plain.get().and_then(|(agent, _)| {
            Some(agent.received.borrow().prompt.as_ref()?.0.peer.link().transport())
        });
        taken.unwrap_or(self.target.transport)
    }

    /// How many connections the client opens for a turn with nothing odd in it.
    pub fn usual_connections(&self) -> u32 {
        self.plain.get().map_or(1, |(agent, _)| agent.received.borrow().connections)
    }

    /// Whether the client exits by itself once its turn is over.
    pub fn is_one_shot(&self) -> bool {
        self.usual().is_some_and(|usual| usual.status.is_some())
    }

    /// Whether the client prints what the agent says.
    pub fn echoes(&self) -> bool {
        self.usual().is_some_and(Ending::shows_last_words)
    }

    pub fn offers(&self, capability: Capability) -> bool {
        self.plain.get().is_some_and(|(agent, _)| agent.received.borrow().offers(capability))
    }

    /// A request that the client answers, or else what came of looking for one.
    pub fn fence(&self) -> Result<Fence, Stop> {
        self.fence.get().cloned().unwrap_or_else(|| Err(Stop::unexercised("not yet known")))
    }

    /// Skips a rule whose transport or capability this client lacks.
    pub fn meets(&self, rule: &Requirement) -> Result<(), Stop> {
        let is_unmet = |need: &&Need| match **need {
            Need::Transport(transport) => transport != self.transport(),
            Need::Capability(it) => it.side() == Side::Client && !self.offers(it),
        };
        rule.needs
            .iter()
            .find(is_unmet)
            .map_or(Ok(()), |it| Err(Stop::skipped(format!("needs {}", it.describe(self.version)))))
    }
}
