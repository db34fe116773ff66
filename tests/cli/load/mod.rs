//! `acp-run load` and `acp-run bench`, and the load scenarios.

mod bench;
mod faults;
mod runs;
mod server;
mod stream_limit;
mod versions;

use interop_contract::Figures;

use crate::support::{Ran, Scratch};

/// Runs `acp-run` with these words, and then those that may hold spaces.
fn acp_run(scratch: &Scratch, words: &str, more: &[&str]) -> Ran {
    scratch.run(&words.split(' ').chain(more.iter().copied()).collect::<Vec<_>>())
}

fn load(flags: &str, more: &[&str]) -> Ran {
    acp_run(&Scratch::new(), &format!("load {flags}"), more)
}

/// A figure of the RESULT lines.
#[track_caller]
fn figure(ran: &Ran, key: &str) -> i64 {
    let mut lines = ran.stdout.lines().filter_map(Figures::parse_result);
    let value = lines.find_map(|figures| figures.0.get(key)?.parse().ok());
    value.unwrap_or_else(|| panic!("no {key} in {ran:#?}"))
}
