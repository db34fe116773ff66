//! Serves the page and its data to the user's own browser, and to nothing else.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path as PathPart, Query, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};

use interop_transcript::MAX_FRAME_BYTES;
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use crate::driver::Intent;
use crate::follow::{self, Shared};
use crate::{Driver, api, lock};

/// How long a question about changes is held open. The times of waits are told afresh this often.
const POLL: Duration = Duration::from_secs(1);

macro_rules! assets {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const ASSETS: [(&str, &str); 9] = assets!(
    "index.html" "style.css" "api.js" "detail.js" "dom.js" "drive.js" "json.js" "list.js" "main.js"
);

/// The page loads nothing from elsewhere, runs no inline script, and keeps its address to itself.
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

/// A server on 127.0.0.1 for one recording.
pub struct Inspector {
    listener: TcpListener,
    site: Site,
}

struct Site {
    port: u16,
    /// The first part of every path. It is new for each run.
    token: String,
    title: String,
    shared: Arc<Shared>,
    driver: Option<Arc<Driver>>,
}

/// Why an inspector cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}: {1}")]
    Read(String, interop_logs::Error),
    #[error("cannot listen on port {0}: {1}")]
    Listen(u16, io::Error),
}

impl Inspector {
    /// Starts to follow the recording. With port 0 the system picks one.
    pub async fn bind(file: &Path, port: u16) -> Result<Self, StartError> {
        let refused = |error| StartError::Listen(port, error);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refused)?;
        let (port, title) =
            (listener.local_addr().map_err(refused)?.port(), file.display().to_string());
        let shared = follow::start(file).map_err(|error| StartError::Read(title.clone(), error))?;
        let token = uuid::Uuid::new_v4().simple().to_string();
        Ok(Self { listener, site: Site { port, token, title, shared, driver: None } })
    }

    /// The page's address, with its token.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.site.port, self.site.token)
    }

    /// Serves until it is dropped. With a driver, whose traffic goes to the recording, the page can
    /// also talk to the agent.
    pub async fn serve(self, driver: Option<Arc<Driver>>) -> io::Result<()> {
        if let Some(driver) = &driver {
            driver.start(Arc::clone(&self.site.shared));
        }
        let site = Arc::new(Site { driver, ..self.site });
        let routes = Router::new()
            .route("/{token}/", get(async || asset("index.html")))
            .route(
                "/{token}/{name}",
                get(async |PathPart((_, name)): PathPart<(String, String)>| asset(&name)),
            )
            .route("/{token}/api/state", get(state))
            .route("/{token}/api/rows", get(rows))
            .route("/{token}/api/event", get(event))
            .route("/{token}/api/drive", post(drive))
            .layer(DefaultBodyLimit::max(MAX_FRAME_BYTES))
            .layer(middleware::from_fn_with_state(Arc::clone(&site), admit))
            .with_state(site);
        axum::serve(self.listener.tap_io(|socket| drop(socket.set_nodelay(true))), routes).await
    }
}

/// Another site can make the browser send requests here, also under a name that it controls.
async fn admit(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    // The port may be another, behind a tunnel.
    let is_local =
        ["127.0.0.1", "localhost"].contains(&host.rsplit_once(':').map_or(host, |it| it.0));
    let is_ours =
        text(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    let token = request.uri().path().split('/').nth(1).unwrap_or_default();
    let mut response = if !is_local || !is_ours {
        (StatusCode::FORBIDDEN, "The inspector serves only its own page.\n").into_response()
    } else if !bool::from(token.as_bytes().ct_eq(site.token.as_bytes())) {
        (StatusCode::FORBIDDEN, "Open the address that acp-run printed. It is new for each run.\n")
            .into_response()
    } else {
        next.run(request).await
    };
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn asset(name: &str) -> Response {
    let Some((_, text)) = ASSETS.into_iter().find(|(its, _)| *its == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], text).into_response()
}

#[derive(Deserialize)]
struct Since {
    /// The revision that the page has.
    after: Option<u64>,
}

async fn state(State(site): State<Arc<Site>>, Query(Since { after }): Query<Since>) -> Json<Value> {
    let mut revisions = site.shared.revision.subscribe();
    let changed = async { revisions.wait_for(|&revision| Some(revision) != after).await.is_ok() };
    let _ = tokio::time::timeout(POLL, changed).await;
    let revision = *revisions.borrow();
    let mut state = api::state(&lock(&site.shared.store));
    (state["revision"], state["title"]) = (json!(revision), json!(site.title));
    state["drive"] = site.driver.as_ref().map(|driver| driver.panel()).into();
    Json(state)
}

async fn rows(State(site): State<Arc<Site>>, Query(query): Query<api::RowsQuery>) -> Json<Value> {
    Json(api::rows(&mut lock(&site.shared.store), query))
}

#[derive(Deserialize)]
struct Which {
    seq: u64,
}

async fn event(
    State(site): State<Arc<Site>>,
    Query(Which { seq }): Query<Which>,
) -> Json<Option<Value>> {
    Json(api::event(&lock(&site.shared.store), seq))
}

async fn drive(
    State(site): State<Arc<Site>>,
    Json(intent): Json<Intent>,
) -> Result<Json<()>, (StatusCode, String)> {
    let driver = site
        .driver
        .as_ref()
        .ok_or((StatusCode::NOT_FOUND, "There is no agent to drive.".to_owned()))?;
    driver.act(intent).await.map(Json).map_err(|why| (StatusCode::CONFLICT, why))
}
