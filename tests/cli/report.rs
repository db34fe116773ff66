//! `acp-run report`, and what the other commands put in a report for it.

use std::fs::File;

use pulldown_cmark::{Event, Options, Parser};
use serde_json::{Value, json};

use crate::support::{REPO, Ran, Scratch};

const HOSTILE: &str = concat!(
    r#"</code></title></style><script>alert(1)</script><img src=x onerror="a()">'&amp;{{ 7 * 7 }}"#,
    "]]></failure><!-- ` `` [a](https://example.com) **b** | c |\u{1b}[2J\u{1b}]0;t\u{7}\u{202e}",
);

fn shard(name: &str, status: &str) -> String {
    let results = [json!({"id": "a.b", "status": status, "detail": "seen"})];
    let runs = [json!({"name": name, "status": status, "results": results})];
    json!({"format": 1, "verdict": status, "runs": runs}).to_string()
}

#[test]
fn reports_are_merged_compared_and_summed_up() {
    let scratch = Scratch::new();
    scratch.write("1.json", shard("one", "fail"));
    scratch.write("2.json", format!("\u{feff}{}\r\n", shard("two", "pass")));
    scratch.write("rerun.json", shard("one", "pass"));
    scratch
        .run(&["report", "1.json", "2.json", "--report-json", "old.json"])
        .exits(1)
        .says("1 of 2");

    let summary = scratch.write("summary.md", "An earlier step.");
    let mut command =
        scratch.acp_run(&["report", "old.json", "rerun.json", "--against", "old.json"]);
    let ran = Ran::of(command.args(["--html", "page.html"]).env("GITHUB_STEP_SUMMARY", summary));
    ran.exits(0).says("2 of 2").says("fail → pass: `a.b` in `one`");
    assert_eq!(scratch.read("summary.md"), format!("An earlier step.\n{}", ran.stdout));
    assert!(scratch.read("page.html").contains("0 regressed, 1 fixed"));
}

#[test]
fn a_bad_file_is_named_and_an_input_is_never_overwritten() {
    let scratch = Scratch::new();
    scratch.write("good.json", shard("one", "pass"));
    scratch.write("odd.json", shard("one", "splendid"));
    scratch.write("later.json", r#"{"format": 2, "runs": {}}"#);
    scratch.run(&["report", "none.json"]).exits(2).says("none.json: cannot be read");
    scratch.run(&["report", "odd.json"]).exits(2).says("odd.json:1:").says("splendid");
    scratch
        .run(&["report", "good.json", "--against", "later.json"])
        .exits(2)
        .says("format 1, not 2");
    scratch.run(&["report", "good.json", "--markdown", "good.json"]).exits(2).says("already uses");
}

#[test]
fn a_failing_step_is_found_in_the_transcript_and_needs_no_logs_afterwards() {
    let suite = Scratch::new();
    suite.write("steps.json", std::fs::read(format!("{REPO}/steps.json")).unwrap());
    let language =
        |id| json!({"enabled": id == "a", "dir": "a", "records": true, "transports": ["stdio"]});
    let matrix = json!({
        "version": 1, "stepSelection": "all", "transports": ["stdio"], "pairs": [], "self": ["a"],
        "profiles": {"stable": {"suffix": ""}, "unstable": {"suffix": "-unstable"}},
        "languages": {"a": language("a"), "java": language("java")},
    });
    suite.write("matrix.json", matrix.to_string());
    suite.script("a/launch/build.sh", "");
    suite.script("a/launch/client.sh", r#"exec "$ACP_RUN" client "$@""#);
    // The agent is slow to list sessions, so that the step's time cannot be mistaken.
    let spoil = r#"while read -r line; do
      [[ $line == *'"sessions":'* ]] && sleep 2 && line=${line/'"sessions":'/'"others":'}
      echo "$line"
    done"#;
    suite.script("a/launch/agent.sh", &format!(r#""$ACP_RUN" agent "$@" | {spoil}"#));
    suite.run(&["self-a-stdio", "--steps", "session.list", "--report-json", "r.json"]).exits(1);

    let report = suite.json("r.json");
    let lines = report["runs"][0]["conversation"].as_array().unwrap();
    let placed: Vec<_> = lines.iter().filter(|line| line["step"] == "session.list").collect();
    assert!(placed.iter().any(|line| line["text"].to_string().contains("others")), "{lines:#?}");
    std::fs::remove_dir_all(suite.path().join("logs")).unwrap();
    suite.run(&["report", "r.json", "--html", "page.html"]).exits(1);
    assert!(suite.read("page.html").contains("<h4>session.list</h4>"));
}

/// The HTML, XML and Markdown of a tap and a check of an agent that says `text` wherever it can.
fn reports_on(text: &str) -> [String; 3] {
    let scratch = Scratch::new();
    let info = json!({"name": text, "version": text});
    let frames = [
        json!({"jsonrpc": "2.0", "method": text, "params": {"text": text}}),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": text, "agentInfo": info}}),
    ];
    scratch.write("frames", frames.iter().map(|frame| format!("{frame}\n")).collect::<String>());
    scratch.write("text", format!("{text}\n"));
    let here = scratch.path().display();
    let talks =
        scratch.script("talks", &format!("read -r; cd '{here}'; cat text >&2; cat text frames"));
    let dies = scratch.script("dies", &format!("read -r; cat '{here}/text' >&2; exit 1"));
    let params = json!({"protocolVersion": 1});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let input = File::open(scratch.write("input", format!("{hello}\n"))).unwrap();

    let mut tap = scratch.acp_run(&["tap", "--transcript=t.jsonl", "--report-json=tap.json", "--"]);
    Ran::of(tap.arg(talks).arg(text).stdin(input)).exits(0);
    let mut check = scratch.acp_run(&["check", "agent", "--report-json=check.json", "--"]);
    Ran::of(check.arg(dies).arg(text)).exits(1).never_says("\u{1b}");
    let mut report = scratch.acp_run(&["report", "tap.json", "check.json"]);
    Ran::of(report.args(["--html=r.html", "--junit=r.xml", "--markdown=r.md"])).exits(1);
    let stderr = |line: &Value| line["label"] == "agent stderr" && line["text"] == text;
    assert!(
        scratch.json("tap.json")["runs"][0]["conversation"].as_array().unwrap().iter().any(stderr)
    );
    ["r.html", "r.xml", "r.md"].map(|name| scratch.read(name))
}

/// Each kind of tag in a page, with the names of its attributes.
fn tags(markup: &str) -> Vec<String> {
    let tag = |rest: &str| rest.split('>').next().unwrap().split('"').step_by(2).collect();
    let mut tags: Vec<String> = markup.split('<').skip(1).map(tag).collect();
    tags.sort();
    tags.dedup();
    tags
}

fn structure(markdown: &str) -> Vec<Event<'_>> {
    let events = Parser::new_ext(markdown, Options::all());
    events.filter(|event| !matches!(event, Event::Text(_) | Event::Code(_))).collect()
}

#[test]
fn a_hostile_agent_changes_nothing_in_a_report_but_its_text() {
    let (plain, hostile) = (reports_on("plain words"), reports_on(HOSTILE));
    assert_eq!(tags(&hostile[0]), tags(&plain[0]));
    assert_eq!(tags(&hostile[1]), tags(&plain[1]));
    assert_eq!(structure(&hostile[2]), structure(&plain[2]));
    for report in &hostile {
        assert!(report.contains("alert(1)"), "{report}");
        assert!(!report.contains(['\u{1b}', '\u{7}', '\u{202e}']), "{report}");
    }
}
