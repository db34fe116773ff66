use interop_report::Status::{Blocked, Fail, Pass, Unexercised, Warn, Xfail};
use interop_report::{
    Change, Changes, Measurement, Outcome, Report, Run, Status, Verdict, markdown,
};

use crate::sample;

fn run(name: &str, statuses: &[Status]) -> Run {
    let step = |(at, &status): (usize, &Status)| Outcome {
        seconds: Some(0.0),
        ..Outcome::new(format!("step.{at}"), status, "")
    };
    Run::new(name, 0.0, statuses.iter().enumerate().map(step).collect())
}

fn report(name: &str, statuses: &[Status]) -> Report {
    Report::new(vec![run(name, statuses)])
}

fn indexes(changes: &[Change]) -> Vec<Option<usize>> {
    changes.iter().map(|change| change.result).collect()
}

#[test]
fn three_shards_merge_into_the_whole() {
    let shard = |at| Report::new(sample().runs.into_iter().skip(at).step_by(3).collect());
    let mut merged = Report::merged(vec![shard(2), shard(0), shard(1)]);
    merged.runs.iter_mut().for_each(|run| run.machine = None);
    assert_eq!(merged, sample());
}

#[test]
fn a_rerun_replaces_its_run_and_no_other_kind() {
    let mut load = report("a", &[Pass]);
    load.runs[0].measurements.push(Measurement::default());
    let merged = Report::merged(vec![report("a", &[Fail]), load, report("a", &[Pass, Pass])]);
    let lengths: Vec<_> = merged.runs.iter().map(|run| run.results.len()).collect();
    assert_eq!((merged.verdict, lengths), (Verdict::Pass, vec![2, 1]));
}

#[test]
fn a_replaced_failure_is_not_forgotten() {
    let merged = Report::merged(vec![report("a", &[Fail]), report("a", &[Pass])]);
    let again = Report::merged(vec![merged, report("a", &[Pass]), report("b", &[Pass])]);
    let summary = markdown(&again, None);
    assert!(summary.contains("2 of 2 runs passed, 1 only on a rerun."), "{summary}");
    assert!(summary.contains("### Passed only on a rerun\n\n- `a`\n\n"), "{summary}");

    let reports = vec![report("a", &[Fail]), report("a", &[Blocked]), report("b", &[Pass])];
    assert_eq!(Report::merged(reports).verdict, Verdict::Fail);
}

#[test]
fn an_interrupted_shard_keeps_the_whole_from_passing() {
    let interrupted = Report { verdict: Verdict::Blocked, ..report("a", &[Pass]) };
    let verdict =
        |first: &Report, name| Report::merged(vec![first.clone(), report(name, &[Pass])]).verdict;
    assert_eq!(verdict(&interrupted, "b"), Verdict::Blocked);
    assert_eq!(verdict(&interrupted, "a"), Verdict::Pass);
    assert_eq!(verdict(&report("a", &[Blocked]), "b"), Verdict::Pass);
}

#[test]
fn only_what_the_peer_does_differently_is_a_change() {
    let old = report("a", &[Pass, Pass, Xfail, Fail, Fail, Fail, Xfail, Fail, Pass]);
    let mut new = report("b", &[Fail, Warn, Fail, Pass, Xfail, Fail, Fail, Unexercised]);
    new.runs[0].results[6].stale = true;
    let changes = Changes::between(&old, &new);
    assert_eq!(indexes(&changes.regressions), [Some(0), Some(1), Some(2)]);
    assert_eq!(indexes(&changes.fixes), [Some(3), Some(6)]);
    assert_eq!(changes.lost, ["b (2 of its results)"]);
    let summary = markdown(&new, Some(&changes));
    assert!(summary.contains("- xfail → pass: `step.6` in `b`"), "{summary}");
    assert_eq!(Changes::between(&sample(), &sample()), Changes::default());
}

#[test]
fn whole_runs_can_break_recover_and_go_missing() {
    let crashed = |name| Run::new(name, 0.0, vec![Outcome::new("client", Fail, "exited")]);
    let old = Report::new(vec![crashed("a"), run("gone", &[Pass])]);
    let changes = Changes::between(&old, &Report::new(vec![run("a", &[Pass]), crashed("new")]));
    assert_eq!(changes.fixes, [Change { run: 0, result: None, was: Some(Fail) }]);
    assert_eq!(changes.regressions, [Change { run: 1, result: Some(0), was: None }]);
    assert_eq!(changes.lost, ["gone"]);
}
