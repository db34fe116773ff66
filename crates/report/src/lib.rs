//! The one result model, and its renderers.
//!
//! Every command that judges something builds a [`Report`] of [`Run`]s, each a list of
//! [`Outcome`]s. Renderers read only this model, so a new format touches no other crate.

mod areas;
mod changes;
mod conversation;
mod findings;
mod html;
mod identity;
mod junit;
mod markdown;
mod matrix;
mod measurement;
mod merge;
mod model;
mod outputs;
mod progress;
mod shard;
mod stdout;
mod tables;
mod wording;

pub use changes::{Change, Changes};
pub use conversation::{Excerpt, Line};
pub use findings::{print_findings, write_findings, write_happened, write_outcome};
pub use identity::{Identity, without_indexes, without_particulars};
pub use interop_transcript::{printable, shell_line, shortened};
pub use markdown::markdown;
pub use measurement::{Bucket, Distribution, Measurement, Second};
pub use model::{
    Cell, Evidence, FORMAT, FaultKind, Harm, KnownFault, Outcome, Peer, Report, Run, Status,
    Verdict,
};
pub use outputs::{OutputError, Outputs, resolved};
pub use progress::{Progress, Wait, above_progress, notice};
pub use shard::Shard;
pub use stdout::{print_lines, print_text};
pub use tables::{comparison, measurement_text};
pub use wording::counted;
