//! The command line as a whole.

use std::process::Command;

use crate::support::{Ran, Scratch};

#[test]
fn an_unknown_flag_is_bad_usage() {
    Scratch::new().run(&["--no-such-flag"]).exits(2).says("--no-such-flag");
}

#[test]
fn a_program_without_its_dashes_gets_a_tip() {
    let scratch = Scratch::new();
    for command in ["check agent", "check client", "check plugin", "tap", "load", "bench"] {
        let args: Vec<_> = command.split(' ').chain(["my-agent", "--acp"]).collect();
        scratch.run(&args).exits(2).says("after two dashes: '-- my-agent ...'");
    }
    scratch.run(&["explain", "a", "--odd"]).exits(2).never_says("two dashes");
}

#[test]
fn every_command_shows_an_example_of_itself() {
    let scratch = Scratch::new();
    let (mut waiting, mut seen) = (vec![String::new()], Vec::new());
    while let Some(command) = waiting.pop() {
        let args: Vec<_> = command.split_whitespace().chain(["--help"]).collect();
        let help = scratch.run(&args).exits(0).stdout.clone();
        let examples = help.split_once("\nExamples:\n").unwrap_or_default().1;
        assert!(examples.contains(&format!("acp-run{command} ")), "no example in:\n{help}");
        let listed = help.split_once("\nCommands:\n").unwrap_or_default().1.lines();
        let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
        let names = names.filter(|name| !["", "help"].contains(name));
        waiting.extend(names.map(|name| format!("{command} {name}")));
        seen.push(command);
    }
    assert!(seen.contains(&" check client".to_owned()), "{seen:?}");
}

#[test]
fn bash_completes_commands_and_flags() {
    let scratch = Scratch::new();
    let script = scratch.run(&["completions", "bash"]).exits(0).stdout.clone();
    let ask = r#"
        COMP_WORDS=(acp-run "$1") COMP_CWORD=1
        "$(complete -p acp-run | grep -o '_acp[^ ]*')" acp-run "$1" acp-run
        echo "${COMPREPLY[*]}""#;
    let script = scratch.script("complete.sh", &(script + ask));
    for (typed, whole) in [("che", "check\n"), ("--sha", "--shard\n")] {
        assert_eq!(Ran::of(Command::new("bash").arg(&script).arg(typed)).stdout, whole);
    }
    scratch.run(&["completions", "zsh"]).exits(0).says("#compdef acp-run");
    scratch.run(&["completions", "dos"]).exits(2).says("fish");
}
