//! JUnit XML: a test suite per run, and a test case per result.

use std::io;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::{Outcome, Report, Run, Status, printable};

pub(crate) fn render(report: &Report) -> io::Result<String> {
    let mut junit = quick_junit::Report::new("acp-run");
    junit.add_test_suites(report.runs.iter().map(suite));
    let xml = junit.to_string().map_err(io::Error::other)?;
    // Jenkins's schema allows this count on a suite, but not on the root.
    Ok(xml.replacen(&format!(r#" skipped="{}""#, junit.skipped), "", 1))
}

fn suite(run: &Run) -> TestSuite {
    let mut suite = TestSuite::new(printable(&run.name));
    suite.time = Duration::try_from_secs_f64(run.seconds).ok();
    for peer in &run.peers {
        let name = printable(&peer.name);
        suite.add_property((&*name, &*printable(&peer.version)));
        for caveat in &peer.caveats {
            suite.add_property((&*format!("{name} caveat"), &*printable(caveat)));
        }
    }
    for line in &run.happened {
        suite.add_property(("what happened", &*printable(line)));
    }
    if let Some(schema) = &run.schema {
        suite.add_property(("schema", &*printable(schema)));
    }
    suite.add_test_cases(run.results.iter().map(|result| case(run, result)));
    suite
}

fn case(run: &Run, result: &Outcome) -> TestCase {
    // JUnit knows three outcomes. Only what was exercised and did not fail may look like a pass.
    let mut status = match result.status {
        Status::Pass | Status::Warn => TestCaseStatus::success(),
        Status::Fail if run.advisory => TestCaseStatus::skipped(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Xfail | Status::Note | Status::Skip | Status::Unexercised | Status::Blocked => {
            TestCaseStatus::skipped()
        }
    };
    let message = format!("{}: {}", result.status, printable(&result.detail));
    let description = description(run, result);
    status.set_message(&message).set_description(&description);
    let mut case = TestCase::new(printable(&result.id), status);
    case.set_classname(printable(&run.name));
    case.time = result.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    if result.status == Status::Warn {
        case.set_system_out(format!("{message}\n{description}"));
    }
    case
}

fn description(run: &Run, result: &Outcome) -> String {
    let failed = result.status == Status::Fail;
    let facts = [
        ("at fault", result.side.filter(|_| result.is_breach()).map(|side| side.to_string())),
        ("rule", result.rule.clone()),
        ("expected", result.expected.clone()),
        ("path", result.path.clone()),
        ("spec", result.spec.clone()),
        ("reason", result.reason.clone()),
        ("walk", result.walk.clone()),
        ("logs", run.logs.as_ref().filter(|_| failed).map(|logs| logs.display().to_string())),
        ("rerun", result.rerun.as_ref().or(run.rerun.as_ref()).filter(|_| failed).cloned()),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?)));
    let frames =
        result.frames.iter().map(|frame| format!("#{} {}: {}", frame.seq, frame.from, frame.text));
    facts.chain(frames).map(|line| printable(&line).into_owned()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_failures_fail_and_a_peers_text_stays_text() {
        let results = vec![
            Outcome::new("a", Status::Pass, ""),
            Outcome::new("b", Status::Fail, "</failure>\u{1b}[31m\0\u{ffff}"),
            Outcome::new("c", Status::Xfail, ""),
            Outcome::new("d", Status::Unexercised, ""),
        ];
        let xml = render(&Report::new(vec![Run::new("run", f64::NAN, results)])).unwrap();
        for count in [r#"tests="4""#, r#"failures="1""#, r#"skipped="2""#] {
            assert!(xml.contains(count), "{count} in {xml}");
        }
        assert!(xml.contains(r"&lt;/failure&gt;\u{1b}[31m\u{0}\u{ffff}"), "{xml}");
    }
}
