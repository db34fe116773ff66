//! What is no agent gets one clear message, and never a pass.

use std::net::TcpListener;

use super::{check_fault, check_script};
use crate::support::Scratch;

#[test]
fn a_command_that_is_not_found_blocks_the_check() {
    let ran = Scratch::new().run(&["check", "agent", "--", "./no-such-agent"]);
    ran.exits(2).says("cannot start ./no-such-agent").says("1 blocked");
}

#[test]
fn an_agent_that_exits_at_once_is_one_failure_with_its_last_words() {
    let scratch = Scratch::new();
    let ran = check_script(&scratch, "echo 'no config file' >&2; exit 3", &[]);
    ran.exits(1).says("exit code 3").says("no config file").says("\n1 failed\n");
    assert_eq!(scratch.with_status("fail"), ["init.5"]);
}

#[test]
fn garbage_is_quoted_and_cannot_steer_the_terminal() {
    let ran = check_script(&Scratch::new(), r"printf 'Usage: \033[2Jagent\n'; exit 0", &[]);
    ran.exits(1).says("not JSON").says("Usage: ").never_says("\u{1b}").says("\n1 failed\n");
}

#[test]
fn an_agent_that_never_answers_is_one_failure() {
    let ran = check_script(&Scratch::new(), "exec sleep 600", &["--startup-timeout", "0.2"]);
    ran.exits(1).says("waiting for the answer to initialize").says("\n1 failed\n");
}

#[test]
fn a_url_that_refuses_blocks_the_check() {
    // A socket that is bound keeps the port ours, and one that does not listen refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    for scheme in ["http", "ws"] {
        let url = format!("{scheme}://{}/acp", socket.local_addr().unwrap());
        let ran = Scratch::new().run(&["check", "agent", "--url", &url]);
        ran.exits(2).says("cannot connect to").says("1 blocked");
    }
}

#[test]
fn a_server_that_says_nothing_is_one_failure() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["http", "ws"] {
        let url = format!("{scheme}://{}/acp", listener.local_addr().unwrap());
        let flags = ["check", "agent", "--startup-timeout", "0.2", "--url", &url];
        Scratch::new().run(&flags).exits(1).says("TIMEOUT").says("\n1 failed\n");
    }
}

#[test]
fn another_version_is_blocked_and_not_broken() {
    let answer = r#"{"jsonrpc":"2.0","id":1000,"result":{"protocolVersion":2}}"#;
    let ran = check_script(&Scratch::new(), &format!("read -r _; echo '{answer}'; cat"), &[]);
    ran.exits(2).says("chose protocol version 2").never_says("FAIL");
}

#[test]
fn a_login_blocks_the_check_and_names_the_methods() {
    let scratch = Scratch::new();
    check_fault(&scratch, "login-never-enough", &[]).exits(2).says("--auth-method (key)");
    assert_eq!(scratch.with_status("warn"), [""; 0]);
    check_fault(&scratch, "none", &["--auth-method", "kye"]).exits(2).says("`key`");
}

#[test]
fn mistakes_in_the_flags_are_named() {
    let scratch = Scratch::new();
    scratch.run(&["check", "agent"]).exits(2).says("--url");
    scratch.run(&["check", "agent", "--url", "localhost"]).exits(2).says("bad URL");
    let relative = ["check", "agent", "--remote-cwd", "work", "--url", "nowhere"];
    scratch.run(&relative).exits(2).says("needs an absolute path");
    check_fault(&scratch, "none", &["--only", "cancel/at-onse"]).exits(2).says("`cancel/at-once`");
    check_fault(&scratch, "none", &["--timeout", "0"]).exits(2).says("--timeout");
    scratch.run(&["agent", "--fault", "banner-on-stdot"]).exits(2).says("`banner-on-stdout`");
    scratch.run(&["agent", "--fault", "post-gets-204"]).exits(2).says("--transport http");
}

#[test]
fn a_run_that_judged_nothing_does_not_pass() {
    let scratch = Scratch::new();
    check_fault(&scratch, "none", &["--only", "ws.5"]).exits(2);
    check_fault(&scratch, "none", &["--only", "prompt.7", "--no-prompts"]).exits(2);
    check_fault(&scratch, "none", &["--only", "ws/*"]).exits(2).says("nothing that was selected");
    check_fault(&scratch, "none", &["--only", "model/*"]).exits(2).says("it takes --mock-model");
}
