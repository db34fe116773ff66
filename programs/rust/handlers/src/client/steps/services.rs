//! The agent calls the client: permissions, files and elicitation.

use std::fs;

use agent_client_protocol::v1::schema::StopReason;
use interop_contract::fixtures;
use serde_json::Value;

use super::Stage;
use super::update::covers;
use crate::client::failure::{Failure, PROMPTLY, Verdict, require, same, within};
use crate::client::session::stops_with;

pub async fn permission_selected(stage: &Stage<'_>) -> Verdict {
    let detail = stage.says("permission: selected allow").await?;
    let inbox = stage.agent.inbox.borrow();
    same("a count of permission requests of", 1, inbox.permission_requests.len())?;
    Ok(detail)
}

pub async fn permission_cancelled(stage: &Stage<'_>) -> Verdict {
    let session = stage.session().await?;
    stage.agent.inbox.send_modify(|inbox| inbox.cancel_on_permission_request = true);
    let mut turn = session.prompt(&stage.prompt);
    let mut inbox = stage.agent.inbox.subscribe();
    tokio::select! {
        biased;
        _ = inbox.wait_for(|inbox| !inbox.permission_requests.is_empty()) => {}
        early = &mut turn => return Err(Failure::mismatch("a permission request", early?)),
    }
    within(PROMPTLY, "the cancelled turn", stops_with(StopReason::Cancelled, turn)).await
}

pub async fn write(stage: &Stage<'_>) -> Verdict {
    stage.says("fs write ok").await?;
    same(
        "the content",
        "interop write",
        fs::read_to_string(stage.host.dir.join("fs-write.txt")).ok(),
    )
}

pub async fn read(stage: &Stage<'_>) -> Verdict {
    provide_file(stage)?;
    stage.says(&fixtures().fs_read_content).await
}

pub async fn read_range(stage: &Stage<'_>) -> Verdict {
    provide_file(stage)?;
    says_such(stage, "the chunk \"line2\"", |chunk| chunk.trim() == "line2").await
}

pub async fn read_missing(stage: &Stage<'_>) -> Verdict {
    let wanted = "a chunk that starts with \"fs read error\"";
    says_such(stage, wanted, |chunk| chunk.starts_with("fs read error")).await
}

pub async fn form(stage: &Stage<'_>) -> Verdict {
    let (prefix, content) = ("elicit: accept ", &fixtures().elicitation.form_answer["content"]);
    says_such(stage, &format!("the chunk {prefix}{content}"), |chunk| {
        let echoed = chunk.strip_prefix(prefix).and_then(|json| serde_json::from_str(json).ok());
        echoed.as_ref() == Some(content)
    })
    .await
}

pub async fn url_completed(stage: &Stage<'_>) -> Verdict {
    let wanted = serde_json::json!({"elicitationId": fixtures().elicitation.url["elicitationId"]});
    notifies(stage, "elicitation/complete", &wanted).await
}

/// Plays the step's prompt, which must bring this notification.
pub async fn notifies(stage: &Stage<'_>, method: &str, params: &Value) -> Verdict {
    stage.turn().await?;
    notified(stage, method, params).await
}

pub async fn notified(stage: &Stage<'_>, method: &str, params: &Value) -> Verdict {
    let arrived = stage.agent.expect(|inbox| {
        let mut all = inbox.notifications.iter();
        let holds = all.any(|one| one.method == method && covers(&one.params, params));
        require(holds, format!("the notification {method} {params}"), &inbox.notifications)
    });
    arrived.await
}

fn provide_file(stage: &Stage) -> std::io::Result<()> {
    fs::write(stage.host.dir.join("fs-read.txt"), &fixtures().fs_read_content)
}

async fn says_such(stage: &Stage<'_>, wanted: &str, is_wanted: impl Fn(&str) -> bool) -> Verdict {
    stage.turn().await?.expect_chunks(wanted, |all| all.iter().any(|one| is_wanted(one))).await
}
