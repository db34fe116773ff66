//! The results of a command. The serialised form is the stored report format: fields may be added,
//! but none may change its meaning.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use interop_transcript::{Side, Transport};
use serde::{Deserialize, Serialize};

use crate::{Line, Measurement, Shard};

/// The version of the stored format that this build writes.
pub const FORMAT: u32 = 1;

/// Everything that one command found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The format version.
    pub format: u32,
    /// `fail` if a run failed, `blocked` if none passed.
    pub verdict: Verdict,
    /// The shards that it holds, if it is only a part of a sharded run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub shards: BTreeSet<Shard>,
    /// Where it was made, so that a merge keeps the runs of different machines apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// One per scenario, checked program or transcript.
    pub runs: Vec<Run>,
}

impl Report {
    /// The report of a command that was stopped before it had any result. It takes the place of an
    /// earlier one, which may have passed.
    pub fn interrupted() -> Self {
        let result = Outcome::new("set-up", Status::Blocked, "the command was interrupted");
        Self::new(vec![Run::new("interrupted", 0.0, vec![result])])
    }

    /// The report of these runs.
    pub fn new(runs: Vec<Run>) -> Self {
        let verdict = Verdict::of(runs.iter().filter(|run| !run.advisory).map(|run| run.status));
        let machine = Some(interop_process::machine());
        Self { format: FORMAT, verdict, shards: BTreeSet::new(), machine, runs }
    }
}

/// How a run or a whole report came out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Something was judged, and nothing failed.
    Pass,
    /// Something failed.
    Fail,
    /// Nothing could be judged.
    #[default]
    Blocked,
}

impl Verdict {
    /// The verdict on a whole, from those on its parts.
    pub fn of(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::Blocked, |whole, part| match (whole, part) {
            (Self::Fail, _) | (_, Self::Blocked) => whole,
            _ => part,
        })
    }

    /// The exit code of a command with this verdict.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::Blocked => 2,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One scenario, checked program or transcript.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The scenario's name, or what was checked.
    pub name: String,
    /// How it came out.
    pub status: Verdict,
    /// Wall-clock time.
    pub seconds: f64,
    /// In a merge, it took the place of a run that had failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub replaces_failure: bool,
    /// In a merge, the machine of the report that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// The cases of a check that were played to their end.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub cases: BTreeSet<String>,
    /// For a recording: who spoke, and then each crash, wait and error, one to a line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub happened: Vec<String>,
    /// What users rely on and was not seen to work, and how to get it tested, in one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_shown: Option<String>,
    /// The version of the protocol that a check spoke, unless that is 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol: Option<u16>,
    /// It is shown, but has no part in the report's verdict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub advisory: bool,
    /// The package and release of the schema that judged it, unless that was the user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// Its place in the matrix, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<Cell>,
    /// The SDKs or programs that took part.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<Peer>,
    /// Remarks for people, one line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The folder with its logs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logs: Option<PathBuf>,
    /// The recordings that it was judged from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transcripts: Vec<PathBuf>,
    /// The shell command that repeats just this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// What `load` or `bench` measured, one for each workload.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub measurements: Vec<Measurement>,
    /// Its steps, probes and requirements.
    pub results: Vec<Outcome>,
    /// What its page shows of the transcripts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conversation: Vec<Line>,
}

impl Run {
    /// A run whose status follows from its results.
    pub fn new(name: impl Into<String>, seconds: f64, results: Vec<Outcome>) -> Self {
        let status = Verdict::of(results.iter().map(|result| result.status.verdict()));
        Self { name: name.into(), status, seconds, results, ..Self::default() }
    }

    /// How many of its results have this status.
    pub fn count(&self, status: Status) -> usize {
        self.results.iter().filter(|result| result.status == status).count()
    }
}

/// Who met whom, and over what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    /// The client's language id, or `raw`.
    pub client: String,
    /// The agent's language id, or `raw`.
    pub agent: String,
    /// What connected them.
    pub transport: Transport,
    /// Which steps were played, such as `stable` or `unstable`.
    pub profile: String,
    /// The workaround that was switched off, to show the fault behind it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without: Option<String>,
}

/// An SDK or program that took part in a run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Peer {
    /// Such as `typescript-sdk`.
    pub name: String,
    /// The id that cells know it by, if they do.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub language: String,
    /// The version that ran.
    pub version: String,
    /// The protocol versions that the suite tests it in, if the suite says.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protocols: Vec<u16>,
    /// Where our code stood in for the SDK's, so that a pass does not credit the SDK with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
}

/// The result of one step, probe or requirement.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The id of the step, probe or requirement.
    pub id: String,
    /// How it came out.
    pub status: Status,
    /// What was seen. It may quote a peer.
    pub detail: String,
    /// The side at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    /// The id of the requirement concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// How binding that requirement is, such as `MUST`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// The version of the protocol in which it was judged, unless that is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<u16>,
    /// The part of the protocol that the requirement belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area: Option<String>,
    /// What the requirement says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statement: Option<String>,
    /// What should have happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// A link to the requirement's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    /// The place in the offending frame, such as `$.params.update.status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Tells it from other faults of the same rule and place. It is the same from run to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The cases that provoked it. Empty for a fault that any traffic may show.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub cases: BTreeSet<String>,
    /// What a breach does to the user of an editor.
    #[serde(skip_serializing_if = "Harm::is_moderate")]
    pub harm: Harm,
    /// How often the same fault was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// Why an expectation or baseline accepts this failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The fault of an SDK that makes this an expected failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<KnownFault>,
    /// It fails only because a failure was expected, and did not happen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// The frames that show it, in transcript order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<Evidence>,
    /// For a finding of `explore`: the actions that show it, and how often they do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub walk: Option<String>,
    /// The shell command that repeats just this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// Wall-clock time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
}

impl Outcome {
    /// A result with only the fields that every result has.
    pub fn new(id: impl Into<String>, status: Status, detail: impl Into<String>) -> Self {
        Self { id: id.into(), status, detail: detail.into(), ..Self::default() }
    }
}

/// One cause, which may show in many results.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KnownFault {
    /// The id of the language whose SDK has it.
    pub language: String,
    /// How bad it is.
    pub kind: FaultKind,
    /// What it is, in plain words.
    pub text: String,
    /// Where it is in the SDK's source.
    pub see: String,
}

/// What sort of fault an SDK has, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// It does what a spec forbids.
    BreaksSpec,
    /// It goes wrong where no spec has a rule.
    Other,
    /// This release lacks the feature.
    Missing,
}

/// What a breach does to the user of an editor, the worst first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    /// It hangs the editor, loses work, leaks a secret or does what the user refused.
    Severe,
    /// A feature does not work, or a strict peer refuses the message.
    #[default]
    Moderate,
    /// Users seldom notice it.
    Minor,
    /// A bad request is refused with another code or status than the spec suggests.
    ErrorCode,
}

impl Harm {
    fn is_moderate(&self) -> bool {
        *self == Self::Moderate
    }
}

/// How one result came out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Exercised, and held.
    Pass,
    /// A binding rule was broken.
    Fail,
    /// A recommendation was not followed.
    Warn,
    /// Failed as an expectation or baseline declares.
    Xfail,
    /// Recorded behaviour on a disputed point, or a breach made on purpose.
    Note,
    /// Not advertised, or not for this transport.
    Skip,
    /// Nothing in the run put it to the test.
    #[default]
    Unexercised,
    /// Needs a login, another protocol version or a missing tool.
    Blocked,
}

impl Status {
    /// What this result alone says of its run.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Fail => Verdict::Fail,
            Self::Pass | Self::Warn | Self::Xfail => Verdict::Pass,
            Self::Note | Self::Skip | Self::Unexercised | Self::Blocked => Verdict::Blocked,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A frame or HTTP head, quoted in a result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// Its `seq` in the transcript.
    pub seq: u64,
    /// Its connection in the transcript.
    pub conn: u64,
    /// Who sent it.
    pub from: Side,
    /// Its text, masked, and cut around the mark if it is long.
    pub text: String,
    /// The offending bytes of `text`, as start and end. Absent on a frame quoted for context.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<(usize, usize)>,
}

impl Evidence {
    /// Its text before, in and after the mark.
    pub(crate) fn parts(&self) -> [&str; 3] {
        let text = self.text.as_str();
        // The mark may come from a stored report, so it is not trusted to lie on the text.
        let (start, end) = self.mark.filter(|&(a, b)| text.get(a..b).is_some()).unwrap_or((0, 0));
        [&text[..start], &text[start..end], &text[end..]]
    }
}
