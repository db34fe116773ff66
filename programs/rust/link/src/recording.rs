//! Where a reference program writes its transcript.

use std::path::PathBuf;

use interop_contract::Step;
use interop_transcript::{Recorder, Side, What};
use interop_wire::Connection;

/// The flag that asks for a transcript.
#[derive(Debug, Clone, clap::Args)]
pub struct Recording {
    /// Record the traffic in this file, for `acp-run lint`
    #[arg(long, value_name = "FILE")]
    pub transcript: Option<PathBuf>,
}

impl Recording {
    /// The recorder for the program that plays `side`.
    pub fn recorder(&self, side: Side) -> std::io::Result<Recorder> {
        Recorder::of_program(side, self.transcript.as_deref())
    }
}

/// Notes in the transcript the rules that these steps break on purpose.
pub fn declare<'a>(connection: &Connection, steps: impl IntoIterator<Item = &'a Step>) {
    let log = connection.link.log();
    if log.number() > 0 {
        for declaration in steps.into_iter().flat_map(Step::declarations) {
            log.record(|| What::Declare(declaration));
        }
    }
}
