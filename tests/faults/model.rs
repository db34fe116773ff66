//! Every fault of the agent that calls a model is found in its cases, and nothing else is.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use interop_protocol::Version;
use interop_wire::Side;
use libtest_mimic::Trial;
use serde_json::Value;
use tempfile::TempDir;

use crate::{ACP_RUN, history, tested_rules};

const AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/mock_model/agent");
const TABLE: &str = include_str!("../cli/mock_model/agent/faults.txt");
const ALL_CASES: &str = "model/*,work/*,servers/*,odd/*,reopen/*,moment/*,setting/*";

#[derive(Clone, Copy)]
struct Row {
    name: &'static str,
    version: Version,
    finds: &'static str,
    cases: &'static str,
    /// Only a time limit reveals it.
    is_silent: bool,
}

impl Row {
    /// How many actions it takes, if only `explore` finds it.
    fn history(self) -> Option<usize> {
        self.cases.strip_suffix(" actions")?.parse().ok()
    }
}

fn rows() -> impl Iterator<Item = Row> {
    let lines = TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    lines.flat_map(|line| {
        let cells: Vec<_> = line.split(" | ").collect();
        let (name, cases) = (cells[0], cells[2].trim_end_matches(" silent"));
        let is_silent = cases != cells[2];
        let finds = cells[1].split_once(" // ").unwrap_or((cells[1], cells[1]));
        let versions = Version::ALL.into_iter().zip([finds.0, finds.1]).filter(|it| it.1 != "-");
        versions.map(move |(version, finds)| Row { name, version, finds, cases, is_silent })
    })
}

/// Whether one of the faults breaks this rule.
pub fn finds(rule: &str) -> bool {
    rows().any(|row| row.history().is_none() && row.finds.split(' ').any(|id| id == rule))
}

pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    rows().map(|row| row.name).collect::<Vec<_>>().into_iter()
}

/// The results of the check, and then those of `lint` on its transcript.
fn results(row: Row) -> [Vec<Value>; 2] {
    let folder = TempDir::new().unwrap();
    let report = |arguments: &[&str]| {
        let mut command = Command::new(ACP_RUN);
        command
            .args(arguments)
            .current_dir(&folder)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        let output = command.output().unwrap();
        let text = fs::read(folder.path().join("r.json")).unwrap_or_else(|_| panic!("{output:?}"));
        let report: Value = serde_json::from_slice(&text).unwrap();
        report["runs"][0]["results"].as_array().unwrap().clone()
    };
    let (version, faults) = (row.version.to_string(), format!("{}+v2", row.name));
    let timeout = if row.is_silent { "4" } else { "120" };
    let flags = format!(
        "--mock-model openai --protocol {version} --only {} --timeout {timeout} --startup-timeout 120",
        row.cases
    );
    let check = format!("check agent {flags} --report-json r.json --transcript t.jsonl -- python3");
    let live = report(&check.split(' ').chain([AGENT, &faults]).collect::<Vec<_>>());
    [live, report(&["lint", "t.jsonl", "--report-json", "r.json"])]
}

fn ids<'a>(results: &'a [Value], statuses: &[&str]) -> BTreeSet<&'a str> {
    let chosen = results.iter().filter(|it| {
        it["side"] != "client" && statuses.iter().any(|status| it["status"] == *status)
    });
    chosen.map(|it| it["id"].as_str().unwrap()).collect()
}

fn check(row: Row) -> Vec<Value> {
    let [live, linted] = results(row);
    let found = ids(&live, &["fail", "warn", "blocked"]);
    let details: Vec<_> = live
        .iter()
        .filter(|it| found.contains(it["id"].as_str().unwrap()))
        .map(|it| it["detail"].to_string())
        .collect();
    assert!(
        found == row.finds.split_whitespace().collect(),
        "\n{}: wanted {:?}, got {found:?} {details:?}",
        row.name,
        row.finds
    );
    let is_watched = |id: &&str| {
        interop_judge::Requirement::find(id).unwrap().tested == interop_judge::Tested::Watched
    };
    let again = ids(&linted, &["fail", "warn"]);
    assert!(
        again.is_subset(&found)
            && found.iter().copied().filter(is_watched).all(|id| again.contains(id)),
        "lint finds {again:?}"
    );
    live
}

fn explore(row: Row, least: usize) {
    let flags =
        ["agent", "--mock-model", "openai", "--timeout", if row.is_silent { "4" } else { "120" }];
    // They cost the most time, and none of these faults needs them.
    let search = ["--without", "restart,kill,turn-long"];
    let agent = ["python3", AGENT, &format!("{}+v2", row.name)];
    history::assert_found(
        &flags,
        &search,
        row.version,
        &agent,
        &row.finds.split(' ').collect::<Vec<_>>(),
        least,
    );
}

/// The faults that take a history are among those of this agent, since no case may find them.
fn without_a_fault_each_rule_holds(name: &'static str, version: Version) {
    let hidden = rows().filter(|row| row.history().is_some()).map(|row| row.name);
    let name = hidden.chain([name]).collect::<Vec<_>>().join("+").leak();
    let live = check(Row { name, version, finds: "", cases: ALL_CASES, is_silent: false });
    let held = ids(&live, &["pass"]);
    let rules =
        tested_rules(Side::Agent).filter(|rule| rule.needs_model && rule.version == version);
    assert_eq!(
        rules.map(|rule| rule.id).filter(|id| !held.contains(id)).collect::<Vec<_>>(),
        [""; 0]
    );
}

fn the_agent_has_each_fault() {
    let files = fs::read_dir(AGENT)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|it| it.extension().is_some_and(|it| it == "py"));
    let source: String = files.map(|file| fs::read_to_string(file).unwrap()).collect();
    let unknown = names()
        .flat_map(|name| name.split('+'))
        .filter(|name| !source.contains(&format!("has({name:?})")));
    assert_eq!(unknown.collect::<Vec<_>>(), [""; 0]);
}

/// The tests of the chosen faults, or else all. They need python3, so they run only when asked for.
pub fn trials(chosen: &[&str]) -> Vec<Trial> {
    fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
        let passing = || {
            test();
            Ok(())
        };
        Trial::test(format!("model::{name}"), passing).with_ignored_flag(true)
    }
    let mut trials = Vec::new();
    if chosen.is_empty() {
        for (name, version) in
            [("terminal", Version::V1), ("none", Version::V1), ("none", Version::V2)]
        {
            trials.push(trial(format!("v{version}::without_a_fault::{name}"), move || {
                without_a_fault_each_rule_holds(name, version)
            }));
        }
        trials.push(trial("the_agent_has_each_fault".to_owned(), the_agent_has_each_fault));
    }
    for row in rows().filter(|row| chosen.is_empty() || chosen.contains(&row.name)) {
        trials.push(trial(format!("v{}::{}::{}", row.version, row.cases, row.name), move || {
            match row.history() {
                Some(least) => explore(row, least),
                None => drop(check(row)),
            }
        }));
    }
    trials
}
