//! How the client reaches its agent, and the faults that lie below the level of messages.

use std::process::Stdio;
use std::sync::Arc;

use anyhow::Context;
use interop_transcript::{Event, What};
use interop_wire::http::{HeaderValue, header, request};
use interop_wire::{
    CONNECTION_ID, ClientOptions, Connection, Recorder, SESSION_ID, Side, over_streams,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::process::{Child, ChildStdout, Command};

use crate::faulty::Fault;
use crate::meet::{Reach, Remote};

const READ_BYTES: usize = 4096;

/// The connection, and on stdio the agent's process.
pub(super) async fn connect(
    fault: &'static Fault,
    reach: &Reach,
) -> anyhow::Result<(Connection, Option<Child>)> {
    let options = ClientOptions {
        manual_streams: fault.is("no-session-stream"),
        edit: Some(Arc::new(|head, body| spoil(fault, head, &String::from_utf8_lossy(body)))),
        ..ClientOptions::default()
    };
    let mut recorder = reach.recorder()?;
    if fault.is("dies-of-binary-frame") {
        // The transport shows a binary frame to nobody but the recorder.
        recorder = recorder.and(|event: &Event| {
            if matches!(&event.what, What::Frame(frame) if frame.binary) {
                std::process::exit(1);
            }
        });
    }
    match reach.agent(options)? {
        Remote::Endpoint(endpoint) => Ok((endpoint.connect(&recorder).await?, None)),
        Remote::Command(source) => spawn(fault, &source, &recorder),
    }
}

fn spoil(fault: &Fault, head: &mut request::Parts, body: &str) {
    let headers = &mut head.headers;
    match fault.name {
        "names-no-connection" => drop(headers.remove(CONNECTION_ID)),
        "forgets-cookies" => drop(headers.remove(header::COOKIE)),
        "answers-without-session-header" if body.contains(r#""result""#) => {
            headers.remove(SESSION_ID);
        }
        "posts-plain-text" if body.contains("-child") => {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
        }
        _ => {}
    }
}

/// Not through `interop_wire::spawn`, which is proof against both of these faults.
fn spawn(
    fault: &Fault,
    source: &str,
    recorder: &Recorder,
) -> anyhow::Result<(Connection, Option<Child>)> {
    let stderr = if fault.is("never-reads-stderr") { Stdio::piped() } else { Stdio::null() };
    let mut command = Command::from(interop_process::shell(source));
    command.kill_on_drop(true);
    let mut agent = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).spawn()?;
    let (input, output) = agent.stdout.take().zip(agent.stdin.take()).context("no pipes")?;
    let input: interop_process::Input = match fault.name.starts_with("decodes-each-read") {
        true => Box::new(decoded_read_by_read(input)),
        false => Box::new(input),
    };
    Ok((over_streams(input, output, Side::Client, recorder), Some(agent)))
}

fn decoded_read_by_read(mut input: ChildStdout) -> DuplexStream {
    let (mut near, far) = tokio::io::duplex(READ_BYTES);
    tokio::spawn(async move {
        let mut buffer = [0; READ_BYTES];
        while let Ok(count @ 1..) = input.read(&mut buffer).await {
            near.write_all(String::from_utf8_lossy(&buffer[..count]).as_bytes()).await.ok()?;
        }
        Some(())
    });
    far
}
