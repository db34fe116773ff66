//! A scenario that is ready to run: its config, and what a config cannot say.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use interop_contract::StepTimeouts;
use interop_transcript::{Declaration, Side, Transport};

use super::load::{CLIENTS, Load};
use super::{AGENT_CMD, Cell, Kind, Selection};
use crate::Suite;
use crate::config::variables::Variables;
use crate::config::{Config, ExpectedFailure, Process, Ready};
use crate::peers::Peer;
use crate::suite::{Expectation, Hint};

/// One thing to run, from a file in `configs/` or derived from the matrix.
#[derive(Debug)]
pub struct Scenario {
    /// Its file's name without `.json`, or its cell's name.
    pub name: String,
    pub(crate) config: Config,
    pub(crate) variables: Variables,
    pub(crate) builds: Vec<Build>,
    /// What must be on `PATH`, with how to get it.
    pub(crate) tools: IndexMap<String, String>,
    /// How many of the `--jobs` it takes.
    pub(crate) weight: u32,
    /// It was asked for by name, so it may not be skipped quietly.
    pub(crate) required: bool,
    pub(crate) peers: Vec<Arc<Peer>>,
    /// Its languages' SDKs, as the matrix describes them.
    pub(super) sdks: Vec<interop_report::Peer>,
    pub(crate) notes: Vec<String>,
    pub(super) is_derived: bool,
    pub(crate) cell: Option<CellPlan>,
    /// The load generator, if its closing of the connections counts as a step.
    pub(crate) closer: Option<&'static str>,
    /// If it is derived, and has another version of an SDK than the usual one: the steps and rules
    /// whose expectations were seen only on that.
    pub(crate) fixable: Option<Vec<String>>,
}

#[derive(Debug)]
pub struct CellPlan {
    pub place: interop_report::Cell,
    /// The client owes a STEP line for each.
    pub steps: Vec<String>,
    /// By the id of a STEP line.
    pub demands: HashMap<String, Demand>,
    pub step_timeout: Duration,
    /// The steps that get another.
    pub step_timeouts: StepTimeouts,
    pub probed_side: Option<Side>,
    pub client_probes: Option<ClientProbes>,
    pub judging: Option<Judging>,
    pub hints: Vec<Hint>,
}

/// The probes that the raw agent puts to a client.
#[derive(Debug)]
pub struct ClientProbes {
    pub ids: Vec<String>,
    /// The client's step during which they run.
    pub carrier: String,
    /// The process whose output has their lines.
    pub process: &'static str,
}

/// What a step or probe takes to pass.
#[derive(Debug)]
pub struct Demand {
    pub text: String,
    /// Where that is laid down, for a probe.
    pub basis: Option<String>,
}

impl Demand {
    fn of(suite: &Suite, line_id: &str) -> Option<Self> {
        if let Some(probe) = suite.probes.as_ref().and_then(|probes| probes.find(line_id)) {
            return Some(Self { text: probe.text.clone(), basis: Some(probe.basis.to_string()) });
        }
        let text = match line_id.strip_prefix("agent.") {
            Some(id) => suite.catalogue.step(id)?.pass.agent.clone()?,
            None => suite.catalogue.step(line_id)?.pass.client.clone(),
        };
        Some(Self { text, basis: None })
    }
}

/// What the judge of a cell's transcripts is told, and what its findings are compared with.
#[derive(Debug)]
pub struct Judging {
    pub breaks: Vec<Declaration>,
    /// Rules that a known fault breaks, with the side that has the fault.
    pub expected: Vec<(ExpectedFailure, Option<Side>)>,
    /// With steps left out, a finding that is missing proves nothing.
    pub is_narrowed: bool,
}

/// A build command, before its variables are replaced.
#[derive(Debug)]
pub struct Build {
    pub process: String,
    pub dir: String,
    pub command: String,
    pub env: IndexMap<String, String>,
}

impl Scenario {
    pub(super) fn of_config(suite: &Suite, name: &str, config: Config, hides_cell: bool) -> Self {
        let builds = config.processes.iter().filter_map(|process| {
            let (name, dir) = (process.name.clone(), process.dir.clone());
            Some(Build {
                process: name,
                dir,
                command: process.build.clone()?,
                env: IndexMap::new(),
            })
        });
        let languages: Vec<_> = config.processes.iter().map(|p| p.language.as_str()).collect();
        let note = format!("configs/{name}.json took the place of the derived cell");
        Self {
            name: name.to_owned(),
            variables: suite.variables(&config.peers),
            builds: builds.collect(),
            tools: suite.matrix.tools_of(&languages),
            weight: suite.matrix.weight_of(&languages),
            required: false,
            peers: config.peers.iter().filter_map(|name| suite.peers.get(name)).cloned().collect(),
            sdks: suite.sdks_of(&config),
            notes: hides_cell.then_some(note).into_iter().collect(),
            is_derived: false,
            cell: None,
            closer: None,
            fixable: None,
            config,
        }
    }

    pub(super) fn of_cell(cell: &Cell<'_>, selection: &Selection) -> Self {
        let suite = cell.suite;
        let mut config = cell.config();
        config.assertions.expected_failures = cell.expected_failures();
        let is_judged = record(cell, &mut config, selection.tap);
        let probes = suite.probes.as_ref().filter(|_| cell.kind == Kind::ClientCatalogue);
        let client_probes = probes.map(|probes| ClientProbes {
            ids: cell.plays.iter().filter(|play| !play.client_line).map(|p| p.id.clone()).collect(),
            carrier: probes.carrier.clone(),
            process: cell.process_of(Side::Agent),
        });
        let expected = suite.expectations.of_rules(cell).into_iter();
        let judging = is_judged.then(|| Judging {
            breaks: cell.plays.iter().flat_map(|play| play.breaks.clone()).collect(),
            expected: expected.map(|rule| (rule.failure(""), rule.side(cell))).collect(),
            is_narrowed: cell.is_narrowed,
        });
        let faults = [suite.expectations.of_steps(cell), suite.expectations.of_rules(cell)];
        let usual_ms = suite.catalogue.conventions.step_timeout_ms;
        let step_timeout = Duration::from_millis(selection.step_timeout_ms.unwrap_or(usual_ms));
        let is_hosted =
            cell.kind == Kind::Framework(Side::Agent) && cell.transport == Transport::Http;
        let hints = suite.smoke.iter().filter(|_| is_hosted).flat_map(|smoke| smoke.hints.clone());
        Self {
            cell: Some(CellPlan {
                place: interop_report::Cell {
                    client: cell.client.to_owned(),
                    agent: cell.agent.to_owned(),
                    transport: cell.transport,
                    profile: cell.kind.name().to_owned(),
                },
                steps: cell.client_steps().into_iter().map(str::to_owned).collect(),
                demands: (cell.line_ids().into_iter())
                    .filter_map(|id| Demand::of(suite, &id).map(|demand| (id, demand)))
                    .collect(),
                step_timeout,
                step_timeouts: cell.step_timeouts(step_timeout),
                probed_side: cell.probed_side(),
                client_probes,
                judging,
                hints: hints.collect(),
            }),
            ..Self::derived(cell, config, &faults.concat())
        }
    }

    pub(super) fn of_load(load: &Load<'_>) -> Self {
        let faults = load.close_faults();
        let closer = (!faults.is_empty()).then_some(CLIENTS);
        Self { closer, ..Self::derived(&load.cell, load.config(), &faults) }
    }

    fn derived(cell: &Cell<'_>, config: Config, faults: &[Expectation<'_>]) -> Self {
        let suite = cell.suite;
        // One build per package, so that all the cells of a language share it.
        let builds = cell.distinct_roles().iter().map(|&role| Build {
            process: role.to_string(),
            dir: cell.dir(role),
            command: cell.script(role, "build"),
            env: cell.build_env(role),
        });
        let fixable = faults.iter().filter(|it| !it.is_brought()).map(|it| it.id().to_owned());
        let languages = [Side::Client, Side::Agent].map(|role| cell.language_id(role));
        Self {
            builds: builds.collect(),
            tools: suite.matrix.tools_of(&languages),
            weight: suite.matrix.weight_of(&languages),
            sdks: cell.sdks(),
            fixable: suite.has_other_version(&config.peers).then(|| fixable.collect()),
            is_derived: true,
            ..Self::of_config(suite, &cell.name, config, false)
        }
    }

    /// Whether it tests this peer.
    pub fn uses(&self, peer: &str) -> bool {
        self.config.peers.iter().any(|name| name == peer)
    }

    pub(crate) fn client_probes(&self) -> Option<&ClientProbes> {
        self.cell.as_ref()?.client_probes.as_ref()
    }

    /// Replaces the variables in bash source. A cell's paths must survive spaces in the suite's
    /// own; a config's author does the quoting.
    pub(crate) fn expand_source(&self, variables: &Variables, source: &str) -> String {
        if self.is_derived { variables.expand_quoted(source) } else { variables.expand(source) }
    }
}

/// Has the conversation recorded in the log folder, by a program of ours or else by the tap.
/// Returns whether it will be.
fn record(cell: &Cell<'_>, config: &mut Config, tap: bool) -> bool {
    // Only the raw driver's own transcript says which rules it broke on purpose.
    let recorder = cell.probed_side().map(Side::other).or_else(|| {
        [Side::Client, Side::Agent].into_iter().find(|role| cell.language(*role).records)
    });
    if let Some(role) = recorder {
        let variable = format!("ACP_RECORD_{}", role.to_string().to_uppercase());
        for process in config.processes.iter_mut().filter(|p| p.name == cell.process_of(role)) {
            process.env.insert(variable.clone(), "${LOG_DIR}/transcript.jsonl".to_owned());
        }
    } else if tap && let Some(client) = config.processes.last_mut() {
        // A stdio client starts several agents, and so several taps: `$$` keeps their files apart.
        let tap = r#""$ACP_RUN" tap --no-judge --transcript ${LOG_DIR}/transcript-$$.jsonl"#;
        if cell.transport == Transport::Stdio {
            client.env[AGENT_CMD] = format!("{tap} -- {}", client.env[AGENT_CMD]);
        } else {
            client.run = client.run.replace("${PORT}", "${TAP_PORT}");
            let process = Process {
                name: "tap".to_owned(),
                role: "server".to_owned(),
                dir: "${ROOT}".to_owned(),
                run: format!("{tap} --url {} --port ${{TAP_PORT}}", cell.url("${PORT}")),
                ready: Some(Ready { line: "READY".to_owned(), timeout_sec: None }),
                ..Process::default()
            };
            config.processes.insert(1, process);
        }
    }
    recorder.is_some() || tap
}
