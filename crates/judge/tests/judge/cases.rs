//! Plays the transcripts in `transcripts/`. A title begins with the exact findings that it must
//! give, as `rule side` or `rule side*count`, or with `none`.

use std::collections::BTreeSet;

use interop_judge::{Finding, Requirement, View};
use interop_report::Status;

use crate::script::{events, judge, sections};

const FAULTS: [&str; 6] = [
    include_str!("transcripts/effects.txt"),
    include_str!("transcripts/messages.txt"),
    include_str!("transcripts/sessions.txt"),
    include_str!("transcripts/features.txt"),
    include_str!("transcripts/network.txt"),
    include_str!("transcripts/v2.txt"),
];
const FAIR: &str = include_str!("transcripts/fair.txt");

/// The findings that each case expects, its title, and its script.
pub fn cases() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let sections = FAULTS.into_iter().chain([FAIR]).flat_map(sections);
    sections.map(|(title, script)| (title.split_once(':').unwrap().0, title, script))
}

/// The findings by rule and side, whatever their causes.
fn names(findings: &[Finding]) -> Vec<String> {
    let mut sums: Vec<Finding> = Vec::new();
    let key = |it: &Finding| {
        (
            it.rule.id,
            it.side,
            it.declared_by.is_some(),
            it.rule.id.starts_with("schema").then(|| it.cause.clone()),
        )
    };
    for finding in findings {
        match sums.iter_mut().find(|sum| key(sum) == key(finding)) {
            Some(sum) => sum.count += finding.count,
            None => sums.push(finding.clone()),
        }
    }
    sums.iter().map(name).collect()
}

fn name(finding: &Finding) -> String {
    let count = if finding.count > 1 { format!("*{}", finding.count) } else { String::new() };
    let declared = if finding.declared_by.is_some() { " declared" } else { "" };
    format!("{} {}{count}{declared}", finding.rule.id, finding.side)
}

#[test]
fn every_transcript_gives_exactly_its_findings() {
    let mut wrong = Vec::new();
    for (expected, title, script) in cases() {
        let findings = judge(&events(script)).findings;
        let names = names(&findings);
        if expected != if names.is_empty() { "none".to_owned() } else { names.join(", ") } {
            let details: Vec<_> = findings.iter().map(|finding| &finding.detail).collect();
            wrong.push(format!("{title}\n  gave {names:?} {details:?}"));
        }
        for finding in findings {
            assert!(finding.rule.sides.contains(&finding.side), "{title}");
            let marked: Vec<_> = finding.frames.iter().filter(|it| it.mark.is_some()).collect();
            assert!(matches!(marked[..], [frame] if frame.from == finding.side), "{title}");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_watched_rules_are_those_that_a_transcript_breaks_alone() {
    let alone = cases().filter(|(expected, ..)| !expected.contains(',') && *expected != "none");
    let broken: BTreeSet<_> =
        alone.map(|(expected, ..)| expected.split(' ').next().unwrap()).collect();
    let watched = Requirement::all().iter().filter(|rule| rule.tested.is_watched());
    let watched: BTreeSet<_> = watched.map(|rule| rule.id).collect();
    let unmatched: Vec<_> = watched.symmetric_difference(&broken).collect();
    assert!(unmatched.is_empty(), "no transcript, or not marked as watched: {unmatched:?}");
}

#[test]
fn a_correct_conversation_passes_every_watched_rule_from_every_vantage() {
    let mut script = String::new();
    for transport in ["stdio", "ws", "http"] {
        for vantage in ["client", "agent", "tap"] {
            script += &format!(
                "open {transport} {vantage}\n@tour\nopen {transport} {vantage}\n@v2-tour\n"
            );
        }
    }
    let judgement = judge(&events(&(script + "@corners")));
    assert_eq!(judgement.findings, []);
    let outcomes = judgement.outcomes(View::default());
    let passed = |id: &str| outcomes.iter().any(|it| it.id == id && it.status == Status::Pass);
    let rest: Vec<_> = outcomes.iter().map(|it| &it.id).filter(|id| !passed(id)).collect();
    assert!(rest.is_empty(), "never passed: {rest:?}");
}

#[test]
fn a_transcript_that_is_cut_anywhere_gains_no_finding() {
    for (transport, tour) in
        [("stdio", "tour"), ("http", "tour"), ("stdio", "v2-tour"), ("http", "v2-tour")]
    {
        let events = events(&format!("open {transport} tap\n@{tour}"));
        for cut in 0..events.len() {
            assert_eq!(judge(&events[..cut]).findings, [], "{transport}, up to {cut}");
            assert_eq!(judge(&events[cut..]).findings, [], "{transport}, from {cut}");
        }
    }
}
