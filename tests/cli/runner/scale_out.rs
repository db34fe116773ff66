//! Shards, repeats, and running again what failed.

use super::*;

fn listed(suite: &Scratch, args: &[&str]) -> Vec<String> {
    suite.run(&[&["--list"], args].concat()).exits(0).stdout.lines().map(str::to_owned).collect()
}

/// The verdict of a report, and each result with the name of its run.
fn results(suite: &Scratch, file: &str) -> (Value, Vec<String>) {
    let report = suite.json(file);
    let mut lines = Vec::new();
    for run in report["runs"].as_array().unwrap() {
        let results = run["results"].as_array().unwrap().iter();
        lines.extend(results.map(|it| format!("{} {} {}", run["name"], it["id"], it["status"])));
    }
    lines.sort();
    (report["verdict"].clone(), lines)
}

#[test]
fn three_shards_merged_give_the_same_results_as_one_run() {
    let suite = suite();
    scenario(&suite, "broken", &[client("c", "echo STEP one FAIL")], json!({}));
    suite.run(&["*", "self-*", "--report-json", "whole.json"]).exits(1);
    let mut sizes = Vec::new();
    for index in 1..=3 {
        let file = format!("{index}.json");
        suite.run(&["*", "self-*", "--shard", &format!("{index}/3"), "--report-json", &file]);
        sizes.push(suite.json(&file)["runs"].as_array().unwrap().len());
    }
    assert_eq!(sizes, [3, 3, 2]);
    suite.run(&["report", "1.json", "2.json", "3.json", "--report-json", "merged.json"]).exits(1);
    assert_eq!(results(&suite, "merged.json"), results(&suite, "whole.json"));
}

#[test]
fn a_merge_that_lacks_a_shard_does_not_pass() {
    let suite = suite();
    for index in 1..=3 {
        let (shard, file) = (format!("{index}/3"), format!("{index}.json"));
        suite.run(&["*", "self-*", "--shard", &shard, "--report-json", &file]).exits(0);
    }
    let ran = suite.run(&["report", "1.json", "3.json", "--html", "page.html"]);
    ran.exits(2).says("Shards not in this report: 2/3.");
    assert!(suite.read("page.html").contains("Shards not in this report: 2"));

    let alone = suite.run(&["report", "1.json", "1.json", "--report-json", "again.json"]);
    alone.exits(0).says("Shards not in this report: 2/3, 3/3.");
    suite.run(&["report", "again.json", "2.json"]).exits(2);
    suite.run(&["report", "again.json", "2.json", "3.json"]).exits(0).never_says("Shards");
}

#[test]
fn an_empty_shard_is_no_failure_but_an_empty_selection_is() {
    let suite = suite();
    suite.run(&["x-a-b-http", "--shard", "1/2", "--report-json", "1.json"]).exits(0);
    suite.run(&["x-a-b-http", "--shard", "2/2", "--report-json", "2.json"]).exits(0);
    suite.run(&["report", "1.json", "2.json"]).exits(0);
    suite.run(&["nothing-*", "--shard", "1/2"]).exits(2).says("no scenario is selected");
    for bad in ["0/2", "3/2", "1/0", "2", "a/b"] {
        suite.run(&["--shard", bad]).exits(2).says("write I/N");
    }
}

#[test]
fn a_failure_is_rerun_until_it_has_passed() {
    let suite = suite();
    suite.run(&["--rerun-failed"]).exits(2).says("nothing has been run");
    for name in ["p", "smoke-q"] {
        scenario(&suite, name, &[client("c", "test -f mended")], json!({}));
    }
    suite.run(&["p", "smoke-q", "x-a-b-stdio"]).exits(1);
    suite.run(&["--prepare-only"]).exits(0);
    assert_eq!(listed(&suite, &["--rerun-failed"]), ["p", "smoke-q"]);
    suite.run(&["--rerun-failed"]).exits(1).says("2 scenarios, 2 failed").never_says("warning");
    suite.run(&["--rerun-failed", "--list", "--tap"]).says("other flags");

    suite.write("mended", "");
    suite.run(&["--rerun-failed", "p", "x-*"]).exits(0).says("1 scenario, 0 failed");
    assert_eq!(listed(&suite, &["--rerun-failed"]), ["smoke-q"]);
    suite.run(&["--rerun-failed"]).exits(0).says("1 scenario, 0 failed");
    suite.run(&["--rerun-failed"]).exits(0).says("nothing to run").never_says("SCENARIO");
}

#[test]
fn repeats_name_the_steps_that_both_passed_and_failed() {
    let suite = suite();
    let source = r#"
        echo >>rounds
        step() { if (($(wc -l <rounds) == $2)); then echo "STEP $1 FAIL"; else echo "STEP $1 PASS"; fi; }
        step one 2; step two 3; step sound 0"#;
    scenario(&suite, "flaky", &[client("c", source)], json!({}));
    scenario(&suite, "broken", &[client("c", "echo STEP always FAIL")], json!({}));
    let args = ["flaky", "broken", "x-a-b-stdio", "--repeat", "4", "--report-json", "report.json"];
    let ran = suite.run(&args);
    ran.exits(1).says("3 scenarios, 2 failed").says("flaky: the scenario failed 2 of 4 times");
    ran.says("flaky: one failed 1 of 4 times").says("flaky: two failed 1 of 4 times");
    ran.never_says("flaky: sound").never_says("flaky: always");
    assert!(results(&suite, "report.json").1.contains(&r#""flaky" "two" "fail""#.to_owned()));
    assert!(suite.read("logs/flaky.2/c.log").contains("\nSTEP one FAIL"));
    assert_eq!(suite.read("logs/run-all/flaky.exit"), "1\n");
    assert_eq!(suite.read("builds"), "a\nb\n");
    suite.run(&["x-a-b-stdio", "--repeat", "2"]).exits(0).never_says("flaky");
}
