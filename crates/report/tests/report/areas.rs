//! The table of programs by area.

use interop_report::{Outcome, Peer, Report, Run, Status, markdown};

fn run(command: &str, results: &[(&str, &str, Status)]) -> Run {
    let results = results.iter().map(|&(area, rule, status)| Outcome {
        area: Some(area.to_owned()),
        rule: Some(rule.to_owned()),
        ..Outcome::new(rule, status, "")
    });
    Run::new(command, 1.0, results.collect())
}

#[test]
fn each_square_counts_the_rules_of_an_area_and_shows_the_worst() {
    let first = [
        ("Tools", "tool.1", Status::Fail),
        ("Tools", "tool.1", Status::Warn),
        ("Tools", "tool.2", Status::Pass),
        ("Tools", "tool.3", Status::Unexercised),
        ("Plans", "plan.1", Status::Pass),
    ];
    let first = run("/opt/one/bin/one --acp", &first);
    let second =
        run("two", &[("Tools", "tool.1", Status::Xfail), ("Plans", "plan.1", Status::Skip)]);
    let peers = vec![Peer { name: "@scope/a|b".to_owned(), ..Peer::default() }];
    let second = Run { peers, protocol: Some(2), ..second };
    assert!(!markdown(&Report::new(vec![first.clone()]), None).contains("By area"));
    let summary = markdown(&Report::new(vec![first, second]), None);
    let table = "| Area | one --acp | a b v2 |\n| --- | :-: | :-: |\n\
                 | Tools | ✗ 1/2 | △ 0/1 |\n| Plans | ✓ 1/1 |  |\n";
    assert!(summary.contains(table), "{summary}");
}
