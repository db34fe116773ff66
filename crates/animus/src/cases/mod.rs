//! The scenarios of each kind of plugin. Each gets a process of its own.

mod advertised;
mod lifecycle;
mod log_storage;
pub(crate) mod provider;
mod stores;
mod subject;
mod transport;
pub(crate) mod trigger;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::ValueEnum;
use interop_engine::{CaseResult, Message, Stop};
use interop_mock_model::Scripts;

pub(crate) use self::lifecycle::greet;
use crate::Kind;
use crate::plugin::{Launcher, Plugin};
use crate::protocol::{flaw, kinds_in};
use crate::scenario::Scenario;

/// How long we wait for what need not come.
const PATIENCE: Duration = Duration::from_secs(3);

/// The one case whose failure is only a note. The spec forbids an early answer, but the host never
/// asks early, and the protocol's own runtimes do not hold back.
pub(crate) const BEFORE_INITIALIZED: &str = "before-initialized";

pub(crate) type Case = interop_engine::Case<Arc<Subject>>;

/// The plugin under test, and what the first contact taught us.
pub(crate) struct Subject {
    pub launcher: Launcher,
    /// The kinds in its manifest, or what is wrong with that.
    pub manifest: Result<Vec<String>, Stop>,
    /// Its answer to `initialize`.
    pub greeting: Arc<Message>,
    pub trigger: trigger::Setup,
    /// The first frame of any case that was not JSON-RPC. It is one finding, and not one a case.
    pub flaw: OnceLock<Stop>,
}

impl Subject {
    /// The kinds that it is checked as.
    pub fn kinds(&self) -> Vec<String> {
        if let Some(asked) = self.launcher.settings.kind {
            return vec![asked.on_wire().to_owned()];
        }
        let mut kinds = self.manifest.clone().unwrap_or_default();
        // Where the two disagree on the main kind, `handshake` says so.
        let claimed = self.claimed_kinds().into_iter().skip(usize::from(!kinds.is_empty()));
        kinds.extend(claimed.filter(|kind| !kinds.contains(kind)).collect::<Vec<_>>());
        kinds
    }

    /// Those of them that have cases of their own.
    pub fn known_kinds(&self) -> Vec<Kind> {
        self.kinds().iter().filter_map(|name| Kind::from_wire(name)).collect()
    }

    fn claimed_kinds(&self) -> Vec<String> {
        kinds_in(&self.greeting["result"]["plugin_info"])
    }

    /// Runs `body` on a new process that has answered `initialize`, and ends that process.
    async fn visit<F>(
        &self,
        id: &str,
        script: &str,
        body: impl FnOnce(Arc<Plugin>) -> F,
    ) -> CaseResult
    where
        F: Future<Output = CaseResult>,
    {
        let (plugin, mut everything) = self.launcher.start(id, script)?;
        let plugin = Arc::new(plugin);
        let outcome = match plugin.initialize().await {
            Ok(_) => body(Arc::clone(&plugin)).await,
            Err(stop) => Err(stop),
        };
        let is_stray =
            |it: &Arc<Message>| it.json.is_none() && !it.frame.bytes.trim_ascii().is_empty();
        let sent = everything.drain();
        if let Some((frame, (wanted, member))) = sent.iter().find_map(|it| Some((it, flaw(it)?))) {
            self.flaw.get_or_init(|| Stop::wanted(wanted, frame).at(member));
        }
        let stray = sent.into_iter().find(is_stray);
        plugin
            .end(stray.map_or(outcome, |line| Err(Stop::wanted("only JSON on stdout", &line))))
            .await
    }
}

/// The id of each built-in scenario, with the kind that it is for, or `None` if it is for all.
pub fn plugin_cases() -> Vec<(String, Option<Kind>)> {
    let shared =
        [lifecycle::cases(), closing_cases()].concat().into_iter().map(|case| (case.id, None));
    let own = Kind::value_variants().iter().flat_map(|&kind| {
        let cases = of_kind(kind, PATIENCE, &trigger::Setup::default());
        cases.into_iter().map(move |case| (case.id, Some(kind)))
    });
    shared.chain(own).collect()
}

/// All that fits the subject's kinds. An id that an earlier kind has too gets its kind in front.
pub(crate) fn built_in(subject: &Subject) -> Vec<Case> {
    let mut cases = lifecycle::cases();
    for kind in subject.known_kinds() {
        for mut case in of_kind(kind, subject.launcher.timeout, &subject.trigger) {
            if cases.iter().any(|earlier| earlier.id == case.id) {
                case.id = format!("{}/{}", kind.on_wire(), case.id);
            }
            cases.push(case);
        }
    }
    [cases, closing_cases()].concat()
}

/// For every kind. `json-rpc` comes last, as it is about the frames of all the others.
fn closing_cases() -> Vec<Case> {
    vec![
        Case::new(advertised::ID, advertised::methods).last(),
        Case::new("json-rpc", lifecycle::frames).last(),
    ]
}

fn of_kind(kind: Kind, limit: Duration, trigger: &trigger::Setup) -> Vec<Case> {
    match kind {
        Kind::Provider => Scenario::built_in(limit).into_iter().map(provider::case).collect(),
        Kind::Subject => subject::cases(),
        Kind::Transport => transport::cases(),
        Kind::Trigger => trigger::cases(trigger),
        Kind::LogStorage => log_storage::cases(),
        Kind::Queue => vec![case("queue-round-trip", stores::queue)],
        Kind::MemoryStore => vec![case("memory-round-trip", stores::memory)],
        Kind::DurableStore => vec![case("step-runs-once", stores::durable)],
        Kind::Notifier => vec![case("notifier-schema", stores::notifier)],
    }
}

/// A case that begins after the handshake.
fn case<F>(
    id: &'static str,
    body: impl Fn(Arc<Plugin>) -> F + Clone + Send + Sync + 'static,
) -> Case
where
    F: Future<Output = CaseResult> + Send + 'static,
{
    Case::new(id, move |subject: Arc<Subject>| {
        let body = body.clone();
        let greeted = move |plugin: Arc<Plugin>| async move {
            plugin.initialized().await?;
            body(plugin).await
        };
        async move { subject.visit(id, Scripts::USUAL, greeted).await }
    })
}
