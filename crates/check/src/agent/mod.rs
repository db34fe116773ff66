//! The check of an agent: we are its client, and provoke each rule while the monitor watches.

mod budget;
mod cases;
mod clean_up;
mod client;
mod contact;
mod context;
mod errand;
mod explore;
mod files;
mod host;
mod launcher;
mod live;
mod outage;
mod recorded;
mod refusal;
mod replay;
mod scenario;
mod settings;
mod subject;
mod terminals;
mod turn;
mod turn_end;

use std::sync::Arc;

use interop_engine::{Stop, StopKind};
use interop_judge::Requirement;
use interop_mock_model::{Sandbox, Server};
use interop_process::GRACE;
use interop_protocol::{Version, Versions};
use interop_report::Run;
use interop_transcript::Side;
use tracing::debug;

pub use self::cases::{CaseSummary, agent_cases};
use self::cases::{Prompts, Table};
use self::context::{Context, Pool};
pub use self::explore::explore_agent;
pub use self::launcher::Launcher;
pub use self::live::{Auth, LiveRun};
pub use self::recorded::replay_to_agent;
use self::scenario::Scenario;
pub use self::scenario::scenario_schema;
pub use self::settings::AgentCheck;
use self::subject::{KnownVersions, Subject};
use crate::trial::{OwnResults, RuleCase, Trial, Verdicts};
use crate::versions;
use crate::{CheckError, Options};

/// An extension request that no agent knows.
const PING: &str = "_acp-run/ping";
/// The case under whose name the first contact is made. Every run begins with it.
const CONTACT: &str = "start";
const CLEAN_UP: &str = "clean-up";
/// No case waits for more turns and answers than this.
const MAX_WAITS: u32 = 20;

/// Judges an agent by every rule that binds it: in version 1, unless the options name another or the
/// agent speaks only version 2. Of several versions, it gives the run with the worst verdict.
pub async fn check_agent(agent: &AgentCheck, options: &Options) -> Result<Run, CheckError> {
    runs(agent, options, false).await.map(versions::decisive)
}

/// Judges an agent as `acp-run check agent` does, with one run for each version.
pub async fn check_agent_versions(
    agent: &AgentCheck,
    options: &Options,
) -> Result<Vec<Run>, CheckError> {
    runs(agent, options, true).await
}

async fn runs(
    agent: &AgentCheck,
    options: &Options,
    adds_unasked: bool,
) -> Result<Vec<Run>, CheckError> {
    agent.validate().map_err(|usage| CheckError::Usage(usage.to_owned()))?;
    let scenarios = Scenario::read_all(&agent.scenarios)?;
    let is_only_run = options.protocol != Some(Versions::All);
    let attempt = async |version, options: &Options, is_unasked: bool| {
        // A run that nobody asked for costs no money and ends no login.
        let no_prompts = agent.no_prompts || is_unasked && agent.mock_model.is_none();
        let agent = AgentCheck {
            no_prompts,
            allow_logout: agent.allow_logout && !is_unasked,
            ..agent.clone()
        };
        KnownVersions::attempt(is_only_run && !is_unasked, async |known| {
            run(version, &agent, options, &scenarios, known).await
        })
        .await
    };
    versions::each(&agent.limited(options), adds_unasked, attempt).await
}

async fn run(
    version: Version,
    agent: &AgentCheck,
    options: &Options,
    scenarios: &[Arc<Scenario>],
    known: &Arc<KnownVersions>,
) -> Result<Run, CheckError> {
    let own = OwnResults::new(scenarios.iter().map(|it| it.id.clone()).collect(), agent.files());
    let mut trial = Trial::begin(options, Side::Agent, version, agent.invocation(), own)?;
    // With one job, the agent may not be able to run twice.
    let mut table = Table::new(agent.mock_model.is_some() && options.jobs.get() > 1);
    scenarios.iter().for_each(|scenario| scenario.add_to(&mut table));
    let Table { cases, prompts, apart, .. } = table;
    let mut cases = trial.select(cases)?;
    let mut subject = Subject::new(version, agent, options, &trial.recorder)?;
    subject.versions = Arc::clone(known);
    let subject = Arc::new(subject);
    let pool = Pool::default();
    let needs_home = cases.iter().any(|case| apart.contains(case.id()));
    let sandbox = subject.sandbox.as_ref().filter(|_| needs_home);
    let pool_apart = Pool::with_home(sandbox.map(Sandbox::second_home).transpose()?);
    let context = |verdicts: Verdicts| {
        let pool = if apart.contains(verdicts.case()) { &pool_apart } else { &pool };
        Context::new(&subject, pool, verdicts)
    };

    let cx = context(trial.verdicts(CONTACT));
    match trial.unless_interrupted(contact::open(&cx, &trial)).await {
        Some(Err(end)) => return Ok(trial.abandon(end.rule, end.stop, &end.stderr_tail)),
        Some(Ok(())) => {}
        None => return conclude(trial, &subject, &pool).await,
    }
    trial.advise(match (agent.no_prompts, &subject.sandbox, &agent.url) {
        (true, None, None) if version != Version::V1 => {
            "--mock-model or --protocol tests turns, unless --no-prompts is given."
        }
        (true, ..) => "Leave out --no-prompts to test turns.",
        (_, None, None) => "--mock-model makes the model do what the cases need.",
        _ => "",
    });
    if subject.sandbox.is_none()
        && agent.url.is_none()
        && !agent.no_prompts
        && options.only.is_empty()
    {
        let more =
            Requirement::of(version).iter().filter(|it| it.needs_model && subject.is_bound_by(it));
        trial.note(&format!(
            "--mock-model auto would test {} more rules, with no key",
            more.count()
        ));
    }
    let _ = cx.release(Ok(())).await;
    cases.retain(|case| match scenarios.iter().find(|scenario| scenario.id == case.id()) {
        Some(scenario) => {
            scenario.obstacle(&subject).map(|why| trial.leave_out(case, why)).is_none()
        }
        None => {
            let applies = case.rules.iter().any(|rule| subject.is_bound_by(rule));
            if !applies {
                debug!("{} is skipped: none of its rules binds this agent", case.id());
            }
            applies
        }
    });

    if subject.sandbox.is_none() && !agent.no_prompts {
        budget::apply(&subject, &mut trial, &mut cases, &prompts);
    }
    let prompts_of = |case: &RuleCase<Context>| prompts[case.id()];
    let most: usize = cases.iter().map(|case| prompts_of(case).most()).sum();
    let no_turns = match subject.no_sessions.get() {
        Some((stop, _)) => Some(stop.clone()),
        None if agent.no_prompts || most == 0 && subject.sandbox.is_none() => {
            Some(Stop::unexercised("no prompts were sent"))
        }
        None => {
            if subject.sandbox.is_none() {
                let most = most + 1;
                trial.say(&format!("Sending up to {most} prompts, and more only to confirm a failure; --no-prompts sends none."));
            }
            let Some(ending) = trial.unless_interrupted(contact::first_turn(&cx)).await else {
                return conclude(trial, &subject, &pool).await;
            };
            let ending = cx.release(ending).await;
            if let Some(Err(never)) = subject.sandbox.as_ref().map(Sandbox::require_call) {
                pool.hang_up().await;
                let turn = ending.err().map(|stop| stop.detail);
                let why = [never.to_string()].into_iter().chain(turn).collect::<Vec<_>>();
                return Ok(trial.abandon("prompt.1", Stop::blocked(why.join("; ")), &[]));
            }
            ending.err().filter(|_| !cx.may_prompt())
        }
    };
    if let Some(why) = no_turns {
        let why = if why.kind == StopKind::Blocked { why } else { Stop::unexercised(why) };
        for case in cases.extract_if(.., |case| matches!(prompts_of(case), Prompts::Needs(_))) {
            trial.leave_out(&case, why.clone());
        }
        if why.kind == StopKind::Blocked {
            let _ = trial.verdicts(CONTACT).give("prompt.1", Err(why));
        }
    }
    if let Some(found) = subject.model().and_then(Server::tools_found) {
        trial.say(&found);
    }

    let longest_wait = agent.turn_timeout.max(options.timeout).max(options.startup_timeout);
    let limits = scenarios.iter().map(|scenario| scenario.longest(longest_wait));
    trial.run(&cases, limits.fold(longest_wait * MAX_WAITS, Ord::max), context).await;
    cases::note_ignored_cancels(&subject, &trial);
    cases::model::keep_first_stalls(&subject, &trial, &cases);
    let play_alone = async |case| {
        tokio::join!(pool.hang_up(), pool_apart.hang_up());
        trial.run_one(case, context).await;
    };
    trial.confirm(&cases, play_alone).await;
    tokio::join!(pool_apart.hang_up(), leave(&trial, &subject, &pool));
    trial.finish()
}

/// Leaves the agent as it was found, and gives the results.
async fn conclude(trial: Trial, subject: &Arc<Subject>, pool: &Pool) -> Result<Run, CheckError> {
    leave(&trial, subject, pool).await;
    trial.finish()
}

async fn leave(trial: &Trial, subject: &Arc<Subject>, pool: &Pool) {
    trial.progress.set("cleaning up");
    let cx = Context::new(subject, pool, trial.verdicts(CLEAN_UP));
    if let Err(left) = clean_up::run(&cx).await {
        trial.note(&left);
    }
    let _ = cx.release(Ok(())).await;
    pool.hang_up().await;
    subject.daemons.stop(GRACE).await;
}
