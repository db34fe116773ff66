//! A fault that takes a history is found by `explore`, shrunk, and shown again by its saved walk.

use std::fs;
use std::process::Command;

use interop_protocol::Version;
use serde_json::Value;
use tempfile::TempDir;

use crate::ACP_RUN;

/// Far more than any of these faults needs.
const WALKS: &str = "2000";

/// `flags` begin with the side. `least` is the length of the shortest walk that breaks one of `rules`.
pub fn assert_found(
    flags: &[&str],
    search: &[&str],
    version: Version,
    peer: &[&str],
    rules: &[&str],
    least: usize,
) {
    let (folder, version) = (TempDir::new().unwrap(), version.to_string());
    let breaches = |more: &[&str]| {
        let mut command = Command::new(ACP_RUN);
        command.arg("explore").args(flags).args(more).args([
            "--protocol",
            &version,
            "--startup-timeout",
            "120",
        ]);
        command.args(["--report-json", "r.json", "--"]).args(peer);
        command.current_dir(&folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let output = command.output().unwrap();
        let report: Value =
            serde_json::from_slice(&fs::read(folder.path().join("r.json")).unwrap()).unwrap();
        let mut results = report["runs"][0]["results"].as_array().unwrap().clone();
        results.retain(|it| it["status"] == "fail" || it["status"] == "warn");
        let page = String::from_utf8_lossy(&output.stdout);
        assert!(
            !results.is_empty() && results.iter().all(|it| rules.iter().any(|id| it["id"] == *id)),
            "{page}"
        );
        results
    };
    let found = breaches(&[&["--seed", "1", "--walks", WALKS, "--findings", "1"], search].concat())
        .remove(0);
    let (walk, recurrence) = found["walk"].as_str().unwrap().rsplit_once(" (").unwrap();
    assert!((least..=least + 2).contains(&walk.split(", ").count()), "{walk}");
    assert_eq!(recurrence, "shows in 4 of 4 plays)");
    let file = found["rerun"]
        .as_str()
        .unwrap()
        .split(' ')
        .skip_while(|it| *it != "--replay")
        .nth(1)
        .unwrap();
    assert!(breaches(&["--replay", file]).iter().any(|it| it["cause"] == found["cause"]));
}
