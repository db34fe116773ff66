//! The command line as a whole.

use crate::support::Scratch;

#[test]
fn an_unknown_flag_is_bad_usage() {
    Scratch::new().run(&["--no-such-flag"]).exits(2).says("--no-such-flag");
}
