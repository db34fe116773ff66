//! Sends a client many legal messages, and names each one that it fails on.
//!
//! They go in batches, and after each the client has to show that it still works. A batch that it
//! fails on is narrowed to one [`Probe`], which counts only if it fails again alone.

mod probe;

use std::ops::Range;

use interop_engine::{Stop, StopKind};
use interop_judge::shapes::{self, Choice, Way};
use interop_protocol::Version;
use interop_report::Status;
use interop_transcript::Side;

pub(super) use self::probe::{Player, Probe, is_failure, update};
use super::ending::PRINTED_NO_MORE;
use super::lane::Context;
use super::subject::ClientUnderTest;
use super::turn::HeldTurn;
use crate::{lock, samples};

const BATCH: usize = 48;
/// A client with this many faults has enough to mend, and each costs launches.
const MAX_FAULTS: usize = 8;

/// The probe, if one alone is to blame, and what the client did.
type Fault = (Option<Probe>, Stop);

/// What came of a sweep.
#[derive(Default)]
pub(super) struct Swept {
    /// How many probes the client took.
    pub taken: usize,
    pub faults: Vec<Fault>,
}

impl Swept {
    /// Gives a verdict on `rule` for each fault, or else the one that `held` makes of the count.
    pub fn judge(
        self,
        cx: &Context,
        rule: &str,
        held: impl FnOnce(usize) -> Result<String, Stop>,
    ) -> Result<(), Stop> {
        if self.faults.is_empty() && self.taken == 0 {
            return Err(Stop::unexercised(
                "the client has failed on all of these in an earlier case",
            ));
        } else if self.faults.is_empty() {
            return cx.verdicts.give(rule, held(self.taken));
        }
        self.faults.into_iter().try_for_each(|(probe, stop)| {
            let what = probe.map_or("some messages together, and none alone".into(), |it| it.what);
            let detail = format!("the client failed on {what}: {stop}");
            cx.verdicts
                .give(rule, Err(Stop { kind: StopKind::Wrong, detail, ..stop }.because(what)))
        })
    }
}

pub(super) struct Sweep<'a> {
    cx: &'a Context,
    player: Player,
    /// Some faults show only at the end of the turn, such as text that is no longer printed.
    ends_turn: bool,
}

impl<'a> Sweep<'a> {
    /// A sweep of updates, which ends its turn.
    pub async fn of_updates(cx: &'a Context) -> Result<Self, Stop> {
        Ok(Self { ends_turn: true, ..Self::of_requests(cx, false).await? })
    }

    /// A sweep of requests. Their answers show enough, so the turn stays open.
    pub async fn of_requests(cx: &'a Context, leaves_dialogs_open: bool) -> Result<Self, Stop> {
        let player = Player::new(&cx.plain_turn().await?, leaves_dialogs_open).await;
        Ok(Self { cx, player, ends_turn: false })
    }

    pub async fn run(&self, mut left: Vec<Probe>) -> Result<Swept, Stop> {
        let (subject, mut swept) = (&self.cx.lane.subject, Swept::default());
        let mut failed = lock(&subject.failed).clone();
        loop {
            left.retain(|probe| {
                !probe.choices.iter().any(|it| failed.contains(&samples::cause(it)))
            });
            if left.is_empty() || swept.faults.len() >= MAX_FAULTS {
                return Ok(swept);
            }
            let (done, fault) = match Box::pin(self.until_failure(&left)).await {
                Ok(outcome) => outcome,
                Err(_) if !swept.faults.is_empty() => return Ok(swept),
                Err(stop) => return Err(stop),
            };
            let done: Vec<_> = left.drain(..done).collect();
            swept.taken += done.len();
            let sound = done.len() - usize::from(fault.is_some());
            if fault.as_ref().is_none_or(|(probe, _)| probe.is_some()) {
                lock(&subject.taken).extend_from_slice(&done[..sound]);
            }
            lock(&subject.sent).extend(done.into_iter().flat_map(|probe| probe.choices));
            if let Some((probe, stop)) = fault {
                let cause = probe.as_ref().map(|it| samples::cause(&it.choice));
                // Later sweeps leave out a whole kind of update or block, and try the rest anew.
                lock(&subject.failed)
                    .extend(cause.clone().filter(|it| matches!(it.way, Way::Arm(_))));
                failed.extend(cause);
                // Each further hang would cost the time limit again.
                let may_hang_again =
                    stop.kind == StopKind::Timeout && !self.player.leaves_dialogs_open;
                if probe.is_none() || may_hang_again {
                    left.clear();
                }
                swept.faults.push((probe, stop));
            }
        }
    }

    /// How many of the probes are done with, and the fault at the last of them if there is one.
    async fn until_failure(&self, probes: &[Probe]) -> Result<(usize, Option<Fault>), Stop> {
        if self.player.leaves_dialogs_open {
            let fault = match self.fails(&probes[..1], false).await? {
                Some(_) => self.fails(&probes[..1], false).await?,
                None => None,
            };
            return Ok((1, fault.map(|stop| (Some(probes[0].clone()), stop))));
        }
        let turn = self.cx.plain_turn().await?; // A person would have to start the client again for each step of a search.
        let is_manual = turn.launch.is_manual();
        let is_alone = |probe: &Probe| is_manual || probe.has_request() || probe.is_custom;
        let mut end = 0;
        let runs = probes.chunk_by(|a, b| !is_alone(a) && !is_alone(b));
        let batches: Vec<_> = runs.flat_map(|it| it.chunks(BATCH)).collect();
        for batch in batches {
            let start = end;
            end += batch.len();
            let Some(stop) = fault_of(&turn, self.player.play(&turn, batch).await).await? else {
                continue;
            };
            if batch.len() == 1 && (is_manual || turn.take_has_ignored()) {
                return Ok((end, Some((Some(batch[0].clone()), stop))));
            }
            for (index, probe) in probes.iter().enumerate().take(end).skip(start) {
                let alone = std::slice::from_ref(probe);
                if batch.len() == 1 || self.fails(alone, false).await?.is_some() {
                    match self.fails(alone, false).await? {
                        Some(stop) => return Ok((index + 1, Some((Some(probe.clone()), stop)))),
                        None => break,
                    }
                }
            }
            return self.search(&probes[..end]).await;
        }
        if !self.ends_turn {
            return Ok((end, None));
        }
        let is_known_to_cut = turn.subject.cuts_long_answers.get() == Some(&true);
        match fault_of(&turn, turn.ends_as_usual().await).await? {
            Some(stop) if is_manual => Ok((end, Some((None, stop)))),
            Some(stop) if stop.detail == PRINTED_NO_MORE && is_known_to_cut => Ok((end, None)),
            Some(_) => self.search(probes).await,
            None => Ok((end, None)),
        }
    }

    /// Looks for a fault that shows late, with a whole turn for each try.
    async fn search(&self, probes: &[Probe]) -> Result<(usize, Option<Fault>), Stop> {
        let Some(together) = self.fails(probes, true).await? else {
            return Ok((probes.len(), None));
        };
        if let Some(stop) = self.fails(&[], true).await? {
            return Err(Stop::unexercised(format!(
                "even in a turn with none of these messages, {stop}"
            )));
        }
        if together.detail == PRINTED_NO_MORE && self.cuts_long_answers().await? {
            return Ok((probes.len(), None));
        }
        let fails = |part: Range<usize>| async {
            Ok::<_, Stop>(self.fails(&probes[part], true).await?.is_some())
        };
        let index = samples::bisect(probes.len(), fails).await?;
        Ok(match self.fails(&probes[index..=index], true).await? {
            Some(stop) => (index + 1, Some((Some(probes[index].clone()), stop))),
            None => (probes.len(), Some((None, together))),
        })
    }

    /// A client that prints only the start of a long answer has lost nothing.
    async fn cuts_long_answers(&self) -> Result<bool, Stop> {
        let subject = &self.cx.lane.subject;
        if subject.cuts_long_answers.get().is_none() {
            let fault = self.fails(&[long_answer(subject.version)], true).await?;
            subject.cuts_long_answers.get_or_init(|| fault.is_some());
        }
        Ok(subject.cuts_long_answers.get() == Some(&true))
    }

    async fn fails(&self, probes: &[Probe], ends_turn: bool) -> Result<Option<Stop>, Stop> {
        // A client may not look at a request until the dialog before it has been closed.
        if ends_turn || self.player.leaves_dialogs_open {
            self.cx.lane.close().await;
        }
        let turn = self.cx.plain_turn().await?;
        let played = async {
            // A client may log what it ignores, so an extension goes alone.
            let parts: Vec<_> = probes.chunk_by(|a, b| a.is_custom == b.is_custom).collect();
            for part in parts {
                self.player.play(&turn, part).await?;
            }
            if ends_turn { turn.ends_as_usual().await } else { Ok(()) }
        };
        fault_of(&turn, Box::pin(played).await).await
    }
}

/// More plain text than any sweep or walk has.
pub(super) fn long_answer(version: Version) -> Probe {
    let chunk = update(version.say("answer", &"Plain text. ".repeat(100)));
    Probe::new("a long answer".to_owned(), Choice::arm("an answer", "long"), vec![chunk; 100])
}

/// The client's fault, if the outcome is one. The error is for a stop that blames nobody.
async fn fault_of(turn: &HeldTurn, outcome: Result<(), Stop>) -> Result<Option<Stop>, Stop> {
    match outcome {
        Ok(()) => Ok(None),
        Err(stop) if stop.status() != Status::Fail => Err(stop),
        Err(stop) => {
            if stop.kind != StopKind::Wrong {
                turn.abandon().await;
            }
            Ok(Some(stop))
        }
    }
}

/// A line on how much of the schema was sent, if any shapes were.
pub(super) fn coverage(subject: &ClientUnderTest) -> Option<String> {
    let sent = lock(&subject.sent);
    sent.iter().any(|choice| choice.way == Way::Null).then_some(())?;
    let all = shapes::choices_of(subject.version, Side::Agent);
    for choice in all.iter().filter(|it| it.way != Way::Absent && !sent.contains(it)) {
        tracing::trace!("no sweep sent {}: {:?}", choice.place, choice.way);
    }
    let share = |fits: fn(&Way) -> bool| {
        let all = all.iter().filter(|choice| fits(&choice.way));
        format!("{} of {}", all.clone().filter(|it| sent.contains(it)).count(), all.count())
    };
    Some(format!(
        "of what the schema lets an agent send, the sweeps sent {} variants, {} optional members, and {} nulls",
        share(|way| matches!(way, Way::Arm(_))),
        share(|way| *way == Way::Present),
        share(|way| *way == Way::Null),
    ))
}
