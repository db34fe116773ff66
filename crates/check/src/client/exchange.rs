//! The wait for the answer to one request, and when it is over.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use interop_engine::{Message, Stop, StopKind, frames};
use interop_protocol::method;
use interop_stand_in::{Job, Program};
use interop_wire::Frame;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::agent::{answers, text_of};
use super::fence::Fence;
use super::turn::HeldTurn;
use crate::lock;

/// How often a time limit begins anew for a client that is computing.
const MAX_EXTENSIONS: usize = 4;
/// A request that has had no answer for this long is followed by another of its method.
const OVERDUE: Duration = Duration::from_millis(750);
const DIALOGS: [&str; 2] = [method::REQUEST_PERMISSION, method::ELICIT];
/// A client that has a user may put these to them too.
const MAY_BE_DIALOGS: [&str; 2] = [method::v1::WRITE_FILE, method::v1::CREATE_TERMINAL];

impl HeldTurn {
    /// Sends the frame of a request, and returns the response.
    pub async fn exchange(
        &self,
        id: &Value,
        method: &str,
        request: Frame,
    ) -> Result<Arc<Message>, Stop> {
        let subject = &self.subject;
        let is_dialog =
            DIALOGS.contains(&method) || MAY_BE_DIALOGS.contains(&method) && !subject.is_one_shot();
        let limit = if is_dialog { subject.patience } else { subject.timeout };
        if method == method::REQUEST_PERMISSION {
            lock(&subject.has_served).get_or_insert(false);
        }
        let (mut watch, sent) = (self.peer.watch(), request.bytes.clone());
        self.send(request).await?;
        tracing::debug!("waiting up to {limit:?} for the answer to {method}");
        let wanted = format!("the answer to {method}");
        let waiting = async {
            let mut answer = watch.expect_within(limit, &wanted, |it| answers(it, id)).await;
            // A client that is still at work is slow, as on a busy machine, and has not hung.
            for _ in 0..MAX_EXTENSIONS {
                let is_late = answer.as_ref().is_err_and(|stop| stop.kind == StopKind::Timeout);
                if !is_late || !self.launch.is_working().await {
                    break;
                }
                answer = watch.expect_within(limit, &wanted, |it| answers(it, id)).await;
            }
            answer
        };
        let waiting = async {
            tokio::select! {
                biased;
                answer = waiting => answer,
                Some(stop) = Box::pin(self.is_ignored(method, &sent)), if !is_dialog => Err(stop),
            }
        };
        let what = if is_dialog {
            format!("you to answer the dialog for {method}")
        } else {
            wanted.clone()
        };
        subject.wait(&what, Box::pin(waiting)).await?.map_err(|stop| match stop.kind {
            StopKind::Timeout
                if is_dialog && (subject.lacks_user() || subject.person.is_some()) =>
            {
                Stop::unexercised(format!(
                    "the client may be waiting for a person to answer {method}"
                ))
            }
            _ => stop,
        })
    }

    /// Whether a request was found to be ignored since the last call.
    pub fn take_has_ignored(&self) -> bool {
        self.has_ignored.swap(false, Ordering::Relaxed)
    }

    /// Ends once the client has answered a later request of this method, and has then been idle
    /// for long enough. However busy the machine is, it has had its turn by then.
    async fn is_ignored(&self, method: &str, request: &[u8]) -> Option<Stop> {
        let grace = self.subject.grace?;
        sleep(OVERDUE).await;
        let answer = self.later(method, self.plainest(method, request)?).await?;
        if let Some(terminal) = answer["result"].get("terminalId") {
            let release = self.in_session(json!({"terminalId": terminal}));
            self.later(method::v1::RELEASE_TERMINAL, release).await;
        }
        sleep(grace).await;
        while self.launch.is_working().await {}
        self.has_ignored.store(true, Ordering::Relaxed);
        let detail = format!("{method} got no answer, {grace:?} after a later one had got its own");
        // The same fault as a time limit would find, for baselines.
        let cause = Stop::timeout(format!("the answer to {method}"), grace).cause();
        Some(Stop::new(StopKind::Timeout, format!("TIMEOUT: {detail}")).because(cause))
    }

    async fn later(&self, method: &str, params: Value) -> Option<Arc<Message>> {
        let (id, mut watch) = (self.peer.fresh_id(), self.peer.watch());
        self.send(frames::request(&id, method, params)).await.ok()?;
        watch.any_within(Duration::MAX, |it| answers(it, &id)).await
    }

    /// The parameters of the plainest request of this method, about the same terminal if any.
    fn plainest(&self, method: &str, request: &[u8]) -> Option<Value> {
        let request: Value = serde_json::from_slice(request).ok()?;
        Some(self.in_session(match (method, request["params"].get("terminalId")) {
            (method::v1::READ_FILE, _) => self.request_for(Fence::Read).ok()?.1,
            (method::v1::WRITE_FILE, _) => {
                json!({"path": text_of(&self.folder().ok()?.join("later.txt")), "content": "later"})
            }
            (method::v1::CREATE_TERMINAL, _) => {
                let program = Program::new(Job::Steps(Vec::new()), &self.folder().ok()?).ok()?;
                json!({"command": program.command, "args": program.args})
            }
            (_, Some(terminal)) => {
                self.breaking("term.10", method);
                json!({"terminalId": terminal})
            }
            _ => json!({}),
        }))
    }
}
