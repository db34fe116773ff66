//! Properties of the parsers: the result never depends on how the input is cut into reads.

use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::envelope::Envelope;
use crate::frame::pieces;
use crate::sse::{self, Decoder};
use crate::stdio::lines::{LineEnd, Lines};

fn cut(bytes: &[u8], mut cuts: Vec<usize>) -> Vec<Bytes> {
    cuts.sort_unstable();
    pieces(Bytes::copy_from_slice(bytes), &cuts, 0)
}

fn events(reads: &[Bytes]) -> Vec<Bytes> {
    let mut decoder = Decoder::default();
    let mut frames = Vec::new();
    for read in reads {
        let mut input = &read[..];
        frames.extend(std::iter::from_fn(|| decoder.next_frame(&mut input).unwrap()));
    }
    frames
}

fn lines(reads: Vec<Bytes>, limit: usize) -> Vec<(Bytes, LineEnd)> {
    let empty: Box<dyn AsyncRead + Unpin> = Box::new(tokio::io::empty());
    let input =
        reads.into_iter().fold(empty, |all, read| Box::new(all.chain(std::io::Cursor::new(read))));
    let mut lines = Lines::new(input, limit);
    std::iter::from_fn(|| futures::executor::block_on(lines.next()).unwrap()).collect()
}

fn soup(tokens: &'static [&'static [u8]]) -> impl Strategy<Value = Vec<u8>> {
    vec(prop::sample::select(tokens), 0..40).prop_map(|tokens| tokens.concat())
}

fn cuts() -> impl Strategy<Value = Vec<usize>> {
    vec(0..120_usize, 0..20)
}

#[test]
fn every_legal_spelling_of_an_event_is_read() {
    let stream = "\u{feff}data:a\r\rid: 1\n: note\ndata: b\r\ndata\ndata:  c\n\n\
                  event: ping\ndata: no\n\ndata:\n\nevent: message\ndata: d\n\ndata: cut off";
    assert_eq!(events(&[stream.into()]), ["a", "b\n\n c", "d"]);
}

#[test]
fn routing_reads_only_members_of_the_right_type() {
    let of = |text: &'static str| Envelope::of(text.as_bytes());
    let call =
        of(r#"{"id":"\u0041","method":"a\/b","params":{"x":{"sessionId":1},"sessionId":"s"}}"#);
    let call = call.unwrap();
    assert_eq!(call.request_id(), Some("\"A\""));
    assert_eq!((call.method.as_deref(), call.session.as_deref()), (Some("a/b"), Some("s")));
    let odd = of(r#"{"id":null,"method":42,"params":[{"sessionId":"s"}],"result":1.5}"#).unwrap();
    assert_eq!((odd.response_id(), odd.session.as_deref()), (Some("null"), None));
    assert!(of("[1]").is_none() && of("{").is_none());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn encoded_frames_come_back(frames in vec(vec(14..=255_u8, 1..30), 0..5), cuts in cuts()) {
        let mut stream = Vec::new();
        frames.iter().for_each(|frame| sse::encode(frame, &mut stream));
        prop_assert_eq!(events(&cut(&stream, cuts)), frames);
    }

    #[test]
    fn any_event_stream_reads_the_same_however_it_is_cut(
        stream in soup(&[b"data", b"event", b":", b" ", b"\n", b"\r", b"x", b"\xff", b"\xef\xbb\xbf"]),
        cuts in cuts(),
    ) {
        prop_assert_eq!(events(&cut(&stream, cuts)), events(&[stream.into()]));
    }

    #[test]
    fn lines_lose_no_byte_however_they_are_cut(
        input in soup(&[b"\n", b"\r", b"abc", b"\xc3", b"\xa9"]), cuts in cuts(), limit in 1..20_usize,
    ) {
        let read = lines(cut(&input, cuts), limit);
        let mut joined = Vec::new();
        for (line, end) in &read {
            prop_assert!(line.len() <= limit && !line.contains(&b'\n'));
            joined.extend_from_slice(line);
            joined.extend((*end == LineEnd::Newline).then_some(b'\n'));
        }
        prop_assert_eq!(&joined, &input);
        prop_assert_eq!(read, lines(vec![input.into()], limit));
    }

    #[test]
    fn only_json_objects_have_an_envelope(
        text in soup(&[b"{", b"}", b"[", b"]", b"\"id\":", b"\"params\":", b"1", b",", b"\"", b"\xff"]),
    ) {
        let is_object = serde_json::from_slice::<serde_json::Value>(&text).is_ok_and(|v| v.is_object());
        prop_assert!(Envelope::of(&text).is_none() || is_object);
    }
}
