//! Tests of the binary that need no other program, so they also run on Windows and under Wine.
//!
//! Each runs a copy that is installed in a folder with a space in its name, and ends by requiring
//! that no process and no temporary file is left.

mod checks;
mod installed;
mod servers;
#[path = "../cli/support.rs"]
#[expect(dead_code, reason = "the rest is for the tests that need bash")]
mod support;
mod tap;
#[cfg(windows)]
mod windows;
