//! The files that the commands read.

use std::path::Path;

use interop_transcript::{FileSink, Frame, Recorder, Side, Transport, Vantage, What};

/// Recordings of a check and of many sessions, and a report.
pub const RECORDED: [&str; 4] = [
    "$A check agent --protocol 1 --transcript check.jsonl --report-json check.json -- $A agent",
    "$A load --clients 1 --prompts 100 -- $A tap --transcript 100.jsonl -- $A agent",
    "$A load --clients 1 --prompts 1000 -- $A tap --transcript 1000.jsonl -- $A agent",
    "$A load --clients 50 --prompts 2000 -- $A tap --transcript long.jsonl -- $A agent",
];
const HUGE_BYTES: usize = 30_000_000;

/// Recordings of one update of 30 MB, each with another make-up.
pub fn write_huge_frames(folder: &Path) {
    let tool = r#""sessionUpdate":"tool_call","toolCallId":"t","title":"Read""#;
    let entry = r#"{"content":"Step","priority":"low","status":"pending"}"#;
    for (name, head, piece, end) in [
        ("text", &*format!(r#"{tool},"rawOutput":""#), r"A line.\n", r#"""#.to_owned()),
        ("numbers", &format!(r#"{tool},"rawOutput":["#), "0,", "0]".to_owned()),
        (
            "plan",
            r#""sessionUpdate":"plan","entries":["#,
            &*format!("{entry},"),
            format!("{entry}]"),
        ),
    ] {
        let update = format!("{head}{}{end}", piece.repeat(HUGE_BYTES / piece.len()));
        let frame = format!(
            r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"s","update":{{{update}}}}}}}"#
        );
        let recorder =
            Recorder::new(FileSink::create(&folder.join(format!("{name}.jsonl"))).unwrap());
        let log = recorder.open(Transport::Stdio, Vantage::Tap, "agent");
        let hello =
            r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":1}}"#;
        let welcome = r#"{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":1}}"#;
        for (from, text) in [
            (Side::Client, hello.to_owned()),
            (Side::Agent, welcome.to_owned()),
            (Side::Agent, frame),
        ] {
            log.record(|| What::Frame(Frame::new(from, text)));
        }
    }
}
