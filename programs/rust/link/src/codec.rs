//! Between bytes and the SDK's frames.
//!
//! The SDK's own conversions copy each message several times, quote a bad frame whole in their
//! error, and drop a response that is slightly off, which leaves its caller waiting for ever.

use std::sync::Arc;

use agent_client_protocol::{
    Error, ErrorCode, RawJsonRpcError, RawJsonRpcId, RawJsonRpcMessage, RawJsonRpcNotification,
    RawJsonRpcParams, RawJsonRpcRequest, RawJsonRpcResponse, TransportFrame,
};
use serde::Serialize;
use serde_json::{Map, Value};

/// A short update fits, and is written without growing its buffer.
const USUAL_BYTES: usize = 256;

/// A frame that is no message makes the SDK answer with the frame's error and a null id.
pub fn decode(bytes: &[u8]) -> TransportFrame {
    let message = match serde_json::from_slice(bytes) {
        Ok(Value::Object(members)) => message(members).ok_or_else(Error::invalid_request),
        Ok(Value::Array(_)) => Err(Error::invalid_request().data("batches are not supported")),
        Ok(_) => Err(Error::invalid_request()),
        Err(error) => Err(Error::parse_error().data(error.to_string())),
    };
    message.map_or_else(
        |error| TransportFrame::Malformed { raw: String::new(), error },
        TransportFrame::Single,
    )
}

fn message(mut members: Map<String, Value>) -> Option<RawJsonRpcMessage> {
    let mut take = |name| members.get_mut(name).map(Value::take);
    let id = take("id").map(serde_json::from_value::<RawJsonRpcId>);
    let Some(method) = take("method") else {
        // Not even a bad response may be answered. With a null id it matches no request.
        let id = id.and_then(Result::ok).unwrap_or(RawJsonRpcId::Null);
        let outcome = match (take("result"), take("error")) {
            (Some(result), None | Some(Value::Null)) => Ok(result),
            (_, error) => Err(Box::new(lenient_error(error?))),
        };
        return Some(RawJsonRpcResponse::new(id, outcome).into());
    };
    let method: Arc<str> =
        method.as_str().filter(|_| take("jsonrpc").is_some_and(|v| v == "2.0"))?.into();
    let params = RawJsonRpcParams::from_value(take("params").unwrap_or_default()).ok()?;
    Some(match id {
        Some(id) => RawJsonRpcRequest { id: id.ok()?, method, params }.into(),
        None => RawJsonRpcNotification { method, params }.into(),
    })
}

fn lenient_error(mut error: Value) -> RawJsonRpcError {
    let code = error["code"].as_i64().and_then(|code| code.try_into().ok());
    let code = code.unwrap_or(ErrorCode::INTERNAL_ERROR.value());
    let lenient = RawJsonRpcError::new(code, error["message"].as_str().unwrap_or_default());
    match error.get_mut("data") {
        Some(data) => lenient.data(data.take()),
        None => lenient,
    }
}

pub fn encode(frame: &TransportFrame) -> Vec<u8> {
    #[derive(Serialize)]
    struct Versioned<T> {
        jsonrpc: &'static str,
        #[serde(flatten)]
        message: T,
    }
    fn versioned(message: impl Serialize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(USUAL_BYTES);
        let message = Versioned { jsonrpc: "2.0", message };
        serde_json::to_writer(&mut bytes, &message).expect("it is JSON already");
        bytes
    }
    match frame {
        TransportFrame::Single(RawJsonRpcMessage::Request(request)) => versioned(request),
        TransportFrame::Single(RawJsonRpcMessage::Notification(note)) => versioned(note),
        TransportFrame::Single(RawJsonRpcMessage::Response(response)) => versioned(response),
        _ => unreachable!("only a proxy passes on a frame that is no message"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The frame as it would be sent on, or the code of the error that it draws.
    fn through(bytes: &[u8]) -> String {
        match decode(bytes) {
            TransportFrame::Malformed { error, .. } => error.code.value().to_string(),
            frame => String::from_utf8(encode(&frame)).unwrap(),
        }
    }

    #[test]
    fn messages_pass_unchanged() {
        for text in [
            r#"{"jsonrpc":"2.0","id":9007199254740993,"method":"m","params":{"b":1,"a":2}}"#,
            r#"{"jsonrpc":"2.0","id":null,"method":"m"}"#,
            r#"{"jsonrpc":"2.0","method":"m","params":[]}"#,
            r#"{"jsonrpc":"2.0","id":"1","result":null}"#,
            r#"{"jsonrpc":"2.0","id":0,"error":{"code":7,"message":"no","data":null}}"#,
        ] {
            assert_eq!(through(text.as_bytes()), text);
        }
    }

    #[test]
    fn a_bad_frame_draws_the_right_error() {
        assert_eq!(through(b"{\"id\":"), "-32700");
        assert_eq!(through(b"\"\xff\""), "-32700");
        assert_eq!(through("[".repeat(10_000).as_bytes()), "-32700");
        for text in [
            "{}",
            "[]",
            "null",
            r#"{"jsonrpc":"2.0","id":1}"#,
            r#"{"jsonrpc":"1.0","id":1,"method":"m"}"#,
            r#"{"jsonrpc":"2.0","id":{},"method":"m"}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":42}"#,
        ] {
            assert_eq!(through(text.as_bytes()), "-32600", "{text}");
        }
    }

    #[test]
    fn an_incomplete_error_still_ends_its_request() {
        assert_eq!(
            through(br#"{"jsonrpc":"2.0","id":1,"error":{"code":-32601}}"#),
            r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":""}}"#
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_is_accepted_is_a_message_to_the_sdk_too(
            text in r#"\{("(jsonrpc|id|method|params|result|error)":("2\.0"|1|1\.5|null|\{\}|\[\]),){0,5}"jsonrpc":"2\.0"\}"#
        ) {
            if let frame @ TransportFrame::Single(_) = decode(text.as_bytes()) {
                prop_assert!(serde_json::from_slice::<RawJsonRpcMessage>(&encode(&frame)).is_ok());
            }
        }
    }
}
