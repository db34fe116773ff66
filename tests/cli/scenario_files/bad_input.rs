//! Files as editors save them, and files with mistakes.

use super::{check, results};
use crate::support::Scratch;

#[test]
fn a_file_saved_on_windows_gives_the_same_result() {
    let scratch = Scratch::new();
    let yaml = "turns:\n  - prompt: |\n      one\n      two\n    expect:\n      \
                - kind: agent_message_chunk\n        pattern: ^one\\ntwo\\n$\n";
    let json = "{\n\"turns\": [{\"prompt\": \"hi\"}]\n}\n";
    for (name, text) in [("a.yaml", yaml), ("b.YML", yaml), ("c.json", json)] {
        scratch.write(&format!("s/{name}"), format!("\u{feff}{text}\n\n").replace('\n', "\r\n"));
    }
    scratch.write("s/README.md", "not a scenario");
    check(&scratch, &[]).exits(0);
    assert_eq!(results(&scratch).values().filter(|it| it.starts_with("pass")).count(), 3);
}

#[test]
fn a_mistake_in_a_scenario_is_named_before_the_agent_starts() {
    let turn = |keys: &str| format!("turns:\n  - prompt: hi\n    {keys}");
    let top = |keys: &str| format!("turns:\n  - prompt: hi\n{keys}");
    for (text, said) in [
        (turn("expcet: []"), "unknown field `expcet`; did you mean `expect`?"),
        (turn("expect: [{kind: plan, contians: a}]"), "did you mean `contains`?"),
        (turn("expect: [{kind: toolcall, never: true}]"), "did you mean `tool_call`?"),
        (turn("expect: [{kind: plan, pattern: '['}]"), "not a valid pattern"),
        (turn("stopReason: canceled"), "did you mean `cancelled`?"),
        (turn("session: laod"), "did you mean `load`?"),
        (turn("replay: [kind: plan]"), "this needs `session: load`"),
        (turn("mock: streaming-shrot"), "did you mean `streaming-short`?"),
        (turn("mock: [sya: hi]"), "did you mean `say`?"),
        (turn("answers: [when: {kind: fs/read_text_file}]"), "give one of `choose`"),
        (turn("answers: [{when: {kind: fs/read_file}, hold: true}]"), "`fs/read_text_file`?"),
        (turn("cancel: {after: {kind: plan, never: true}}"), "must be something that happens"),
        (top("requires: [loadSesion]"), "did you mean `loadSession`?"),
        (top("files: {../a: b}"), "a path must be relative"),
        (top("name: a,b"), "a name may have only"),
        (top("format: 2\nnewKey: 1"), "this acp-run reads format 1, not 2"),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.yaml", text);
        let ran = scratch.run(&["check", "agent", "--scenarios", "a.yaml", "--", "touch", "began"]);
        ran.exits(2).says("a.yaml:3:").says(said);
        assert!(!scratch.path().join("began").exists());
    }
}

#[test]
fn a_folder_must_hold_scenarios_with_different_names() {
    let scratch = Scratch::new();
    check(&scratch, &[]).exits(2).says("s: cannot be read");
    scratch.write("s/notes.txt", "");
    check(&scratch, &[]).exits(2).says("s: holds no .yaml, .yml or .json file");
    scratch.write("s/a.json", r#"{"turns": [{"prompt": "hi"}]}"#);
    scratch.write("s/a.yaml", "turns: [prompt: hi]");
    check(&scratch, &[]).exits(2).says("s/a.json has the same name");
}

#[test]
fn no_output_overwrites_a_scenario() {
    let scratch = Scratch::new();
    let text = r#"{"turns": [{"prompt": "hi"}]}"#;
    scratch.write("s/a.json", text);
    for flag in ["--junit", "--transcript"] {
        check(&scratch, &[flag, "s/a.json"]).exits(2);
        assert_eq!(scratch.read("s/a.json"), text);
    }
}

#[test]
fn a_mistake_in_a_script_is_named() {
    for (reply, said) in [
        ("stpes: []", "did you mean `steps`?"),
        ("steps: [pause: 1]", "did you mean `pauseMs`?"),
        ("steps: [say: '${promt}']", "did you mean `prompt`?"),
        ("{when: {kind: session/promt}, steps: []}", "did you mean `session/prompt`?"),
        ("{when: {kind: session/prompt, count: 2}, steps: []}", "takes no `count`"),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.yaml", format!("replies:\n  - {reply}"));
        scratch.run(&["agent", "--script", "a.yaml"]).exits(2).says("a.yaml:2:").says(said);
    }
    for name in ["a.json", "a.yaml"] {
        let scratch = Scratch::new();
        scratch.write(name, r#"{"replies": [{"steps": [{"say": "a", "pauseMs": 1}]}]}"#);
        let ran = scratch.run(&["agent", "--script", name]);
        ran.exits(2).says("replies[0].steps[0]").says("expected exactly one key here");
    }
}
