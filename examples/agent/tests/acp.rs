//! How a project checks its agent or its client from `cargo test`.

use interop_check::{AgentCheck, ClientCheck, Options, assert_agent, assert_client};

const AGENT: &str = env!("CARGO_BIN_EXE_echo-agent");
const CLIENT: &str = env!("CARGO_BIN_EXE_hello-client");

#[test]
fn the_agent_speaks_acp() {
    let mut agent = AgentCheck::command([AGENT]);
    agent.scenarios.push("tests/scenarios".into());
    assert_agent(&agent, &Options::default());
}

#[test]
fn the_client_speaks_acp() {
    assert_client(&ClientCheck::command([CLIENT, "{agent}"]), &Options::default());
}

/// The echo agent does not validate its parameters, which is only a warning unless `strict` is set.
#[test]
#[should_panic(expected = "FAIL rpc.11")]
fn a_failure_shows_the_findings() {
    let options = Options { only: vec!["rpc.11".into()], strict: true, ..Options::default() };
    assert_agent(&AgentCheck::command([AGENT]), &options);
}
