//! The methods that create, reopen, list and end sessions.

use std::path::PathBuf;
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    CancelNotification, CloseSessionRequest, CloseSessionResponse, DeleteSessionRequest,
    DeleteSessionResponse, ForkSessionRequest, ForkSessionResponse, ListSessionsRequest,
    ListSessionsResponse, LoadSessionRequest, LoadSessionResponse, McpServer, NewSessionRequest,
    NewSessionResponse, ResumeSessionRequest, ResumeSessionResponse, SessionId, SessionInfo,
};
use agent_client_protocol::{Client, ConnectionTo, JsonRpcResponse, Responder, Result};

use super::directives::replay;
use super::router::Router;
use super::settings::Settings;
use super::store::{Session, Store};
use super::turn::Interrupt;
use super::{assert_step, mcp};
use crate::message::invalid;

pub(super) const PAGE_SIZE: usize = 100;

/// Linux's `PATH_MAX`.
const MAX_CWD_BYTES: usize = 4096;

impl Router {
    pub fn new_session(
        &self,
        request: NewSessionRequest,
        responder: Responder<NewSessionResponse>,
        cx: &ConnectionTo<Client>,
    ) -> Result<()> {
        let mut store = self.agent.store();
        let session = store.create(checked(request.cwd)?, Settings::default());
        let response = NewSessionResponse::new(session.id.clone())
            .modes(session.settings.modes())
            .config_options(session.settings.options(self.client.takes_boolean_options()));
        self.activate(session, &request.mcp_servers, response, responder, cx)
    }

    pub fn load(
        &self,
        request: LoadSessionRequest,
        responder: Responder<LoadSessionResponse>,
        cx: &ConnectionTo<Client>,
    ) -> Result<()> {
        let mut store = self.agent.store();
        let session = reopen(&mut store, &request.session_id, request.cwd)?;
        for prompt in &session.history {
            replay(cx, &session.id, serde_json::from_str(&prompt.blocks)?, prompt.said.as_deref())?;
        }
        let response = LoadSessionResponse::new()
            .modes(session.settings.modes())
            .config_options(session.settings.options(self.client.takes_boolean_options()));
        self.activate(session, &request.mcp_servers, response, responder, cx)
    }

    pub fn resume(
        &self,
        request: ResumeSessionRequest,
        responder: Responder<ResumeSessionResponse>,
        cx: &ConnectionTo<Client>,
    ) -> Result<()> {
        let mut store = self.agent.store();
        let session = reopen(&mut store, &request.session_id, request.cwd)?;
        let response = ResumeSessionResponse::new()
            .modes(session.settings.modes())
            .config_options(session.settings.options(self.client.takes_boolean_options()));
        self.activate(session, &request.mcp_servers, response, responder, cx)
    }

    pub fn fork(
        &self,
        request: ForkSessionRequest,
        responder: Responder<ForkSessionResponse>,
        cx: &ConnectionTo<Client>,
    ) -> Result<()> {
        let mut store = self.agent.store();
        let parent = store.any(&request.session_id)?;
        let (settings, history) = (parent.settings.clone(), parent.history.clone());
        let id = store.create(checked(request.cwd)?, settings).id.clone();
        for prompt in history {
            store.remember(&id, prompt.blocks, None, prompt.said);
        }
        let session = store.any(&id)?;
        let response = ForkSessionResponse::new(id)
            .modes(session.settings.modes())
            .config_options(session.settings.options(self.client.takes_boolean_options()));
        self.activate(session, &request.mcp_servers, response, responder, cx)
    }

    /// Starts the session's MCP servers, and responds once they have been greeted.
    fn activate<R: JsonRpcResponse>(
        &self,
        session: &mut Session,
        servers: &[McpServer],
        response: R,
        responder: Responder<R>,
        cx: &ConnectionTo<Client>,
    ) -> Result<()> {
        if servers.is_empty() || !self.agent.starts_mcp_servers {
            session.mcp_servers.clear();
            return responder.respond(response);
        }
        let (trees, greeted) = mcp::start(servers, &session.cwd, self.agent.language);
        session.mcp_servers = trees;
        let response = response.into_json(responder.method());
        self.tasks.spawn(cx, responder.erase_to_json(), async move {
            greeted.await;
            response
        })
    }

    pub fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let store = self.agent.store();
        let sessions = store.after(request.cursor.as_deref());
        let mut sessions = sessions
            .ok_or_else(|| invalid("unknown cursor"))?
            .filter(|session| request.cwd.as_ref().is_none_or(|cwd| *cwd == session.cwd))
            .map(|session| SessionInfo::new(session.id.clone(), &session.cwd));
        let page: Vec<_> = sessions.by_ref().take(PAGE_SIZE).collect();
        let cursor = sessions.next().and(page.last()).map(|last| last.session_id.to_string());
        Ok(ListSessionsResponse::new(page).next_cursor(cursor))
    }

    /// Closing what is closed or unknown succeeds, so that a client can always clean up.
    pub fn close(&self, request: CloseSessionRequest) -> CloseSessionResponse {
        if let Ok(session) = self.agent.store().any(&request.session_id) {
            session.close();
        }
        CloseSessionResponse::new()
    }

    pub fn delete(&self, request: DeleteSessionRequest) -> DeleteSessionResponse {
        self.agent.store().remove(&request.session_id);
        DeleteSessionResponse::new()
    }

    pub fn cancel(&self, notification: &CancelNotification) {
        if let Ok(session) = self.agent.store().any(&notification.session_id) {
            session.turns.interrupt(Interrupt::Cancel);
        }
    }
}

impl Session {
    /// Stops whatever runs in it, in either version.
    pub fn close(&mut self) {
        self.closed = true;
        self.mcp_servers.clear();
        let had_work = self.work.take().is_some();
        if self.turns.interrupt(Interrupt::Close) || had_work {
            assert_step("session.close", Instant::now(), true, "", "cancelled the running turn");
        }
    }
}

pub(super) fn reopen<'a>(
    store: &'a mut Store,
    id: &SessionId,
    cwd: PathBuf,
) -> Result<&'a mut Session> {
    let session = store.any(id)?;
    session.cwd = checked(cwd)?;
    session.closed = false;
    Ok(session)
}

pub(super) fn checked(cwd: PathBuf) -> Result<PathBuf> {
    if cwd.is_absolute() && cwd.as_os_str().len() <= MAX_CWD_BYTES {
        return Ok(cwd);
    }
    Err(invalid(&format!("cwd must be an absolute path of at most {MAX_CWD_BYTES} bytes")))
}
