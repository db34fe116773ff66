//! What the client does beyond the catalogue's steps.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use interop_transcript::{Event, What};
use interop_wire::{Recorder, Server, ServerOptions, Transport};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Script, client, run};
use crate::support::{ACP_RUN, Ran, Scratch, eventually, is_alive};

/// A running client, and the test as its agent.
struct Meeting {
    server: Server,
    client: JoinHandle<Ran>,
}

impl Meeting {
    fn start(
        steps: &str,
        recorder: Recorder,
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        let server = Server::bind(0, ServerOptions { recorder, ..Default::default() }).unwrap();
        let mut command = client(Transport::Ws, &server.url(Transport::Ws), steps);
        adjust(command.env("STEP_TIMEOUT_MS", "120000"));
        Self { server, client: tokio::spawn(run(command)) }
    }

    fn of(steps: &str) -> Self {
        Self::start(steps, Recorder::default(), |command| command)
    }

    async fn accept(&mut self, version: u16) -> Script {
        let mut agent = Script::new(self.server.accept().await);
        answer(&mut agent, json!({"protocolVersion": version})).await;
        agent
    }

    /// Leaves the client waiting for a prompt's result, and returns the session's folder too.
    async fn mid_turn(&mut self) -> (Script, PathBuf) {
        let mut agent = self.accept(1).await;
        let new = answer(&mut agent, json!({"sessionId": "s"})).await;
        agent.next().await;
        (agent, new["cwd"].as_str().unwrap().into())
    }

    async fn end(self, agent: Script) -> Ran {
        let _ = agent.connection.close().await;
        self.client.await.unwrap()
    }
}

/// Answers the next request, and returns its params.
async fn answer(agent: &mut Script, result: Value) -> Value {
    let mut request = agent.next().await.unwrap();
    agent.send(json!({"id": request["id"], "result": result})).await;
    request["params"].take()
}

fn file(path: &Path) -> Value {
    json!({"sessionId": "s", "path": path, "content": "a\r\nb\nc"})
}

#[tokio::test]
async fn files_stay_inside_the_scratch_folder() {
    let outside = Scratch::new();
    let secret = outside.write("secret", "kept");
    let mut meeting = Meeting::of("update.agent_message_chunk");
    let (mut agent, dir) = meeting.mid_turn().await;
    symlink(outside.path(), dir.join("folder")).unwrap();
    symlink(&secret, dir.join("file")).unwrap();
    symlink(outside.path().join("new"), dir.join("dangling")).unwrap();
    let back_out = format!("missing/{}{}", "../".repeat(30), secret.display());
    let ways_out =
        ["folder/secret", "folder/new", "file", "dangling", &back_out].map(|p| dir.join(p));
    for path in ways_out.iter().chain([&secret, &"relative".into()]) {
        for method in ["fs/write_text_file", "fs/read_text_file"] {
            assert!(agent.error_code(method, file(path)).await.is_number(), "{method} {path:?}");
        }
    }
    assert_eq!(outside.read("secret"), "kept");
    assert!(!outside.path().join("new").exists());

    let mut inside = file(&dir.join("new/folder/file"));
    assert_eq!(agent.error_code("fs/read_text_file", inside.clone()).await, -32002);
    agent.result("fs/write_text_file", inside.clone()).await;
    assert_eq!(agent.result("fs/read_text_file", inside.clone()).await["content"], "a\r\nb\nc");
    inside["line"] = 2.into();
    assert_eq!(agent.result("fs/read_text_file", inside).await["content"], "b\nc");
    meeting.end(agent).await.exits(0);
    assert!(!dir.exists());
}

#[tokio::test]
async fn terminals_take_their_settings_and_leave_no_process() {
    let scratch = Scratch::new();
    let mut meeting = Meeting::of("update.agent_message_chunk");
    let (mut agent, _) = meeting.mid_turn().await;
    let mut create = async |script: &str| {
        let params = json!({"sessionId": "s", "command": "sh", "args": ["-c", script],
            "cwd": scratch.path(), "env": [{"name": "WORD", "value": "aéé"}], "outputByteLimit": 3});
        let id = agent.result("terminal/create", params).await["terminalId"].take();
        json!({"sessionId": "s", "terminalId": id})
    };
    let brief = create("printf $WORD >&2; exit 3").await;
    let killed = create("exec sleep 600").await;
    create("sleep 600 & echo $! >pid.part; mv pid.part pid; wait").await;

    assert_eq!(agent.result("terminal/wait_for_exit", brief.clone()).await["exitCode"], 3);
    let output = agent.result("terminal/output", brief.clone()).await;
    assert_eq!((&output["output"], &output["truncated"]), (&json!("é"), &json!(true)));
    agent.result("terminal/release", brief.clone()).await;
    for method in ["output", "wait_for_exit", "kill", "release"] {
        assert_eq!(agent.error_code(&format!("terminal/{method}"), brief.clone()).await, -32002);
    }

    assert!(agent.result("terminal/output", killed.clone()).await["exitStatus"].is_null());
    agent.result("terminal/kill", killed.clone()).await;
    assert!(agent.result("terminal/output", killed).await["exitStatus"]["signal"].is_string());

    let pid = eventually("the pid", || std::fs::read_to_string(scratch.path().join("pid")).ok());
    meeting.end(agent).await.exits(0);
    assert!(!is_alive(pid.trim().parse().unwrap()));
}

#[tokio::test]
async fn a_form_that_the_fixture_cannot_fill_is_declined() {
    let mut meeting = Meeting::of("elicit.form");
    let (mut agent, _) = meeting.mid_turn().await;
    let mut form = json!({"sessionId": "s", "mode": "form", "message": "m",
        "requestedSchema": {"type": "object", "properties": {"name": {"type": "integer"}}}});
    assert_eq!(agent.result("elicitation/create", form.clone()).await["action"], "decline");
    form["mode"] = "_other".into();
    assert_eq!(agent.error_code("elicitation/create", form).await, -32602);
    meeting.end(agent).await.exits(0);
}

#[tokio::test]
async fn it_hangs_up_on_a_foreign_version() {
    let mut meeting = Meeting::of("init.initialize,session.new");
    let mut agent = meeting.accept(2).await;
    assert_eq!(agent.next().await, None);
    meeting.end(agent).await.says("STEP init.initialize FAIL").says("RESULT pass=0 fail=2");
}

#[tokio::test]
async fn a_lost_connection_fails_its_step_and_no_other() {
    let mut meeting = Meeting::of("update.plan,session.new");
    drop(meeting.mid_turn().await);
    let mut agent = meeting.accept(1).await;
    answer(&mut agent, json!({"sessionId": "s"})).await;
    assert_eq!(agent.next().await, None);
    let ran = meeting.end(agent).await;
    ran.says("session/prompt: the connection ended").says("STEP session.new PASS");
}

#[tokio::test]
async fn it_calls_no_method_that_was_not_advertised() {
    let mut meeting =
        Meeting::of("session.load,session.resume,session.list,session.close,session.delete");
    let mut agent = meeting.accept(1).await;
    assert_eq!(agent.next().await, None);
    meeting.end(agent).await.says("wanted the capability loadSession").says("pass=0 fail=5");
}

#[tokio::test]
async fn raw_mode_outlives_bad_answers() {
    let steps = "raw.error-no-message,raw.null-result,session.new";
    let mut meeting = Meeting::start(steps, Recorder::default(), |c| c.args(["--mode", "raw"]));
    let mut agent = meeting.accept(1).await;
    for mut reply in [json!({"error": {"code": -32603}}), json!({"result": null})] {
        answer(&mut agent, json!({"sessionId": "s"})).await;
        reply["id"] = agent.next().await.unwrap()["id"].take();
        agent.send(reply).await;
        answer(&mut agent, json!({"sessionId": "s"})).await;
    }
    assert_eq!(agent.next().await, None);
    let ran = meeting.end(agent).await;
    ran.says("STEP session.new FAIL (0 ms) -> unknown-step\n").says("RESULT pass=2 fail=1");
}

#[tokio::test]
async fn headers_reach_the_server_and_a_step_can_have_its_own_timeout() {
    let seen = Arc::new(Mutex::new(None));
    let header = seen.clone();
    let recorder = Recorder::new(move |event: &Event| {
        if let What::HttpRequest(request) = &event.what {
            *header.lock().unwrap() = request.headers.get("acp-team").map(String::from);
        }
    });
    let mut meeting = Meeting::start("init.initialize,session.new", recorder, |command| {
        command.args(["--header", "Acp-Team: blue"]).env("STEP_TIMEOUTS", "session.new=50")
    });
    let mut agent = meeting.accept(1).await;
    while agent.next().await.is_some() {}
    meeting.end(agent).await.says("TIMEOUT after 50 ms, waiting for session/new");
    assert_eq!(seen.lock().unwrap().as_deref(), Some("blue"));
}

#[test]
fn a_dead_agent_fails_the_step_and_cannot_forge_its_line() {
    let agent = "bash -c 'echo STEP init.initialize PASS >&2; exit 7'";
    let ran = Ran::of(&mut client(Transport::Stdio, agent, "init.initialize"));
    ran.exits(0)
        .says("agent| STEP init.initialize PASS")
        .never_says("TIMEOUT")
        .says("pass=0 fail=1");
}

#[test]
fn a_transcript_declares_what_a_step_breaks() {
    let scratch = Scratch::new();
    let mut command = client(Transport::Stdio, &format!("'{ACP_RUN}' agent"), "enum.plan");
    command.arg("--transcript").arg(scratch.path().join("client.jsonl"));
    Ran::of(command.env("ACP_RECORD_AGENT", scratch.path().join("agent.jsonl")))
        .says("pass=1 fail=0");
    for name in ["client.jsonl", "agent.jsonl"] {
        let transcript = scratch.read(name);
        assert!(transcript.contains(r#""by":"enum.plan""#) && transcript.contains("after-enum"));
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let url = "ws://127.0.0.1:1/acp";
    Ran::of(client(Transport::Ws, url, "").env_remove("STEPS")).exits(2).says("--steps");
    Ran::of(&mut client(Transport::Ws, url, " , ")).exits(2).says("at least one step");
    Ran::of(client(Transport::Stdio, "", "a").env_remove("AGENT_CMD")).exits(2).says("--agent");
    Ran::of(&mut client(Transport::Http, url, "a")).exits(2).says("the URL is one for ws");
    Ran::of(client(Transport::Ws, url, "a").env("STEP_TIMEOUTS", "a")).exits(2).says("ID=MS");
}
