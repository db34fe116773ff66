//! What holds on every transport.

use std::time::Duration;

use interop_transcript::What;
use interop_wire::{Delivery, Frame, MAX_FRAME_BYTES, Side};
use serde_json::json;

use crate::support::{Pair, WAYS, Way, answer, call, next, soon};

#[tokio::test]
async fn both_ends_record_the_same_conversation_and_its_close() {
    for way in WAYS {
        let mut pair = Pair::new(way).await;
        let prompt = call(json!(1), "session/prompt", "s");
        assert_eq!(pair.send_down(prompt.clone()).await.bytes, prompt);
        assert_eq!(pair.send_up(answer(json!(1))).await.bytes, answer(json!(1)));

        pair.client.sender.finish();
        assert_eq!(soon(pair.agent.receiver.recv()).await, None, "{way:?}");
        soon(pair.agent.close()).await.unwrap();
        soon(pair.client.close()).await.unwrap();
        assert_eq!(pair.client_tape.frames().len(), 4);
        assert_eq!(pair.client_tape.frames(), pair.agent_tape.frames(), "{way:?}");
        for tape in [pair.client_tape, pair.agent_tape] {
            let first = tape.events().into_iter().find(|what| matches!(what, What::Close { .. }));
            let by_client =
                matches!(first, Some(What::Close { by: Side::Client, reason: None, .. }));
            assert!(by_client, "{way:?}: {first:?}");
        }
    }
}

#[tokio::test]
async fn large_frames_pass_both_ways() {
    let large = format!(r#"{{"text":"{}"}}"#, "é".repeat(4 << 20));
    for way in WAYS {
        let mut pair = Pair::new(way).await;
        assert!(pair.send_down(large.clone()).await.bytes == large, "{way:?}");
        assert!(pair.send_up(large.clone()).await.bytes == large, "{way:?}");
    }
}

#[tokio::test]
async fn a_frame_over_the_limit_ends_the_connection_with_the_reason() {
    let huge = Frame::from(vec![b'x'; MAX_FRAME_BYTES + 1]);
    for way in [Way::Pipes, Way::Http1, Way::Ws] {
        let mut pair = Pair::new(way).await;
        pair.agent.sender.send(huge.clone()).await.unwrap();
        assert!(soon(pair.client.receiver.recv()).await.is_none(), "{way:?}");
        assert!(pair.client.link.peer_closing().unwrap().reason.unwrap().contains("64 MiB"));
        assert!(pair.client_tape.events().contains(&What::Oversized { from: Side::Agent }));
    }
}

#[tokio::test]
async fn unusual_deliveries_arrive_as_the_same_message() {
    let text = r#"{"text":"añb"}"#;
    for way in WAYS {
        let mut pair = Pair::new(way).await;
        for delivery in [Delivery::Pieces([1, 11, 99].into()), Delivery::RareSyntax] {
            let got = pair.send_up(Frame::from(text).delivered(delivery)).await;
            let got: serde_json::Value = serde_json::from_slice(&got.bytes).unwrap();
            assert_eq!(got, json!({"text": "añb"}), "{way:?}");
        }
    }
}

#[tokio::test]
async fn bytes_that_are_not_utf8_are_delivered_and_recorded() {
    for way in [Way::Pipes, Way::Http1] {
        let mut pair = Pair::new(way).await;
        assert_eq!(pair.send_up(&b"a\xffb"[..]).await.bytes, &b"a\xffb"[..]);
        assert_eq!(pair.client_tape.frames().last().unwrap().1, b"a\xffb");
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_holds_the_sender_back_and_loses_nothing() {
    let numbered = |n: usize| format!("{n:08}{}", "x".repeat(256 * 1024));
    for way in WAYS {
        let mut pair = Pair::new(way).await;
        let mut sent = 0;
        let wait = Duration::from_millis(200);
        while tokio::time::timeout(wait, pair.agent.sender.send(numbered(sent))).await.is_ok() {
            sent += 1;
            assert!(sent < 400, "{way:?} queued 100 MiB");
        }
        for n in 0..sent {
            assert!(next(&mut pair.client).await.bytes == numbered(n), "{way:?}: frame {n}");
        }
    }
}

#[tokio::test]
async fn a_client_learns_that_its_agent_is_gone() {
    for way in WAYS {
        let mut pair = Pair::new(way).await;
        pair.send_up("{}").await;
        pair.agent.link.cut();
        assert_eq!(soon(pair.client.receiver.recv()).await, None, "{way:?}");
    }
}

#[tokio::test]
async fn websocket_ignores_binary_messages_and_answers_pings() {
    let mut pair = Pair::new(Way::Ws).await;
    for delivery in [Delivery::Binary, Delivery::Ping] {
        pair.client.sender.send(Frame::from("ignored").delivered(delivery)).await.unwrap();
    }
    assert_eq!(pair.send_down("{}").await.bytes, "{}");
    pair.send_up("{}").await;
    pair.send_up("{}").await;
    assert_eq!(pair.client.link.pongs(), 1);
    assert!(pair.agent_tape.events().iter().any(|what| matches!(what, What::Frame(f) if f.binary)));
}
