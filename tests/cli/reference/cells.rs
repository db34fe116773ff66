//! The pair passes the whole catalogue with itself.

use interop_contract::{Catalogue, Profile, Step};
use interop_wire::Transport;

use super::{Listening, client};
use crate::support::{ACP_RUN, Ran};

/// Plays the steps, requires every line that a cell would, and returns the agent's lines.
fn passes(transport: Transport, steps: &[&Step], env: &[(&str, &str)], flags: &[&str]) -> String {
    let server = (transport != Transport::Stdio).then(|| Listening::start(env));
    let agent =
        server.as_ref().map_or(format!("'{ACP_RUN}' agent"), |server| server.url(transport));
    let ids: Vec<_> = steps.iter().map(|step| step.id.as_str()).collect();
    let ran = Ran::of(client(transport, &agent, &ids.join(",")).args(flags).envs(env.to_vec()));
    ran.exits(0).never_says(" FAIL ").says(&format!("RESULT pass={} fail=0 ", ids.len()));

    let log = server.map_or(ran.stdout, |server| server.log());
    assert!(!log.contains(" FAIL "), "{log}");
    for step in steps.iter().filter(|step| step.pass.agent.is_some()) {
        assert!(log.contains(&format!("STEP agent.{} PASS", step.id)), "{}: {log}", step.id);
    }
    log
}

fn catalogue(transport: Transport) -> Vec<&'static Step> {
    let steps = Catalogue::builtin().steps.iter();
    let steps = steps.filter(|step| Profile::Stable.plays(step) || Profile::Unstable.plays(step));
    steps.filter(|step| step.applies("rust", "rust", transport)).collect()
}

#[test]
fn stdio() {
    passes(Transport::Stdio, &catalogue(Transport::Stdio), &[], &[]);
}

#[test]
fn http() {
    let log = passes(Transport::Http, &catalogue(Transport::Http), &[], &[]);
    assert!(log.contains("[http] DELETE /acp HTTP/1.1 -> 202"));
}

#[test]
fn http2() {
    let log = passes(Transport::Http, &catalogue(Transport::Http), &[], &["--http2"]);
    assert!(log.contains("[http] POST /acp HTTP/2.0 -> 200") && !log.contains("HTTP/1.1"));
}

#[test]
fn websocket() {
    let log = passes(Transport::Ws, &catalogue(Transport::Ws), &[], &[]);
    assert!(log.contains("[http] GET /acp HTTP/1.1 -> 101"));
}

#[test]
fn v2_on_every_transport() {
    let steps = Catalogue::builtin().steps.iter();
    let steps: Vec<_> = steps.filter_map(|step| step.in_version(2)).collect();
    for transport in Transport::ALL {
        passes(transport, &Vec::from_iter(&steps), &[], &["--protocol", "2"]);
    }
}

#[test]
fn a_client_of_both_versions_speaks_the_one_that_the_agent_picks() {
    for (agent, step, picked) in [("1", "fs.read", 1), ("all", "prompt.retry", 2)] {
        let agent = format!("'{ACP_RUN}' agent --protocol {agent}");
        let mut client = client(Transport::Stdio, &agent, &format!("init.initialize,{step}"));
        let ran = Ran::of(client.args(["--protocol", "all"]));
        ran.says(&format!("-> protocolVersion={picked} ")).says("RESULT pass=2 fail=0 ");
    }
}

#[test]
fn the_turn_policies_hold_when_their_variables_are_set() {
    let steps = Catalogue::builtin().steps.iter();
    let steps: Vec<_> = steps.filter(|step| step.only.agent.is_some()).collect();
    assert_eq!(steps.len(), 3);
    // The prompt that must be refused has this long to arrive, and the limit must be over 7 s.
    let env = [("INTEROP_CANCEL_GRACE_MS", "1000"), ("INTEROP_MAX_PROMPT_MS", "7100")];
    std::thread::scope(|scope| {
        for transport in Transport::ALL {
            for steps in steps.chunks(2) {
                scope.spawn(move || passes(transport, steps, &env, &[]));
            }
        }
    });
}
