//! ACP v2, as plain JSON over the SDK's connection layer.
//!
//! It uses none of the kit's message builders, so that it can witness against them. A session's
//! work changes only under the store's lock, which keeps its updates in order.

mod directives;
mod fixtures;
mod peer;
mod prompt;
mod sessions;
mod work;

use std::sync::Arc;

use agent_client_protocol::v1::schema::SessionId;
use agent_client_protocol::{Error, Responder, Result, UntypedMessage};
use serde::Deserialize;
use serde_json::json;

pub(super) use self::peer::Peer;
pub(super) use self::work::Work;
use crate::message::{invalid, parse};

/// The table of methods, for a connection that has chosen v2.
pub(super) struct Router {
    peer: Arc<Peer>,
    last_extension_notification: Option<Arc<str>>,
}

/// The params of a method that needs only a session.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    session_id: SessionId,
}

impl Router {
    pub fn new(peer: Peer) -> Self {
        Self { peer: Arc::new(peer), last_extension_notification: None }
    }

    pub fn request(&self, request: UntypedMessage, responder: Responder) -> Result<()> {
        let UntypedMessage { method, params } = request;
        let params = if params.is_null() { json!({}) } else { params };
        let (agent, extension) = (&self.peer.agent, &interop_contract::fixtures().ext);
        let result = match method.as_str() {
            "session/prompt" => return self.prompt(parse(params)?, responder),
            "session/new" => return self.new_session(parse(params)?, responder),
            "session/resume" => return self.resume(parse(params)?, responder),
            "session/list" => self.list(parse(params)?)?,
            "session/set_config_option" => self.set_config_option(parse(params)?)?,
            "session/close" => {
                let Named { session_id } = parse(params)?;
                if let Ok(session) = agent.store().any(&session_id) {
                    session.close();
                }
                json!({})
            }
            "session/delete" => {
                agent.store().remove(&parse::<Named>(params)?.session_id);
                json!({})
            }
            "tool_call/cancel" | "terminal/cancel" => {
                agent.store().open(&parse::<Named>(params)?.session_id)?;
                return Err(invalid("no item of this session advertises cancel"));
            }
            "auth/login" => peer::login(&params)?,
            "auth/logout" => json!({}),
            _ if method == extension.method => extension.result.clone(),
            _ => return Err(Error::method_not_found()),
        };
        responder.respond(result)
    }

    pub fn notification(&mut self, notification: UntypedMessage) -> Result<()> {
        let UntypedMessage { method, params } = notification;
        if method == "session/cancel" {
            let Named { session_id } = parse(params)?;
            Work::cancel(&mut self.peer.agent.store().any(&session_id)?.work);
        } else if method.starts_with('_') {
            self.last_extension_notification = Some(method.into());
        }
        Ok(())
    }
}
