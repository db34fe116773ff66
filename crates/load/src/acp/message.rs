//! The little that a client under load reads of a frame. It borrows from the frame, and takes one
//! pass over it.

use std::borrow::Cow;

use interop_protocol::{Version, permission};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) enum Message<'a> {
    Update(Update<'a>),
    Answer { id: Option<u64>, outcome: Result<Option<&'a RawValue>, &'a RawValue> },
    Request,
    OtherNotification,
    Unreadable,
}

#[derive(Deserialize)]
pub(super) struct Update<'a> {
    #[serde(borrow, rename = "sessionId")]
    pub session: Cow<'a, str>,
    #[serde(borrow)]
    update: Body<'a>,
}

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(rename = "sessionUpdate")]
    kind: Kind,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    state: Option<&'a RawValue>,
    #[serde(borrow, rename = "stopReason")]
    stop_reason: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

/// What a v2 state update says of a session's work.
pub(super) enum Work<'a> {
    Active,
    Ended {
        is_cut_short: bool,
    },
    /// With the error, as JSON.
    Failed(&'a str),
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Kind {
    AgentMessageChunk,
    AgentThoughtChunk,
    ToolCall,
    Plan,
    AgentMessage,
    AgentThought,
    ToolCallUpdate,
    PlanUpdate,
    StateUpdate,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Members<'a, P> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<Text<'a>>,
    params: Option<P>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

impl<'a> Message<'a> {
    /// Serde refuses a member that is given twice, as one SDK does with its tags. Such a frame is
    /// written to `spare` with each member once, and read from there.
    pub fn parse(bytes: &'a [u8], spare: &'a mut Vec<u8>) -> Self {
        let message = Self::parse_strictly(bytes);
        if let Self::Unreadable = message
            && let Ok(value) = serde_json::from_slice::<Value>(bytes)
        {
            *spare = value.to_string().into_bytes();
            return Self::parse_strictly(spare);
        }
        message
    }

    fn parse_strictly(bytes: &'a [u8]) -> Self {
        let object = str::from_utf8(bytes).ok().filter(|text| text.trim_start().starts_with('{'));
        let Some(text) = object else { return Self::Unreadable };
        // Nearly every frame is an update or an answer, so only the rest take a second pass.
        if let Ok(members) = serde_json::from_str::<Members<'a, Update<'a>>>(text) {
            return members.message(Some);
        }
        serde_json::from_str::<Members<'a, IgnoredAny>>(text)
            .map_or(Self::Unreadable, |members| members.message(|_| None))
    }
}

impl<'a, P> Members<'a, P> {
    fn message(self, as_update: impl FnOnce(P) -> Option<Update<'a>>) -> Message<'a> {
        match (self.method, self.id) {
            (Some(_), Some(_)) => Message::Request,
            (Some(method), None) if method.0 == "session/update" => {
                self.params.and_then(as_update).map_or(Message::Unreadable, Message::Update)
            }
            (Some(_), None) => Message::OtherNotification,
            (None, None) if self.error.is_none() => Message::Unreadable,
            (None, id) => Message::Answer {
                id: id.and_then(|id| id.get().parse().ok()),
                outcome: self.error.map_or(Ok(self.result), Err),
            },
        }
    }
}

impl Update<'_> {
    /// Whether a person would see the turn begin. Agents send commands and usage at any time.
    pub fn is_output(&self, version: Version) -> bool {
        match self.update.kind {
            Kind::AgentMessageChunk | Kind::AgentThoughtChunk | Kind::ToolCall | Kind::Plan => true,
            Kind::AgentMessage | Kind::AgentThought | Kind::ToolCallUpdate | Kind::PlanUpdate => {
                version != Version::V1
            }
            Kind::StateUpdate | Kind::Other => false,
        }
    }

    /// `None` unless it is a state update, with a state that tells.
    pub fn work(&self) -> Option<Work<'_>> {
        let Body { kind: Kind::StateUpdate, state, stop_reason, error, .. } = self.update else {
            return None;
        };
        match (&*text_of(state)?, text_of(stop_reason).as_deref()) {
            ("running" | "requires_action", _) => Some(Work::Active),
            ("idle", Some("error")) => Some(Work::Failed(error.map_or("an error", RawValue::get))),
            ("idle", reason) => Some(Work::Ended { is_cut_short: reason != Some("end_turn") }),
            _ => None,
        }
    }

    pub fn is_chunk(&self) -> bool {
        self.update.kind == Kind::AgentMessageChunk
    }

    pub fn text(&self) -> Cow<'_, str> {
        #[derive(Deserialize)]
        struct Content<'a> {
            #[serde(borrow)]
            text: Cow<'a, str>,
        }
        let content = self.update.content.and_then(|raw| serde_json::from_str(raw.get()).ok());
        content.map(|Content { text }| text).unwrap_or_default()
    }
}

fn text_of(member: Option<&RawValue>) -> Option<Cow<'_, str>> {
    serde_json::from_str(member?.get()).ok().map(|Text(text)| text)
}

/// Whether the result of a v1 prompt has the usual stop reason.
pub(super) fn ends_turn(result: Option<&RawValue>) -> bool {
    result.map(RawValue::get).is_some_and(|text| {
        // Nearly every result is just this.
        text == r#"{"stopReason":"end_turn"}"#
            || serde_json::from_str::<Value>(text).is_ok_and(|it| it["stopReason"] == "end_turn")
    })
}

/// The answer to any request of the agent. It grants nothing.
pub(super) fn denial(request: &[u8]) -> String {
    let request: Value = serde_json::from_slice(request).unwrap_or_default();
    let mut answer = json!({"jsonrpc": "2.0", "id": request["id"]});
    if request["method"] == "session/request_permission" {
        answer["result"] = permission::choose(&request["params"], "reject_once");
    } else {
        answer["error"] = json!({"code": -32601, "message": "Method not found"});
    }
    answer.to_string()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> String {
        match Message::parse(text.as_bytes(), &mut Vec::new()) {
            Message::Update(update) => format!("update {} {}", update.session, update.text()),
            Message::Answer { id, outcome } => format!("answer {id:?} {}", outcome.is_ok()),
            Message::Request => "request".to_owned(),
            Message::OtherNotification => "notification".to_owned(),
            Message::Unreadable => "unreadable".to_owned(),
        }
    }

    #[test]
    fn each_kind_of_frame_is_told_apart() {
        for (text, kind) in [
            (r#"{"id":7,"result":null,"error":null}"#, "answer Some(7) true"),
            (r#"{"id":null,"error":{"code":-32700}}"#, "answer None false"),
            (r#"{"id":"a","method":"_x","params":[1]}"#, "request"),
            (r#"{"method":"_x","params":{"update":3}}"#, "notification"),
            (r#"{"method":"session/update","params":{"sessionId":1}}"#, "unreadable"),
            (
                r#"{"method":"session/update","params":{"sessionId":"s","update":
                    {"sessionUpdate":"plan","sessionUpdate":"plan","content":{"text":"t"}}}}"#,
                "update s t",
            ),
            (r#"{"level":"info"}"#, "unreadable"),
            ("[1,null,null,2,null]", "unreadable"),
            ("Loading...", "unreadable"),
        ] {
            assert_eq!(read(text), kind, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_update_is_read_whatever_its_escapes_and_order(session in "(?s).{0,8}", text in "(?s).{0,8}") {
            let update = json!({"content": {"text": text}, "sessionUpdate": "future_kind"});
            let params = json!({"update": update, "_meta": {"id": 1}, "sessionId": session});
            let frame = json!({"params": params, "method": "session/update"}).to_string();
            prop_assert_eq!(read(&frame.replace('/', "\\/")), format!("update {session} {text}"));
        }
    }
}
