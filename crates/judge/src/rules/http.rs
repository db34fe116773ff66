//! Streamable HTTP and the WebSocket upgrade: headers, statuses, and which stream carries what.

use std::fmt::Write as _;

use interop_protocol::method;
use interop_transcript::{Frame, Headers, HttpRequest, HttpResponse, Side, Stream, Transport};

use crate::ledger::BreachKind;
use crate::message::{Call, Reply};
use crate::review::{Place, Quote, Review};
use crate::state::{Body, Connection, Endpoint, Exchange, Http, Id, SessionStage};

const CONNECTION: &str = "acp-connection-id";
const SESSION: &str = "acp-session-id";

/// The methods that plainly belong to an active session. The RFD leaves the others open.
const SESSION_METHODS: [&str; 4] =
    [method::PROMPT, method::CANCEL, method::v1::SET_MODE, method::SET_OPTION];

/// A recording that never shows the end of its exchanges has the oldest forgotten.
const MAX_EXCHANGES: usize = 16 * 1024;

impl Exchange {
    fn quote(&self) -> Quote {
        Quote { seq: self.seq, from: Side::Client, text: request_head(&self.request).into() }
    }

    fn session(&self) -> Option<&str> {
        self.request.headers.get(SESSION)
    }
}

impl Http {
    /// Whether this exchange is an event stream that has been opened, or was asked for.
    pub fn is_stream(&self, exchange: u64) -> bool {
        self.exchanges.get(&exchange).is_none_or(|it| it.request.method == "GET")
    }

    /// A frame has been judged. The server may refuse one that was faulty.
    pub fn carried(&mut self, frame: &Frame, was_faulty: bool) {
        if was_faulty
            && frame.from == Side::Client
            && let Some(exchange) = frame.exchange.and_then(|n| self.exchanges.get_mut(&n))
        {
            exchange.is_sound = false;
        }
    }
}

impl Connection {
    pub(super) fn http_request(&mut self, r: Review, request: &HttpRequest) {
        let head = request_head(request);
        let r = &mut Review { from: Side::Client, text: &head, ..r };
        let (method, headers) = (request.method.as_str(), &request.headers);
        let has = |name, part| headers.all(name).any(|it| it.to_ascii_lowercase().contains(part));
        let http = &mut self.http;
        // Before the handshake a client may probe the server with any GET, as for an upgrade.
        let endpoint = http.endpoint.as_ref().filter(|it| without_query(&request.path) == it.path);
        let is_of_protocol = match method {
            "POST" => http.endpoint.is_none() || endpoint.is_some(),
            "GET" | "DELETE" => endpoint.is_some(),
            _ => false,
        };
        r.muted |= !is_of_protocol;
        let wanted = match method {
            "POST" => Some(("content-type", "application/json")),
            "GET" => Some(("accept", "text/event-stream")),
            _ => None,
        };
        if let Some((name, value)) = wanted {
            if !has(name, value) {
                r.reject("http.19", Place::Whole, || {
                    format!("a {method} without `{name}: {value}`")
                });
            }
            r.held("http.19");
        }
        if let Some(endpoint) = endpoint {
            if headers.get(CONNECTION) != Some(&endpoint.id) {
                r.reject(BreachKind::about("http.20", "no connection id"), Place::Whole, || {
                    format!("a {method} without the connection's id")
                });
            }
            r.held("http.20");
            for name in &endpoint.cookies {
                let mut pairs = headers.all("cookie").flat_map(|line| line.split(';'));
                if !pairs.any(|pair| cookie_name(pair) == name) {
                    r.reject("http.21", Place::Whole, || {
                        format!("the cookie `{name}` is not sent")
                    });
                }
                r.held("http.21");
            }
        }
        let is_sound = !r.muted && !http.is_deleted && self.closed == [false; 2];
        http.is_deleted |= method == "DELETE" && is_sound;
        let exchange =
            Exchange { request: request.clone(), seq: r.event.seq, is_sound, body: None };
        http.exchanges.insert(request.exchange, exchange);
        if http.exchanges.len() > MAX_EXCHANGES {
            http.exchanges.pop_first();
        }
    }

    /// Judges the headers that a POST needs for its message: a `call`, or the response with `id`.
    pub(super) fn check_post(
        &mut self,
        r: &mut Review,
        frame: &Frame,
        call: Option<Call>,
        id: Option<&Id>,
    ) {
        let exchange = frame.exchange.filter(|_| frame.from == Side::Client);
        let Some(exchange) = exchange.and_then(|n| self.http.exchanges.get_mut(&n)) else { return };
        let method = call.map_or("", |call| call.method);
        let session = match (call, id.and_then(|id| self.rpc.stream_of(id))) {
            (Some(call), _) => call.session.filter(|_| SESSION_METHODS.contains(&method)),
            (None, Some(Stream::Session(session))) => Some(&**session),
            _ => None,
        };
        if session.is_some() && session != exchange.session() {
            let (quote, at) =
                (exchange.quote(), call.map_or(r.root, |c| Some(c.params.get("sessionId"))));
            let at = at.map_or(Place::Whole, Place::Value);
            r.breach_after("http.20", &quote, at, || "the POST lacks its session's id".into());
            exchange.is_sound = false;
        }
        // Only the first `initialize` goes without the connection's id, and nothing else does.
        exchange.is_sound &= (method == method::INITIALIZE) == self.http.endpoint.is_none();
        let id = id.filter(|_| call.is_some()).cloned();
        exchange.body = Some(Body { seq: r.event.seq, method: method.to_owned(), id });
    }

    pub(super) fn http_response(&mut self, r: Review, response: &HttpResponse) {
        let Some(exchange) = self.http.exchanges.remove(&response.exchange) else { return };
        let head = response_head(response);
        let r = &mut Review { text: &head, beside: Some(exchange.quote()), ..r };
        let status = response.status;
        if status == 101 {
            if self.transport == Transport::Ws {
                let has_id = response.headers.get(CONNECTION).is_some();
                r.check("ws.1", has_id, Place::Whole, || "the upgrade has no connection id".into());
            }
            return;
        }
        let session = exchange.session().map(|id| self.sessions.open.get_mut(id));
        let is_stranger = session
            .as_ref()
            .is_some_and(|it| it.as_ref().is_none_or(|it| it.stage != SessionStage::Active));
        if let (200..300, Some(Some(session)), Some(body)) = (status, session, &exchange.body) {
            session.turns.delivered(body.seq, body.method == method::PROMPT, r.event.seq);
        }
        // A login, a proxy, a limit or a race with the connection's end may refuse any request.
        let is_excused = matches!(status, 300..=399 | 401 | 403 | 407 | 409 | 413 | 429 | 502..=504)
            || status == 404 && is_stranger
            || self.http.is_deleted && exchange.request.method != "DELETE"
            || status >= 400 && self.closed[Side::Agent as usize];
        r.muted |= !exchange.is_sound || is_excused;
        self.check_status(r, &exchange, response);

        match exchange.body {
            // It may be sent again, or never reach the agent's side of the conversation.
            Some(body) if status >= 300 => {
                self.has_gaps |= body.method.is_empty();
                body.id.iter().for_each(|id| self.abandon(r, id));
            }
            None if status == 200 && exchange.request.method == "GET" => {
                self.http.exchanges.insert(response.exchange, exchange);
            }
            _ => {}
        }
    }

    /// A stream has ended, or a request has failed. Either may have swallowed messages.
    pub(super) fn http_end(&mut self, exchange: u64) {
        let Some(exchange) = self.http.exchanges.remove(&exchange) else { return };
        let is_spent = |id| exchange.body.is_none() && !self.sessions.open.contains_key(id);
        let is_ending = self.http.is_deleted || self.closed.contains(&true);
        self.has_gaps |= !is_ending && !exchange.session().is_some_and(is_spent);
        if let Some(id) = exchange.body.and_then(|body| body.id) {
            self.rpc.forget(&id);
        }
    }

    pub(super) fn check_stream_of_call(&self, r: &mut Review, call: Call) {
        if !call.method.starts_with('_') {
            self.check_session_stream(r, call, call.stream);
        }
    }

    pub(super) fn check_stream_of_reply(&self, r: &mut Review, call: Call, reply: Reply) {
        match (call.method, reply.stream) {
            (method::INITIALIZE, None)
                if !self.is_ordered() && reply.succeeded() && !self.has_gaps =>
            {
                let detail = || "the response to `initialize` has no `Acp-Connection-Id`".into();
                r.check("http.1", self.http.endpoint.is_some(), Place::Whole, detail);
            }
            (method::NEW_SESSION | method::v1::LOAD, Some(stream)) => {
                let detail = || format!("`{}` is answered on a session's stream", call.method);
                r.check("http.4", *stream == Stream::Connection, Place::Whole, detail);
            }
            (method, _) if SESSION_METHODS.contains(&method) => {
                self.check_session_stream(r, call, reply.stream);
            }
            _ => {}
        }
    }

    fn check_session_stream(&self, r: &mut Review, call: Call, stream: Option<&Stream>) {
        let (Some(stream), Some(id)) = (stream, call.session) else { return };
        // The RFD is older than child sessions, and gives them no stream.
        if self.sessions.open.get(id).is_some_and(|session| session.child.is_none()) {
            let is_own = matches!(stream, Stream::Session(own) if **own == *id);
            r.check("http.5", is_own, Place::Whole, || match stream {
                Stream::Connection => "a session's message is on the connection's stream".into(),
                Stream::Session(_) => "a session's message is on another session's stream".into(),
            });
        }
    }

    fn check_status(&mut self, r: &mut Review, exchange: &Exchange, response: &HttpResponse) {
        let (status, headers) = (response.status, &response.headers);
        let mut expect = |rule, wanted: u16, also: bool, what: &str| {
            let detail = || format!("the status is {status}; expected {wanted}{what}");
            r.check(rule, status == wanted && also, Place::Whole, detail);
        };
        match (exchange.request.method.as_str(), &exchange.body) {
            ("POST", Some(body)) if body.method == method::INITIALIZE => {
                expect("http.1", 200, true, "");
                if let (200, Some(id), None) =
                    (status, headers.get(CONNECTION), &self.http.endpoint)
                {
                    let path = without_query(&exchange.request.path).to_owned();
                    let cookies = lasting_cookies(headers, &path);
                    self.http.endpoint = Some(Endpoint { id: id.to_owned(), path, cookies });
                }
            }
            ("POST", Some(_)) => {
                let is_empty = response.body.as_ref().is_none_or(|body| body.is_empty());
                expect("http.2", 202, is_empty, " and no body");
            }
            ("GET", _) => {
                let is_stream =
                    headers.get("content-type").is_some_and(|it| it.contains("event-stream"));
                expect("http.3", 200, is_stream, " and an event stream");
            }
            ("DELETE", _) => expect("http.13", 202, true, ""),
            _ => {}
        }
    }
}

/// The names of the cookies set here that no attribute could keep a client from returning.
fn lasting_cookies(headers: &Headers, path: &str) -> Vec<String> {
    let always_applies = |attribute: &str| match attribute.trim().split_once('=') {
        Some((name, scope)) if name.eq_ignore_ascii_case("path") => scope == "/" || scope == path,
        Some((name, _)) => name.eq_ignore_ascii_case("samesite"),
        None => !attribute.trim().eq_ignore_ascii_case("secure"),
    };
    let lasting = headers.all("set-cookie").filter(|it| it.split(';').skip(1).all(always_applies));
    lasting.map(|cookie| cookie_name(cookie).to_owned()).collect()
}

fn cookie_name(pair: &str) -> &str {
    pair.split_once('=').map_or(pair, |(name, _)| name).trim()
}

fn without_query(path: &str) -> &str {
    path.split_once('?').map_or(path, |(path, _)| path)
}

fn request_head(request: &HttpRequest) -> String {
    with_headers(format!("{} {}", request.method, request.path), &request.headers)
}

fn response_head(response: &HttpResponse) -> String {
    with_headers(format!("{} {}", response.version, response.status), &response.headers)
}

/// A head on one line, with the headers that the rules are about.
fn with_headers(mut line: String, headers: &Headers) -> String {
    const SHOWN: [&str; 6] =
        ["content-type", "accept", CONNECTION, SESSION, "cookie", "set-cookie"];
    for (name, value) in headers.0.iter().filter(|(name, _)| SHOWN.contains(&name.as_str())) {
        let _ = write!(line, " | {name}: {value}");
    }
    line
}
