//! Plays the client's side of a recording to an agent, while the monitor watches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use interop_engine::{Binding, Bindings, CaseResult, Player, Stop};
use interop_replay::{Conversation, Guard, Remark, RemarkKind, Replay};
use interop_report::{Run, Status};
use interop_timeline::Timeline;
use interop_transcript::{Event, Side};

use super::{AgentCheck, Launcher};
use crate::trial::{OwnResults, RuleCase, Trial};
use crate::{CheckError, Options, lock};

/// The id of the result that says whether the agent kept to the recording.
const RESULT: &str = "replay";
/// No more remarks than this are kept.
const MAX_REMARKS: usize = 20;

/// Replays each connection of the recording in `file`, one after another, and judges the agent.
/// An agent that hangs or dies fails. One that departs from the recording gets a warning.
pub async fn replay_to_agent(
    agent: &AgentCheck,
    file: &Path,
    replay: &Replay,
    options: &Options,
) -> Result<Run, CheckError> {
    let mut conversations = replay.source.read(file).map_err(CheckError::Usage)?;
    conversations.retain(|it| it.has_side(Side::Client));
    let unfit = |why: &str| CheckError::Usage(format!("{}: {why}", file.display()));
    let wanted =
        |it: &&Conversation| options.protocol.is_none_or(|versions| versions.includes(it.version));
    let version = match conversations.iter().filter(wanted).min_by_key(|it| !it.has_prompt()) {
        Some(first) => first.version,
        None if conversations.is_empty() => return Err(unfit("it has no message of the client")),
        None => return Err(unfit("it is in another version than --protocol names")),
    };
    conversations.retain(|it| it.version == version);
    if let Some(id) = &agent.auth_method {
        conversations.iter_mut().for_each(|it| it.log_in(id));
    }
    let scratch = replay.scratch().map_err(CheckError::Usage)?;
    let mut invocation = agent.invocation();
    invocation.flags.extend(replay.flags());
    let own = OwnResults::new(vec![RESULT.to_owned()], vec![file.to_owned()]);
    let mut trial = Trial::begin(options, Side::Agent, version, invocation, own)?;
    let timeline = Arc::<Mutex<Timeline>>::default();
    let noted = Arc::clone(&timeline);
    let recorder = trial.recorder.clone().and(move |it: &Event| drop(lock(&noted).describe(it)));
    let launcher = Launcher::new(version, agent, options, &recorder)?;
    let is_trusted = replay.source.trust;
    let play =
        Arc::new(Play { launcher, conversations, scratch, is_trusted, remarks: Mutex::default() });
    let purpose = "The agent answers the recorded client as the recorded agent did.".to_owned();
    let case =
        RuleCase::with_own_result(RESULT, Some(purpose), async |play: Arc<Play>| play.all().await);
    trial.progress.set("replaying");
    for case in trial.select(vec![case])? {
        trial.run_one(&case, |_| Arc::clone(&play)).await;
    }
    play.launcher.stop().await;

    let remarks = std::mem::take(&mut *lock(&play.remarks));
    let departure = remarks.iter().find(|it| it.kind == RemarkKind::Departure);
    remarks.iter().for_each(|remark| trial.note(&remark.to_string()));
    if !is_trusted && remarks.iter().any(|it| it.kind == RemarkKind::Changed) {
        trial.note("--trust sends a recording as it is; use it only for your own");
    }
    let mut run = trial.finish()?;
    let result = run.results.iter_mut().find(|it| it.id == RESULT && it.status == Status::Pass);
    if let Some((result, first)) = result.zip(departure.filter(|_| !options.strict)) {
        (result.status, result.side) = (Status::Warn, Some(Side::Agent));
        (result.detail, result.frames) =
            (recorder.masked(&first.to_string()), first.frame.iter().cloned().collect());
    }
    run.notes.retain(|note| !run.results.iter().any(|it| it.id == RESULT && it.detail == *note));
    Ok(Run { happened: lock(&timeline).happened(None).lines(), not_shown: None, ..run })
}

struct Play {
    launcher: Launcher,
    conversations: Vec<Conversation>,
    /// The user's folder for every session. Without one, each recorded folder gets an empty one.
    scratch: Option<PathBuf>,
    is_trusted: bool,
    remarks: Mutex<Vec<Remark>>,
}

impl Play {
    async fn all(&self) -> CaseResult {
        let subject = &self.launcher.0;
        let (mut bindings, mut folders) = (Bindings::default(), Vec::new());
        let recorded: HashSet<_> =
            self.conversations.iter().flat_map(Conversation::folders).collect();
        for written in recorded.into_iter().chain([""]) {
            let live = match &self.scratch {
                Some(folder) => folder.display().to_string(),
                None => self.launcher.new_cwd()?,
            };
            bindings.bind(
                &Binding { pointer: "/cwd", written: written.to_owned(), is_folder: true },
                &live,
            );
            folders.push(live);
        }
        let root = self.scratch.clone().unwrap_or_else(|| subject.workspace());
        let (mut recorded_sessions, mut live_sessions) = (HashSet::new(), HashSet::new());
        for conversation in &self.conversations {
            let steps = conversation.steps(Side::Client, &mut recorded_sessions);
            let mut guard =
                Guard::new(conversation, Side::Client, self.is_trusted, Some(root.clone()), |it| {
                    self.note(it)
                });
            (guard.folders, guard.sessions) = (folders.clone(), live_sessions);
            guard.files = Box::new(|name, params| Launcher::serve_file(&root, name, params));
            let (connection, limit) =
                (self.launcher.connect().await?, subject.settings.turn_timeout);
            let log = connection.link.log().clone();
            guard.on_prompt = Box::new(move |params| {
                self.launcher.mark_prompt(&log, params);
            });
            let mut player = Player::new(connection, limit, &steps, &mut bindings, &mut guard)
                .starting_within(subject.options.startup_timeout);
            let played = player.play().await.map_err(|stop| Stop {
                detail: format!("at #{} of the recording: {stop}", player.origin()),
                cause: Some(stop.cause()),
                ..stop
            });
            if played.is_ok() {
                player.report_absences();
            }
            let _ = player.peer().within(subject.options.timeout).close().await;
            played?;
            drop(player);
            live_sessions = guard.sessions;
        }
        match lock(&self.remarks).iter().find(|it| it.kind == RemarkKind::Departure) {
            Some(first) if subject.options.strict => {
                Err(Stop { frames: first.frame.iter().cloned().collect(), ..Stop::wrong(first) })
            }
            _ => Ok("the agent kept to the recording".to_owned()),
        }
    }

    fn note(&self, remark: Remark) {
        let remarks = &mut *lock(&self.remarks);
        let of_its_kind = remarks.iter().filter(|it| it.kind == remark.kind).count();
        if remark.kind != RemarkKind::Waiting && of_its_kind < MAX_REMARKS {
            remarks.push(remark);
        }
    }
}
