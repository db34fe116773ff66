//! The ACP clients that `load` and `bench` send.

mod clients;
mod delivery;
mod fleet;
mod line;
mod message;
mod mock;
mod subject;
mod target;
mod totals;

pub use clients::Plan;
pub use delivery::Prompt;
pub use fleet::Fleet;
pub use mock::MockModel;
pub use target::{Access, Place, Protocol, SetupError, Target};
pub(crate) use totals::{SharedTotals, Totals};
