//! The agent under test: new connections to it, and the answers to its own requests.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use interop_contract::{Catalogue, relayed};
use interop_engine::{Handler, Message, Peer, PeerOptions, RpcError, Stop};
use interop_protocol::code;
use interop_report::printable;
use interop_wire::http::header::{CONNECTION, HeaderValue};
use interop_wire::{ClientOptions, HttpVersion, Recorder, Transport};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::stdio::Stdout;
use crate::exchange::Subject;
use crate::limits::Limits;
use crate::meet::{Reach, Remote};

const FIRST_ID: i64 = 1001;

pub struct Target {
    remote: Remote,
    /// Empty on stdio.
    pub url: String,
    recorder: Recorder,
    scratch: TempDir,
    limit: Duration,
    /// The limit on the answer to `initialize`, which on stdio includes the agent's start.
    pub startup: Duration,
    /// Its own STEP lines must not count as results.
    is_evidence: bool,
    pub stdout: Stdout,
}

impl Target {
    pub fn new(reach: &Reach, limits: &Limits, is_evidence: bool) -> anyhow::Result<Self> {
        let limit = limits.usual;
        let startup = limits.of(&Catalogue::builtin().conventions.first).unwrap_or(limit);
        let mut options = ClientOptions {
            version: HttpVersion::Http1,
            manual_streams: true,
            ..Default::default()
        };
        if reach.transport == Transport::Http {
            // A server may drop a socket on which it has refused something, under the next request.
            options.headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let remote = reach.agent(options)?;
        let stdout = Stdout::default();
        let recorder = match reach.transport {
            Transport::Stdio => reach.recorder()?.and(stdout.clone()),
            _ => reach.recorder()?,
        };
        let scratch = TempDir::with_prefix("acp-raw-").context("cannot make a scratch folder")?;
        let url = reach.url.clone().unwrap_or_default();
        Ok(Self { remote, url, recorder, scratch, limit, startup, is_evidence, stdout })
    }

    /// A new connection on which nothing has been sent.
    pub async fn connected(&self) -> Result<Subject, Stop> {
        let is_evidence = self.is_evidence;
        let relay = Box::new(move |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            let _ = match is_evidence {
                true => writeln!(io::stdout(), "agent| {}", printable(&line)),
                false => writeln!(io::stdout(), "{}", relayed(&line)),
            };
        });
        let connecting =
            tokio::time::timeout(self.limit, self.remote.connect(&self.recorder, relay));
        let connection =
            connecting.await.map_err(|_| Stop::timeout("a connection", self.limit))??;
        let scratch: Arc<Path> = self.scratch.path().into();
        let new_session = json!({"cwd": scratch.to_string_lossy(), "mcpServers": []});
        let handler = Handler::new(move |_, call| std::future::ready(Some(serve(&call, &scratch))));
        let options = PeerOptions { timeout: self.limit, first_id: FIRST_ID, handler };
        Ok(Subject::new(Peer::new(connection, options), "session/new", new_session, None))
    }

    /// A new connection that has been through the handshake.
    pub async fn initialized(&self) -> Result<Subject, Stop> {
        let subject = self.connected().await?;
        match subject.peer.within(self.startup).result_of("initialize", initialize()).await {
            Ok(_) => Ok(subject),
            Err(stop) => {
                Err(Stop { detail: format!("{stop}{}", super::last_words(&subject).await), ..stop })
            }
        }
    }
}

/// The params of `initialize`.
pub fn initialize() -> Value {
    json!({
        "protocolVersion": 1,
        "clientCapabilities": {"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": false},
        "clientInfo": {"name": "interop-raw-client", "version": "1"},
    })
}

/// The answer that grants a permission request once.
pub fn grant(request: &Message) -> Value {
    let mut options = request["params"]["options"].as_array().into_iter().flatten();
    match options.find(|option| option["kind"] == "allow_once") {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
        None => json!({"outcome": {"outcome": "cancelled"}}),
    }
}

fn serve(call: &Message, scratch: &Path) -> Result<Value, RpcError> {
    let params = &call["params"];
    match call.method() {
        Some("session/request_permission") => Ok(grant(call)),
        Some("fs/read_text_file") => inside(scratch, &params["path"])
            .and_then(std::fs::read_to_string)
            .map(|content| json!({"content": content}))
            .map_err(|error| RpcError::new(code::NOT_FOUND, error)),
        Some("fs/write_text_file") => inside(scratch, &params["path"])
            .and_then(|path| std::fs::write(path, params["content"].as_str().unwrap_or_default()))
            .map(|()| json!({}))
            .map_err(|error| RpcError::new(RpcError::INTERNAL, error)),
        _ => Err(RpcError::method_not_found()),
    }
}

/// The path, if it names a file directly in the scratch folder, and no link.
fn inside(scratch: &Path, path: &Value) -> io::Result<PathBuf> {
    let path = PathBuf::from(path.as_str().unwrap_or_default());
    if path.parent() == Some(scratch) && path.file_name().is_some() && !path.is_symlink() {
        return Ok(path);
    }
    Err(io::Error::other("the path is outside the session's folder"))
}
