//! Where a client finds our agent: an executable, or a port.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_process::Output;
use interop_process::files::with_slashes;
use interop_stand_in::{ExitCodeSwitch, StandIn, Started};
use interop_wire::http::header::ORIGIN;
use interop_wire::http::{Method, StatusCode, Version, request, response};
use interop_wire::{
    CONNECTION_ID, Connection, Recorder, SESSION_ID, Server, ServerOptions, Side, Tamper,
    Transport, over_streams,
};
use tokio::sync::SetOnce;

use super::target::Target;
use crate::lock;

/// The last launch's port is freed a moment after its server is dropped.
const REBIND_PAUSE: Duration = Duration::from_millis(200);

pub(super) enum Listener {
    Executable(StandIn, Recorder),
    Port(Server, Transport),
}

/// What the agent's process has on stdio, besides its connection.
pub(super) struct AgentProcess {
    /// Taking this away lets the process exit once the connection has ended.
    pub errors: Mutex<Option<Output>>,
    pub status: ExitCodeSwitch,
}

/// What the HTTP requests of a launch have shown.
#[derive(Debug, Clone, Default)]
pub(super) struct Requests {
    pub version: Option<Version>,
    opened_connection_stream: bool,
    opened_session_stream: bool,
    /// POSTs after `initialize`, which are answered on a stream.
    posted: bool,
    posted_for_session: bool,
    pub deleted: bool,
    /// The last one that was refused, and its status.
    pub refused: Option<String>,
}

impl Requests {
    /// The event stream on which an answer waits, and which the client has not opened.
    pub fn unopened_stream(&self) -> Option<&'static str> {
        let streams = [
            (self.posted && !self.opened_connection_stream, "the connection's event stream"),
            (self.posted_for_session && !self.opened_session_stream, "its session's event stream"),
        ];
        streams.into_iter().find_map(|(is_unopened, name)| is_unopened.then_some(name))
    }
}

#[derive(Debug, Default)]
pub(super) struct RequestLog {
    pub seen: Mutex<Requests>,
    /// A page has been refused for its origin, so the client cannot get any further.
    pub is_shut_out: SetOnce<()>,
}

impl Tamper for RequestLog {
    fn response(&self, request: &request::Parts, response: &mut response::Parts) {
        let mut seen = lock(&self.seen);
        seen.version = Some(request.version);
        seen.deleted |= request.method == Method::DELETE;
        if response.status.is_client_error() {
            let (method, path) = (&request.method, request.uri.path());
            let origin =
                request.headers.get(ORIGIN).filter(|_| response.status == StatusCode::FORBIDDEN);
            if origin.is_some() {
                let _ = self.is_shut_out.set(());
            }
            let advice =
                origin.map(|it| format!("; to admit that page, pass --allow-origin {it:?}"));
            seen.refused = Some(format!(
                "its {method} {path} got {}{}",
                response.status,
                advice.unwrap_or_default()
            ));
        } else if request.method == Method::GET && request.headers.contains_key(SESSION_ID) {
            seen.opened_session_stream = true;
        } else if request.method == Method::GET {
            seen.opened_connection_stream = true;
        } else if request.method == Method::POST && request.headers.contains_key(CONNECTION_ID) {
            seen.posted = true;
            seen.posted_for_session |= request.headers.contains_key(SESSION_ID);
        }
    }
}

impl Listener {
    pub async fn open(
        target: &Target,
        recorder: &Recorder,
        requests: Arc<RequestLog>,
    ) -> io::Result<Self> {
        let recorder = recorder.clone();
        if target.transport == Transport::Stdio {
            return Ok(Self::Executable(StandIn::create(target.path.as_deref())?, recorder));
        }
        let origins = target.origins.clone();
        let options = ServerOptions {
            recorder,
            tamper: Some(requests),
            origins,
            lenient: true,
            ..Default::default()
        };
        if target.port != 0 {
            tokio::time::sleep(REBIND_PAUSE).await;
        }
        Ok(Self::Port(Server::bind(target.port, options)?, target.transport))
    }

    /// The path or URL to give to the client.
    pub fn address(&self) -> String {
        match self {
            Self::Executable(stand_in, _) => with_slashes(stand_in.path()),
            Self::Port(server, transport) => server.url(*transport),
        }
    }

    /// The client's next connection. Safe to cancel.
    pub async fn accept(&mut self) -> (Connection, Option<AgentProcess>) {
        match self {
            Self::Port(server, _) => (server.accept().await, None),
            Self::Executable(stand_in, recorder) => {
                let Started { input, output, errors, status } = stand_in.accept().await;
                let process = AgentProcess { errors: Mutex::new(Some(errors)), status };
                (over_streams(input, output, Side::Agent, recorder), Some(process))
            }
        }
    }
}
