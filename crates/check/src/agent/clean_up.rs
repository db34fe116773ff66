//! Puts back what the cases have changed in the agent, where a crash or an interruption kept them
//! from doing that themselves.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use interop_engine::Stop;
use interop_protocol::{Capability, method};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::client::Client;
use super::context::Context;
use crate::lock;

/// Within what an interruption leaves.
const LIMIT: Duration = Duration::from_secs(15);

/// What the agent may keep of the check.
#[derive(Debug, Default)]
pub(super) struct Changes {
    sessions: Mutex<BTreeSet<String>>,
    /// The method and parameters that put a setting back, in any session.
    settings: Mutex<Vec<(&'static str, Value)>>,
}

impl Changes {
    pub fn made(&self, session: &str) {
        lock(&self.sessions).insert(session.to_owned());
    }

    pub fn deleted(&self, session: &str) {
        lock(&self.sessions).remove(session);
    }

    /// Notes how to put back a setting that is about to be changed.
    pub fn changing(&self, method: &'static str, params: &Value) {
        let mut settings = lock(&self.settings);
        // A case that is played again may find the value that its first play has left.
        if !settings
            .iter()
            .any(|(its, open)| *its == method && open["configId"] == params["configId"])
        {
            settings.push((method, params.clone()));
        }
    }

    pub fn restored(&self, params: &Value) {
        lock(&self.settings).retain(|(_, open)| open != params);
    }
}

/// Does what is left to do. The error says what may stay.
pub(super) async fn run(cx: &Context) -> Result<(), String> {
    let Changes { sessions, settings } = &cx.subject.changes;
    let deletes = cx.subject.offers(Capability::Delete);
    let was_interrupted = cx.subject.options.interrupt.code().is_some();
    if !lock(settings).is_empty() || deletes && (was_interrupted || !lock(sessions).is_empty()) {
        // What does not work shows in what is left.
        let _ =
            timeout(LIMIT, async { undo(&cx.client().await?, deletes && was_interrupted).await })
                .await;
    }
    let left = lock(settings).iter().map(|(_, params)| params.to_string()).collect::<Vec<_>>();
    match (&left[..], lock(sessions).len()) {
        ([], 0) => Ok(()),
        ([], _) if !deletes => Ok(()),
        ([], count) => Err(format!("the agent may still have {count} of the check's sessions")),
        _ => Err(format!("a setting could not be put back; it was {}", left.join(" and "))),
    }
}

async fn undo(client: &Client, lists: bool) -> Result<(), Stop> {
    let changes = &client.subject.changes;
    let settings = lock(&changes.settings).clone();
    for (method, params) in settings {
        client.peer.call(method, client.session().await?.params(params.clone())).await?;
        changes.restored(&params);
    }
    // A session whose result never reached us is known only by its folder.
    if lists && client.subject.offers(Capability::List) {
        let (page, workspace) =
            (client.peer.call(method::LIST, json!({})).await?, client.subject.workspace());
        let listed = page["result"]["sessions"].as_array().into_iter().flatten();
        let ours = listed.filter(|it| {
            it["cwd"].as_str().is_some_and(|cwd| Path::new(cwd).starts_with(&workspace))
        });
        ours.filter_map(|it| it["sessionId"].as_str()).for_each(|id| changes.made(id));
    }
    client.tidy().await;
    let sessions = lock(&changes.sessions).clone();
    for id in sessions.iter().filter(|_| client.subject.offers(Capability::Delete)) {
        client.delete_session(id).await?;
    }
    Ok(())
}
