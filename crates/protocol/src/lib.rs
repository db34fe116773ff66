//! What differs between the versions of ACP, in one place. It does no I/O.
//!
//! A [`Version`] says where each [`Capability`] is advertised, and builds the messages of both sides.
//! An [`Offer`] reads one side's part of a handshake. Code that serves every version goes through
//! these, and never spells a name that only one version has.

mod agent;
mod capability;
mod client;
pub mod code;
pub mod content;
mod handshake;
pub mod method;
pub mod permission;
mod version;

pub use agent::EndOfTurn;
pub use capability::{Capability, Support};
pub use client::Reopen;
pub use handshake::{Login, Offer};
use serde_json::Value;
pub use version::{Version, Versions};

/// The method and parameters of a request or notification.
pub type Call = (&'static str, Value);

/// One object with the members of both. Where both have a key, `more` wins.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
