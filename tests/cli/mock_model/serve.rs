//! `acp-run mock-model` by itself.

use std::io::{BufRead, BufReader};

use super::run;
use crate::support::{Ran, Scratch};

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
    ran.exits(0).says("7 updates, then end_turn");
    Ran::wait(mock).says("POST /v1/chat/completions: mine, after 0 tool results");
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
