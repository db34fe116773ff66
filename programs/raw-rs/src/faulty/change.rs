//! The changes that make up a fault.
//!
//! The model gives each frame a kind, such as its method. A `TARGET` is a kind, which may end in
//! `*`, and then perhaps `~TEXT`, which the frame or the request that it answers must hold.
//!
//! | Change | Effect |
//! |---|---|
//! | `quirk` | The model acts on the fault's name. |
//! | `set TARGET POINTER JSON`, `unset TARGET POINTER` | Edits a frame that is sent. |
//! | `replace TARGET OLD NEW` | Edits its bytes. `\n`, `\e` and `\xff` stand for those bytes. |
//! | `before TARGET TEXT`, `after TARGET TEXT` | Sends another frame, with `$session` filled in. |
//! | `omit TARGET`, `twice TARGET` | Sends it never, or twice. |
//! | `binary TARGET` | Sends it as a binary WebSocket message. |
//! | `stream TARGET connection`, `stream TARGET session` | Sends it on that event stream. |
//! | `status METHOD~STATUS NEW`, `header METHOD~STATUS NAME VALUE` | Edits an HTTP response. |
//! | `mishear TARGET POINTER JSON` | Edits a call before the model sees it. |
//! | `answer TARGET JSON`, `refuse TARGET CODE` | Gives a call this result or error, unserved. |
//! | `ignore TARGET`, `die TARGET` | Drops a call, or the connection. |
//! | `throw TARGET` | Drops a call, and logs an exception. |

use std::io::{self, Write};

use interop_engine::RpcError;
use interop_wire::http::{HeaderValue, Method, StatusCode, response};
use interop_wire::{Delivery, Frame, Stream};
use serde_json::Value;

use super::Fault;

#[derive(Debug)]
pub(super) struct Change {
    kind: &'static str,
    holding: &'static str,
    effect: Effect,
}

#[derive(Debug)]
enum Effect {
    Quirk,
    Set(&'static str, Option<Value>),
    Replace(&'static str, &'static str),
    Before(&'static str),
    After(&'static str),
    Times(usize),
    Binary,
    Stream {
        of_session: bool,
    },
    Status(StatusCode),
    /// Without a value the header is removed.
    Header(&'static str, &'static str),
    Mishear(&'static str, Value),
    Hear(Heard),
    Throw,
}

/// What becomes of a call in place of being served.
#[derive(Debug, Clone)]
pub(crate) enum Heard {
    Answered(Result<Value, RpcError>),
    Ignored,
    Fatal,
}

impl Change {
    pub fn parse(text: &'static str) -> Option<Self> {
        let cut = |text: &'static str| text.split_once(' ').unwrap_or((text, ""));
        let json = |text| serde_json::from_str::<Value>(text).ok();
        let (verb, rest) = cut(text);
        let (target, rest) = cut(rest);
        let (first, second) = cut(rest);
        let effect = match verb {
            "quirk" => Effect::Quirk,
            "set" => Effect::Set(first, Some(json(second)?)),
            "unset" => Effect::Set(rest, None),
            "replace" => Effect::Replace(first, second),
            "before" => Effect::Before(rest),
            "after" => Effect::After(rest),
            "omit" => Effect::Times(0),
            "twice" => Effect::Times(2),
            "binary" => Effect::Binary,
            "stream" => Effect::Stream { of_session: rest == "session" },
            "status" => Effect::Status(rest.parse().ok()?),
            "header" => Effect::Header(first, second),
            "mishear" => Effect::Mishear(first, json(second)?),
            "answer" => Effect::Hear(Heard::Answered(Ok(json(rest)?))),
            "refuse" => {
                Effect::Hear(Heard::Answered(Err(RpcError::new(rest.parse().ok()?, "Refused"))))
            }
            "ignore" => Effect::Hear(Heard::Ignored),
            "throw" => Effect::Throw,
            "die" => Effect::Hear(Heard::Fatal),
            _ => return None,
        };
        let (kind, holding) = target.split_once('~').unwrap_or((target, ""));
        Some(Self { kind, holding, effect })
    }
}

impl Fault {
    /// Whether this is the quirk of that name.
    pub(crate) fn is(&self, name: &str) -> bool {
        self.name == name
    }

    /// Edits a call that has arrived, and says what becomes of it if the model is not to serve it.
    pub(crate) fn hear(&self, kind: &str, call: &mut Value) -> Option<Heard> {
        for effect in self.effects(kind, [call, &Value::Null]) {
            match effect {
                Effect::Mishear(pointer, value) => put(call, pointer, Some(value)),
                Effect::Hear(heard) => return Some(heard.clone()),
                Effect::Throw => {
                    let _ = writeln!(io::stderr(), "TypeError: cannot read this {kind}");
                    return Some(Heard::Ignored);
                }
                _ => {}
            }
        }
        None
    }

    /// The frames to send in place of `message`. `cause` is the request that it answers, or null.
    pub(crate) fn say(&self, kind: &str, mut message: Value, cause: &Value) -> Vec<Frame> {
        let effects = self.effects(kind, [&message, cause]);
        let places = [&message["params"], &message["result"], &cause["params"]];
        let session = places.iter().find_map(|it| it["sessionId"].as_str()).unwrap_or_default();
        let session = session.to_owned();
        for effect in &effects {
            if let Effect::Set(pointer, value) = effect {
                put(&mut message, pointer, value.as_ref());
            }
        }
        let filled = |text: &str| Frame::from(bytes(&text.replace("$session", &session)));
        let text = message.to_string();
        let (mut before, mut after, mut times) = (Vec::new(), Vec::new(), 1);
        let mut frame = Frame::from(text.clone());
        for effect in effects {
            match *effect {
                Effect::Replace(old, new) => {
                    if let Some((head, tail)) = text.split_once(old) {
                        frame.bytes =
                            [head.as_bytes(), &bytes(new), tail.as_bytes()].concat().into();
                    }
                }
                Effect::Before(text) => before.push(filled(text)),
                Effect::After(text) => after.push(filled(text)),
                Effect::Times(count) => times = count,
                Effect::Binary => frame.delivery = Delivery::Binary,
                Effect::Stream { of_session: false } => frame.stream = Some(Stream::Connection),
                Effect::Stream { .. } => {
                    frame.stream = Some(Stream::Session(session.as_str().into()))
                }
                _ => {}
            }
        }
        [before, vec![frame; times], after].concat()
    }

    /// Edits the head of the response to a request of this method.
    pub(crate) fn reply(&self, method: &Method, head: &mut response::Parts) {
        for effect in self.effects(method.as_str(), [&head.status.as_u16().into(), &Value::Null]) {
            match *effect {
                Effect::Status(status) => head.status = status,
                Effect::Header(name, "") => drop(head.headers.remove(name)),
                Effect::Header(name, value) => {
                    head.headers.insert(name, HeaderValue::from_static(value));
                }
                _ => {}
            }
        }
    }

    fn effects(&self, kind: &str, messages: [&Value; 2]) -> Vec<&Effect> {
        let holds = |text| messages.iter().any(|message| message.to_string().contains(text));
        let applies = |change: &&Change| {
            let stem = change.kind.strip_suffix('*');
            stem.map_or(kind == change.kind, |stem| kind.starts_with(stem))
                && (change.holding.is_empty() || holds(change.holding))
        };
        self.changes.iter().filter(applies).map(|change| &change.effect).collect()
    }
}

/// Sets or removes the value at a JSON pointer, if its parent is there.
fn put(message: &mut Value, pointer: &str, value: Option<&Value>) {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return };
    let Some(Value::Object(members)) = message.pointer_mut(parent) else { return };
    match value {
        Some(value) => members.insert(key.to_owned(), value.clone()),
        None => members.shift_remove(key),
    };
}

fn bytes(text: &str) -> Vec<u8> {
    let text = text.replace("\\n", "\n").replace("\\e", "\u{1b}");
    text.split("\\xff").map(str::as_bytes).collect::<Vec<_>>().join(&0xff)
}
