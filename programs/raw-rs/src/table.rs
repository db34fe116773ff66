//! The probes that are one frame and one reaction, for both roles.

use interop_engine::{RpcError, frames};
use interop_wire::Frame;
use serde_json::{Value, json};

use crate::exchange::{Exchange, Subject, Wanted};
use crate::vocabulary::{chunk, unknown_update, update};

/// One byte over the Java SDK's limit on a frame.
pub const OVERSIZED_BYTES: usize = 16 * 1024 * 1024 + 1;

/// The responses that answer no request of the peer.
pub fn stray_results() -> [Frame; 2] {
    [json!("no-such-request"), Value::Null].map(|id| frames::response(&id, Ok(json!({}))))
}

/// The row of this probe, if it has one.
pub fn row(probe: &str, subject: &Subject) -> Option<Exchange> {
    let (method, params) = (subject.method, &subject.params);
    // Only a client is probed inside a session, and then every call names it.
    let session = subject.session.as_deref();
    let scoped = |mut params: Value| {
        if let Some(session) = session {
            params["sessionId"] = session.into();
        }
        params
    };
    let ordinary = |version: &str, id: Value| {
        json!({"jsonrpc": version, "id": id, "method": method, "params": params}).to_string()
    };
    let mistyped = |params| refused(subject, method, params, RpcError::INVALID_PARAMS);
    let unknown = |method| Exchange {
        statuses: &[202],
        ..refused(subject, method, scoped(json!({})), RpcError::METHOD_NOT_FOUND)
    };
    let served = |id: Value| Exchange {
        frame: ordinary("2.0", id.clone()).into(),
        // Many SDKs take a request with a null id for a notification.
        often_dropped: id.is_null(),
        is_unreadable: false,
        wanted: Wanted::Result(id),
        statuses: &[202],
    };
    let note = |method, params| ignored(frames::notification(method, params));
    let [unknown_id, null_id] = stray_results();

    Some(match probe.strip_prefix("raw.")? {
        "parse-error" => malformed(r#"{"jsonrpc":"2.0","id":1,"method":"#, RpcError::PARSE, None),
        "parse-error.large" => malformed("x".repeat(OVERSIZED_BYTES), RpcError::PARSE, None),
        "invalid-request.empty-object" => invalid("{}", None),
        "invalid-request.not-object" => invalid("42", None),
        "invalid-request.null" => invalid("null", None),
        "invalid-request.empty-batch" => Exchange { statuses: &[202, 501], ..invalid("[]", None) },
        "invalid-request.method-type" => {
            invalid(r#"{"jsonrpc":"2.0","id":"raw-m","method":42}"#, Some(json!("raw-m")))
        }
        "invalid-request.id-type" => {
            let id = json!({"x": 1});
            invalid(ordinary("2.0", id.clone()), subject.is_on_http().then_some(id))
        }
        "invalid-request.version" => Exchange {
            is_unreadable: false,
            ..invalid(ordinary("1.0", json!("raw-v")), Some(json!("raw-v")))
        },
        "batch" => Exchange {
            frame: format!("[{}]", ordinary("2.0", json!("raw-b"))).into(),
            wanted: Wanted::BatchOrRefusal(json!("raw-b")),
            often_dropped: true,
            is_unreadable: false,
            statuses: &[501],
        },
        "method-not-found" => unknown("interop/no_such_method"),
        "method-not-found.ext" => unknown("_interop/no_such_method"),
        "notification.unknown" => note("interop/no_such_notification", scoped(json!({}))),
        "notification.unknown-ext" => note("_interop/note", scoped(json!({"n": 1}))),
        "notification.bad-params" => match session {
            Some(session) => note("session/update", update(session, json!(5))),
            None => note("session/cancel", json!({"sessionId": 42})),
        },
        "update.unknown-session" => {
            note("session/update", update("no-such-session", chunk("stray")))
        }
        "update.unknown" => note("session/update", update(session?, unknown_update())),
        "id.null" => served(Value::Null),
        "id.string" => served(json!("raw-id-1")),
        "id.zero" => served(json!(0)),
        "id.large" => served(json!((1_u64 << 53) + 1)),
        "invalid-params" => {
            let mut params = params.clone();
            params["options"] = "allow".into();
            mistyped(params)
        }
        "invalid-params.type" => mistyped(json!({"cwd": 42, "mcpServers": []})),
        "invalid-params.by-position" => mistyped(json!([params["cwd"], []])),
        "invalid-params.missing" => mistyped(json!({"mcpServers": []})),
        "stray-response.unknown-id" => ignored(unknown_id),
        "stray-response.null-id" => ignored(null_id),
        "stray-response.null-id-error" => {
            let error = RpcError::new(RpcError::PARSE, "Parse error");
            ignored(frames::response(&Value::Null, Err(error)))
        }
        _ => return None,
    })
}

/// A well-formed request that has to get this error.
pub fn refused(subject: &Subject, method: &str, params: Value, code: i64) -> Exchange {
    let id = subject.fresh_id("agent");
    Exchange {
        frame: frames::request(&id, method, params),
        wanted: Wanted::Error { code, ids: vec![id] },
        often_dropped: false,
        is_unreadable: false,
        statuses: &[202, 400],
    }
}

/// A frame that is no request. Its error has a null id, or else `echoed`.
fn malformed(frame: impl Into<Frame>, code: i64, echoed: Option<Value>) -> Exchange {
    Exchange {
        frame: frame.into(),
        wanted: Wanted::Error { code, ids: echoed.into_iter().chain([Value::Null]).collect() },
        often_dropped: true,
        is_unreadable: true,
        statuses: &[202, 400],
    }
}

fn invalid(frame: impl Into<Frame>, echoed: Option<Value>) -> Exchange {
    malformed(frame, RpcError::INVALID_REQUEST, echoed)
}

fn ignored(frame: Frame) -> Exchange {
    Exchange {
        frame,
        wanted: Wanted::Silence,
        often_dropped: false,
        is_unreadable: false,
        statuses: &[202, 400],
    }
}
