//! What a client may do to an agent, and when.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use interop_protocol::{Capability, Reopen};

use super::walker::Conversation;
use crate::agent::cases::model::answers::ENDINGS;
use crate::agent::cases::model::held::Moment;
use crate::agent::cases::model::moments::MOMENTS;
use crate::agent::subject::Subject;
use crate::explore::{Action, Jitter, Kind, SLOTS, Walk, Walker};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Deed {
    /// A whole turn with nothing odd in it, which has to work.
    Prompt,
    /// A whole turn in which the model does this.
    Turn(Reply),
    /// Starts a turn, and leaves it standing.
    Hold(Moment),
    /// Likewise with the user's text of this index. The first is the long prompt.
    Send(usize),
    /// Lets a standing turn go on to its end, with this answer to its open request.
    Release(Answer),
    PromptMeanwhile,
    Withdraw,
    Cancel,
    Close,
    Reopen(Way),
    Fork,
    Delete,
    List,
    Title,
    Set(Category),
    Restart,
    Kill,
    Jitter(Jitter),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reply {
    Thought,
    Command,
    Commands,
    FailedCommand,
    Read,
    Write,
    Plan,
    UnknownTool,
    Long,
    Image,
    Link,
    Error,
    /// One of [`ENDINGS`].
    Ending(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Answer {
    Usual,
    Always,
    Reject,
    Dismiss,
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Way {
    Load,
    Resume,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Category {
    Mode,
    Model,
    Other,
}

pub(super) struct AgentWalker {
    pub subject: Arc<Subject>,
    pub texts: Vec<String>,
    pub deeds: Vec<Deed>,
    kinds: Vec<Kind>,
}

/// What the planner knows of each session.
#[derive(Default)]
pub(super) struct Planned {
    /// Each with what was last done in it.
    sessions: [(Phase, Option<Deed>); SLOTS],
    /// Several long answers would make an agent compact its history.
    had_long_answer: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Unmade,
    Idle,
    /// This has left a turn standing.
    Working(Deed),
    Closed,
}

impl From<Way> for Reopen {
    fn from(way: Way) -> Self {
        if way == Way::Load { Self::WithReplay } else { Self::WithoutReplay }
    }
}

impl AgentWalker {
    pub fn new(subject: &Arc<Subject>, prompts: &[String]) -> Self {
        let has_mock = subject.model().is_some();
        let mut all = vec![(Deed::Prompt, Kind::new("prompt").always().weighing(2.0))];
        let mut add = |name: &str, deed, is_possible: bool| {
            all.extend(is_possible.then(|| (deed, Kind::new(name))))
        };
        for (name, reply) in [
            ("thought", Reply::Thought),
            ("command", Reply::Command),
            ("commands", Reply::Commands),
            ("failed-command", Reply::FailedCommand),
            ("read", Reply::Read),
            ("write", Reply::Write),
            ("plan", Reply::Plan),
            ("unknown-tool", Reply::UnknownTool),
            ("long", Reply::Long),
            ("image", Reply::Image),
            ("link", Reply::Link),
            ("error", Reply::Error),
        ]
        .into_iter()
        .chain(ENDINGS.iter().enumerate().map(|(index, it)| (it.0, Reply::Ending(index))))
        {
            let is_taken = reply != Reply::Image || subject.offers(Capability::Image);
            add(&format!("turn-{name}"), Deed::Turn(reply), has_mock && is_taken);
        }
        let moments = MOMENTS.map(|(moment, name, _)| (moment, name));
        for (moment, name) in
            moments.into_iter().chain([(Moment::Sent, "sent"), (Moment::Reading, "reading")])
        {
            add(&format!("hold-{name}"), Deed::Hold(moment), has_mock && moment != Moment::Over);
        }
        add("hold-long", Deed::Send(0), !has_mock);
        (1..=prompts.len())
            .for_each(|index| add(&format!("hold-extra-{index}"), Deed::Send(index), true));
        let may_be_asked = has_mock || !prompts.is_empty();
        for (name, deed, is_possible) in [
            ("release", Deed::Release(Answer::Usual), may_be_asked),
            ("allow-always", Deed::Release(Answer::Always), has_mock),
            ("reject", Deed::Release(Answer::Reject), may_be_asked),
            ("dismiss", Deed::Release(Answer::Dismiss), may_be_asked),
            ("answer-error", Deed::Release(Answer::Error), may_be_asked),
            ("prompt-meanwhile", Deed::PromptMeanwhile, has_mock),
            ("withdraw", Deed::Withdraw, true),
            ("cancel", Deed::Cancel, true),
            ("close", Deed::Close, subject.offers(Capability::Close)),
            ("load", Deed::Reopen(Way::Load), subject.offers(Capability::Replay)),
            ("resume", Deed::Reopen(Way::Resume), subject.offers(Capability::Resume)),
            (
                "fork",
                Deed::Fork,
                subject.offer.get().is_some_and(|it| it.has_path(subject.version.fork_path())),
            ),
            ("delete", Deed::Delete, subject.offers(Capability::Delete)),
            ("list", Deed::List, subject.offers(Capability::List)),
            ("title", Deed::Title, subject.offers(Capability::Title)),
            ("set-mode", Deed::Set(Category::Mode), true),
            ("set-model", Deed::Set(Category::Model), true),
            ("set-option", Deed::Set(Category::Other), true),
            ("restart", Deed::Restart, true),
            ("kill", Deed::Kill, true),
        ] {
            add(name, deed, is_possible);
        }
        Jitter::ALL.into_iter().for_each(|(name, jitter)| add(name, Deed::Jitter(jitter), true));
        let (deeds, kinds) = all.into_iter().map(|(deed, kind)| (deed, tuned(deed, kind))).unzip();
        let texts = [&subject.settings.long_prompt].into_iter().chain(prompts).cloned().collect();
        Self { subject: Arc::clone(subject), texts, deeds, kinds }
    }

    fn action(&self, deed: Deed, slot: usize) -> Option<Action> {
        Some(Action { kind: self.deeds.iter().position(|it| *it == deed)?, slot })
    }
}

/// What takes up a session or ends a turn is in most walks, and what takes seconds is rare.
fn tuned(deed: Deed, kind: Kind) -> Kind {
    let prompts = matches!(
        deed,
        Deed::Prompt | Deed::Turn(_) | Deed::Hold(_) | Deed::Send(_) | Deed::PromptMeanwhile
    );
    let kind = Kind { prompts: prompts.into(), ..kind };
    match deed {
        Deed::Cancel => kind.always(),
        Deed::Release(Answer::Usual) | Deed::Reopen(_) | Deed::Hold(Moment::Asking) => {
            Kind { odds: 2.5, ..kind }
        }
        Deed::Release(_) => Kind { odds: 1.5, ..kind }.weighing(2.0),
        Deed::Restart | Deed::Kill | Deed::Delete | Deed::Turn(Reply::Ending(1 | 2)) => {
            kind.weighing(0.3)
        }
        Deed::List | Deed::Title | Deed::Jitter(_) => kind.weighing(0.5),
        _ => kind,
    }
}

impl Walker for AgentWalker {
    type State = Planned;

    fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    fn situation(&self, state: &Planned, Action { kind, slot }: Action) -> Option<u64> {
        let (phase, last) = state.sessions[slot];
        let is_legal = match (self.deeds[kind], phase) {
            (Deed::Turn(Reply::Long), _) if state.had_long_answer => false,
            (Deed::Prompt | Deed::Turn(_) | Deed::Hold(_) | Deed::Send(_), _) => {
                !matches!(phase, Phase::Working(_) | Phase::Closed)
            }
            // A real model's long answer is not worth the wait.
            (Deed::Release(answer), Phase::Working(start)) => match (answer, start) {
                (_, Deed::Send(index)) => index > 0 && answer != Answer::Always,
                (Answer::Usual, _)
                | (_, Deed::Hold(Moment::Asking))
                | (Answer::Error, Deed::Hold(Moment::Reading)) => true,
                _ => false,
            },
            (Deed::PromptMeanwhile, _) => matches!(phase, Phase::Working(Deed::Hold(_))),
            (Deed::Withdraw, _) => matches!(phase, Phase::Working(_)),
            (Deed::Release(_), _) => false,
            (Deed::Reopen(_), _) => true,
            (Deed::Fork, _) => phase == Phase::Idle,
            (Deed::Delete, _) => matches!(phase, Phase::Idle | Phase::Closed),
            (Deed::Cancel | Deed::Close | Deed::Title | Deed::Set(_), _) => phase != Phase::Closed,
            (Deed::Restart | Deed::Kill | Deed::List | Deed::Jitter(_), _) => {
                phase != Phase::Unmade
            }
        };
        let is_beside_work =
            (0..SLOTS).any(|it| it != slot && matches!(state.sessions[it].0, Phase::Working(_)));
        is_legal.then(|| {
            BuildHasherDefault::<DefaultHasher>::default().hash_one((phase, last, is_beside_work))
        })
    }

    fn advance(&self, state: &mut Planned, Action { kind, slot }: Action) {
        let (deed, before) = (self.deeds[kind], state.sessions[slot].0);
        let can_reopen = self.deeds.iter().any(|it| matches!(it, Deed::Reopen(_)));
        let closed = if can_reopen { Phase::Closed } else { Phase::Unmade };
        let phase = match (deed, before) {
            (Deed::Hold(_) | Deed::Send(_), _) => Phase::Working(deed),
            (Deed::Restart | Deed::Kill, _) => {
                state
                    .sessions
                    .iter_mut()
                    .filter(|it| it.0 != Phase::Unmade)
                    .for_each(|it| *it = (closed, Some(deed)));
                closed
            }
            (Deed::Close, _) => closed,
            (Deed::Delete, _) => Phase::Unmade,
            (Deed::List | Deed::Jitter(_), _)
            | (Deed::Withdraw | Deed::Reopen(_) | Deed::Title | Deed::Set(_), Phase::Working(_)) => {
                before
            }
            _ => Phase::Idle,
        };
        let beside = &mut state.sessions[(slot + 1) % SLOTS];
        if deed == Deed::Fork && !matches!(beside.0, Phase::Working(_)) {
            *beside = (Phase::Idle, Some(deed));
        }
        state.sessions[slot] = (phase, Some(deed));
        state.had_long_answer |= deed == Deed::Turn(Reply::Long);
    }

    /// Each open session has to take a prompt.
    fn closing(&self, state: &Planned) -> Vec<Action> {
        let each = |wanted: fn(Phase) -> bool, deed| {
            (0..SLOTS)
                .filter(move |&slot| wanted(state.sessions[slot].0))
                .filter_map(move |slot| self.action(deed, slot))
        };
        let cancels = each(|it| matches!(it, Phase::Working(_)), Deed::Cancel);
        cancels
            .chain(each(|it| matches!(it, Phase::Working(_) | Phase::Idle), Deed::Prompt))
            .collect()
    }

    async fn play(&self, walk: &Walk<'_>) {
        Conversation::play(self, walk).await;
    }
}
