//! `acp-run mock-model` by itself.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::run;
use crate::support::{REPO, Ran, Scratch};

#[test]
fn it_plays_the_users_scripts_and_logs_each_request() {
    let scratch = Scratch::new();
    scratch.write("s.json", r#"{"mine": [{"count": {"word": "w", "times": 7}}]}"#);
    let args = ["mock-model", "--scripts", "s.json", "--unmarked", "mine"];
    let mut mock = scratch.acp_run(&args).spawn().unwrap();
    let ready = BufReader::new(mock.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = ready.replace("READY ", "http://127.0.0.1:") + "/v1";
    let env = [("OPENAI_BASE_URL", &*url), ("OPENAI_API_KEY", "any")];
    let ran = run(&scratch, &["live", "--preset", "openai", "--auth", "key"], "", &env);
    mock.kill().unwrap();
    // The pieces, the agent's commands, and its usage.
    ran.exits(0).says("updates_total=9 ").says("then end_turn");
    Ran::wait(mock)
        .says("POST /v1/chat/completions: mine, after 0 tool results")
        .says("found these tools: shell: run_shell, read: read_file, write: write_file");
}

#[test]
#[ignore = "needs python3, and installs the clients from PyPI"]
fn the_official_python_clients_accept_it() {
    let folder = format!("{REPO}/tests/cli/mock_model/clients");
    let scratch = Scratch::new();
    let scripts = format!("{folder}/scripts.json");
    let mut mock = scratch
        .acp_run(&["mock-model", "--scripts", &scripts])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let ready = BufReader::new(mock.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = ready.replace("READY ", "http://127.0.0.1:");
    let output = Command::new(format!("{folder}/run.sh")).arg(url).output();
    mock.kill().unwrap();
    mock.wait().unwrap();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_bad_script_is_refused_with_its_place() {
    let scratch = Scratch::new();
    scratch.run(&["mock-model", "--list"]).exits(0).says("tool-call-parallel\n");
    scratch.run(&["mock-model", "--unmarked", "hold"]).exits(2).says("did you mean `held`?");
    for (scripts, message) in [
        (r#"{"a": [{"sya": "x"}]}"#, "s.json:1:13: a[0]: unknown value `sya`; did you mean `say`?"),
        (r#"{"a": [{"error": 200}]}"#, "expected an HTTP status from 400 to 599"),
        (r#"{"a b": []}"#, "a name must match"),
    ] {
        scratch.write("s.json", scripts);
        scratch.run(&["mock-model", "--scripts", "s.json", "--list"]).exits(2).says(message);
    }
}
