//! What all the launches of one check share: the settings, and what is known of the client.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use interop_engine::Stop;
use interop_judge::shapes::Choice;
use interop_judge::{Need, Requirement};
use interop_process::Jobs;
use interop_protocol::{Capability, Version};
use interop_transcript::{Recorder, Side, Transport};

use super::agent::Agent;
use super::ending::Ending;
use super::fence::Fence;
use super::launch::Launch;
use super::person::{PATIENCE, Person};
use super::settings::ClientCheck;
use super::sweep::Probe;
use super::target::Target;
use crate::{Options, lock};

/// A client that has not exited this long after a plain turn counts as one that stays.
const LINGER: Duration = Duration::from_secs(5);
/// How long a client may leave something undone once it has answered a later request.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct ClientUnderTest {
    /// The version that our agent speaks.
    pub version: Version,
    pub target: Target,
    pub recorder: Recorder,
    /// What admits a launch beside the others.
    pub jobs: Jobs,
    /// The limit on the wait for `initialize`, and again on that for the prompt.
    pub startup: Duration,
    /// The limit on every other wait.
    pub timeout: Duration,
    /// The limit on a request that the client may put to its user.
    pub patience: Duration,
    pub linger: Duration,
    /// See [`GRACE`]. `None` if the user has chosen a limit, which is then waited out.
    pub grace: Option<Duration>,
    /// Set if a person operates the client.
    pub person: Option<Person>,
    /// That person's launch, between two of its turns.
    pub kept: Mutex<Option<Arc<Launch>>>,
    /// The cases whose silence needs no second look, since the client answered a later request.
    pub proven: Mutex<HashSet<String>>,
    /// Whether the client has served a request. `None` until it has been sent one that it should.
    pub has_served: Arc<Mutex<Option<bool>>>,
    /// The choices of the schema that have been sent, and those on which the client has failed.
    pub sent: Mutex<HashSet<Choice>>,
    pub failed: Mutex<HashSet<Choice>>,
    /// The probes that it has taken.
    pub taken: Mutex<Vec<Probe>>,
    /// The methods that the client has hung or died on, which no later case tries again.
    pub unanswered: Mutex<HashSet<String>>,
    /// The version that the client asked for in its first launch.
    pub asked: OnceLock<u64>,
    /// The agent of the first, plain launch, and how that ended.
    pub plain: OnceLock<(Arc<Agent>, Ending)>,
    pub fence: OnceLock<Result<Fence, Stop>>,
    /// Whether it prints only the start of a long answer.
    pub cuts_long_answers: OnceLock<bool>,
}

impl ClientUnderTest {
    pub fn new(
        version: Version,
        target: Target,
        client: &ClientCheck,
        options: &Options,
        recorder: Recorder,
    ) -> Self {
        let least = if target.is_manual() { PATIENCE } else { Duration::ZERO };
        let has_own_limit = client.waits_in_full || options.timeout != Options::default().timeout;
        Self {
            version,
            person: target.is_manual().then(Person::new),
            target,
            grace: (!has_own_limit).then_some(GRACE),
            kept: Mutex::default(),
            proven: Mutex::default(),
            has_served: Arc::default(),
            sent: Mutex::default(),
            failed: Mutex::default(),
            taken: Mutex::default(),
            recorder,
            jobs: options.job_limit(),
            startup: options.startup_timeout.max(least),
            timeout: options.timeout,
            patience: options.timeout.max(least),
            linger: options.timeout.min(LINGER),
            unanswered: Mutex::default(),
            asked: OnceLock::new(),
            plain: OnceLock::new(),
            fence: OnceLock::new(),
            cuts_long_answers: OnceLock::new(),
        }
    }

    /// The same client and what is known of it, for launches with a recorder and a time limit of their own.
    pub fn apart(&self, recorder: &Recorder, timeout: Duration) -> Self {
        let (client, options) = (
            ClientCheck { waits_in_full: true, ..ClientCheck::default() },
            Options { timeout, startup_timeout: self.startup, ..Options::default() },
        );
        let (plain, fence) = (self.plain.clone(), self.fence.clone());
        Self {
            plain,
            fence,
            ..Self::new(self.version, self.target.clone(), &client, &options, recorder.clone())
        }
    }

    /// How a turn with nothing odd in it ends. `None` while that is being found out.
    pub fn usual(&self) -> Option<&Ending> {
        self.plain.get().map(|(_, ending)| ending)
    }

    /// The one that the client took. One port serves both HTTP and WebSocket, so that need not be
    /// the one whose URL it was given.
    pub fn transport(&self) -> Transport {
        self.usual().map_or(self.target.transport, |usual| usual.transport)
    }

    /// How many connections the client opens for a turn with nothing odd in it.
    pub fn usual_connections(&self) -> u32 {
        self.usual().map_or(1, |usual| usual.connections)
    }

    /// Whether the client exits by itself once its turn is over.
    pub fn is_one_shot(&self) -> bool {
        self.usual().is_some_and(|usual| usual.status.is_some())
    }

    /// Whether the client prints what the agent says.
    pub fn echoes(&self) -> bool {
        self.usual().is_some_and(Ending::shows_last_words)
    }

    /// Whether it does, or a person has seen it on the screen.
    pub fn shows_text(&self) -> bool {
        self.echoes() || self.person.as_ref().is_some_and(|it| it.sees_text.load(Ordering::Relaxed))
    }

    /// Whether the client is made for a person, and none is there.
    pub fn lacks_user(&self) -> bool {
        !self.is_one_shot() && self.person.is_none()
    }

    /// The limit on a wait for what a client does beside its answer. A person's client is the only
    /// one that the check has running, and they should not be kept waiting.
    pub fn limit_on_effects(&self) -> Duration {
        self.grace.filter(|_| self.person.is_some()).unwrap_or(self.timeout)
    }

    /// Waits for `work`. A person is told `what` it is, and may skip it.
    pub async fn wait<T>(&self, what: &str, work: impl Future<Output = T>) -> Result<T, Stop> {
        match &self.person {
            Some(person) => person.wait(what, work).await,
            None => Ok(work.await),
        }
    }

    /// Tells a person what to do next.
    pub fn instruct(&self, line: &str) {
        self.person.iter().for_each(|person| person.say(&format!("  {line}")));
    }

    /// Stops the launch that a person's last turn was in.
    pub async fn stop_kept(&self) {
        let kept = lock(&self.kept).take();
        if let Some(launch) = kept {
            launch.stop().await;
        }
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
