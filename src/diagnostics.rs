//! `-v` and `RUST_LOG`: what the kit is doing, on standard error, with credentials masked.

use std::io::{self, Write};
use std::sync::Mutex;

use interop_report::notice;
use interop_transcript::Masker;
use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

/// Shows the kit's diagnostics from now on, if the flag or the variable asks for any.
pub fn start(verbosity: u8) {
    let wanted = match verbosity {
        // The variable may be meant for another program, so one that we cannot read is no error.
        0 => std::env::var("RUST_LOG")
            .ok()
            .filter(|it| !it.is_empty())
            .and_then(|it| it.parse().ok()),
        1 => Some(Targets::new().with_default(Level::DEBUG)),
        _ => Some(Targets::new().with_default(Level::TRACE)),
    };
    let Some(wanted): Option<Targets> = wanted else { return };
    // Libraries log headers and frames, in forms that the masker does not know.
    let is_ours =
        filter_fn(|it| ["interop_", "acp_run"].iter().any(|own| it.target().starts_with(own)));
    let lines = tracing_subscriber::fmt::layer()
        .with_timer(uptime())
        .with_writer(Mutex::new(MaskedStderr::new()));
    tracing_subscriber::registry().with(lines).with(wanted).with(is_ours).init();
    tracing::debug!("acp-run {}", env!("CARGO_PKG_VERSION"));
}

/// Takes one whole line in each write.
struct MaskedStderr(Masker);

impl MaskedStderr {
    fn new() -> Self {
        let mut masker = Masker::of_environment();
        masker.learn_arguments(std::env::args_os().map(|it| it.to_string_lossy().into_owned()));
        Self(masker)
    }
}

impl Write for MaskedStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = self.0.address(String::from_utf8_lossy(bytes).trim_end());
        notice(&self.0.text(&line));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
