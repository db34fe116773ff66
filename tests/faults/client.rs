//! Every fault of the faulty client is found, as what it is and as nothing else.

use std::collections::BTreeSet;
use std::time::Duration;

use interop_check::{ClientCheck, Options, check_client, client_cases};
use interop_judge::{Level, Requirement};
use interop_protocol::{Version, Versions};
use interop_raw::faulty::Fault;
use interop_raw::faulty::client::faults;
use interop_report::{Run, Status, write_findings};
use interop_wire::{Side, Transport};

use crate::{ACP_RUN, history, provokes, tested_rules};

/// A silence is found only by waiting a limit out. A busy machine may meet the first by chance, and
/// then the next is tried.
const SHORT_LIMITS: [u64; 3] = [3, 12, 40];
/// Any other fault meets no time limit.
const LONG_LIMIT: u64 = 120;
/// The cases that send much or need launches of their own, each after the rule that it is there for.
/// A fault meets only those of its rules.
const COSTLY: [(&str, &str); 22] = [
    ("stdio.7", "framing/long-line"),
    ("prompt.15", "update/burst"),
    ("shape.1", "update/shapes"),
    ("shape.2", "permission/shapes"),
    ("shape.2", "elicitation/shapes"),
    ("shape.3", "session/shapes"),
    ("shape.4", "fs/odd-reads"),
    ("shape.4", "fs/odd-writes"),
    ("shape.4", "terminal/odd-commands"),
    ("shape.5", "real/agents"),
    ("fs.2", "fs/shapes"),
    ("term.3", "terminal/shapes"),
    ("flow.1", "auth/demanded"),
    ("flow.2", "turn/long"),
    ("flow.3", "permission/several"),
    ("flow.4", "stop/error"),
    ("flow.4", "session/failed"),
    ("flow.5", "update/text"),
    ("flow.6", "session/early-update"),
    ("flow.7", "session/load-fails"),
    ("tool.3", "update/later-fields"),
    ("load.6 session.7", "session/load"),
];

/// Checks the faulty client through the library, as a user's own test would.
async fn check(
    name: &str,
    version: Version,
    transport: Transport,
    limit: u64,
    only: Vec<String>,
    exclude: &[&str],
) -> Run {
    let number = version.to_string();
    let raw = [
        ACP_RUN,
        "raw",
        "client",
        "--fault",
        name,
        "--protocol",
        &number,
        "--transport",
        transport.name(),
    ];
    let command = match transport {
        Transport::Stdio => [&["env", "AGENT_CMD={agent}"], &raw[..]].concat(),
        Transport::Http => [&raw[..], &["--url={url}"]].concat(),
        Transport::Ws => [&raw[..], &["--url={ws-url}"]].concat(),
    };
    let options = Options {
        protocol: Some(Versions::Only(version)),
        timeout: Duration::from_secs(limit),
        startup_timeout: Duration::from_secs(LONG_LIMIT),
        only,
        exclude: exclude.iter().map(ToString::to_string).collect(),
        ..Options::default()
    };
    let client = ClientCheck { slow: true, ..ClientCheck::command(command) };
    check_client(&client, &options).await.unwrap()
}

fn ids<'a>(run: &'a Run, statuses: &[Status]) -> BTreeSet<&'a str> {
    let results = run.results.iter().filter(|result| statuses.contains(&result.status));
    results.map(|result| &*result.id).collect()
}

/// What is wrong with the findings for this fault, if anything.
pub async fn mismatch(fault: &Fault, in_few_cases: bool) -> Option<String> {
    if fault.needs_history {
        let (version, number) = (fault.version, fault.version.to_string());
        let run =
            check(fault.name, version, Transport::Ws, LONG_LIMIT, Vec::new(), &["flow.2"]).await;
        assert_eq!(ids(&run, &[Status::Fail, Status::Warn, Status::Blocked]), [].into());
        let client = [
            ACP_RUN,
            "raw",
            "client",
            "--fault",
            fault.name,
            "--protocol",
            &number,
            "--transport",
            "ws",
            "--url={ws-url}",
        ];
        history::assert_found(&["client"], &[], version, &client, &fault.finds, 5);
        return None;
    }
    let exclude: Vec<_> = COSTLY
        .iter()
        .filter(|(rules, _)| !rules.split(' ').any(|it| fault.finds.contains(&it)))
        .map(|(_, case)| *case)
        .collect();
    // A fault in a shape or a flow is set off by nothing but its own cases.
    let is_narrow =
        |id: &&&str| in_few_cases || id.starts_with("shape.") || id.starts_with("flow.");
    let own = client_cases()
        .into_iter()
        .filter(|(_, rules)| rules.iter().filter(is_narrow).any(|it| fault.finds.contains(it)));
    let mut only: Vec<_> = own.map(|(case, _)| case).collect();
    only.extend(in_few_cases.then(|| "permission/options".to_owned()));
    let mut page = format!("{}: wanted {:?}\n", fault.name, fault.finds).into_bytes();
    for &limit in if fault.silent { &SHORT_LIMITS[..] } else { &[LONG_LIMIT] } {
        // A WebSocket needs the fewest processes.
        let mut run = check(
            fault.name,
            fault.version,
            fault.transport.unwrap_or(Transport::Ws),
            limit,
            only.clone(),
            &exclude,
        )
        .await;
        let wrong = [Status::Fail, Status::Warn, Status::Blocked];
        if ids(&run, &wrong) == fault.finds.iter().copied().collect() {
            return None;
        }
        run.results.retain(|result| wrong.contains(&result.status));
        write_findings(&mut page, &run, false).unwrap();
    }
    Some(String::from_utf8_lossy(&page).into_owned())
}

fn without_a_fault_nothing_is_found_and_every_rule_is_exercised() {
    for (version, transport) in
        Version::ALL.into_iter().flat_map(|it| Transport::ALL.map(|on| (it, on)))
    {
        // The long turn takes over a minute, and the sweeps are the same on every transport.
        let left_out = ["flow.2", "shape.1", "shape.2", "shape.3", "shape.5"];
        let left_out = if transport == Transport::Ws { &left_out[..1] } else { &left_out };
        let run = interop_process::block_on(check(
            "none",
            version,
            transport,
            LONG_LIMIT,
            Vec::new(),
            left_out,
        ));
        // In version 2 it has no empty result and deletes no session. On HTTP a child has no stream.
        let unexercised = match (version, transport) {
            (Version::V1, _) => &[][..],
            (_, Transport::Http) => &["schema.7", "session.8", "sub.20"],
            _ => &["schema.7", "session.8"],
        };
        let not_held = [Status::Fail, Status::Warn, Status::Blocked, Status::Unexercised];
        assert_eq!(
            ids(&run, &not_held),
            unexercised.iter().copied().collect(),
            "v{version} {transport}"
        );
    }
}

fn every_rule_that_can_fail_or_warn_has_a_fault() {
    let rules = tested_rules(Side::Client).filter(|rule| rule.level != Level::Note);
    assert_eq!(crate::without_fault(rules, faults()), [""; 0]);
}

fn every_rule_that_has_to_be_provoked_has_a_case() {
    let cases = client_cases();
    let has_case =
        |rule: &&Requirement| cases.iter().any(|(_, rules)| provokes(rules, rule.version, rule.id));
    let rules =
        tested_rules(Side::Client).filter(|rule| rule.tested.is_provoked() && !has_case(rule));
    assert_eq!(rules.map(|rule| rule.id).collect::<Vec<_>>(), [""; 0]);
}

/// The tests that are about no single fault.
pub const OTHERS: [(&str, fn()); 3] = [
    (
        "without_a_fault_nothing_is_found_and_every_rule_is_exercised",
        without_a_fault_nothing_is_found_and_every_rule_is_exercised,
    ),
    ("every_rule_that_can_fail_or_warn_has_a_fault", every_rule_that_can_fail_or_warn_has_a_fault),
    (
        "every_rule_that_has_to_be_provoked_has_a_case",
        every_rule_that_has_to_be_provoked_has_a_case,
    ),
];
