//! Every fault of the faulty agent is found, as what it is and as nothing else.

use std::collections::BTreeSet;

use std::time::Duration;

use interop_check::{AgentCheck, Options, agent_cases, check_agent};
use interop_judge::{Level, Requirement};
use interop_protocol::{Version, Versions};
use interop_raw::faulty::Fault;
use interop_raw::faulty::agent::faults;
use interop_report::{Run, Status, Verdict};
use interop_wire::{Side, Transport};

use crate::server::Server;
use crate::{ACP_RUN, provokes, tested_rules};

/// A silence is found only by waiting this out.
const SHORT_LIMIT: Duration = Duration::from_secs(5);
/// Any other fault meets no time limit, however busy the machine is.
const LONG_LIMIT: Duration = Duration::from_secs(120);
/// Between them these have most kinds of message.
const USUAL_CASES: [&str; 5] =
    ["session/load", "session/list", "tools/allowed", "tools/subagent", "tools/elicitation"];

/// Checks the faulty agent through the library, as a user's own test would.
fn check(name: &str, transport: Transport, agent: AgentCheck, options: &Options) -> Run {
    let version = options.protocol.unwrap().to_string();
    let flags = ["--fault", name, "--protocol", &version];
    let server = (transport != Transport::Stdio).then(|| Server::start(&flags));
    let agent = match &server {
        Some(server) => AgentCheck { url: Some(server.url(transport)), ..agent },
        None => {
            let command = [ACP_RUN, "agent"].into_iter().chain(flags).map(str::to_owned).collect();
            AgentCheck { command, ..agent }
        }
    };
    interop_process::block_on(check_agent(&agent, options)).unwrap()
}

fn limits(version: Version, limit: Duration) -> (AgentCheck, Options) {
    let agent = AgentCheck {
        allow_logout: true,
        max_prompts: Some(100),
        turn_timeout: limit,
        ..AgentCheck::default()
    };
    (
        agent,
        Options {
            protocol: Some(Versions::Only(version)),
            timeout: limit,
            startup_timeout: LONG_LIMIT,
            ..Options::default()
        },
    )
}

fn ids(run: &Run, statuses: &[Status]) -> BTreeSet<String> {
    let results = run.results.iter().filter(|result| statuses.contains(&result.status));
    results.map(|result| result.id.clone()).collect()
}

/// What is wrong with the findings for this fault, if anything.
pub fn mismatch(fault: &Fault, in_few_cases: bool) -> Option<String> {
    let (mut agent, mut options) =
        limits(fault.version, if fault.silent { SHORT_LIMIT } else { LONG_LIMIT });
    agent.auth_method = fault.finds.contains(&"auth.4").then(|| "key".to_owned());
    if fault.silent {
        // The fewer cases run under the short limit, the fewer can meet it by chance.
        let cases = agent_cases()
            .into_iter()
            .filter(|case| provokes(&case.rules, fault.version, fault.finds[0]));
        options.only = cases.map(|case| case.id).collect();
        if fault.finds == ["init.5"] {
            options.startup_timeout = SHORT_LIMIT;
        }
    } else if in_few_cases {
        let own = agent_cases()
            .into_iter()
            .filter(|case| fault.finds.iter().any(|id| provokes(&case.rules, fault.version, id)));
        options.only = own.map(|case| case.id).chain(USUAL_CASES.map(str::to_owned)).collect();
    } else if fault.finds != ["stdio.7"] {
        // Its one message costs as much as all the other cases.
        options.exclude = vec!["framing/large".to_owned()];
    }
    // On a WebSocket one process serves all the connections, which makes it the quickest. In
    // version 2 an agent writes its own files, which this one does only on stdio.
    let writes = fault.finds.iter().any(|id| ["perm.2", "perm.3", "rpc.8", "dirs.3"].contains(id));
    let usual =
        if fault.version == Version::V2 && writes { Transport::Stdio } else { Transport::Ws };
    let run = check(fault.name, fault.transport.unwrap_or(usual), agent, &options);
    let found = ids(&run, &[Status::Fail, Status::Warn]);
    let mut page = Vec::new();
    let breaches = run.results.iter().filter(|result| found.contains(&result.id));
    let shown = Run { results: breaches.cloned().collect(), ..Run::default() };
    interop_report::write_findings(&mut page, &shown, false).unwrap();
    (found != fault.finds.iter().map(ToString::to_string).collect()).then(|| {
        format!("{}: wanted {:?}\n{}", fault.name, fault.finds, String::from_utf8_lossy(&page))
    })
}

fn without_a_fault_nothing_is_found_and_next_to_nothing_is_unexercised() {
    // The model offers a login, and reaches this machine's files and programs only on stdio.
    // There its sessions end with the process, so that no retry follows a restart.
    // Over HTTP, messages on different streams have no order to judge.
    let files = "session.4 dirs.3 perm.2 perm.3 perm.6 rpc.8 diff.1 diff.2";
    let unexercised = [
        (Version::V1, Transport::Stdio, "auth.5".to_owned()),
        (Version::V1, Transport::Ws, "auth.5 mcp.2 mcp.3".to_owned()),
        (Version::V1, Transport::Http, "auth.5 mcp.2 mcp.3 load.2 session.9".to_owned()),
        (Version::V2, Transport::Stdio, "auth.5 retry.2".to_owned()),
        (Version::V2, Transport::Ws, format!("auth.5 mcp.2 mcp.3 {files}")),
        (
            Version::V2,
            Transport::Http,
            format!("auth.5 mcp.2 mcp.3 {files} replay.1 sub.21 version.6"),
        ),
    ];
    for (version, transport, unexercised) in unexercised {
        let (mut agent, options) = limits(version, LONG_LIMIT);
        agent.auth_method = Some("key".to_owned());
        let run = check("none", transport, agent, &Options { strict: true, ..options });
        assert_eq!(
            ids(&run, &[Status::Fail, Status::Blocked]),
            [].into(),
            "v{version} {transport}"
        );
        assert_eq!(run.status, Verdict::Pass);
        let mut seen = ids(&run, &[Status::Unexercised]);
        seen.retain(|id| !Requirement::find(id).unwrap().needs_model);
        assert_eq!(
            seen,
            unexercised.split(' ').map(str::to_owned).collect(),
            "v{version} {transport}"
        );
    }
}

fn every_rule_that_can_fail_or_warn_has_a_fault() {
    let rules = tested_rules(Side::Agent)
        .filter(|rule| rule.level != Level::Note && !crate::model::finds(rule.id));
    assert_eq!(crate::without_fault(rules, faults()), [""; 0]);
}

fn every_rule_that_has_to_be_provoked_has_a_case() {
    let cases = agent_cases();
    let has_case =
        |rule: &&Requirement| cases.iter().any(|case| provokes(&case.rules, rule.version, rule.id));
    let rules =
        tested_rules(Side::Agent).filter(|rule| rule.tested.is_provoked() && !has_case(rule));
    assert_eq!(rules.map(|rule| rule.id).collect::<Vec<_>>(), [""; 0]);
}

/// The tests that are about no single fault.
pub const OTHERS: [(&str, fn()); 3] = [
    (
        "without_a_fault_nothing_is_found_and_next_to_nothing_is_unexercised",
        without_a_fault_nothing_is_found_and_next_to_nothing_is_unexercised,
    ),
    ("every_rule_that_can_fail_or_warn_has_a_fault", every_rule_that_can_fail_or_warn_has_a_fault),
    (
        "every_rule_that_has_to_be_provoked_has_a_case",
        every_rule_that_has_to_be_provoked_has_a_case,
    ),
];
