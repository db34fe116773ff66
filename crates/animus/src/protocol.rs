//! The protocol's kinds, error codes and shapes.

use std::sync::LazyLock;

use clap::ValueEnum;
use interop_engine::{Message, Stop};
use regex::Regex;
use serde_json::Value;

/// The version that we speak.
pub(crate) const VERSION: &str = "1.1.0";

/// The host leaves `params` out where a method has none.
pub(crate) const NO_PARAMS: Value = Value::Null;

pub(crate) const NOT_INITIALIZED: i64 = -32000;
pub(crate) const UNSUPPORTED: i64 = -32001;
pub(crate) const CANCELLED: i64 = -32002;

/// The kinds of plugin that have scenarios of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Kind {
    /// Runs a model
    Provider,
    /// Keeps tasks, issues and the like
    Subject,
    /// Serves the host's interface on a port
    Transport,
    /// Reports outside events
    Trigger,
    /// Keeps log entries
    LogStorage,
    /// Keeps the work that waits to be dispatched
    Queue,
    /// Keeps what agents remember
    MemoryStore,
    /// Keeps the steps of a workflow across a crash
    DurableStore,
    /// Passes the host's events on
    Notifier,
}

impl Kind {
    /// Its `plugin_kind`.
    pub(crate) fn on_wire(self) -> &'static str {
        match self {
            Self::Provider => "provider",
            Self::Subject => "subject_backend",
            Self::Transport => "transport_backend",
            Self::Trigger => "trigger_backend",
            Self::LogStorage => "log_storage_backend",
            Self::Queue => "queue",
            Self::MemoryStore => "memory_store",
            Self::DurableStore => "durable_store",
            Self::Notifier => "notifier",
        }
    }

    pub(crate) fn from_wire(name: &str) -> Option<Self> {
        Self::value_variants().iter().copied().find(|kind| kind.on_wire() == name)
    }
}

/// The `plugin_kind` of a manifest or a `plugin_info`, and then its other `plugin_kinds`.
pub(crate) fn kinds_in(description: &Value) -> Vec<String> {
    let others = description["plugin_kinds"].as_array().into_iter().flatten();
    let mut kinds = Vec::new();
    for kind in [&description["plugin_kind"]].into_iter().chain(others).filter_map(Value::as_str) {
        if !kinds.iter().any(|known| known == kind) {
            kinds.push(kind.to_owned());
        }
    }
    kinds
}

/// What keeps a frame from being JSON-RPC 2.0, as what was wanted and the member to mark.
pub(crate) fn flaw(message: &Message) -> Option<(&'static str, &'static str)> {
    let frame = message.json.as_ref()?;
    let has = |key| frame.get(key).is_some();
    let error = &frame["error"];
    if frame["jsonrpc"] != "2.0" {
        Some((r#""jsonrpc":"2.0" in every frame"#, "jsonrpc"))
    } else if has("method") {
        None
    } else if has("result") == has("error") {
        Some(("a response with exactly one of `result` and `error`", "error"))
    } else if has("error") && !(error["code"].is_i64() && error["message"].is_string()) {
        Some(("an error with an integer `code` and a `message`", "error"))
    } else {
        None
    }
}

/// What a member has to be: in words, and as a test.
pub(crate) type Type = (&'static str, fn(&Value) -> bool);

pub(crate) const TEXT: Type = ("a string", Value::is_string);
pub(crate) const NAME: Type = ("a string that is not empty", |it| it.is_string() && it != "");
pub(crate) const FLAG: Type = ("true or false", Value::is_boolean);
pub(crate) const INTEGER: Type = ("an integer", Value::is_i64);
pub(crate) const LIST: Type = ("a list", Value::is_array);
pub(crate) const OBJECT: Type = ("an object", Value::is_object);
pub(crate) const TIME: Type = ("a time as in RFC 3339", |it| it.as_str().is_some_and(is_time));
pub(crate) const TRUE: Type = ("true", |it| it == true);

fn is_time(text: &str) -> bool {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)$")
            .expect("the pattern is valid")
    });
    TIME.is_match(text)
}

/// Requires members of a message. Each is named by its dotted path, such as `result.items.0.id`.
pub(crate) fn require(message: &Message, members: &[(&str, Type)]) -> Result<(), Stop> {
    for (path, (wanted, fits)) in members {
        let mut value = message.json.as_ref().unwrap_or(&Value::Null);
        // In place of a missing member, its parent is marked.
        let mut marked = "error";
        for key in path.split('.') {
            marked = value.get(key).map_or(marked, |_| key);
            value = key.parse::<usize>().map_or(&value[key], |index| &value[index]);
        }
        if !fits(value) {
            return Err(Stop::wanted(format_args!("`{path}` to be {wanted}"), message).at(marked));
        }
    }
    Ok(())
}
