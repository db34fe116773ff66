//! What crossed the wire, as events and as JSON Lines.
//!
//! A transport tells a [`Recorder`] what it sees. The recorder stamps each [`Event`], masks the
//! credentials in it, and hands it to its [`Sink`]s: a file, a judge, or both. [`Reader`] brings a
//! file back as the same events, so a live verdict and one on the recording agree.

mod bulk;
mod event;
mod file;
mod mask;
mod model;
mod output;
pub mod path;
mod payload;
mod recorder;
mod stored;
mod text;

pub use bulk::{closing_quote, without_bulk};
pub use event::{
    Declaration, Event, Frame, Headers, HttpRequest, HttpResponse, Side, Stream, Transport,
    Vantage, What,
};
pub use file::{FORMAT, FileSink, ReadError, Reader, now_us, read_as_one};
pub use mask::{Masker, is_credential, is_key_like, is_secret_name, login_in_url};
pub use model::{ModelCall, ModelEnding, ModelPart, ModelReply, ModelRequest, ModelRole};
pub use output::Output;
pub use payload::Payload;
pub use recorder::{ConnectionLog, Recorder, Sink};

/// The largest frame that any part of the kit accepts.
pub const MAX_FRAME_BYTES: usize = 64 * 1024 * 1024;
pub use text::{printable, shell_line, shortened, signal_name};
