//! `check plugin` and `bench --plugin` as commands. The scenarios themselves are tested in
//! `examples/plugin`.

use crate::support::{Ran, Scratch};

/// A provider whose output is what it finds in its environment.
const PLUGIN: &str = r#"
[[ $1 == --manifest ]] && exit 1
while read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  if [[ $line == *'"initialize"'* ]]; then
    result='"protocol_version":"1.1.0","capabilities":{},"plugin_info":{"name":"env","version":"1","plugin_kind":"provider"}'
  else
    result='"session_id":"s","exit_code":0,"duration_ms":1,"backend":"env","output":"'"[$ANTHROPIC_API_KEY] $OPENAI_API_KEY $MINE"'"'
  fi
  echo '{"jsonrpc":"2.0","id":'"${BASH_REMATCH[1]}"',"result":{'"$result"'}}'
done"#;

fn scratch(output: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.script("plugin", PLUGIN);
    let scenario = "name: env\ntimeout_ms: 60000\nrequest: {prompt: Hi}\nexpected_response:";
    scratch.write("own/env.yaml", format!("{scenario} {{output_contains: '{output}'}}"));
    scratch
}

#[test]
fn a_plugin_gets_only_the_variables_that_it_is_given() {
    let scratch = scratch("[] mock-key-of-no-worth given");
    let mut command =
        scratch.acp_run(&["check", "plugin", "--scenarios", "own", "--env", "MINE=given"]);
    command.args(["--report-json", "r.json", "--", "bash", "plugin"]);
    command.env("ANTHROPIC_API_KEY", "a-secret").env("OPENAI_API_KEY", "another-secret");
    Ran::of(&mut command).exits(0);
    assert_eq!(scratch.json("r.json")["runs"][0]["results"][0]["id"], "env");
}

#[test]
fn a_failure_tells_how_to_repeat_it() {
    scratch("absent")
        .run(&["check", "plugin", "--scenarios", "own", "--", "./plugin"])
        .exits(1)
        .says("the plugin called no mock")
        .says("acp-run check plugin --only env --scenarios own -- ./plugin");
}

#[test]
fn a_finding_leads_to_its_frame_in_the_conversation() {
    let scratch = scratch("absent");
    let reports = ["--report-json", "r.json", "--html", "r.html", "--", "./plugin"];
    scratch.run(&[&["check", "plugin", "--scenarios", "own"], &reports[..]].concat()).exits(1);
    let run = scratch.json("r.json")["runs"][0].take();
    let frame = &run["results"][0]["frames"][0];
    let lines = run["conversation"].as_array().unwrap();
    let at = lines.iter().position(|line| line["seq"] == frame["seq"]).unwrap();
    assert!(frame["mark"].is_array() && lines[at]["step"] == "env", "{run:#}");
    assert_eq!(lines[at - 1]["label"], "agent/run (id 2)");
    assert!(scratch.read("r.html").contains("run (id 2)"));
}

#[test]
fn a_plugin_of_another_kind_or_of_none_does_not_pass() {
    let scratch = scratch("");
    let run = |args: &[&str]| scratch.run(&[&["check", "plugin"], args].concat());
    run(&["--kind", "trigger", "--only", "handshake", "--", "./plugin"])
        .exits(1)
        .says("trigger_backend");
    run(&["--", "true"]).exits(1).says("FAIL handshake");
    run(&["--", "./absent"]).exits(2).says("./absent");
}

#[test]
fn a_bad_scenario_file_is_named_with_the_place() {
    let scratch = scratch("");
    scratch.write("own/typo.yaml", "name: typo\nrequest:\n  promt: Hi\n");
    let ran = scratch.run(&["check", "plugin", "--scenarios", "own", "--", "./plugin"]);
    ran.exits(2).says("typo.yaml:3:3").says("did you mean `prompt`?");
}

#[test]
fn bench_times_a_provider() {
    let scratch = scratch("");
    let flags = ["bench", "--plugin", "--rounds", "1", "--prompts", "2", "--stream", "short"];
    scratch.run(&[&flags[..], &["--report-json", "r.json", "--", "./plugin"]].concat()).exits(0);
    assert_eq!(scratch.json("r.json")["runs"][0]["measurements"][0]["prompts"], 2);
}
