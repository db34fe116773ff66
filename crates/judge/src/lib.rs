//! The protocol's requirements, and the monitor that judges a transcript by them.
//!
//! [`Requirement::all`] is the table. A [`Monitor`] takes the events of a transcript, from a file or
//! live through a [`LiveMonitor`], and ends in a [`Judgement`]: the [`Finding`]s, and which rules
//! the traffic put to the test.

mod blind_spots;
mod capabilities;
mod json;
mod judgement;
mod ledger;
mod message;
mod monitor;
mod recent;
mod requirement;
mod review;
mod rules;
mod schema;
mod state;

pub use blind_spots::{BlindSpot, BlindSpots};
pub use judgement::{Finding, Judgement, View};
pub use monitor::{LiveMonitor, Monitor};
pub use requirement::{Level, Need, Requirement, Tested};
pub use rules::ANOTHER_ENDING;
pub use schema::{Schema, SchemaError, shapes, vocabulary};
