//! An output replaces only an earlier output of its kind.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{ACP_RUN, Ran, Scratch, eventually};
use crate::tap::INITIALIZE;

const CHECK: [&str; 4] = ["check", "agent", "--only", "rpc/ids"];
const AGENT: [&str; 3] = ["--", ACP_RUN, "agent"];

fn check(scratch: &Scratch, flags: &[&str]) -> Ran {
    scratch.run(&[&CHECK, flags, &AGENT].concat())
}

#[test]
fn the_tap_keeps_earlier_recordings_beside_the_newest() {
    let scratch = Scratch::new();
    for word in ["first", "second", "third"] {
        scratch.tap(&["--transcript", "t.jsonl"], INITIALIZE, &format!("echo {word}-run"));
    }
    for (file, word) in
        [("t-2.jsonl", "first-run"), ("t-3.jsonl", "second-run"), ("t.jsonl", "third-run")]
    {
        assert!(scratch.read(file).contains(word), "{file}");
        assert!(scratch.read(&format!("{file}.txt")).contains(word), "{file}");
    }
}

#[test]
fn no_output_replaces_a_file_of_another_kind() {
    let scratch = Scratch::new();
    check(&scratch, &["--transcript", "a.jsonl"]).exits(0);
    let recording = scratch.read("a.jsonl");
    scratch.write("notes.txt", "mine");
    scratch.run(&["lint", "--html", "a.jsonl", "b.jsonl"]).exits(2).says("it holds something else");
    for flag in ["--report-json", "--junit", "--html", "--transcript", "--write-baseline"] {
        check(&scratch, &[flag, "notes.txt"]).exits(2).says("notes.txt");
    }
    scratch.run(&["agent", "--transcript", "notes.txt"]).says("it holds something else");
    scratch.tap(&["--transcript", "notes.txt"], "", "true").exits(2);
    scratch.tap(&["--transcript", "notes"], "", "true").says("notes-2.txt");
    assert_eq!(
        (scratch.read("a.jsonl"), scratch.read("notes.txt")),
        (recording, "mine".to_owned())
    );
}

#[test]
fn each_output_replaces_its_own_kind() {
    let scratch = Scratch::new();
    let flags = "--report-json r --junit x --html h --transcript t --write-baseline b";
    for _ in 0..2 {
        check(&scratch, &flags.split(' ').collect::<Vec<_>>()).exits(0);
        scratch.run(&["report", "r", "--markdown", "m"]).exits(0);
        scratch
            .run(
                &[&["bench", "--rounds", "1", "--prompts", "1", "--csv", "c"], &AGENT[..]].concat(),
            )
            .exits(0);
    }
    assert_eq!(scratch.read("t").matches("acp-transcript").count(), 1);
    assert_eq!(scratch.json("r")["verdict"], "pass");
}

#[test]
fn bad_usage_leaves_an_earlier_recording_as_it_is() {
    let scratch = Scratch::new();
    check(&scratch, &["--transcript", "t.jsonl"]).exits(0);
    let recording = scratch.read("t.jsonl");
    check(&scratch, &["--transcript", "t.jsonl", "--exclude", "no-such-case"]).exits(2);
    scratch.run(&["check", "agent", "--transcript", "t.jsonl", "--url", "ftp://x"]).exits(2);
    scratch.tap(&["--transcript", "t.jsonl", "--html", "."], "", "true").exits(2);
    assert_eq!(scratch.read("t.jsonl"), recording);
}

#[test]
fn two_checks_with_one_transcript_record_apart() {
    let scratch = Scratch::new();
    let waits = scratch.script(
        "agent",
        &format!(">started; until [[ -e go ]]; do sleep 0.05; done; exec {ACP_RUN} agent"),
    );
    let first =
        scratch.acp_run(&CHECK).args(["--transcript", "t.jsonl", "--"]).arg(waits).spawn().unwrap();
    eventually("the first check", || scratch.path().join("started").exists().then_some(()));
    let second = check(&scratch, &["--transcript", "t.jsonl"]);
    scratch.write("go", "");
    Ran::wait(first).exits(0);
    second.exits(0).says("records in t-2.jsonl");
    scratch.run(&["lint", "t.jsonl", "t-2.jsonl"]).exits(0);
}

#[test]
fn a_recording_is_private() {
    let scratch = Scratch::new();
    scratch.write("old.jsonl", "");
    check(&scratch, &["--transcript", "old.jsonl"]).exits(0);
    scratch.tap(&["--transcript", "new.jsonl"], "", "true");
    for file in ["old.jsonl", "new.jsonl", "new.jsonl.txt"] {
        assert_eq!(
            fs::metadata(scratch.path().join(file)).unwrap().permissions().mode() & 0o777,
            0o600,
            "{file}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_taps_folder_says_its_size_and_can_be_pruned() {
    let scratch = Scratch::new();
    let old = scratch.write("cache/acp-run/taps/1-a.jsonl", "x".repeat(2_000_000));
    fs::File::open(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    scratch.tap(&[], "", "true").says("holds 2 files, 2.0 MB; `acp-run tap --prune`");
    scratch.run(&["tap", "--prune"]).exits(0).says("deleted 1 file, 2.0 MB");
    scratch.run(&["tap", "--prune", "0"]).exits(0).says("deleted 2 files");
}
