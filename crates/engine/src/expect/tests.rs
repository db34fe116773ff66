use std::path::Path;
use std::time::Instant;

use interop_input::Document;
use interop_transcript::{Recorder, Side, Transport};
use serde_json::json;

use super::*;

/// A text is a piece of the kind `say`, and an object is the body of a `call`.
fn verdict(expected: &str, sent: &Value) -> Result<(), String> {
    let log = Recorder::default().open(Transport::Stdio, Side::Client.into(), "test");
    let message = |json: &Value| Message {
        frame: json.to_string().into(),
        json: Some(json.clone()),
        at: Instant::now(),
        awaited: false,
        from: Side::Agent,
        log: log.clone(),
    };
    let sent = sent.as_array().unwrap();
    let messages: Vec<_> = sent.iter().map(message).collect();
    let seen = messages.iter().zip(sent).map(|(message, body)| {
        let kind = if body.is_string() { "say" } else { "call" };
        Seen { message, kind, body, piece: body.as_str() }
    });
    let document = Document::new(Path::new("a.yaml"), &format!("[{expected}]"));
    let expected: Vec<Expectation> = document.parse().map_err(|error| error.message)?;
    for expectation in &expected {
        expectation.validate(&document.root()).map_err(|error| error.message)?;
    }
    verify(&expected, &seen.collect::<Vec<_>>()).map_err(|(index, stop)| format!("{index}: {stop}"))
}

fn turn() -> Value {
    json!(["Hel", "", "lo, wör", {"name": "ls", "args": ["-l", "/tmp"], "n": 1}, "ld. Hello"])
}

#[test]
fn what_was_sent_is_accepted() {
    for expected in [
        "{kind: say, contains: 'Hello, wörld'}",
        "{kind: say, pattern: '^Hello.*Hello$'}",
        "{kind: say, contains: Hello}, {kind: say, contains: wö}, {kind: call}, {kind: say}",
        "{kind: say, contains: Hello, count: 2}, {kind: call}, {kind: say, contains: Hello}",
        "{kind: say, count: {min: 2, max: 4}}, {kind: call, count: {max: 1}}, {kind: call}",
        "{kind: call, fields: {args: [/tmp], n: 1.0}, contains: tm}",
        "{kind: call, contains: name, never: true}, {kind: other, count: 0}",
    ] {
        assert_eq!(verdict(expected, &turn()), Ok(()), "{expected}");
    }
}

#[test]
fn each_kind_of_expectation_can_fail() {
    for (expected, failure) in [
        ("{kind: other}", "0: wanted at least 1 other, got 0"),
        ("{kind: say, contains: Bye}", "got 0; the text was \"Hello, wörld. Hello\""),
        ("{kind: say, pattern: '^wörld'}", "matching /^wörld/, got 0"),
        (r"{kind: say, pattern: '\b'}", "got 0"),
        ("{kind: call, contains: '-l/tmp'}", "got 0"),
        ("{kind: call, fields: {name: l}}", "call with {\"name\":\"l\"}, got 0"),
        ("{kind: call, fields: {args: [/tmp, -l]}}", "got 0"),
        ("{kind: call, fields: {args: []}}", "got 0"),
        ("{kind: call, fields: {absent: null}}", "got 0"),
        ("{kind: call, count: 2}", "wanted exactly 2 call, got 1"),
        ("{kind: say, count: {max: 3}}", "wanted at most 3 say, got 4"),
        ("{kind: call}, {kind: say, contains: 'lo, w', never: true}", "1: wanted no say"),
        ("{kind: call}, {kind: call}", "1: wanted call after call, but no further one came"),
        ("{kind: call}, {kind: say}, {kind: call, contains: ls}", "but no further one came"),
        ("{kind: say, contains: wö}, {kind: say, contains: wö}", "but no further one came"),
        ("{kind: call}, {kind: say, contains: wörld}", "but it came before"),
        ("{kind: say, contains: wörld}, {kind: call}", "but it came before"),
        ("{kind: say, contains: wör}, {kind: say, contains: ör}", "but it came before"),
    ] {
        let said = verdict(expected, &turn()).expect_err(expected);
        assert!(said.contains(failure), "{expected}: {said}");
    }
}

#[test]
fn how_a_text_is_split_does_not_matter() {
    let text: Vec<char> = "aé aab ab".chars().collect();
    for cuts in 0..1 << (text.len() - 1) {
        let mut pieces = vec![String::new()];
        for (index, &letter) in text.iter().enumerate() {
            pieces.last_mut().unwrap().push(letter);
            pieces.extend((cuts >> index & 1 == 1).then(String::new));
        }
        let in_order = "{kind: say, contains: é}, {kind: say, contains: ab, count: 2}, \
                        {kind: say, contains: ' ab'}";
        assert_eq!(verdict(in_order, &json!(pieces)), Ok(()), "{pieces:?}");
        let overlapping = "{kind: say, contains: aab}, {kind: say, contains: 'b a'}";
        assert!(verdict(overlapping, &json!(pieces)).is_err(), "{pieces:?}");
    }
}

#[test]
fn an_expectation_that_says_nothing_is_refused() {
    for (fields, refusal) in [
        ("contains: ''", "the text is empty"),
        ("pattern: 'a*'", "this matches even where there is no text"),
        ("pattern: '('", "not a valid pattern: unclosed group"),
        ("contains: a, pattern: a", "give `contains` or `pattern`, not both"),
        ("never: true, count: 1", "give `count` or `never`, not both"),
        ("count: {min: 2, max: 1}", "`max` is below `min`"),
        ("count: {min: 0}", "any number would do; give `min` or `max`"),
        ("count: {mn: 1}", "unknown field `mn`; did you mean `min`?"),
    ] {
        assert_eq!(verdict(&format!("{{kind: say, {fields}}}"), &turn()), Err(refusal.to_owned()));
    }
}
