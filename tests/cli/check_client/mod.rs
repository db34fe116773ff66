//! `acp-run check client`, against the reference client, the faulty one, and programs that are none.

mod browser;
mod evidence;
mod manual;

use std::process::Command;

use rustix::process::Signal;

use crate::support::{ACP_RUN, Ran, Scratch, eventually, is_alive, signal};

const STEPS: &str = "init.initialize,update.agent_message_chunk,conn.close";
const REFERENCE: [&str; 6] = [ACP_RUN, "client", "--step-timeout-ms", "120000", "--steps", STEPS];
const PATIENT: [&str; 4] = ["--timeout", "120", "--startup-timeout", "120"];

/// A client in a few lines of shell. It makes its session in `$2`, then a spare one elsewhere, and
/// runs `$3` after its prompt.
const SHELL_CLIENT: &str = r#"
coproc "$1"
exec 3<&"${COPROC[0]}" 4>&"${COPROC[1]}"
call() { echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"$1\",\"params\":$2}" >&4; }
call initialize '{"protocolVersion":1,"clientInfo":{"name":"sh","version":"1"},"clientCapabilities":{"fs":{"readTextFile":true,"writeTextFile":true},"terminal":true}}'
read -r _ <&3
call session/new "{\"cwd\":\"$2\",\"mcpServers\":[]}"
read -r _ <&3
call session/new '{"cwd":"/no/such/folder","mcpServers":[]}'
read -r _ <&3
call session/prompt '{"sessionId":"check-1","prompt":[]}'
while read -r line <&3; do
  [[ $line == *stopReason* ]] && eval "$3"
  [[ $line =~ \"id\":([0-9]+),\"method\" ]] || continue
  echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},\"error\":{\"code\":1,\"message\":\"Denied\"}}" >&4
done"#;

fn check(scratch: &Scratch, flags: &[&str], command: &[&str]) -> Ran {
    scratch.run(&[&["check", "client"], flags, &["--"], command].concat())
}

fn status_of(scratch: &Scratch, id: &str) -> String {
    let report = scratch.json("report.json");
    let results = report["runs"][0]["results"].as_array().unwrap();
    results.iter().find(|it| it["id"] == id).unwrap()["status"].as_str().unwrap().to_owned()
}

#[test]
fn the_reference_client_and_our_agent_keep_every_rule() {
    for reach in [
        ["--transport", "stdio", "--agent", "{agent}"],
        ["--transport", "http", "--url", "{url}"],
        ["--transport", "ws", "--url", "{ws-url}"],
    ] {
        let scratch = Scratch::new();
        // It logs in only in the step for that. The shapes are the same on every transport.
        let left_out = if reach[1] == "ws" { "flow.1" } else { "flow.1,shape.*" };
        let flags = ["--strict", "--transcript", "all.jsonl", "--exclude", left_out];
        let flags = [&PATIENT[..], &flags].concat();
        check(&scratch, &flags, &[&REFERENCE[..], &reach].concat()).exits(0).says("PASS");
        scratch.run(&["lint", "--strict", "all.jsonl"]).exits(0);
    }
}

#[test]
fn a_client_that_reconnects_and_is_stopped_is_not_waited_for() {
    let scratch = Scratch::new();
    let flags = ["check", "client", "--timeout", "600", "--only", "death/output-closed", "--"];
    let reach = ["--transport", "ws", "--url", "{ws-url}"];
    // The shell stays only if the client has failed, as it does when its agent hangs up.
    let stay = ["sh", "-c", r#""$@" || exec sleep 600"#, "sh"];
    let mut run =
        scratch.acp_run(&[&flags[..], &stay, &REFERENCE, &reach].concat()).spawn().unwrap();
    eventually("the check to end", || run.try_wait().unwrap());
    Ran::wait(run).exits(0).never_says("stdio.11");
}

#[test]
fn a_failure_comes_with_a_command_that_repeats_it_and_a_baseline_accepts_it() {
    let scratch = Scratch::new();
    let raw = [ACP_RUN, "raw", "client", "--transport", "stdio", "--fault", "flat-outcome"];
    let client = [&["env", "AGENT_CMD={agent}"], &raw[..]].concat();
    let only = |more: &[&'static str]| [&PATIENT[..], &["--only", "perm.5"], more].concat();
    let ran = check(&scratch, &only(&[]), &client);
    ran.exits(1).says("FAIL perm.5");
    let rerun = ran.stdout.lines().find_map(|line| line.strip_prefix("  rerun acp-run")).unwrap();
    let mut again = Command::new("sh");
    Ran::of(again.arg("-c").arg(format!("'{ACP_RUN}'{rerun}"))).exits(1).says("FAIL perm.5");
    check(&scratch, &only(&["--write-baseline", "known.json"]), &client).exits(0);
    check(&scratch, &only(&["--baseline", "known.json"]), &client).exits(0).says("1 failed as");
}

#[test]
fn a_client_that_refuses_by_policy_breaks_no_rule_and_its_project_is_left_as_it_was() {
    let scratch = Scratch::new();
    scratch.script("client.sh", SHELL_CLIENT);
    let project = scratch.write("project/kept.txt", "kept").parent().unwrap().to_owned();
    let only = "fs.*,term.3,term.4,term.5,term.6,term.7,term.8,perm.4,ext.1";
    let flags = [&PATIENT[..], &["--strict", "--only", only, "--report-json", "report.json"]];
    let client = ["./client.sh", "{agent}", project.to_str().unwrap(), "exit"];
    check(&scratch, &flags.concat(), &client).exits(2).says("served no request").never_says("FAIL");
    for rule in ["fs.2", "fs.4", "term.5", "perm.4"] {
        assert_eq!(status_of(&scratch, rule), "unexercised", "{rule}");
    }
    assert!(!scratch.read("report.json").contains("cannot use the session's `cwd`"));
    assert_eq!(project.read_dir().unwrap().count(), 1);
}

#[test]
fn a_client_that_stays_is_judged_and_then_stopped() {
    let scratch = Scratch::new();
    scratch.script("client.sh", SHELL_CLIENT);
    let flags = ["--only", "prompt.13,stdio.11", "--cwd", ".", "--report-json", "report.json"];
    let client = ["./client.sh", "{agent}", "/", "echo $$ >>pids"];
    check(&scratch, &[&PATIENT[..], &flags].concat(), &client).exits(0);
    assert_eq!(status_of(&scratch, "prompt.13"), "pass");
    assert_eq!(status_of(&scratch, "stdio.11"), "unexercised");
    assert!(scratch.read("pids").lines().all(|pid| !is_alive(pid.parse().unwrap())));
}

/// Checks the faultless raw client, which `script` starts as `client` with the placeholder in `$1`.
fn check_wrapped(only: &str, script: &str, placeholder: &str) -> Ran {
    let client = format!(r#"client() {{ '{ACP_RUN}' raw client --fault none "$@"; }}; {script}"#);
    let flags = [&PATIENT[..], &["--strict", "--only", only]].concat();
    check(&Scratch::new(), &flags, &["sh", "-c", &client, "sh", placeholder])
}

#[test]
fn a_client_that_takes_the_other_transport_is_judged_by_that() {
    let only = "http/streams,ws/ping";
    let upgrades = r#"client --transport ws --url "ws${1#http}""#;
    check_wrapped(only, upgrades, "{url}").exits(0).says("used ws");
    let falls_back = r#"client --transport http --url "http${1#ws}""#;
    check_wrapped(only, falls_back, "{ws-url}").exits(0).says("used http");
}

#[test]
fn a_client_may_restart_its_agent_and_wrap_its_output() {
    let script = r#"export AGENT_CMD="$1"; { client || client; } | fold -w 80"#;
    check_wrapped("death/in-handshake,update/burst", script, "{agent}").exits(0);
}

#[test]
fn a_first_look_at_the_agent_does_not_count_as_hanging_up_on_its_version() {
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}"#;
    let script = |fault| {
        let client = format!("'{ACP_RUN}' raw client --fault {fault}");
        format!("echo '{hello}' | $0 >/dev/null; AGENT_CMD=$0 {client}")
    };
    let flags = [&PATIENT[..], &["--strict", "--only", "init.4"]].concat();
    let run = |fault| check(&Scratch::new(), &flags, &["sh", "-c", &script(fault), "{agent}"]);
    run("ignores-version").exits(1).says("FAIL init.4");
    run("none").exits(0);
}

#[test]
fn a_command_that_is_no_client_gets_one_message() {
    let scratch = Scratch::new();
    let run = |limit, command: &[&str]| check(&scratch, &["--startup-timeout", limit], command);
    run("60", &["true"]).exits(2).says("put {agent} where");
    run("60", &["true", "{agent}", "{url}"]).exits(2).says("only one of");
    run("60", &["no-such-client", "{agent}"]).exits(2).says("cannot start no-such-client");
    let exits = run("60", &["sh", "-c", "echo no such flag >&2; exit 3", "{url}"]);
    exits.exits(2).says("exit status: 3").says("client stderr: no such flag").says("1 blocked\n");
    let traced = "echo Error: no module; printf '    at frame %s\\n' $(seq 20); exit 1";
    run("60", &["sh", "-c", traced, "{url}"]).says("client stderr: Error: no module");
    let garbage = run("60", &["sh", "-c", "echo garbage | {agent}"]);
    garbage.exits(1).says("FAIL stdio.2").says("garbage").says("1 failed\n");
    run("0.3", &["sh", "-c", "sleep 600", "{ws-url}"]).exits(2).says("TIMEOUT").says("1 blocked\n");

    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}"#;
    let no_prompt = run("60", &["sh", "-c", &format!("echo '{hello}' | {{agent}}")]);
    no_prompt.exits(2).says("before its first prompt");
    for address in ["http://example.com:80/acp", "ws://127.0.0.1/acp"] {
        scratch.run(&["check", "client", "--manual", address]).exits(2).says("expected a path");
    }
    scratch.write("mine", "mine");
    scratch.run(&["check", "client", "--manual", "mine"]).exits(2).says("cannot create");
    assert_eq!(scratch.read("mine"), "mine");
}

#[test]
fn a_second_start_that_fails_is_not_taken_for_a_client_that_answers_nothing() {
    let scratch = Scratch::new();
    let once = r#"cd "${0%/*}"; mkdir first || ! mkdir second || exit 1; exec "$@""#;
    let once = scratch.script("fails-once", once);
    let reach = ["--transport", "stdio", "--agent", "{agent}"];
    let client = [&[once.to_str().unwrap()], &REFERENCE[..], &reach].concat();
    let flags = [&PATIENT[..], &["--only", "stdio.7", "--report-json", "report.json"]].concat();
    check(&scratch, &flags, &client).exits(2).says("a later start of the client failed");
    assert_eq!(status_of(&scratch, "stdio.7"), "blocked");
}

#[test]
fn an_interrupted_check_leaves_no_client() {
    let scratch = Scratch::new();
    let client = "echo $$ >pid.new; mv pid.new pid; exec sleep 600 # {agent}";
    let args =
        ["check", "client", "--startup-timeout", "120", "--cwd", ".", "--", "sh", "-c", client];
    let checking = scratch.acp_run(&args).spawn().unwrap();
    let read = || std::fs::read_to_string(scratch.path().join("pid")).ok();
    let pid = eventually("the client to start", read).trim().parse().unwrap();
    signal(&checking, Signal::TERM);
    Ran::wait(checking).exits(143);
    assert!(!is_alive(pid));
}
