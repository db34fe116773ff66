//! The table of requirements, read from `data/requirements.txt`.

use std::fmt;
use std::sync::LazyLock;

use interop_protocol::{Capability, Version};
use interop_report::{Harm, Outcome, Status};
use interop_transcript::{Side, Transport};

/// One rule of the protocol.
#[derive(Debug, PartialEq, Eq)]
pub struct Requirement {
    /// Such as `cancel.1`. It never changes.
    pub id: &'static str,
    /// The heading that it stands under.
    pub area: &'static str,
    /// Whom it binds.
    pub sides: &'static [Side],
    /// How binding it is.
    pub level: Level,
    /// What a breach does to the user of an editor.
    pub harm: Harm,
    /// How the kit puts it to the test.
    pub tested: Tested,
    /// It applies only where all of these hold.
    pub needs: Vec<Need>,
    /// A link to its source.
    pub spec: String,
    /// The ids that acp-tck has for it, without their `ACP-` prefix.
    pub tck: Vec<&'static str>,
    /// The rule, as Markdown on one line.
    pub text: &'static str,
}

/// How binding a requirement is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// The spec says MUST, or the schema demands it.
    Must,
    /// The spec says SHOULD.
    Should,
    /// The spec says or implies it without a keyword.
    Implied,
    /// No rule, but users depend on it.
    Robustness,
    /// It comes from a proposal that is not yet part of the spec.
    Draft,
    /// The sources disagree or are silent.
    Note,
}

impl Level {
    /// The status of a breach. With `strict`, what would warn fails.
    pub fn status(self, strict: bool) -> Status {
        match self {
            Self::Must => Status::Fail,
            Self::Note => Status::Note,
            _ if strict => Status::Fail,
            _ => Status::Warn,
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
            Self::Implied => "implied",
            Self::Robustness => "robustness",
            Self::Draft => "draft",
            Self::Note => "note",
        })
    }
}

/// How the kit puts a requirement to the test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tested {
    /// The monitor sees a breach in any traffic.
    Watched,
    /// Only a case of `check` can bring it about and tell.
    Provoked,
    /// The monitor sees some breaches, and a case of `check` finds the rest.
    Both,
    /// Not tested, for this reason.
    LeftOut(&'static str),
}

impl Tested {
    /// Whether the monitor judges it.
    pub fn is_watched(self) -> bool {
        matches!(self, Self::Watched | Self::Both)
    }

    /// Whether it takes a case of `check` to judge all of it.
    pub fn is_provoked(self) -> bool {
        matches!(self, Self::Provoked | Self::Both)
    }
}

impl fmt::Display for Tested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Watched => f.write_str("by watching the traffic"),
            Self::Provoked => f.write_str("by a case of `acp-run check`"),
            Self::Both => f.write_str("by watching the traffic, and by a case of `acp-run check`"),
            Self::LeftOut(reason) => write!(f, "not at all. {reason}"),
        }
    }
}

/// A condition under which a requirement applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The connection uses this transport.
    Transport(Transport),
    /// The side that can have this capability has it.
    Capability(Capability),
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transport(transport) => write!(f, "the {transport} transport"),
            Self::Capability(it) => {
                write!(f, "the {} capability `{}`", it.side(), Version::V1.name_of(*it))
            }
        }
    }
}

impl Requirement {
    /// Every requirement, in the order of the docs.
    pub fn all() -> &'static [Self] {
        static TABLE: LazyLock<Vec<Requirement>> = LazyLock::new(|| {
            let mut area = "";
            let mut table = Vec::new();
            for line in include_str!("../data/requirements.txt").lines() {
                if let Some(heading) = line.strip_prefix("# ") {
                    area = heading;
                } else if !line.is_empty() && !line.starts_with(';') {
                    table.push(parse(area, line).unwrap_or_else(|| panic!("bad row: {line}")));
                }
            }
            table
        });
        &TABLE
    }

    /// The requirement with this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().iter().find(|requirement| requirement.id == id)
    }

    /// A result under this rule for one side, with the rule's level and source.
    pub fn outcome(&self, side: Side, status: Status, detail: impl Into<String>) -> Outcome {
        Outcome {
            side: Some(side),
            rule: Some(self.id.to_owned()),
            level: Some(self.level.to_string()),
            area: Some(self.area.to_owned()),
            statement: Some(self.text.to_owned()),
            spec: Some(self.spec.clone()),
            ..Outcome::new(self.id, status, detail)
        }
    }

    /// The result for a side that broke this rule, with the status that the level calls for.
    pub fn broken(&self, side: Side, strict: bool, detail: impl Into<String>) -> Outcome {
        let outcome = self.outcome(side, self.level.status(strict), detail);
        Outcome { expected: Some(self.text.to_owned()), harm: self.harm, ..outcome }
    }
}

fn parse(area: &'static str, row: &'static str) -> Option<Requirement> {
    let cells: Vec<_> = row.split('|').map(str::trim).collect();
    let [id, side, level, harm, tested, needs, source, tck, text, ref reason @ ..] = cells[..]
    else {
        return None;
    };
    Some(Requirement {
        id,
        area,
        sides: match side {
            "agent" => &[Side::Agent],
            "client" => &[Side::Client],
            "both" => &[Side::Agent, Side::Client],
            _ => return None,
        },
        level: match level {
            "must" => Level::Must,
            "should" => Level::Should,
            "implied" => Level::Implied,
            "robustness" => Level::Robustness,
            "draft" => Level::Draft,
            "note" => Level::Note,
            _ => return None,
        },
        harm: match harm {
            "severe" => Harm::Severe,
            "" => Harm::Moderate,
            "minor" => Harm::Minor,
            "code" => Harm::ErrorCode,
            _ => return None,
        },
        tested: match (tested, reason) {
            ("watch", []) => Tested::Watched,
            ("provoke", []) => Tested::Provoked,
            ("both", []) => Tested::Both,
            ("no", [reason]) => Tested::LeftOut(reason),
            _ => return None,
        },
        needs: needs.split_whitespace().map(need).collect::<Option<_>>()?,
        spec: link(source),
        tck: tck.split_whitespace().collect(),
        text,
    })
}

fn need(word: &'static str) -> Option<Need> {
    Capability::named(word).map(Need::Capability).or(word.parse().ok().map(Need::Transport))
}

fn link(source: &str) -> String {
    const SITE: &str = "https://agentclientprotocol.com";
    match source.split_once('#') {
        _ if source.starts_with("https://") => source.to_owned(),
        Some(("jsonrpc", section)) => format!("https://www.jsonrpc.org/specification#{section}"),
        Some(("rfd", section)) => {
            format!("{SITE}/rfds/streamable-http-websocket-transport#{section}")
        }
        _ => format!("{SITE}/protocol/v1/{source}"),
    }
}
