//! A failure means that the program is at fault, and any other obstacle is named as what it is.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use interop_wire::Transport;

use crate::check_agent::Server;
use crate::support::{ACP_RUN, Ran, Scratch, is_alive};

#[test]
#[ignore = "needs python3"]
fn a_model_that_goes_away_after_the_first_turn_blocks_the_check() {
    let scratch = Scratch::new();
    scratch
        .check("--only prompt/link,cancel/at-once", "throttled")
        .exits(2)
        .says("The model said no");
    assert_eq!(scratch.with_status("fail"), [""; 0]);
}

#[test]
fn a_plain_setting_of_an_mcp_server_is_no_secret() {
    let scratch = Scratch::new();
    let env = r#"[{"name":"AWS_REGION","value":"us-east-1"},{"name":"AUTH_TYPE","value":"oauth-personal"}]"#;
    let client = scratch.write("client.sh", format!(r#"
        say() {{ echo "{{\"jsonrpc\":\"2.0\",\"id\":$1,\"method\":\"$2\",\"params\":$3}}"; read -r _ <answers; }}
        say 1 initialize '{{"protocolVersion":1}}'
        say 2 session/new '{{"cwd":"/w","mcpServers":[{{"name":"m","command":"/m","args":[],"env":{env}}}]}}'
        say 3 authenticate '{{"methodId":"oauth-personal"}}'"#));
    let agent = scratch.script(
        "agent",
        r#"
        answer() { read -r _; echo "{\"jsonrpc\":\"2.0\",\"id\":$1,\"result\":$2}"; }
        answer 1 '{"protocolVersion":1,"authMethods":[{"id":"oauth-personal","name":"A"}]}'
        answer 2 '{"sessionId":"s"}'
        echo 'in us-east-1' >&2
        answer 3 '{}'; cat"#,
    );
    let line = format!(
        "mkfifo answers; bash {} | {ACP_RUN} tap --transcript t.jsonl -- {} 1<>answers",
        client.display(),
        agent.display()
    );
    Ran::of(Command::new("bash").args(["-c", &line]).current_dir(scratch.path())).exits(0);
    scratch.run(&["lint", "t.jsonl"]).exits(0).never_says("mcp.4").never_says("auth.11");
}

#[test]
fn a_slow_start_names_the_limit() {
    let scratch = Scratch::new();
    let agent = scratch.script("agent", &format!("sleep 1; exec {ACP_RUN} agent"));
    let check = ["check", "agent", "--startup-timeout", "0.5", "--", agent.to_str().unwrap()];
    scratch.run(&check).says("raise --startup-timeout");
}

#[test]
#[ignore = "needs python3"]
fn a_login_that_is_wanted_is_told_in_the_agents_words() {
    let scratch = Scratch::new();
    scratch
        .check("--mock-model openai --only prompt/text", "needs-key")
        .exits(2)
        .says("Set ACME_KEY first")
        .says("another preset");
    scratch.check("--auth-method tty", "needs-key").exits(2).says("needs-key login` yourself");
}

#[test]
#[ignore = "needs python3"]
#[cfg(target_os = "linux")]
fn a_daemon_that_the_agents_processes_share_lives_until_the_end() {
    let scratch = Scratch::new();
    scratch
        .check("--jobs 1 --only client/*,init/unknown-capability --no-prompts", "daemon")
        .exits(0);
    assert!(!is_alive(scratch.read("daemon").parse().unwrap()));
}

#[test]
fn a_failure_that_does_not_recur_alone_is_a_note() {
    let scratch = Scratch::new();
    let body = format!(
        "[[ -e ran ]] && exec {ACP_RUN} agent\n>ran; exec {ACP_RUN} agent --fault refuses-resource-link"
    );
    let agent = scratch.script("agent", &body);
    let ran =
        scratch.run(&["check", "agent", "--only", "prompt/link", "--", agent.to_str().unwrap()]);
    ran.exits(0).says("NOTE prompt.2").says("and not alone");
}

#[test]
fn a_client_that_never_connects_is_blocked() {
    let check = ["check", "client", "--", "echo", "{url}"];
    Scratch::new().run(&check).exits(2).says("never connected").never_says("FAIL");
}

#[test]
fn the_rerun_line_repeats_the_run() {
    let scratch = Scratch::new();
    scratch.script("agent", r#"printf '%s|' "$@" >>arguments"#);
    let ran = scratch.run(&[
        "check",
        "agent",
        "--exclude",
        "rpc.*",
        "--",
        "./agent",
        "a\nb's",
        "--no-auth",
        "acp",
    ]);
    let line = ran.stdout.lines().find_map(|line| line.strip_prefix("  rerun acp-run ")).unwrap();
    let again = Ran::of(
        Command::new("bash").arg("-c").arg(format!("{ACP_RUN} {line}")).current_dir(scratch.path()),
    );
    again.exits(1).says("--exclude 'rpc.*'");
    assert_eq!(scratch.read("arguments"), "a\nb's|--no-auth|acp|".repeat(2));
}

#[test]
fn a_large_report_is_read() {
    let scratch = Scratch::new();
    let run = r#"{"name":"a","status":"pass","results":[]}"#;
    scratch.write(
        "r.json",
        format!(r#"{{"format":1,"verdict":"pass","runs":[{run}]{}}}"#, " ".repeat(65 << 20)),
    );
    scratch.run(&["report", "r.json"]).exits(0);
}

#[test]
fn the_agents_path_is_one_word_whatever_the_temporary_folder() {
    let scratch = Scratch::new();
    let odd = scratch.write("it's here/x", "").with_file_name("");
    let client = [
        ACP_RUN,
        "client",
        "--transport",
        "stdio",
        "--agent",
        "{agent}",
        "--steps",
        "update.agent_message_chunk",
    ];
    let mut check = scratch.acp_run(&["check", "client", "--only", "rpc/ids", "--"]);
    Ran::of(check.args(client).env("TMPDIR", odd)).exits(0);
}

#[test]
fn a_flood_on_standard_error_is_cut_short() {
    let flood = "head -c 3000000 /dev/zero | tr '\\0' '\\1' >&2";
    let ran = Scratch::new().run(&["check", "agent", "--", "sh", "-c", flood]);
    assert!(ran.exits(1).stdout.len() < 30_000, "{}", ran.stdout.len());
}

#[test]
fn a_flag_of_the_reference_agent_is_refused_beside_a_fault_or_a_script() {
    for other in [["--fault", "none"], ["--script", "s.yaml"]] {
        let ran = Scratch::new().run(&[&["agent", "--think-ms", "5000"], &other[..]].concat());
        ran.exits(2).says("cannot be used with");
    }
}

/// A server that answers every request with this head.
fn answering(head: String) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let is_named = lines
                .take_while(|line| !line.is_empty())
                .any(|line| line.starts_with("user-agent: acp-run/"));
            let head = if is_named { &head } else { "400 Who Are You" };
            let _ = write!(socket, "HTTP/1.1 {head}\r\ncontent-length: 0\r\n\r\n");
        }
    });
    port
}

#[test]
fn a_redirect_to_another_origin_blocks_the_check_and_is_named() {
    let agent = Server::start(&[]);
    let elsewhere = agent.url(Transport::Http);
    let port = answering(format!("307 Temporary Redirect\r\nlocation: {elsewhere}"));
    for scheme in ["http", "ws"] {
        let ran = Scratch::new().run(&[
            "check",
            "agent",
            "--url",
            &format!("{scheme}://127.0.0.1:{port}/acp"),
        ]);
        ran.exits(2).says(&format!("points to {elsewhere}"));
    }
}

#[test]
#[ignore = "needs node"]
fn a_server_that_redirects_or_speaks_only_http2_is_checked() {
    let front = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/front.mjs");
    let agent = Server::start(&[]);
    for (mode, note) in [("redirect", "points to /moved"), ("http2", "the check used HTTP/2")] {
        let front =
            Server::spawn(Command::new("node").args([front, mode, &agent.url(Transport::Http)]));
        let check =
            ["check", "agent", "--only", "prompt/text", "--url", &front.url(Transport::Http)];
        Scratch::new().run(&check).exits(0).says(note);
    }
}
