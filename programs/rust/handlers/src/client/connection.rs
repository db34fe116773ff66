//! One connection to the agent, as steps use it.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use agent_client_protocol::v1::schema::{InitializeRequest, RequestId};
use agent_client_protocol::{
    Agent, Builder, ConnectTo, ConnectionTo, Error, ErrorCode, JsonRpcNotification, JsonRpcRequest,
    RawJsonRpcMessage, RawJsonRpcResponse, TransportFrame, UntypedMessage,
    is_connection_terminated, is_incoming_transport_closed,
};
use futures::FutureExt;
use futures::future::{BoxFuture, LocalBoxFuture, Shared};
use interop_contract::{Catalogue, fixtures};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::failure::Failure;
use super::inbox::{Inbox, keep};
use super::router::Router;
use super::{Host, Protocol};
use crate::message::typed;

/// How long a failed step waits for its transport to say why the connection ended.
const CAUSE_WAIT: Duration = Duration::from_millis(500);

/// The client's end of one connection, before it has a transport.
pub struct Client {
    router: Router,
    connected: oneshot::Sender<ConnectionTo<Agent>>,
    hung_up: oneshot::Receiver<()>,
}

impl Client {
    /// Talks to the agent until either side is done.
    pub async fn run(
        self,
        transport: impl ConnectTo<agent_client_protocol::Client>,
    ) -> Result<(), String> {
        let Self { router, connected, hung_up } = self;
        let talk = async move |cx: ConnectionTo<Agent>| {
            let _ = connected.send(cx.clone());
            tokio::select! { _ = hung_up => {}, () = cx.incoming_closed() => {} }
            Ok(())
        };
        let role = agent_client_protocol::Client;
        let talked = if router.version == 1 {
            let builder = role.v1().with_handler(router);
            builder.connect_with(transport, async move |cx| talk(cx.into_raw()).await).await
        } else {
            // The SDK's v2 types trail the schema. This builder leaves the messages to us.
            Builder::new(role).with_handler(router).connect_with(transport, talk).await
        };
        talked.map_err(|error| match error.data {
            Some(Value::String(cause)) => cause,
            Some(cause) => cause.to_string(),
            None => error.message,
        })
    }

    /// The protocol version that it will ask for.
    pub fn version(&self) -> u16 {
        self.router.version
    }

    /// A transport that calls this with each frame from the agent lets steps see the errors that
    /// answer no request. The SDK drops those.
    pub fn witness(&self) -> impl Fn(&TransportFrame) + Send + use<> {
        let inbox = self.router.inbox.clone();
        move |frame| {
            if let TransportFrame::Single(RawJsonRpcMessage::Response(response)) = frame
                && let RawJsonRpcResponse::Error { id, error } = response
            {
                inbox.send_modify(|inbox| keep(&mut inbox.errors, (id.clone(), error.code)));
            }
        }
    }
}

/// An initialized connection. Dropping it cuts it.
pub(super) struct Connection {
    pub version: u16,
    /// The result of `initialize`, as it was sent.
    pub greeting: Value,
    pub inbox: Arc<watch::Sender<Inbox>>,
    cx: ConnectionTo<Agent>,
    hang_up: oneshot::Sender<()>,
    ended: Shared<BoxFuture<'static, Result<(), String>>>,
    lost: Cell<bool>,
    awaited: Rc<RefCell<String>>,
}

impl Connection {
    /// Connects to the agent under test, with the fixture's capabilities.
    pub async fn open(host: &Host) -> Result<Self, Failure> {
        let protocol = host.options.protocol;
        if protocol == Protocol::V1 {
            return Self::open_v1(host).await;
        }
        let request = fixtures().v2.initialize_request(host.language);
        match Self::open_with(host, 2, request, |client| host.connector.connect(client)).await {
            // A v1 agent has not read v2's capabilities, and need not take a second `initialize`.
            Err(Failure::Version { got, .. }) if got == 1 && protocol == Protocol::All => {
                Self::open_v1(host).await
            }
            opened => opened,
        }
    }

    pub async fn open_v1(host: &Host) -> Result<Self, Failure> {
        let request: InitializeRequest = typed(&fixtures().initialize_request(host.language));
        Self::open_with(host, 1, request, |client| host.connector.connect(client)).await
    }

    pub async fn open_with(
        host: &Host,
        version: u16,
        request: impl Serialize,
        connect: impl FnOnce(Client) -> BoxFuture<'static, Result<(), String>>,
    ) -> Result<Self, Failure> {
        host.awaited.replace("the connection".into());
        let router = Router::new(host, version);
        let inbox = router.inbox.clone();
        let ((connected, cx), (hang_up, hung_up)) = (oneshot::channel(), oneshot::channel());
        let task =
            AbortOnDropHandle::new(tokio::spawn(connect(Client { router, connected, hung_up })));
        let ended =
            task.map(|end| end.map_err(|panic| panic.to_string()).flatten()).boxed().shared();
        let Ok(cx) = cx.await else {
            return Err(Failure::Other(ended.await.err().unwrap_or_default()));
        };
        let (greeting, lost, awaited) = (Value::Null, Cell::new(false), host.awaited.clone());
        let mut connection = Self { version, greeting, inbox, cx, hang_up, ended, lost, awaited };
        if let Err(failure) = connection.initialize(request).await {
            // ACP asks a client to hang up on a version that it does not speak.
            let _ = connection.close().await;
            return Err(failure);
        }
        Ok(connection)
    }

    async fn initialize(&mut self, request: impl Serialize) -> Result<(), Failure> {
        self.greeting = self.call_untyped("initialize", request).await?;
        let (wanted, got) = (self.version, self.greeting["protocolVersion"].clone());
        if got == wanted { Ok(()) } else { Err(Failure::Version { wanted, got }) }
    }

    /// Closes in good order. It fails if the agent was the first to go.
    pub async fn close(self) -> Result<(), Failure> {
        if self.is_lost() {
            return Err(self.loss().await);
        }
        self.awaited.replace("the close".into());
        drop(self.hang_up);
        self.ended.await.map_err(Failure::Other)
    }

    pub fn is_lost(&self) -> bool {
        self.lost.get() || self.cx.is_incoming_closed() || self.cx.termination().is_some()
    }

    /// Sends a request now. If it is dropped before its answer, the SDK withdraws it.
    pub fn call<R: JsonRpcRequest>(&self, request: R) -> Pending<'_, R::Response> {
        let method = request.method().to_owned();
        self.awaited.replace(method.clone());
        let sent = self.cx.send_request(request);
        let id = sent.id().clone().into();
        let answer = async move {
            match sent.block_task().await {
                Ok(response) => Ok(response),
                Err(error) => Err(self.explain(method, error).await),
            }
        };
        Pending { id, answer: answer.boxed_local() }
    }

    /// Like [`call`](Self::call), for params or a result that the SDK's types cannot hold.
    pub fn call_untyped(&self, method: &str, params: impl Serialize) -> Pending<'_, Value> {
        self.call(UntypedMessage { method: method.into(), params: json!(params) })
    }

    /// If the connection is gone, the next request reports it.
    pub fn notify(&self, notification: impl JsonRpcNotification) {
        let _ = self.cx.send_notification(notification);
    }

    /// Waits until `check` accepts what has arrived, for as long as an update may trail its turn.
    pub async fn expect<T>(
        &self,
        check: impl Fn(&Inbox) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let grace = Duration::from_millis(Catalogue::builtin().conventions.update_grace_ms);
        self.expect_within(grace, check).await
    }

    pub async fn expect_within<T>(
        &self,
        grace: Duration,
        check: impl Fn(&Inbox) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut inbox = self.inbox.subscribe();
        let _ = timeout(grace, inbox.wait_for(|inbox| check(inbox).is_ok())).await;
        check(&inbox.borrow())
    }

    /// Waits until `find` finds something in what has arrived, or the connection ends.
    pub async fn until<T>(
        &self,
        awaited: &str,
        find: impl Fn(&Inbox) -> Option<T>,
    ) -> Result<T, Failure> {
        self.awaited.replace(awaited.to_owned());
        let mut inbox = self.inbox.subscribe();
        tokio::select! {
            _ = inbox.wait_for(|inbox| find(inbox).is_some()) => {}
            _ = self.ended.clone() => {}
        }
        let found = find(&inbox.borrow());
        match found {
            Some(found) => Ok(found),
            None => Err(Failure::Other(format!("waiting for {awaited}: {}", self.loss().await))),
        }
    }

    /// The SDK has one error type for the agent's refusals and for its own troubles.
    async fn explain(&self, method: String, error: Error) -> Failure {
        if is_incoming_transport_closed(&error) || is_connection_terminated(&error) {
            return Failure::Other(format!("{method}: {}", self.loss().await));
        }
        match &error.data {
            Some(data)
                if error.code == ErrorCode::PARSE_ERROR && data["phase"] == "deserialization" =>
            {
                Failure::Unreadable {
                    method,
                    cause: format!("{} in {}", data["error"], data["json"]),
                }
            }
            _ => Failure::Refused { method, error: Box::new(error) },
        }
    }

    async fn loss(&self) -> Failure {
        self.lost.set(true);
        Failure::Other(match timeout(CAUSE_WAIT, self.ended.clone()).await {
            Ok(Err(cause)) => format!("the connection ended: {cause}"),
            _ => "the connection ended".to_owned(),
        })
    }
}

/// A request that has been sent. Awaiting it gives the result.
pub(super) struct Pending<'a, T> {
    pub id: RequestId,
    answer: LocalBoxFuture<'a, Result<T, Failure>>,
}

impl<T> Future for Pending<'_, T> {
    type Output = Result<T, Failure>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.answer.poll_unpin(cx)
    }
}
