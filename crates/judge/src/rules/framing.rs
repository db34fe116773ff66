//! Whether a frame is one readable JSON-RPC message.

use std::borrow::Cow;

use interop_protocol::Version;
use interop_transcript::{Frame, Side, Transport};
use serde::de::IgnoredAny;

use crate::json::{Json, parse, repeated_key};
use crate::ledger::{BreachKind, Ledger, Scope};
use crate::review::{Place, Review};
use crate::state::{Connection, Framing};

impl Framing {
    pub fn exited(&mut self, by_signal: bool) {
        // It may have been killed between writing a message and writing the newline.
        if by_signal {
            self.unterminated[Side::Agent as usize] = None;
        }
    }

    pub fn finish(&mut self, scope: &Scope, ledger: &mut Ledger) {
        for pending in self.unterminated.iter_mut().filter_map(Option::take) {
            ledger.confirm(scope, "stdio.4", pending, "no newline follows the last message");
        }
    }
}

impl Connection {
    pub(super) fn frame(&mut self, r: Review, frame: &Frame) {
        let utf8 = str::from_utf8(&frame.text);
        let text = utf8.map_or_else(|_| frame.text.lossy(), Cow::Borrowed);
        let mut spare = Vec::new();
        let document = parse(&text, &mut spare);
        let root = document.as_ref().map(|document| Json::new(document.root()));
        let r = &mut Review { text: &text, root: root.ok(), ..r };
        let message = root.ok().filter(|&root| is_message(root));

        if frame.binary {
            self.rpc.excuse(r.from, 1);
            let Some(_) = message else { return };
            r.reject("ws.4", Place::Whole, || "a message is in a binary frame".into());
        }
        // The sender was stopped in the middle of a line.
        let is_cut = frame.unterminated && root.is_err() && text.trim_start().starts_with('{');
        // Servers keep an event stream alive with empty events.
        let is_keepalive = frame.stream.is_some() && text.trim().is_empty();
        if is_cut || is_keepalive {
            return;
        }
        match utf8 {
            Ok(_) => r.held("stdio.3"),
            Err(error) => {
                let at = Place::Bytes(error.valid_up_to()..error.valid_up_to() + 1);
                r.reject("stdio.3", at, || format!("byte {} is not UTF-8", error.valid_up_to()));
                self.rpc.excuse(r.from, 1);
            }
        }
        match message {
            Some(root) => {
                self.readable(r, frame);
                self.message(r, frame, root);
            }
            None => self.unreadable(r, root),
        }
        self.secrets.watch(r);
        self.http.carried(frame, r.muted);
    }

    pub(super) fn oversized(&mut self, r: &mut Review) {
        r.breach("rpc.21", Place::Whole, || "a frame of over 64 MiB was not read".into());
        self.rpc.excuse(r.from, 1);
        self.has_gaps = true;
    }

    fn readable(&mut self, r: &mut Review, frame: &Frame) {
        self.framing.in_spread_message[r.from as usize] = false;
        match self.transport {
            Transport::Stdio => {
                [noise_rule(r.from), "stdio.4", "stdio.12"].into_iter().for_each(|id| r.held(id));
            }
            Transport::Ws => r.held("ws.4"),
            Transport::Http => {}
        }
        if frame.unterminated {
            self.framing.unterminated[r.from as usize] = r.suspect(Place::Whole);
        }
        r.held("rpc.24");
        match repeated_key(r.text) {
            None => r.held("rpc.20"),
            Some(span) => {
                let key = interop_report::shortened(&r.text[span.clone()], 80);
                r.breach("rpc.20", Place::Bytes(span), || format!("an object has {key} twice"));
                // We take the last value, as most parsers do. If the receiver takes the first of
                // one of these, it is in another conversation than the one we follow.
                if [r#""id""#, r#""method""#, r#""sessionId""#].contains(&&*key) {
                    (r.muted, self.has_gaps) = (true, true);
                }
            }
        }
    }

    fn unreadable(&mut self, r: &mut Review, root: Result<Json, &serde_json::Error>) {
        let text = r.text;
        let items = root.map_or(0, |root| root.items().count());
        self.rpc.excuse(r.from, 1 + items as u64);

        let on_stdio = self.transport == Transport::Stdio;
        let opens_object = text.trim_start().starts_with('{');
        let spread = &mut self.framing.in_spread_message[r.from as usize];
        let was_meant = [r#""jsonrpc""#, r#""method""#].iter().any(|key| text.contains(key));
        let (rule, detail) = match root {
            Ok(root) if root.items().any(|item| item.get("jsonrpc").exists()) => {
                self.rpc.batched[r.from as usize] += items;
                (
                    if self.version() == Version::V1 { "rpc.15" } else { "rpc.24" },
                    format!("a batch of {items} was sent; its messages are not judged"),
                )
            }
            Err(error) if serde_json::from_str::<IgnoredAny>(text).is_ok() => {
                self.has_gaps = true;
                ("rpc.21", format!("valid JSON that was not judged: {error}"))
            }
            _ if on_stdio && text.trim().is_empty() => ("stdio.12", "an empty line".to_owned()),
            _ if on_stdio && (*spread || opens_object && root.is_err_and(|e| e.is_eof())) => {
                *spread = true;
                ("stdio.4", "the line ends before its JSON does".to_owned())
            }
            Err(_) if on_stdio && opens_object && has_second_value(text) => {
                ("stdio.4", "the line holds more than one message".to_owned())
            }
            _ => {
                let rule = if on_stdio { noise_rule(r.from) } else { "rpc.1" };
                let detail = match root {
                    Ok(_) => "JSON, but not a JSON-RPC message",
                    Err(_) if was_meant => "a message that is not valid JSON",
                    Err(_) => "not JSON",
                };
                (rule, detail.to_owned())
            }
        };
        // The parser's own words would make a cause of each place in a frame.
        let topic = if rule == "rpc.21" { "past a limit" } else { "" };
        r.reject(BreachKind::about(rule, topic), Place::Whole, || detail);
        // A log line hides nothing, nor does a frame that was spoiled on purpose. The sender of
        // anything else may go on as if it had sent a message.
        self.has_gaps |= was_meant && !r.on_purpose;
    }
}

/// Whether it is at least an attempt at a message, which a structured log line is not.
fn is_message(root: Json) -> bool {
    let has = |key| root.get(key).exists();
    has("jsonrpc")
        || (has("method") && (has("id") || has("params")))
        || (has("id") && (has("result") || has("error")))
}

fn has_second_value(text: &str) -> bool {
    let values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.take(2).filter(Result::is_ok).count() == 2
}

fn noise_rule(side: Side) -> &'static str {
    match side {
        Side::Agent => "stdio.1",
        Side::Client => "stdio.2",
    }
}
