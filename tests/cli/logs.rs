//! `acp-run lint` on other tools' logs, and what its report says happened.

use std::fs::{self, File};

use serde_json::json;

use crate::recordings::{Recording, sample};
use crate::support::{Ran, Scratch};

#[test]
fn each_sample_gives_the_findings_of_its_conversation() {
    let scratch = Scratch::new();
    let files: Vec<_> = fs::read_dir(sample("")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(files.len(), 13);
    Ran::of(scratch.acp_run(&["lint", "--report-json", "r.json"]).args(&files)).exits(1);
    for run in scratch.json("r.json")["runs"].as_array().unwrap() {
        let (name, results) = (run["name"].as_str().unwrap(), run["results"].as_array().unwrap());
        let ids = |statuses: &[&str]| -> Vec<_> {
            let fitting =
                results.iter().filter(|it| statuses.iter().any(|status| it["status"] == *status));
            fitting.map(|it| it["id"].as_str().unwrap()).collect()
        };
        let wanted: &[&str] = if name.ends_with("acpx.ndjson") { &[] } else { &["prompt.1"] };
        assert_eq!(ids(&["fail", "warn", "blocked"]), wanted, "{name}");
        assert_eq!(ids(&["pass"]).contains(&"stdio.1"), name.ends_with(".jsonl"), "{name}");
    }
}

#[test]
fn standard_input_is_read_and_a_file_of_no_shape_gets_the_list() {
    let scratch = Scratch::new();
    let pasted = File::open(sample("zed-excerpt.md")).unwrap();
    Ran::of(scratch.acp_run(&["lint", "-"]).stdin(pasted))
        .exits(1)
        .says("FAIL prompt.1")
        .says("read as a Zed log");
    scratch.write("acp.log", "10:00 INFO session created\n");
    scratch
        .run(&["lint", "acp.log"])
        .exits(2)
        .says("acp.log: not a transcript")
        .says("Toad")
        .says("a HAR file");
}

#[test]
fn what_a_log_has_lost_is_no_finding() {
    let scratch = Scratch::new();
    // Emacs has read `[…]`, false and `{}` as they are here, and cannot say that `content` was `{}`.
    let emacs =
        fs::read_to_string(sample("acp-el.traffic")).unwrap().replace("\"done\"", "\"end_turn\"");
    scratch.write("nil.traffic", emacs.replace(r#"(text . "It says draft.")"#, "(text)"));
    scratch.run(&["lint", "--strict", "nil.traffic"]).exits(0);

    let late = |name: &str, is_timed: bool| {
        let text = fs::read_to_string(sample(name)).unwrap().replace("\"done\"", "\"end_turn\"");
        let mut lines: Vec<_> = text.lines().collect();
        lines.swap(9, 10);
        scratch.write("late.log", lines.join("\n").replace("10:00:09", "10:00:11"));
        let ran = scratch.run(&["lint", "late.log"]);
        assert_eq!(ran.stdout.contains("WARN prompt.14"), is_timed, "{}", ran.stdout);
    };
    late("jetbrains-acp-transport.log", true);
    late("plain.ndjson", false);

    // The cancel may be among what was cut out.
    let whole =
        fs::read_to_string(sample("plain.ndjson")).unwrap().replace("\"done\"", "\"cancelled\"");
    scratch.write("whole.log", &whole);
    scratch.run(&["lint", "whole.log"]).says("WARN turn.1");
    let last = whole.trim_end().rfind('\n').unwrap();
    scratch.write("cut.log", [&whole[..last], "\n[...]", &whole[last..]].concat());
    scratch.run(&["lint", "--strict", "cut.log"]).exits(0).says("the log has a gap");
}

#[test]
fn a_log_in_version_2_is_judged_in_it() {
    let scratch = Scratch::new();
    let recording =
        Recording::new(2).prompt(2, "hi").result("agent", 2, json!({"stopReason": "end_turn"}));
    let frames = recording
        .lines()
        .into_iter()
        .map(|line| serde_json::from_str::<serde_json::Value>(&line).unwrap());
    let bare: String =
        frames.filter_map(|it| Some(format!("{}\n", it["text"].as_str()?))).collect();
    scratch.write("v2.ndjson", bare);
    scratch.run(&["lint", "v2.ndjson"]).says("in v2").says("messageId");
    let idle = json!({"sessionId": "s", "update": {"sessionUpdate": "state_update", "state": "idle", "stopReason": 1}});
    scratch.write(
        "excerpt",
        json!({"jsonrpc": "2.0", "method": "session/update", "params": idle}).to_string(),
    );
    scratch.run(&["lint", "excerpt"]).says("(v2, ").says("stopReason").never_says("BLOCKED");
}

fn head(recording: Recording) -> String {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", recording.text());
    let ran = scratch.run(&["lint", "t.jsonl", "--html", "r.html", "--junit", "r.xml"]);
    let head: Vec<_> = ran.stdout.lines().take_while(|line| !line.is_empty()).collect();
    for file in ["r.html", "r.xml"] {
        assert!(scratch.read(file).contains("the client ed 1 and the agent bot 1"), "{file}");
    }
    head[1..].join("\n")
}

#[test]
fn the_head_of_a_report_names_an_error_a_crash_or_a_hang() {
    let error = json!({"id": 2, "error": {"code": -32603, "message": "Internal error"}});
    assert_eq!(
        head(Recording::new(1).prompt(2, "hi").frame("agent", error)),
        "  #7 the agent answered session/prompt with an error: -32603 Internal error"
    );
    let crash = Recording::new(1)
        .prompt(2, "hi")
        .event(json!({"event": "stderr", "text": "panic: \u{1b}[2J"}))
        .event(json!({"event": "close", "by": "agent"}))
        .event(json!({"event": "exit", "code": 101}));
    assert_eq!(
        head(crash),
        "  #9 the agent exited with code 101 before it had answered session/prompt (#6)\n  #7 stderr: panic: \\u{1b}[2J"
    );
    let hang = Recording::new(1)
        .prompt(2, "hi")
        .call("agent", 2, "_vendor/ask", json!({}))
        .event(json!({"event": "close", "by": "client"}));
    assert_eq!(
        head(hang),
        "  #7 the client never answered _vendor/ask; the agent had waited for 1.0 ms when the client closed\n  \
         #6 the agent never answered session/prompt; the client had waited for 2.0 ms when the client closed"
    );
    let working = Recording::new(2).prompt(2, "hi").result("agent", 2, json!({"messageId": "m"}));
    assert_eq!(
        head(working),
        "  #6 the agent has not ended its turn; the client has waited for 1.0 ms at the end"
    );
}

#[test]
fn the_page_labels_each_update_and_says_what_it_leaves_out() {
    let scratch = Scratch::new();
    let long =
        (0..1100).fold(Recording::new(1).prompt(2, &"word ".repeat(100)), |it, _| it.say("a"));
    scratch.write("t.jsonl", long.end(2, "end_turn").text());
    scratch.run(&["lint", "t.jsonl", "--html", "r.html"]).exits(0);
    let page = scratch.read("r.html");
    for part in
        ["← agent_message_chunk", "after 1.0 ms", "⋮ 107 more left out", "Cut short, from 6"]
    {
        assert!(page.contains(part), "{part}");
    }
}
