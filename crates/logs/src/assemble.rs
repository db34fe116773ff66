//! Makes a recording of what a scan has found, and says what it cannot prove.

use std::collections::BTreeMap;
use std::sync::mpsc;

use interop_judge::{BlindSpot, BlindSpots};
use interop_protocol::method;
use interop_transcript::{Event, Frame, Recorder, Side, Transport, Vantage, What};

use crate::scan::Found;
use crate::{Body, Error, Item, Recording, Shape, sides};

const FRAMING: BlindSpot =
    BlindSpot::of(&["stdio.", "rpc.20", "rpc.24"], "a log is not the wire's bytes");
const ENVELOPE: BlindSpot =
    BlindSpot::of(&["rpc.1", "rpc.3", "rpc.22"], "Zed's log has only the parts of a message");
/// These tell late output from unrelated work by the time that has passed.
const TIMING: BlindSpot =
    BlindSpot::of(&["prompt.14", "cancel.2", "load.2"], "the log has no times");
const RESPONSES: BlindSpot = BlindSpot::of(
    &[
        "rpc.4",
        "rpc.19",
        "cancel.5",
        "perm.4",
        "perm.5",
        "term.2",
        "term.10",
        "consent.1",
        "consent.4",
        "turn.1",
        "tool.5",
    ],
    "the log lacks the client's responses",
);
const CLIENT: BlindSpot = BlindSpot {
    side: Some(Side::Client),
    ..BlindSpot::of(&[""], "the log has only the agent's side")
};
/// Each message of the agent can still be judged alone.
const CONTEXT: BlindSpot = BlindSpot {
    side: Some(Side::Agent),
    but_shapes_and: Some(&[
        "rpc.1", "rpc.3", "rpc.16", "rpc.17", "rpc.22", "schema.", "ext.", "init.5", "init.8",
        "prompt.1",
    ]),
    ..CLIENT
};

const LOSSES: BlindSpot = BlindSpot { side: None, why: "the log has a gap", ..CONTEXT };

pub fn recording(
    Found { mut items, events, broken, has_gap, .. }: Found,
) -> Result<Recording, Error> {
    let mut counts = BTreeMap::from([(Shape::Transcript, events.len())]);
    items.iter().for_each(|item| *counts.entry(item.shape).or_default() += 1);
    // Other lines of a log may quote messages too. Of two shapes with as many, the first is taken.
    let most =
        counts.iter().rev().max_by_key(|(_, count)| **count).filter(|(_, count)| **count > 0);
    let Some((&shape, &count)) = most else {
        let first = broken.into_iter().next();
        return Err(first.map_or(Error::NoShape, |(line, cause)| Error::Broken { line, cause }));
    };
    let others = counts.values().sum::<usize>() - count;
    items.retain(|item| item.shape == shape);
    let mut recording = match shape {
        Shape::Transcript => excerpt(events, broken.is_empty()),
        _ => log(shape, items, !has_gap)?,
    };
    if others > 0 {
        recording.notes.push(format!("messages in another shape were left out: {others}"));
    }
    if let Some((line, cause)) = broken.first() {
        let more = (broken.len() > 1).then(|| format!(", as were {} more", broken.len() - 1));
        recording
            .notes
            .push(format!("line {line}: {cause}; it was left out{}", more.unwrap_or_default()));
    }
    Ok(recording)
}

/// Lines of a transcript. If some are missing, no connection counts as seen from its start.
fn excerpt(mut events: Vec<Event>, is_whole: bool) -> Recording {
    if !is_whole || events.windows(2).any(|pair| pair[0].seq.checked_add(1) != Some(pair[1].seq)) {
        events.retain(|event| !matches!(event.what, What::Open { .. }));
    }
    Recording::of(Shape::Transcript, events)
}

fn log(shape: Shape, mut items: Vec<Item>, is_whole: bool) -> Result<Recording, Error> {
    if shape == Shape::Plain {
        // MCP, LSP and others are JSON-RPC too.
        let is_acp = |item: &Item| {
            let (message, result) = (item.message(), &item.message()["result"]);
            sides::sender(message).is_some() && !message["params"]["protocolVersion"].is_string()
                || result["protocolVersion"].is_number()
                || result.get("sessionId").or(result.get("stopReason")).is_some()
                || message.get("error").is_some()
        };
        if !items.iter().any(is_acp) {
            return Err(Error::NoShape);
        }
        sides::infer_senders(&mut items);
    }
    sides::turn_round_if_agents(&mut items);
    let clients = || items.iter().filter(|item| item.from == Some(Side::Client));
    let is_agent_only = shape == Shape::Plain && clients().next().is_none();
    let lacks_responses = is_agent_only
        || shape == Shape::Toad && clients().all(|item| item.message().get("method").is_some());
    let spots = [
        (shape != Shape::Har, FRAMING),
        (shape == Shape::Zed, ENVELOPE),
        (items.iter().any(|item| item.us.is_none()), TIMING),
        (is_agent_only, CLIENT),
        (is_agent_only, CONTEXT),
        (lacks_responses, RESPONSES),
        (!is_whole, LOSSES),
    ];
    let rules: Vec<_> =
        spots.into_iter().filter_map(|(holds, spot)| holds.then_some(spot)).collect();
    let mut reasons: Vec<_> = rules.iter().map(|spot| spot.why).collect();
    reasons.dedup();
    let mut note = format!("read as {shape}");
    note.extend(
        (!reasons.is_empty())
            .then(|| format!("; some rules are not judged: {}", reasons.join(", "))),
    );
    if is_agent_only {
        items = sides::infer_requests(items);
    }
    let has_gaps = !is_whole
        || lacks_responses
        || shape == Shape::Plain && items.iter().any(|it| it.is_unsure);
    let version = sides::version_of_excerpt(&items);
    let (events, frames) = events(shape, items, has_gaps);
    let mut recording = Recording::of(shape, events);
    recording.blind_spots = BlindSpots { rules, frames: frames.into_iter().collect() };
    recording.excerpt_of = version;
    recording.unheard = lacks_responses.then_some(Side::Client);
    recording.notes.push(note);
    Ok(recording)
}

/// The events, and the `seq` of each that is unsure. A connection gets an `Open` only if the log has
/// all of it, since the judge takes any other for an excerpt.
fn events(shape: Shape, items: Vec<Item>, has_gaps: bool) -> (Vec<Event>, Vec<u64>) {
    // A recorder masks the credentials.
    let (sender, masked) = mpsc::channel();
    let recorder = Recorder::new(move |event: &Event| drop(sender.send(event.what.clone())));
    let transport = if shape == Shape::Har { Transport::Ws } else { Transport::Stdio };
    let log = recorder.open(transport, Vantage::Tap, &shape.to_string());
    let open = masked.try_recv().ok();
    let began = items.iter().find_map(|item| item.us).unwrap_or_default();
    let (mut events, mut unsure) = (Vec::<Event>::new(), Vec::new());
    let (mut conn, mut us, mut socket, mut is_in_use) = (1, 0, None, false);
    for item in items {
        us = item.us.map_or(us, |at| at.saturating_sub(began));
        let from = item.from.unwrap_or(Side::Agent);
        let is_greeting = from == Side::Client
            && match &item.body {
                Body::Bytes(bytes, _) => String::from_utf8_lossy(bytes).contains("\"initialize\""),
                _ => item.message()["method"] == method::INITIALIZE,
            };
        // An editor that restarts its agent goes on in the same log.
        let is_restart = is_greeting && is_in_use && shape != Shape::Har;
        let is_frame = !matches!(item.body, Body::Stderr(_));
        let is_first = is_frame && (socket != Some(item.socket) || is_restart);
        if is_first {
            conn += u64::from(socket.replace(item.socket).is_some());
        }
        is_in_use |= is_frame;
        log.record(|| match item.body {
            Body::Message(message) => What::Frame(Frame::new(from, message.to_string())),
            Body::Bytes(bytes, binary) => What::Frame(Frame { binary, ..Frame::new(from, bytes) }),
            Body::Stderr(line) => What::Stderr { text: line.into() },
        });
        let opening = open.clone().filter(|_| is_first && is_greeting && !has_gaps);
        for what in opening.into_iter().chain(masked.try_iter()) {
            events.push(Event { seq: events.len() as u64 + 1, us, conn, what });
        }
        unsure.extend(item.is_unsure.then_some(events.len() as u64));
    }
    (events, unsure)
}
