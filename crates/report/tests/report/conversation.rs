use interop_report::{Evidence, Excerpt, Line, Outcome, Status};
use interop_transcript::{Event, Frame, Headers, HttpRequest, Side, What};

/// Frames that take turns between two connections, one each microsecond.
fn minutes(frames: u64, text: &str) -> Excerpt {
    let mut minutes = Excerpt::default();
    let what = What::Frame(Frame::new(Side::Agent, text.to_owned()));
    for seq in 1..=frames {
        minutes.note(&Event { seq, us: seq, conn: 1 + seq % 2, what: what.clone() });
    }
    minutes
}

fn finding(seq: u64) -> Outcome {
    let frame = Evidence { seq, conn: 1, from: Side::Agent, text: String::new(), mark: None };
    Outcome { frames: vec![frame], ..Outcome::new("rpc.1", Status::Fail, "") }
}

fn seqs(lines: &[Line]) -> Vec<u64> {
    lines.iter().map(|line| line.seq).collect()
}

#[test]
fn a_finding_keeps_its_neighbours_on_its_own_connection() {
    let lines = minutes(200, "{}").around(&[finding(100)]);
    assert_eq!(seqs(&lines), [88, 90, 92, 94, 96, 98, 100, 102, 104, 106]);
    assert!(lines[0].gap && !lines[1].gap);
}

#[test]
fn a_long_step_keeps_its_two_ends() {
    let mut minutes = minutes(2000, "{}");
    minutes.place("fs.read", &(100..1900));
    let kept = seqs(&minutes.around(&[Outcome::new("agent.fs.read", Status::Xfail, "")]));
    assert!(kept.contains(&100) && kept.contains(&1899) && kept.len() < 50, "{kept:?}");
}

#[test]
fn a_huge_frame_is_named_and_cut() {
    let frame = format!(r#"{{"params":"{}","id":"a","method":"x/y"}}"#, "é".repeat(500_000));
    let lines = minutes(1, &frame).opening_and_around(&[]);
    assert_eq!(lines[0].label, r#"x/y (id "a")"#);
    assert_eq!(lines[0].text.chars().count(), 401);
}

#[test]
fn a_flood_of_findings_is_bounded_and_failures_come_first() {
    let warning = |at: u64| Outcome { status: Status::Warn, ..finding(20 * at) };
    let results: Vec<_> = (1..400).map(warning).chain([finding(9000)]).collect();
    let kept = seqs(&minutes(10_000, "{}").opening_and_around(&results));
    assert!(kept.contains(&1) && kept.contains(&9000) && kept.len() < 1700, "{}", kept.len());
}

#[test]
fn a_users_own_header_loses_its_value() {
    let pairs = [("x-tenant", "private"), ("acp-session-id", "s1")];
    let headers = Headers(pairs.map(|(name, value)| (name.into(), value.into())).into());
    let [method, path, version] = ["GET", "/acp", "HTTP/1.1"].map(String::from);
    let what = What::HttpRequest(HttpRequest { exchange: 1, method, path, version, headers });
    let mut minutes = Excerpt::default();
    minutes.note(&Event { seq: 1, us: 0, conn: 1, what });
    assert_eq!(minutes.opening_and_around(&[])[0].text, "x-tenant | acp-session-id: s1");
}
