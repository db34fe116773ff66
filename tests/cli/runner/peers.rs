//! `--peer`, with an SDK that is one file of verdicts in a local git repository.

use std::fs;
use std::process::Command;

use super::*;

const CELL: &str = "x-b-a-stdio";
const BROKEN: &str = "STEP one FAIL (1 ms) -> planted\n";

pub fn git(folder: &Scratch, line: &str) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email="]).args(line.split(' '));
    command
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE");
    Ran::of(command.current_dir(folder.path())).exits(0).stdout.trim().to_owned()
}

/// Commits all that is in the folder, and returns the commit as reports give it.
pub fn commit(folder: &Scratch) -> String {
    git(folder, "init -q -b main");
    git(folder, "add -A");
    git(folder, "commit -q --allow-empty -m change");
    git(folder, "rev-parse --short=12 HEAD")
}

/// The language `b` plays as its SDK's file `built` says, which the peer's build copies from
/// `verdicts`.
fn suite_and_sdk() -> (Scratch, Scratch) {
    let (suite, sdk) = (suite(), Scratch::new());
    sdk.write("verdicts", "");
    let build = format!("echo >>'{}/peer-builds'; cp verdicts built", suite.path().display());
    put(&suite, "peers.json", &json!({"b-sdk": {"url": sdk.path(), "build": build}}));
    edit(&suite, "matrix.json", |matrix| {
        matrix["languages"]["b"]["peers"] = json!(["b-sdk"]);
        matrix["languages"]["b"]["env"] = json!({"SDK": "${peer.b-sdk}"});
    });
    let client = CLIENT.replace(" verdicts ", r#" "$SDK/built" "#);
    suite.script("programs/b/launch/client.sh", &format!("echo \"sdk=[$SDK]\"{client}"));
    (suite, sdk)
}

fn run_at(suite: &Scratch, reference: &str) -> Ran {
    suite.run(&[CELL, "--peer", &format!("b-sdk={reference}"), "--report-json", "report.json"])
}

fn builds(suite: &Scratch) -> usize {
    suite.read("peer-builds").len()
}

#[test]
fn a_build_reaches_the_suite_from_the_depth_of_its_link() {
    let (suite, sdk) = suite_and_sdk();
    commit(&sdk);
    suite.write("programs/verdicts", BROKEN);
    edit(&suite, "peers.json", |peers| {
        peers["b-sdk"]["build"] = json!("cp ../../../programs/verdicts built");
    });
    run_at(&suite, "main").exits(1).says("planted");
}

#[test]
fn a_version_number_goes_to_the_package_and_needs_no_checkout() {
    let (suite, _sdk) = suite_and_sdk();
    let log = || suite.read(&format!("logs/{CELL}/client.log"));
    for pinned in [suite.run(&[CELL]), run_at(&suite, "1.2")] {
        pinned.exits(0).says("b-sdk 1.2\n  caveat: The host is ours.").never_says("Compared");
        assert!(log().contains("sdk=[]"));
    }
    run_at(&suite, "1.1.0").exits(0).says("b-sdk 1.1.0\n  caveat: Written for 1.2: The host");
    assert!(log().contains("sdk=[1.1.0]"));
    assert!(!suite.path().join(".cache/peers").exists());
}

#[test]
fn a_branch_a_tag_and_a_commit_each_have_a_build_that_only_a_new_commit_renews() {
    let (suite, sdk) = suite_and_sdk();
    let good = commit(&sdk);
    git(&sdk, "tag v1");
    for (index, reference) in ["main", "v1", &good].into_iter().enumerate() {
        for _ in 0..2 {
            run_at(&suite, reference).exits(0).says(&format!("b-sdk {reference} ({good})"));
            assert_eq!(builds(&suite), index + 1);
        }
    }
    sdk.write("verdicts", BROKEN);
    let bad = commit(&sdk);
    run_at(&suite, "main").exits(1).says("new: one in x-b-a-stdio").says("--peer 'b-sdk=main'");
    assert_eq!(
        suite.json("report.json")["runs"][0]["peers"][0]["version"],
        format!("main ({bad})")
    );
    suite.run(&[CELL, "--peers-ref", "v1"]).exits(0).says(&good);
    suite.run(&[CELL, "--peers-ref", "v1", "--peer", "b-sdk=main"]).exits(1);
    assert_eq!(builds(&suite), 4);
}

#[test]
fn a_fork_and_a_pull_request_can_be_named() {
    let (suite, _sdk) = suite_and_sdk();
    let fork = Scratch::new();
    fork.write("verdicts", "");
    commit(&fork);
    let url = format!("file://{}", fork.path().display());
    run_at(&suite, &format!("{url}#main")).exits(0);
    fork.write("verdicts", BROKEN);
    commit(&fork);
    git(&fork, "update-ref refs/pull/7/head HEAD");
    git(&fork, "reset -q --hard HEAD~");
    run_at(&suite, &format!("{url}#pull/7/head")).exits(1).says("planted");
}

#[test]
fn a_folder_is_tested_as_it_is_now_and_left_as_it_was() {
    let (suite, sdk) = suite_and_sdk();
    let path = sdk.path().to_str().unwrap();
    run_at(&suite, path).exits(0).says(path);
    // What is committed counts, even if a pattern would ignore it.
    commit(&sdk);
    sdk.write(".gitignore", "verdicts\nnoise\n");
    run_at(&suite, path).exits(0);
    sdk.write("noise", "");
    sdk.write("target/built", "");
    run_at(&suite, path).exits(0);
    assert_eq!(builds(&suite), 2);

    sdk.write("verdicts", BROKEN);
    run_at(&suite, path).exits(1).says("planted");
    assert_eq!(
        git(&sdk, "status --short --ignored"),
        "M verdicts\n?? .gitignore\n?? target/\n!! noise"
    );
    run_at(&suite, &format!("{path}#main")).exits(0);
}

#[test]
fn on_another_version_a_fault_that_is_gone_is_listed_as_fixed() {
    let (suite, sdk) = suite_and_sdk();
    let entry = |step| json!({"step": step, "when": {"client": "b"}, "contains": "TIMEOUT"});
    expect(&suite, "b", &[entry("one"), entry("two")]);
    suite.run(&[CELL]).exits(1).says("out of date");

    sdk.write("verdicts", "STEP two FAIL (1 ms) -> TIMEOUT\n");
    commit(&sdk);
    run_at(&suite, "main").exits(0).says("fixed: one in x-b-a-stdio").never_says("new:");
    assert!(statuses(&suite).starts_with(&["first=pass", "one=pass"].map(String::from)));
    assert!(statuses(&suite).contains(&"two=xfail".to_owned()));
    // A step that may have been mended gets its full time.
    assert!(!suite.read(&format!("logs/{CELL}/client.log")).contains("=2000"));

    sdk.write("verdicts", "STEP two FAIL (1 ms) -> something else\n");
    commit(&sdk);
    run_at(&suite, "main").exits(1).says("fixed: one").says("new: two");
}

#[test]
fn on_another_version_a_crash_is_new_and_the_partners_hang_stays_short() {
    let (suite, _sdk) = suite_and_sdk();
    expect(&suite, "a", &[json!({"step": "one", "contains": "TIMEOUT"})]);
    suite.script("programs/b/launch/client.sh", "echo $STEP_TIMEOUTS; exit 3");
    run_at(&suite, "1.1.0").exits(1).says("new: process client in x-b-a-stdio").says("one=2000");
}

#[test]
fn a_failure_names_its_cause_and_its_log_and_spoils_no_build() {
    let (suite, sdk) = suite_and_sdk();
    let log = format!("logs/{CELL}/peer-b-sdk.log");
    run_at(&suite, "main").exits(2).says("cannot clone").says("does not exist").says(&log);
    let good = commit(&sdk);
    suite.run(&[CELL, "--peer", "b-sdk=main", "--prepared"]).exits(2).says("has not been built");
    run_at(&suite, "main").exits(0);
    run_at(&suite, "mian").exits(2).says("b-sdk at mian").says("no such branch").says(&log);

    git(&sdk, "rm -q verdicts");
    commit(&sdk);
    run_at(&suite, "main").exits(2).says("its build exited with code 1").says(&log);
    assert!(suite.read(&log).contains("cp: "));
    suite.run(&[CELL, "--peer", "b-sdk=main", "--prepared"]).exits(0).says(&good);
    git(&sdk, "reset -q --hard HEAD~");
    run_at(&suite, "main").exits(0);

    fs::remove_dir_all(sdk.path().join(".git")).unwrap();
    run_at(&suite, "main").exits(0).says("warning: b-sdk at main: using the last fetch");
    run_at(&suite, "next").exits(2).says("cannot fetch");
    assert_eq!(builds(&suite), 2);
}

#[test]
fn a_bad_choice_is_refused_before_anything_starts() {
    let (suite, _sdk) = suite_and_sdk();
    for reference in ["--upload-pack=touch", "$(touch${IFS}x)", "a;b", "a b", "", "#-x"] {
        run_at(&suite, reference).exits(2).says("is no version, git ref or path");
    }
    run_at(&suite, "./absent").exits(2).says("there is no folder");
    suite.run(&[CELL, "--peer", "b-skd=main"]).exits(2).says("did you mean `b-sdk`?");
    suite.run(&[CELL, "--peer", "b-sdk"]).exits(2).says("write NAME=REF");
    assert!(!suite.path().join("logs").exists());
    let unused = suite.run(&["self-a-stdio", "--peer=b-sdk=main"]);
    unused.exits(0).says("no selected scenario uses b-sdk");
}
