//! The agent in ACP v2, and how it chooses a version.

use interop_wire::{Endpoint, Recorder, Transport};
use serde_json::{Value, json};

use super::agent::{on_stdio, prompt, with_flags};
use super::{Listening, Script};
use crate::support::{ACP_RUN, Scratch};

fn hello(version: impl Into<Value>) -> Value {
    let capabilities = json!({"elicitation": {"form": {}, "url": {}}});
    let info = json!({"name": "test", "version": "1"});
    json!({"protocolVersion": version.into(), "info": info, "capabilities": capabilities})
}

async fn connect(agent: &Listening, transport: Transport) -> Script {
    let endpoint = Endpoint::new(&agent.url(transport), Default::default()).unwrap();
    Script::new(endpoint.connect(&Recorder::default()).await.unwrap())
}

/// Initializes, and returns the id of a new session.
async fn begin(client: &mut Script) -> Value {
    client.result("initialize", hello(2)).await;
    new_session(client).await
}

async fn new_session(client: &mut Script) -> Value {
    client.result("session/new", json!({"cwd": "/"})).await["sessionId"].take()
}

fn keyed(session: &Value, text: &str, key: impl Into<Value>) -> Value {
    let mut params = prompt(session, text);
    params["idempotencyKey"] = key.into();
    params
}

fn replaying(session: &Value) -> Value {
    json!({"sessionId": session, "cwd": "/", "replayFrom": {"type": "start"}})
}

/// A message in a few words.
fn gist(message: &Value) -> String {
    let update = &message["params"]["update"];
    let words = match (&message["method"], &update["sessionUpdate"]) {
        (Value::Null, _) => {
            vec![&message["id"], &message["result"]["messageId"], &message["error"]["code"]]
        }
        (method, Value::Null) => vec![method],
        (_, kind) if kind == "state_update" => vec![&update["state"], &update["stopReason"]],
        (_, kind) if kind == "agent_message_chunk" => vec![&update["content"]["text"]],
        (_, kind) => vec![kind, &update["messageId"], &update["toolCallId"], &update["status"]],
    };
    let words = words.into_iter().filter(|word| !word.is_null());
    let words = words.map(|word| word.as_str().map_or_else(|| word.to_string(), String::from));
    words.collect::<Vec<_>>().join(" ")
}

impl Script {
    async fn ask(&self, id: &str, method: &str, params: Value) {
        self.send(json!({"id": id, "method": method, "params": params})).await;
    }

    async fn cancel(&self, session: &Value) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": session}})).await;
    }

    /// What comes up to a message whose gist starts with `last`. With a reply, requests get it.
    async fn until(&mut self, last: &str) -> Vec<String> {
        let mut seen: Vec<String> = Vec::new();
        while !seen.last().is_some_and(|gist| gist.starts_with(last)) {
            let message = self.next().await.expect("the agent closed");
            if message["method"].is_string() && !message["id"].is_null() && !self.reply.is_null() {
                self.send(json!({"id": message["id"], "result": self.reply["result"]})).await;
            }
            seen.push(gist(&message));
        }
        seen
    }

    async fn turn(&mut self, session: &Value, text: &str) -> Vec<String> {
        self.ask("p", "session/prompt", prompt(session, text)).await;
        self.until("idle").await
    }
}

#[tokio::test]
async fn it_chooses_the_highest_version_that_is_asked_for_until_another_request_comes() {
    let mut client = on_stdio();
    let refusal = client.call("initialize", hello(0)).await["error"].take();
    assert_eq!(refusal["code"], -32022);
    assert_eq!(refusal["data"], json!({"requested": 0, "supported": [1, 2]}));
    for params in [hello("2"), hello(-1), hello(65536), json!({}), json!({"protocolVersion": 2})] {
        assert_eq!(client.error_code("initialize", params.clone()).await, -32602, "{params}");
    }
    client.send(json!({"id": null, "method": "initialize", "params": hello(2)})).await;
    assert_eq!(gist(&client.response().await), "-32600");
    assert_eq!(client.error_code("session/new", json!({"cwd": "/"})).await, -32600);

    let newer = json!({"protocolVersion": 65535, "capabilities": 42});
    for (params, version) in [(newer, 2), (hello(1), 1), (hello(2), 2)] {
        let result = client.result("initialize", params).await;
        assert_eq!(result["protocolVersion"], version);
        assert_eq!(result["info"].is_object(), version == 2);
    }
    assert_eq!(client.error_code("initialize", hello(0)).await, -32022);
    assert_eq!(client.result("auth/logout", json!({})).await, json!({}));
    for version in [1, 2] {
        assert_eq!(client.error_code("initialize", hello(version)).await, -32600);
    }
}

#[tokio::test]
async fn a_flag_limits_it_to_one_version() {
    let mut client = with_flags(&["--protocol", "1"]);
    for version in [0, 2, 65535] {
        assert_eq!(client.result("initialize", hello(version)).await["protocolVersion"], 1);
    }
    let mut client = with_flags(&["--protocol", "2"]);
    let refusal = client.call("initialize", hello(1)).await["error"].take();
    assert_eq!(refusal["data"], json!({"requested": 1, "supported": [2]}));
    assert_eq!(client.result("initialize", hello(2)).await["protocolVersion"], 2);
}

#[tokio::test]
async fn a_session_keeps_its_history_from_one_version_to_the_other() {
    let agent = Listening::start(&[]);
    let mut new = connect(&agent, Transport::Ws).await;
    let session = begin(&mut new).await;
    new.turn(&session, "#len x").await;

    let mut old = connect(&agent, Transport::Ws).await;
    old.result("initialize", hello(1)).await;
    old.ask("load", "session/load", json!({"sessionId": session, "cwd": "/", "mcpServers": []}))
        .await;
    assert_eq!(old.until("load").await, ["user_message_chunk", "load"]);
    old.result("session/prompt", prompt(&session, "hi")).await;
    assert_eq!(old.error_code("initialize", hello(2)).await, -32600);

    new.ask("r", "session/resume", replaying(&session)).await;
    assert_eq!(
        new.until("replay_complete").await[..3],
        ["user_message user-2", "user_message user-3", "agent_message agent-3"]
    );
}

#[tokio::test]
async fn every_directive_keeps_the_rules() {
    let scratch = Scratch::new();
    let transcript = scratch.path().join("v2.jsonl");
    let mut client = with_flags(&["--transcript", transcript.to_str().unwrap()]);
    let session = begin(&mut client).await;
    let emitted = "user_message_chunk agent_thought_chunk tool_call tool_call_update plan \
        available_commands_update config_option_update session_info_update usage_update unknown";
    let emitted = emitted.split(' ').map(|kind| format!("#emit {kind}")).collect::<Vec<_>>();
    let unknown = ["#enum tool_call", "#enum plan", "#enum stop", "#enum audience"];
    let others = ["#config grouped", "#stop error", "#meta", "#stream 3", "#ext notify _x", "hi"];
    for (texts, result) in [
        (emitted.iter().map(String::as_str).chain(unknown).chain(others).collect(), json!({})),
        (
            vec!["#permission allow meta"],
            json!({"outcome": {"outcome": "selected", "optionId": "allow"}}),
        ),
        (vec!["#elicit form"], json!({"action": "accept", "content": {"name": "interop"}})),
        (vec!["#elicit url"], json!({"action": "accept"})),
    ] {
        client.reply = json!({"result": result});
        for text in texts {
            client.turn(&session, text).await;
        }
    }
    let resumed = client.result("session/resume", replaying(&session)).await;
    assert_eq!(resumed["availableCommands"][0]["name"], "interop");
    client.connection.sender.finish();
    client.connection.link.exited().await.unwrap();
    scratch.run(&["lint", "--strict", "v2.jsonl"]).exits(0).never_says("DECLARED");
}

#[tokio::test]
async fn bad_requests_are_refused_and_insert_nothing() {
    let mut client = on_stdio();
    let session = begin(&mut client).await;
    let blocks = |blocks: Value| json!({"sessionId": session, "prompt": blocks});
    let servers = |servers: Value| json!({"cwd": "/", "mcpServers": servers});
    let server = json!({"type": "stdio", "name": "twice", "command": "/bin/true"});
    let from = |cursor: Value| json!({"sessionId": session, "cwd": "/", "replayFrom": cursor});
    let option = json!({"sessionId": session, "configId": "model", "type": "id", "value": "x"});
    for (method, params) in [
        ("session/prompt", blocks(json!([]))),
        ("session/prompt", blocks(json!([{"type": "_x"}]))),
        ("session/prompt", blocks(json!([{"type": "text"}]))),
        ("session/prompt", blocks(json!([{"type": "audio", "data": "", "mimeType": "audio/wav"}]))),
        ("session/prompt", keyed(&session, "hi", "")),
        ("session/prompt", keyed(&session, "hi", "k".repeat(256))),
        ("session/prompt", keyed(&session, "hi", 42)),
        ("session/prompt", prompt(&session, "#stop never")),
        ("session/prompt", prompt(&session, "#emit current_mode_update")),
        ("session/prompt", prompt(&session, "#big 99999999999")),
        ("session/new", json!({"cwd": "relative"})),
        ("session/new", json!({"cwd": "/", "additionalDirectories": ["relative"]})),
        (
            "session/new",
            servers(json!([{"type": "sse", "name": "s", "url": "http://127.0.0.1:1"}])),
        ),
        ("session/new", servers(json!([server, server]))),
        ("session/resume", from(json!({"type": "_x"}))),
        ("session/resume", from(json!("start"))),
        ("session/list", json!({"cursor": "made-up"})),
        ("session/list", json!({"cwd": "relative"})),
        ("session/set_config_option", option),
        ("tool_call/cancel", json!({"sessionId": session, "toolCallId": "none"})),
        ("auth/login", json!({"methodId": "other"})),
    ] {
        assert_eq!(client.error_code(method, params.clone()).await, -32602, "{params}");
    }
    assert_eq!(client.error_code("session/prompt", prompt(&json!("gone"), "hi")).await, -32002);
    assert_eq!(client.error_code("session/load", replaying(&session)).await, -32601);
    let request = json!({"jsonrpc": "2.0", "id": null, "method": "session/prompt",
        "params": prompt(&session, "hi")});
    for frame in [json!([request]), request] {
        client.connection.sender.send(frame.to_string()).await.unwrap();
        assert_eq!(gist(&client.response().await), "-32600");
    }
    assert_eq!(client.notifications, [] as [Value; 0]);
}

#[tokio::test]
async fn a_turn_and_its_replay_have_the_same_ids_on_every_transport() {
    let agents = [Listening::start(&[]), Listening::start(&[])];
    let http = connect(&agents[0], Transport::Http).await;
    let ws = connect(&agents[1], Transport::Ws).await;
    for mut client in [on_stdio(), http, ws] {
        let session = begin(&mut client).await;
        assert_eq!(
            client.turn(&session, "hi").await,
            ["user_message user-2", "running", "p user-2", "echo: ", "hi", "idle end_turn"]
        );
        client.result("session/close", json!({"sessionId": session})).await;
        client.ask("r", "session/resume", replaying(&session)).await;
        let history = ["user_message user-2", "agent_message agent-2", "replay_complete"];
        assert_eq!(client.until("replay_complete").await, history);
        assert_eq!(client.until("r").await, ["session_info_update", "idle", "r"]);
    }
}

#[tokio::test]
async fn prompts_during_work_are_held_in_order_and_a_retry_inserts_nothing() {
    let mut client = on_stdio();
    let session = begin(&mut client).await;
    client.ask("a", "session/prompt", prompt(&session, "#ext request _interop/ping")).await;
    client.until("a").await;
    let request = client.next().await.unwrap();
    client.ask("b", "session/prompt", keyed(&session, "#len x", "key")).await;
    client.ask("gone", "session/prompt", prompt(&session, "withdrawn")).await;
    client.ask("c", "session/prompt", prompt(&session, "last")).await;
    client.ask("b again", "session/prompt", keyed(&session, "other", "key")).await;
    client.send(json!({"method": "$/cancel_request", "params": {"requestId": "gone"}})).await;
    assert_eq!(client.until("gone").await, ["gone -32800"]);

    client.send(json!({"id": request["id"], "result": 1})).await;
    assert_eq!(client.until("idle").await, ["ext: 1", "idle end_turn"]);
    assert_eq!(
        client.until("idle").await,
        ["user_message user-3", "running", "b user-3", "b again user-3", "len=1", "idle end_turn"]
    );
    assert_eq!(client.until("idle").await[2..], ["c user-4", "echo: ", "last", "idle end_turn"]);
    client.ask("late", "session/prompt", keyed(&session, "other", "key")).await;
    assert_eq!(client.until("late").await, ["late user-3"]);
}

#[tokio::test]
async fn cancel_close_and_delete_withdraw_the_permission_and_refuse_held_prompts() {
    for method in ["session/cancel", "session/close", "session/delete"] {
        let mut client = on_stdio();
        let session = begin(&mut client).await;
        client.ask("p", "session/prompt", prompt(&session, "#permission allow")).await;
        assert_eq!(
            client.until("session/request_permission").await[3..5],
            ["tool_call_update perm-1 pending", "requires_action"]
        );
        client.ask("held", "session/prompt", prompt(&session, "never")).await;
        match method {
            "session/cancel" => client.cancel(&session).await,
            _ => client.ask("end", method, json!({"sessionId": session})).await,
        }
        assert_eq!(
            client.until("idle").await,
            [
                "held -32800",
                "$/cancel_request",
                "tool_call_update perm-1 cancelled",
                "idle cancelled"
            ],
            "{method}"
        );
    }
}

#[tokio::test]
async fn a_prompt_after_a_cancel_waits_for_the_cancelled_work() {
    let mut client = on_stdio();
    let session = begin(&mut client).await;
    client.ask("a", "session/prompt", prompt(&session, "#slow grace=300")).await;
    client.cancel(&session).await;
    client.ask("b", "session/prompt", prompt(&session, "next")).await;
    assert_eq!(client.until("idle").await.last().unwrap(), "idle cancelled");
    assert_eq!(client.until("idle").await[2..], ["b user-3", "echo: ", "next", "idle end_turn"]);
}

#[tokio::test]
async fn only_the_offered_approval_completes_a_tool_call() {
    let mut client = on_stdio();
    let session = begin(&mut client).await;
    for (option, settled) in [("allow", "perm-1 completed"), ("made-up", "perm-1-2 failed")] {
        client.reply = json!({"result": {"outcome": {"outcome": "selected", "optionId": option}}});
        let said = format!("permission: selected {option}");
        assert_eq!(
            client.turn(&session, "#permission allow").await[6..],
            ["running", &format!("tool_call_update {settled}"), &said, "idle end_turn"]
        );
    }
}

#[tokio::test]
async fn files_and_terminals_are_missing_capabilities() {
    let mut client = on_stdio();
    let session = begin(&mut client).await;
    for (text, what) in [
        ("#fs read /a", "fs read"),
        ("#fs write /a b", "fs write"),
        ("#terminal run x", "terminal"),
    ] {
        let said = format!("{what} error capability");
        assert_eq!(client.turn(&session, text).await[3..], [&said, "idle end_turn"]);
    }
}

#[tokio::test]
async fn a_client_that_resumes_during_work_sees_its_end() {
    let agent = Listening::start(&[]);
    let mut first = connect(&agent, Transport::Ws).await;
    let session = begin(&mut first).await;
    first.ask("p", "session/prompt", prompt(&session, "#hang")).await;
    first.until("p").await;

    let mut second = connect(&agent, Transport::Ws).await;
    second.result("initialize", hello(2)).await;
    second.ask("resumed", "session/resume", json!({"sessionId": session, "cwd": "/"})).await;
    assert_eq!(second.until("resumed").await, ["session_info_update", "running", "resumed"]);
    second.cancel(&session).await;
    for client in [&mut first, &mut second] {
        assert_eq!(client.until("idle").await, ["idle cancelled"]);
    }
}

#[tokio::test]
async fn the_list_starts_with_the_session_that_was_last_active() {
    let mut client = on_stdio();
    let mut sessions = vec![begin(&mut client).await];
    for _ in 0..104 {
        sessions.insert(0, new_session(&mut client).await);
    }
    sessions.rotate_right(1);
    client.turn(&sessions[0], "hi").await;
    let first = client.result("session/list", json!({})).await;
    let second = client.result("session/list", json!({"cursor": first["nextCursor"]})).await;
    let listed =
        [&first, &second].into_iter().flat_map(|page| page["sessions"].as_array().unwrap());
    assert_eq!(listed.map(|info| info["sessionId"].clone()).collect::<Vec<_>>(), sessions);
    assert_eq!(second.get("nextCursor"), None);
}

#[tokio::test]
async fn held_prompts_are_answered_when_the_input_ends() {
    let mut client = on_stdio();
    let session = begin(&mut client).await;
    for id in ["a", "b"] {
        client.ask(id, "session/prompt", prompt(&session, "#hang")).await;
    }
    client.connection.sender.finish();
    for id in ["a", "b"] {
        assert_eq!(client.response().await["id"], id);
    }
    assert_eq!(client.connection.link.exited().await.unwrap().code, Some(0));
}

#[test]
fn it_passes_the_strict_check_on_every_transport() {
    let agent = Listening::start(&[]);
    let (http, ws) = (agent.url(Transport::Http), agent.url(Transport::Ws));
    let check = ["check", "agent", "--protocol", "2", "--strict", "--long-prompt", "#slow"];
    for way in [&["--", ACP_RUN, "agent"][..], &["--url", &http], &["--url", &ws]] {
        Scratch::new().run(&[&check, way].concat()).exits(0).says("(v2)");
    }
}
