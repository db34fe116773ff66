//! A plugin serves every method that it advertises.

use std::sync::Arc;

use interop_engine::{CaseResult, RpcError, Stop};
use interop_mock_model::Scripts;
use interop_report::counted;
use serde_json::json;

use super::{Subject, subject};
use crate::Kind;
use crate::plugin::Plugin;

pub(super) const ID: &str = "advertised-methods";

/// What the plugin sends, and some list among their methods.
const NOTIFICATIONS: &str = "agent/output agent/thinking agent/toolCall agent/toolResult \
    agent/error subject/changed trigger/event log_storage/event log/entry";

pub(super) async fn methods(subject: Arc<Subject>) -> CaseResult {
    let kinds = subject.known_kinds();
    subject.visit(ID, Scripts::USUAL, |plugin| call_each(plugin, kinds)).await
}

/// The params are empty, so a method that would change something has nothing to work on. Any
/// answer will do, but that there is no such method.
async fn call_each(plugin: Arc<Plugin>, kinds: Vec<Kind>) -> CaseResult {
    plugin.initialized().await?;
    let mut others: Vec<_> =
        kinds.into_iter().flat_map(|kind| with_own_case(&plugin, kind)).collect();
    others.extend(NOTIFICATIONS.split(' ').chain(["health/check"]).map(str::to_owned));
    // Flags such as `$harness/oai-style` and `subject_kind:task` share the list.
    let is_method = |name: &&str| name.contains('/') && !name.contains(['$', ':', '*']);
    let methods = plugin.advertised("methods").filter(is_method);
    let methods: Vec<_> = methods.filter(|name| !others.iter().any(|it| it == name)).collect();
    let mut unserved = Vec::new();
    for method in &methods {
        let answer = plugin.peer.call(method, json!({})).await?;
        if answer.error_code() == Some(RpcError::METHOD_NOT_FOUND) {
            unserved.push((*method, answer));
        }
    }
    let names: Vec<_> = unserved.iter().map(|(method, _)| *method).collect();
    match unserved.first() {
        Some((_, answer)) => {
            let detail = format!("it advertises {}, but has no such method", names.join(", "));
            Err(Stop::wrong(detail).showing(answer).at("error"))
        }
        None if methods.is_empty() => Ok("its methods all have cases of their own".to_owned()),
        None => Ok(format!(
            "it serves the {} with no case of their own",
            counted(methods.len(), "method")
        )),
    }
}

/// The methods that another case calls, and fails without.
fn with_own_case(plugin: &Plugin, kind: Kind) -> Vec<String> {
    let names = match kind {
        Kind::Subject => {
            let verbs = ["list", "schema", "create"].into_iter();
            return verbs.filter_map(|verb| subject::method(plugin, verb).ok()).collect();
        }
        Kind::Provider => "agent/run agent/resume",
        Kind::Transport => "transport/start transport/shutdown transport/schema",
        Kind::Trigger => "trigger/watch trigger/schema",
        Kind::LogStorage => {
            "log_storage/store log_storage/query log_storage/tail log_storage/schema"
        }
        Kind::Queue => "queue/enqueue",
        Kind::MemoryStore => "memory/put",
        Kind::DurableStore => "durable/begin_workflow_run",
        Kind::Notifier => "notifier/schema",
    };
    names.split(' ').map(str::to_owned).collect()
}
