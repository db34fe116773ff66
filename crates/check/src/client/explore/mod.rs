//! `explore client`: what an agent may send in a turn, in any order and at any pace.
//!
//! An action is used only if the client has passed the case that tries it alone, so a finding of a
//! walk is one of order or timing.

mod actions;
mod services;
mod walker;

use std::sync::Arc;

use interop_engine::Stop;
use interop_report::Run;

use self::actions::ClientWalker;
pub(super) use self::actions::is_control;
use super::ClientCheck;
use super::greeting::Greeting;
use super::start::hold_turn;
use super::subject::ClientUnderTest;
use super::sweep::long_answer;
use crate::explore::{self, Exploration, Searched};
use crate::trial::Trial;
use crate::{CheckError, Options};

/// Searches for faults of a client as `acp-run explore client` does, with one run for each version.
pub async fn explore_client(
    client: &ClientCheck,
    exploration: &Exploration,
    options: &Options,
) -> Result<Vec<Run>, CheckError> {
    if client.manual.is_some() || client.slow {
        return Err(CheckError::Usage("--manual and --slow belong to `check`".to_owned()));
    }
    let (exploration, options) = exploration.settled(options)?;
    super::runs(client, &options, false, Some(&exploration)).await
}

pub(super) async fn search(
    trial: Trial,
    subject: &Arc<ClientUnderTest>,
    exploration: &Exploration,
) -> Result<Run, CheckError> {
    let searched = match subject.fence.get() {
        Some(_) => {
            let prints_all = trial.unless_interrupted(Box::pin(prints_long_answers(subject))).await
                == Some(Ok(()));
            explore::search(
                &trial,
                &ClientWalker::new(subject, &trial, prints_all),
                exploration,
                None,
            )
            .await?
        }
        None => Searched::default(),
    };
    searched.finish(trial, exploration)
}

/// A client may print only the start of a long answer.
async fn prints_long_answers(subject: &Arc<ClientUnderTest>) -> Result<(), Stop> {
    let turn = hold_turn(subject, Greeting::Plain, explore::CASE).await?;
    for (method, params) in long_answer(subject.version).calls {
        turn.notify(method, turn.in_session(params)).await?;
    }
    turn.ends_as_usual().await
}
