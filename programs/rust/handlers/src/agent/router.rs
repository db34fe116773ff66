//! One v1 connection's state, the handshake, and the table of methods.
//!
//! Handlers run one at a time, in wire order. Whatever waits must go through [`Tasks::spawn`].

use std::sync::Arc;
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    AuthenticateRequest, AuthenticateResponse, ClientCapabilities, InitializeRequest,
    InitializeResponse, LogoutRequest, LogoutResponse, SessionForkCapabilities,
};
use agent_client_protocol::{
    Client, ConnectionTo, Dispatch, Error, HandleDispatchFrom, Handled, Responder, Result,
    UntypedMessage,
};
use interop_contract::fixtures;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Agent, assert_step};
use crate::message::{answer, parse, typed};

/// The most requests that one connection may keep waiting.
const MAX_TASKS: usize = 4096;

/// What the client said about itself.
#[derive(Debug, Default)]
pub(super) struct Handshake {
    pub capabilities: ClientCapabilities,
    /// As they were sent, unknown keys included.
    pub capabilities_json: Value,
}

impl Handshake {
    pub fn takes_boolean_options(&self) -> bool {
        let session = self.capabilities.session.as_ref();
        session.and_then(|s| s.config_options.as_ref()).is_some_and(|o| o.boolean.is_some())
    }
}

pub(super) struct Router {
    pub agent: Arc<Agent>,
    pub client: Arc<Handshake>,
    pub last_extension_notification: Option<Arc<str>>,
    pub tasks: Tasks,
    pub initialized: bool,
}

impl Router {
    pub fn new(agent: Arc<Agent>) -> Self {
        Self {
            agent,
            client: Arc::default(),
            last_extension_notification: None,
            tasks: Tasks::default(),
            initialized: false,
        }
    }

    pub fn request(
        &mut self,
        UntypedMessage { method, params }: UntypedMessage,
        responder: Responder,
        cx: ConnectionTo<Client>,
    ) -> Result<()> {
        match method.as_str() {
            "initialize" => {
                let capabilities = params.get("clientCapabilities").cloned().unwrap_or_default();
                answer(params, responder, |request| Ok(self.initialize(request, capabilities)))
            }
            _ if !self.initialized => Err(Error::invalid_request().data("initialize comes first")),
            "session/prompt" => self.prompt(params, responder, cx),
            "session/new" => self.new_session(parse(params)?, responder.cast(), &cx),
            "session/load" => self.load(parse(params)?, responder.cast(), &cx),
            "session/resume" => self.resume(parse(params)?, responder.cast(), &cx),
            "session/fork" => self.fork(parse(params)?, responder.cast(), &cx),
            "session/list" => answer(params, responder, |request| self.list(request)),
            "session/close" => answer(params, responder, |request| Ok(self.close(request))),
            "session/delete" => answer(params, responder, |request| Ok(self.delete(request))),
            "session/set_mode" => answer(params, responder, |request| self.set_mode(request)),
            "session/set_config_option" => {
                answer(params, responder, |request| self.set_config_option(request))
            }
            "authenticate" => answer(params, responder, |request| Ok(authenticate(request))),
            "logout" => answer(params, responder, |_: LogoutRequest| Ok(LogoutResponse::new())),
            _ if method == fixtures().ext.method => {
                responder.respond(fixtures().ext.result.clone())
            }
            _ => Err(Error::method_not_found()),
        }
    }

    /// The SDK itself passes `$/cancel_request` on to the request that it names.
    pub fn notification(
        &mut self,
        UntypedMessage { method, params }: UntypedMessage,
    ) -> Result<()> {
        match method.as_str() {
            "session/cancel" if self.initialized => self.cancel(&parse(params)?),
            _ if method.starts_with('_') => self.last_extension_notification = Some(method.into()),
            _ => {}
        }
        Ok(())
    }

    fn initialize(&mut self, request: InitializeRequest, as_sent: Value) -> InitializeResponse {
        let capabilities = request.client_capabilities;
        let fixture =
            fixtures().initialize_response(self.agent.language, capabilities.auth.terminal);
        let mut response: InitializeResponse = typed(&fixture);
        response.agent_capabilities.session_capabilities.fork =
            Some(SessionForkCapabilities::new());
        self.client = Arc::new(Handshake { capabilities, capabilities_json: as_sent });
        self.initialized = true;
        response
    }
}

fn authenticate(request: AuthenticateRequest) -> AuthenticateResponse {
    let method = &*request.method_id.0;
    let wanted = "interop-auth";
    assert_step("auth.authenticate", Instant::now(), method == wanted, wanted, method);
    AuthenticateResponse::new()
}

impl HandleDispatchFrom<Client> for Router {
    /// The SDK sends an error from here as the answer to a request, and drops any other.
    async fn handle_dispatch_from(
        &mut self,
        message: Dispatch,
        cx: ConnectionTo<Client>,
    ) -> Result<Handled<Dispatch>> {
        match message {
            Dispatch::Request(request, responder) => self.request(request, responder, cx)?,
            Dispatch::Notification(notification) => self.notification(notification)?,
            Dispatch::Response(..) => return Ok(Handled::No { message, retry: false }),
        }
        Ok(Handled::Yes)
    }

    fn describe_chain(&self) -> impl std::fmt::Debug {
        "agent"
    }
}

/// The requests of one connection that are answered later.
#[derive(Clone, Default)]
pub(super) struct Tasks {
    running: TaskTracker,
    input_ended: CancellationToken,
}

impl Tasks {
    /// Runs `work` beside the dispatch loop, and answers the request with its result. Work that
    /// may take long must end at [`input_ended`](Self::input_ended).
    pub fn spawn(
        &self,
        cx: &ConnectionTo<Client>,
        responder: Responder,
        work: impl Future<Output = Result<Value>> + Send + 'static,
    ) -> Result<()> {
        self.require_room()?;
        self.run(cx, async move { responder.respond_with_result(work.await) })
    }

    pub fn require_room(&self) -> Result<()> {
        if self.running.len() >= MAX_TASKS {
            return Err(Error::internal_error().data(format!("{MAX_TASKS} requests are open")));
        }
        Ok(())
    }

    /// Like [`spawn`](Self::spawn), for work that owes no answer and has room. Its error ends the
    /// connection.
    pub fn run(
        &self,
        cx: &ConnectionTo<Client>,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<()> {
        cx.spawn(self.running.track_future(work))
    }

    /// Ends when the client will send no more.
    pub fn input_ended(&self) -> impl Future<Output = ()> + use<> {
        self.input_ended.clone().cancelled_owned()
    }

    /// Says that the input has ended, and waits until every request has its answer.
    pub async fn finish(&self) {
        self.input_ended.cancel();
        self.running.close();
        self.running.wait().await;
    }
}
