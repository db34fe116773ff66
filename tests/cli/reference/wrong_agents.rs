//! Each step fails against an agent that does the wrong thing: the real one, behind a proxy that
//! edits its traffic.

use std::sync::Arc;

use interop_contract::Catalogue;
use interop_wire::http::{Method, StatusCode, request, response};
use interop_wire::{
    Connection, Endpoint, Receiver, Recorder, Sender, Server, ServerOptions, Tamper, Transport,
};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use self::Wrong::{Hears, Lingers, RefusesDelete, Says};
use super::{Listening, client, run};
use crate::support::{ACP_RUN, Ran, Scratch};

#[derive(Clone, Copy)]
enum Wrong {
    /// The agent's frames have the second text in place of the first.
    Says(&'static str, &'static str),
    /// The agent acts as if the client's frames did.
    Hears(&'static str, &'static str),
    RefusesDelete,
    /// It does not exit when its input ends.
    Lingers,
}

/// The step, what the agent does wrong, and what the failure must show of it.
#[rustfmt::skip]
const TABLE: &[(&str, Wrong, &str)] = &[
    ("init.initialize", Says(r#""protocolVersion":1"#, r#""protocolVersion":2"#), "2"),
    ("init.agent-capabilities", Says(r#""resume":"#, r#""other":"#), "sessionCapabilities.resume"),
    ("init.client-capabilities", Hears(r#""writeTextFile":true"#, r#""writeTextFile":false"#), "false"),
    ("init.auth-methods", Says(r#""interop-auth""#, r#""other""#), "wanted the method interop-auth"),
    ("init.agent-info", Says("interop-rust-agent", "stranger"), "stranger"),
    ("init.config-boolean", Hears(r#""boolean":{}"#, ""), "wanted session.configOptions.boolean"),
    ("init.refused", Hears(r#""protocolVersion":1"#, r#""protocolVersion":0"#), r#""requested":0"#),
    ("init.refused", Says("interop-rust-agent", "willing"), "got {\"protocolVersion\":1"),
    ("auth.authenticate", Hears(r#""authenticate""#, r#""other""#), "-32601"),
    ("auth.logout", Hears(r#""logout""#, r#""other""#), "-32601"),
    ("auth.logout-capability", Says(r#""logout":{}"#, ""), "auth.logout"),
    ("auth.terminal", Says(r#""type":"terminal","#, ""), "of type terminal"),
    ("session.new", Says(r#""sessionId":"#, r#""sessionId":"","was":"#), r#"got """#),
    ("session.load", Hears("session/load", "session/close"), "-32002"),
    ("session.load-replay", Hears("session/load", "session/resume"), "got []"),
    ("session.load-replay", Says("user_message_chunk", "agent_message_chunk"), "from the user"),
    ("session.resume", Hears(r#""session/resume","params":{"#, r#""session/load","params":{"mcpServers":[],"#), "wanted no update"),
    ("session.list", Says(r#"/list""#, r#"/other""#), "/other"),
    ("session.close", Hears("session/close", "other"), "-32601"),
    ("session.close", Says(r#""cancelled""#, r#""end_turn""#), "end_turn"),
    ("session.close", Says(r#""error":{"#, r#""result":{"stopReason":"end_turn","#), "wanted an error"),
    ("session.delete", Hears(r#""no-such-session""#, "42"), "-32602"),
    ("session.multi", Says("multi B", "multi A"), r#"got ["echo: ","multi A"]"#),
    ("session.multi", Hears("multi B", "#busy"), "-32602"),
    ("session.multi", Says(r#""cancelled""#, r#""end_turn""#), "wanted the first turn to run"),
    ("session.burst", Says("end_turn", "refusal"), "refusal"),
    ("session.fork", Hears("session/fork", "session/resume"), "sessionId"),
    ("update.agent_message_chunk", Says(r#""hello""#, r#""hello!""#), "hello!"),
    ("update.agent_message_chunk", Says("end_turn", "refusal"), "refusal"),
    ("update.user_message_chunk", Says("user_message_chunk", "agent_message_chunk"), "user_message_chunk"),
    ("update.agent_thought_chunk", Says("thinking", "dreaming"), "dreaming"),
    ("update.tool_call", Says(r#""kind":"read""#, r#""kind":"read","status":"failed""#), "failed"),
    ("update.tool_call_update", Says(r#""tool_call","#, r#""tool_call_update","#), "interop tool"),
    ("update.tool_call_update", Says("completed", "failed"), "tool_call_update"),
    ("update.tool_call-name", Says(r#","name":"read_file""#, ""), "read_file"),
    ("update.plan", Says("}]", r#"},{"content":"three","priority":"low","status":"pending"}]"#), "step one"),
    ("update.available_commands_update", Says(r#""hint":"args""#, r#""hint":"other""#), "other"),
    ("update.current_mode_update", Says("currentModeId", "modeId"), "modeId"),
    ("update.config_option_update", Says(r#""currentValue":"model-b""#, r#""currentValue":"model-a""#), "model-a"),
    ("update.session_info_update", Says("interop title", "other"), "other"),
    ("update.usage_update", Says("USD", "EUR"), "EUR"),
    ("update.unknown", Says("after-unknown", "other"), "other"),
    ("stop.max_tokens", Says("max_tokens", "end_turn"), "end_turn"),
    ("stop.refusal", Says("refusal", "declined"), "bad result"),
    ("stop.max_turn_requests", Says("max_turn_requests", "max_tokens"), "max_tokens"),
    ("enum.tool_call", Says("interop_future_status", "failed"), r#""failed""#),
    ("enum.tool_call", Says("interop_future_kind", "read"), r#""read""#),
    ("enum.plan", Says("interop_future_priority", "low"), "low"),
    ("enum.stop", Says("interop_future_stop", "end_turn"), "end_turn"),
    ("enum.audience", Hears(r#""user","interop_future_role""#, ""), r#"["audience: none"]"#),
    ("mode.set", Says("interop-mode-b", "other"), "other"),
    ("mode.set", Hears("interop-mode-b", "other"), "-32602"),
    ("config.on-new", Says(r#""currentValue":"model-a""#, r#""currentValue":"model-b""#), "model-b"),
    ("config.select", Hears("model-b", "model-a"), "model-a"),
    ("config.select", Says(r#"{"configOptions":["#, r#"{"configOptions":[],"was":["#), "got []"),
    ("config.boolean", Hears(r#""value":true"#, r#""value":false"#), "false"),
    ("config.grouped", Says(r#""group":"deep""#, r#""group":"other""#), "effort"),
    ("config.grouped", Hears("effort-high", "effort-medium"), "effort-medium"),
    ("perm.selected", Hears(r#""optionId":"allow""#, r#""optionId":"reject""#), "selected reject"),
    ("perm.selected", Hears("#permission allow", "permission: selected allow"), "got 0"),
    ("perm.cancelled", Says(r#""stopReason":"cancelled""#, r#""stopReason":"end_turn""#), "end_turn"),
    ("perm.cancelled", Hears("#permission hold", "#stop cancelled"), "wanted a permission request"),
    ("fs.write", Says("interop write", "other"), "other"),
    ("fs.read", Hears(r"line3\n", "line3"), "wanted the chunk"),
    ("fs.read-range", Says(r#","limit":1"#, ""), "line3"),
    ("fs.read-missing", Hears(r#""error":{"#, r#""result":{"content":"","#), r#"got [""]"#),
    ("term.run", Says(r#"["hi"]"#, r#"["ho"]"#), "terminal: ho"),
    ("term.kill", Says("terminal/kill", "terminal/other"), "terminal error -32601"),
    ("elicit.form", Hears(r#""name":"interop""#, r#""name":"other""#), "other"),
    ("elicit.complete", Says("elicitation/complete", "elicitation/other"), "elicitation/other"),
    ("cancel.prompt", Says(r#""cancelled""#, r#""end_turn""#), "end_turn"),
    ("cancel.prompt", Hears("#slow", "#stop cancelled"), "wanted a tick"),
    ("cancel.prompt-while-cancelling", Hears("grace=1000", "grace=0"), "wanted error -32600"),
    ("cancel.grace", Hears("#hang", "hello"), "end_turn"),
    ("cancel.max-duration", Hears("#hang", "hello"), "wanted error -32800"),
    ("cancel-request.client", Says(":-32800", ":-32603"), "-32603"),
    ("cancel-request.agent", Hears("read-slow", "read-other"), "-32602"),
    ("cancel-request.unknown", Hears(r#""method":"$/"#, r#""id":null,"method":"$/"#), "-32601"),
    ("ext.agent-request", Says("_interop/ping", "_interop/other"), "ext error -32601"),
    ("ext.agent-notification", Says(r#""n":1"#, r#""n":2"#), r#""n":2"#),
    ("ext.client-request", Says(r#""pong":1"#, r#""pong":2"#), r#""pong":2"#),
    ("ext.client-notification", Hears("_interop/note", "other"), "ext last: none"),
    ("meta.prompt", Says(r#""end_turn","_meta""#, r#""end_turn","was""#), "stopReason"),
    ("meta.prompt", Says(r#"},"_meta""#, r#"},"was""#), "agent_message_chunk"),
    ("meta.permission", Says(r#""m1""#, r#""m2""#), "m2"),
    ("error.method-not-found", Says(":-32601", ":-32603"), "-32603"),
    ("big.prompt-1m", Hears("#len x", "#len "), "len=1048575"),
    ("big.update-1m", Says(r#""x"#, r#"""#), "[1048575]"),
    ("big.prompt-8m", Hears("#len x", "#len "), "len=8388607"),
    ("big.update-8m", Says(r#""x"#, r#"""#), "[8388607]"),
    ("http.reconnect", Hears(r#""session/load""#, r#""other""#), "-32601"),
    ("stdio.eof-exit", Lingers, "no exit on EOF"),
    ("conn.close", RefusesDelete, "HTTP 500"),
];

#[rustfmt::skip]
const V2_TABLE: &[(&str, Wrong, &str)] = &[
    ("init.initialize", Hears(r#""protocolVersion":2"#, r#""protocolVersion":1"#), "wanted protocolVersion 2, got 1"),
    ("init.agent-capabilities", Says(r#""delete":"#, r#""other":"#), "session.delete"),
    ("init.agent-info", Says("interop-rust-agent", "stranger"), "stranger"),
    ("auth.authenticate", Hears("auth/login", "authenticate"), "-32601"),
    ("auth.logout", Says(r#""interop-auth""#, r#""other""#), "other"),
    ("session.new", Says(r#""sessionId":"#, r#""sessionId":"","was":"#), "wanted a sessionId"),
    ("session.resume", Hears(r#"/resume","params":{"#, r#"/resume","params":{"replayFrom":{"type":"start"},"#), "no replay"),
    ("session.resume", Says(r#""state":"idle"}"#, r#""state":"unknown"}"#), "unknown"),
    ("session.resume-replay", Says("replay_complete", "_other"), "wanted one replay_complete"),
    ("session.resume-replay", Says(r#""user_message","messageId":""#, r#""user_message","messageId":"x"#), "the user messages"),
    ("session.resume-replay", Says(r#""agent_message","#, r#""agent_thought","#), "got []"),
    ("session.list", Says(r#"/list""#, r#"/other""#), "/other"),
    ("session.close", Says(r#""cancelled""#, r#""end_turn""#), "end_turn"),
    ("session.delete", Hears(r#""no-such-session""#, "42"), "-32602"),
    ("session.multi", Says("multi B", "multi A"), r#"got ["echo: ","multi A"]"#),
    ("session.multi", Says(r#""cancelled""#, r#""end_turn""#), "wanted the first turn to run"),
    ("prompt.message-id", Says(r#""result":{"messageId":""#, r#""result":{"messageId":"x"#), "wanted the user message"),
    ("prompt.message-id", Hears(r#"/prompt","params":{"#, r#"/prompt","params":{"idempotencyKey":0,"#), "-32602"),
    ("prompt.retry", Hears("idempotencyKey", "other"), "wanted messageId"),
    ("prompt.during-work", Hears("during work", "#refuse"), "-32602"),
    ("state.running", Says(r#""running""#, r#""requires_action""#), "requires_action"),
    ("state.requires-action", Says("requires_action", "running"), r#"got "running""#),
    ("state.requires-action", Says(r#""running""#, r#""requires_action""#), r#"got ["requires_action","idle"]"#),
    ("update.agent_message_chunk", Says(r#""hello""#, r#""hello!""#), "hello!"),
    ("update.agent_thought_chunk", Says("thinking", "dreaming"), "dreaming"),
    ("update.tool_call_update", Says("completed", "failed"), "tool output"),
    ("update.plan", Says("step two", "other"), "step one"),
    ("update.session_info_update", Says("interop title", "other"), "other"),
    ("update.usage_update", Says("USD", "EUR"), "EUR"),
    ("stop.max_tokens", Says("max_tokens\"}}", "end_turn\"}}"), "end_turn"),
    ("stop.refusal", Says(r#","stopReason":"refusal""#, ""), "got null"),
    ("stop.max_turn_requests", Hears("max_turn_requests", "max_tokens"), "max_tokens"),
    ("config.on-new", Says(r#""currentValue":"model-a""#, r#""currentValue":"model-b""#), "model-b"),
    ("config.select", Hears("model-b", "model-a"), "model-a"),
    ("config.boolean", Hears(r#""value":true"#, r#""value":false"#), r#""currentValue":true"#),
    ("perm.selected", Hears(r#""optionId":"allow""#, r#""optionId":"reject""#), "selected reject"),
    ("perm.cancelled", Says(r#""stopReason":"cancelled""#, r#""stopReason":"end_turn""#), "end_turn"),
    ("perm.cancelled", Hears("#permission hold", "#stop cancelled"), "wanted a permission request"),
    ("perm.withdrawn", Says("$/cancel_request", "_other"), "waiting for $/cancel_request"),
    ("elicit.form", Hears(r#""name":"interop""#, r#""name":"other""#), "other"),
    ("cancel.prompt", Says(r#""cancelled""#, r#""end_turn""#), "end_turn"),
    ("cancel.prompt", Hears("#slow", "#stop cancelled"), "wanted a tick"),
    ("ext.agent-request", Says("_interop/ping\",", "_interop/other\","), "ext error -32601"),
    ("ext.agent-notification", Says(r#""n":1"#, r#""n":2"#), r#""n":2"#),
    ("ext.client-request", Says(r#""pong":1"#, r#""pong":2"#), r#""pong":2"#),
    ("ext.client-notification", Hears("_interop/note", "other"), "ext last: none"),
    ("conn.close", RefusesDelete, "HTTP 500"),
];

#[test]
fn every_step_has_a_wrong_agent() {
    let steps = Catalogue::builtin().steps.iter();
    for step in steps.filter(|it| it.only.client.iter().all(|ids| ids.contains(&"rust".into()))) {
        for &version in &step.versions {
            let table = if version == 1 { TABLE } else { V2_TABLE };
            assert!(table.iter().any(|(id, ..)| *id == step.id), "{} in v{version}", step.id);
        }
    }
}

#[tokio::test]
async fn each_step_fails_against_its_wrong_agents() {
    all_fail(TABLE, "1").await;
}

#[tokio::test]
async fn each_v2_step_fails_against_its_wrong_agents() {
    all_fail(V2_TABLE, "2").await;
}

async fn all_fail(table: &'static [(&str, Wrong, &str)], protocol: &'static str) {
    let agent = Listening::start(&[]);
    let upstream = Endpoint::new(&agent.url(Transport::Ws), Default::default()).unwrap();
    // Most of the time goes to waiting for updates that never come.
    let slots = Arc::new(Semaphore::new(16));
    let mut plays = JoinSet::new();
    for &(step, wrong, shown) in table.iter().rev() {
        let (upstream, slots) = (upstream.clone(), slots.clone());
        plays.spawn(async move {
            let _slot = slots.acquire().await;
            let ran = play(step, protocol, wrong, &upstream).await;
            let line =
                ran.stdout.lines().find(|line| line.starts_with(&format!("STEP {step} FAIL")));
            let detail = line.and_then(|line| line.split_once(" -> ")).unwrap_or_default().1;
            (!detail.contains(shown)).then(|| format!("{step} should show {shown:?}: {ran:?}"))
        });
    }
    let surprises: Vec<_> = plays.join_all().await.into_iter().flatten().collect();
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

async fn play(step: &str, protocol: &str, wrong: Wrong, upstream: &Endpoint) -> Ran {
    if let Lingers = wrong {
        let scratch = Scratch::new();
        let agent = scratch.script("agent", &format!("'{ACP_RUN}' agent; sleep 600"));
        return run(client(Transport::Stdio, &format!("'{}'", agent.display()), step)).await;
    }
    let needs_http = matches!(step, "http.reconnect" | "conn.close");
    let transport = if needs_http { Transport::Http } else { Transport::Ws };
    let options = ServerOptions { tamper: Some(Arc::new(wrong)), ..Default::default() };
    let mut proxy = Server::bind(0, options).unwrap();
    let mut command = client(transport, &proxy.url(transport), step);
    command.args(["--protocol", protocol]);
    let proxying = async {
        loop {
            let client = proxy.accept().await;
            let agent = upstream.connect(&Recorder::default()).await.unwrap();
            tokio::spawn(wrong.bridge(client, agent));
        }
    };
    tokio::select! { ran = run(command) => ran, never = proxying => never }
}

impl Wrong {
    async fn bridge(self, mut client: Connection, mut agent: Connection) {
        let (heard, said) = match self {
            Hears(from, to) => (Some((from, to)), None),
            Says(from, to) => (None, Some((from, to))),
            _ => (None, None),
        };
        tokio::select! {
            () = forward(&mut client.receiver, &agent.sender, heard) => {}
            () = forward(&mut agent.receiver, &client.sender, said) => {}
        }
        let _ = client.close().await;
    }
}

async fn forward(from: &mut Receiver, to: &Sender, edit: Option<(&str, &str)>) {
    while let Some(frame) = from.recv().await {
        let text = std::str::from_utf8(&frame.bytes).unwrap();
        let text = edit.map_or(text.to_owned(), |(old, new)| text.replacen(old, new, 1));
        let _ = to.send(text).await;
    }
}

impl Tamper for Wrong {
    fn response(&self, request: &request::Parts, response: &mut response::Parts) {
        if matches!(self, RefusesDelete) && request.method == Method::DELETE {
            response.status = StatusCode::INTERNAL_SERVER_ERROR;
        }
    }
}
