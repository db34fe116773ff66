//! The check as its users run it: the page, the flags, the baseline, and what it leaves alone.

use interop_wire::Transport;
use rustix::process::Signal;
use serde_json::json;

use super::{Server, check_fault};
use crate::support::{ACP_RUN, Ran, Scratch, eventually, is_alive, signal};

#[test]
fn the_reference_agent_has_no_failure_and_no_warning() {
    let (scratch, server) = (Scratch::new(), Server::start(&[]));
    let (http, ws) = (server.url(Transport::Http), server.url(Transport::Ws));
    for agent in [&["--", ACP_RUN, "agent"][..], &["--url", &http], &["--url", &ws]] {
        let flags = ["check", "agent", "--strict", "--long-prompt", "#slow"];
        let files = ["--report-json", "r.json", "--transcript", "t.jsonl"];
        scratch.run(&[&flags, &files[..], agent].concat()).exits(0);
        assert!(scratch.with_status("pass").contains(&"cancel.1".to_owned()));
        // What we ourselves did wrong was all declared.
        scratch.run(&["lint", "--strict", "t.jsonl"]).exits(0);
    }
}

#[test]
fn a_failure_has_its_rule_its_frame_and_a_command_that_repeats_it() {
    let scratch = Scratch::new();
    let ran = check_fault(&scratch, "early-cancel-is-end-turn", &["--only", "cancel/at-*"]);
    ran.exits(1).says("FAIL cancel.1 (MUST").says("prompt-turn#cancellation").says("^^^^");
    let rerun = ran.stdout.lines().find_map(|line| line.strip_prefix("  rerun acp-run ")).unwrap();
    assert!(rerun.starts_with("check agent --only cancel/at-once -- "), "{rerun}");
    let script = scratch.script("rerun", &format!("exec {ACP_RUN} {rerun}"));
    Ran::of(std::process::Command::new("bash").arg(script)).exits(1).says("FAIL cancel.1");
}

#[test]
fn a_warning_fails_only_a_strict_run_and_an_excluded_rule_neither() {
    let check = |flags: &[&str]| {
        check_fault(&Scratch::new(), "no-agent-info", &[&["--only", "session/new"], flags].concat())
    };
    check(&[]).exits(0).says("WARN init.8");
    check(&["--strict"]).exits(1).says("FAIL init.8");
    check(&["--strict", "--exclude", "init.8"]).exits(0);
}

#[test]
fn the_prompts_are_announced_and_can_be_turned_off() {
    let scratch = Scratch::new();
    let count = |method: &str| {
        let quoted = format!(r#"\"method\":\"{method}\""#);
        scratch.read("t.jsonl").matches(&quoted).count()
    };
    let ran = check_fault(&scratch, "none", &["--transcript", "t.jsonl"]);
    let announced = ran.stderr.strip_prefix("Sending up to ").unwrap().split(' ').next().unwrap();
    assert!((30..=announced.parse().unwrap()).contains(&count("session/prompt")));
    assert_eq!(count("logout"), 0);

    check_fault(&scratch, "none", &["--transcript", "t.jsonl", "--no-prompts"]).exits(0);
    assert_eq!(count("session/prompt"), 0);
    assert!(scratch.with_status("unexercised").contains(&"cancel.1".to_owned()));
}

#[test]
fn a_baseline_excuses_known_failures_until_they_are_mended() {
    let scratch = Scratch::new();
    let check =
        |fault, flag| check_fault(&scratch, fault, &["--only", "list.2", flag, "known.json"]);
    check("empty-list-is-an-error", "--write-baseline").exits(0);
    assert_eq!(scratch.json("known.json")["known"][0]["id"], "list.2");
    check("empty-list-is-an-error", "--baseline").exits(0).says("XFAIL list.2");
    check("none", "--baseline").exits(1).says("stale baseline entry");

    let known =
        |entry| scratch.write("known.json", json!({"format": 1, "known": [entry]}).to_string());
    known(json!({"id": "list.2", "intermittent": true}));
    check("none", "--baseline").exits(0);
    known(json!({"id": "init.5"}));
    check("dies-at-initialize", "--baseline").exits(1);
    known(json!({"id": "lsit.2"}));
    check("none", "--baseline").exits(2).says("known.json:1:").says("`list.2`");

    scratch.write("known.json", "my notes");
    check("none", "--write-baseline").exits(2);
    assert_eq!(scratch.read("known.json"), "my notes");
}

#[test]
fn no_secret_reaches_the_page_the_report_or_the_transcript() {
    let (scratch, server) = (Scratch::new(), Server::start(&["--fault", "no-agent-info"]));
    let script = scratch.script("agent", r#"echo "bad key $MY_API_KEY $2" >&2; exit 1"#);
    let url = server.url(Transport::Ws) + "?token=hunter2-in-url";
    let stdio = ["--env", "MY_API_KEY=hunter2-in-env", "--", script.to_str().unwrap()];
    let stdio = [&stdio[..], &["--api-key", "hunter2-in-flag"]].concat();
    let remote = ["--header", "Authorization: Bearer hunter2-in-header", "--url", &url];
    for agent in [&stdio[..], &remote] {
        let flags = ["check", "agent", "--only", "session/new"];
        let files = ["--report-json", "r.json", "--transcript", "t.jsonl"];
        scratch.run(&[&flags, &files[..], agent].concat()).says("rerun").never_says("hunter2");
        assert!(!(scratch.read("r.json") + &scratch.read("t.jsonl")).contains("hunter2"));
    }
}

#[test]
fn a_file_made_in_the_wrong_folder_is_taken_away_again() {
    let scratch = Scratch::new();
    check_fault(&scratch, "works-in-start-folder", &["--only", "session.4"]).exits(1);
    let names = std::fs::read_dir(scratch.path()).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(names.collect::<Vec<_>>(), ["r.json"]);
}

#[test]
fn an_interrupt_leaves_no_process_and_no_scratch_folder() {
    let scratch = Scratch::new();
    let agent = scratch.script("agent", "echo $$ >pid.new; mv pid.new pid; exec sleep 600");
    let temporary = scratch.write("tmp/keep", "").with_file_name("");
    let mut command = scratch.acp_run(&["check", "agent", "--", agent.to_str().unwrap()]);
    let child = command.env("TMPDIR", &temporary).spawn().unwrap();
    let pid = eventually("the agent", || std::fs::read_to_string(scratch.path().join("pid")).ok());
    signal(&child, Signal::INT);
    Ran::wait(child).exits(130);
    assert!(!is_alive(pid.trim().parse().unwrap()));
    assert_eq!(std::fs::read_dir(temporary).unwrap().count(), 1);
}

#[test]
fn both_agent_commands_list_the_faults() {
    for command in [&["agent", "--list-faults"][..], &["raw", "agent", "--list-faults"]] {
        Scratch::new().run(command).exits(0).says("chunk-after-turn ").says("(prompt.14)");
    }
}

#[test]
fn a_real_model_gets_no_more_prompts_than_the_limit_in_either_version() {
    for (flags, limit) in
        [("--protocol 1", 45), ("--protocol 2", 45), ("--protocol 1 --max-prompts 5", 5)]
    {
        let scratch = Scratch::new();
        let line = format!(
            "check agent {flags} --exclude framing/large --transcript t.jsonl --report-json r.json --"
        );
        let agent = [ACP_RUN, "agent", "--fault", "none", "--protocol", "all"];
        scratch.run(&line.split(' ').chain(agent).collect::<Vec<_>>()).exits(0);
        let sent = scratch.read("t.jsonl").matches("session/prompt").count();
        assert!((1..=limit).contains(&sent), "{flags}: {sent}");
        assert_eq!(
            scratch.read("r.json").contains("beyond --max-prompts"),
            flags != "--protocol 1",
            "{flags}"
        );
    }
}
