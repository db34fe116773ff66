//! Cases and the peer handle, against a peer that the test plays by hand.

use std::sync::Arc;
use std::time::Duration;

use interop_engine::{
    Baseline, Case, Handler, Peer, PeerOptions, Schedule, Selection, Stop, StopKind,
};
use interop_report::Status;
use interop_wire::{Connection, Recorder, Side, over_streams};
use serde_json::{Value, json};
use tokio::sync::Barrier;

fn connect(options: PeerOptions) -> (Peer, Connection) {
    let (ours, theirs) = tokio::net::UnixStream::pair().unwrap();
    let [ours, theirs] = [(ours, Side::Client), (theirs, Side::Agent)].map(|(socket, side)| {
        let (input, output) = socket.into_split();
        over_streams(input, output, side, &Recorder::default())
    });
    (Peer::new(ours, options), theirs)
}

async fn say(remote: &Connection, frames: &[&'static str]) {
    for frame in frames {
        remote.sender.send(*frame).await.unwrap();
    }
}

#[tokio::test]
async fn answers_are_matched_by_the_type_and_value_of_their_id() {
    let (peer, remote) = connect(PeerOptions::default());
    let mut watch = peer.watch();
    let mut number = peer.request("a", Value::Null).await.unwrap();
    let mut string = peer.request_as(json!("1"), "b", Value::Null).await.unwrap();
    say(&remote, &[r#"{"id":1,"method":"x"}"#, "junk", r#"{"id":"1","result":"b"}"#]).await;
    assert_eq!(string.response().await.unwrap()["result"], "b");
    assert!(!number.is_answered());
    say(&remote, &[r#"{"id":1,"result":"a"}"#]).await;
    assert_eq!(number.response().await.unwrap()["result"], "a");

    assert_eq!(watch.expect("junk", |m| m.json.is_none()).await.unwrap().to_string(), "junk");
    assert_eq!(watch.drain().iter().map(|m| m.awaited).collect::<Vec<_>>(), [false, true, true]);
}

#[tokio::test]
async fn a_message_is_read_up_to_128_levels_of_nesting() {
    let (peer, remote) = connect(PeerOptions::default());
    let mut watch = peer.watch();
    for (levels, is_read) in [(128, true), (129, false), (100_000, false)] {
        let [open, close] = ["[", "]"].map(|bracket| bracket.repeat(levels - 1));
        remote.sender.send(format!(r#"{{"id":7,"result":{open}{close}}}"#)).await.unwrap();
        let message = watch.expect("the message", |_| true).await.unwrap();
        assert_eq!(message["id"] == 7, is_read, "{levels}");
    }
}

#[tokio::test]
async fn the_handler_serves_requests_unless_a_case_intercepts_them() {
    let handler = Handler::new(|_, call| async move { Some(Ok(call["method"].clone())) });
    let (peer, mut remote) = connect(PeerOptions { handler, ..PeerOptions::default() });
    let mut held = peer.intercept(|call| call.method() == Some("held"));
    say(
        &remote,
        &[r#"{"id":1,"method":"held"}"#, r#"{"method":"note"}"#, r#"{"id":2,"method":"b"}"#],
    )
    .await;
    assert_eq!(
        remote.receiver.recv().await.unwrap().bytes,
        r#"{"jsonrpc":"2.0","id":2,"result":"b"}"#
    );
    assert_eq!(held.expect("the held call", |_| true).await.unwrap()["id"], 1);
}

#[tokio::test]
async fn silence_is_a_timeout_and_a_hang_up_is_not() {
    let (peer, remote) = connect(PeerOptions::default());
    let mut watch = peer.watch();
    let mut pending = peer.request("a", Value::Null).await.unwrap();
    let stop = pending.response_within(Duration::from_millis(10)).await.unwrap_err();
    assert_eq!(stop.detail, "TIMEOUT after 10 ms waiting for the answer to a");
    drop(remote);
    assert_eq!(pending.response().await.unwrap_err().kind, StopKind::Closed);
    assert_eq!(watch.expect("more", |_| true).await.unwrap_err().kind, StopKind::Closed);
    assert_eq!(peer.call("b", Value::Null).await.unwrap_err().kind, StopKind::Closed);
}

#[tokio::test]
async fn dropping_the_peer_ends_the_connection_even_while_a_handler_waits() {
    let handler = Handler::new(|_peer, _| std::future::pending());
    let (peer, mut remote) = connect(PeerOptions { handler, ..PeerOptions::default() });
    let mut watch = peer.watch();
    say(&remote, &[r#"{"id":1,"method":"a"}"#]).await;
    watch.expect("the call", |_| true).await.unwrap();
    drop((watch, peer));
    assert_eq!(remote.receiver.recv().await, None);
}

/// The clock is paused, so the limit ends only a case that has nothing left to do.
#[tokio::test(start_paused = true)]
async fn cases_run_side_by_side_and_a_hang_or_a_crash_costs_one() {
    let meet =
        |barrier: Arc<Barrier>| async move { Ok(barrier.wait().await.is_leader().to_string()) };
    let cases = [
        Case::new("last", |_| async { Err(Stop::skipped("not here")) }).last(),
        Case::new("hangs", |_| std::future::pending()),
        Case::new("meets", meet),
        Case::new("crashes", |_| async { panic!("on purpose") }),
        Case::new("meets too", meet),
    ];
    let barrier = Arc::new(Barrier::new(2));
    let mut ended = Vec::new();
    let schedule =
        Schedule { jobs: interop_process::Jobs::new(4, 0), timeout: Duration::from_millis(50) };
    let outcomes =
        schedule.run(&cases, |_| Arc::clone(&barrier), |o| ended.push(o.id.clone())).await;
    let statuses: Vec<Status> = outcomes.iter().map(|outcome| outcome.status).collect();
    assert_eq!(statuses, [Status::Skip, Status::Fail, Status::Pass, Status::Blocked, Status::Pass]);
    assert_eq!(ended[3..], ["hangs", "last"]);
}

#[test]
fn a_selection_takes_globs_and_refuses_a_typo() {
    let pick = |only: &str, exclude: &str| {
        let selection = Selection { only: vec![only.into()], exclude: vec![exclude.into()] };
        selection.apply(vec!["fs.read", "fs.write", "term.run"], |id| vec![id.to_string()])
    };
    assert_eq!(pick("fs.*", "*.write").unwrap(), ["fs.read"]);
    assert!(pick("fs.*", "term.rum").unwrap_err().to_string().contains("did you mean `term.run`"));
}

/// The file has every field of format 1. Later versions must still open it.
#[test]
fn a_baseline_of_format_1_is_read_whole() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/baseline-1.json");
    let baseline = Baseline::read(file.as_ref(), &["schema.2", "cancel.1"]).unwrap();
    let written = serde_json::to_string_pretty(&baseline).unwrap() + "\n";
    assert_eq!(written, include_str!("baseline-1.json"));
}
