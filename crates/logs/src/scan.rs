//! Finds the messages in a text, whatever stands around them.
//!
//! Every shape is a series of objects or lists. The scan reads each where it begins, and takes its
//! sender and time from the text before it. So prose, code fences and other log lines need no
//! handling, and an excerpt may begin and end anywhere. No byte is parsed more than twice.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::SystemTime;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use interop_transcript::{Event, Side};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Body, Item, Shape, lisp, python};

/// How much of the text before a message is searched for its sender and time.
const LEAD_BYTES: usize = 400;

static START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\{\s*["']|\(\(:direction\b|\(:direction\b"#));
static QUOTE_MARKS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(?:> ?)+"));
/// How people mark what they have cut out.
static ELLIPSIS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[\s/#\[(<]*(?:\.\.\.|…|snip)"));
static TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"));
/// What ends the text before a message. The first group matches for the client's.
static MARKERS: LazyLock<[(Shape, Regex); 4]> = LazyLock::new(|| {
    [
        (Shape::JetBrains, r"\b(?:(OUT)|IN):\s*$"),
        (Shape::VsCode, r"(?:(CLIENT \S+ AGENT)|AGENT \S+ CLIENT)[^\n]*\s*$"),
        (Shape::CodeCompanion, r"(?m:^)[ \t]*(?:(Sent)|Received):\s*$"),
        (Shape::Toad, r"\[(?:(client)|agent)\]\s*$"),
    ]
    .map(|(shape, marker)| (shape, pattern(marker)))
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// What a text holds.
#[derive(Debug, Default)]
pub struct Found {
    pub items: Vec<Item>,
    /// The lines of a transcript that has lost its header, or has other text around it.
    pub events: Vec<Event>,
    /// The line of each message that cannot be read, and why.
    pub broken: Vec<(usize, String)>,
    /// Between two messages, one that may matter to others is missing.
    pub has_gap: bool,
    /// Zed's requests that are open, for a log that does not name the kind of each message.
    asked: HashSet<(Side, String)>,
    sockets: usize,
}

/// A value that cannot be read: how many bytes could be, and what is wrong after them.
pub struct Fault(pub usize, pub String);

pub fn text(text: &str) -> Found {
    // Text that is copied from a web page has no-break spaces, and one that is quoted has marks.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let text = &*QUOTE_MARKS.replace_all(&text, "");
    let mut found = Found::default();
    let mut labels = lisp::Labels::new(text.len());
    let (mut at, mut counted, mut line) = (0, 0, 1);
    // How many messages came before the first that is missing.
    let mut lost_after = None;
    while let Some(start) = START.find_at(text, at) {
        let lead = &text[text.ceil_char_boundary(start.start().saturating_sub(LEAD_BYTES).max(at))
            ..start.start()];
        let (rest, count) = (&text[start.start()..], found.items.len());
        if count > 0 && ELLIPSIS.is_match(&text[at..start.start()]) {
            lost_after.get_or_insert(count);
        }
        let read = match start.as_str().as_bytes() {
            [b'(', ..] => lisp::entry(rest, &mut labels).map(|(item, length)| {
                found.items.extend(item);
                length
            }),
            opening => {
                let read = if opening.ends_with(b"'") { python::literal } else { json };
                read(rest).and_then(|(value, length)| {
                    found.take(value, lead).map(|()| length).map_err(|cause| Fault(length, cause))
                })
            }
        };
        let length = read.unwrap_or_else(|Fault(length, cause)| {
            // What broke this one off may be the start of the next, so its line is read again.
            let read = &rest[..rest.ceil_char_boundary(length)];
            let end = read.rfind('\n').or_else(|| rest.find('\n')).unwrap_or(rest.len());
            let signs = ["jsonrpc", "_direction", ":direction", "_webSocketMessages", "\"seq\""];
            if signs.iter().any(|sign| rest[..end].contains(sign)) || marker(lead).is_some() {
                line += text[counted..start.start()].matches('\n').count();
                counted = start.start();
                found.broken.push((line, cause));
                // No rule needs every chunk of a text, and long ones are what loggers cut.
                if count > 0 && !rest[..end].contains("_chunk") {
                    lost_after.get_or_insert(count);
                }
            }
            end
        });
        at = start.start() + length;
    }
    found.has_gap = lost_after.is_some_and(|count| count < found.items.len());
    found
}

fn json(text: &str) -> Result<(Value, usize), Fault> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    match values.next() {
        Some(Ok(value)) => Ok((value, values.byte_offset())),
        Some(Err(error)) if !error.is_eof() => {
            let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
            // Column 0 stands for the line end inside a string, which belongs to the line before.
            let length = lines.map(str::len).sum::<usize>() + error.column();
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            Err(Fault(length, format!("the message is not valid JSON: {cause}")))
        }
        _ => Err(Fault(text.len(), "the message is cut short".to_owned())),
    }
}

fn marker(lead: &str) -> Option<(Shape, Side)> {
    MARKERS.iter().find_map(|(shape, marker)| {
        let is_clients = marker.captures(lead)?.get(1).is_some();
        Some((*shape, if is_clients { Side::Client } else { Side::Agent }))
    })
}

fn time(lead: &str) -> Option<u64> {
    let text = TIME.find_iter(lead).last()?.as_str().replace(',', ".");
    let since = humantime::parse_rfc3339_weak(&text).ok()?.duration_since(SystemTime::UNIX_EPOCH);
    since.ok()?.as_micros().try_into().ok()
}

impl Found {
    /// The error says why a value that is meant as a message cannot be read.
    fn take(&mut self, mut value: Value, lead: &str) -> Result<(), String> {
        let has = |key| value.get(key).is_some();
        if has("_direction") {
            self.zed(value)?;
        } else if has("seq") && has("event") {
            let event =
                Event::deserialize(&value).map_err(|error| format!("it is no event: {error}"));
            self.events.push(event?);
        } else if let Some(entries) = value["log"]["entries"].as_array() {
            entries.iter().for_each(|entry| self.socket(entry));
        } else if has("_webSocketMessages") {
            self.socket(&value);
        } else if has("opcode") && has("data") {
            self.items.extend(socket_message(&value));
        } else if has("jsonrpc") || marker(lead).is_some() && (has("method") || has("id")) {
            let (shape, from) = marker(lead).map_or((Shape::Plain, None), |it| (it.0, Some(it.1)));
            // The Kotlin SDK's serialiser adds the name of its own class.
            let is_class = value["type"].as_str().is_some_and(|it| it.contains(".JsonRpc"));
            if let Some(members) = value.as_object_mut().filter(|_| is_class) {
                members.shift_remove("type");
            }
            self.items
                .push(Item { us: time(lead), ..Item::new(shape, from, Body::Message(value)) });
        }
        Ok(())
    }

    /// Zed shows the parts of a message, and puts a result or an error in the place of `params`.
    fn zed(&mut self, mut entry: Value) -> Result<(), String> {
        let (id, body) = (entry["id"].take(), entry["params"].take());
        let from = match entry["_direction"].as_str() {
            Some("outgoing") => Side::Client,
            Some("incoming") => Side::Agent,
            Some("stderr") => {
                let line = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
                self.items.push(Item::new(Shape::Zed, None, Body::Stderr(line)));
                return Ok(());
            }
            _ => {
                return Err(
                    "`_direction` is none of `outgoing`, `incoming` and `stderr`".to_owned()
                );
            }
        };
        let was_asked = self.asked.contains(&(from.other(), id.to_string()));
        let is_response = match entry["_type"].as_str() {
            Some("response") => true,
            Some("request" | "notification") => false,
            _ => was_asked,
        };
        let mut message = json!({"jsonrpc": "2.0"});
        if is_response {
            self.asked.remove(&(from.other(), id.to_string()));
            let mut keys = body.as_object().into_iter().flat_map(|members| members.keys());
            let is_error = body.get("code").is_some()
                && keys.all(|key| ["code", "message", "data"].contains(&&**key));
            message["id"] = id;
            message[if is_error { "error" } else { "result" }] = body;
        } else {
            if !id.is_null() {
                self.asked.insert((from, id.to_string()));
                message["id"] = id;
            }
            message["method"] = entry["method"].take();
            if !body.is_null() {
                message["params"] = body;
            }
        }
        self.items.push(Item::new(Shape::Zed, Some(from), Body::Message(message)));
        Ok(())
    }

    /// An entry of a HAR file. Its headers hold cookies, and are left behind.
    fn socket(&mut self, entry: &Value) {
        let messages = entry["_webSocketMessages"].as_array().into_iter().flatten();
        let items: Vec<_> = messages.filter_map(socket_message).collect();
        // A page has other sockets too, such as that of its development server.
        let is_acp = |item: &Item| {
            let Body::Bytes(bytes, _) = &item.body else { return false };
            let text = String::from_utf8_lossy(bytes);
            text.contains("jsonrpc")
                && ["protocolVersion", "session"].iter().any(|it| text.contains(it))
        };
        if items.iter().any(is_acp) {
            self.sockets += 1;
            self.items.extend(items.into_iter().map(|item| Item { socket: self.sockets, ..item }));
        }
    }
}

fn socket_message(message: &Value) -> Option<Item> {
    let from = match message["type"].as_str()? {
        "send" => Side::Client,
        "receive" => Side::Agent,
        _ => return None,
    };
    let data = message["data"].as_str()?;
    let body = match message["opcode"].as_i64()? {
        1 => Body::Bytes(data.into(), false),
        2 => Body::Bytes(STANDARD.decode(data).unwrap_or_else(|_| data.into()), true),
        _ => return None,
    };
    let us = message["time"].as_f64().map(|seconds| (seconds * 1e6) as u64);
    Some(Item { us, ..Item::new(Shape::Har, Some(from), body) })
}
