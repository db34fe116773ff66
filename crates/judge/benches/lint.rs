//! How fast a transcript is judged, against merely parsing its JSON, and in how much memory.
//!
//! Each measurement is a process of its own, which reports its CPU time and its peak memory, so the
//! figures hold on a busy machine.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use interop_judge::Monitor;
use interop_process::Usage;
use interop_transcript::{FileSink, Frame, Reader, Recorder, Side, Transport, Vantage, What};
use serde_json::{Value, json};

const TURNS: u64 = 5_000;
const ROUNDS: usize = 3;

fn main() {
    if let [_, task, file] = &std::env::args().collect::<Vec<_>>()[..] {
        return measure(task, Path::new(file));
    }
    let folder = tempfile::tempdir().expect("a scratch folder");
    let file = folder.path().join("transcript.jsonl");
    println!("   turns        MB   parse s    lint s  lint MB/s  lint/parse rate  peak MB");
    for turns in [TURNS, 10 * TURNS] {
        record(&file, turns);
        let megabytes = fs::metadata(&file).expect("the transcript").len() as f64 / 1e6;
        let ((parse, _), (lint, peak)) = (fastest("parse", &file), fastest("lint", &file));
        let (rate, share) = (megabytes / lint, parse / lint);
        println!(
            "{turns:8} {megabytes:9.1} {parse:9.3} {lint:9.3} {rate:10.0} {share:16.2} {peak:8.1}"
        );
    }
}

/// The CPU seconds and the peak megabytes of the fastest round.
fn fastest(task: &str, file: &Path) -> (f64, f64) {
    let round = |_| {
        let program = std::env::current_exe().expect("this program");
        let output = Command::new(program).arg(task).arg(file).output().expect("a child");
        serde_json::from_slice::<(f64, f64)>(&output.stdout).expect("the child's figures")
    };
    (0..ROUNDS).map(round).min_by(|a, b| a.0.total_cmp(&b.0)).expect("a round")
}

fn measure(task: &str, file: &Path) {
    if task == "lint" {
        let mut monitor = Monitor::default();
        for event in Reader::open(file).expect("a transcript") {
            monitor.observe(&event.expect("an event"));
        }
        assert_eq!(monitor.finish().findings, []);
    } else {
        // The lines alone: each frame stays a string, though the judge must parse that as well.
        let mut input = BufReader::with_capacity(256 * 1024, File::open(file).expect("a file"));
        let mut line = Vec::new();
        while input.read_until(b'\n', &mut line).expect("a line") > 0 {
            black_box(serde_json::from_slice::<Value>(&line).expect("JSON"));
            line.clear();
        }
    }
    let usage = Usage::of(std::process::id()).expect("this process");
    let peak = peak_bytes().unwrap_or(usage.rss_bytes);
    println!("[{}, {}]", usage.cpu.as_secs_f64(), peak as f64 / 1e6);
}

/// Known on Linux only. Elsewhere the memory at the end stands in for it.
fn peak_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kilobytes.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// One connection, on which sessions of ten turns come and go. A turn streams twenty chunks, and
/// makes a tool call with a permission request and a file read.
fn record(file: &Path, turns: u64) {
    let recorder = Recorder::new(FileSink::create(file).expect("a scratch file"));
    let log = recorder.open(Transport::Stdio, Vantage::Tap, "agent");
    let send = |from, mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        log.record(|| What::Frame(Frame::new(from, message.to_string())));
    };
    let ask = |from: Side, id: u64, method: &str, params: Value, result: Value| {
        send(from, json!({"id": id, "method": method, "params": params}));
        send(from.other(), json!({"id": id, "result": result}));
    };
    let info = json!({"name": "bench", "version": "1"});
    let ours = json!({"fs": {"readTextFile": true}});
    let theirs = json!({"sessionCapabilities": {"close": {}}});
    let hello = json!({"protocolVersion": 1, "clientInfo": info, "clientCapabilities": ours});
    let welcome = json!({"protocolVersion": 1, "agentInfo": info, "agentCapabilities": theirs});
    ask(Side::Client, 0, "initialize", hello, welcome);

    for turn in 0..turns {
        let (session, tool) = (format!("session-{}", turn / 10), format!("call-{turn}"));
        let named = json!({"sessionId": session});
        let update = |update: Value| {
            let params = json!({"sessionId": session, "update": update});
            send(Side::Agent, json!({"method": "session/update", "params": params}));
        };
        if turn % 10 == 0 {
            ask(
                Side::Client,
                turn,
                "session/new",
                json!({"cwd": "/w", "mcpServers": []}),
                named.clone(),
            );
        }
        let text = json!({"type": "text", "text": "A few words, as a model streams them. "});
        let prompt = json!({"sessionId": session, "prompt": [text]});
        send(Side::Client, json!({"id": turn, "method": "session/prompt", "params": prompt}));
        for _ in 0..20 {
            update(json!({"sessionUpdate": "agent_message_chunk", "content": text}));
        }
        update(json!({"sessionUpdate": "tool_call", "toolCallId": tool, "title": "Read",
            "kind": "read", "locations": [{"path": "/w/main.rs", "line": 1}]}));
        let options = json!([{"optionId": "yes", "name": "Allow", "kind": "allow_once"}]);
        let request =
            json!({"sessionId": session, "toolCall": {"toolCallId": tool}, "options": options});
        let allowed = json!({"outcome": {"outcome": "selected", "optionId": "yes"}});
        ask(Side::Agent, turn, "session/request_permission", request, allowed);
        let read = json!({"sessionId": session, "path": "/w/main.rs"});
        ask(
            Side::Agent,
            turn,
            "fs/read_text_file",
            read,
            json!({"content": "fn main() {}\n".repeat(20)}),
        );
        update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": tool, "status": "completed"}),
        );
        send(Side::Agent, json!({"id": turn, "result": {"stopReason": "end_turn"}}));
        if turn % 10 == 9 {
            ask(Side::Client, turn, "session/close", named, json!({}));
        }
    }
}
