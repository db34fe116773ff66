use interop_transcript::{Event, FileSink, Frame, Reader, Side, Sink, What};
use proptest::prelude::*;

/// Every kind of event, as format 1 stores it. Later versions must still open this file.
const FORMAT_1: &str = include_str!("format-1.jsonl");

fn read(bytes: &[u8]) -> Result<Vec<Event>, String> {
    Reader::new(bytes).and_then(Iterator::collect).map_err(|error| error.to_string())
}

#[test]
fn format_1_is_read_whole_and_written_back_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/agent.jsonl");
    let mut sink = FileSink::create_numbered(&path).unwrap();
    read(FORMAT_1.as_bytes()).unwrap().iter().for_each(|event| sink.accept(event));
    assert!(FileSink::create_numbered(&path).unwrap().path().ends_with("agent-2.jsonl"));
    let written = std::fs::read_to_string(path).unwrap();
    let (header, events) = written.split_once('\n').unwrap();
    assert!(header.starts_with(r#"{"format":1,"kind":"acp-transcript","began_us":"#), "{header}");
    assert_eq!(events, FORMAT_1.split_once('\n').unwrap().1);
}

#[test]
fn a_file_saved_by_an_editor_reads_the_same() {
    let saved = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n\r\n"));
    assert_eq!(read(saved.as_bytes()).unwrap(), read(FORMAT_1.as_bytes()).unwrap());
}

#[test]
fn a_file_cut_off_anywhere_gives_the_events_before_the_cut() {
    let whole = read(FORMAT_1.as_bytes()).unwrap();
    for end in FORMAT_1.find('\n').unwrap()..FORMAT_1.len() {
        let part = &FORMAT_1[..end];
        let mut reader = Reader::new(part.as_bytes()).unwrap();
        let events: Vec<Event> = reader.by_ref().map(Result::unwrap).collect();
        assert_eq!(events, whole[..part.lines().count() - 1 - usize::from(reader.was_cut_off())]);
    }
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    for (text, cause) in [
        (String::new(), "not a transcript"),
        (r#"{"jsonrpc":"2.0"}"#.to_owned(), "not a transcript"),
        (FORMAT_1.replace(r#""format":1"#, r#""format":2"#), "upgrade acp-run"),
        (FORMAT_1.replace(r#""seq":3,"#, ""), "line 4: missing field `seq`"),
    ] {
        let error = read(text.as_bytes()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_bytes_survive_as_a_frame(bytes in any::<Vec<u8>>()) {
        let event = Event { seq: 1, us: 1, conn: 1, what: What::Frame(Frame::new(Side::Agent, bytes)) };
        let line = serde_json::to_string(&event).unwrap();
        prop_assert_eq!(serde_json::from_str::<Event>(&line).unwrap(), event);
    }
}
