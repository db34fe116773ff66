//! A scripted model API, so that real agents run with no key.
//!
//! A [`Script`] says what the model does in one turn, in no API's terms. A [`Server`] plays it as
//! OpenAI Chat Completions, OpenAI Responses, Anthropic Messages or Gemini, whichever is called.
//! The last [`marker`] in the user's messages picks the script: an agent's own calls to its model
//! race with the turn, so a count of requests could not.
//!
//! A [`Preset`] says how to point one agent at the mock. A [`Sandbox`] is a server together with
//! the home folder and the environment that a preset describes.

mod api;
mod call;
mod choice;
mod conversation;
mod cue;
mod preset;
mod record;
mod reply;
mod sandbox;
mod schema;
mod script;
mod server;
mod shape;
mod tools;

pub use call::Call;
pub use cue::{Cue, Heard};
pub use preset::{Credentials, Preset, PresetError};
pub use reply::TOKENS;
pub use sandbox::{Home, NeverCalled, Sandbox, StartError};
pub use script::{Count, Script, Scripts, Step, last_marker, marker};
pub use server::{Server, Settings};
pub use tools::{Tool, Tools};
