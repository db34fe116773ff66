//! Seeded property tests: whatever a peer sends, the monitor ends with a well-formed judgement.

use std::sync::LazyLock;

use interop_transcript::{Event, What};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::script::{events, judge};

static TOURS: LazyLock<[Vec<Event>; 2]> =
    LazyLock::new(|| ["stdio", "http"].map(|it| events(&format!("open {it} client\n@tour"))));

/// A correct conversation, with one of its frames rewritten.
fn spoiled(tour: usize, which: Index, rewrite: impl FnOnce(&[u8]) -> Vec<u8>) -> Vec<Event> {
    let mut events = TOURS[tour].clone();
    let frames = events.iter_mut().filter_map(|event| match &mut event.what {
        What::Frame(frame) => Some(frame),
        _ => None,
    });
    let mut frames: Vec<_> = frames.collect();
    let frame = which.get_mut(&mut frames);
    frame.text = rewrite(&frame.text).into();
    events
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(k, v)| pointers(v, format!("{here}/{k}"), all)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(n, v)| pointers(v, format!("{here}/{n}"), all));
        }
        _ => {}
    }
    all.push(here);
}

fn assert_well_formed(events: &[Event]) {
    for finding in judge(events).findings {
        for frame in &finding.frames {
            assert!(frame.mark.is_none_or(|(start, end)| frame.text.get(start..end).is_some()));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_are_a_frame(tour in 0..2_usize, which: Index, bytes in vec(any::<u8>(), 0..200)) {
        assert_well_formed(&spoiled(tour, which, |_| bytes));
    }

    #[test]
    fn any_bytes_fit_into_a_frame(
        tour in 0..2_usize,
        which: Index,
        at: Index,
        bytes in vec(prop_oneof![any::<u8>(), select(&b"\"\\{}[]:,0e- "[..])], 0..4),
        removed in 0..40_usize,
    ) {
        assert_well_formed(&spoiled(tour, which, |text| {
            let at = at.index(text.len());
            [&text[..at], &bytes, &text[text.len().min(at + removed)..]].concat()
        }));
    }

    #[test]
    fn any_value_may_stand_in_any_place(
        tour in 0..2_usize,
        which: Index,
        place: Index,
        value in select(vec![json!(null), json!(-1.5), json!(""), json!("s"), json!([[]]), json!({"é": 1})]),
    ) {
        assert_well_formed(&spoiled(tour, which, |text| {
            let (mut message, mut all) = (serde_json::from_slice(text).unwrap(), Vec::new());
            pointers(&message, String::new(), &mut all);
            *message.pointer_mut(place.get::<String>(&all)).unwrap() = value;
            message.to_string().into()
        }));
    }

    #[test]
    fn events_may_come_in_any_order(events in Just(TOURS[1].clone()).prop_shuffle()) {
        assert_well_formed(&events);
    }

    #[test]
    fn spacing_changes_no_verdict(tour in 0..2_usize, which: Index) {
        let events = spoiled(tour, which, |text| {
            let message: Value = serde_json::from_slice(text).unwrap();
            format!(" {message:#}\r").replace('\n', "\t").into()
        });
        prop_assert_eq!(judge(&events), judge(&TOURS[tour]));
    }
}
