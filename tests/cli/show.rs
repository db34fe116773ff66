//! `acp-run show`.

use std::fs::{self, File};
use std::io::Write;

use serde_json::json;

use crate::recordings::{Recording, sample};
use crate::support::{Ran, Scratch, eventually};

fn turn() -> Recording {
    let tool = json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Run tests", "kind": "execute"});
    let reply = json!({"event": "model_reply", "session": "s", "call": 1, "text": "Hello", "ending": "done"});
    Recording::new(1)
        .prompt(2, "Test it")
        .event(json!({"event": "model_request", "session": "s", "call": 1, "model": "m", "history": [{"role": "user", "text": "Test it"}]}))
        .event(reply)
        .say("Hel")
        .say("lo\nFAIL \u{1b}[2J")
        .update(tool)
        .update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": "completed"}))
        .end(2, "done")
}

fn show(flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", turn().text());
    scratch.run(&[&["show", "t.jsonl"], flags].concat())
}

/// The numbers of the events in a timeline.
fn shown(ran: &Ran) -> Vec<u64> {
    let timeline = ran.exits(0).stdout.split_once("\n\n").unwrap().1;
    timeline
        .lines()
        .filter_map(|it| it.trim().strip_prefix('#')?.split(' ').next()?.parse().ok())
        .collect()
}

#[test]
fn a_timeline_joins_chunks_follows_tools_and_has_findings_in_place() {
    let expected = r#"What happened: the client ed 1 and the agent bot 1, in v1 over stdio: 1 prompt, 10 frames in 12 ms
  #13 a turn ended with the stop reason `done`

    #1     0.001        stdio opened  bot
    #2     0.002 client initialize (id 0)  ed 1, version 1
    #3     0.003 agent  initialize result (id 0) after 1.0 ms  bot 1, version 1
    #4     0.004 client session/new (id 1)  /old/project
                        ── session s
    #5     0.005 agent  session/new result (id 1) after 1.0 ms  s
    #6     0.006 client session/prompt (id 2)  Test it
    #7     0.007        model asked  m, 1 part, 0 tools: Test it
    #8     0.008        model finished after 1.0 ms  Hello
    #9     0.009 agent  agent_message_chunk
                        │ Hello
                        │ FAIL \u{1b}[2J
   #11     0.011 agent  tool_call  Run tests [execute]
   #12     0.012 agent  tool_call_update after 1.0 ms  Run tests [completed]
   #13     0.013 agent  session/prompt result (id 2) after 7.0 ms  done
                        FAIL prompt.1 (MUST, agent): `stopReason` is "done""#;
    let ran = show(&[]);
    assert!(ran.exits(0).stdout.starts_with(expected), "{}", ran.stdout);
}

#[test]
fn filters_narrow_it_and_one_that_fits_nothing_is_a_mistake() {
    assert_eq!(shown(&show(&["--method", "session/prompt"])), [6, 13]);
    assert_eq!(shown(&show(&["--method", "tool_call"])), [11]);
    assert_eq!(shown(&show(&["--finding=prompt.1"])), [6, 13]);
    assert_eq!(shown(&show(&["--finding=rpc"])), [0; 0]);
    assert_eq!(shown(&show(&["--session", "s", "--frames"])), (5..=13).collect::<Vec<_>>());
    show(&["--frames"]).says(r#"│ {"id":2,"result":{"stopReason":"done"},"jsonrpc":"2.0"}"#);
    show(&["--session", "other"]).exits(2).says("t.jsonl: no event fits the filter");
}

#[test]
fn with_no_file_it_takes_the_newest_recording() {
    let scratch = Scratch::new();
    scratch.run(&["show"]).exits(2).says("has no recording");
    for word in ["older", "newer"] {
        scratch.tap(&[], word, "cat >/dev/null").exits(0);
    }
    scratch.run(&["show"]).exits(0).says("not JSON  newer").never_says("older");
    scratch.run(&["show", "--follow", &sample("toad.txt")]).exits(0).says("│ It says draft.");
}

#[test]
fn follow_keeps_up_with_a_recording_and_with_the_next() {
    let scratch = Scratch::new();
    let lines = turn().lines();
    let path = scratch.write("t.jsonl", lines[..10].concat());
    let output = File::create(scratch.path().join("out")).unwrap();
    let mut show =
        scratch.acp_run(&["show", "--follow", "t.jsonl"]).stdout(output).spawn().unwrap();
    let sees = |text: &str| eventually(text, || scratch.read("out").contains(text).then_some(()));
    sees("│ Hel");
    let mut file = File::options().append(true).open(&path).unwrap();
    let rest = lines[10..].concat();
    // A line may be read while it is half written.
    rest.as_bytes().chunks(37).for_each(|piece| file.write_all(piece).unwrap());
    sees("│ Hello\n");
    sees("FAIL prompt.1");
    fs::rename(&path, scratch.path().join("t-2.jsonl")).unwrap();
    scratch.write("t.jsonl", Recording::new(1).prompt(2, "Second run").text());
    sees("Second run");
    show.kill().unwrap();
    show.wait().unwrap();
}
