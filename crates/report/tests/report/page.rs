use std::collections::HashSet;

use interop_report::{FaultKind, KnownFault, Line, Outcome, Report, Run, Status, markdown};

use crate::{html, sample};

/// The text between each `open` and the next quotation mark.
fn values<'a>(page: &'a str, open: &str) -> Vec<&'a str> {
    page.split(open).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[test]
fn a_step_is_laid_to_the_side_that_also_fails_it_against_the_reference() {
    let page = html(&sample());
    let blame = |id: &str| {
        let finding = page.split(&format!(r#"id="{id}""#)).nth(1).unwrap();
        let finding = finding.split("</section>").next().unwrap();
        finding.split("<dd><b>").nth(1).and_then(|rest| rest.split('<').next())
    };
    assert_eq!(blame("x-go-java-stdio:enum.plan"), Some("go-sdk client"));
    assert_eq!(blame("x-go-java-stdio:agent.fs.read"), Some("java-sdk agent"));
    assert_eq!(blame("x-go-java-stdio:term.run"), Some("the pair only"));
    assert_eq!(blame("x-rust-java-stdio:prompt.1"), Some("java-sdk agent"));
    assert!(blame("x-java-go-stdio:fs.read").unwrap().starts_with("not known"));
    assert_eq!(blame("x-java-go-stdio:enum.plan"), None, "a stale expectation is no SDK's fault");
}

#[test]
fn both_sides_can_be_at_fault() {
    let mut report = sample();
    report.runs[2].results[1] = report.runs[4].results[1].clone();
    let summary = markdown(&report, None);
    assert!(summary.contains("(at fault: go-sdk client and java-sdk agent)"), "{summary}");
}

#[test]
fn the_summary_has_the_grid_and_the_caveats() {
    let summary = markdown(&sample(), None);
    for line in ["| go | △ 2/3 |  | ✗ 0/3 |", "- `go-sdk` `0.2`\n  - The host is the kit's."] {
        assert!(summary.contains(line), "{line} in {summary}");
    }
}

/// The sample with its cell of the reference and Java made of ten steps, with these faults.
fn with_faults(kinds: &[FaultKind]) -> Report {
    let mut report = sample();
    let run = report.runs.iter_mut().find(|run| run.name == "x-rust-java-stdio").unwrap();
    let step = |at: usize| {
        let fault = kinds.get(at).map(|&kind| KnownFault {
            language: "java".to_owned(),
            kind,
            text: format!("<{kind:?}> in words."),
            see: String::new(),
        });
        let status = if fault.is_some() { Status::Xfail } else { Status::Pass };
        Outcome { seconds: Some(0.0), fault, ..Outcome::new(format!("s{at}"), status, "") }
    };
    let played = Run::new(&run.name, 0.0, (0..10).map(step).collect());
    *run = Run { cell: run.cell.take(), peers: run.peers.clone(), ..played };
    report
}

#[test]
fn a_square_shows_the_degree_and_tells_missing_from_wrong() {
    let square = |kinds: &[FaultKind]| {
        let page = html(&with_faults(kinds));
        let before = page.split(r##" href="#x-rust-java-stdio" title"##).next().unwrap();
        let tag = before.rsplit("<a ").next().unwrap();
        let degree: u32 = values(tag, "--degree:")[0].trim_end_matches('%').parse().unwrap();
        (values(tag, r#"class=""#)[0].to_owned(), degree)
    };
    let (few, many) = (square(&[FaultKind::Other]), square(&[FaultKind::BreaksSpec; 5]));
    assert!(few.0 == "xfail" && many.0 == "xfail" && few.1 * 2 < many.1, "{few:?} {many:?}");
    assert_eq!(square(&[FaultKind::Missing; 5]).0, "missing");
    assert_eq!(square(&[FaultKind::Other, FaultKind::Missing, FaultKind::Missing]), few);
    let summary = markdown(&with_faults(&[FaultKind::Missing, FaultKind::Other]), None);
    assert!(summary.contains("△ 8/10 (1 missing)"), "{summary}");
}

#[test]
fn the_page_leads_with_each_cause_once_in_words() {
    let kinds = [FaultKind::Missing, FaultKind::BreaksSpec, FaultKind::BreaksSpec];
    let page = html(&with_faults(&kinds));
    let lead = page.split(r#"id="matrix""#).next().unwrap();
    let card = lead.split("<section").find(|card| card.contains("<h3>java-sdk")).unwrap();
    let (wrong, missing) = card.split_once("Not in this release: 1").unwrap();
    assert_eq!(wrong.matches("&lt;BreaksSpec&gt; in words.").count(), 1, "{card}");
    assert!(wrong.contains("breaks the spec") && missing.contains("&lt;Missing&gt;"), "{card}");
}

#[test]
fn every_link_leads_to_one_place_and_only_to_a_spec_outside() {
    let mut report = sample();
    report.runs.extend(["steps", "", "a b", "a-b"].map(|name| Run::new(name, 0.0, Vec::new())));
    report.runs[1].results[0].spec = Some("javascript:alert(1)".to_owned());
    let page = html(&report);
    let ids = values(&page, r#" id=""#);
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), ids.len());
    for link in values(&page, r#"<a href=""#).into_iter().chain(values(&page, r#"" href=""#)) {
        match link.strip_prefix('#') {
            Some(id) => assert!(ids.contains(&id), "{link}"),
            None => assert!(link.starts_with("https:") || link == "data:,", "{link}"),
        }
    }
    assert!(!page.contains("<script") && !page.contains(" src="));
}

#[test]
fn measurements_are_plotted() {
    let page = html(&Report::new(sample().runs[..1].to_vec()));
    assert_eq!(page.matches("<svg").count(), 3);
    assert!(page.contains(r#"y="60.0" width="180.0" height="60.0"><title>1 up to 1.50 ms"#));
}

#[test]
fn a_large_matrix_gives_up_context_to_stay_under_10_mb() {
    let mut run = sample().runs.pop().unwrap();
    let line = |seq| Line { conn: 2, seq, text: "\"".repeat(400), ..Line::default() };
    run.conversation.extend((1..500).map(line));
    let page = html(&Report::new(vec![run; 9]));
    assert!(page.len() < 10_000_000 && page.contains("To keep this page small"));
    assert_eq!(page.matches("<mark>&quot;done&quot;</mark>").count(), 9);
}
