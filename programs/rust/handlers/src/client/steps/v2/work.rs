//! The states of work, and its cancellation.

use super::session::{state, states};
use super::{Stage, session, turn};
use crate::client::failure::{PROMPTLY, Verdict, same, within};
use crate::client::inbox::kind_of;

pub async fn running(stage: &Stage<'_>) -> Verdict {
    let session = turn(stage).await?;
    let in_order = session.common.expect(|updates| {
        let events = updates.iter().filter_map(|update| {
            state(update).or((kind_of(update) == "agent_message_chunk").then_some("chunks"))
        });
        let mut events: Vec<_> = events.skip_while(|event| *event == "idle").collect();
        events.dedup();
        same("the order", ["running", "chunks", "idle"], events)
    });
    in_order.await
}

pub async fn requires_action(stage: &Stage<'_>) -> Verdict {
    let session = session(stage).await?;
    session.asking(&stage.prompt).await?;
    let waiting =
        session.common.expect(|all| same("the state", "requires_action", states(all).last()));
    waiting.await?;
    session.answer();
    session.stops_with("end_turn").await?;
    let went_on = session.common.expect(|updates| {
        let mut states = states(updates);
        states.dedup();
        let since = states.into_iter().skip_while(|state| *state != "requires_action");
        same("the states", ["requires_action", "running", "idle"], Vec::from_iter(since))
    });
    went_on.await
}

pub async fn cancel(stage: &Stage<'_>) -> Verdict {
    let session = session(stage).await?;
    session.ticking().await?;
    session.common.cancel();
    within(PROMPTLY, "the cancelled turn", session.stops_with("cancelled")).await
}

pub async fn permission_cancelled(stage: &Stage<'_>) -> Verdict {
    let session = session(stage).await?;
    session.asking(&stage.prompt).await?;
    session.common.cancel();
    session.answer();
    within(PROMPTLY, "the cancelled turn", session.stops_with("cancelled")).await
}

pub async fn permission_withdrawn(stage: &Stage<'_>) -> Verdict {
    let (session, awaited) = (session(stage).await?, "$/cancel_request");
    session.asking(&stage.prompt).await?;
    session.common.cancel();
    let withdrawn = stage.agent.until(awaited, |inbox| (inbox.withdrawn > 0).then_some(()));
    within(PROMPTLY, awaited, withdrawn).await?;
    within(PROMPTLY, "the cancelled turn", session.stops_with("cancelled")).await
}
