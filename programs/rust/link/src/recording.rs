//! Where a reference program writes its transcript.

use std::path::PathBuf;

use anyhow::Context;
use interop_contract::Step;
use interop_transcript::{FileSink, Recorder, Side, What};
use interop_wire::Connection;

/// The flag that asks for a transcript.
#[derive(Debug, Clone, clap::Args)]
pub struct Recording {
    /// Record the traffic in this file, for `acp-run lint`
    #[arg(long, value_name = "FILE")]
    pub transcript: Option<PathBuf>,
}

impl Recording {
    /// Without the flag, a variable may name a file for this side. Several processes can inherit
    /// it, so each takes a numbered file of its own.
    pub fn recorder(&self, side: Side) -> anyhow::Result<Recorder> {
        let variable = format!("ACP_RECORD_{}", side.to_string().to_uppercase());
        let inherited =
            std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let (sink, path) = match (&self.transcript, &inherited) {
            (Some(path), _) => (FileSink::create(path), path),
            (None, Some(path)) => (FileSink::create_numbered(path), path),
            (None, None) => return Ok(Recorder::default()),
        };
        Ok(Recorder::new(sink.with_context(|| format!("cannot write {}", path.display()))?))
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
