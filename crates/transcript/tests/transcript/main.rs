//! The stored format and the masks.

mod masks;
mod stored;

use std::sync::mpsc;

use interop_transcript::{Event, Recorder, Transport, Vantage, What};
use proptest::test_runner::{Config, RngSeed};

/// The events as a recorder passes them on.
fn recorded(events: impl IntoIterator<Item = What>) -> Vec<What> {
    let (sender, recorded) = mpsc::channel();
    let recorder = Recorder::new(move |event: &Event| sender.send(event.what.clone()).unwrap());
    let log = recorder.open(Transport::Stdio, Vantage::Client, "agent");
    for what in events {
        log.record(|| what);
    }
    recorded.try_iter().skip(1).collect()
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
