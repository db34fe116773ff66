//! The mock's HTTP server. It has a thread of its own, so it disturbs no caller's timings.

mod answer;
mod found;
mod play;

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::record::Recorded;
use crate::{Cue, Script, Scripts, Tools};

/// How a server answers.
#[derive(Debug, Clone)]
pub struct Settings {
    /// What markers can pick.
    pub scripts: Scripts,
    /// The name of the script for a conversation with no marker.
    pub unmarked: String,
    /// The agent's tools.
    pub tools: Tools,
    /// A request that offers fewer tools is a side call, such as for a title, and plays no script.
    pub min_tools: usize,
    /// Gets a line for each request.
    pub log: fn(&str),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scripts: Scripts::default(),
            unmarked: Scripts::USUAL.to_owned(),
            tools: Tools::default(),
            min_tools: 0,
            log: |_| {},
        }
    }
}

/// What the requests share.
#[derive(Debug)]
struct State {
    settings: Settings,
    cues: Mutex<HashMap<String, Cue>>,
    has_played: AtomicBool,
    /// The agent has offered tools, so a request with none is a side call.
    has_tools: AtomicBool,
    found: Mutex<found::Found>,
    recorded: Mutex<Recorded>,
    /// The last line of the log.
    last_request: Mutex<Option<String>>,
}

/// A listening mock. Dropping it closes its port and its sockets.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    state: Arc<State>,
    runtime: Option<Runtime>,
}

impl Server {
    /// Listens on 127.0.0.1. Port 0 lets the system choose.
    pub fn bind(port: u16, settings: Settings) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let (cues, has_played, has_tools, found, recorded, last_request) = Default::default();
        let state = Arc::new(State {
            settings,
            cues,
            has_played,
            has_tools,
            found,
            recorded,
            last_request,
        });
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let _inside = runtime.enter();
        runtime.spawn(serve(TcpListener::from_std(listener)?, Arc::clone(&state)));
        Ok(Self { address, state, runtime: Some(runtime) })
    }

    /// The port that it listens on.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Its address, with no path: `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Adds a script for as long as the server runs.
    pub fn cue(&self, script: Script) -> Cue {
        let cue = Cue::new(script);
        lock(&self.state.cues).insert(cue.name.clone(), cue.clone());
        cue
    }

    /// Drops the cues whose recording has ended, with all that they have heard.
    pub fn forget_finished(&self) {
        lock(&self.state.cues).retain(|_, cue| !cue.place().0.recorder().has_stopped());
    }

    /// The cue that a marker's name picks. For the name of a script, that is a new one each time.
    pub fn cue_named(&self, name: &str) -> Option<Cue> {
        let known = lock(&self.state.cues).get(name).cloned();
        known.or_else(|| Some(self.cue(self.state.settings.scripts.get(name).ok()?.clone())))
    }

    /// Whether any request has been answered from a script.
    pub fn has_played(&self) -> bool {
        self.state.has_played.load(Ordering::Relaxed)
    }

    pub(crate) fn last_request(&self) -> Option<String> {
        lock(&self.state.last_request).clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A plain drop would wait, which is not allowed inside another runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn serve(listener: TcpListener, state: Arc<State>) {
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Most likely there is no file descriptor to spare just now.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        // Each piece of a stream is to leave at once.
        let _ = socket.set_nodelay(true);
        let state = Arc::clone(&state);
        tokio::spawn(async move {
            let service = service_fn(|request| {
                answer::answer(Arc::clone(&state), request).map(Ok::<_, Infallible>)
            });
            let builder = auto::Builder::new(TokioExecutor::new());
            // An agent that hangs up in mid-reply has cancelled, which is no error.
            let _ = builder.serve_connection(TokioIo::new(socket), service).await;
        });
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
