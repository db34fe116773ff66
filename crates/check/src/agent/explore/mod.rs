//! `explore agent`: long conversations over several sessions.

mod actions;
mod sessions;
mod turns;
mod walker;

use std::sync::Arc;

use interop_engine::Stop;
use interop_mock_model::Sandbox;
use interop_protocol::{Version, Versions};
use interop_report::Run;
use interop_transcript::Side;

use self::actions::AgentWalker;
use super::context::{Context, Pool};
use super::subject::{KnownVersions, Subject};
use super::{AgentCheck, CONTACT, contact, leave};
use crate::explore::{self, CASE, Exploration};
use crate::trial::{OwnResults, RuleCase, Trial};
use crate::{CheckError, Options, versions};

/// The rules on which walks give verdicts of their own.
const RULES: &str = "rpc.4 prompt.1 prompt.7 cancel.1 cancel.3 close.1 close.2 load.9 model.9 model.12 \
    moment.1 moment.2 reopen.1 reopen.2 reopen.3 setting.2";

/// Searches for faults of an agent as `acp-run explore agent` does, with one run for each version.
/// `prompts` are further ones for the walks to send.
pub async fn explore_agent(
    agent: &AgentCheck,
    prompts: &[String],
    exploration: &Exploration,
    options: &Options,
) -> Result<Vec<Run>, CheckError> {
    agent.validate().map_err(|usage| CheckError::Usage(usage.to_owned()))?;
    if agent.no_prompts || agent.allow_logout || !agent.scenarios.is_empty() {
        return Err(CheckError::Usage(
            "--no-prompts, --allow-logout and --scenarios belong to `check`".to_owned(),
        ));
    } else if agent.mock_model.is_none()
        && agent.max_prompts.is_none()
        && exploration.replay.is_none()
    {
        let usage = "a search sends prompts for as long as it runs; pass --mock-model auto, which costs nothing, or else --max-prompts N";
        return Err(CheckError::Usage(usage.to_owned()));
    }
    let (exploration, options) = exploration.settled(&agent.limited(options))?;
    let is_only_run = options.protocol != Some(Versions::All);
    let attempt = async |version, options: &Options, _| {
        let run = async |known: &_| {
            Box::pin(run(version, agent, prompts, &exploration, options, known)).await
        };
        KnownVersions::attempt(is_only_run, run).await
    };
    versions::each(&options, false, attempt).await
}

async fn run(
    version: Version,
    agent: &AgentCheck,
    prompts: &[String],
    exploration: &Exploration,
    options: &Options,
    known: &Arc<KnownVersions>,
) -> Result<Run, CheckError> {
    let mut invocation = agent.invocation();
    invocation.flags.extend(prompts.iter().map(|it| format!("--extra-prompt={it}")));
    let own = OwnResults::new(Vec::new(), exploration.replay.iter().cloned().collect());
    let mut trial = Trial::begin(options, Side::Agent, version, invocation, own)?;
    trial.select(vec![RuleCase::new(CASE, RULES, async |()| Ok(()))])?;
    let mut subject = Subject::new(version, agent, options, &trial.recorder)?;
    subject.versions = Arc::clone(known);
    let (subject, pool) = (Arc::new(subject), Pool::default());
    let cx = Context::new(&subject, &pool, trial.verdicts(CONTACT));
    let first_turn = match trial.unless_interrupted(contact::open(&cx, &trial)).await {
        Some(Err(end)) => return Ok(trial.abandon(end.rule, end.stop, &end.stderr_tail)),
        Some(Ok(())) => trial.unless_interrupted(contact::first_turn(&cx)).await,
        None => None,
    };
    let first_turn = cx.release(first_turn.unwrap_or_else(|| Err(Stop::interrupted()))).await;
    pool.hang_up().await;
    let is_unheard = subject.sandbox.as_ref().map(Sandbox::require_call).and_then(Result::err);
    let searched = match first_turn.err().or(is_unheard.map(Stop::blocked)) {
        Some(stop) => {
            let _ = cx.give("prompt.1", Err(Stop::blocked(format!("no walk can begin: {stop}"))));
            Ok(None)
        }
        None => {
            let left = agent.max_prompts.map(|most| most - 1);
            explore::search(&trial, &AgentWalker::new(&subject, prompts), exploration, left)
                .await
                .map(Some)
        }
    };
    leave(&trial, &subject, &pool).await;
    searched?.unwrap_or_default().finish(trial, exploration)
}
