//! Makes the runner's scenarios from configs, cells and load runs.

use std::time::Duration;

use indexmap::IndexMap;
use interop_runner::config::{Config, Process, Ready};
use interop_runner::{AGENT_CMD, Build, CellPlan, ClientProbes, Judging, PassCondition, Scenario};
use interop_transcript::{Side, Transport};

use super::load::{CLIENTS, Load};
use super::{Cell, Kind, Selection};
use crate::Suite;
use crate::peers::Sdks;
use crate::suite::Expectation;

pub(super) fn of_config(
    suite: &Suite,
    name: &str,
    config: Config,
    replaces_cell: bool,
) -> Scenario {
    let builds = config.processes.iter().filter_map(|process| {
        let (name, dir) = (process.name.clone(), process.dir.clone());
        Some(Build { process: name, dir, command: process.build.clone()?, env: IndexMap::new() })
    });
    let languages: Vec<_> = config.processes.iter().map(|p| p.language.as_str()).collect();
    let note = format!("configs/{name}.json took the place of the derived cell");
    Scenario {
        name: name.to_owned(),
        variables: suite.variables(&config.peers),
        builds: builds.collect(),
        tools: suite.matrix.tools_of(&languages),
        weight: suite.matrix.weight_of(&languages),
        required: false,
        runs_alone: name.starts_with("load-"),
        dependencies: Box::new(Sdks::new(suite, &config.peers, suite.sdks_of(&config))),
        notes: replaces_cell.then_some(note).into_iter().collect(),
        quotes_variables: false,
        cell: None,
        load_generator: None,
        fixable: None,
        config,
    }
}

pub(super) fn of_cell(cell: &Cell<'_>, selection: &Selection) -> Scenario {
    let suite = cell.suite;
    let mut config = cell.config();
    config.assertions.expected_failures = cell.expected_failures();
    let is_judged = add_recording(cell, &mut config, selection.tap);
    let probes = suite.probes.as_ref().filter(|_| cell.kind == Kind::ClientCatalogue);
    let client_probes = probes.map(|probes| ClientProbes {
        ids: cell.steps.iter().filter(|step| !step.client_line).map(|p| p.id.clone()).collect(),
        during_step: probes.carrier.clone(),
        process: cell.process_of(Side::Agent),
    });
    let expected = suite.expectations.of_rules(cell).into_iter();
    let judging = is_judged.then(|| Judging {
        breaks: cell.steps.iter().flat_map(|step| step.breaks.clone()).collect(),
        expected: expected.map(|rule| (rule.failure(""), rule.side(cell))).collect(),
        is_narrowed: cell.is_partial(),
    });
    let faults = [suite.expectations.of_steps(cell), suite.expectations.of_rules(cell)];
    let usual_ms = suite.catalogue.conventions.step_timeout_ms;
    let step_timeout = Duration::from_millis(selection.step_timeout_ms.unwrap_or(usual_ms));
    let is_hosted = cell.kind == Kind::Framework(Side::Agent) && cell.transport == Transport::Http;
    let hints = suite.smoke.iter().filter(|_| is_hosted).flat_map(|smoke| smoke.hints.clone());
    Scenario {
        cell: Some(CellPlan {
            position: interop_report::Cell {
                client: cell.client.to_owned(),
                agent: cell.agent.to_owned(),
                transport: cell.transport,
                profile: cell.kind.name().to_owned(),
                without: cell.without.map(|workaround| workaround.name.to_owned()),
            },
            steps: cell.client_steps().into_iter().map(str::to_owned).collect(),
            pass_conditions: (cell.line_ids().into_iter())
                .filter_map(|id| pass_condition(cell, &id).map(|condition| (id, condition)))
                .collect(),
            step_timeout,
            step_timeouts: cell.step_timeouts(step_timeout),
            probed_side: cell.probed_side().or(cell.exposed_side()),
            client_probes,
            judging,
            hints: hints.collect(),
        }),
        notes: cell.untested(&[Side::Client, Side::Agent]),
        ..derived(cell, config, &faults.concat())
    }
}

pub(super) fn of_load(load: &Load<'_>) -> Scenario {
    let faults = load.close_faults();
    let load_generator = (!faults.is_empty()).then_some(CLIENTS);
    let notes = load.cell.untested(load.roles());
    Scenario { load_generator, notes, ..derived(&load.cell, load.config(), &faults) }
}

fn derived(cell: &Cell<'_>, config: Config, faults: &[Expectation<'_>]) -> Scenario {
    let suite = cell.suite;
    // One build per package, so that all the cells of a language share it.
    let builds = cell.distinct_roles().iter().map(|&role| Build {
        process: role.to_string(),
        dir: cell.dir(role),
        command: cell.script(role, "build"),
        env: cell.build_env(role),
    });
    let fixable = faults.iter().filter(|it| !it.is_from_checkout()).map(|it| it.id().to_owned());
    let languages = [Side::Client, Side::Agent].map(|role| cell.language_id(role));
    Scenario {
        builds: builds.collect(),
        tools: suite.matrix.tools_of(&languages),
        weight: suite.matrix.weight_of(&languages),
        dependencies: Box::new(Sdks::new(suite, &config.peers, cell.sdks())),
        fixable: suite.has_other_version(&config.peers).then(|| fixable.collect()),
        quotes_variables: true,
        ..of_config(suite, &cell.name, config, false)
    }
}

fn pass_condition(cell: &Cell<'_>, line_id: &str) -> Option<PassCondition> {
    let suite = cell.suite;
    if let Some(probe) = suite.probes.as_ref().and_then(|probes| probes.find(line_id)) {
        return Some(PassCondition {
            text: probe.text.clone(),
            basis: Some(probe.basis.to_string()),
        });
    }
    let step = |id| suite.catalogue.step(id)?.in_version(cell.kind.version());
    let text = match line_id.strip_prefix("agent.") {
        Some(id) => step(id)?.pass.agent?,
        None => step(line_id)?.pass.client,
    };
    Some(PassCondition { text, basis: None })
}

/// Makes one of our programs, or else the tap, write a transcript in the log folder. Returns
/// whether there will be one.
fn add_recording(cell: &Cell<'_>, config: &mut Config, tap: bool) -> bool {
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
            // The tap chooses the version of HTTP for itself.
            for patterns in config.assertions.required_patterns.values_mut() {
                patterns.retain(|pattern| !cell.http_version_patterns().contains(pattern));
            }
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
