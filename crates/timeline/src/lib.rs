//! A conversation in words. The terminal, the inspector and the report's page all use these.
//!
//! A [`Timeline`] takes the events of a transcript in order, and gives an [`Entry`] for each: what
//! it is, what it says, and which request it answers. At any point it can tell
//! [what happened](Timeline::happened). It judges nothing, and does no I/O.

mod entry;
mod events;
mod happened;
mod messages;
mod timeline;
mod wording;

pub use entry::{Entry, Kind};
pub use events::text_of;
pub use happened::{Fact, Happened};
pub use timeline::Timeline;
pub use wording::duration;
