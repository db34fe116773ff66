//! How soon the inspector shows a long recording, its end, and a live frame. It needs Chromium.
//!
//! `cargo bench --bench inspect` measures the binary that it builds, or the one that `ACP_RUN` names.

#[path = "../tests/cli/inspect/browser.rs"]
mod browser;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use self::browser::Browser;

const FRAMES: u64 = 100_000;
const OPENINGS: usize = 5;
const LIVE_FRAMES: u64 = 50;

fn line(seq: u64, from: &str, mut message: Value) -> String {
    message["jsonrpc"] = json!("2.0");
    let text = message.to_string();
    format!(
        "{}\n",
        json!({"seq": seq, "us": seq * 1000, "conn": 1, "event": "frame", "from": from, "text": text})
    )
}

fn update(seq: u64, update: Value) -> String {
    line(
        seq,
        "agent",
        json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}),
    )
}

fn tool_call(seq: u64, title: &str) -> String {
    update(
        seq,
        json!({"sessionUpdate": "tool_call", "toolCallId": format!("t{seq}"), "title": title}),
    )
}

/// Turns of 50 frames, of which every fifth is a tool call and the others chunks.
fn recording() -> String {
    let frame = |seq: u64| match (seq, seq % 50) {
        (1, _) => line(
            seq,
            "client",
            json!({"id": 0, "method": "initialize", "params": {"protocolVersion": 1}}),
        ),
        (2, _) => line(seq, "agent", json!({"id": 0, "result": {"protocolVersion": 1}})),
        (3, _) => line(
            seq,
            "client",
            json!({"id": 1, "method": "session/new", "params": {"cwd": "/w", "mcpServers": []}}),
        ),
        (4, _) => line(seq, "agent", json!({"id": 1, "result": {"sessionId": "s"}})),
        (FRAMES, _) => tool_call(seq, "the end"),
        (_, 5) => line(
            seq,
            "client",
            json!({"id": 2, "method": "session/prompt", "params": {"sessionId": "s", "prompt": []}}),
        ),
        (_, 4) => line(seq, "agent", json!({"id": 2, "result": {"stopReason": "end_turn"}})),
        _ if seq.is_multiple_of(5) => tool_call(seq, "Read a file"),
        _ => update(
            seq,
            json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "some more words "}}),
        ),
    };
    "{\"format\":1,\"kind\":\"acp-transcript\"}\n".to_owned()
        + &(1..=FRAMES).map(frame).collect::<String>()
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    println!(
        "{what}: median {:.0?}, worst {:.0?}, of {}",
        times[times.len() / 2],
        times[times.len() - 1],
        times.len()
    );
}

fn main() {
    let binary = std::env::var_os("ACP_RUN").unwrap_or(env!("CARGO_BIN_EXE_acp-run").into());
    let (folder, text) = (tempfile::tempdir().unwrap(), recording());
    let (path, mut browser) = (folder.path().join("long.jsonl"), Browser::start());
    let [mut opened, mut scrolled, mut judged, mut live] = [const { Vec::new() }; 4];
    for _ in 0..OPENINGS {
        let mut file = File::create(&path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        let began = Instant::now();
        let mut inspector =
            Command::new(&binary).arg("inspect").arg(&path).stdout(Stdio::piped()).spawn().unwrap();
        browser.open(
            &BufReader::new(inspector.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        );
        browser.sees("#heading", &format!("{FRAMES} frames"));
        browser.sees(".row", "initialize");
        opened.push(began.elapsed());
        browser.sees("body:has(#status:empty)", "");
        judged.push(began.elapsed());

        let began = Instant::now();
        browser.eval("document.getElementById('list').scrollTop = 1e9");
        browser.sees(".row", "the end");
        scrolled.push(began.elapsed());
        for seq in FRAMES + 1..=FRAMES + LIVE_FRAMES / OPENINGS as u64 {
            let (title, began) = (format!("live {seq}"), Instant::now());
            file.write_all(tool_call(seq, &title).as_bytes()).unwrap();
            browser.sees(".row", &title);
            live.push(began.elapsed());
        }
        inspector.kill().unwrap();
        inspector.wait().unwrap();
    }
    assert!(browser.errors.is_empty(), "{:?}", browser.errors);
    report(&format!("from the command to a page with all {FRAMES} frames"), opened);
    report("from the command to the last finding", judged);
    report("from a scroll to the last row", scrolled);
    report("from a frame in the file to its row", live);
}
