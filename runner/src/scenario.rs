//! A scenario that is ready to run: its config, and what a config cannot say.

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use indexmap::IndexMap;
use interop_contract::StepTimeouts;
use interop_report::Peer;
use interop_transcript::{Declaration, Side};
use serde::Deserialize;

use crate::config::{Config, ExpectedFailure, Pattern, Variables};
use crate::{Builder, Failure};

/// The variable that tells a stdio client how to start its agent, as bash source.
pub const AGENT_CMD: &str = "AGENT_CMD";

/// One thing to run.
#[derive(Debug)]
pub struct Scenario {
    /// Names its result and its log folder.
    pub name: String,
    /// Its processes and assertions.
    pub config: Config,
    /// The values of the `${NAME}` variables in its config and builds.
    pub variables: Variables,
    /// Values are quoted when they go into bash source. If not, the config's author quotes them.
    pub quotes_variables: bool,
    /// Prepared before its builds.
    pub dependencies: Box<dyn Dependencies>,
    /// Run before its processes, once for all the scenarios that have the same build.
    pub builds: Vec<Build>,
    /// What must be on `PATH`, with how to get it.
    pub tools: IndexMap<String, String>,
    /// How many of the `--jobs` it takes.
    pub weight: u32,
    /// It measures speed or memory, so no other scenario runs at the same time.
    pub runs_alone: bool,
    /// It was asked for by name, so the run fails if it is blocked.
    pub required: bool,
    /// Remarks for its result.
    pub notes: Vec<String>,
    /// Set if it is one client and one agent that run known steps.
    pub cell: Option<CellPlan>,
    /// The load generator's process, if closing its connections counts as a step.
    pub load_generator: Option<&'static str>,
    /// Set if an SDK is not at its usual version: the steps and rules whose expected failures were
    /// seen only on the usual one, and so may now pass.
    pub fixable: Option<Vec<String>>,
}

/// The software that a scenario tests, which may have to be fetched and built.
pub trait Dependencies: Debug {
    /// Each reason why it cannot be had on this machine. Any reason blocks the scenario.
    fn missing(&self, scenario: &Scenario) -> Vec<String>;

    /// Fetches and builds it. In [`Stage::Prepared`](crate::Stage), only finds the earlier build.
    fn prepare<'a>(&'a self, builder: &'a Builder<'_>) -> LocalBoxFuture<'a, Result<(), Failure>>;

    /// Its names and versions for the report, as far as they are known by now.
    fn tested(&self) -> Vec<Peer>;

    /// What went wrong in preparing it without stopping the scenario.
    fn warnings(&self) -> Vec<String>;
}

/// A build command, before its variables are replaced.
#[derive(Debug)]
pub struct Build {
    /// The process that it builds, which names its log.
    pub process: String,
    /// The folder in which it runs.
    pub dir: String,
    /// Bash source.
    pub command: String,
    /// Added to its environment.
    pub env: IndexMap<String, String>,
}

/// What the runner must know of a cell: one client and one agent on one transport.
#[derive(Debug)]
pub struct CellPlan {
    /// Where a report shows it in the matrix.
    pub position: interop_report::Cell,
    /// The client must print a STEP line for each.
    pub steps: Vec<String>,
    /// By the id of a STEP line.
    pub pass_conditions: HashMap<String, PassCondition>,
    /// The usual time limit of a step.
    pub step_timeout: Duration,
    /// The steps that have a different limit.
    pub step_timeouts: StepTimeouts,
    /// The side under test, if the raw driver takes part or a workaround is switched off.
    pub probed_side: Option<Side>,
    /// Set if the raw agent probes the client.
    pub client_probes: Option<ClientProbes>,
    /// Set if a transcript is recorded.
    pub judging: Option<Judging>,
    /// Likely causes of its first failure.
    pub hints: Vec<Hint>,
}

/// The probes with which the raw agent tests a client.
#[derive(Debug)]
pub struct ClientProbes {
    /// In the order in which they run.
    pub ids: Vec<String>,
    /// The client's step during which they run.
    pub during_step: String,
    /// The process whose output has their lines.
    pub process: &'static str,
}

/// What must happen for a step or probe to pass.
#[derive(Debug)]
pub struct PassCondition {
    /// In words, for the report of a failure.
    pub text: String,
    /// What requires it, for a probe.
    pub basis: Option<String>,
}

/// What the judge of a cell's transcripts is told, and what its findings are compared with.
#[derive(Debug)]
pub struct Judging {
    /// Rules that the steps break on purpose.
    pub breaks: Vec<Declaration>,
    /// Rules that a known fault breaks, with the side that has the fault.
    pub expected: Vec<(ExpectedFailure, Option<Side>)>,
    /// Some steps were left out, so an expected finding need not appear.
    pub is_narrowed: bool,
}

/// The usual cause of one kind of failure.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hint {
    /// The step that failed.
    pub step: String,
    /// Must match the failure's detail.
    pub matches: Pattern,
    /// Shown as the failure's reason.
    pub cause: String,
}

/// Begins a note about what a scenario leaves untested. The verdict line repeats such notes.
pub const UNTESTED: &str = "not tested";

impl Scenario {
    /// Whether it tests this peer.
    pub fn uses(&self, peer: &str) -> bool {
        self.config.peers.iter().any(|name| name == peer)
    }

    pub(crate) fn client_probes(&self) -> Option<&ClientProbes> {
        self.cell.as_ref()?.client_probes.as_ref()
    }

    /// Replaces the variables in bash source.
    pub(crate) fn expand_source(&self, variables: &Variables, source: &str) -> String {
        if self.quotes_variables {
            variables.expand_quoted(source)
        } else {
            variables.expand(source)
        }
    }
}
