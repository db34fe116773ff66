//! Chooses a connection's version at `initialize`, and passes each message to that router.

use agent_client_protocol::{
    Client, ConnectionTo, Dispatch, Error, HandleDispatchFrom, Handled, RawJsonRpcId, Responder,
    Result, UntypedMessage,
};
use serde_json::json;

use super::router::Router;
use super::v2;
use crate::message::invalid;

const UNSUPPORTED_VERSION: i32 = -32022;

/// The protocol versions that an agent serves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Speaks {
    /// Version 1, whichever is asked for, behind the SDK's own version guard.
    #[default]
    V1,
    /// Version 2. A request for less is refused.
    V2,
    /// The higher of them that the client asks for.
    Both,
}

impl Speaks {
    fn numbers(self) -> &'static [u16] {
        match self {
            Self::V1 => &[1],
            Self::V2 => &[2],
            Self::Both => &[1, 2],
        }
    }
}

pub(super) struct Negotiator {
    /// It also refuses what comes before `initialize`.
    v1: Router,
    /// Set if the last successful `initialize` chose v2.
    v2: Option<v2::Router>,
    /// Another request has followed `initialize`, so the version stays.
    is_settled: bool,
}

impl Negotiator {
    pub fn new(v1: Router) -> Self {
        Self { v1, v2: None, is_settled: false }
    }

    fn request(
        &mut self,
        request: UntypedMessage,
        responder: Responder,
        cx: ConnectionTo<Client>,
    ) -> Result<()> {
        if self.v2.is_some() {
            require_id(&responder)?;
        }
        if request.method == "initialize" {
            return self.initialize(request, responder, cx);
        }
        self.is_settled = self.v1.initialized || self.v2.is_some();
        match &self.v2 {
            Some(v2) => v2.request(request, responder),
            None => self.v1.request(request, responder, cx),
        }
    }

    fn initialize(
        &mut self,
        request: UntypedMessage,
        responder: Responder,
        cx: ConnectionTo<Client>,
    ) -> Result<()> {
        let requested = request.params["protocolVersion"].as_u64();
        // Only v1 lets a late repeat pass, and not into another version.
        if self.is_settled && (self.v2.is_some() || requested > Some(1)) {
            return Err(Error::invalid_request().data("initialize cannot follow another request"));
        }
        let requested = requested.and_then(|number| u16::try_from(number).ok());
        let requested = requested
            .ok_or_else(|| invalid("protocolVersion must be an integer from 0 to 65535"))?;
        let supported = self.v1.agent.speaks.numbers();
        match supported.iter().rfind(|version| **version <= requested) {
            None => Err(Error::new(UNSUPPORTED_VERSION, "Unsupported protocol version")
                .data(json!({"requested": requested, "supported": supported}))),
            Some(1) => {
                // A repeat that fails leaves the last success in force.
                let mut v1 = Router::new(self.v1.agent.clone());
                v1.tasks = self.v1.tasks.clone();
                v1.last_extension_notification = self.v1.last_extension_notification.clone();
                v1.request(request, responder, cx)?;
                if v1.initialized {
                    (self.v1, self.v2) = (v1, None);
                }
                Ok(())
            }
            Some(_) => {
                require_id(&responder)?;
                let (agent, tasks) = (self.v1.agent.clone(), self.v1.tasks.clone());
                let client = v2::Peer::greet(agent, tasks, cx, request.params, requested > 2)?;
                let result = client.initialize_result();
                self.v2 = Some(v2::Router::new(client));
                responder.respond(result)
            }
        }
    }
}

fn require_id(responder: &Responder) -> Result<()> {
    match responder.id() {
        RawJsonRpcId::Null => Err(Error::invalid_request().data("a request's id cannot be null")),
        _ => Ok(()),
    }
}

impl HandleDispatchFrom<Client> for Negotiator {
    /// The SDK sends an error from here as the answer to a request, and drops any other.
    async fn handle_dispatch_from(
        &mut self,
        message: Dispatch,
        cx: ConnectionTo<Client>,
    ) -> Result<Handled<Dispatch>> {
        match message {
            Dispatch::Request(request, responder) => self.request(request, responder, cx)?,
            Dispatch::Notification(notification) => match &mut self.v2 {
                Some(v2) => v2.notification(notification)?,
                None => self.v1.notification(notification)?,
            },
            Dispatch::Response(..) => return Ok(Handled::No { message, retry: false }),
        }
        Ok(Handled::Yes)
    }

    fn describe_chain(&self) -> impl std::fmt::Debug {
        "agent"
    }
}
