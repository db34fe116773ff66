//! Plays one side of a recording again.
//!
//! [`Replay`] has the flags. It reads a [`Conversation`] for each recorded connection, whose
//! [`steps`](Conversation::steps) the engine's player acts out. A recording may come from a stranger,
//! so every message passes a [`Guard`] on its way out. [`script`] and [`scenario`] turn a
//! conversation into a file to edit.

mod conversation;
mod convert;
mod guard;
mod plan;
mod scratch;
mod settings;

pub use conversation::Conversation;
pub use convert::{scenario, script};
pub use guard::{Guard, Remark, RemarkKind};
pub use settings::{Replay, Source};

use serde_json::Value;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
