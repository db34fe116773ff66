//! What a judgement says beyond which rules were broken.

use interop_judge::{LiveMonitor, Monitor, Requirement, Schema, View};
use interop_report::{Status, Verdict};
use interop_transcript::{
    Declaration, FileSink, Frame, Reader, Recorder, Side, Transport, Vantage, What,
};
use serde_json::{Value, json};

use crate::cases::cases;
use crate::script::{events, judge};

fn status(script: &str, rule: &str, side: Side) -> Status {
    judge(&events(script)).outcomes_of(Requirement::find(rule).unwrap(), side, false)[0].status
}

fn official_schema() -> Value {
    serde_json::from_str(include_str!("../../../../schemas/acp-v1/schema.json")).unwrap()
}

#[test]
fn a_finding_names_the_place_what_was_expected_the_frames_and_the_case() {
    let script = "event {event:'case',name:'first'}\n@bare\n@prompt 2\n@end 2 done";
    let finding = judge(&events(script)).findings.remove(0);
    assert_eq!(finding.path.as_deref(), Some("$.result.stopReason"));
    assert!(finding.detail.contains(r#"is "done"; expected it to be one of ["end_turn","#));
    assert_eq!(finding.case.as_deref(), Some("first"));
    let [request, response] = &finding.frames[..] else { panic!("{finding:?}") };
    assert!(request.text.contains("session/prompt") && request.mark.is_none());
    let (start, end) = response.mark.unwrap();
    assert_eq!(&response.text[start..end], r#""stopReason":"done""#);
}

#[test]
fn a_huge_frame_is_quoted_around_its_fault() {
    let filler = "é".repeat(100_000);
    let script = format!(
        "@bare\n@update 'tool_call',toolCallId:'t',title:'{filler}',locations:[{{path:'/a'}},{{path:'b'}}],rawInput:'{filler}'"
    );
    let finding = judge(&events(&script)).findings.remove(0);
    assert_eq!(finding.path.as_deref(), Some("$.params.update.locations[1].path"));
    let (text, (start, end)) = (&finding.frames[0].text, finding.frames[0].mark.unwrap());
    assert_eq!((&text[start..end], text.len() < 1000), (r#""path":"b""#, true));
}

#[test]
fn a_fault_behind_a_mass_of_free_form_data_is_found() {
    let numbers = "0,".repeat(600_000);
    let update = format!(
        r#"{{"sessionUpdate":"tool_call","toolCallId":"t","title":"T","rawOutput":[{numbers}0],"locations":[{{"path":"b"}}]}}"#
    );
    let frame = format!(
        r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"s","update":{update}}}}}"#
    );
    let findings = judge(&events(&format!("@bare\n@prompt 2\na raw {frame}"))).findings;
    let paths: Vec<_> = findings.iter().map(|it| it.path.as_deref()).collect();
    assert_eq!(paths, [Some("$.params.update.locations[0].path")]);
}

#[test]
fn deep_nesting_is_noted_and_not_blamed() {
    let nested = |depth: usize| format!("a - _a {}{}", "[".repeat(depth), "]".repeat(depth));
    // The message itself is one level.
    assert_eq!(judge(&events(&nested(127))).findings, []);
    for depth in [128, 100_000] {
        assert_eq!(status(&nested(depth), "rpc.21", Side::Agent), Status::Note);
        assert_eq!(judge(&events(&nested(depth))).findings.len(), 1);
    }
}

#[test]
fn a_frame_at_the_limit_of_nesting_is_judged_and_so_is_its_answer() {
    let deep = format!("{}'[',{{}}{}", "[".repeat(124), "]".repeat(124));
    // A frame of over 1 MiB is abridged first.
    for bulk in [String::new(), "1234567,".repeat(140_000)] {
        let meta = format!("{{a:{deep},b:[{bulk}0]}}");
        let prompt = format!("c 2 session/prompt {{sessionId:'s',_meta:{meta},prompt:[],x:1}}");
        let findings = judge(&events(&format!("@bare\n{prompt}\n@end 2 done"))).findings;
        let paths: Vec<_> = findings.iter().map(|it| it.path.as_deref()).collect();
        assert_eq!(paths, [Some("$.params.x"), Some("$.result.stopReason")]);
    }
}

#[test]
fn endless_different_faults_give_a_bounded_list_that_counts_them_all() {
    let script: String = (0..500).map(|n| format!("a - custom/{n} {{}}\n")).collect();
    let findings = judge(&events(&script)).findings;
    assert!(findings.len() < 25);
    assert_eq!(findings.iter().map(|finding| finding.count).sum::<u64>(), 500);
}

#[test]
fn a_forgotten_tool_call_is_not_taken_for_an_unannounced_one() {
    let mut script = "@bare\n".to_owned();
    script.extend((0..2100).map(|n| format!("@update 'tool_call',toolCallId:'{n}',title:''\n")));
    assert_eq!(
        judge(&events(&(script + "@update 'tool_call_update',toolCallId:'0'"))).findings,
        []
    );
}

#[test]
fn hundreds_of_sessions_may_be_created_at_once() {
    let mut script = "@bare-handshake\n".to_owned();
    script.extend((1..=600).map(|n| format!("c {n} session/new {{cwd:'/w',mcpServers:[]}}\n")));
    script.extend((1..=600).map(|n| format!("a {n} = {{sessionId:'{n}'}}\n")));
    script
        .extend((1..=600).map(|n| format!("c {n} session/prompt {{sessionId:'{n}',prompt:[]}}\n")));
    assert_eq!(judge(&events(&script)).findings, []);
}

#[test]
fn a_large_frame_full_of_flaws_gives_one_finding() {
    let script = format!("@bare\n@update 'plan',entries:[{}1]", "1,".repeat(200_000));
    let findings = judge(&events(&script)).findings;
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].path.as_deref(), Some("$.params.update.entries[0]"));
}

#[test]
fn a_request_that_was_never_answered_is_pointed_out_but_not_blamed() {
    let run = judge(&events("@bare\n@ask 1\n@bye")).run("", 0.0, View::default());
    assert_eq!(run.status, Verdict::Pass);
    assert!(run.notes[0].starts_with("the client had not answered #6"), "{:?}", run.notes);
}

#[test]
fn a_must_not_passes_only_if_something_tempted_the_peer() {
    let denied = "@bare\n@turn 2\n";
    let allowed = "open stdio client\n@session\na 1 fs/read_text_file {sessionId:'s',path:'/a'}";
    assert_eq!(status(denied, "fs.1", Side::Agent), Status::Unexercised);
    assert_eq!(status(allowed, "fs.1", Side::Agent), Status::Unexercised);
    assert_eq!(status(&[denied, allowed].concat(), "fs.1", Side::Agent), Status::Pass);
}

#[test]
fn a_cancel_that_came_too_late_exercises_nothing() {
    let script = "@bare\n@prompt 2\n@cancel\n@end 2 end_turn";
    assert_eq!(status(script, "cancel.1", Side::Agent), Status::Unexercised);
}

#[test]
fn what_was_not_advertised_or_is_for_another_transport_is_skipped() {
    assert_eq!(status("@bare", "load.1", Side::Agent), Status::Skip);
    assert_eq!(status("@session", "load.1", Side::Agent), Status::Unexercised);
    assert_eq!(status("@session", "http.1", Side::Agent), Status::Skip);
}

#[test]
fn nothing_passes_without_a_handshake_in_a_known_version() {
    let version_3 = "c 0 initialize {protocolVersion:3}\na 0 = {protocolVersion:3}";
    for (script, reason) in [
        ("", "no message"),
        ("c 0 initialize {protocolVersion:1}", "`initialize`"),
        (version_3, "version 3"),
    ] {
        let judgement = judge(&events(script));
        let run = judgement.run("", 0.0, View::default());
        assert_eq!((run.status, run.count(Status::Pass)), (Verdict::Blocked, 0), "{script}");
        assert!(judgement.blocked[0].contains(reason), "{script}");
    }
    let mixed = judge(&events(&format!("{version_3}\nopen stdio client\n@bare")));
    let run = mixed.run("", 0.0, View::default());
    assert!(run.status == Verdict::Pass && run.notes[0].contains("version 3"));
}

#[test]
fn the_view_picks_the_side_and_the_severity() {
    let judgement = judge(&events("@bare\n@turn 2\n@say"));
    let verdict = |side, strict| judgement.run("", 0.0, View { side, strict }).status;
    assert_eq!(verdict(None, false), Verdict::Pass);
    assert_eq!(verdict(None, true), Verdict::Fail);
    assert_eq!(verdict(Some(Side::Client), true), Verdict::Pass);
}

#[test]
fn a_declaration_given_up_front_makes_a_note_even_when_strict() {
    let (rule, by) = ("prompt.1".to_owned(), "enum.stop".to_owned());
    let declared = Declaration { rule, side: Side::Agent, contains: String::new(), by };
    let mut monitor = Monitor::new(Schema::default(), [declared]);
    events("@bare\n@prompt 2\n@end 2 done").iter().for_each(|event| monitor.observe(event));
    let outcome = monitor.finish().findings[0].outcome(true);
    assert_eq!(outcome.status, Status::Note);
    assert!(outcome.reason.unwrap().contains("enum.stop"));
}

#[test]
fn another_schema_replaces_the_embedded_one() {
    let mut document = official_schema();
    document["$defs"]["StopReason"] = json!({"enum": ["done"]});
    let mut monitor = Monitor::new(Schema::new(&document).unwrap(), []);
    events("@bare\n@prompt 2\n@end 2 done").iter().for_each(|event| monitor.observe(event));
    assert_eq!(monitor.finish().findings, []);

    document["$defs"].as_object_mut().unwrap().remove("StopReason");
    assert!(Schema::new(&document).unwrap_err().to_string().contains("StopReason"));
    assert!(Schema::new(&json!({"$defs": {}})).is_err() && Schema::new(&json!([])).is_err());
}

#[test]
fn a_live_verdict_equals_that_on_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (file, live) = (folder.path().join("t.jsonl"), LiveMonitor::default());
    let recorder = Recorder::new(FileSink::create(&file).unwrap()).and(live.clone());
    for (_, _, script) in cases() {
        let mut log = Default::default();
        for event in events(script) {
            match event.what {
                What::Open { transport, vantage, .. } => {
                    log = recorder.open(transport, vantage, "")
                }
                what => drop(log.record(|| what)),
            }
        }
    }
    let stored: Vec<_> = Reader::open(&file).unwrap().map(Result::unwrap).collect();
    let judgement = live.finish();
    assert!(judgement.findings.len() > 100);
    assert_eq!(judgement, judge(&stored));
}

#[test]
fn a_secret_that_the_agent_repeats_is_found_and_stays_masked() {
    let live = LiveMonitor::default();
    let log = Recorder::new(live.clone()).open(Transport::Stdio, Vantage::Client, "");
    let script = "@bare-handshake\n@secret 1\na 1 ! {code:1,message:'masked-0123456789ab'}";
    for event in events(script) {
        if let What::Frame(Frame { from, text, .. }) = event.what {
            let text = text.lossy().replace("masked-0123456789ab", "Marker-Secret-42");
            log.record(|| What::Frame(Frame::new(from, text)));
        }
    }
    let findings = live.finish().findings;
    assert_eq!(findings[0].rule.id, "mcp.4");
    assert!(!format!("{findings:?}").contains("Marker-Secret"));
}
