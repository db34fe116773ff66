//! How messages are cut from the byte stream, and how a stdio agent ends.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Stop};
use interop_wire::{Delivery, Exit, Frame, Transport};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::cancel::SOON;
use super::rpc::exchange;
use crate::agent::client::Client;
use crate::agent::context::Context;

/// Characters of two, three and four bytes.
const WIDE: &str = "é語😀é語😀é語😀é語😀é語😀é語😀é語😀é語😀";
/// Above the limits of 64 KiB and 1 MiB that line readers have by default.
const LARGE_BYTES: usize = 3 * 1024 * 1024;
/// One real agent takes two seconds to exit.
const EXIT_WAIT: Duration = Duration::from_secs(3);

pub async fn pieces(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    // An id is the one text that has to come back, so it shows a character that was damaged. An
    // agent that cannot take such an id even whole breaks another rule.
    let (method, params) = client.harmless_request()?;
    let mut whole = client.peer.request_as(json!(format!("1{WIDE}")), method, params).await?;
    client.fence().await?;
    let id = match whole.is_answered() {
        true => {
            client.adopt(&*whole.response().await?);
            json!(format!("2{WIDE}"))
        }
        false => client.peer.fresh_id(),
    };
    cx.test("stdio.5", async {
        let more = if id.is_string() { Value::Null } else { note(WIDE) };
        exchange(&client, id, more, inside_characters).await?;
        // These are queued together, and so go out in one write.
        tokio::try_join!(client.fence(), client.fence(), client.fence())?;
        Ok("a message in many writes, and many in one, were read".to_owned())
    })
    .await
}

pub async fn separators(cx: Context) -> Result<(), Stop> {
    let text = "one\u{2028}two\u{2029}three\nfour\r\nfive\u{85}six";
    let verdict = is_served(&cx.client().await?, text, "a message with line separators").await;
    cx.give("stdio.6", verdict)
}

pub async fn large(cx: Context) -> Result<(), Stop> {
    // It goes in `_meta`, since a prompt of this size would cost real money.
    let text = "x".repeat(LARGE_BYTES);
    cx.give("stdio.7", is_served(&cx.client().await?, &text, "a message of 3 MiB").await)
}

pub async fn end_of_input(cx: Context) -> Result<(), Stop> {
    if cx.subject.transport() != Transport::Stdio {
        return Err(Stop::skipped("needs the stdio transport"));
    }
    let client = cx.client().await?;
    client.spend();
    client.peer.finish();
    let began = Instant::now();
    let is_due = cx.binds("stdio.10");
    let wait = if is_due { SOON.min(cx.subject.options.timeout) } else { EXIT_WAIT };
    let exit = timeout(wait, client.peer.link().exited()).await.ok().flatten();
    if let Some(exit) = exit.filter(Exit::is_crash) {
        cx.give(
            "stdio.13",
            Err(Stop::wrong(format!("once its input was closed, the agent crashed with {exit}"))),
        )?;
    }
    let seen = match exit {
        Some(exit) => format!("it ended with {exit} after {} ms", began.elapsed().as_millis()),
        _ => format!("it still ran after {} s", wait.as_secs()),
    };
    let seen = format!("once its input was closed, {seen}");
    cx.give("stdio.10", if exit.is_none() && is_due { Err(Stop::wrong(seen)) } else { Ok(seen) })?;
    let bytes = cx.subject.stderr_bytes.load(Ordering::Relaxed);
    cx.give("stdio.8", Ok(format!("it wrote {bytes} bytes to standard error")))
}

/// Holds if a request that carries `text` is answered as one without it is.
async fn is_served(client: &Client, text: &str, what: &str) -> CaseResult {
    let usual = client.fence().await?;
    let answer = exchange(client, client.peer.fresh_id(), note(text), |frame| frame).await;
    let answer = answer.map_err(|stop| Stop { detail: format!("after {what}, {stop}"), ..stop })?;
    match answer.error_code() == usual.error_code() {
        true => Ok(format!("{what} was read")),
        false => Err(Stop::wanted(format_args!("the usual answer to {what}"), &answer).at("error")),
    }
}

pub fn note(text: &str) -> Value {
    json!({"_meta": {"dev.acp-run/note": text}})
}

/// The frame, cut after its first byte and inside each of its wide characters.
pub fn inside_characters(frame: Frame) -> Frame {
    let is_inside = |at: &usize| frame.bytes[*at] & 0xc0 == 0x80;
    let cuts = std::iter::once(1).chain((2..frame.bytes.len()).filter(is_inside)).collect();
    frame.delivered(Delivery::Pieces(cuts))
}
