//! The table of the methods that the client serves.
//!
//! Handlers run one at a time, in wire order. Whatever waits must go through [`later`].

use std::collections::BTreeMap;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{CancelNotification, RequestPermissionRequest};
use agent_client_protocol::{
    Agent, ConnectionTo, Dispatch, Error, HandleDispatchFrom, Handled, JsonRpcResponse, Responder,
    Result, UntypedMessage,
};
use interop_contract::fixtures;
use tokio::sync::watch;

use super::inbox::{Inbox, keep, kind_of};
use super::services::{Files, Terminals, consent};
use super::{Host, v2_router};
use crate::message::{answer, parse};

pub(super) struct Router {
    pub version: u16,
    pub inbox: Arc<watch::Sender<Inbox>>,
    counts: Arc<watch::Sender<BTreeMap<&'static str, u64>>>,
    files: Files,
    terminals: Terminals,
}

impl Router {
    pub fn new(host: &Host, version: u16) -> Self {
        Self {
            version,
            inbox: Arc::default(),
            counts: host.updates.clone(),
            files: Files::new(&host.dir),
            terminals: Terminals::new(&host.dir),
        }
    }

    fn request(
        &mut self,
        UntypedMessage { method, params }: UntypedMessage,
        responder: Responder,
        cx: &ConnectionTo<Agent>,
    ) -> Result<()> {
        let Self { files, terminals, .. } = self;
        match method.as_str() {
            "session/request_permission" => answer(params, responder, |request| {
                let cancelled = self.note_permission_request(&request, cx)?;
                Ok(consent::permission(request, cancelled))
            }),
            "elicitation/create" => answer(params, responder, consent::elicitation),
            "fs/write_text_file" => answer(params, responder, |request| files.write(&request)),
            "fs/read_text_file" => later(cx, responder, files.clone().read(parse(params)?)),
            "terminal/create" => answer(params, responder, |request| terminals.create(request)),
            "terminal/output" => answer(params, responder, |request| terminals.output(&request)),
            "terminal/wait_for_exit" => later(cx, responder, terminals.wait(&parse(params)?)?),
            "terminal/kill" => later(cx, responder, terminals.kill(&parse(params)?)?),
            "terminal/release" => later(cx, responder, terminals.release(&parse(params)?)?),
            _ if method == fixtures().ext.method => {
                responder.respond(fixtures().ext.result.clone())
            }
            _ => Err(Error::method_not_found()),
        }
    }

    /// Tells whether the request's turn is cancelled, which the step may want done now.
    fn note_permission_request(
        &self,
        request: &RequestPermissionRequest,
        cx: &ConnectionTo<Agent>,
    ) -> Result<bool> {
        self.inbox.send_modify(|inbox| keep(&mut inbox.permission_requests, request.clone()));
        let inbox = self.inbox.borrow();
        if inbox.cancel_on_permission_request {
            cx.send_notification(CancelNotification::new(request.session_id.clone()))?;
        }
        Ok(inbox.cancel_on_permission_request || inbox.cancelled.contains(&request.session_id))
    }

    fn notification(&self, mut message: UntypedMessage) -> Result<()> {
        if message.method != "session/update" {
            self.inbox.send_modify(|inbox| keep(&mut inbox.notifications, message));
            return Ok(());
        }
        let mut take = |key| message.params.get_mut(key).map(std::mem::take).unwrap_or_default();
        let update = take("update");
        self.counts.send_modify(|counts| *counts.entry(kind_of(&update)).or_default() += 1);
        let session = parse(take("sessionId"))?;
        self.inbox.send_modify(|inbox| keep(&mut inbox.updates, (session, update)));
        Ok(())
    }
}

/// Answers with the result of `work`, or with -32800 if the agent withdraws the request first.
fn later<R: JsonRpcResponse>(
    cx: &ConnectionTo<Agent>,
    responder: Responder,
    work: impl Future<Output = Result<R>> + Send + 'static,
) -> Result<()> {
    cx.spawn(async move {
        let result = responder.cancellation().run_until_cancelled(work).await;
        responder.cast().respond_with_result(result)
    })
}

impl HandleDispatchFrom<Agent> for Router {
    async fn handle_dispatch_from(
        &mut self,
        message: Dispatch,
        cx: ConnectionTo<Agent>,
    ) -> Result<Handled<Dispatch>> {
        match message {
            Dispatch::Request(request, responder) if self.version == 2 => {
                v2_router::request(&self.inbox, request, responder, &cx)?;
            }
            Dispatch::Request(request, responder) => self.request(request, responder, &cx)?,
            Dispatch::Notification(notification) => self.notification(notification)?,
            Dispatch::Response(..) => return Ok(Handled::No { message, retry: false }),
        }
        Ok(Handled::Yes)
    }

    fn describe_chain(&self) -> impl std::fmt::Debug {
        "client"
    }
}
