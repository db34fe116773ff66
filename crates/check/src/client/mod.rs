//! Judges a client by playing its agent.
//!
//! The client is started several times. Each [`launch`] lasts until its first prompt is answered,
//! and the [`cases`] probe the client while that [`turn`] is open. A first, plain turn shows how the
//! client behaves when nothing is odd, and the others are compared with it.

mod agent;
mod cases;
mod ending;
mod exceptions;
mod exchange;
mod explore;
mod fence;
mod greeting;
mod history;
mod lane;
mod launch;
mod listener;
mod manual;
mod person;
mod process;
mod settings;
mod start;
mod subject;
mod sweep;
mod target;
mod turn;

use std::sync::Arc;

use futures::future::join_all;
use interop_engine::{Stop, StopKind};
use interop_protocol::Version;
use interop_report::{Progress, Run};
use interop_transcript::Side;

pub use self::explore::explore_client;
use self::lane::{ClientCase, Context, Lane};
use self::launch::LaunchFailure;
use self::person::Person;
pub use self::settings::ClientCheck;
use self::subject::ClientUnderTest;
use self::target::Target;
use crate::trial::{OwnResults, Trial};
use crate::versions::{self, Attempt};
use crate::{CheckError, Exploration, Options, lock};

/// Judges a client: in version 1, unless the options name another or the client speaks only version 2.
/// What the client does wrong is in the results; an error is about the settings.
pub async fn check_client(client: &ClientCheck, options: &Options) -> Result<Run, CheckError> {
    runs(client, options, false, None).await.map(versions::decisive)
}

/// Judges a client as `acp-run check client` does, with one run for each version.
pub async fn check_client_versions(
    client: &ClientCheck,
    options: &Options,
) -> Result<Vec<Run>, CheckError> {
    // A person would have to start the client as often again.
    runs(client, options, client.manual.is_none(), None).await
}

/// With an `exploration`, only the cases that its walks build on are played, and then those.
async fn runs(
    client: &ClientCheck,
    options: &Options,
    adds_unasked: bool,
    exploration: Option<&Exploration>,
) -> Result<Vec<Run>, CheckError> {
    let attempt = async |version: Version, options: &Options, _| {
        let target = Target::new(client)?;
        let trial = Trial::begin(
            options,
            Side::Client,
            version,
            target::invocation(client, options),
            OwnResults::new(
                Vec::new(),
                exploration.iter().filter_map(|it| it.replay.clone()).collect(),
            ),
        )?;
        let subject = Arc::new(ClientUnderTest::new(
            version,
            target,
            client,
            options,
            trial.recorder.clone(),
        ));
        let run = Box::pin(run(trial, &subject, client, options, exploration)).await;
        subject.stop_kept().await;
        let run = run?;
        let (asked, own) = (subject.asked.get().copied(), u64::from(version.number()));
        let speaks_later = asked.is_some_and(|asked| asked > own);
        let is_refused = asked.is_some_and(|asked| asked != own) && subject.usual().is_none();
        Ok(Attempt { run, is_refused, speaks_later })
    };
    versions::each(options, adds_unasked, attempt).await
}

async fn run(
    mut trial: Trial,
    subject: &Arc<ClientUnderTest>,
    client: &ClientCheck,
    options: &Options,
    exploration: Option<&Exploration>,
) -> Result<Run, CheckError> {
    let mut lanes = select(&mut trial, client, exploration.is_some())?;
    let mut titles = Vec::new();
    if let Some(person) = &subject.person {
        trial.progress = Progress::hidden();
        let cases = lanes.into_iter().flatten().collect();
        (titles, lanes) =
            manual::steps(&mut trial, cases, !options.only.is_empty()).into_iter().unzip();
        person.say(
            "Answer dialogs as you like. Ctrl-C ends the check, and reports what it has found.",
        );
        person.begin_step(1, lanes.len() + 1, "A plain turn");
    }

    let opening = Box::pin(start::get_to_know(subject));
    let Some(opened) = trial.unless_interrupted(opening).await else { return trial.finish() };
    if !client.command.is_empty() {
        trial.advise("With --manual, a person can answer dialogs and cancel a turn.");
    }
    match opened {
        Ok(()) => {}
        // A client that seems to say nothing may have said it in a way that the monitor has faulted.
        Err(failure) if failure.stop.kind != StopKind::Wrong && trial.has_findings() => {
            return blocked(trial, &lanes, failure);
        }
        Err(LaunchFailure { broken: Some(rule), stop, last_words }) => {
            return Ok(trial.abandon(rule, stop, &last_words));
        }
        Err(failure) => return blocked(trial, &lanes, failure),
    };
    match &subject.person {
        Some(person) => trial
            .unless_interrupted(Box::pin(by_hand(&trial, subject, person, &titles, &lanes)))
            .await
            .unwrap_or_default(),
        None => side_by_side(&trial, subject, &lanes).await,
    }
    if *lock(&subject.has_served) == Some(false)
        && !subject.shows_text()
        && subject.person.is_none()
    {
        let why = "the client served no request and printed none of the agent's text, so nothing shows that it works";
        let _ = trial.verdicts("set-up").give("prompt.12", Err(Stop::blocked(why)));
    }
    let mut run = match exploration {
        Some(exploration) => Box::pin(explore::search(trial, subject, exploration)).await?,
        None => {
            sweep::coverage(subject).iter().for_each(|line| trial.note(line));
            trial.finish()?
        }
    };
    let (given, taken) = (subject.target.transport, subject.transport());
    let note =
        format!("the client was given a URL for {given}, and used {taken}, which was judged");
    run.notes.extend((taken != given).then_some(note));
    Ok(run)
}

/// Plays the lanes at the same time, and then each doubtful failure again.
async fn side_by_side(trial: &Trial, subject: &Arc<ClientUnderTest>, lanes: &[Vec<ClientCase>]) {
    let Some(mut first_turn) =
        trial.unless_interrupted(Box::pin(start::learn_fence(subject))).await
    else {
        return;
    };
    let count = trial.counter(lanes.iter().flatten().count());
    let each: Vec<_> =
        lanes.iter().map(|cases| (Lane::new(subject, first_turn.take()), cases)).collect();
    let running = join_all(each.into_iter().map(|(lane, cases)| {
        let count = &count;
        async move {
            let _job = subject.jobs.admit(1).await;
            for case in cases {
                play(trial, &lane, case).await;
                count();
            }
            lane.close().await;
        }
    }));
    trial.unless_interrupted(running).await;

    let play_alone = async |case| {
        // A method that got no answer in company gets another chance.
        lock(&subject.unanswered).clear();
        let lane = Lane::new(subject, None);
        play(trial, &lane, case).await;
        trial.unless_interrupted(lane.close()).await;
    };
    let proven = lock(&subject.proven).clone();
    trial
        .confirm(lanes.iter().flatten().filter(|case| !proven.contains(case.id())), play_alone)
        .await;
}

/// Plays one step after another. A person starts one client at a time, so nothing is played again.
async fn by_hand(
    trial: &Trial,
    subject: &Arc<ClientUnderTest>,
    person: &Person,
    titles: &[String],
    steps: &[Vec<ClientCase>],
) {
    person.tell(trial.findings_so_far());
    for (index, (title, cases)) in titles.iter().zip(steps).enumerate() {
        person.begin_step(index + 2, steps.len() + 1, title);
        let lane =
            Lane::new(subject, if index == 0 { start::learn_fence(subject).await } else { None });
        for case in cases {
            play(trial, &lane, case).await;
            person.tell(trial.findings_so_far());
        }
        lane.close().await;
    }
    person.say("");
}

async fn play(trial: &Trial, lane: &Arc<Lane>, case: &ClientCase) {
    trial.run_one(case, |verdicts| Context { lane: Arc::clone(lane), verdicts }).await;
}

/// The id of each case of the client check, with the ids of the rules that it provokes.
pub fn client_cases() -> Vec<(String, Vec<&'static str>)> {
    let rules = |case: &ClientCase| case.rules.iter().map(|rule| rule.id).collect();
    cases::lanes().iter().flatten().map(|case| (case.id().to_owned(), rules(case))).collect()
}

/// The lanes, with only the cases that the options leave.
fn select(
    trial: &mut Trial,
    client: &ClientCheck,
    explores: bool,
) -> Result<Vec<Vec<ClientCase>>, CheckError> {
    let all =
        cases::lanes().into_iter().flatten().filter(|it| !explores || explore::is_control(it.id()));
    let mut selected = trial.select(all.collect())?;
    for case in selected.extract_if(.., |case| case.id() == cases::SLOW && !client.slow) {
        trial.leave_out(&case, Stop::skipped("needs --slow"));
        trial.note(&format!("{} was left out; --slow adds it", case.id()));
    }
    let mut take = |case: &ClientCase| selected.extract_if(.., |it| it.id() == case.id()).next();
    let mut lanes: Vec<Vec<_>> =
        cases::lanes().iter().map(|lane| lane.iter().filter_map(&mut take).collect()).collect();
    lanes.retain(|lane| !lane.is_empty());
    Ok(lanes)
}

/// The run of a client that shook hands but sent no prompt. What it did send is still judged.
fn blocked(
    mut trial: Trial,
    lanes: &[Vec<ClientCase>],
    failure: LaunchFailure,
) -> Result<Run, CheckError> {
    for case in lanes.iter().flatten() {
        trial.leave_out(case, Stop::blocked(&failure.stop));
    }
    let mut run = trial.finish()?;
    run.notes.extend(failure.last_words.iter().map(|line| format!("client stderr: {line}")));
    Ok(run)
}
