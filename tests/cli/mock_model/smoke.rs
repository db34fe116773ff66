//! What blocks a smoke scenario, and how `--auth` reaches one. No real agent is installed or run.

use std::fs;
use std::process::Command;

use crate::support::{REPO, Ran, Scratch};

/// Runs `smoke-codex` of a copy of the suite, with these scripts in the place of programs.
fn smoke(flags: &[&str], programs: &[(&str, &str)]) -> Ran {
    let scratch = Scratch::new();
    for (name, body) in programs {
        scratch.script(&format!("bin/{name}"), body);
    }
    for file in ["steps.json", "matrix.json", "configs/smoke-codex.json"] {
        scratch.write(file, fs::read(format!("{REPO}/{file}")).unwrap());
    }
    for name in ["requires", "isolated"] {
        let file = format!("programs/smoke/launch/{name}.sh");
        scratch.script(&file, &fs::read_to_string(format!("{REPO}/{file}")).unwrap());
    }
    scratch.script("programs/smoke/launch/build.sh", "");
    scratch.script("programs/smoke/launch/client.sh", r#"[[ $SMOKE_AUTH_MODE == none ]]"#);
    let path = format!("{}/bin:{}", scratch.path().display(), std::env::var("PATH").unwrap());
    let mut command = scratch.acp_run(&[&["smoke-codex"], flags].concat());
    Ran::of(command.env("PATH", path).env_remove("SMOKE_AUTH_MODE"))
}

#[test]
fn an_old_node_blocks_it_with_a_hint() {
    let ran = smoke(&[], &[("node", "echo 20"), ("npm", "")]);
    ran.exits(2).says("needs Node.js 22 or later, and PATH has 20");
}

#[test]
#[ignore = "needs python3"]
fn an_old_python_blocks_an_agent_in_python() {
    let needs = |version| {
        let mut command = Command::new(format!("{REPO}/programs/smoke/launch/requires.sh"));
        command.args(["python", version]).env("SMOKE_AUTH_MODE", "none");
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    assert!(needs("3.100").starts_with("needs Python 3.100 or later"));
    assert_eq!(needs("3.9"), "");
}

#[test]
fn only_the_live_run_goes_without_a_namespace() {
    let programs = [("node", "echo 22"), ("npm", ""), ("unshare", "echo not permitted; exit 1")];
    smoke(&[], &programs).exits(2).says("needs a network namespace").says("not permitted");
    smoke(&["--auth", "none"], &programs).exits(0);
}
