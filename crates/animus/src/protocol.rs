//! The protocol's kinds, error codes and shapes.

use clap::ValueEnum;
use interop_engine::{Message, Stop};
use serde_json::Value;

/// The version that we speak.
pub(crate) const VERSION: &str = "1.0.0";

pub(crate) const NOT_INITIALIZED: i64 = -32000;
pub(crate) const UNSUPPORTED: i64 = -32001;
pub(crate) const CANCELLED: i64 = -32002;

/// The kinds of plugin that have scenarios of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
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
        }
    }

    pub(crate) fn from_wire(name: &str) -> Option<Self> {
        Self::value_variants().iter().copied().find(|kind| kind.on_wire() == name)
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
pub(crate) const TRUE: Type = ("true", |it| it == true);

/// Requires members of a message. Each is named by its dotted path, such as `result.status`.
pub(crate) fn require(message: &Message, members: &[(&str, Type)]) -> Result<(), Stop> {
    for (path, (wanted, fits)) in members {
        let mut value = message.json.as_ref().unwrap_or(&Value::Null);
        // In place of a missing member, its parent is marked.
        let mut marked = "error";
        for key in path.split('.') {
            marked = value.get(key).map_or(marked, |_| key);
            value = &value[key];
        }
        if !fits(value) {
            return Err(Stop::wanted(format_args!("`{path}` to be {wanted}"), message).at(marked));
        }
    }
    Ok(())
}
