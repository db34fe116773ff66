//! What is peculiar to Windows, and what tests with bash cover on the other systems.

use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;

use interop_process::files::may_lead_under;
use interop_transcript::shell_line;
use serde_json::json;

use crate::checks::CLIENT;
use crate::installed::{Installed, PATIENT, Running};
use crate::support::{Ran, eventually};
use crate::tap::ask;

/// npm installs each command as such a file, beside a shell script with no extension.
#[test]
fn a_cmd_launcher_is_found_by_its_name_and_gets_its_arguments_whole() {
    let kit = Installed::new();
    kit.scratch.write("my tools/my-agent", "#!/bin/sh\n");
    kit.scratch.write("my tools/my-agent.cmd", "@\"%~dp0acp-run.exe\" %*\r\n");
    let search =
        format!("{};{}", kit.program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let agent =
        "my-agent tap --transcript 'a b & c.jsonl' -- my-agent agent --fault outlives-its-input";
    let mut check =
        kit.command(&format!("check agent {PATIENT} --protocol 2 --only init.5 -- {agent}"));
    Ran::of(check.env("PATH", search)).exits(0).says("PASS");
    assert!(kit.scratch.read("a b & c.jsonl").contains("initialize"));
    kit.has_left_nothing();
}

#[test]
fn what_runs_shell_scripts_asks_for_wsl() {
    let kit = Installed::new();
    for line in ["self-rust-*", "check plugin -- ACP_RUN agent"] {
        kit.run(line).exits(2).says("WSL");
    }
}

#[test]
fn both_sides_are_explored_and_a_fault_is_found() {
    let kit = Installed::new();
    let flags = format!("{PATIENT} --strict --seed 1 --walks 6");
    let without = "--without hold-*,set-*,restart,kill,pause,stall,load,resume";
    let agent = format!("explore agent {flags} --max-prompts 9999");
    kit.run(&format!("{agent} -- ACP_RUN agent")).exits(0).says("6 walks");
    let ran = kit.run(&format!("{agent} {without} -- ACP_RUN agent --fault list-without-cwd"));
    ran.exits(1).says("--replay");
    let client = format!("{CLIENT} --transport stdio --agent {{agent}}");
    kit.run(&format!("explore client {flags} -- {client}")).exits(0).says("6 walks");
    kit.has_left_nothing();
}

fn tap(kit: &Installed, rest: &str) -> Running {
    let mut command = kit.command(&format!("tap --transcript t.jsonl {rest}"));
    Running(command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
}

#[test]
fn a_cut_reaches_the_client_while_the_agent_lives() {
    let kit = Installed::new();
    let agent = "ACP_RUN agent --fault outlives-its-input";
    let mut tap = tap(&kit, &format!("--disturb split,cut:agent@2 -- {agent}"));
    let info = json!({"name": "test", "version": "1"});
    assert_eq!(
        ask(&mut tap, "initialize", json!({"protocolVersion": 2, "info": info}))["protocolVersion"],
        2
    );
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "session/list", "params": {}});
    writeln!(tap.0.stdin.as_mut().unwrap(), "{request}").unwrap();
    let mut rest = String::new();
    tap.0.stdout.take().unwrap().read_to_string(&mut rest).unwrap();
    assert!(rest.starts_with('{') && !rest.ends_with('\n'), "{rest}");
    drop(tap.0.stdin.take());
    eventually("the tap to end", || tap.0.try_wait().unwrap());
    kit.has_left_nothing();
}

#[test]
fn the_tap_stops_an_agent_that_outstays_its_client() {
    let kit = Installed::new();
    let mut tap = tap(&kit, "-- ACP_RUN agent --fault outlives-its-input");
    drop((tap.0.stdin.take(), tap.0.stdout.take()));
    eventually("the tap to end", || tap.0.try_wait().unwrap());
    kit.has_left_nothing();
}

#[test]
fn no_device_stream_or_other_share_is_taken_for_a_file() {
    let may = |path: &str, root: &str| may_lead_under(Path::new(path), Path::new(root));
    assert!(may("c:/w/a.txt", r"C:\w") && may(r"\\HOST\share\w\a", r"\\host\share\w"));
    for path in [r"\w\a", "C:a", r"C:\w\NUL", r"C:\w\a:b", r"\\host\share\a", r"\\.\pipe\a"] {
        assert!(!may(path, r"C:\w"), "{path}");
    }
}

#[test]
fn a_rerun_command_is_quoted_for_the_shells_of_windows() {
    let line = shell_line([r"C:\my tools\a.exe", "--only", "load/*", "{agent}", "it's $HOME"]);
    assert_eq!(line, r#""C:\my tools\a.exe" --only "load/*" "{agent}" 'it''s $HOME'"#);
}
