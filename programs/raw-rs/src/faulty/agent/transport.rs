//! How the faulty agent is reached, and the faults that lie below its messages.

use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use interop_wire::http::{Method, StatusCode, request, response};
use interop_wire::{
    CONNECTION_ID, Connection, Recorder, SESSION_ID, Server, ServerOptions, Side, Tamper,
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::{Agent, connection};

const BINARY: u8 = 0x2;
const PING: u8 = 0x9;

pub(super) async fn serve(agent: Arc<Agent>, port: u16, recorder: Recorder) -> anyhow::Result<()> {
    if agent.is_stdio {
        let connection = match agent.fault.is("decodes-each-read") {
            true => decoding_each_read(&recorder)?,
            false => interop_wire::serve_stdio(&recorder)?,
        };
        connection::serve(Arc::clone(&agent), connection).await;
        if agent.fault.is("crashes-at-exit") {
            std::process::abort();
        }
        return Ok(());
    }
    let fatal = [("dies-on-binary-frame", BINARY), ("dies-on-ping", PING)];
    let fatal = fatal.into_iter().find(|(name, _)| agent.fault.is(name)).map(|(_, opcode)| opcode);
    let options = ServerOptions { recorder, tamper: Some(agent.clone()), ..Default::default() };
    let in_use = || format!("cannot listen on port {port}");
    let mut server = Server::bind(fatal.map_or(port, |_| 0), options).with_context(in_use)?;
    let mut public_port = server.port();
    if let Some(opcode) = fatal {
        let front = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(in_use)?;
        public_port = front.local_addr()?.port();
        tokio::spawn(relay(front, server.port(), opcode));
    }
    let _ = writeln!(io::stdout(), "READY {public_port}");
    loop {
        tokio::spawn(connection::serve(Arc::clone(&agent), server.accept().await));
    }
}

impl Tamper for Agent {
    fn request(&self, request: &mut request::Parts) {
        let stream = request.headers.get(SESSION_ID).and_then(|id| id.to_str().ok());
        if self.fault.is("drops-events-without-reader") && request.method == Method::GET {
            self.store().open_streams.extend(stream.map(str::to_owned));
        }
    }

    fn response(&self, request: &request::Parts, response: &mut response::Parts) {
        let is_on_connection = request.headers.contains_key(CONNECTION_ID);
        if self.fault.is("accepts-any-post") && is_on_connection && response.status == 400 {
            response.status = StatusCode::ACCEPTED;
        }
        self.fault.reply(&request.method, response);
    }
}

/// Standard input and output, where a read that ends inside a character is the last.
fn decoding_each_read(recorder: &Recorder) -> io::Result<Connection> {
    let (input, output) = interop_process::own_stdio()?;
    let (mut decoded, rest) = tokio::io::duplex(64 * 1024);
    tokio::spawn(async move {
        let mut input = BufReader::new(input);
        while let Ok(Ok(text)) = input.fill_buf().await.map(str::from_utf8) {
            let length = text.len();
            if length == 0 || decoded.write_all(text.as_bytes()).await.is_err() {
                break;
            }
            input.consume(length);
        }
    });
    Ok(interop_wire::over_streams(rest, output, Side::Agent, recorder))
}

/// Stands before the server, whose WebSocket library leaves no room for a fault, and hangs up on a
/// client that sends a frame of the `fatal` kind.
async fn relay(front: TcpListener, port: u16, fatal: u8) -> io::Result<()> {
    loop {
        let (mut client, _) = front.accept().await?;
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        tokio::spawn(async move {
            let ((from_client, mut to_client), (mut from_server, to_server)) =
                (client.split(), server.split());
            tokio::select! {
                _ = pass_frames(from_client, to_server, fatal) => {}
                _ = tokio::io::copy(&mut from_server, &mut to_client) => {}
            }
        });
    }
}

async fn pass_frames(
    from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    fatal: u8,
) -> io::Result<()> {
    const MASK_BYTES: u64 = 4;
    let (mut from, mut head) = (BufReader::new(from), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        head.push(from.read_u8().await?);
    }
    to.write_all(&head).await?;
    loop {
        let mut head = vec![from.read_u8().await?, from.read_u8().await?];
        if head[0] & 0x0f == fatal {
            return Ok(());
        }
        let mut length = u64::from(head[1] & 0x7f);
        if length >= 126 {
            head.resize(if length == 126 { 4 } else { 10 }, 0);
            from.read_exact(&mut head[2..]).await?;
            length = head[2..].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        }
        let mut frame = head.as_slice().chain((&mut from).take(length.saturating_add(MASK_BYTES)));
        tokio::io::copy(&mut frame, &mut to).await?;
    }
}
