//! Large messages, in each direction.

use super::Stage;
use crate::client::failure::{Verdict, require};
use crate::client::inbox::chunks;

pub async fn prompt(stage: &Stage<'_>, length: usize) -> Verdict {
    let session = stage.session().await?;
    session.turn(&format!("#len {}", "x".repeat(length))).await?;
    session.expect_chunk(&format!("len={length}")).await
}

pub async fn update(stage: &Stage<'_>, length: usize) -> Verdict {
    let session = stage.turn().await?;
    session
        .expect(|updates| {
            let lengths: Vec<_> =
                chunks(updates).iter().map(|chunk| chunk.chars().count()).collect();
            require(lengths == [length], format!("one chunk of {length} characters"), lengths)
        })
        .await
}
