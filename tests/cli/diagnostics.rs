//! `-v`, `RUST_LOG` and the line of progress.

use std::process::{Command, Stdio};

use crate::support::{ACP_RUN, REPO, Ran, Scratch};

#[test]
fn a_check_tells_what_it_starts_awaits_and_skips() {
    let scratch = Scratch::new();
    let check = ["check", "agent", "--only", "rpc/ids,ws/binary", "--", ACP_RUN, "agent"];
    let ran = scratch.run(&[&["-v"], &check[..]].concat());
    for told in ["started process", "for the answer to initialize", "ws/binary is skipped"] {
        assert!(ran.stderr.contains(told) && !ran.stdout.contains(told), "{told}: {ran:?}");
    }
    Ran::of(scratch.acp_run(&check).env_remove("RUST_LOG")).exits(0).never_says("started process");
    let ran = Ran::of(scratch.acp_run(&check).env("RUST_LOG", "interop_process=debug"));
    ran.exits(0).says("started process").never_says("waiting up to");
}

#[test]
fn every_command_takes_the_flag() {
    let scratch = Scratch::new();
    for command in [
        "tap -v -- true",
        "lint -v none",
        "explain -v rpc.1",
        "agent -v",
        "raw list client stdio -v",
        "load -v -- true",
        "report -v none",
    ] {
        scratch.run(&command.split(' ').collect::<Vec<_>>()).says("DEBUG");
    }
    scratch.run(&["-v", "--list", "--root", REPO]).exits(0).says("DEBUG");
}

#[test]
fn credentials_are_masked() {
    const SECRET: &str = "s3cr3t-0123456789-value";
    let (flag, variable) = (format!("--api-key={SECRET}"), format!("MY_TOKEN={SECRET}"));
    let url = format!("http://user:{SECRET}@127.0.0.1:1/acp");
    let scratch = Scratch::new();
    for command in [&["check", "agent"][..], &["load"], &["tap"]] {
        for words in [&[&*flag][..], &["--token", SECRET], &[&*variable], &[&*url]] {
            let args = [command, &["-vv", "--", "true"], words].concat();
            scratch.run(&args).says("started process").never_says(SECRET);
        }
    }
}

/// Runs a command on a terminal, and makes the file `seen` once that has shown a text.
const ON_TERMINAL: &str = r#"
import os, pty, sys
shown = b""
def read(terminal):
    global shown
    shown += (more := os.read(terminal, 4096))
    if sys.argv[1].encode() in shown:
        open("seen", "w").close()
    return more
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[2:], read)))
"#;

#[test]
fn a_terminal_shows_what_is_being_waited_for() {
    let agent = format!("until [ -e seen ]; do sleep 0.1; done; exec {ACP_RUN} agent");
    for (command, shown) in [
        (
            "check agent --only rpc/ids",
            "starting the agent in v1; waiting for the answer to initialize",
        ),
        ("load --clients 1 --prompts 1", "0 of 1"),
    ] {
        let scratch = Scratch::new();
        let mut python = Command::new("python3");
        python.args(["-c", ON_TERMINAL, shown, ACP_RUN]).args(command.split(' '));
        python.args(["--", "sh", "-c", &agent]).current_dir(scratch.path()).env("TERM", "xterm");
        python.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ran::of(&mut python).exits(0).says(shown);
    }
}
