//! The scenarios of each kind of plugin. Each gets a process of its own.

mod lifecycle;
mod log_storage;
pub(crate) mod provider;
mod subject;
mod transport;
pub(crate) mod trigger;

use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use interop_engine::{CaseResult, Message, Stop};
use interop_mock_model::Scripts;

use crate::Kind;
use crate::plugin::{Launcher, Plugin};
use crate::scenario::Scenario;

/// How long we wait for what need not come.
const PATIENCE: Duration = Duration::from_secs(3);

/// The one case that only warns. The spec forbids an early answer, but the host never asks early,
/// and the protocol's own runtime for providers does not hold back.
pub(crate) const BEFORE_INITIALIZED: &str = "before-initialized";

pub(crate) type Case = interop_engine::Case<Arc<Subject>>;

/// The plugin under test, and what the first contact taught us.
pub(crate) struct Subject {
    pub launcher: Launcher,
    /// The kind in its manifest, or what is wrong with that.
    pub manifest: Result<String, Stop>,
    /// Its answer to `initialize`.
    pub greeting: Arc<Message>,
    pub trigger: trigger::Setup,
}

impl Subject {
    /// The `plugin_kind` that it is checked as.
    pub fn kind(&self) -> &str {
        let asked = self.launcher.settings.kind.map(Kind::on_wire);
        asked.or(self.manifest.as_deref().ok()).unwrap_or(self.claimed_kind())
    }

    fn claimed_kind(&self) -> &str {
        self.greeting["result"]["plugin_info"]["plugin_kind"].as_str().unwrap_or_default()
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
        let stray = everything.drain().into_iter().find(is_stray);
        plugin
            .end(stray.map_or(outcome, |line| Err(Stop::wanted("only JSON on stdout", &line))))
            .await
    }
}

/// The id of each built-in scenario, with the kind that it is for, or `None` if it is for all.
pub fn plugin_cases() -> Vec<(String, Option<Kind>)> {
    let shared = lifecycle::cases().into_iter().map(|case| (case.id, None));
    let own = Kind::value_variants().iter().flat_map(|&kind| {
        let cases = of_kind(kind, PATIENCE, &trigger::Setup::default());
        cases.into_iter().map(move |case| (case.id, Some(kind)))
    });
    shared.chain(own).collect()
}

/// All that fits the subject's kind.
pub(crate) fn built_in(subject: &Subject) -> Vec<Case> {
    let own = Kind::from_wire(subject.kind())
        .map(|kind| of_kind(kind, subject.launcher.timeout, &subject.trigger));
    [lifecycle::cases(), own.unwrap_or_default()].concat()
}

fn of_kind(kind: Kind, limit: Duration, trigger: &trigger::Setup) -> Vec<Case> {
    match kind {
        Kind::Provider => Scenario::built_in(limit).into_iter().map(provider::case).collect(),
        Kind::Subject => subject::cases(),
        Kind::Transport => transport::cases(),
        Kind::Trigger => trigger::cases(trigger),
        Kind::LogStorage => log_storage::cases(),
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
