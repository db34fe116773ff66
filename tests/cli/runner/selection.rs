//! What a run selects, builds and skips, and its exit code.

use super::*;

#[test]
fn the_matrix_gives_a_cell_per_pair_and_shared_transport() {
    let suite = suite();
    let list =
        |args: &[&str]| suite.run(&[&["--list"], args].concat()).exits(0).stdout.replace('\n', " ");
    assert_eq!(list(&[]), "x-a-b-http x-a-b-stdio x-b-a-stdio ");
    assert_eq!(list(&["--only=x-b-*,self-a-http"]), "x-b-a-stdio self-a-http ");
    assert_eq!(list(&["--tag", "unstable", "--exclude", "*-stdio-*"]), "x-a-b-http-unstable ");
    suite.run(&["nothing-*", "--allow-empty"]).exits(0).says("matches no scenario");
    edit(&suite, "matrix.json", |matrix| matrix["languages"]["b"]["enabled"] = json!(false));
    assert_eq!(list(&[]), "");
}

#[test]
fn the_suite_is_found_from_below_and_by_root() {
    let (suite, elsewhere) = (suite(), Scratch::new());
    Ran::of(suite.acp_run(&["--list"]).current_dir(suite.path().join("programs/a")))
        .says("x-a-b-http");
    suite.write("verdicts", "STEP one FAIL");
    let root = suite.path().to_str().unwrap();
    let ran = elsewhere.run(&["--root", root, "x-a-b-stdio"]);
    ran.exits(1).says(&format!("--root {root} x-a-b-stdio --steps one"));
}

#[test]
fn each_package_is_built_once() {
    let suite = suite();
    suite.run(&["--prepare-only"]).exits(0).says("3 of 3 scenarios prepared");
    assert_eq!(suite.read("builds"), "a\nb\n");
    assert!(!suite.path().join("logs/x-a-b-http/client.log").exists());
    suite.run(&["--prepared"]).exits(0).says("3 scenarios, 0 failed");
    assert_eq!(suite.read("builds"), "a\nb\n");
}

#[test]
fn a_failed_build_fails_only_its_own_scenarios() {
    let suite = suite();
    suite.script("programs/b/launch/build.sh", r"printf '\e[31mno such crate\n'; exit 101");
    let ran = suite.run(&["x-*", "self-a-stdio"]);
    ran.exits(1).says("4 scenarios, 3 failed").says("exited with code 101").says("| no such crate");
    assert_eq!(ran.stdout.matches("no such crate").count(), 1);
    let log = "logs/run-all/prepare/build-x-a-b-http-agent.log";
    assert!(ran.stdout.contains(log) && suite.read(log).contains("no such crate"));
    suite.run(&["x-a-b-http"]).exits(2);
    suite.run(&["--prepare-only"]).exits(1);
    suite.run(&["--prepare", "x-a-b-http"]).exits(2);
}

#[test]
fn a_config_file_takes_the_place_of_its_cell() {
    let suite = suite();
    scenario(&suite, "x-a-b-stdio", &[client("c", "exit 7")], json!({}));
    suite.run(&["x-a-b-stdio"]).exits(1).says("code 7").says("took the place of the derived cell");
}
