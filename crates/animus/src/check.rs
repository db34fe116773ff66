//! One check of a plugin: from the settings, through the cases, to the run.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use interop_engine::{CheckError, Options, Schedule, Selection, Stop, assert_passes};
use interop_mock_model::Scripts;
use interop_report::{Excerpt, Outcome, Peer, Progress, Run, Status, Verdict};
use interop_transcript::{Event, Recorder, Side};

use crate::cases::{self, BEFORE_INITIALIZED, Subject, trigger};
use crate::plugin::Launcher;
use crate::scenario::Scenario;
use crate::{Kind, PluginCheck, manifest};

/// Checks a plugin as `acp-run check plugin` does, and blocks until that is done.
///
/// # Panics
/// Unless the plugin passes. The message is the page of findings.
#[track_caller]
pub fn assert_plugin(plugin: &PluginCheck, options: &Options) -> Run {
    assert_passes("plugin", async || check_plugin(plugin, options).await)
}

/// Checks a plugin. What it does wrong is among the results; an error is one of the settings.
pub async fn check_plugin(plugin: &PluginCheck, options: &Options) -> Result<Run, CheckError> {
    if options.schema.is_some() {
        return Err(CheckError::Usage("--schema does not apply to a plugin".to_owned()));
    }
    let began = Instant::now();
    let own = Scenario::read_all(&plugin.scenarios)?;
    let minutes = Arc::<Mutex<Excerpt>>::default();
    let noted = Arc::clone(&minutes);
    let recorder = Recorder::new(move |event: &Event| {
        noted.lock().unwrap_or_else(PoisonError::into_inner).note(event);
    });
    let trigger = trigger::Setup::read(plugin, &recorder)?;
    let options = &mut options.clone();
    let recorder = options.transcribe(recorder, &plugin.files())?;
    let launcher = Launcher {
        settings: plugin.clone(),
        recorder: recorder.clone(),
        startup_timeout: options.startup_timeout,
        timeout: options.timeout,
    };
    let progress = options.progress_line("starting the plugin");
    let met = options.interrupt.unless(meet(launcher, trigger)).await;
    let (mut results, peers) = match met.unwrap_or_else(|| Err(Stop::interrupted())) {
        Ok(subject) => {
            let peer = subject.peer();
            (judge(Arc::new(subject), own, options, &progress).await?, vec![peer])
        }
        Err(stop) => (vec![stop.into_outcome("handshake")], Vec::new()),
    };

    let invocation = plugin.invocation(options);
    for result in &mut results {
        result.detail = recorder.masked(&result.detail);
        result.cause = result.cause.as_deref().map(|cause| recorder.masked(cause));
        result.side = result.is_breach().then_some(Side::Agent);
        if matches!(result.status, Status::Fail | Status::Warn) {
            let case = (!peers.is_empty()).then_some(&*result.id);
            result.rerun = Some(invocation.rerun("plugin", case, &recorder));
        }
    }
    let untried =
        results.iter().filter(|it| matches!(it.status, Status::Skip | Status::Unexercised));
    let minutes = std::mem::take(&mut *minutes.lock().unwrap_or_else(PoisonError::into_inner));
    let mut run = Run {
        peers,
        conversation: minutes.opening_and_around(&results),
        notes: untried.map(|it| format!("{} did not run: {}", it.id, it.detail)).collect(),
        transcripts: options.transcript.iter().cloned().collect(),
        rerun: Some(invocation.rerun("plugin", None, &recorder)),
        ..Run::new(invocation.name(&recorder), began.elapsed().as_secs_f64(), results)
    };
    if run.status == Verdict::Pass && run.count(Status::Blocked) > 0 {
        run.status = Verdict::Blocked;
    }
    Ok(run)
}

/// Learns what the plugin is. Without a handshake there is nothing else to judge.
async fn meet(launcher: Launcher, trigger: trigger::Setup) -> Result<Subject, Stop> {
    let (plugin, _) = launcher.start("handshake", Scripts::USUAL)?;
    let greeting = plugin.end(cases::greet(&plugin).await).await?;
    let manifest = manifest::kinds(&launcher).await;
    Ok(Subject { launcher, manifest, greeting, trigger, flaw: OnceLock::new() })
}

async fn judge(
    subject: Arc<Subject>,
    own: Vec<Scenario>,
    options: &Options,
    progress: &Progress,
) -> Result<Vec<Outcome>, CheckError> {
    let settings = &subject.launcher.settings;
    for (flag, is_given, kind) in [
        ("--scenarios", !own.is_empty(), Kind::Provider),
        ("--stimulus", settings.stimulus.is_some(), Kind::Trigger),
        ("--trigger-config", settings.trigger_config.is_some(), Kind::Trigger),
    ] {
        if is_given && !subject.known_kinds().contains(&kind) {
            let (wanted, got) = (kind.on_wire(), subject.kinds().join(" and "));
            return Err(CheckError::Usage(format!("{flag} needs a {wanted} plugin, not {got:?}")));
        }
    }
    let cases = match own.is_empty() {
        true => cases::built_in(&subject),
        false => own.into_iter().map(cases::provider::case).collect(),
    };
    let mut baseline =
        options.read_baseline(&cases.iter().map(|it| &*it.id).collect::<Vec<_>>())?;
    let selection = Selection { only: options.only.clone(), exclude: options.exclude.clone() };
    let cases = selection.apply(cases, |case| vec![case.id.clone()])?;
    // Every wait of a case has its own limit.
    let schedule = Schedule { jobs: options.job_limit(), timeout: Duration::MAX };
    let mut ended = Vec::new();
    let running = schedule.run(
        &cases,
        |_| Arc::clone(&subject),
        |it| {
            ended.push(it.clone());
            progress.set(format_args!("{} of {} cases", ended.len(), cases.len()));
        },
    );
    let mut results = options.interrupt.unless(running).await.unwrap_or(ended);
    let is_mild = |result: &&mut Outcome| result.id == BEFORE_INITIALIZED;
    for result in results.iter_mut().filter(is_mild).filter(|it| it.status == Status::Fail) {
        result.status = Status::Note;
    }
    if options.interrupt.code().is_some() {
        baseline.apply(&mut results, |_| false);
        results.push(Stop::interrupted().into_outcome("set-up"));
    } else {
        options.apply_baseline(&mut baseline, &mut results, |_| true)?;
    }
    Ok(results)
}

impl Subject {
    fn peer(&self) -> Peer {
        let info = &self.greeting["result"]["plugin_info"];
        let [name, version] = ["name", "version"].map(|key| info[key].as_str().unwrap_or_default());
        let [name, version] = [name, version].map(|text| self.launcher.recorder.masked(text));
        Peer { name, version, ..Peer::default() }
    }
}
