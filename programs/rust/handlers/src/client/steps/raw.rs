//! `--mode raw`: the raw driver answers badly, and the client must neither hang nor crash.

use super::Stage;
use crate::client::failure::{Verdict, refused};

pub const RAW_STEPS: [&str; 4] =
    ["raw.error-no-message", "raw.null-id-response", "raw.unknown-update", "raw.null-result"];

pub async fn error_without_message(stage: &Stage<'_>) -> Verdict {
    let detail = refused(stage.session().await?.prompt(&stage.prompt).await)?;
    survived(stage, detail).await
}

pub async fn null_id_response(stage: &Stage<'_>) -> Verdict {
    let detail = stage.session().await?.turn(&stage.prompt).await?;
    survived(stage, detail).await
}

pub async fn null_result(stage: &Stage<'_>) -> Verdict {
    let ending = stage.session().await?.prompt(&stage.prompt).await;
    let detail = ending.map_or_else(|failure| failure.to_string(), |_| "a result".into());
    survived(stage, detail).await
}

async fn survived(stage: &Stage<'_>, detail: String) -> Verdict {
    stage.session().await?;
    Ok(format!("{detail}; the connection lives"))
}
