//! Whether a message arrives whole, however its bytes do.

use interop_engine::{CaseResult, Stop, frames};
use interop_transcript::Side;
use interop_wire::{Delivery, Frame};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::v1::files;
use crate::client::agent::declare;
use crate::client::turn::HeldTurn;
use crate::lock;

const LONG_LINE_BYTES: usize = 2 * 1024 * 1024 + 1024;
/// More than the pipes on its way can hold.
const STDERR_BYTES: usize = 1024 * 1024;
/// Each cut is followed by a pause. With this many, even a busy client reads at some of them.
const CUTS: usize = 24;

pub async fn split_character(turn: HeldTurn) -> CaseResult {
    let what = "a message written in pieces that end inside characters";
    intact(&turn, what, &wide_text(), in_pieces).await
}

pub async fn fragments(turn: HeldTurn) -> CaseResult {
    let what = "a message in fragments";
    delivered(&turn, what, "In fragments. ".repeat(8), |frame| {
        let cuts = (1..4).map(|part| frame.bytes.len() * part / 4).collect();
        frame.delivered(Delivery::Pieces(cuts))
    })
    .await
}

pub async fn rare_events(turn: HeldTurn) -> CaseResult {
    let rare = "an event with a comment, CRLF and two `data` lines";
    let rarely = |frame: Frame| frame.delivered(Delivery::RareSyntax);
    let seen = delivered(&turn, rare, "Rare syntax.".to_owned(), rarely).await?;
    if !turn.is_open() {
        return Ok(seen);
    }
    match intact(&turn, "an event cut inside characters", &wide_text(), in_pieces).await {
        Err(stop) if stop.kind == interop_engine::StopKind::Unexercised => Ok(seen),
        verdict => verdict.map(|whole| format!("{seen}; {whole}")),
    }
}

pub async fn separators(turn: HeldTurn) -> CaseResult {
    let text = "a\u{2028}b\u{2029}c\u{85}d\ne\r\nf".to_owned();
    delivered(&turn, "a message with U+2028, U+2029 and U+0085", text, |frame| frame).await
}

pub async fn long_line(turn: HeldTurn) -> CaseResult {
    delivered(&turn, "a message of over 2 MiB", "x".repeat(LONG_LINE_BYTES), |frame| frame).await
}

pub async fn noisy_stderr(turn: HeldTurn) -> CaseResult {
    let stream =
        turn.process.as_ref().and_then(|process| Some((process, lock(&process.errors).take()?)));
    let (process, mut errors) =
        stream.ok_or(Stop::unexercised("the agent has no standard error"))?;
    let line = format!("{:.<1023}\n", "The agent logs a great deal on purpose");
    let log = line.repeat(STDERR_BYTES / line.len());
    // A client that has closed the pipe holds nobody up.
    let written =
        tokio::time::timeout(turn.subject.timeout, errors.write_all(log.as_bytes())).await;
    *lock(&process.errors) = Some(errors);
    let wanted = "the client to read 1 MiB of the agent's standard error";
    written.map(drop).map_err(|_| Stop::timeout(wanted, turn.subject.timeout))?;
    turn.survives("1 MiB on the agent's standard error").await
}

/// Longer than the usual read buffers, and with no place where one could end between characters
/// twice in a row.
fn wide_text() -> String {
    "€".repeat(6000) + "é😀"
}

fn in_pieces(frame: Frame) -> Frame {
    let is_inside_character = |&index: &usize| frame.bytes[index] & 0xc0 == 0x80;
    let inside: Vec<_> = (0..frame.bytes.len()).filter(is_inside_character).collect();
    let cuts = inside.iter().copied().step_by(inside.len().div_ceil(CUTS).max(1)).collect();
    frame.delivered(Delivery::Pieces(cuts))
}

/// Shows that a message with `text` was read, by the answer to it.
async fn delivered(
    turn: &HeldTurn,
    what: &str,
    text: String,
    way: fn(Frame) -> Frame,
) -> CaseResult {
    excuse_parse_errors(turn);
    let Ok((method, mut params)) = turn.fence_request() else {
        turn.send(way(turn.update_frame(turn.text_update(&text)))).await?;
        return turn.survives(what).await;
    };
    params["_meta"] = json!({"dev.acp-run/text": text});
    let id = turn.peer.fresh_id();
    let answer = turn.exchange(&id, method, way(frames::request(&id, method, params))).await;
    answer.map_err(|stop| Stop { detail: format!("for {what}: {stop}"), ..stop })?;
    Ok(format!("answered {what}"))
}

/// Shows that `text` arrived unchanged, by having the client write it to a file or print it.
async fn intact(turn: &HeldTurn, what: &str, text: &str, way: fn(Frame) -> Frame) -> CaseResult {
    excuse_parse_errors(turn);
    let damaged = |place| Stop::wrong(format!("the text of {what} is damaged in {place}"));
    if let Some(is_intact) = files::is_written_intact(turn, text, way).await? {
        return match is_intact {
            true => Ok(format!("wrote the text of {what} to a file unchanged")),
            false => Err(damaged("the file that the client wrote")),
        };
    }
    turn.send(way(turn.update_frame(turn.text_update(text)))).await?;
    turn.survives(what).await?;
    let output = if turn.subject.echoes() { &*turn.finish().await.output } else { "" };
    match output.contains(text) {
        true => Ok(format!("printed the text of {what} unchanged")),
        false if output.contains("€\u{fffd}") => Err(damaged("the client's output")),
        false => Err(Stop::unexercised("the client went on, but neither prints nor writes text")),
    }
}

/// A client that misreads a message may say so, which is no second fault.
fn excuse_parse_errors(turn: &HeldTurn) {
    for rule in ["rpc.2", "rpc.5"] {
        declare(&turn.peer, rule, Side::Client, "-32700");
    }
}
