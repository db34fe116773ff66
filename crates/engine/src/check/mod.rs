//! What surrounds a check of any protocol. It runs no case and knows no rule.
//!
//! A check takes [`Options`], and gives a run or a [`CheckError`]. An [`Invocation`] names the run
//! and tells how to repeat it. [`assert_passes`] makes a test of a check.

mod assert;
mod error;
mod files;
mod invocation;
mod options;

pub use assert::assert_passes;
pub use error::CheckError;
pub use invocation::{HIDDEN, Invocation, env_flag};
pub use options::{Options, defaults, limit_flag, versions_in};
