//! Between JSON and the SDK's message types.
//!
//! Each program has one router instead of a chain of typed SDK handlers. Those copy the params
//! twice, and quote all of them, credentials too, when they refuse a request.

use agent_client_protocol::{Error, JsonRpcRequest, JsonRpcResponse, Responder, Result};
use interop_transcript::shortened;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Reads a request's params.
pub(crate) fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    // Serde would fill a struct from an array, but ACP passes params by name only.
    if params.is_array() {
        return Err(invalid("params must be an object"));
    }
    serde_json::from_value(params).map_err(|error| invalid(&error.to_string()))
}

/// Answers a request with what `handler` makes of its params.
pub(crate) fn answer<R: JsonRpcRequest + DeserializeOwned>(
    params: Value,
    responder: Responder,
    handler: impl FnOnce(R) -> Result<R::Response>,
) -> Result<()> {
    let response = parse(params).and_then(handler);
    let response = response.and_then(|response| response.into_json(responder.method()));
    responder.respond_with_result(response)
}

/// Error -32602.
pub(crate) fn invalid(reason: &str) -> Error {
    Error::invalid_params().data(Value::from(shortened(reason, 200)))
}

/// A fixture as one of the SDK's types.
pub(crate) fn typed<T: DeserializeOwned>(fixture: &Value) -> T {
    T::deserialize(fixture).expect("the fixtures fit the SDK's types")
}
