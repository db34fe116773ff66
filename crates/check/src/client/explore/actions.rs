//! What an agent may do to a client during a turn, and when.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::walker::Turn;
use crate::client::subject::ClientUnderTest;
use crate::client::sweep::Probe;
use crate::explore::{Action, Jitter, Kind, SLOTS, Walk, Walker};
use crate::lock;
use crate::trial::Trial;

/// The cases whose probes become actions, and the one that shows whether text is printed.
const SWEEPS: [&str; 5] = [
    "update/every-kind",
    "update/shapes",
    "permission/shapes",
    "elicitation/shapes",
    "update/text",
];
/// About so many shapes are in a walk that has every other kind of action.
const SHAPES: f64 = 24.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Deed {
    Say,
    Think,
    Burst,
    /// The probe of this index.
    Shape(usize),
    ToolBegin,
    ToolRun,
    ToolOutput,
    ToolEnd(&'static str),
    /// Asks permission, for the slot's tool call if it has one.
    Ask,
    Withdraw,
    Read,
    ReadMissing,
    Write,
    TerminalStart,
    TerminalShow,
    TerminalOutput,
    TerminalWait,
    TerminalExit,
    TerminalKill,
    TerminalRelease,
    UnknownRequest,
    UnknownNotification,
    /// Waits for the answers that are due, and shows that the client has taken all so far.
    Wait,
    Jitter(Jitter),
    /// Ends the turn with this stop reason.
    End(&'static str),
}

/// Each with its name, and the case that the client has to pass first.
const DEEDS: [(&str, Deed, &str); 29] = [
    ("say", Deed::Say, ""),
    ("think", Deed::Think, "update/every-kind"),
    ("burst", Deed::Burst, "update/burst"),
    ("tool-begin", Deed::ToolBegin, "update/partial-tool-call"),
    ("tool-run", Deed::ToolRun, "update/partial-tool-call"),
    ("tool-output", Deed::ToolOutput, "update/partial-tool-call"),
    ("tool-complete", Deed::ToolEnd("completed"), "update/partial-tool-call"),
    ("tool-fail", Deed::ToolEnd("failed"), "update/partial-tool-call"),
    ("ask", Deed::Ask, "permission/several"),
    ("withdraw", Deed::Withdraw, "cancel/request"),
    ("read", Deed::Read, "fs/read"),
    ("read-missing", Deed::ReadMissing, "fs/missing"),
    ("write", Deed::Write, "fs/write"),
    ("terminal-start", Deed::TerminalStart, "terminal/create"),
    ("terminal-show", Deed::TerminalShow, "terminal/create"),
    ("terminal-output", Deed::TerminalOutput, "terminal/output"),
    ("terminal-wait", Deed::TerminalWait, "terminal/kill"),
    ("terminal-exit", Deed::TerminalExit, "terminal/wait"),
    ("terminal-kill", Deed::TerminalKill, "terminal/kill"),
    ("terminal-release", Deed::TerminalRelease, "terminal/release"),
    ("unknown-request", Deed::UnknownRequest, "rpc/after-error"),
    ("unknown-notification", Deed::UnknownNotification, "rpc/unknown-notification"),
    ("wait", Deed::Wait, ""),
    ("pause", Deed::Jitter(Jitter::Pause), ""),
    ("split", Deed::Jitter(Jitter::Split), "framing/split-character"),
    ("stall", Deed::Jitter(Jitter::Stall), ""),
    ("end-max-tokens", Deed::End("max_tokens"), "stop/max-tokens"),
    ("end-refusal", Deed::End("refusal"), "stop/refusal"),
    ("end-cancelled", Deed::End("cancelled"), "stop/cancelled"),
];

pub(in crate::client) fn is_control(case: &str) -> bool {
    SWEEPS.contains(&case) || DEEDS.iter().any(|(.., control)| *control == case)
}

pub(super) struct ClientWalker {
    pub subject: Arc<ClientUnderTest>,
    pub deeds: Vec<Deed>,
    pub probes: Vec<Probe>,
    /// It prints a long answer to its end.
    pub prints_all: bool,
    /// It also keeps every chunk, in order.
    pub prints_chunks: bool,
    kinds: Vec<Kind>,
}

#[derive(Default)]
pub(super) struct Planned {
    slots: [Slot; SLOTS],
    has_open_request: bool,
    /// The kind of the last action, with all shapes as one.
    last: Option<usize>,
    is_over: bool,
}

#[derive(Default, Clone, Copy, Hash)]
struct Slot {
    has_tool_call: bool,
    /// Whether its command runs, if it has one.
    terminal: Option<bool>,
}

impl ClientWalker {
    pub fn new(subject: &Arc<ClientUnderTest>, trial: &Trial, prints_all: bool) -> Self {
        // A case of updates is unexercised if the client shows none, and one of stdio has no other transport.
        let has_passed = |case: &str| match trial.verdicts(case) {
            _ if case.is_empty() => true,
            verdicts if case.starts_with("update/") || case.starts_with("framing/") => {
                !verdicts.has_breach()
            }
            verdicts => verdicts.has_held(),
        };
        let plain = DEEDS.iter().filter(|(.., case)| has_passed(case));
        let mut all: Vec<_> =
            plain.map(|&(name, deed, _)| (deed, tuned(deed, Kind::new(name)))).collect();
        let mut probes = lock(&subject.taken).clone();
        let asks = all.iter().any(|(deed, _)| *deed == Deed::Ask);
        probes.retain(|it| asks || !it.has_request());
        probes.sort_by(|a, b| a.what.cmp(&b.what));
        probes.dedup_by(|a, b| a.what == b.what);
        let odds = (SHAPES / probes.len() as f64).min(0.9);
        let shape = |(index, probe): (usize, &Probe)| {
            (
                Deed::Shape(index),
                Kind { odds, ..Kind::new(format!("<{}>", probe.what)).weighing(0.4) },
            )
        };
        all.extend(probes.iter().enumerate().map(shape));
        let (deeds, kinds) = all.into_iter().unzip();
        Self {
            subject: Arc::clone(subject),
            deeds,
            probes,
            prints_all,
            prints_chunks: prints_all && trial.verdicts("update/text").has_held(),
            kinds,
        }
    }
}

fn tuned(deed: Deed, kind: Kind) -> Kind {
    match deed {
        Deed::Say | Deed::Wait => kind.always(),
        Deed::ToolBegin | Deed::TerminalStart | Deed::Ask | Deed::Write | Deed::Read => {
            Kind { odds: 2.0, ..kind }
        }
        Deed::TerminalRelease | Deed::TerminalOutput | Deed::TerminalWait | Deed::ToolEnd(_) => {
            Kind { odds: 2.0, ..kind }
        }
        Deed::End(_) => kind.weighing(0.03),
        Deed::Burst | Deed::Jitter(_) => kind.weighing(0.4),
        _ => kind,
    }
}

impl Walker for ClientWalker {
    type State = Planned;

    fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    fn situation(&self, state: &Planned, Action { kind, slot }: Action) -> Option<u64> {
        let own = state.slots[slot];
        let is_legal = match self.deeds[kind] {
            _ if state.is_over => false,
            Deed::ToolBegin => !own.has_tool_call,
            Deed::ToolRun | Deed::ToolOutput | Deed::ToolEnd(_) => own.has_tool_call,
            Deed::Withdraw => state.has_open_request,
            Deed::TerminalStart => own.terminal.is_none(),
            Deed::TerminalShow => own.terminal.is_some() && own.has_tool_call,
            Deed::TerminalExit => own.terminal == Some(true),
            Deed::TerminalOutput
            | Deed::TerminalWait
            | Deed::TerminalKill
            | Deed::TerminalRelease => own.terminal.is_some(),
            _ => true,
        };
        is_legal.then(|| {
            BuildHasherDefault::<DefaultHasher>::default().hash_one((
                own,
                state.has_open_request,
                state.last,
            ))
        })
    }

    fn advance(&self, state: &mut Planned, Action { kind, slot }: Action) {
        let (deed, own) = (self.deeds[kind], &mut state.slots[slot]);
        match deed {
            Deed::ToolBegin | Deed::ToolEnd(_) => own.has_tool_call = deed == Deed::ToolBegin,
            Deed::TerminalStart => own.terminal = Some(true),
            Deed::TerminalExit | Deed::TerminalKill => own.terminal = Some(false),
            Deed::TerminalRelease => own.terminal = None,
            Deed::Ask
            | Deed::Read
            | Deed::ReadMissing
            | Deed::Write
            | Deed::TerminalWait
            | Deed::UnknownRequest => state.has_open_request = true,
            Deed::Wait | Deed::Withdraw => state.has_open_request = false,
            Deed::End(_) => state.is_over = true,
            _ => {}
        }
        state.last = (!matches!(deed, Deed::Shape(_))).then_some(kind);
    }

    /// Every play ends its turn.
    fn closing(&self, _: &Planned) -> Vec<Action> {
        Vec::new()
    }

    async fn play(&self, walk: &Walk<'_>) {
        Turn::play(self, walk).await;
    }
}
