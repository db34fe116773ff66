//! Every fault of the faulty client is found, as what it is and as nothing else.

use std::collections::BTreeSet;
use std::time::Duration;

use interop_check::{ClientCheck, Options, check_client, client_cases};
use interop_judge::{Level, Requirement, Tested};
use interop_raw::faulty::Fault;
use interop_raw::faulty::client::faults;
use interop_report::{Run, Status, write_findings};
use interop_wire::{Side, Transport};

use crate::ACP_RUN;

/// A silence is found only by waiting a limit out. A busy machine may meet the first by chance, and
/// then the next is tried.
const SHORT_LIMITS: [u64; 3] = [3, 12, 40];
/// Any other fault meets no time limit.
const LONG_LIMIT: u64 = 120;
/// Checks the faulty client through the library, as a user's own test would.
async fn check(name: &str, transport: Transport, limit: u64, exclude: &[&str]) -> Run {
    let raw = [ACP_RUN, "raw", "client", "--fault", name, "--transport", transport.name()];
    let command = match transport {
        Transport::Stdio => [&["env", "AGENT_CMD={agent}"], &raw[..]].concat(),
        Transport::Http => [&raw[..], &["--url={url}"]].concat(),
        Transport::Ws => [&raw[..], &["--url={ws-url}"]].concat(),
    };
    let options = Options {
        timeout: Duration::from_secs(limit),
        startup_timeout: Duration::from_secs(LONG_LIMIT),
        exclude: exclude.iter().map(ToString::to_string).collect(),
        ..Options::default()
    };
    check_client(&ClientCheck::command(command), &options).await.unwrap()
}

fn ids<'a>(run: &'a Run, statuses: &[Status]) -> BTreeSet<&'a str> {
    let results = run.results.iter().filter(|result| statuses.contains(&result.status));
    results.map(|result| &*result.id).collect()
}

/// What is wrong with the findings for this fault, if anything.
pub async fn mismatch(fault: &Fault) -> Option<String> {
    // These two cost as much as all the other cases.
    let costly = [("stdio.7", "framing/long-line"), ("prompt.15", "update/burst")];
    let spared = costly.iter().filter(|(rule, _)| !fault.finds.contains(rule));
    let exclude: Vec<_> = spared.map(|(_, case)| *case).collect();
    let mut page = format!("{}: wanted {:?}\n", fault.name, fault.finds).into_bytes();
    for &limit in if fault.silent { &SHORT_LIMITS[..] } else { &[LONG_LIMIT] } {
        // A WebSocket needs the fewest processes.
        let mut run =
            check(fault.name, fault.transport.unwrap_or(Transport::Ws), limit, &exclude).await;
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
    for transport in Transport::ALL {
        let run = interop_process::block_on(check("none", transport, LONG_LIMIT, &[]));
        let not_held = [Status::Fail, Status::Warn, Status::Blocked, Status::Unexercised];
        assert_eq!(ids(&run, &not_held), [].into(), "{transport}: {run:#?}");
    }
}

fn every_rule_that_can_fail_or_warn_has_a_fault() {
    let can_break = |rule: &&Requirement| {
        rule.sides.contains(&Side::Client)
            && rule.level != Level::Note
            && !matches!(rule.tested, Tested::LeftOut(_))
    };
    let has_fault = |id| faults().all().iter().any(|fault| fault.finds.contains(&id));
    let rules = Requirement::all().iter().filter(can_break).map(|rule| rule.id);
    assert_eq!(rules.filter(|&id| !has_fault(id)).collect::<Vec<_>>(), [""; 0]);
}

fn every_rule_that_has_to_be_provoked_has_a_case() {
    let cases = client_cases();
    let has_case = |id| cases.iter().any(|(_, rules)| rules.contains(&id));
    let needs_one = |it: &&Requirement| it.sides.contains(&Side::Client) && it.tested.is_provoked();
    let rules = Requirement::all().iter().filter(needs_one).map(|rule| rule.id);
    assert_eq!(rules.filter(|&id| !has_case(id)).collect::<Vec<_>>(), [""; 0]);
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
